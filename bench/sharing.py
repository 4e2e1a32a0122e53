"""`share` against Pyodide's bare `getBuffer`, and `from_js` against a plain `TypedArray.set`."""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from pyodide.code import run_js

import bridge
from bench.timing import compare, sample

# Each contender is handed to a JavaScript function that reads its data.
get_buffer = run_js("(array) => { const b = array.getBuffer(); b.data; b.release(); }")
read_view = run_js("(view) => { view.data; }")
plain_set = run_js("(source) => { new Float32Array(source.length).set(source); }")
heap_set = run_js("""(source, at) => {
    new Float32Array(pyodide._module.HEAPU8.buffer, at, source.length).set(source);
}""")


def lend(array: np.ndarray) -> None:
    with bridge.share(array) as lent:
        read_view(lent.js)


def set_into_ndarray() -> None:
    fresh = np.empty(source.length, np.float32)
    heap_set(source, fresh.ctypes.data)


small, large = np.ones(2**8, np.float32), np.ones(2**26, np.float32)
source = run_js("new Float32Array(2 ** 24).fill(1)")
assert bridge.from_js(source).sum(dtype=float) == 2**24
calls: dict[str, Callable[[], object]] = {
    "getBuffer, 1 KiB": partial(get_buffer, small),
    "share, 1 KiB": partial(lend, small),
    "share, 256 MiB": partial(lend, large),
    "set into a fresh TypedArray, 64 MiB": partial(plain_set, source),
    "set into a fresh ndarray, 64 MiB": set_into_ndarray,
    "from_js, 64 MiB": partial(bridge.from_js, source),
}
times = compare({name: partial(sample, call) for name, call in calls.items()}, rounds=9)
for name, seconds in times.items():
    print(f"{name:38}{seconds * 1e6:10.1f} µs")
bare, shared_small, shared_large, into_js, into_heap, ours = times.values()
ratios = {
    "share, 256 MiB over 1 KiB": (shared_large / shared_small, 1.2),
    "share over getBuffer": (shared_small / bare, 3),
    "from_js over the faster set": (ours / min(into_js, into_heap), 1.2),
}
for name, (ratio, target) in ratios.items():
    print(f"{name:38}{ratio:10.2f}× (at most {target}×)")
sys.exit(any(ratio > target for ratio, target in ratios.values()))
