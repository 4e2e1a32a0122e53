"""Builds bridge/native, with the parts of NumPy's source that it uses, into WASM modules."""

import itertools
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from tools import compiler, sources

SOURCES = Path(__file__).resolve().parents[1] / "bridge" / "native"
BUILDS = {"plain": [], "relaxed": ["-mrelaxed-simd"]}
_OURS = ["-Wall", "-Werror", "-Wno-pass-failed", "-Wno-align-mismatch", f"-I{SOURCES}"]
_NUMPY = "2.4.6"
_HIGHWAY, _LAPACK = "numpy/_core/src/highway", "numpy/linalg/lapack_lite"
_POCKETFFT, _RANDOM = "numpy/fft/pocketfft", "numpy/random"
_LAPACK_FILES = ["f2c_z_lapack", "f2c_d_lapack", "f2c_blas", "f2c_lapack", "f2c_config", "f2c"]
_LICENSES = {
    "numpy": "LICENSE.txt",
    "lapack": f"{_LAPACK}/LICENSE.txt",
    "highway": f"{_HIGHWAY}/LICENSE",
    "pocketfft": f"{_POCKETFFT}/LICENSE.md",
    "random": f"{_RANDOM}/LICENSE.md",
    "distributions": f"{_RANDOM}/src/distributions/LICENSE.md",
}
# A numpy_shim.h stands in for all of these.
_NUMPY_HEADERS = [
    "Python.h",
    "npy_cblas.h",
    "npy_config.h",
    *(f"numpy/{name}.h" for name in ("arrayobject", "npy_common", "npy_math", "ufuncobject")),
]

Unit = tuple[Path, list[str]]


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix in (".c", ".cpp"))


def _blas_units(flags: list[str]) -> Iterator[Unit]:
    yield SOURCES / "blas" / "product.c", flags
    for accumulator in ("F32", "F64", "I32"):
        yield SOURCES / "blas" / "multiply.c", [*flags, f"-DACCUMULATE_{accumulator}"]


def _side_module_units(flags: list[str], numpy: Path) -> Iterator[Unit]:
    folders = [_files(SOURCES / name) for name in ("graph", "hooks", "indexing", "sort")]
    for source in itertools.chain([SOURCES / "module.c"], *folders):
        is_highway = source.name == "vqsort.cpp"
        yield source, [*_OURS, f"-isystem{numpy / _HIGHWAY}"] if is_highway else flags


def _random_units(numpy: Path, headers: Path) -> Iterator[Unit]:
    folders = [headers, numpy / _RANDOM, numpy / "numpy/_core/include"]
    shim = f"-include{SOURCES / 'random' / 'numpy_shim.h'}"
    yield SOURCES / "random" / "module.c", [*_OURS, shim, *(f"-isystem{x}" for x in folders)]


def _linalg_units(numpy: Path, headers: Path) -> Iterator[Unit]:
    # The rest of that file makes a Python module of the loops.
    loops = (
        (numpy / "numpy/linalg/umath_linalg.cpp").read_text().split("static void *array_of_nulls")
    )
    (headers / "umath_linalg_loops.h").write_text(loops[0])
    shim = [f"-isystem{headers}", f"-include{SOURCES / 'linalg' / 'numpy_shim.h'}"]
    # The linker keeps the first definition, so our BLAS routines replace NumPy's.
    yield from ((source, [*_OURS, *shim]) for source in _files(SOURCES / "linalg"))
    inlined = [f"-isystem{numpy / _LAPACK}", f"-include{SOURCES / 'linalg' / 'f2c_inlined.h'}"]
    for name in _LAPACK_FILES:
        tuning = ["-Dilaenv_=tuned_ilaenv"] * name.endswith(("d_lapack", "z_lapack"))
        inlining = inlined * name.endswith(("z_lapack", "blas"))
        yield numpy / _LAPACK / f"{name}.c", ["-w", *shim, *tuning, *inlining]


def build(folder: Path) -> None:
    """Write the modules into `folder`, and the licences of what they contain."""
    numpy = sources.unpacked(f"numpy-{_NUMPY}")
    (folder / "licenses").mkdir(parents=True, exist_ok=True)
    for name, path in _LICENSES.items():
        shutil.copy(numpy / path, folder / "licenses" / f"{name}.txt")
    with tempfile.TemporaryDirectory() as headers, ThreadPoolExecutor() as pool:

        def compiling(units: Iterable[Unit]) -> list[Future[Path]]:
            return [pool.submit(compiler.compiled, *unit) for unit in units]

        for name in _NUMPY_HEADERS:
            Path(headers, name).parent.mkdir(exist_ok=True)
            Path(headers, name).touch()
        linalg = compiling(_linalg_units(numpy, Path(headers)))
        modules = {"linalg": (linalg, [*compiler.SIDE_MODULE, "--allow-multiple-definition"])}
        loops = compiling((source, _OURS) for source in _files(SOURCES / "loops"))
        modules["loops"] = loops, compiler.SIDE_MODULE
        for part, own in (("openblas", []), ("filters", ["-mnontrapping-fptoint"])):
            jobs = compiling([(SOURCES / part / "module.cpp", [*_OURS, *own])])
            modules[part] = jobs, compiler.SIDE_MODULE
        modules["random"] = compiling(_random_units(numpy, Path(headers))), compiler.SIDE_MODULE
        for name, features in BUILDS.items():
            flags = [*_OURS, *features]
            blas, rest = compiling(_blas_units(flags)), compiling(_side_module_units(flags, numpy))
            entry = compiling([(SOURCES / "worker.c", flags)])
            modules[name] = blas + rest, compiler.SIDE_MODULE
            modules[f"{name}_worker"] = blas + entry, compiler.STANDALONE
            # A transform is the more accurate for a fused multiply-add.
            fft = [
                *flags,
                "-ffp-contract=fast",
                f"-isystem{numpy / _POCKETFFT}",
            ]
            for part, own in (("maths", flags), ("fft", fft)):
                jobs = compiling([(SOURCES / part / "module.cpp", own)])
                modules[f"{name}_{part}"] = jobs, compiler.SIDE_MODULE
        for name, (jobs, linking) in modules.items():
            compiler.link((job.result() for job in jobs), folder / f"{name}.wasm", *linking)


if __name__ == "__main__":
    source, module = map(Path, sys.argv[1:])
    objects = [compiler.compiled(source, [*_OURS, *BUILDS["relaxed"]])]
    compiler.link(objects, module, *compiler.SIDE_MODULE)
