"""Takes needless copies out of a list of operations."""

import math
from collections.abc import Container, Sequence

from bridge.array.graph import layouts
from bridge.array.graph.primitives import Join, Load, Map, Target, Use


def _copies_from_the_start(use: Use) -> Map | None:
    """A plain copy of elements that lie in C order from the start of their buffer."""
    copy = use.operation
    if not (isinstance(copy, Map) and isinstance(copy.term, Load)) or copy.term.offset:
        return None
    return copy if copy.term.strides == layouts.in_order(copy.shape) else None


def _redirected(part: Use, copy: Map, slot: int) -> Use | None:
    """The part of a join, written where `copy` would take it."""
    written = part.operation
    size = copy.target.dtype.itemsize
    if not isinstance(written, Map) or written.target.dtype.itemsize != size:
        return None
    own, final = written.target, copy.target
    seen = layouts.seen_through(
        copy.shape, (final.strides,), written.shape, own.strides, own.offset
    )
    if seen is None or own.nbytes != math.prod(copy.shape) * size:
        return None
    target = Target(own.dtype, seen[0][0], final.offset + seen[0][1], final.nbytes)
    return Use(written._replace(target=target), (*part.slots[:-1], slot), part.first_word)


def with_joins_in_place(uses: Sequence[Use], dead: Container[int]) -> list[Use]:
    """Where a joined array is only copied somewhere, its parts are written there instead."""
    places: dict[int, list[int]] = {}
    for place, use in enumerate(uses):
        for slot in dict.fromkeys(use.slots):
            places.setdefault(slot, []).append(place)
    kept = {place: use for place, use in enumerate(uses) if not isinstance(use.operation, Join)}
    for start in sorted(set(range(len(uses))) - kept.keys(), reverse=True):
        (joint,) = uses[start].slots
        _, *middle = places[joint]
        last = middle.pop() if middle else start
        copy = _copies_from_the_start(kept[last]) if last in kept else None
        if copy is None or joint not in dead or kept[last].slots[0] != joint:
            continue
        final = kept[last].slots[-1]
        if any(final in kept[place].slots for place in range(start, last) if place in kept):
            continue
        parts = {
            place: part
            for place in middle
            if place in kept and kept[place].slots.index(joint) == len(kept[place].slots) - 1
            if (part := _redirected(kept[place], copy, final)) is not None
        }
        if len(parts) == len(middle) and final != joint:
            kept |= parts
            del kept[last]
    return list(kept.values())


def without_idle_copies(uses: Sequence[Use], dead: Container[int]) -> list[Use]:
    """A temporary copy is not made if neither it nor its original is written afterwards."""
    last_write = {slot: place for place, use in enumerate(uses) for slot in use.written}
    originals: dict[int, int] = {}
    kept = []
    for place, use in enumerate(uses):
        if not originals.keys().isdisjoint(use.slots):
            use = use._replace(slots=tuple(originals.get(slot, slot) for slot in use.slots))
        source, target = use.slots[0], use.slots[-1]
        is_idle = target in dead and last_write[target] == place > last_write.get(source, -1)
        copy = _copies_from_the_start(use) if is_idle else None
        if copy and copy.fills and copy.target.strides == layouts.in_order(copy.shape):
            originals[target] = source
        else:
            kept.append(use)
    return kept
