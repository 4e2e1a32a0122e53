"""Dispatches in the form in which JavaScript holds them, for whichever buffers it is given."""

import json
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from bridge.devices.webgpu.hardware import Gpu
from bridge.devices.webgpu.shader import Dispatch
from bridge.graph.symbols import Symbol
from bridge.graph.views import Storage


class Encoded(NamedTuple):
    """`steps` is a `Program` of bridge/js/gpu/programs.js, and `text` the same for reading."""

    steps: str
    text: str
    # The storages that a launch must pass on, and the numbers.
    passed: list[Storage]
    symbols: list[Any]
    # For each run in float64: its label, its seconds for a unit, and its units or their place among
    # the numbers, in a list.
    in_float64: list[tuple[str, float, Any]]


def encoded(
    gpu: Gpu, runs: Sequence[Dispatch], given: Container[Storage], kept: Container[Storage]
) -> Encoded:
    """What is not kept goes back to the pool after its last run, for a later one to take."""
    last_run = {x: run for run in runs for x in (*run.reads, *run.writes)}
    slots = {x: slot for slot, x in enumerate(sorted(last_run, key=lambda x: x not in given))}
    steps: list[Any] = []
    lines, symbols = [], list[Symbol]()
    for run in runs:
        shader, reads = gpu.number_of(run.shader), [slots[x] for x in run.reads]
        writes = [(slots[x], x.nbytes, run.replaces) for x in run.writes]
        steps.append(run._asdict() | {"shader": shader, "reads": reads, "writes": writes})
        sources, targets = (", ".join(f"%{slots[x]}" for x in y) for y in (run.reads, run.writes))
        lines.append(f"{targets} = {run.label}({sources})")
        for storage in dict.fromkeys([*run.reads, *run.writes]):
            if last_run[storage] is run and storage not in kept:
                steps.append(slots[storage])
                lines.append(f"release %{slots[storage]}")

    def left_open(symbol: Symbol) -> list[int]:
        symbols.append(symbol)
        return [len(symbols) - 1]

    passed = [x for x in slots if x in given]
    costly = [
        (x.label, x.seconds, left_open(x.units) if type(x.units) is Symbol else x.units)  # type: ignore[comparison-overlap]
        for x in runs
        if x.in_float64
    ]
    return Encoded(json.dumps(steps, default=left_open), "\n".join(lines), passed, symbols, costly)
