"""Python's time for a line on GPUArrays, until JavaScript is given the work. Any GPU will do."""

import contextlib
import itertools

import numpy as np
import pytest
from pyodide.ffi import run_sync
from racing import Contender

import bridge
from bridge.devices.webgpu import gpus

TURNS = 2000
# `i` never repeats. `n` takes each length in turn, and for NumPy stays tiny.
LINES = {
    "x + x": None,
    "np.tanh(x * x + x).sum(0)": 4,
    "x * rate": 5,
    "row[i : i + 8]": 6,
    "row[i : i + 8] * 2": 6,
    "row[i : i + 8].sum()": 6,
    "row[i : i + 8] += x[0]": 6,
    "row[:n]": 15,
    "row[:n] * 2": 15,
    "row[:n].sum()": 15,
    "row[:n] += 1": 15,
}


@pytest.mark.parametrize("line", LINES)
def test_line(race, target, monkeypatch, line):
    run_sync(bridge.ready())
    gpu, scope = gpus.require(), {"np": np}
    exec(f"def run(x, row, numbers):\n    for i, rate, n in numbers: {line}", scope)

    def contender(place, longest):
        arrays = [place(np.ones(shape, "f4")) for shape in [(8, 8), 2**17]]
        fresh, numbers = ((i, 1 / i, 2 + i % longest) for i in itertools.count(1)), []

        @contextlib.contextmanager
        def prepared():
            numbers[:] = itertools.islice(fresh, TURNS)
            with monkeypatch.context() as patch:
                patch.setattr(gpu.queue, "flush", lambda now=False: None)
                yield
            arrays[1][0].item()

        def call():
            scope["run"](*arrays, numbers)
            gpu.graph.send()

        return Contender(call, prepared, TURNS)

    ours, theirs = contender(bridge.to_gpu, 5000), contender(np.asarray, 30)
    times = race({"GPUArray": ours, "ndarray": theirs}, rounds=21, seconds=0)
    target("µs", 1e6 * times["GPUArray"])
    target("time over NumPy's", times["GPUArray"] / times["ndarray"], most=LINES[line])
