"""A list of dispatches that JavaScript holds, and runs on whichever buffers it is given."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from bridge.gpu.shader import Dispatch

if TYPE_CHECKING:
    from bridge.gpu.device import Gpu


class Write(NamedTuple):
    slot: int
    # The buffer's size, in case this is its first use.
    nbytes: int
    # Whether nothing is left of what it held, nor of a failure that spoiled that.
    replaces: bool = False


class Run(NamedTuple):
    """Buffers are named by slots, which a launch fills."""

    dispatch: Dispatch
    reads: Sequence[int]
    writes: Sequence[Write]
    label: str = ""

    def __str__(self) -> str:
        reads, writes = self.reads, [write.slot for write in self.writes]
        sources, targets = (", ".join(f"%{slot}" for slot in x) for x in (reads, writes))
        return f"{targets} = {self.label}({sources})"

    def encoded(self, gpu: "Gpu") -> dict[str, Any]:
        """A `Run` of bridge/js/gpu/programs.js."""
        dispatch = self.dispatch
        return {
            "kernel": gpu.number_of(dispatch.kernel),
            "parameters": dispatch.parameters,
            "workgroups": dispatch.workgroups,
            "seconds": dispatch.seconds,
            "scalars": dispatch.scalars,
            "faults": dispatch.faults,
            "flagPlace": dispatch.flag_place,
            "reads": self.reads,
            "writes": self.writes,
        }


class Release(NamedTuple):
    """The buffer goes back to the pool, for a later step to take."""

    slot: int

    def __str__(self) -> str:
        return f"release %{self.slot}"

    def encoded(self, gpu: "Gpu") -> int:
        return self.slot


class Program(NamedTuple):
    """A launch gives the first `given` slots. The others are the program's own temporaries."""

    steps: Sequence[Run | Release]
    given: int

    def __str__(self) -> str:
        return "\n".join(map(str, self.steps))

    def encoded(self, gpu: "Gpu") -> str:
        return json.dumps([step.encoded(gpu) for step in self.steps])
