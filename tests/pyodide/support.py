"""Operands, the accuracy bound, and checks of the route."""

import contextlib
import gc
import json
import sys
import tracemalloc
import warnings

import numpy as np
from pyodide.code import run_js
from pyodide.ffi import create_once_callable

import bridge
from bridge.devices.webgpu import gpus

# The result dtypes that each backend takes, for every operation.
ON_CPU = ["f2", "f4", "f8", "c8", "c16", "i4"]
TABLE = {"simd": ON_CPU, "threads": ON_CPU, "webgpu": ["f4", "f8"]}
CELLS = [(backend, dtype) for backend, dtypes in TABLE.items() for dtype in dtypes]
# The WASM builds of NumPy 2.2 and 2.4 say nothing of a float16 overflow, so nor do we there.
NUMPY_WARNS = np.lib.NumpyVersion(np.__version__) >= "2.6.0rc1"
# That of `--device`.
DEVICE = ["gpu"]


def warnings_of(call):
    with warnings.catch_warnings(record=True) as issued:
        warnings.simplefilter("always")
        call()
    return [(w.category, str(w.message), w.filename, w.lineno) for w in issued]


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
    with bridge.install("numpy") if bridge.is_installed() else contextlib.nullcontext():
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


def audited_stats():
    """`stats()`, with the bytes that JavaScript's pools have handed out added to Python's count."""
    held, stats = sum(int(gpu.js.pool.liveBytes) for gpu in gpus.flushed()), bridge.stats()
    return stats | {"gpu_bytes_live": stats["gpu_bytes_live"] + held}


@contextlib.contextmanager
def moved():
    """A dict that holds, afterwards, how `stats()` changed."""
    before, change = audited_stats(), {}
    yield change
    change.update({name: value - before[name] for name, value in audited_stats().items()})


@contextlib.contextmanager
def spied():
    """A dict that holds, afterwards, what WebGPU's own prototypes saw.

    "created", "staged" and "destroyed" list the MiB of each kind before each submit.
    """
    stop, seen = _spy(), {}
    try:
        yield seen
    finally:
        seen.update(stop().to_py())


_spy = run_js("""() => {
    const seen = {dispatches: 0, submits: 0, pipelines: 0, buffers: 0, uploads: 0, downloads: 0};
    const restorers = [];
    const noBytes = () => ({created: 0, staged: 0, destroyed: 0});
    let bytes = noBytes();
    for (const kind in bytes) seen[kind] = [];
    const spy = (kind, method, note) => {
        const original = kind.prototype[method];
        kind.prototype[method] = function (...args) {
            note.apply(this, args);
            return original.apply(this, args);
        };
        restorers.push(() => { kind.prototype[method] = original; });
    };
    const {UNIFORM, MAP_READ, STORAGE} = GPUBufferUsage;
    spy(GPUComputePassEncoder, "dispatchWorkgroups", () => seen.dispatches++);
    spy(GPUQueue, "submit", (commands) => {
        // Firefox is also sent empty ones, while we wait.
        seen.submits += commands.length > 0;
        for (const kind in bytes) seen[kind].push(Math.floor(bytes[kind] / 2 ** 20));
        bytes = noBytes();
    });
    spy(GPUDevice, "createComputePipeline", () => seen.pipelines++);
    spy(GPUDevice, "createComputePipelineAsync", () => seen.pipelines++);
    spy(GPUDevice, "createBuffer", ({size, usage}) => {
        seen.buffers++;
        if (usage & STORAGE) bytes.created += size;
        if (usage & MAP_READ) bytes.staged += size;
    });
    spy(GPUBuffer, "destroy", function () { bytes.destroyed += this.size; });
    spy(GPUQueue, "writeBuffer", (buffer) => { seen.uploads += !(buffer.usage & UNIFORM); });
    spy(GPUBuffer, "getMappedRange", function () {
        seen[this.usage & MAP_READ ? "downloads" : "uploads"]++;
    });
    return () => { restorers.forEach((restore) => restore()); return seen; };
}""")


def placed(values, dtype=None):
    """A copy on the device under test."""
    if DEVICE == ["gpu"]:
        return bridge.to_gpu(values, dtype=dtype)
    return bridge.numpy.array(values, dtype, order="C")


def is_placed(result):
    """On the heap, a scalar is NumPy's own."""
    if DEVICE == ["gpu"]:
        return type(result) is bridge.GPUArray
    return type(result) is bridge.Array or isinstance(result, np.generic)


def fetched(result):
    return np.array(result) if isinstance(result, np.generic) else result.numpy()


@contextlib.contextmanager
def resident():
    """Nothing within may fall back to the CPU, or download anything."""
    with bridge.profile() as seen, moved() as change:
        yield seen
    allowed = ["webgpu"] if DEVICE == ["gpu"] else ["simd", "numpy"]
    assert [
        x.detail for x in seen.calls if x.backend not in allowed or x.reason == "fallback"
    ] == []
    assert change["bytes_downloaded"] == 0


def assert_matches(result, expected, rtol=0, atol=0):
    """An array on the device has NumPy's shape, dtype and values."""
    assert is_placed(result)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind in "fc":
        np.testing.assert_allclose(fetched(result), expected, rtol, atol)
    else:
        np.testing.assert_array_equal(fetched(result), expected)


def check_resident(function, *arrays, rtol=0, atol=0):
    """`function` gives the same for Arrays as for ndarrays, all on their device."""
    with np.errstate(all="ignore"):
        expected = function(*[array.copy() for array in arrays])
    with resident():
        result = function(*map(placed, arrays))
    if not isinstance(expected, list | tuple):
        result, expected = [result], [expected]
    for ours, theirs in zip(result, expected, strict=True):
        assert_matches(ours, theirs, rtol, atol)


def called_from_javascript(function):
    """Python → JavaScript → Python, where nothing can be suspended."""
    outcome = []

    def call():
        try:
            outcome.append(function())
        except Exception as error:
            outcome.append(error)

    run_js("(f) => f()")(create_once_callable(call))
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]


def in_the_next_pause(function):
    """By a plain call from JavaScript, which is all that can run then."""
    run_js("(f) => queueMicrotask(f)")(create_once_callable(function))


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


def assert_flat(work, rounds):
    """Repeating `work` leaves nothing behind on the heap, on the GPU or in shares."""

    def in_use(count):
        for _ in range(count):
            work()
        gc.collect()
        sys._clear_internal_caches()
        stats = audited_stats()
        return tracemalloc.get_traced_memory()[0], stats["gpu_bytes_live"], stats["live_shares"]

    in_use(rounds // 10)
    tracemalloc.start()
    try:
        first, middle, last = in_use(0), in_use(rounds // 2), in_use(rounds // 2)
    finally:
        tracemalloc.stop()
    # A leak shows in both halves, whereas one of Python's own tables may grow once.
    assert min(middle[0] - first[0], last[0] - middle[0]) < 2048
    assert first[1:] == middle[1:] == last[1:]


@contextlib.contextmanager
def our_python():
    """A list that holds, afterwards, the functions of the package that were entered."""
    entered = []

    def note(frame, event, argument):
        if event == "call" and frame.f_code.co_filename.startswith(bridge.__path__[0]):
            entered.append(frame.f_code.co_qualname)

    sys.setprofile(note)
    try:
        yield entered
    finally:
        sys.setprofile(None)


def on_our_loops(name, function, *args, **kwargs):
    """The result under `install()`, which must have run our kernel of this name."""
    with bridge.install(), bridge.profile() as seen:
        result = function(*args, **kwargs)
    assert name in seen.loops, seen
    return result


def outcome_of(call):
    """Its result or its error, and its warnings."""
    with warnings.catch_warnings(record=True) as issued:
        warnings.simplefilter("always")
        try:
            result = call()
        except Exception as error:
            result = type(error), str(error)
    return result, [(w.category, str(w.message)) for w in issued]


def check_like_stock(call, loop=None):
    """The same bits, error and warnings under `install()`, which must have run this loop."""
    expected, expected_warnings = outcome_of(call)
    with bridge.install(), bridge.profile() as seen:
        result, issued = outcome_of(call)
    assert issued == expected_warnings
    assert loop is None or loop in seen.loops, seen
    if isinstance(expected, np.ndarray | np.generic):
        assert_same_bits(result, expected)
    else:
        assert result == expected


def assert_same_bits(result, expected):
    """Also the signs of zeros. One NaN is as good as another."""
    assert_like_stock(result, expected)
    np.testing.assert_array_equal(result, expected)
    if expected.dtype.kind == "f":
        known = ~np.isnan(expected)
        np.testing.assert_array_equal(np.signbit(result) & known, np.signbit(expected) & known)


def awkward(rng, shape, dtype, share=0.3):
    """Random numbers, with this share of ties, zeros, extremes and NaN."""
    values = random(rng, shape, dtype)
    if values.dtype.kind == "f":
        limits = np.finfo(dtype)
        odd = [0, 1, 2, 0.5, np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal]
        odd += [-x for x in map(float, odd)]
    else:
        odd = [0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max]
    chosen = rng.choice(np.array(odd, dtype), shape)
    return np.where(rng.random(shape) < share, chosen, values)
