"""Notes what a call adds to the graph, so that it can be done again without running Python."""

import weakref
import zlib
from contextvars import ContextVar
from typing import Any, NamedTuple, Self

from bridge.array.graph.primitives import Fragment
from bridge.core.dtypes import Array, DType, Shape
from bridge.core.errors import caller_frame
from bridge.gpu.queue import Queue, Storage, next_number


class Line(NamedTuple):
    file: str
    number: int

    @classmethod
    def of_caller(cls) -> Self:
        frame, _ = caller_frame()
        return cls(frame.f_code.co_filename, frame.f_lineno) if frame else cls("<unknown>", 0)

    def __str__(self) -> str:
        return f"{self.file}, line {self.number}"


class Refusal(NamedTuple):
    """Why a call cannot be replayed, as a clause."""

    cause: str
    line: Line


class StandIn(Storage):
    """An argument's buffer, which a recording must tell from the same one reached another way."""

    __slots__ = ("_original", "label")

    def __init__(self, original: Storage) -> None:
        self.queue, self.nbytes, self.number = original.queue, original.nbytes, original.number
        self._original, self.label = original, -next_number()

    def __del__(self) -> None:
        pass


def label_of(storage: Storage) -> int:
    return storage.label if isinstance(storage, StandIn) else storage.number


class Noted(NamedTuple):
    fragment: Fragment
    labels: list[int]
    words: list[int]


class Listed(NamedTuple):
    """A product, as a profile shows it."""

    op: str
    shapes: tuple[Shape, ...]
    dtype: DType


class Recorder:
    """For one of NumPy's functions, which has only its arguments to work on."""

    # Whether the graph should wait for the end of the call.
    holds_back = False

    def __init__(self, queue: Queue) -> None:
        self.queue, self.first_number = queue, next_number()
        self.calls: list[Noted] = []
        self.listed: list[Listed] = []
        self.refusal: Refusal | None = None
        self.is_active = False

    def __enter__(self) -> Self:
        self._token, self.is_active = _entered.set(self), True
        return self

    def __exit__(self, *exception: object) -> None:
        self.is_active = False
        _entered.reset(self._token)

    def refuse(self, cause: str) -> None:
        self.refusal, self.is_active = Refusal(cause, Line.of_caller()), False

    def note(self, fragment: Fragment, storages: list[Storage], words: list[int]) -> None:
        if storages[0].queue is not self.queue:
            self.refuse("it uses two devices")
        self.calls.append(Noted(fragment, [*map(label_of, storages)], words))

    def note_array(self, array: Any) -> None:
        """Of each GPUArray that is made or used."""

    def keeps_upload(self, storage: Storage, dense: Array) -> bool:
        self.is_active, self.refusal = False, Refusal("it uploads", Line("", 0))
        return False


class FunctionRecorder(Recorder):
    """For a user's function, which may reach other arrays, and upload constants."""

    holds_back = True

    def __init__(self, queue: Queue) -> None:
        super().__init__(queue)
        self.lines: list[Line] = []
        self.arrays: dict[int, tuple[weakref.ref[Any], Line]] = {}
        self.uploads: list[Storage] = []
        self.checksums: list[tuple[int, Line]] = []
        # The functions under `jit` that it calls, each with its constants.
        self.callees: list[Any] = []

    def note(self, fragment: Fragment, storages: list[Storage], words: list[int]) -> None:
        super().note(fragment, storages, words)
        self.lines.append(Line.of_caller())

    def note_array(self, array: Any) -> None:
        known = self.arrays.get(id(array))
        if known is None or known[0]() is not array:
            self.arrays[id(array)] = weakref.ref(array), Line.of_caller()

    def keeps_upload(self, storage: Storage, dense: Array) -> bool:
        self.uploads.append(storage)
        self.checksums.append((zlib.crc32(dense.ravel("K").view("u1").data), Line.of_caller()))
        return True


# Whether a function under `jit` is running, recorded or not.
is_under_jit = ContextVar("bridge_under_jit", default=False)
_entered: ContextVar[Recorder | None] = ContextVar("bridge_recorder", default=None)


def current() -> Recorder | None:
    recorder = _entered.get()
    return recorder if recorder is not None and recorder.is_active else None


def refuse(cause: str) -> None:
    """Say that what is about to happen could not be replayed."""
    if (recorder := current()) is not None:
        recorder.refuse(cause)
