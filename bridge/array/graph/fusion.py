"""Decides which operations share a kernel.

From the last to the first, an operation joins the group that holds all its readers, if nobody else
can see its result. A group runs where its last operation stood.
"""

from collections.abc import Container, Sequence

from bridge.array.graph.group import Group, Placed
from bridge.array.graph.primitives import Launch, Map, Product, Reduce, Scatter, Use, needs_of


def _fills(use: Use) -> bool:
    operation = use.operation
    return (
        operation.fills if isinstance(operation, Map) else isinstance(operation, Reduce | Product)
    )


class _Flow:
    """Which operation reads whose result."""

    def __init__(self, uses: Sequence[Use], dead: Container[int]) -> None:
        self.slot_of: list[int] = []
        self.placed: list[Placed] = []
        # For each version, where its readers are.
        self.readers: list[list[int]] = []
        # The versions that must be in memory.
        self.stored: set[int] = set()
        self._latest: dict[int, int] = {}
        for place, use in enumerate(uses):
            self._add(place, use)
        self.stored.update(x for slot, x in self._latest.items() if slot not in dead)

    def _new_version(self, slot: int) -> int:
        self._latest[slot] = len(self.slot_of)
        self.slot_of.append(slot)
        self.readers.append([])
        return self._latest[slot]

    def _add(self, place: int, use: Use) -> None:
        operation, written = use.operation, use.written
        sources = [
            self._latest[slot] if slot in self._latest else self._new_version(slot)
            for slot in use.slots[: -len(written)]
        ]
        for source in sources:
            self.readers[source].append(place)
        if isinstance(operation, Product | Launch):
            self.stored.update(sources)
        elif isinstance(operation, Map | Reduce | Scatter):
            more = (
                (operation.distance, operation.is_wanted) if isinstance(operation, Scatter) else ()
            )
            self.stored.update(sources[x] for x in needs_of(operation.term, *more).looked_up)
        for slot in written:
            if not _fills(use) and slot in self._latest:
                self.stored.add(self._latest[slot])
            version = self._new_version(slot)
        self.placed.append(Placed(operation, sources, use.first_word, version))


def fused(uses: Sequence[Use], dead: Container[int]) -> list[Group | Use]:
    """Kernels in order. Elementwise work whose result nobody can see is left out."""
    flow = _Flow(uses, dead)
    kernels: dict[int, Group | Use] = {}
    # For each operation, where it runs; and for each buffer, where it is next written.
    runs_at: dict[int, int] = {}
    next_write: dict[int, int] = {}
    for place in reversed(range(len(uses))):
        use, placed = uses[place], flow.placed[place]
        operation = use.operation
        if _fills(use) and placed.version not in flow.stored:
            hosts = {runs_at[x] for x in flow.readers[placed.version] if x in runs_at}
            if not hosts and isinstance(operation, Map) and not needs_of(operation.term).faults:
                continue
            host = hosts.pop() if len(hosts) == 1 else place
            is_intact = all(next_write.get(slot, host) >= host for slot in use.slots[:-1])
            if isinstance(group := kernels.get(host), Group) and is_intact and group.absorb(placed):
                runs_at[place] = host
                continue
        is_whole = isinstance(operation, Product | Launch)
        kernels[place] = use if is_whole else Group(placed, flow.slot_of)
        runs_at[place] = place
        next_write.update(dict.fromkeys(use.written, place))
    return list(reversed(kernels.values()))
