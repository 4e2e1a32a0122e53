"""Compiles and links WASM modules, with the clang in PyPI's ziglang. Objects are cached."""

import functools
import hashlib
import importlib.metadata
import importlib.util
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from tools.sources import CACHE

Argument = str | Path

_COMPILE = [
    "--target=wasm32-unknown-emscripten",
    "-O2",
    "-fPIC",
    "-msimd128",
    "-mbulk-memory",
    # A fused multiply-add in scalar code would make a complex product's two terms round unequally.
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-strict-aliasing",
    "-fvisibility=hidden",
    "-nostdinc",
    "-DNDEBUG",
]
# ziglang has WASI's headers and not Emscripten's. The few libc functions that we call are alike.
_C_HEADERS = ["include", "libc/include/wasm-wasi-musl", "libc/include/generic-musl"]
_C = ["-std=gnu11", "-D__wasi__"]
_CPP = [
    "-std=gnu++20",
    "-D__wasi__",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    "-D_LIBCPP_ABI_VERSION=1",
    "-D_LIBCPP_ABI_NAMESPACE=__1",
    "-D_LIBCPP_HAS_MUSL_LIBC=1",
    "-D_LIBCPP_HAS_THREADS=0",
    "-D_LIBCPP_HAS_LOCALIZATION=1",
    "-D_LIBCPP_HAS_WIDE_CHARACTERS=0",
    "-D_LIBCPP_PSTL_BACKEND_SERIAL",
    "-D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE",
    "-D_LIBCPP_ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
]
SIDE_MODULE = [
    "--experimental-pic",
    "-shared",
    "--import-memory",
    "--allow-undefined",
    "--export-dynamic",
]
STANDALONE = ["--no-entry", "--export=__heap_base", "--strip-all"]


@functools.cache
def _ziglang() -> Path:
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        raise SystemExit("Building the kernels needs ziglang: pip install ziglang")
    return Path(spec.origin).parent


def _zig(*arguments: Argument) -> bytes:
    return subprocess.run(
        [_ziglang() / "zig", *arguments], check=True, stdout=subprocess.PIPE
    ).stdout


def compiled(source: Path, flags: Sequence[str]) -> Path:
    """The object file, which is named after all that went into it."""
    is_cpp = source.suffix == ".cpp"
    options = [*_COMPILE, *(_CPP if is_cpp else _C), *flags]
    folders = ["libcxx/include"] * is_cpp + _C_HEADERS
    command = [
        "clang",
        *options,
        *(f"-isystem{_ziglang() / 'lib' / x}" for x in folders),
        str(source),
    ]
    settings = [importlib.metadata.version("ziglang"), *(x for x in options if "/" not in x)]
    digest = hashlib.sha256(_zig(*command, "-E", "-P") + " ".join(settings).encode()).hexdigest()
    target = CACHE / "objects" / f"{source.stem}-{digest[:20]}.o"
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as work:
            _zig(*command, "-c", "-o", Path(work, "new.o"))
            Path(work, "new.o").replace(target)
    return target


def link(objects: Iterable[Path], module: Path, *flags: str) -> Path:
    _zig("wasm-ld", "--gc-sections", "--fatal-warnings", *flags, *objects, "-o", module)
    return module
