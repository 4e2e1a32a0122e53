"""`share` against Pyodide's bare `getBuffer`, and `from_js` against a plain `TypedArray.set`.

Also how the time of `js_kernel` grows with its arguments.
"""

from functools import partial

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from pyodide.code import run_js

import bridge

# Each contender is handed to a JavaScript function that reads its data.
get_buffer = run_js("(array) => { const b = array.getBuffer(); b.data; b.release(); }")
read_view = run_js("(view) => { view.data; }")
plain_set = run_js("(source) => { new Float32Array(source.length).set(source); }")
heap_set = run_js("""(source, at) => {
    new Float32Array(pyodide._module.HEAPU8.buffer, at, source.length).set(source);
}""")


def lend(array):
    with bridge.share(array) as lent:
        read_view(lent.js)


def test_share(race, target):
    small, large = np.ones(2**8, np.float32), np.ones(2**26, np.float32)
    bare, shared_small, shared_large = race(
        {
            "getBuffer, 1 KiB": partial(get_buffer, small),
            "share, 1 KiB": partial(lend, small),
            "share, 256 MiB": partial(lend, large),
        }
    ).values()
    target("256 MiB over 1 KiB", shared_large / shared_small, most=1.2)
    target("time over getBuffer's", shared_small / bare, most=3)


def test_from_js(race, target):
    source = run_js("new Float32Array(2 ** 24).fill(1)")
    assert bridge.from_js(source).sum(dtype=float) == 2**24

    def set_into_ndarray():
        fresh = np.empty(source.length, np.float32)
        heap_set(source, fresh.ctypes.data)

    *plain, ours = race(
        {
            "set into a fresh TypedArray": partial(plain_set, source),
            "set into a fresh ndarray": set_into_ndarray,
            "from_js": partial(bridge.from_js, source),
        }
    ).values()
    target("time over the faster set's, 64 MiB", ours / min(plain), most=1.2)


def nested(depth):
    nest = np.ones(2)
    for _ in range(depth):
        nest = [nest]
    return nest


ARGUMENTS = {
    "arrays": lambda count: [np.ones(2) for _ in range(count)],
    "a dict of arrays": lambda count: {key: np.ones(2) for key in range(count)},
    "one array repeated": lambda count: [np.ones(2)] * count,
    "overlapping views": lambda count: [*sliding_window_view(np.ones(2 * count - 1), count)],
    "numbers": lambda count: [np.ones(2), *range(30 * count)],
    # Pyodide itself overflows the stack when it frees a list that is 10,000 deep.
    "nesting": lambda count: nested(count // 10),
}


@pytest.mark.parametrize("kind", ARGUMENTS)
def test_js_kernel_growth(race, target, kind):
    same, make = bridge.js_kernel("x => x"), ARGUMENTS[kind]
    small, large = race(
        {"1×": partial(same, make(1000)), "10×": partial(same, make(10_000))}, rounds=5
    ).values()
    target("time for ten times the size", large / small, most=15)
