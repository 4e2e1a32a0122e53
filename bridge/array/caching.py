"""Makes calls on arrays cheap: each kind is tried once on stand-ins, and from then on replayed.

bridge/native/graph/calls.c finds a call's recording and replays it.
"""

import enum
import types
from typing import Any, NamedTuple

import numpy as np

from bridge.array import deferring, shuffling
from bridge.array.operands import Keeping, keeping_float32
from bridge.array.resident import Resident
from bridge.core import native, profiling
from bridge.core.dtypes import DType, Function
from bridge.devices.wasm import device
from bridge.graph.cache import Take
from bridge.graph.graph import MAX_LENGTH, USUAL_LENGTH, Graph, NotRecordable, Trial, is_light
from bridge.graph.operations import Fragment, abstracted
from bridge.graph.symbols import pinned, value_of
from bridge.graph.views import Storage, View

# Arguments of these types are inputs, and so are arrays' sizes, strides and offsets.
_INTEGERS = tuple({np.dtype(code).type for code in np.typecodes["AllInteger"]})
_FLOATS = np.float16, np.float32, np.float64
_COMPLEXES = complex, np.complex64, np.complex128
_INPUTS = frozenset((int, float, *_INTEGERS, *_FLOATS))
# These are told apart by identity. A call with anything else but text and containers is not cached.
_CONSTANTS = (
    np.ufunc, type(np.sum), type, types.EllipsisType, bool, np.bool_,
    types.BuiltinFunctionType, types.MethodDescriptorType, types.FunctionType,
    *{type(np.dtype(code)) for code in np.typecodes["All"]},
)  # fmt: skip


class Manner(enum.IntFlag):
    """How a function is called on the heap. bridge/native/graph/graph.h has the same list."""

    # It only moves data, and so is deferred only behind other work.
    INDEXES = 1
    # `of_ndarrays` takes its two arguments the other way round.
    MIRRORED = 2
    # Its results are Arrays, whatever its arguments are. `function` places those not for the heap.
    MAKES = 4
    AT_ONCE = 8


class Result(NamedTuple):
    kind: type
    dtype: DType
    is_scalar: bool
    writable: bool
    slot: int
    rank: int


class Recording(NamedTuple):
    """Its outputs are the fragment's numbers, the count and sizes of the new storages, and then
    each result's offset, shape and strides."""

    fragment: Fragment | None
    is_light: bool
    has_listings: bool
    # A number stands for one of the arrays among the arguments.
    results: tuple[Result | int, ...]
    container: type | None
    # The key has their addresses.
    constants: list[Any]


class _StandIns:
    """Arguments like the given ones, whose arrays are on a trial graph."""

    def __init__(self, trial: Trial, take: Take) -> None:
        self._trial, self._take = trial, take
        self.arrays: dict[int, Resident] = {}
        self.storages: dict[Storage, Storage] = {}
        self.constants: list[Any] = []

    def of(self, value: Any) -> Any:
        kind = type(value)
        if kind in _INPUTS:
            return self._take(value)
        if kind in _COMPLEXES:
            return kind(complex(*(pinned(self._take(float(x))) for x in (value.real, value.imag))))
        if kind is tuple or kind is list:
            return kind(map(self.of, value))
        if kind is slice:
            return slice(*self.of((value.start, value.stop, value.step)))
        if kind is dict:
            return {name: self.of(item) for name, item in value.items()}
        if not isinstance(value, Resident):
            self.constants.append(value)
            return value
        if id(value) not in self.arrays:
            storage, dtype, shape, strides, offset = value._view()
            if storage not in self.storages:
                self.storages[storage] = Storage(self._trial, self._take(storage.nbytes))
            offset, shape, strides = self.of((offset, shape, strides))
            view = View(self.storages[storage], dtype, shape, strides, offset)
            self.arrays[id(value)] = kind._of_view(view, value._writable, value._is_scalar)
        return self.arrays[id(value)]


def _recorded(trial: Trial, given: _StandIns, returned: Any) -> tuple[Recording, list[int]]:
    container = type(returned) if type(returned) in (tuple, list) else None
    arrays = returned if container else [] if returned is None else [returned]
    if not all(isinstance(x, Resident) for x in arrays) or len({*map(id, arrays)}) < len(arrays):
        raise NotRecordable
    if trial.device.on_heap and container and any(x._is_scalar for x in arrays):
        raise NotRecordable
    slots = {storage: slot for slot, storage in enumerate(given.storages.values())}
    places = {id(array): place for place, array in enumerate(given.arrays.values())}
    fragment, numbers = abstracted(trial.operations, slots, trial.seconds, tuple(trial.listings))
    results, layouts = list[Result | int](), list[int]()
    for array in arrays:
        if id(array) in places:
            results.append(places[id(array)])
            continue
        storage, dtype, shape, strides, offset = array._view()
        slot = slots.setdefault(storage, len(slots))
        results.append(
            Result(type(array), dtype, array._is_scalar, array._writable, slot, len(shape))
        )
        layouts += offset, *shape, *strides
    if any(storage.graph is not trial for storage in slots):
        raise NotRecordable
    sizes = [storage.nbytes for storage in slots][len(given.storages) :]
    work = fragment if fragment.operations or fragment.listings else None
    facts = is_light(fragment), bool(fragment.listings), tuple(results), container, given.constants
    return Recording(work, *facts), [*numbers, len(sizes), *sizes, *layouts]


def _learn(graph: Graph, function: Any, values: Any, names: Any, key: bytes, inputs: bytes) -> None:
    """The last of the values are given by name."""
    names, plain = names or (), []

    def derive(take: Take) -> tuple[Recording | None, list[int]]:
        given = _StandIns(trial := Trial(graph.device), take)
        given.constants.append(function)
        native.load().charge(int(graph.device.on_heap))
        try:
            # What NumPy would warn of must happen in each call, so it is never recorded.
            with np.errstate(all="raise"):
                args, count = given.of(values), len(values) - len(names)
                returned = function(*args[:count], **dict(zip(names, args[count:], strict=True)))
            if graph.device.on_heap:
                deferring.check(trial.operations, given.arrays.values(), given.constants)
            recording, outputs = _recorded(trial, given, returned)
        except Exception:
            # The call is then simply made, and raises for itself.
            return None, []
        # A symbol that some code did not take for its value shows as a difference.
        plain.append((recording, [*map(value_of, outputs)]))
        return (recording, outputs) if plain[0] == plain[-1] else (None, [])

    # The heap has float64, so nothing is narrowed there.
    token = keeping_float32.set(Keeping.NOTHING if graph.device.on_heap else keeping_float32.get())
    try:
        graph.recordings.learn(key, inputs, derive)  # type: ignore[union-attr]
    finally:
        keeping_float32.reset(token)


_NUMBERED: dict[int, DType] = {dtype.num: dtype for dtype in device.DTYPES}
_CORE = vars(np)["_core"]._multiarray_umath
settings = types.SimpleNamespace(
    resident=Resident, ndarray=np.ndarray, storage=Storage, constants=_CONSTANTS,
    integers=_INTEGERS, floats=_FLOATS, complexes=_COMPLEXES, mode=keeping_float32,
    dtypes=tuple(_NUMBERED.get(x) for x in range(max(_NUMBERED) + 1)), errors=deferring.ERRORS,
    profiles=profiling.active, learn=_learn, heap=device.GRAPH, prepare=device.attach_hooks,
    check_shuffle=shuffling.check, array_api=_CORE._ARRAY_API, ufunc_api=_CORE._UFUNC_API,
    usual_length=USUAL_LENGTH, max_length=MAX_LENGTH, min_deferred=deferring.MIN_SIZE,
    max_bytes_made=deferring.MAX_BYTES_MADE, max_small_calls=deferring.MAX_SMALL_CALLS,
    max_deferred_arrays=deferring.MAX_ARRAYS, large_bytes=deferring.LARGE_BYTES,
    derivation_cost=deferring.DERIVATION_COST, max_credit=deferring.MAX_CREDIT,
    has_room=deferring.has_room, device=deferring.DEVICE,
)  # fmt: skip


def bind(**changes: Any) -> None:
    """Hand the settings to C, with a full credit. `array` is the class for the heap."""
    vars(settings).update(changes)
    if not native.why_missing():
        native.load().bind_calls(settings)


def cached(function: Function, of_ndarrays: Any = None, manner: int = 0) -> Function:
    """For a function that depends on nothing but its arguments, and only adds to their graph.

    of_ndarrays: what makes the call instead, on views, if it is on the heap and is not deferred.
    """
    if native.why_missing():
        return function
    return native.load().cached(function, of_ndarrays, int(manner))  # type: ignore[no-any-return]
