"""Builds bridge/native, with the parts of NumPy's source that it uses, into WASM side modules."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import compiler, numpy_source

SOURCES = Path(__file__).resolve().parents[1] / "bridge" / "native"
BUILDS = {"plain": [], "relaxed": ["-mrelaxed-simd"]}
_OURS = ["-Wall", "-Werror", "-Wno-pass-failed", f"-I{SOURCES}"]
_NUMPY = "2.4.6"
_HIGHWAY, _LAPACK = "numpy/_core/src/highway", "numpy/linalg/lapack_lite"
_LAPACK_FILES = ["f2c_z_lapack", "f2c_d_lapack", "f2c_blas", "f2c_lapack", "f2c_config", "f2c"]
_LICENSES = {
    "numpy": "LICENSE.txt",
    "lapack": f"{_LAPACK}/LICENSE.txt",
    "highway": f"{_HIGHWAY}/LICENSE",
}
# linalg/numpy_shim.h stands in for all of these.
_NUMPY_HEADERS = [
    "Python.h",
    "npy_cblas.h",
    "npy_config.h",
    *(f"numpy/{name}.h" for name in ("arrayobject", "npy_common", "npy_math", "ufuncobject")),
]

Unit = tuple[Path, list[str]]


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix in (".c", ".cpp"))


def _kernel_units(build: str, numpy: Path) -> Iterator[Unit]:
    flags = [*_OURS, *BUILDS[build]]
    for source in _files(SOURCES):
        if source.name == "multiply.c":
            yield from ((source, [*flags, f"-DACCUMULATE_{x}"]) for x in ("F32", "F64", "I32"))
        elif source.name == "vqsort.cpp":
            yield source, [*_OURS, f"-isystem{numpy / _HIGHWAY}"]
        elif source.parent.name != "linalg":
            yield source, flags


def _linalg_units(numpy: Path, headers: Path) -> Iterator[Unit]:
    for name in _NUMPY_HEADERS:
        (headers / name).parent.mkdir(exist_ok=True)
        (headers / name).touch()
    # The rest of that file makes a Python module of the loops.
    loops = (
        (numpy / "numpy/linalg/umath_linalg.cpp").read_text().split("static void *array_of_nulls")
    )
    (headers / "umath_linalg_loops.h").write_text(loops[0])
    shim = [f"-isystem{headers}", f"-include{SOURCES / 'linalg' / 'numpy_shim.h'}"]
    # The linker keeps the first definition, so our BLAS routines replace NumPy's.
    yield from ((source, [*_OURS, *shim]) for source in _files(SOURCES / "linalg"))
    for name in _LAPACK_FILES:
        tuning = ["-Dilaenv_=tuned_ilaenv"] * name.endswith(("d_lapack", "z_lapack"))
        yield numpy / _LAPACK / f"{name}.c", ["-w", *shim, *tuning]


def build(folder: Path) -> None:
    """Write the modules into `folder`, and the licences of what they contain."""
    numpy = numpy_source.unpacked(_NUMPY)
    (folder / "licenses").mkdir(parents=True, exist_ok=True)
    for name, path in _LICENSES.items():
        shutil.copy(numpy / path, folder / "licenses" / f"{name}.txt")
    with tempfile.TemporaryDirectory() as headers, ThreadPoolExecutor() as pool:
        units = {"linalg": _linalg_units(numpy, Path(headers))}
        units |= {name: _kernel_units(name, numpy) for name in BUILDS}
        jobs = {name: [pool.submit(compiler.compiled, *x) for x in units[name]] for name in units}
        for name, objects in jobs.items():
            flags = ["--allow-multiple-definition"] * (name == "linalg")
            compiler.link((job.result() for job in objects), folder / f"{name}.wasm", *flags)


if __name__ == "__main__":
    source, module = map(Path, sys.argv[1:])
    compiler.link([compiler.compiled(source, [*_OURS, *BUILDS["relaxed"]])], module)
