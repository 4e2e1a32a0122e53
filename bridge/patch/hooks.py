"""The one mechanism by which a hook is put in place, probed and taken away again."""

import contextlib
import contextvars
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from bridge.core import native, profiling
from bridge.core.dtypes import FLOAT64
from bridge.core.interrupts import uninterrupted
from bridge.patch import imports, sites
from bridge.patch.sites import Site, Unexpected
from bridge.routing import costs, router, rules
from bridge.routing.policy import Family
from bridge.routing.rules import Band, Kept, Table

LIVE, LEFT_OUT = "live", "left out"
_LOOP_TYPES = sum(1 << np.dtype(code).num for code in rules.LOOP_DTYPES)


class Row(NamedTuple):
    """One hook. Rows that share a `name` are one line of `info()`, and stand or fall together."""

    name: str
    family: Family
    site: Site
    # In a list of kernels in bridge/native, and the number that it is given.
    kernel: str
    # A small call that reaches the hook, and whose result must be stock NumPy's to the bit.
    probe: Callable[[], Any]
    parameter: int = 0
    min_size: float = 0
    # The name in a profile, and the Python that the kernel may pass a call to.
    op: str = ""
    handler: Callable[..., Any] | None = None
    # The name of a hook that must be live.
    needs: str = ""
    # False if the probe can only show that the hook is reached.
    compares: bool = True
    # The WASM module that has the kernel, if that is not the first one.
    module: str = ""
    # For a hook that attaches others: see bridge/native/hooks/ufuncs.c. Its subject is its ufunc.
    waker: Callable[[int], bool] | None = None
    subject: object = None


class Awaited(NamedTuple):
    """The hooks for the module of this name, which is imported only when it is first used."""

    name: str
    family: Family
    rows: Callable[[], list[Row]]


class Bindings(NamedTuple):
    """What the hooks in C need from Python, for as long as they exist."""

    ndarray: type = np.ndarray
    generic: type = np.generic
    intp: object = np.dtype(np.intp)
    float64: object = FLOAT64
    add: object = np.add
    array_api: object = sites.core()._ARRAY_API
    matmul: object = np.matmul
    vecdot: object = np.vecdot
    kept: type = Kept
    wants_stock: object = contextvars.ContextVar[bool]("bridge_wants_stock")
    profiles: object = profiling.active
    make_call: object = functools.partial(tuple.__new__, profiling.Call)
    describe: object = router.lister
    loop_types: int = _LOOP_TYPES
    thin: costs.ThinCosts = costs.THIN


_BINDINGS = Bindings()
# While probing, every kernel is on, no call enters Python, and none is listed.
_UNLISTED = (Band(math.inf, Kept(loop_min_flops=0)),)
_PROBING = Table(~Family(0), *[_UNLISTED] * 4), dict[bytes, object]()


class _Hook:
    """A row's state. It lasts, since a suspended call or another library may still hold it."""

    def __init__(self, row: Row) -> None:
        self._row, self._saved, self._has_passed = row, 0, False
        self._address = self._function = 0

    def attach(self) -> None:
        kernels, probe = native.load(), self._row.probe
        if not self._function:
            kernel = native.kernels_of(self._row.module)[self._row.kernel]
            convention = self._row.site.convention()
            self._address, self._function = kernels.new_hook(self._row, kernel, convention)
        must_compare = self._row.compares and not self._has_passed
        expected = np.asarray(probe()).tobytes() if must_compare else None
        if not self._saved:
            self._saved = self._row.site.swap(self._function)
            kernels.set_saved(self._address, self._saved)
        if not self._has_passed:
            answer = probe()
            if not kernels.was_offered(self._address):
                raise Unexpected("a probe call did not pass through it")
            if must_compare and np.asarray(answer).tobytes() != expected:
                raise Unexpected("a probe call gave another result than without it")
            self._has_passed = True

    def detach(self) -> None:
        if not self._saved:
            return
        found = self._row.site.swap(self._saved)
        if found == self._function:
            self._saved = 0
        else:
            # Someone has hooked on top of us, and calls our function. So it stays, and passes on.
            self._row.site.swap(found)


hook_for = functools.cache(_Hook)
_attached: dict[str, list[Row]] = {}
# For each name that is wanted: LIVE, or why it is not.
status = native.hook_status
# For each name that was attached later, the one that it goes with.
_needed: dict[str, str] = {}
# The arguments of the last `follow`.
_rules: list[Any] = []


def follow(find_rules: Callable[[], object], scopes: object) -> None:
    """Say which rules the hooks follow."""
    _rules[:] = find_rules, scopes
    native.load().follow(find_rules, scopes)


def _attach(name: str, rows: list[Row]) -> None:
    _attached[name] = rows
    try:
        sites.check_arrays()
        for row in rows:
            if row.needs and status.get(row.needs) != LIVE:
                raise Unexpected(f"it needs the {row.needs} hook")
            hook_for(row).attach()
        status[name] = LIVE
    except MemoryError:
        _detach(name)
        raise
    except Exception as error:
        # A probe of what we do not know may fail in any way.
        _detach(name)
        status[name] = f"{LEFT_OUT}: {error}"


def _detach(name: str) -> None:
    for row in _attached.pop(name, ()):
        hook_for(row).detach()


def _attach_missing(rows: Sequence[Row]) -> None:
    by_name: dict[str, list[Row]] = {}
    for row in rows:
        if row.name not in status:
            by_name.setdefault(row.name, []).append(row)
    if not by_name:
        return
    native.load().bind(_BINDINGS)
    native.load().follow(lambda: _PROBING, None)
    native.load().watch(native.Watching.PROBING)
    try:
        for name, group in by_name.items():
            _attach(name, group)
    finally:
        profiling.tell_hooks()
        native.load().follow(*_rules)


@contextlib.contextmanager
def loading(name: str) -> Iterator[None]:
    """Around the loading of a module for this hook. NumPy keeps the call if that fails."""
    try:
        yield
    except MemoryError:
        pass
    except OSError as error:
        status[name] = f"{LEFT_OUT}: its module did not load ({error})"
    except Unexpected as error:
        status[name] = f"{LEFT_OUT}: {error}"


@uninterrupted
def attach_later(name: str, find: Callable[[], list[Row]]) -> bool:
    """For the hook of this name. False says to try again, since the heap is full."""
    if status.get(name) == LIVE:
        with loading(name):
            rows = [row for row in find() if status.get(row.needs) == LIVE]
            _needed.update({row.name: row.needs for row in rows})
            _attach_missing(rows)
            return True
    return status.get(name) != LIVE


def keep_attached(rows: Sequence[Row], awaited: Sequence[Awaited]) -> None:
    """Have these hooks in place, as far as they pass their checks, and only what goes with them."""
    wanted = {row.name for row in rows} | {module.name for module in awaited}
    # A hook comes after the one that it goes with.
    for name in list(status):
        if name not in wanted and _needed.get(name) not in status:
            imports.forget(name)
            _detach(name)
            del status[name]
    native.load().lull()
    _attach_missing(rows)
    for name, _, find in awaited:
        if name not in status:
            status[name] = LIVE
            imports.when_imported(name, functools.partial(attach_later, name, find))
