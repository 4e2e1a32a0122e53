"""GPUArray: fusion, waiting, the CPU fallback, memory and shared buffers."""

import asyncio
import copy
import itertools
import pickle
import warnings

import numpy as np
import pytest
from pyodide.code import run_js
from support import (
    assert_matches,
    called_from_javascript,
    check_resident,
    moved,
    new_device,
    placed,
    resident,
    routes,
    spied,
)

import bridge
from bridge.array import fallback

pytestmark = pytest.mark.usefixtures("device")


@pytest.fixture(autouse=True)
def _unwarned():
    fallback.warned.clear()


def arange(*shape, dtype="f4"):
    return placed(np.arange(np.prod(shape)).reshape(shape), dtype=dtype)


def test_results_keep_the_values_of_their_time():
    host = np.ones(4, "f4")
    g = arange(4)
    total = g + host
    host[:] = 9
    g[1] = 7
    assert total.numpy().tolist() == [1, 2, 3, 4]

    def swap_and_count(x):
        x[0], x[1] = x[1], x[0]
        total = x.sum()
        earlier = total
        total += x
        x[1:] += x[:-1]
        x[x > 3] = -1
        x @= np.eye(4, dtype="f4")[::-1]
        np.negative(x[:2], out=x[2:])
        return x, earlier, total

    check_resident(swap_and_count, np.arange(4, dtype="f4"))


def test_bad_writes_raise_and_change_nothing():
    g = arange(2, 3, dtype="i4")
    with pytest.raises(TypeError, match="same_kind"):
        g += 0.5
    with pytest.raises(ValueError, match="non-broadcastable output"):
        g[0] += g
    with pytest.raises(ValueError, match=r"from shape \(2,\) into shape \(3,\)"):
        g[0] = [1, 2]
    with pytest.raises(ValueError, match="read-only"):
        np.broadcast_to(g, (2, 2, 3))[0] = 1
    with pytest.raises(OverflowError):
        g[0] = 2**40
    with pytest.raises(IndexError, match="out of bounds"):
        g[2] = 1
    assert g.tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.only_on_gpu
def test_conversions():
    g = arange(3)
    assert (float(g[2]), int(g[1]), bool(g[0]), g[1:2].item(), f"{g[1]:.1f}") == (
        2,
        1,
        False,
        1,
        "1.0",
    )
    assert ("abc"[g.argmax()], len(g), 2 in g, [float(x) for x in g]) == ("c", 3, True, [0, 1, 2])
    assert repr(g) == "GPUArray([0., 1., 2.], shape=(3,), dtype=float32)"
    assert np.asarray(g, "f8").dtype == "f8"
    assert (np.shape(g), np.result_type(g, 1.0), copy.deepcopy(g).tolist()) == (
        (3,),
        "f4",
        [0, 1, 2],
    )
    with pytest.raises(ValueError, match="ambiguous"):
        bool(g)
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(g, copy=False)
    with pytest.raises(TypeError, match="pickled"):
        pickle.dumps(g)
    with pytest.raises(TypeError, match="dtype <U1"):
        placed(["a"])
    with pytest.raises(TypeError, match="mask"):
        placed(np.ma.masked_less([1, 2], 2))
    assert placed(g) is g
    assert placed(np.arange(3, dtype=">i2")).tolist() == [0, 1, 2]


@pytest.mark.only_on_gpu
async def test_only_reading_waits():
    def work():
        g = arange(4, 4)
        g[0] = 1
        return np.concatenate([np.tanh(g @ g)[g.argmax(1)], g]).sum()

    total = called_from_javascript(work)
    assert called_from_javascript(lambda: repr(total)) == "GPUArray(shape=(), dtype=float32)"
    for waiting in (
        bridge.GPUArray.numpy,
        np.asarray,
        bool,
        float,
        bridge.GPUArray.item,
        np.unique,
    ):
        with pytest.raises(bridge.BackendUnavailable, match=r"await x\.read\(\)"):
            called_from_javascript(lambda waiting=waiting: waiting(total))
    assert await total.read() == 134


async def test_a_read_is_of_the_moment_it_starts():
    g = arange(3)
    reading = asyncio.ensure_future(np.exp2(g).read())
    await asyncio.sleep(0)
    g[:] = 0
    assert np.allclose(await reading, [1, 2, 4])


@pytest.mark.only_on_gpu
def test_the_fallback_warns_once_for_each_function_and_is_profiled():
    g = arange(2, 3)
    with warnings.catch_warnings(record=True) as issued, bridge.profile() as seen:
        warnings.simplefilter("always")
        results = [np.trapezoid(g), np.trapezoid(g, axis=0), np.i0(g)]
    assert [(w.category, w.filename) for w in issued] == [(bridge.FallbackWarning, __file__)] * 2
    assert "trapezoid ran on the CPU" in str(issued[0].message)
    assert routes(seen) == [("numpy", "fallback")] * 3
    assert_matches(results[1], np.trapezoid(g.numpy(), axis=0))


@pytest.mark.filterwarnings("ignore::bridge.FallbackWarning")
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u1", "c8"])
def test_the_fallback_gives_numpys_answers_and_keeps_its_writes(dtype):
    def program(x):
        y = x[::-1] * 3 + x
        y[[0, 1], [2, 0]] = 9
        np.fill_diagonal(x[:, 1:], 7)
        y[:, ::-1].sort()
        np.add.at(y[0], [0, 0], 1)
        assert np.cumsum(x, 0, None, y.T.T[:].astype(np.cumsum(x).dtype)).shape == (2, 3)
        return x, y, y[y != 9], x.mean(), np.linalg.svd(x + 0.0).S, x.sum(where=x != 7), x.imag

    host = np.arange(6).reshape(2, 3).astype(dtype)
    for ours, expected in zip(program(placed(host)), program(host), strict=True):
        assert_matches(ours, expected)


@pytest.mark.only_on_gpu
@pytest.mark.filterwarnings("ignore::bridge.FallbackWarning")
@pytest.mark.parametrize("name", ["matmul", "dot", "tensordot"])
def test_an_explicit_call_runs_on_the_backend_that_it_names_or_raises(name):
    call, host = getattr(bridge, name), np.arange(4, dtype="f4").reshape(2, 2)
    g, expected = placed(host), getattr(np, name)(host, host)
    for backend in ("auto", "numpy", "webgpu"):
        with resident():
            result = call(g, host, backend=backend)
        assert_matches(result, expected)
    with pytest.raises(bridge.BackendUnavailable, match="GPUArray computes its own"):
        call(host, g, backend="simd")
    wide = placed(host, dtype="g")
    with pytest.raises(bridge.BackendUnavailable, match="float128"):
        call(wide, wide, backend="webgpu")
    with pytest.raises(ValueError, match=r"mismatch|not aligned"):
        call(g, arange(3, 3), backend="webgpu")
    with pytest.warns(bridge.FallbackWarning):
        assert_matches(call(wide, wide), expected.astype("g"))


@pytest.mark.only_on_gpu
def test_the_fallback_with_other_kinds_of_array():
    g, host = arange(3), np.ones(3, "f4")
    same = host
    host += g
    assert host is same
    assert host.tolist() == [1, 2, 3]
    assert np.add(g, np.ma.masked_less(host, 2)).mask.tolist() == [True, False, False]
    assert np.allclose(g, host - 1) is True
    with pytest.raises(ValueError, match="read-only"):
        g.getfield("u4")[0] = 1


@pytest.mark.only_on_gpu
def test_float64_scalars_promote_unless_told_not_to():
    g = arange(4)
    assert_matches(g / np.sqrt(64), np.arange(4) / 8)
    with bridge.keep_float32(), resident():
        kept = [
            g / np.sqrt(64),
            np.float64(0.125) * g,
            np.where(g > 9, np.sqrt(2), g) / np.int32(8),
        ]
    for result in kept:
        assert_matches(result, np.arange(4, dtype="f4") / 8)
    with bridge.keep_float32(), resident():
        assert (g + np.ones(4)).dtype == "f8"


@pytest.mark.only_on_gpu
def test_memory_returns_to_the_pool():
    bridge.gpu_pool.clear()
    with moved() as change:
        g = arange(1024)
        view, later = g[2:], g + 1
        g.release()
        assert (view.sum().item(), later[0].item()) == (523775, 1)
        with pytest.raises(ValueError, match="released"):
            g + 1
        del view, later
    assert change["gpu_bytes_live"] == 0
    assert bridge.gpu_pool.nbytes >= 8192
    with spied() as seen:
        assert (arange(1024) * 2).numpy()[1] == 2
    assert seen["buffers"] == 0
    limit, bridge.gpu_pool.limit = bridge.gpu_pool.limit, 4096
    assert 0 < bridge.gpu_pool.nbytes <= 4096
    bridge.gpu_pool.limit = limit
    bridge.gpu_pool.clear()
    assert bridge.gpu_pool.nbytes == 0
    with pytest.raises(ValueError, match="0 bytes or more"):
        bridge.gpu_pool.limit = -1


@pytest.mark.only_on_gpu
def test_an_array_beyond_the_limits(adopt):
    adopt()
    column = arange(2**13, 1)
    for make in (
        lambda: placed(np.broadcast_to(np.float32(1), 2**26)),
        lambda: column + column.T,
        lambda: column @ column.T,
    ):
        with pytest.raises(MemoryError, match=f"{2**28} bytes.*{2**27} at most"):
            make()


@pytest.mark.only_on_gpu
def test_arrays_on_two_devices(adopt):
    earlier = arange(3)
    adopt()
    with pytest.raises(ValueError, match="different devices"):
        earlier + arange(3)
    assert (placed(earlier * 2) + arange(3)).tolist() == [0, 3, 6]


make_buffer = run_js("(device, size, usage) => device.createBuffer({size, usage})")
write = run_js("(device, buffer, x) => device.queue.writeBuffer(buffer, 0, Float32Array.of(x))")
read = run_js("""async (device, buffer) => {
    const staging = device.createBuffer({size: 12, usage: 9});
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(buffer, 0, staging, 0, 12);
    device.queue.submit([encoder.finish()]);
    await staging.mapAsync(1);
    return new Float32Array(staging.getMappedRange()).join();
}""")
STORAGE, COPY_SRC, COPY_DST = 0x80, 0x4, 0x8


async def test_a_lent_buffer_is_the_arrays_own(gpu):
    device, g = gpu.js.device, -(arange(3) * 7 - 2)
    before = g + 1
    with moved() as change:
        buffer = g.buffer
    assert change["bytes_uploaded"] == change["bytes_downloaded"] == 0
    assert await read(device, buffer) == "2,-5,-12"
    between = g + 1
    write(device, buffer, 100)
    g += 1
    assert await read(device, buffer) == "101,-4,-11"
    assert before.tolist() == between.tolist() == [3, -4, -11]
    alias = bridge.from_gpu_buffer(buffer, 2, "f4")
    g[1:] = alias
    del g
    assert (arange(3).tolist(), alias.tolist()) == ([0, 1, 2], [101, 101])
    with pytest.raises(bridge.CopyRequired, match=r"copy\(\)"):
        _ = alias[1:].buffer


async def test_a_borrowed_buffer_is_never_destroyed(gpu):
    device = gpu.js.device
    buffer = make_buffer(device, 12, STORAGE | COPY_SRC | COPY_DST)
    write(device, buffer, 5)
    with moved() as change:
        g = bridge.from_gpu_buffer(buffer, (3,), "f4")
        g += 1
        assert g.buffer == buffer
        del g
    bridge.gpu_pool.clear()
    assert not any(change.values())
    assert await read(device, buffer) == "6,1,1"


async def test_buffers_that_cannot_be_borrowed(gpu):
    device = gpu.js.device
    with pytest.raises(ValueError, match="lacks STORAGE"):
        bridge.from_gpu_buffer(make_buffer(device, 12, COPY_SRC), 3, "f4")
    with pytest.raises(ValueError, match="has 12 bytes, but the array needs 16"):
        bridge.from_gpu_buffer(make_buffer(device, 12, STORAGE | COPY_SRC), (2, 2), "f4")
    with pytest.raises(TypeError, match="GPUBuffer"):
        bridge.from_gpu_buffer(run_js("new Float32Array(3)"), 3, "f4")
    innocent = arange(3, 3) @ arange(3)
    foreign = make_buffer(await new_device(), 12, STORAGE | COPY_SRC)
    borrowed = bridge.from_gpu_buffer(foreign, 3, "f4")
    for spoiled in (borrowed + innocent, borrowed):
        with pytest.raises(ValueError, match="another device"):
            spoiled.numpy()
    assert innocent.tolist() == [5, 14, 23]


@pytest.mark.parametrize("spec", ["ij,jk", "ij,ij", "ij,kl->kilj", "ij,jk,kl->li"])
def test_a_repeated_product_follows_its_new_operands(spec, rng):
    hosts = rng.integers(-3, 4, (2, 8, 8)).astype("f4")
    there = placed(hosts)
    choices = [(0, 0), (0, 1), (1, 0), (0, 1), (0, 0)]
    for (i, j), copied in itertools.product(choices, (True, False, True)):
        a, b = (there[n].copy() if copied else there[n] for n in (i, j))
        b, count = a if i == j else b, spec.count(",")
        assert_matches(
            np.einsum(spec, a, *[b] * count), np.einsum(spec, hosts[i], *[hosts[j]] * count)
        )
        assert_matches(a @ b.T, hosts[i] @ hosts[j].T)
