"""A program changes one import, and runs as written."""

import asyncio
import copy
import gc
import io
import json
import pickle
import warnings
from pathlib import Path

import numpy
import pytest
from pyodide.code import run_js
from support import NUMPY_WARNS, assert_same_bits, called_from_javascript, outcome_of

import bridge
import bridge.numpy as np
from bench.swapping import with_numpy
from bridge.array import caching

SIZE = 2000


@pytest.fixture(autouse=True)
def _as_in_a_new_page():
    caching.bind()


def pending():
    """0, 2, 4 and so on, which no kernel has computed yet."""
    return np.arange(SIZE) * 2.0


def assert_alike(ours, theirs):
    if isinstance(theirs, tuple | list):
        assert type(ours).__name__ == type(theirs).__name__
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
    elif type(theirs) is numpy.ndarray:
        assert type(ours) is bridge.Array and ours.flags.writeable == theirs.flags.writeable
        assert_same_bits(numpy.asarray(ours), theirs)
    else:
        assert type(ours) is type(theirs) and (
            ours == theirs or (ours != ours and theirs != theirs)
        )


# x is 40×50 float64 and i is as many integers; neither is computed yet. v is a row, in memory.
LINES = Path(__file__).with_name("numpy_lines.txt").read_text().splitlines()


@pytest.mark.parametrize("line", LINES, ids=lambda line: line[:40])
def test_a_line_has_numpys_results_errors_and_warnings(line):
    def run(np):
        i = np.arange(2000).reshape(40, 50) * 1
        names = {"np": np, "i": i, "x": i * 0.5, "v": np.arange(50.0)}
        names |= {module.__name__: module for module in (copy, io, json, pickle)}
        *statements, last = line.split("; ")
        try:
            code = compile(last, "line", "eval")
        except SyntaxError:
            code = last
        exec("\n".join(statements), names)
        return exec(code, names) if code is last else eval(code, names)

    with bridge.install("simd"):
        expected, expected_warnings = outcome_of(lambda: run(numpy))
    result, issued = outcome_of(lambda: run(np))
    assert issued == expected_warnings
    assert_alike(result, expected)


@pytest.mark.parametrize("real", [numpy.float64, numpy.float32])
def test_the_ordinary_programs(real):
    plain, fused = (with_numpy("ordinary", module) for module in (numpy, np))
    for program in plain.PROGRAMS + plain.STENCILS:
        caching.bind()
        with bridge.profile() as seen:
            result = getattr(fused, program.__name__)(real)
        assert "fused kernels" in seen.loops and type(result) is type(expected := program(real))
        assert result == pytest.approx(expected, rel=1000 * float(numpy.finfo(real).eps))


def test_it_has_every_name():
    from bridge.numpy.typing import NDArray

    from bridge.numpy import linalg, pi
    from bridge.numpy.random import default_rng

    assert NDArray[float] and np.__array_namespace_info__().default_device() == "wasm"

    for ours, theirs in [
        (np, numpy),
        (linalg, numpy.linalg),
        (np.fft, numpy.fft),
        (np.random, numpy.random),
    ]:
        assert all(hasattr(ours, name) for name in theirs.__all__) and dir(ours) == dir(theirs)
    assert np.ndarray is bridge.Array and issubclass(bridge.GPUArray, bridge.Array)
    assert pi == numpy.pi and isinstance(default_rng(), numpy.random.Generator)
    assert np.sin == numpy.sin and np.sum.__doc__ == numpy.sum.__doc__
    assert repr(np.arange(2)) == "Array([0, 1])"
    xp = np.ones(1).__array_namespace__()
    assert xp.unique_values(xp.asarray([1, 2, 0, 9] * 9)).tolist() == [0, 1, 2, 9]
    for whole in (xp.sum(xp.ones(3)), xp.linalg.vector_norm(xp.asarray([3.0]))):
        assert (type(whole), whole.shape, whole.item()) == (bridge.Array, (), 3)
    with pytest.raises(AttributeError, match="float_"):
        np.float_  # noqa: B018
    with pytest.raises(TypeError, match="no subclasses"):
        type("Own", (np.ndarray,), {})


def test_products_and_routines_are_those_of_install():
    x = np.random.default_rng(0).random((200, 200))
    with bridge.profile() as seen:
        x @ x, np.linalg.solve(x, x), np.fft.fft(x), np.sort(x), x[x > 0.5], np.exp(x[0])
        plain = numpy.asarray(x)
        plain @ plain, numpy.tanh(plain)
    assert [call.backend for call in seen.calls] == ["simd"] and not bridge.is_installed()
    assert {"linalg.solve", "fft.fft", "sort", "getitem", "exp"} == seen.loops.keys() - {
        "fused kernels",
        "reciprocal",
        "astype",
    }


def test_kernels_keep_their_loops_through_uninstall():
    x = numpy.random.default_rng(0).standard_normal(SIZE)
    for _ in range(2):
        with bridge.install():
            expected = numpy.sinh(x)
        bridge.uninstall()
        assert "live" not in bridge.info().hooks.values()
        assert_same_bits(numpy.asarray(np.sinh(np.array(x))), expected)
    assert (expected != numpy.sinh(x)).any()


def test_an_installation_is_followed():
    x = np.ones((200, 200))
    with bridge.install("numpy"), bridge.profile() as seen:
        x @ x
    with bridge.profile() as later:
        bridge.matmul(x, x, out=x, backend="simd")
    assert {call.backend for call in seen.calls} <= {"numpy"} and x[0, 0] == 200
    assert later.calls[0].backend == "simd" and type(bridge.dot(x, x)) is bridge.Array


@pytest.mark.parametrize(
    "view_of", [numpy.asarray, memoryview, lambda x: x.flat, lambda x: numpy.asarray(x[:9])[:2]]
)
def test_a_view_keeps_the_order_of_both_sides(view_of):
    x = pending()
    before, view = x + 1, view_of(x)
    view[1] = 100
    between = x + 1
    view[1] = 200
    x *= 2
    assert (before[1], between[1], view[1]) == (3, 101, 400)
    del view
    with bridge.profile() as seen:
        assert (x * 2 + 1)[1] == 801
    assert list(seen.loops) == ["fused kernels"]


def test_javascript_shares_the_memory():
    x = pending()
    with bridge.share(x) as lent:
        assert lent.js.data[1] == 2
        x += 1
        earlier, lent.js.data[2] = x * 1, 50
        assert (lent.js.data[1], earlier[2], x[2]) == (3, 5, 50)
    double = bridge.js_kernel(run_js("(x) => { x.data[0] = 2 * x.data[1]; }"))
    double(y := x + 1)
    assert y[0] == 8


def test_an_ndarray_counts_as_it_is_at_that_moment():
    plain, x = numpy.ones(SIZE), pending()
    results = x + plain, plain * x, np.where(x > 0, plain, 0), np.asarray(plain) + 1
    plain[:] = 9
    assert [result[1] for result in results] == [3, 2, 1, 2]
    plain += x
    np.asarray(plain)[2] = -1
    assert type(plain) is numpy.ndarray and list(plain[:3]) == [9, 11, -1]


def test_an_operand_outlives_its_sum():
    def summed(x):
        return x.sum(), np.max(x), x

    arguments = (pending(),)
    assert np.sum(*arguments) == summed(pending())[2].sum() == sum(arguments[0].tolist())


def test_numpys_shuffle_loses_no_rows():
    x = pending().reshape(-1, 2)
    with warnings.catch_warnings(action="ignore"), pytest.raises(TypeError, match="shuffle"):
        numpy.random.default_rng(0).shuffle(x)
    assert len(np.unique(x)) == SIZE


@pytest.mark.skipif(
    numpy.lib.NumpyVersion(numpy.__version__) < "2.6.0rc1", reason="NumPy does not warn"
)
def test_float16_warns_of_overflow_when_it_is_computed():
    x = np.full(SIZE, 300, "f2") ** 2
    with pytest.warns(RuntimeWarning, match="overflow"):
        assert x[0] == np.inf


@pytest.mark.slow
def test_a_result_with_no_room_raises_at_its_line():
    x, held = pending(), []
    with pytest.raises(MemoryError):
        for _ in range(4):
            held.append(np.ones((13_000, 1)) * np.ones(13_000))
    assert x[1] == 2 and [y[-1, -1] for y in held] == [1] * len(held)


def test_a_finaliser_that_reads_repeats_no_work():
    class Model:
        def __init__(self):
            self.weights, self.cycle = pending(), self

        def __del__(self):
            self.weights.sum()

    x, thresholds = np.zeros(SIZE), gc.get_threshold()
    gc.set_threshold(20)
    try:
        for count in range(1, 30):
            Model()
            for _ in range(count):
                x += 1
            assert x[0] == count * (count + 1) // 2
    finally:
        gc.set_threshold(*thresholds)


def test_keeping_float32_narrows_nothing_on_the_heap():
    x = np.full(SIZE, 1 + 1e-12)
    with bridge.keep_float32(arrays=True):
        x += 0
        assert (x + 1).dtype == "f8" and x[0] == 1 + 1e-12


def test_a_warning_names_the_users_line():
    with pytest.warns(RuntimeWarning) as issued:
        np.nanmean(np.array([np.nan])), np.arange(SIZE) // 0, np.floor_divide(np.arange(3), 0)
    assert [x.filename for x in issued] == [__file__] * (3 if NUMPY_WARNS else 1)


def test_resizing_detaches_no_view():
    for view_of in (numpy.asarray, np.transpose):
        view = view_of(x := np.ones((2, 2)))
        with pytest.raises(ValueError, match="referenced"):
            x.resize(9)
        assert np.shares_memory(view, x)
    del view
    x.resize(5)
    assert x.tolist() == [1, 1, 1, 1, 0]


def kernels_of(work):
    with bridge.profile() as seen:
        work()
    return seen.loops["fused kernels"].calls if "fused kernels" in seen.loops else 0


def test_a_loop_of_small_calls_is_left_to_numpy():
    grid = np.zeros((3000, 50)) + 1

    def loop():
        for k in range(3000):
            grid[k, : 1 + k % 50] += 1

    assert kernels_of(loop) < 20 and grid[-1].sum() == 100


def test_a_program_that_never_repeats_itself_is_left_to_numpy():
    ufuncs = numpy.random.default_rng(0).choice([np.add, np.subtract, np.maximum], 12_000)
    x = pending()

    def branching():
        for ufunc in ufuncs:
            ufunc(x, 1, out=x)
        return x[0]

    assert 0 < kernels_of(branching) < len(ufuncs) / 4


def test_it_needs_no_waiting():
    assert called_from_javascript(lambda: (pending() + 1).max()) == 2 * SIZE - 1


async def test_idle_work_is_sent():
    with bridge.profile() as seen:
        x = pending()
        await asyncio.sleep(0.02)
    assert "fused kernels" in seen.loops and (await x.read())[1] == 2


def test_bad_devices():
    for call in (lambda: bridge.default_device("cuda"), lambda: np.zeros(1, device="cuda")):
        with pytest.raises(ValueError, match="cuda"):
            call()


def test_the_default_device(gpu):
    with bridge.default_device("gpu"):
        made = [
            np.zeros(3, "f4"),
            np.arange(3),
            np.array([1.0]),
            np.random.default_rng(0).random(2),
        ]
        assert [type(x) for x in made] == [bridge.GPUArray] * 4
        heap = np.ones(3, "f4", device="wasm")
        assert (heap.device, (heap + 1).device, np.sort(heap).device) == ("wasm",) * 3
        assert np.asarray(made[0]) is made[0] and np.array(["a"]).device == "wasm"
    assert made[3].tolist() == numpy.random.default_rng(0).random(2).tolist()
    assert np.asarray(made[0], device="wasm").flags.writeable
    assert np.zeros(1).device == "wasm" and type(np.zeros(1, device="cpu")) is numpy.ndarray
    assert (
        np.zeros_like(heap, device="gpu").device == np.asarray(heap, device="gpu").device == "gpu"
    )
    bridge.default_device("auto")
    try:
        assert np.ones(1).device == ("wasm" if gpu.software else "gpu")
        assert called_from_javascript(lambda: np.ones(1).device) == "wasm"
    finally:
        bridge.default_device("wasm")


@pytest.mark.filterwarnings("error")
def test_both_devices_meet_on_the_gpu(gpu):
    heap = pending().astype("f4")
    far = heap.to_device("gpu")
    results = (
        heap + far,
        far + heap,
        np.add(heap, far),
        np.stack([heap, far]).sum(0),
        np.where(heap > 0, far * 2, 0),
    )
    heap[1] = 9
    assert [(x.device, x[1].item()) for x in results] == [("gpu", 4)] * 5
    far[np.array([1])] = heap[1:2]
    assert far.to_device("wasm")[1] == 9 and type(far.to_device("cpu")) is numpy.ndarray
    assert bridge.jit(lambda x: x + 1)(heap).device == "gpu" and heap.to_device("wasm") is heap
    assert not run_js("(x) => 'getBuffer' in x && x.getBuffer !== undefined")(far)
