"""Takes needless copies out of a list of operations."""

import math
from collections.abc import Container, Sequence

from bridge.graph import layouts
from bridge.graph.kernels import sources_of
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


def with_joins_in_place(listed: Sequence[Operation], kept: Container[Storage]) -> list[Operation]:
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
