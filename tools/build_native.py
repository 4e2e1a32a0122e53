"""Compile bridge/native into WASM side modules, with the clang in PyPI's ziglang."""

import importlib.util
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "bridge" / "native"
BUILDS = {"plain": [], "relaxed": ["-mrelaxed-simd"]}
PER_ACCUMULATOR = SOURCES / "blas" / "multiply.c"
ACCUMULATORS = ("F32", "F64", "I32")
COMPILE = [
    "--target=wasm32-unknown-emscripten",
    "-std=gnu11",
    "-O2",
    "-Wall",
    "-Werror",
    "-Wno-pass-failed",
    "-fPIC",
    "-msimd128",
    "-mbulk-memory",
    # A fused multiply-add in scalar code would make a complex product's two terms round unequally.
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-ffreestanding",
    "-nostdlib",
    "-fvisibility=hidden",
]
LINK = ["--experimental-pic", "-shared", "--import-memory", "--allow-undefined", "--export-dynamic"]


def _zig(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "ziglang", *map(str, arguments)], check=True)


def _headers() -> Path:
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        raise SystemExit("Building the kernels needs ziglang: pip install ziglang")
    return Path(spec.origin).parent / "lib" / "include"


def _compile(source: Path, target: Path, flags: list[str]) -> None:
    includes = [f"-I{SOURCES}", f"-isystem{_headers()}"]
    _zig("clang", *COMPILE, *flags, *includes, "-c", source, "-o", target)


def _build_one(name: str, folder: Path) -> Path:
    units = [(source, "") for source in sorted(SOURCES.rglob("*.c")) if source != PER_ACCUMULATOR]
    units += [(PER_ACCUMULATOR, accumulator) for accumulator in ACCUMULATORS]
    module = folder / f"{name}.wasm"
    with tempfile.TemporaryDirectory() as work:
        objects = [Path(work, f"{source.stem}{kind}.o") for source, kind in units]
        for (source, kind), target in zip(units, objects, strict=True):
            _compile(source, target, [*BUILDS[name], *([f"-DACCUMULATE_{kind}"] if kind else [])])
        _zig("wasm-ld", *LINK, *objects, "-o", module)
    return module


def build_source(source: Path, module: Path) -> None:
    """One C file as a side module with relaxed SIMD."""
    with tempfile.TemporaryDirectory() as work:
        target = Path(work, "only.o")
        _compile(source, target, BUILDS["relaxed"])
        _zig("wasm-ld", *LINK, target, "-o", module)


def build(folder: Path) -> list[Path]:
    """Write plain.wasm and relaxed.wasm into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda name: _build_one(name, folder), BUILDS))


if __name__ == "__main__":
    build_source(*map(Path, sys.argv[1:]))
