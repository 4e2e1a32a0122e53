"""Points NumPy's product functions at our trampolines, and back."""

import contextvars
import ctypes
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bridge.core import native
from bridge.patch import sites
from bridge.patch.sites import FASTCALL, KEYWORDS, VARARGS, Unexpected

Handler = Callable[..., Any]
LOOPS = "matmul loops"


def _core() -> Any:
    return vars(np)["_core"]._multiarray_umath


class EntryPoint(NamedTuple):
    # That of `Hook` in bridge/native/hooks/products.c.
    number: int
    name: str
    op: str
    find_slot: Callable[[], int]
    probe: Callable[[Any], Any]


def einsum_entry(takes_tuple: bool) -> EntryPoint:
    convention = (VARARGS if takes_tuple else FASTCALL) | KEYWORDS
    return EntryPoint(
        5 if takes_tuple else 4,
        "einsum",
        "einsum",
        lambda: sites.method_slot(_core().c_einsum, convention),
        lambda x: _core().c_einsum("ij,jk", x, x),
    )


ENTRY_POINTS = (
    EntryPoint(
        0, "matmul", "matmul", lambda: sites.vectorcall_slot(_core().matmul), lambda x: x @ x
    ),
    EntryPoint(
        1,
        "dot",
        "dot",
        lambda: sites.method_slot(_core().dot, FASTCALL | KEYWORDS),
        lambda x: _core().dot(x, x),
    ),
    EntryPoint(
        2,
        "ndarray.dot",
        "dot",
        lambda: sites.method_slot(np.ndarray.dot, FASTCALL | KEYWORDS),
        lambda x: x.dot(x),
    ),
    EntryPoint(
        3,
        "inner",
        "inner",
        lambda: sites.method_slot(_core().inner, FASTCALL),
        lambda x: _core().inner(x, x.T),
    ),
    einsum_entry(takes_tuple=np.__version__.startswith(("2.0.", "2.1."))),
)
_PROBE, _PROBE_SQUARED = [[1, 2], [3, 4]], [[7, 10], [15, 22]]

_wants_stock = contextvars.ContextVar[bool]("bridge_wants_stock")
# The pointer slots that are ours now, by hook number.
_slots: dict[int, ctypes.c_size_t] = {}
# C borrows its handlers, and a suspended call may outlive `detach`.
_handlers: dict[int, Handler] = {}
# For each hook: "live", or why it is not.
status: dict[str, str] = {}


def _attach_entry(entry: EntryPoint, handler: Handler) -> None:
    kernels, number = native.load(), entry.number
    seen = []

    def witness(*args: Any) -> Any:
        seen.append(args)
        return math.inf, None

    sites.check_arrays()
    slot = _slots.get(number) or ctypes.c_size_t.from_address(entry.find_slot())
    trampoline, _ = kernels.arm(number, 0 if number in _slots else slot.value, witness)
    if number not in _slots:
        slot.value, _slots[number] = trampoline, slot
    try:
        answer = entry.probe(np.array(_PROBE, np.float32)).tolist()
    finally:
        _handlers[number] = handler
        kernels.arm(number, 0, handler)
    if len(seen) != 1 or answer != _PROBE_SQUARED:
        raise Unexpected("a probe call did not pass through it")


def _detach_entry(number: int) -> None:
    # If someone has hooked on top of us, their saved pointer is ours: stay, and pass calls on.
    if number in _slots:
        trampoline, saved = native.load().arm(number, 0, _handlers[number])
        if _slots[number].value == trampoline:
            _slots.pop(number).value = saved


def _swap_loops(attach: bool) -> bool:
    return bool(native.load().swap_loops(_core()._UFUNC_API, _core().matmul, attach))


def _attach_loops() -> None:
    kernels = native.load()
    if status["matmul"] != "live":
        raise Unexpected("it needs the matmul hook")
    if not np.__version__.startswith("2.") or not _swap_loops(True):
        raise Unexpected("NumPy would not replace them")
    kernels.configure(0, 0, math.inf, False, False)
    for code in "ilfdFD":
        runs, probe = kernels.loop_runs(), np.array(_PROBE, code)
        if (probe @ probe).tolist() != _PROBE_SQUARED or kernels.loop_runs() == runs:
            raise Unexpected("a probe call did not pass through them")


def attach(handler_for: Callable[[str], Handler]) -> None:
    """Attach each hook that passes its checks and its probe. The caller then configures them."""
    kernels = native.load()
    kernels.bind(np.ndarray, _core().matmul, _wants_stock)
    kernels.configure(0, 0, 0, True, True)
    native.hooked = True
    for entry in ENTRY_POINTS:
        try:
            _attach_entry(entry, handler_for(entry.op))
            status[entry.name] = "live"
        except (Unexpected, AttributeError) as error:
            _detach_entry(entry.number)
            status[entry.name] = f"left out: {error}"
    try:
        _attach_loops()
        status[LOOPS] = "live"
    except (Unexpected, AttributeError) as error:
        if status["matmul"] == "live" and hasattr(_core(), "_UFUNC_API"):
            _swap_loops(False)
        status[LOOPS] = f"left out: {error}"


def detach() -> None:
    native.load().configure(math.inf, math.inf, 0, False, False)
    if status.get(LOOPS) == "live":
        _swap_loops(False)
    for number in list(_slots):
        _detach_entry(number)
    native.hooked = False
    status.clear()
