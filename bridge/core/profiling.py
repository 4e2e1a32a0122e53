"""The call log that `bridge.profile()` shows."""

from collections.abc import Iterable, Iterator
from time import perf_counter
from typing import NamedTuple, Self

from bridge.core import native, tables
from bridge.core.dtypes import DType, Shape


class Note(NamedTuple):
    """What a profile says of a route. bridge/native/hooks/profile.c copies it into a `Call`."""

    backend: str
    reason: str
    detail: str


class Call(NamedTuple):
    """One product: where it ran and why. `reason` is a stable code, `detail` a sentence."""

    op: str
    backend: str
    reason: str
    detail: str
    shapes: tuple[Shape, ...]
    dtype: DType
    seconds: float


class Loop(NamedTuple):
    """How often one of our kernels ran in NumPy's place, and for how long in all."""

    calls: int
    seconds: float


_NEVER_RAN = Loop(0, 0.0)
active: list["Profile"] = []

_HEADER = ("op", "shapes", "dtype", "backend", "reason", "calls", "ms")


def tell_hooks() -> None:
    if not native.why_missing():
        native.load().watch(native.Watching.PROFILING if active else native.Watching.NOTHING)


def _added(totals: dict[str, Loop], more: Iterable[tuple[str, Loop]], sign: int) -> dict[str, Loop]:
    result = dict(totals)
    for name, (calls, seconds) in more:
        known = result.get(name, _NEVER_RAN)
        result[name] = Loop(known.calls + sign * calls, known.seconds + sign * seconds)
    return result


def _loops_so_far() -> Iterator[tuple[str, Loop]]:
    for op, reduced, calls, seconds in () if native.why_missing() else native.load().tallies():
        yield f"{op}.reduce" if reduced else op, Loop(calls, seconds)


class Profile:
    """What ran while it was entered. Print or display it.

    calls: each product, with its backend and the reason.
    loops: for the other functions that we ran, by name, their `calls` and `seconds`.
    seconds: the whole time for which it was entered.
    """

    def __init__(self) -> None:
        self.calls: list[Call] = []
        # While it is entered, this lacks the hooks' running totals.
        self._loops: dict[str, Loop] = {}
        self._seconds = 0.0

    def __enter__(self) -> Self:
        self._loops = _added(self._loops, _loops_so_far(), -1)
        active.append(self)
        tell_hooks()
        self._seconds -= perf_counter()
        return self

    def __exit__(self, *exception: object) -> None:
        self._seconds += perf_counter()
        self._loops = _added(self._loops, _loops_so_far(), 1)
        active.remove(self)
        tell_hooks()

    @property
    def loops(self) -> dict[str, Loop]:
        loops = _added(self._loops, _loops_so_far(), active.count(self))
        ran = [(name, loop) for name, loop in loops.items() if loop.calls]
        return dict(sorted(ran, key=lambda item: -item[1].seconds))

    @property
    def seconds(self) -> float:
        return self._seconds + active.count(self) * perf_counter()

    def _rows(self) -> list[tuple[str, ...]]:
        groups: dict[tuple[str, ...], Loop] = {}
        for call in self.calls:
            shapes = ", ".join("×".join(map(str, shape)) or "()" for shape in call.shapes)
            key = (call.op, shapes, str(call.dtype), call.backend, call.reason)
            calls, seconds = groups.get(key, _NEVER_RAN)
            groups[key] = Loop(calls + 1, seconds + call.seconds)
        groups |= {(name, "", "", "simd", ""): loop for name, loop in self.loops.items()}
        slowest_first = sorted(groups.items(), key=lambda group: -group[1].seconds)
        return [(*key, str(x.calls), f"{x.seconds * 1e3:.1f}") for key, x in slowest_first]

    def _notes(self) -> list[str]:
        reasons = dict.fromkeys(f"{call.reason}: {call.detail}" for call in self.calls)
        loops, whole = self.loops.values(), self.seconds
        count = len(self.calls) + sum(loop.calls for loop in loops)
        ours = sum(x.seconds for x in self.calls if x.backend != "numpy")
        ours += sum(loop.seconds for loop in loops)
        share = max(1 - ours / whole, 0) if whole else 1
        return [
            f"{count} {'call' if count == 1 else 'calls'} in a block of {whole * 1e3:.1f} ms. "
            f"{share:.0%} of that was not accelerated: Python, waiting, and what NumPy kept.",
            *reasons,
        ]

    def __repr__(self) -> str:
        return "\n".join([tables.as_text(_HEADER, self._rows()), *self._notes()])

    def _repr_html_(self) -> str:
        summary, *reasons = self._notes()
        return tables.as_html(_HEADER, self._rows()) + tables.as_html(
            [summary], [[reason] for reason in reasons]
        )


def record(op: str, note: Note, shapes: tuple[Shape, ...], dtype: DType, seconds: float) -> None:
    call = Call(op, *note, shapes, dtype, seconds)
    for listener in active:
        listener.calls.append(call)


def add_loop(name: str, seconds: float, calls: int = 1) -> None:
    """For a kernel that Python calls itself."""
    for listener in active:
        listener._loops = _added(listener._loops, [(name, Loop(calls, seconds))], 1)


def profile() -> Profile:
    """Record what runs inside a `with` block: each product with its route, and our other loops."""
    return Profile()
