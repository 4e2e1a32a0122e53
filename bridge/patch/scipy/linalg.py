"""The hooks for SciPy's BLAS and LAPACK, which bridge/native/openblas serves."""

import functools
import itertools
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from bridge.core import native
from bridge.core.dtypes import NDArray
from bridge.patch import hooks, sites
from bridge.patch.hooks import Row
from bridge.patch.scipy import openblas
from bridge.patch.scipy.openblas import Function
from bridge.patch.sites import Unexpected
from bridge.routing import costs
from bridge.routing.policy import Family

_DTYPES = {"s": "f", "d": "d", "c": "F", "z": "D"}
# An operation may also be "C" for complex numbers. In a Hermitian routine it is not "T".
_CHOICES = {"s": "LR", "u": "UL", "o": "NT", "d": "UN"}
_ON_MATRICES = "iiiiii>i"


class Routine(NamedTuple):
    """`options` has a key of _CHOICES for each of its letters, which `driver` puts in a name.

    signature: the driver's, in which x is a real number, and y the other part of a complex one.
    arguments: the rest of a probe's. A digit is itself, - is -1, . an array, * a number, p pivots.
    """

    options: str
    driver: str
    signature: str
    arguments: str
    min_size: int = costs.MIN_BLAS_COLUMN


def _on_matrices(
    options: str, driver: str, arguments: str, min_size: int = costs.MIN_BLAS_WORK
) -> Routine:
    return Routine(options, driver, _ON_MATRICES, arguments, min_size)


# By the name for real numbers, and then those for complex ones if they differ.
_ROUTINES = {
    "gemv": Routine("o", "{0}", "iiixyiiiiiii>i", "32*.4.2*.-"),
    "gbmv": Routine("o", "{0}", "iiiixyiiiiiii>", "5412*.4.2*.-"),
    "symv hemv": Routine("u", "{0}", "iixyiiiiiii>i", "3*.4.2*.-"),
    "sbmv hbmv": Routine("u", "{0}", "iixyiiiiiii>i", "31*.4.2*.-"),
    "spmv hpmv": Routine("u", "{0}", "ixyiiiiii>i", "3*..2*.-"),
    **{
        f"t{storage}{work}v": Routine("uod", "{1}{0}{2}", signature, arguments)
        for work in "ms"
        for storage, signature, arguments in [
            ("r", "iiiiii>i", "3.4.-"),
            ("b", "iiiiiii>i", "31.4.-"),
            ("p", "iiiii>i", "3..-"),
        ]
    },
    "syr her": Routine("u", "{0}", "ixiiiii>i", "3*.2.4"),
    "spr hpr": Routine("u", "{0}", "ixiiii>i", "3*.2."),
    "syr2 her2": Routine("u", "{0}", "ixyiiiiiii>i", "3*.2.-.4"),
    "spr2 hpr2": Routine("u", "{0}", "ixyiiiiii>i", "3*.2.-."),
    # bridge/native/openblas/matrices.h knows this probe.
    "gemm": _on_matrices("oo", "{0}{1}", "234*.5.6*.7", costs.MIN_BLAS_WORK // 8),
    "symm symm hemm": _on_matrices("su", "{0}{1}", "23*.4.5*.6"),
    "syrk syrk herk": _on_matrices("uo", "{0}{1}", "23*.4*.5"),
    "syr2k syr2k her2k": _on_matrices("uo", "{0}{1}", "23*.4.5*.6"),
    "trmm": _on_matrices("suod", "{0}{2}{1}{3}", "23*.4.5"),
    "trsm": _on_matrices("suod", "{0}{2}{1}{3}", "23*.4.5"),
    "getrs": _on_matrices("o", "{0}_single", "32.4p.50"),
    "trtrs": _on_matrices("uod", "{0}{1}{2}_single", "32.4.50"),
    "potrf": _on_matrices("u", "{0}_single", "3.40", costs.MIN_FACTORED_SIDE),
    "trtri": _on_matrices("ud", "{0}{1}_single", "3.40", costs.MIN_FACTORED_SIDE),
    "lauum": _on_matrices("u", "{0}_single", "3.40", 2 * costs.MIN_FACTORED_SIDE),
}
# These have no driver that can be reached, so the hook is at the routine itself.
_ENTRIES = {
    "getrf": Routine("", "", "iiiiii>i", "32.7p0", costs.MIN_FACTORED_SIDE),
    "gesv": Routine("", "", "iiiiiiii>i", "32.7p.50", costs.MIN_FACTORED_SIDE),
}
# SciPy's own C functions that call those, each with a public one that reaches it.
_CALLERS = {
    "_batched_linalg": {"_solve": "solve", "_inv": "inv", "_det": "det", "_lu": "lu"},
    "_internal_matfuncs": {"matrix_exponential": "expm"},
}
_ARRAY_LENGTH = 40


@functools.cache
def _numbers(dtype: str) -> NDArray:
    """Powers of two, so that arithmetic is exact. With a pitch of 4, the diagonal is large."""
    turns = 1j if dtype.isupper() else -1
    values = [
        8 if i % 5 == 0 else turns ** (i * i % 7) * 2.0 ** (i % 3 - 1)
        for i in range(6 * _ARRAY_LENGTH)
    ]
    numbers = np.array(values, dtype)
    # The last of each array is its stand-in as a single number.
    numbers[_ARRAY_LENGTH - 1 :: _ARRAY_LENGTH] = 0.5 + 2 * turns
    return numbers


@functools.cache
def _layout(dtype: str, arguments: str) -> tuple[NDArray, list[int]]:
    """The integers of a probe, and where each argument is: in bytes, among those or after them."""
    words, places = [2, 3, 3], []
    starts, size = itertools.count(0, _ARRAY_LENGTH), np.dtype(dtype).itemsize
    for letter in arguments:
        if letter in ".*":
            places.append(64 + size * (next(starts) + (letter == "*") * (_ARRAY_LENGTH - 1)))
        elif letter == "p":
            places.append(0)
        else:
            places.append(4 * len(words))
            words.append(-1 if letter == "-" else int(letter))
    integers = np.array(words + [0] * (16 - len(words)), np.int32)
    return np.frombuffer(integers.tobytes() + _numbers(dtype).tobytes(), dtype.lower()), places


def _probe(entry: Function, dtype: str, options: bytes, arguments: str) -> NDArray:
    given, places = _layout(dtype, arguments)
    memory, letters = given.copy(), native.load().address(options)
    start = native.load().address(memory)
    entry(*range(letters, letters + len(options)), *[start + place for place in places])
    numbers = memory[64 // memory.itemsize :]
    np.rint(numbers * 64, out=numbers)
    numbers += 0
    return memory


def _row(
    name: str,
    routine: Routine,
    hooked: Function,
    entry: Function,
    options: str = "",
    part: str = "scipy.linalg",
) -> Row:
    return Row(
        f"{part} {name}",
        Family.SCIPY,
        hooked.site(),
        name,
        functools.partial(_probe, entry, _DTYPES[name[0]], options.encode(), routine.arguments),
        int.from_bytes(options.encode(), "little"),
        routine.min_size,
        op=f"scipy.{name}",
        needs=part,
        module="openblas",
    )


@functools.cache
def _drivers(name: str, routine: Routine) -> list[Row]:
    is_complex, part = name[0] in "cz", _DTYPES[name[0]].lower()
    signature = routine.signature.replace("x", part).replace("y", part * is_complex)
    operations = "NC" if "he" in name else "NTC" if is_complex and "sy" not in name else "NT"
    count = len(routine.options + routine.arguments)
    entry = Function(f"{name}_", f"{'i' * count}>i")
    found = []
    for options in itertools.product(*[(_CHOICES | {"o": operations})[x] for x in routine.options]):
        driver = f"{name}_{routine.driver.format(*options)}"
        driver = driver.lower() if name[1:] in ("gemv", "gbmv", "gemm") else driver
        found.append(_row(name, routine, Function(driver, signature), entry, "".join(options)))
    return found


def _entries(part: str, find: Callable[[str], int]) -> Iterator[Row]:
    for letter, (stem, routine) in itertools.product(_DTYPES, _ENTRIES.items()):
        entry = Function(letter + stem, routine.signature, find)
        yield _row(entry.name, routine, entry, entry, part=part)


def _caller(module: Any, private: str, public: str) -> Row:
    names = tuple(f"{letter}getrf_" for letter in _DTYPES)

    @functools.cache
    def twin() -> Any:
        return getattr(openblas.twin_of(module, names), private)

    def probe() -> object:
        twin()
        matrix = _numbers("d")[1:10].reshape(3, 3) / 8
        function = getattr(sys.modules["scipy.linalg"], public)
        return np.round(function(*[matrix] * (1 + (public == "solve"))), 6) + 0

    return Row(
        f"scipy.linalg.{public}",
        Family.SCIPY,
        sites.method(lambda: getattr(module, private)),
        "when large",
        probe,
        1,
        costs.MIN_FACTORED_SIDE**2,
        handler=lambda *arguments: twin()(*arguments),
        needs="scipy.linalg",
    )


def rows() -> list[Row]:
    openblas.require()
    # Its probe shows that arguments are laid out as we assume. Else the others would go astray.
    found = list(_drivers("dgemm", _ROUTINES["gemm"]))
    if not hooks.attach_later("scipy.linalg", found.copy):
        raise MemoryError
    if hooks.status.get(found[0].name) != hooks.LIVE:
        raise Unexpected("its OpenBLAS does not call dgemm's drivers as we know it to")
    found += _entries("scipy.linalg", lambda name: openblas.slot_of(f"{name}_"))
    for letter, (stems, routine) in itertools.product(_DTYPES, _ROUTINES.items()):
        for_reals, *for_complex = stems.split()
        for stem in for_complex if for_complex and letter in "cz" else [for_reals]:
            found += _drivers(letter + stem, routine) if letter + stem != "dgemm" else ()
    for name, functions in _CALLERS.items():
        module = sys.modules.get(f"scipy.linalg.{name}")
        found += [_caller(module, *pair) for pair in functions.items() if hasattr(module, pair[0])]
    return found


def rows_for_cython() -> list[Row]:
    """scikit-learn's way to LAPACK, and that of other packages."""
    openblas.require()
    part = "scipy.linalg.cython_lapack"
    return list(_entries(part, lambda name: sites.pointer_in(sys.modules[part].__pyx_capi__[name])))
