"""What a call did, as one fragment of the graph that can be added again for other arrays."""

import itertools
from collections.abc import Sequence
from time import perf_counter
from typing import Any

from bridge.array.graph import primitives, recorder
from bridge.array.graph.recorder import Listed, Recorder, label_of
from bridge.array.graph.trace import graph_of
from bridge.array.resident import Resident
from bridge.core import profiling
from bridge.gpu.queue import Storage

_RESIDENT = profiling.Note(
    "webgpu", "resident", "The operands were on the GPU. The time is that of queueing."
)


def list_product(listed: Listed, seconds: float) -> None:
    if (listener := recorder.current()) is not None:
        listener.listed.append(listed)
    if profiling.active:
        profiling.record(listed.op, _RESIDENT, listed.shapes, listed.dtype, seconds)


class Recording:
    """Every buffer that the call used is among `inputs`, or was made by it."""

    def __init__(
        self, heard: Recorder, inputs: Sequence[Storage], results: Sequence[Resident]
    ) -> None:
        self._graph, self._listed = graph_of(heard.queue), heard.listed
        self.slot_of = slot_of = {
            label_of(x): slot for slot, x in reversed(list(enumerate(inputs)))
        }
        self._new_sizes: list[int] = []
        self.results = []
        for result in results:
            storage = result._view().storage
            if label_of(storage) not in slot_of:
                slot_of[label_of(storage)] = len(inputs) + len(self._new_sizes)
                self._new_sizes.append(storage.nbytes)
            self.results.append((type(result), result._form, slot_of[label_of(storage)]))
        given = len(inputs) + len(self._new_sizes)
        labels = [label for call in heard.calls for label in call.labels]
        temporaries = [label for label in dict.fromkeys(labels) if label not in slot_of]
        slot_of.update(zip(temporaries, itertools.count(given)))
        fragments, slots = [call.fragment for call in heard.calls], [slot_of[x] for x in labels]
        uses = primitives.joined(fragments, slots, given + len(temporaries))
        self.words = [word for call in heard.calls for word in call.words]
        self.fragment = primitives.fragment_of(uses, given, len(self.words)) if uses else None

    def replay(self, storages: list[Storage]) -> list[Any]:
        """The results, for these inputs. The list is taken over."""
        graph, started = self._graph, perf_counter() if profiling.active else 0.0
        for nbytes in self._new_sizes:
            storages.append(Storage(graph.queue, nbytes))
        if self.fragment is not None:
            graph.add(self.fragment, storages, self.words)
        arrays = []
        for kind, form, slot in self.results:
            array = object.__new__(kind)
            array._form, array._storage = form, storages[slot]
            arrays.append(array)
        if started and self._listed:
            seconds = (perf_counter() - started) / len(self._listed)
            for listed in self._listed:
                list_product(listed, seconds)
        return arrays
