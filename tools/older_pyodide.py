"""Builds the NumPy that a release of Pyodide ships, and a distribution with it in build/older.

    python -m tools.older_pyodide pyodide-0.29

The argument is a folder of node_modules. PyPI has no WASM wheel of these NumPy releases, and npm's
Pyodide has no packages. This needs micromamba, for conda-forge's Emscripten, and ten minutes the
first time. The wheel is for tests only: the distribution's own is built with other flags.
"""

import shutil
import sys
from pathlib import Path

from tools import assemble, cross, sources
from tools.server import ROOT

# Later releases are compiled, and PyPI has them for WASM only on the newest Python.
_PURE_HYPOTHESIS = ["hypothesis==6.130.0", "attrs==25.3.0"]


def _compilers(work: Path) -> cross.Sections:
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
    return {
        "binaries": {"ar": "emar", "pkg-config": "pkg-config"}
        | {language: str(script) for language, script in compilers.items()},
        "built-in options": {"c_link_args": ["-O1"], "cpp_link_args": ["-O1"]},
    }


def numpy_wheel(runtime: Path) -> Path:
    entry = cross.lock_of(runtime)["packages"]["numpy"]
    wheel: Path = sources.CACHE / entry["file_name"]
    if wheel.exists():
        return wheel
    source, work = sources.unpacked(f"numpy-{entry['version']}"), wheel.with_suffix(".build")
    # NumPy 2.2 is older than Cython 3.1.
    cython = "cython=3.0" if cross.python_of(runtime) == "3.13" else "cython"
    toolchain = cross.Toolchain(runtime, work, [cython])
    options = {"optimization": "2", "disable-optimization": "true"}
    options |= {"allow-noblas": "true", "blas": "none", "lapack": "none"}
    meson = toolchain.prefix / "bin/python", source / "vendored-meson/meson/meson.py"
    cross.pack(toolchain.installed(meson, source, _compilers(work), options), source, wheel)
    shutil.rmtree(work)
    return wheel


def main(name: str) -> None:
    runtime, pure = (
        ROOT / "node_modules" / name,
        sources.pure_wheels("pure-wheels", _PURE_HYPOTHESIS),
    )
    wheels = [x for x in assemble.wheels() if x.name.endswith("-any.whl")]
    assemble.assemble(runtime, [*wheels, *pure, numpy_wheel(runtime)], ROOT / "build/older" / name)


if __name__ == "__main__":
    main(sys.argv[1])
