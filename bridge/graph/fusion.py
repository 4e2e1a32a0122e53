"""Decides which operations share a kernel.

From the last to the first, an operation joins the kernel that holds all its readers, if nobody else
can see its result. A kernel runs where its last operation stood.
"""

import math
from collections.abc import Callable, Iterable, Iterator

from bridge.graph import layouts
from bridge.graph.kernels import Kernel, sources_of
from bridge.graph.nodes import Node, Value, over, parts_of
from bridge.graph.operations import Kind, Operation
from bridge.graph.views import Storage, View

# Whether a kernel is within the device's limits.
Fits = Callable[[Kernel], bool]
# Whether a reader gains by computing an earlier result for itself.
Gains = Callable[[Kernel, Kernel | Operation], bool]


def _stored_apart(operation: Operation, part: Node) -> tuple[Operation, View]:
    """A map that computes that part once for each distinct element, and how to read it."""
    views = [x for x in parts_of([part]) if isinstance(x, View)]
    shape = tuple(
        size if any(x.strides[axis] for x in views) else 1
        for axis, size in enumerate(operation.shape)
    )
    storage = Storage(None, math.prod(shape) * part.dtype.itemsize)
    target = View(storage, part.dtype, shape, layouts.in_order(shape))
    storing = Operation(Kind.MAP, shape, over([part], shape), (target,))
    return storing, target._replace(shape=operation.shape)


def _fitted(operation: Operation, fits: Fits) -> Iterator[Kernel | Operation]:
    """Its largest parts are stored first, until the rest fits one kernel."""
    if operation.kind not in (Kind.MAP, Kind.SCATTER, Kind.REDUCE):
        yield operation
        return
    while not fits(kernel := Kernel.of(operation)):
        root = operation.values[0] if len(operation.values) == 1 else None
        parts = root.arguments if isinstance(root, Node) else operation.values
        if not (computed := [x for x in parts if isinstance(x, Node) and x.arguments]):
            break
        largest = max(computed, key=lambda x: len(list(parts_of([x]))))
        storing, stored = _stored_apart(operation, largest)
        yield from _fitted(storing, fits)
        left: tuple[Value, ...] = tuple(stored if x is largest else x for x in parts)
        values = (root._replace(arguments=left),) if isinstance(root, Node) else left
        operation = operation._replace(values=values)
    yield kernel


def fused(
    operations: Iterable[Operation],
    kept: Iterable[Storage],
    fits: Fits,
    gains: Gains = lambda *_: True,
) -> list[Kernel | Operation]:
    """In order. Elementwise work whose result nobody can see is left out."""
    steps = [step for operation in operations for step in _fitted(operation, fits)]
    kernels: dict[int, Kernel | Operation] = {}
    # Of what each storage holds at this point: whether it must be in memory, where it is read, and
    # where it is overwritten.
    stored, readers, next_write = set(kept), dict[Storage, set[int]](), dict[Storage, int]()
    for place, step in reversed(list(enumerate(steps))):
        if isinstance(step, Kernel):
            operation, last = step.root, step.stages[-1]
            sources, whole, has_checks = last.sources, last.gathered, bool(last.faults)
        else:
            operation, sources = step, sources_of(step)
            whole, has_checks = sources, False
        targets, fills, host = [x.storage for x in operation.targets], operation.fills, place
        is_stored, hosts = targets[0] in stored, readers.pop(targets[0], set())
        if operation.kind is Kind.MAP and not (is_stored or hosts or has_checks):
            continue
        if fills and not is_stored and len(hosts) == 1:
            reader = kernels[only := hosts.pop()]
            if isinstance(reader, Kernel) and all(next_write.get(x, only) >= only for x in sources):
                merged = gains(reader, step) and reader.having(step)
                if merged and fits(merged):
                    kernels[host := only] = merged
        if host == place:
            kernels[place] = step
            next_write.update(dict.fromkeys(targets, place))
        (stored.difference_update if fills else stored.update)(targets)
        stored |= whole
        for source in sources:
            readers.setdefault(source, set()).add(host)
    return list(reversed(kernels.values()))
