"""The call log that `bridge.profile()` shows."""

from typing import NamedTuple, Self

from bridge.core import tables
from bridge.core.dtypes import DType, Shape


class Note(NamedTuple):
    """What a profile says of a route. bridge/native/hooks/recording.c copies it into a `Call`."""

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


active: list["Profile"] = []

_HEADER = ("op", "shapes", "dtype", "backend", "reason", "calls", "ms")


class Profile:
    """Lists in `calls` every product made while it is entered. Print or display it."""

    def __init__(self) -> None:
        self.calls: list[Call] = []

    def __enter__(self) -> Self:
        active.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        active.remove(self)

    def _rows(self) -> list[tuple[str, ...]]:
        groups: dict[tuple[str, ...], list[float]] = {}
        for call in self.calls:
            shapes = ", ".join("×".join(map(str, shape)) or "()" for shape in call.shapes)
            key = (call.op, shapes, str(call.dtype), call.backend, call.reason)
            groups.setdefault(key, []).append(call.seconds)
        slowest_first = sorted(groups.items(), key=lambda group: -sum(group[1]))
        return [(*key, str(len(times)), f"{sum(times) * 1e3:.1f}") for key, times in slowest_first]

    def _notes(self) -> list[str]:
        reasons = dict.fromkeys(f"{call.reason}: {call.detail}" for call in self.calls)
        seconds = sum(call.seconds for call in self.calls)
        count = f"{len(self.calls)} {'call' if len(self.calls) == 1 else 'calls'}"
        return [f"{count} in {seconds * 1e3:.1f} ms", *reasons]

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


def profile() -> Profile:
    """Record every product made inside a `with` block, with its backend and the reason."""
    return Profile()
