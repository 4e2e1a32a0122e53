"""`jit`: when to record a function, when to replay it, and when to give up."""

import functools
import inspect
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

from bridge.array import operands, trees
from bridge.array.exchange import current_queue, to_gpu
from bridge.array.gpu_array import GPUArray
from bridge.array.graph import evaluation, recorder
from bridge.array.graph.recorder import FunctionRecorder, Refusal
from bridge.array.graph.trace import graph_of
from bridge.array.jit.arguments import Arguments
from bridge.array.jit.attempt import Trace, Unsettled, attempt
from bridge.array.jit.bindings import Bindings, line_in
from bridge.array.resident import Form
from bridge.core.errors import BackendUnavailable, FallbackWarning, warn_caller
from bridge.gpu.program import Program
from bridge.gpu.queue import Queue

_MAX_ENTRIES = 32
# It is warned of once it has been recorded afresh this often. Replays count against that.
_MANY_RECORDINGS, _WORTH_OF_A_REPLAY = 16, 0.25


class _Key(NamedTuple):
    constants: tuple[Hashable, ...]
    forms: tuple[Form, ...]
    # For each input, the first that shares its buffer.
    aliasing: tuple[int, ...]

    def but_for_offsets(self) -> Hashable:
        forms = [(x.dtype, x.shape, x.strides, x.writable, x.is_scalar) for x in self.forms]
        return self.constants, *forms, self.aliasing


class _Entry:
    """What is known of the calls with one key."""

    def __init__(self, key: _Key, alarms: list[object]) -> None:
        self.key, self.loose_key, self._alarms = key, key.but_for_offsets(), alarms
        self.trace: Trace | None = None
        # Whether a second call has recorded the same.
        self.is_confirmed = self.was_unsettled = self.is_refused = False
        self.program: Program | None = None


def _queue_for(inputs: list[Any]) -> Queue | None:
    graphs = {x._form.graph for x in inputs if isinstance(x, GPUArray)}
    if len(graphs) > 1:
        return operands.queue_of(inputs)
    try:
        return graphs.pop().queue if graphs else current_queue()
    except BackendUnavailable:
        return None


def _uploaded(queue: Queue, value: Any) -> GPUArray:
    if isinstance(value, np.ma.MaskedArray):
        return to_gpu(value)
    view = operands.send(
        queue, np.asarray(value), operands.narrowed(operands.storable(value.dtype))
    )
    return GPUArray._of_view(view, writable=False, scalar=isinstance(value, np.generic))


def _storages_of(arrays: list[GPUArray]) -> list[Any]:
    storages = [array._storage for array in arrays]
    if None in storages or (arrays and arrays[0]._queue.gpu.lost):
        return [array._view().storage for array in arrays]
    return storages


class Jitted:
    """What `jit` returns. Printing it shows the programs that it runs."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._name = function, getattr(function, "__name__", repr(function))
        self.clear()

    def clear(self) -> None:
        """Forget every recording."""
        self._entries: OrderedDict[_Key, _Entry] = OrderedDict()
        self._waste, self._warned_of = 0.0, set[str]()

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __str__(self) -> str:
        programs = [x.program for x in list(self._entries.values()) if x.program is not None]
        return "\n\n".join([f"jit({self._name})", *map(str, programs)])

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        arguments = Arguments(args, kwargs)
        inputs = arguments.inputs
        if (queue := _queue_for(inputs)) is None:
            return self._function(*args, **kwargs)
        arrays = [x if isinstance(x, GPUArray) else _uploaded(queue, x) for x in inputs]
        if isinstance(outer := recorder.current(), FunctionRecorder):
            outer.callees.append(Bindings([self._function, *arguments.objects]))
            return self._uncompiled(arguments, arrays)
        entry = self._entry_for(arguments, arrays, queue)
        if entry.is_refused:
            return self._uncompiled(arguments, arrays)
        storages = entry.trace.storages_for(_storages_of(arrays)) if entry.trace else None
        if not (entry.trace and entry.is_confirmed) or storages is None:
            return self._record(entry, storages is not None, arguments, arrays, queue)
        queue.settle()
        result = entry.trace.replay(storages)
        queue.flush()
        if entry.trace.recording.fragment and (latest := graph_of(queue).latest):
            entry.program = latest.program
        self._waste = max(self._waste - _WORTH_OF_A_REPLAY, 0)
        return result

    def _uncompiled(self, arguments: Arguments, arrays: list[GPUArray]) -> Any:
        returned = arguments.passed_to(self._function, arrays)
        return trees.mapped(returned, lambda x: x.copy() if isinstance(x, GPUArray) else x)

    def _entry_for(self, arguments: Arguments, arrays: list[GPUArray], queue: Queue) -> _Entry:
        """It may put copies in the place of some arrays."""

        def key_now() -> _Key:
            numbers = [storage.number for storage in _storages_of(arrays)]
            first = dict(zip(reversed(numbers), reversed(range(len(numbers))), strict=True))
            forms = tuple([array._form for array in arrays])
            return _Key(constants, forms, tuple(map(first.__getitem__, numbers)))

        constants = queue, operands.keeping_float32.get(), *arguments.key
        if (key := key_now()) not in self._entries and self._copy_moving_slices(key, arrays):
            key = key_now()
        entries = self._entries
        if (entry := entries.get(key)) is None:
            # An entry must not keep the arrays of an object that is gone.
            owners = [x for x in arguments.objects if type(x).__weakrefoffset__]
            alarms: list[object] = [
                weakref.ref(x, lambda _: entries.pop(key, None)) for x in owners
            ]
            entry = entries[key] = _Entry(key, alarms)
            if len(entries) > _MAX_ENTRIES:
                entries.popitem(last=False)
        entries.move_to_end(entry.key)
        return entry

    def _copy_moving_slices(self, key: _Key, arrays: list[GPUArray]) -> bool:
        """So that `f(data[i : i + n])` is not recorded for each `i`, if `f` only reads it."""
        loose_key = key.but_for_offsets()
        for like in [x for x in list(self._entries.values()) if x.loose_key == loose_key]:
            if (
                not like.trace
                or (storages := like.trace.storages_for(_storages_of(arrays))) is None
            ):
                continue
            written = like.trace.written(storages)
            moving = [i for i, form in enumerate(like.key.forms) if form is not key.forms[i]]
            if written.isdisjoint(storages[i].number for i in moving):
                for i in moving:
                    view = evaluation.copy(arrays[i]._view())
                    arrays[i] = GPUArray._of_view(view, False, arrays[i]._is_scalar)
                return True
        return False

    def _record(
        self,
        entry: _Entry,
        is_second: bool,
        arguments: Arguments,
        arrays: list[GPUArray],
        queue: Queue,
    ) -> Any:
        earlier, entry.trace, entry.is_confirmed = entry.trace, None, False
        result, outcome, has_drawn = attempt(self._function, arguments, arrays, queue)
        queue.flush()
        if isinstance(outcome, Trace) and earlier and is_second:
            start = line_in(self._function)
            if line := outcome.first_difference(earlier, start) or (has_drawn and start):
                cause = (
                    "draws random numbers on the CPU"
                    if has_drawn
                    else "did something else the second time"
                )
                outcome = Refusal(f"it {cause}", line)
        if isinstance(outcome, Trace):
            entry.trace, entry.is_confirmed = outcome, is_second
            entry.was_unsettled &= not is_second
            self._waste += not is_second
        elif isinstance(outcome, Unsettled) and not entry.was_unsettled:
            entry.was_unsettled = True
        else:
            entry.is_refused = True
            self._warn_once("refused", f"runs uncompiled, since {outcome.cause} ({outcome.line})")
        if self._waste >= _MANY_RECORDINGS:
            why = earlier.why_stale if earlier else "its constants, shapes or layouts are new"
            advice = "Update arrays in place, and pass numbers that change as NumPy scalars"
            self._warn_once(
                "waste", f"is recorded again and again, this time since {why}. {advice}"
            )
        return result

    def _warn_once(self, topic: str, what: str) -> None:
        if topic not in self._warned_of:
            self._warned_of.add(topic)
            warn_caller(FallbackWarning(f"jit({self._name}) {what}."))


def jit(function: Callable[..., Any]) -> Jitted:
    """Record what a function does on the GPU, and from then on replay that without running it.

    Arrays and NumPy scalars among the arguments are inputs, and reach the function as GPUArrays.
    Other arguments are constants. GPUArrays that it reaches otherwise are held by reference. It is
    recorded again when a closure variable, a global or an attribute of its `self` is rebound. What
    lies deeper, and ndarrays that are not arguments, are frozen; `.clear()` forgets them.

    With no GPU, the function is simply called.
    """
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise TypeError(f"jit takes a function that is not async, not {function!r}.")
    return Jitted(function)
