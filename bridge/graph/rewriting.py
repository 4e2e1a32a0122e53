"""Takes needless copies out of a list of operations."""

import math
from collections.abc import Container, Sequence

from bridge.graph import layouts
from bridge.graph.kernels import sources_of
from bridge.graph.nodes import Op, Value, rewritten
from bridge.graph.operations import Kind, Operation
from bridge.graph.views import Storage, View


def _copied_from_the_start(copy: Operation) -> Storage | None:
    """The source of a plain copy of elements that lie in C order from the start of it."""
    if copy.kind is not Kind.MAP or not isinstance(source := copy.values[0], View):
        return None
    is_plain = not source.offset and source.strides == layouts.in_order(copy.shape)
    return source.storage if is_plain else None


def _redirected(part: Operation, joint: Storage, copy: Operation) -> Operation | None:
    """The part of a join, written where `copy` would take it."""
    own, final = part.targets[0], copy.targets[0]
    size = final.dtype.itemsize
    if part.kind is not Kind.MAP or own.dtype.itemsize != size or joint in sources_of(part):
        return None
    seen = layouts.seen_through(copy.shape, [final.strides], *own[2:])
    if seen is None or joint.nbytes != math.prod(copy.shape) * size:
        return None
    target = final._replace(dtype=own.dtype).arranged(own.shape, *seen[0])
    return part._replace(targets=(target,))


def _with_joins_in_place(listed: Sequence[Operation], kept: Container[Storage]) -> list[Operation]:
    """Where a joined array is only copied somewhere, its parts are written there instead."""
    left = {place: x for place, x in enumerate(listed) if x.kind is not Kind.JOIN}
    starts = sorted(set(range(len(listed))) - left.keys(), reverse=True)
    places: dict[Storage, list[int]] = {}
    for place, operation in left.items() if starts else ():
        for storage in sources_of(operation).union(x.storage for x in operation.targets):
            places.setdefault(storage, []).append(place)
    for start in starts:
        joint = listed[start].targets[0].storage
        *middle, last = sorted(left.keys() & places.get(joint, ())) or [start]
        if joint in kept or last not in left or _copied_from_the_start(left[last]) is not joint:
            continue
        final = left[last].targets[0].storage
        if final is joint or any(start < x < last for x in places[final] if x in left):
            continue
        parts = {x: y for x in middle if (y := _redirected(left[x], joint, left[last]))}
        if len(parts) == len(middle):
            left |= parts
            places[final] += middle
            del left[last]
    return list(left.values())


def _without_idle_copies(listed: Sequence[Operation], kept: Container[Storage]) -> list[Operation]:
    """A temporary copy is not made if neither it nor its original is written afterwards."""
    last_write = {x.storage: place for place, each in enumerate(listed) for x in each.targets}
    originals: dict[Storage, Storage] = {}

    def original_of(part: Value) -> Value:
        if isinstance(part, View):
            return part._replace(storage=originals.get(part.storage, part.storage))
        is_copy = part.opcode is Op.GATHER and part.detail in originals
        return part._replace(detail=originals[part.detail]) if is_copy else part

    left = []
    for place, operation in enumerate(listed):
        if originals and not originals.keys().isdisjoint(sources_of(operation)):
            operation = operation._replace(values=rewritten(operation.values, original_of))
        target = operation.targets[0]
        is_final = target.storage not in kept and last_write[target.storage] == place
        source = _copied_from_the_start(operation) if is_final else None
        is_idle = source and last_write.get(source, -1) < place and operation.fills
        if source and is_idle and target.strides == layouts.in_order(operation.shape):
            originals[target.storage] = source
        else:
            left.append(operation)
    return left


def simplified(operations: Sequence[Operation], kept: Container[Storage]) -> list[Operation]:
    return _without_idle_copies(_with_joins_in_place(operations, kept), kept)
