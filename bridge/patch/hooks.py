"""The one mechanism by which a hook is put in place, probed and taken away again."""

import contextvars
import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from bridge.core import native, profiling
from bridge.patch import sites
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
    # In the family's list of kernels in bridge/native/hooks, and the number that it is given.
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


class Bindings(NamedTuple):
    """What the hooks in C need from Python, for as long as they exist."""

    ndarray: type = np.ndarray
    generic: type = np.generic
    intp: type = np.intp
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
        self._address, self._function = native.load().new_hook(row)

    def attach(self) -> None:
        kernels, probe = native.load(), self._row.probe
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
                raise Unexpected("a probe call gave another result than this NumPy's")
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


def _attach(name: str, rows: list[Row]) -> None:
    _attached[name] = rows
    try:
        sites.check_arrays()
        for row in rows:
            if row.needs and status.get(row.needs) != LIVE:
                raise Unexpected(f"it needs the {row.needs} hook")
            hook_for(row).attach()
        status[name] = LIVE
    except (Unexpected, AttributeError) as error:
        _detach(name)
        status[name] = f"{LEFT_OUT}: {error}"


def _detach(name: str) -> None:
    for row in _attached.pop(name, ()):
        hook_for(row).detach()


def keep_attached(wanted: Iterable[Row]) -> None:
    """Have these hooks in place, as far as they pass their checks, and no others.

    The caller then says which rules they follow.
    """
    by_name: dict[str, list[Row]] = {}
    for row in wanted:
        by_name.setdefault(row.name, []).append(row)
    for name in status.keys() - by_name.keys():
        _detach(name)
        del status[name]
    if missing := [name for name in by_name if name not in status]:
        native.load().bind(_BINDINGS)
        native.load().follow(lambda: _PROBING, None)
        native.load().watch(native.Watching.PROBING)
        try:
            for name in missing:
                _attach(name, by_name[name])
        finally:
            profiling.tell_hooks()
