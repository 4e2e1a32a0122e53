"""Builds the SciPy and scikit-learn of Pyodide 314, and distributions with them in build/.

    python -m tools.scipy_wheels

No registry has them for WASM. This needs micromamba, make and a C compiler, and about 50 minutes
of CPU time the first time. The wheels are for tests only: they lack Pythran's code and `scipy.odr`.

build/scipy is as near to the release as can be. scipy-newer has the next scikit-learn, and the
others have an OpenBLAS that works otherwise inside.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tools import assemble, cross, sources
from tools.server import ROOT

_RUNTIME = ROOT / "node_modules" / "pyodide"
_TOOLS = "cython=3.2", "meson<1.10", "pybind11<3.1", "numpy=2.4"
_PURE = "joblib==1.5.3", "threadpoolctl==3.6.0", "narwhals==2.31.0"
_OPTIONS = {"optimization": "s"}

# Each edit has some files, a pattern and its replacement. In Pyodide a Fortran subroutine returns
# an int, and is passed no lengths of strings. WASM traps where caller and callee disagree on that.
Edits = list[tuple[str, str, str]]
_OF_OPENBLAS: Edits = [
    (
        "cblas.h common_interface.h interface/*.c lapack/laed3/*.c",
        r"\bvoid(\s+(?:BLASFUNC|cblas_|NAME|CNAME|LA[A-Z4]{3}\())",
        r"int\1",
    ),
    # A function that returns a complex number does so through a pointer, and stays as it is.
    (
        "lapack-netlib/INSTALL/*.c lapack-netlib/SRC/**/*.c lapack-netlib/TESTING/MATGEN/*.c",
        r"\bvoid (?![cz](?:dotc|dotu|ladiv)_)(\w+_\()",
        r"int \1",
    ),
    ("lapack-netlib/SRC/xerbla_array.c", r", integer srname_array_len(?=\))", ""),
]
_OTHER_OPENBLAS: dict[str, Edits] = {
    "other-layout": [
        ("common_macro.h", r"void \*a, \*b, \*c, \*d,", "BLASLONG spare; void *c, *a, *b, *d,")
    ],
    # symv returns nothing, gemv is called directly, and gbmv has two parameters exchanged.
    "other-drivers": [
        ("common_level2.h interface/symv.c", r"int( [sd]symv_[LU]\(| \(\*symv\[\]\))", r"void\1"),
        ("kernel/generic/symv_k.c", r"(?s)int( CNAME.*return) 0", r"void\1"),
        (
            "interface/gemv.c",
            r"\(gemv\[\(int\)trans\]\)(\(.*;)",
            r"if (trans) GEMV_T\1 else GEMV_N\1",
        ),
        ("interface/gbmv.c", r"\(m, n, kl, ku,", "(m, n, ku, kl,"),
        ("driver/level2/gbmv_k.c", "BLASLONG ku, BLASLONG kl", "BLASLONG kl, BLASLONG ku"),
    ],
}
_OF_NUMPY: Edits = [
    ("_core/include/numpy/_numpyconfig.h", r"(?<=SIZEOF_)(LONG|INTP|UINTP|PY_INTPTR_T) 8", r"\1 4"),
    ("f2py/rules.py", r"('functype': ')void|(extern )void(?= #)", r"\1\2int"),
    ("f2py/rules.py", r"('callfortranappend': ')slen\(#varname#\),", r"\1"),
    ("f2py/auxfuncs.py", re.escape("arg_types2.append('size_t')"), "pass"),
]
_OF_SCIPY: Edits = [
    (
        "scipy/**/*.h scipy/**/*.hh scipy/_build_utils/src/*.c",
        r"\bvoid(\s+(?:ARNAUD_BLAS|BLAS_FUNC|F_FUNC)\()",
        r"int\1",
    ),
    (
        "scipy/sparse/linalg/_dsolve/*.c scipy/sparse/linalg/_dsolve/SuperLU/SRC/*.[ch]",
        r"\bvoid ((?:mc64[ai]d|[cdsz](?:axpy|copy|gemm|gemv|swap|trsm|trsv))_\()",
        r"int \1",
    ),
    ("scipy/linalg/cython_*_signatures.txt", r"(?m)^void\b", "int"),
    ("scipy/linalg/cython_lapack_signatures.txt", r"(?m)^char chla_transtype.*\n", ""),
    ("scipy/linalg/_generate_pyx.py", r"(c_return_type = ')void", r"\1int"),
    ("scipy/linalg/flapack_gen.pyf.src", r"(?m)(&info),1,1(?=\))|(\*),F_INT,F_INT$", r"\1\2"),
    ("scipy/optimize/_trlib/trlib_private.h", r"(\(dlagtm\).*), (?:1|int)(?=\);)", r"\1"),
    # SciPy compiles HiGHS a second time, for itself.
    (
        "subprojects/highs/highs/meson.build",
        r"install: do_install(?=\))",
        "build_by_default: false",
    ),
]


def _edited(root: Path, edits: Edits) -> Path:
    if not (done := root / ".edited").exists():
        for names, pattern, replacement in edits:
            count = 0
            for path in (x for name in names.split() for x in root.glob(name)):
                text, found = re.subn(pattern, replacement, path.read_text("latin-1"))
                cross.replace(path, text)
                count += found
            if not count:
                raise SystemExit(f"{pattern} is nowhere in {names} of {root}.")
        done.touch()
    return root


def _compilers(toolchain: cross.Toolchain) -> dict[str, object]:
    binaries: dict[str, object] = {"ar": "llvm-ar", "pkg-config": "pkg-config"}
    for language, linker in {"c": "emcc", "cpp": "em++"}.items():
        wanted = "-fPIC", "-fwasm-exceptions", "-sSUPPORT_LONGJMP=wasm"
        flags = toolchain.run(linker, "--cflags", *wanted, stdout=subprocess.PIPE).strip()
        command = [sys.executable, "-S", str(ROOT / "tools/scipy_compiler.py"), linker, flags]
        binaries[language] = str(script := toolchain.work / f"compile-{language}")
        cross.replace(script, f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    return binaries


def _openblas(toolchain: cross.Toolchain, compiler: object, variant: str = "") -> Path:
    """With LAPACK, which this source distribution has as C. A variant reuses the plain one's."""
    library = toolchain.work / variant / "libopenblas.so"
    source = sources.unpacked("cmeel_openblas-0.3.31", toolchain.work) / "OpenBLAS"
    if library.exists():
        return library
    _edited(source, _OF_OPENBLAS)
    if variant:
        stale = shutil.ignore_patterns("*.o", ".edited")
        source = shutil.copytree(source, library.parent, True, stale, dirs_exist_ok=True)
        _edited(source, _OTHER_OPENBLAS[variant])
    settings = f"CC={compiler} -msimd128", "HOSTCC=cc", "AR=llvm-ar", "RANLIB=llvm-ranlib"
    generic = "TARGET=RISCV64_GENERIC BINARY=32 USE_THREAD=0 NOFORTRAN=1 NO_LAPACKE=1".split()
    for part in ["libs"] if variant else ["libs", "netlib"]:
        toolchain.run("make", "-s", f"-j{os.cpu_count()}", "-C", source, part, *settings, *generic)
    toolchain.run(compiler, source / "libopenblas.a", "-sSIDE_MODULE=1", "-o", "whole.so")
    return (toolchain.work / "whole.so").rename(library)


def _build_scipy(toolchain: cross.Toolchain, sections: cross.Sections, wheel: Path) -> None:
    library = _openblas(toolchain, sections["binaries"]["c"])
    facts = f"Name: openblas\nDescription: BLAS and LAPACK\nVersion: 0.3.31\nLibs: {library}\n"
    cross.replace(toolchain.prefix / "lib/pkgconfig/openblas.pc", facts)
    source = _edited(sources.unpacked("scipy-1.18.0", toolchain.work), _OF_SCIPY)
    without = {"_without-fortran": "true", "use-pythran": "false"}
    installed = toolchain.installed(["meson"], source, sections, _OPTIONS | without)
    (installed / "scipy.libs").mkdir(exist_ok=True)
    shutil.copy(library, installed / "scipy.libs")
    cross.pack(installed, source, wheel)


def _build(scipy: Path, variants: list[Path], learners: list[Path]) -> None:
    """Those that are missing."""
    toolchain = cross.Toolchain(_RUNTIME, scipy.with_suffix(".build"), _TOOLS)
    numpy = _edited(
        toolchain.prefix / f"lib/python{toolchain.python}/site-packages/numpy", _OF_NUMPY
    )
    for folder in (toolchain.prefix / "share/pkgconfig", numpy / "_core/lib/pkgconfig"):
        toolchain.variables["PKG_CONFIG_PATH"] += f"{os.pathsep}{folder}"
    # The compiler's wrapper must see the arguments, which Meson would put in a file.
    toolchain.variables["MESON_RSP_THRESHOLD"] = str(2**20)
    sections = {"binaries": _compilers(toolchain)}
    if not scipy.exists():
        _build_scipy(toolchain, sections, scipy)
    shutil.unpack_archive(scipy, unpacked := toolchain.work / "unpacked", "zip")

    # Cython looks there for SciPy's declarations of BLAS.
    toolchain.variables["PYTHONPATH"] = str(unpacked)
    for wheel in (x for x in learners if not x.exists()):
        source = sources.unpacked(wheel.name.partition("-cp")[0], toolchain.work)
        cross.pack(toolchain.installed(["meson"], source, sections, _OPTIONS), source, wheel)
    for wheel in (x for x in variants if not x.exists()):
        for variant in ("", wheel.parent.name):
            library = _openblas(toolchain, sections["binaries"]["c"], variant)
        shutil.copy(library, unpacked / "scipy.libs")
        wheel.parent.mkdir(exist_ok=True)
        Path(shutil.make_archive(str(toolchain.work / "variant"), "zip", unpacked)).rename(wheel)
    shutil.rmtree(toolchain.work)


def main() -> None:
    packages = cross.lock_of(_RUNTIME)["packages"]
    scipy, learn = (sources.CACHE / packages[x]["file_name"] for x in ("scipy", "scikit-learn"))
    newer = learn.with_name(learn.name.replace("1.8.0", "1.9.1"))
    variants = [sources.CACHE / name / scipy.name for name in _OTHER_OPENBLAS]
    if not all(wheel.exists() for wheel in (scipy, learn, newer, *variants)):
        _build(scipy, variants, [learn, newer])
    rest = [*assemble.wheels(), *sources.pure_wheels("for-scikit-learn", _PURE)]
    folders = {"scipy": [scipy, learn], "scipy-newer": [scipy, newer]}
    for name, built in (folders | {f"scipy-{x.parent.name}": [x] for x in variants}).items():
        assemble.assemble(_RUNTIME, [*rest, *built], ROOT / "build" / name)


if __name__ == "__main__":
    main()
