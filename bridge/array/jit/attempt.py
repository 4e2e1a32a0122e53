"""Runs a function once while it is recorded, and judges whether that could be replayed."""

import gc
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bridge.array import picking, trees
from bridge.array.gpu_array import GPUArray
from bridge.array.graph import evaluation
from bridge.array.graph.recorder import FunctionRecorder, Line, Refusal, StandIn, label_of
from bridge.array.jit.arguments import Arguments, key_of
from bridge.array.jit.bindings import Bindings, line_in
from bridge.array.recording import Recording
from bridge.gpu.queue import Queue, Storage
from bridge.gpu.view import View

_ARRAY = object()
_IMMUTABLE = (int, float, complex, str, bytes, type(None), type, np.dtype, np.number, np.bool_)


class Unsettled(Refusal):
    """A refusal that need not last, since a first call may set things up."""


def _filled(outline: Any, arrays: Sequence[GPUArray]) -> Any:
    unused = iter(arrays)
    return trees.mapped(outline, lambda leaf: next(unused) if leaf is _ARRAY else leaf)


class Trace:
    """A function's recording, with all that must still hold for it to be replayed."""

    def __init__(
        self,
        heard: FunctionRecorder,
        inputs: list[Storage],
        reached: dict[int, list[GPUArray]],
        results: tuple[Any, list[GPUArray]],
        bindings: Bindings,
    ) -> None:
        self._outline, self._bindings = results[0], [bindings, *heard.callees]
        self._uploads, self._checksums = heard.uploads, heard.checksums
        self._held = [weakref.ref(arrays[0]) for arrays in reached.values()]
        self._also_held = [weakref.ref(x) for arrays in reached.values() for x in arrays[1:]]
        held = [arrays[0]._view().storage for arrays in reached.values()]
        self._places = {storage.number: place for place, storage in enumerate(held)}
        self._overlap = [self._places.get(storage.number) for storage in inputs]
        self.recording = Recording(heard, [*inputs, *held, *heard.uploads], results[1])
        self._steps = [
            (call.fragment, call.words, line, [*map(self.recording.slot_of.get, call.labels)])
            for call, line in zip(heard.calls, heard.lines, strict=True)
        ]
        self._numbers = [None] * len(inputs) + [storage.number for storage in held]
        self.why_stale = ""

    def storages_for(self, inputs: list[Storage]) -> list[Storage] | None:
        """What a replay needs, or None if the function might now do something else."""
        for bindings in self._bindings:
            if name := bindings.rebound():
                self.why_stale = f"{name} was rebound"
                return None
        held = [getattr(find(), "_storage", None) for find in self._held]
        others = [getattr(find(), "_storage", None) for find in self._also_held]
        if None in held or None in others:
            self.why_stale = "an array that it used was dropped"
        elif [self._places.get(storage.number) for storage in inputs] != self._overlap:
            self.why_stale = "an argument is now, or is no longer, an array that it also names"
        else:
            return [*inputs, *held, *self._uploads]  # type: ignore[list-item]
        return None

    def replay(self, storages: list[Storage]) -> Any:
        return _filled(self._outline, self.recording.replay(storages))

    def written(self, storages: list[Storage]) -> set[int]:
        """The numbers of those that a replay writes."""
        uses = self.recording.fragment.uses if self.recording.fragment else ()
        return {storages[x].number for use in uses for x in use.written if x < len(storages)}

    def _returns(self) -> tuple[object, ...]:
        outline = Arguments((trees.mapped(self._outline, key_of),), {})
        return *outline.key, *self.recording.results

    def first_difference(self, other: "Trace", otherwise: Line) -> Line | None:
        for (checksum, line), (theirs, _) in zip(self._checksums, other._checksums, strict=False):
            if checksum != theirs:
                return line
        for ours, theirs_ in zip(self._steps, other._steps, strict=False):
            if ours[:2] != theirs_[:2] or self._named(ours[3]) != other._named(theirs_[3]):
                return ours[2]
        is_same = self.recording.fragment is other.recording.fragment
        return None if is_same and self._returns() == other._returns() else otherwise

    def _named(self, slots: list[int | None]) -> list[int | None]:
        """The numbers of the arrays among these that are held by reference."""
        return [self._numbers[x] for x in slots if x is not None and x < len(self._numbers)]


class _Result(NamedTuple):
    view: View
    writable: bool
    is_scalar: bool

    def as_array(self, may_share: bool) -> GPUArray:
        if may_share:
            return GPUArray._of_view(*self)
        return GPUArray._of_view(evaluation.copy(self.view), scalar=self.is_scalar)


def _taken_apart(returned: Any, heard: FunctionRecorder, line: Line) -> tuple[Any, list[_Result]]:
    results = []

    def take(leaf: Any) -> Any:
        if isinstance(leaf, GPUArray):
            is_writable = leaf._writable or picking.origin_of(leaf) is not None
            results.append(_Result(leaf._view(), is_writable, leaf._is_scalar))
            return _ARRAY
        if heard.refusal is None and not isinstance(leaf, _IMMUTABLE):
            heard.refusal = Refusal(f"it returns a {type(leaf).__name__}", line)
        return leaf

    return trees.mapped(returned, take), results


def _is_own(heard: FunctionRecorder, label: int) -> bool:
    """Whether the buffer was made, or stood in for, during the call."""
    return abs(label) > heard.first_number


def _survivors(heard: FunctionRecorder) -> list[tuple[GPUArray, int, Line]]:
    arrays: list[tuple[Any, Line]] = [(find(), line) for find, line in heard.arrays.values()]
    return [(x, label_of(x._storage), line) for x, line in arrays if getattr(x, "_storage", None)]


def _left_behind(heard: FunctionRecorder) -> Line | None:
    """Where an array was made that has outlived the call."""

    def first() -> Line | None:
        return next((line for _, x, line in _survivors(heard) if _is_own(heard, x)), None)

    if first() is not None:
        gc.collect()
    return first()


def _reached(heard: FunctionRecorder) -> dict[int, list[GPUArray]]:
    """The earlier buffers, by label and in the order of their first use, and their arrays."""
    labels = (label for call in heard.calls for label in call.labels)
    reached: dict[int, list[GPUArray]] = {x: [] for x in labels if not _is_own(heard, x)}
    for array, label, _ in _survivors(heard):
        reached.get(label, []).append(array)
    return reached


def _why_unsettled(
    function: Callable[..., Any], arguments: Arguments, heard: FunctionRecorder, bindings: Bindings
) -> Unsettled | None:
    for each in (bindings, *heard.callees):
        if name := each.rebound():
            return Unsettled(f"it rebinds {name}", line_in(function, name))
    if (line := _left_behind(heard)) is not None:
        return Unsettled("it stores an array that it makes, instead of updating one in place", line)
    if arguments.was_changed:
        return Unsettled("it changes a list or dict among its arguments", line_in(function))
    return None


class Attempt(NamedTuple):
    result: Any
    outcome: Trace | Refusal
    has_drawn: bool


def attempt(
    function: Callable[..., Any], arguments: Arguments, arrays: Sequence[GPUArray], queue: Queue
) -> Attempt:
    queue.settle()
    heard, bindings = FunctionRecorder(queue), Bindings([function, *arguments.objects])
    given = [_Result(x._view(), x._writable, x._is_scalar) for x in arrays]
    inputs: list[Storage] = [StandIn(x.view.storage) for x in given]
    states = bindings.random_states()
    with heard:
        stand_ins = [
            GPUArray._of_view(view._replace(storage=storage), *rest)
            for (view, *rest), storage in zip(given, inputs, strict=True)
        ]
        returned = arguments.passed_to(function, stand_ins)
        outline, taken = _taken_apart(returned, heard, line_in(function))
        del returned, stand_ins
        refusal = heard.refusal or _why_unsettled(function, arguments, heard, bindings)
        results = [
            x.as_array(refusal is None and label_of(x.view.storage) > heard.first_number)
            for x in taken
        ]
    reached = _reached(heard)
    if refusal is None and not all(reached.values()):
        refusal = Unsettled("it drops an array that it reads", line_in(function))
    outcome = refusal or Trace(heard, inputs, reached, (outline, results), bindings)
    return Attempt(_filled(outline, results), outcome, states != bindings.random_states())
