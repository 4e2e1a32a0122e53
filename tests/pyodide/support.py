"""Operands, the accuracy bound, and checks of the route."""

import contextlib
import json

import numpy as np
from pyodide.code import run_js

import bridge

# The result dtypes that each backend takes, for every operation.
TABLE = {"simd": ["f2", "f4", "f8", "c8", "c16", "i4"], "webgpu": ["f4"]}
CELLS = [(backend, dtype) for backend, dtypes in TABLE.items() for dtype in dtypes]


def random(rng, shape, dtype="f4"):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.asarray(rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))
    values = rng.standard_normal(shape)
    if dtype.kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return np.asarray(values, dtype)


def layouts(array):
    """The same values at different strides and addresses."""
    doubled = np.empty([2 * size + 1 for size in array.shape], array.dtype)
    stepped = doubled[(slice(1, None, 2),) * array.ndim]
    stepped[...] = array
    padded = np.empty([size + 3 for size in array.shape], array.dtype)
    offset = padded[(slice(1, -2),) * array.ndim]
    offset[...] = array
    return {
        "C": np.ascontiguousarray(array),
        "F": np.asfortranarray(array),
        "stepped": stepped,
        "offset": offset,
        "reversed": np.flip(np.flip(array).copy()),
    }


def stock(function, *args, **kwargs):
    with bridge.install("numpy"):
        return function(*args, **kwargs)


def assert_accurate(result, function, *operands, depth):
    """The element-wise bound of docs/accuracy.md, against stock NumPy in float64."""
    result = np.asarray(result)
    if result.dtype.kind not in "fc":
        assert np.array_equal(result, stock(function, *operands))
        return
    wide = [x.astype(np.result_type(x.dtype, "f8")) for x in operands]
    exact, scale = stock(function, *wide), stock(function, *map(np.abs, wide))
    limits = np.finfo(result.dtype)
    summing = float(min(limits.eps, np.finfo("f4").eps))
    bound = (depth + 2) * summing * scale + float(limits.eps) * abs(exact)
    assert result.shape == np.shape(exact)
    assert np.all(abs(result - exact) <= bound + depth * float(limits.tiny))


def assert_like_stock(result, expected):
    """Type, shape, dtype and memory order."""
    assert type(result) is type(expected)
    assert (result.shape, result.dtype.char) == (expected.shape, expected.dtype.char)
    if result.size:
        long = [axis for axis, size in enumerate(result.shape) if size > 1]
        assert [result.strides[i] for i in long] == [expected.strides[i] for i in long]


@contextlib.contextmanager
def routed(backend, **options):
    """Everything within must run on `backend`, and something must."""
    with bridge.install(backend, min_flops=0, strict=True, **options), bridge.profile() as seen:
        yield seen
    assert {call.backend for call in seen.calls} == {backend}


def routes(profile):
    return [(call.backend, call.reason) for call in profile.calls]


@contextlib.contextmanager
def moved():
    """A dict that holds, afterwards, how `stats()` changed."""
    before, change = bridge.stats(), {}
    yield change
    change.update({name: value - before[name] for name, value in bridge.stats().items()})


async def new_device(limits=None):
    request = run_js("""async (limits) => {
        const adapter = await navigator.gpu.requestAdapter();
        return adapter.requestDevice({requiredLimits: JSON.parse(limits)});
    }""")
    return await request(json.dumps(limits or {}))


heap_size = run_js("() => pyodide._module.HEAPU8.length")


def grow_heap():
    """Detach every view of the heap, by the smallest growth that there is."""
    before, ballast = heap_size(), []
    while heap_size() == before:
        ballast.append(np.empty(2**22, "u1"))
