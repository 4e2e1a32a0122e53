"""Builds the NumPy that a release of Pyodide ships, and a distribution with it in build/older.

    python -m tools.older_pyodide pyodide-0.29

The argument is a folder of node_modules. PyPI has no WASM wheel of these NumPy releases, and npm's
Pyodide has no packages. This needs micromamba, for conda-forge's Emscripten, and ten minutes the
first time. The wheel is for tests only: the distribution's own is built with other flags.
"""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tools import assemble, numpy_source
from tools.server import ROOT

# Later releases are compiled, and PyPI has them for WASM only on the newest Python.
_PURE_HYPOTHESIS = ["hypothesis==6.130.0", "attrs==25.3.0"]


def _environment(folder: Path, python: str) -> dict[str, str]:
    if not (folder / "bin" / "emcc").exists():
        if shutil.which("micromamba") is None:
            raise SystemExit("This needs micromamba on the PATH, to install Emscripten.")
        # NumPy 2.2 is older than Cython 3.1.
        tools = ["emscripten=4.0.9", "ninja", "pkg-config", f"cython{'=3.0' * (python == '3.13')}"]
        create = ["micromamba", "create", "-y", "-q", "-p", str(folder), "-c", "conda-forge"]
        subprocess.run([*create, f"python={python}", *tools], check=True)
    return os.environ | {
        "CONDA_PREFIX": str(folder),
        "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PKG_CONFIG_PATH": str(folder / "lib" / "pkgconfig"),
    }


def _configure_for_wasm(header: Path, runtime: Path) -> None:
    """Only pyconfig.h depends on the platform, and the runtime has its values."""
    hosts = header.with_suffix(".host")
    if not hosts.exists():
        header.rename(hosts)
    with zipfile.ZipFile(runtime / "python_stdlib.zip") as library:
        data = library.extract("_sysconfigdata__emscripten_wasm32-emscripten.py", header.parent)
    macros = set(re.findall(r"(?:define|undef) (\w+)", hosts.read_text()))
    settings = runpy.run_path(data)["build_time_vars"] | {"_GNU_SOURCE": 1}
    defined = {x: value for x, value in settings.items() if x in macros and type(value) is int}
    lines = [f"#define {name} {value}" for name, value in defined.items() if value]
    header.write_text("\n".join(["#pragma once", *lines, ""]))


def _write_cross_file(work: Path) -> Path:
    compilers = {"c": work / "emcc.py", "cpp": work / "em++.py"}
    for script in compilers.values():
        # Meson asks for a shared library in GCC's words, and NumPy for JavaScript's exceptions.
        script.write_text(
            f"#!{sys.executable}\n"
            "import os, sys\n"
            "swaps = {'-shared': '-sSIDE_MODULE=1', '-fexceptions': '-fwasm-exceptions'}\n"
            "flags = ['-fPIC', '-fwasm-exceptions', '-sSUPPORT_LONGJMP=0']\n"
            "given = [swaps.get(x, x) for x in sys.argv[1:]]\n"
            f"os.execvp({script.stem!r}, [{script.stem!r}, *given, *flags])\n"
        )
        script.chmod(0o755)
    sections: dict[str, dict[str, object]] = {
        "binaries": {"ar": "emar", "pkg-config": "pkg-config"}
        | {language: str(script) for language, script in compilers.items()},
        "host_machine": {
            "system": "emscripten",
            "cpu_family": "wasm32",
            "cpu": "wasm",
            "endian": "little",
        },
        "built-in options": {"c_link_args": ["-O1"], "cpp_link_args": ["-O1"]},
        "properties": {"longdouble_format": "IEEE_QUAD_LE", "skip_sanity_check": True},
    }
    lines = []
    for name, section in sections.items():
        lines += [f"[{name}]", *(f"{key} = {json.dumps(x)}" for key, x in section.items())]
    (work / "cross.ini").write_text("\n".join(lines).replace('"', "'"))
    return work / "cross.ini"


def _pack(installed: Path, source: Path, wheel: Path) -> None:
    with zipfile.ZipFile(wheel.with_suffix(".part"), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in installed.rglob("*"):
            name = path.relative_to(installed).as_posix()
            if path.is_file() and path.suffix not in (".a", ".pyc"):
                archive.write(path, re.sub(r"\w+-linux-gnu\.so$", "wasm32-emscripten.so", name))
        archive.write(source / "PKG-INFO", f"{source.name}.dist-info/METADATA")
        archive.writestr(f"{source.name}.dist-info/RECORD", "")
    wheel.with_suffix(".part").rename(wheel)


def numpy_wheel(runtime: Path) -> Path:
    lock = json.loads((runtime / "pyodide-lock.json").read_text())
    entry, python = lock["packages"]["numpy"], lock["info"]["python"].rpartition(".")[0]
    wheel: Path = numpy_source.CACHE / entry["file_name"]
    if wheel.exists():
        return wheel
    source, work = numpy_source.unpacked(entry["version"]), wheel.with_suffix(".build")
    env = _environment(work / "env", python)
    _configure_for_wasm(work / f"env/include/python{python}/pyconfig.h", runtime)
    options = {
        "optimization": 2,
        "debug": "false",
        "b_ndebug": "true",
        "disable-optimization": "true",
    }
    options |= {"allow-noblas": "true", "blas": "none", "lapack": "none"}
    setup = ["setup", "out", source, "--prefix=/", f"--cross-file={_write_cross_file(work)}"]
    setup += [f"-D{name}={value}" for name, value in options.items()]
    meson = [work / "env/bin/python", source / "vendored-meson/meson/meson.py"]
    for command in (setup, ["install", "--quiet", "-C", "out", f"--destdir={work / 'installed'}"]):
        subprocess.run([*map(str, meson), *map(str, command)], check=True, cwd=work, env=env)
    _pack(next((work / "installed").rglob("site-packages")), source, wheel)
    shutil.rmtree(work)
    return wheel


def main(name: str) -> None:
    runtime, pure = ROOT / "node_modules" / name, numpy_source.CACHE / "pure-wheels"
    download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", str(pure)]
    subprocess.run([*download, *_PURE_HYPOTHESIS], check=True)
    wheels = [x for x in assemble.wheels() if x.name.endswith("-any.whl")]
    assemble.assemble(
        runtime, [*wheels, *pure.glob("*.whl"), numpy_wheel(runtime)], ROOT / "build/older" / name
    )


if __name__ == "__main__":
    main(sys.argv[1])
