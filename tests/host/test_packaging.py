"""The ways in which others build the project: pip, `pyodide build`, and a distribution's recipe."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from tools import recipe
from tools.server import ROOT

pytestmark = pytest.mark.elsewhere
BIN = ROOT / "build/venv/pyodide-build/bin"
RUNTIME = ROOT / "node_modules/pyodide"
SYSCONFIG = "_sysconfigdata__emscripten_wasm32-emscripten"


def files_of(wheel):
    return set(zipfile.ZipFile(wheel).namelist())


@pytest.fixture
def wheel():
    return next(ROOT.glob("dist/*.whl"))


@pytest.fixture
def pyodide(tmp_path):
    """Runs the real command. A pure wheel needs only these parts of a cross-build environment."""
    root, info = tmp_path / "root", json.loads((RUNTIME / "pyodide-lock.json").read_text())["info"]
    (root / "packages").mkdir(parents=True)
    with zipfile.ZipFile(RUNTIME / "python_stdlib.zip") as library:
        library.extract(f"{SYSCONFIG}.py", root / "sysconfigdata")
    settings = dict(zip(["PYMAJOR", "PYMINOR", "PYMICRO"], info["python"].split("."), strict=True))
    settings |= dict.fromkeys(["PYODIDE_ROOT", "TARGETINSTALLDIR", "CPYTHONINSTALL"], root)
    settings |= {
        "PYVERSION": info["python"],
        "PYTHONINCLUDE": root / "include",
        "PYODIDE_VERSION": json.loads((RUNTIME / "package.json").read_text())["version"],
        "PYODIDE_ABI_VERSION": info["abi_version"],
        "PYODIDE_EMSCRIPTEN_VERSION": info["platform"].partition("_")[2].replace("_", "."),
        "PLATFORM_TRIPLET": "wasm32-emscripten",
        "SYSCONFIG_NAME": SYSCONFIG,
    }
    settings |= dict.fromkeys(["CFLAGS_BASE", "LDFLAGS_BASE", "PIP_CONSTRAINT"], "")
    lines = [f"export {name}={value}\n" for name, value in settings.items()]
    (root / "Makefile.envs").write_text("".join(lines) + ".output_vars:\n\tset\n")
    env = os.environ | {"PYODIDE_ROOT": str(root), "SKIP_EMSCRIPTEN_VERSION_CHECK": "1"}
    env["PATH"] = f"{BIN}{os.pathsep}{env['PATH']}"

    def run(*arguments):
        subprocess.run([BIN / "pyodide", *arguments], cwd=root, env=env, check=True)

    run.root = root
    return run


def test_pip_builds_it_from_a_git_url(tmp_path):
    source = f"git+{ROOT.as_uri()}"
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, source])
    (built,) = tmp_path.glob("*-py3-none-any.whl")
    assert "bridge/native/linalg.wasm" in files_of(built)
    assert built.stat().st_size < 2e6


def test_pyodide_build(pyodide, wheel, tmp_path):
    sdist = [sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path]
    subprocess.run(sdist, cwd=ROOT, check=True)
    subprocess.run(["tar", "xf", *tmp_path.glob("*.tar.gz")], cwd=tmp_path, check=True)
    pyodide("build", next(tmp_path.glob("*/PKG-INFO")).parent, "--outdir", tmp_path / "out")
    assert files_of(tmp_path / "out" / wheel.name) == files_of(wheel)


def test_the_recipe_builds_among_a_distributions_packages(pyodide, wheel, site, chromium):
    folder = recipe.write(wheel, site.url, pyodide.root / "packages").parent
    pyodide("build-recipes-no-deps", folder.name)
    site.files[f"/built/{wheel.name}"] = folder / "dist" / wheel.name
    program = "import bridge, numpy; int(bridge.dot(*[numpy.ones(9)] * 2, backend='simd'))"
    script = f"""
        const {{ loadPyodide }} = await import("/pyodide.mjs");
        const fresh = await loadPyodide({{packages: ["numpy", "{site.url}/built/{wheel.name}"]}});
        return fresh.runPython({json.dumps(program)});
    """
    assert chromium(bare=True).run_js(script, pyodide_checks=False) == 9


def test_pyodide_exports_what_the_side_modules_import():
    result = subprocess.run([BIN / "python", ROOT / "recipe/check.py"], capture_output=True)
    assert result.stdout.count(b"Pyodide exports all") == 9, result.stderr
