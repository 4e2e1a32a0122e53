"""The `threads` backend, on real workers."""

import asyncio
import math

import numpy as np
import pytest
from pyodide.code import run_js
from support import ON_CPU, assert_same_bits, grow_heap, in_the_next_pause, layouts, moved, random

import bridge
from bridge.adapters import threads
from bridge.adapters._threads import cutting
from bridge.routing import costs
from bridge.routing.estimates import Estimates
from bridge.routing.router import router_for

# The page's own Worker, with a list of those that are alive. A prelude runs in each before ours.
_watch = run_js("""() => {
    const Real = Worker;
    const seen = {alive: new Set(), started: 0, prelude: ""};
    seen.restore = () => { globalThis.Worker = Real; };
    globalThis.Worker = class extends Real {
        constructor(url, options) {
            const text = `${seen.prelude}; importScripts("${url}")`;
            super(seen.prelude ? URL.createObjectURL(new Blob([text])) : url, options);
            seen.started++;
            seen.alive.add(this);
        }
        terminate() { seen.alive.delete(this); super.terminate(); }
    };
    return seen;
}""")


def on_second_tile(action):
    return f"""let count = 0;
        self.addEventListener("message", (event) => {{
            if (++count === 3) {{ event.stopImmediatePropagation(); {action}; }}
        }})"""


@pytest.fixture
def workers(monkeypatch):
    """A new pool, on a machine that claims eight cores."""
    seen = _watch()
    monkeypatch.setattr(threads, "_cores", lambda: 8)
    threads._pool.cache_clear()
    threads.backend._seconds_missed = 0
    router_for.cache_clear()
    yield seen
    for worker in list(seen.alive):
        worker.terminate()
    seen.restore()
    threads._pool.cache_clear()


@pytest.fixture
def small_tiles(monkeypatch):
    """So that small products are cut in every way that large ones are."""
    for name, value in [("HELD_SIDE", 8), ("STREAMED_SIDE", 8), ("TILE_FLOPS", 2**14)]:
        monkeypatch.setattr(cutting, f"_MIN_{name}", value)
    monkeypatch.setattr(cutting, "_MAX_BLOCK_BYTES", 2**14)
    cutting.cut.cache_clear()
    yield
    cutting.cut.cache_clear()


def whole(rng, side=400):
    a, b = rng.integers(-3, 4, (2, side, side)).astype("f4")
    return a, b, bridge.matmul(a, b, backend="simd")


def transparently(a, b, backend="threads", **options):
    with bridge.install(backend, **options), bridge.profile() as seen:
        return a @ b, seen.calls[0]


async def awaited(a, b, limit, **options):
    """As a browser without JSPI reaches the workers."""
    with bridge.install(threads=limit), bridge.profile() as seen:
        return await bridge.aio.matmul(a, b, backend="threads", **options), seen.calls[0]


async def until(holds):
    for _ in range(600):
        if holds():
            return
        await asyncio.sleep(0.05)
    pytest.fail("it never happened")


@pytest.mark.parametrize("dtype", ON_CPU)
async def test_the_same_bits_as_simd_for_any_number_of_workers(workers, small_tiles, dtype, rng):
    for count in range(1, 9):
        for _ in range(6):
            batch = [(), (), (2,), (3, 1), (19,)][rng.integers(5)]
            m, n = rng.choice([1, 3, 5, 9, 17, 33, 70, 131], 2)
            k = rng.choice([1, 7, 40, 1030, 2051] if len(batch) != 1 else [2, 21])
            a, b = (
                [*layouts(random(rng, (*batch, *sides), dtype)).values()][rng.integers(5)]
                for sides in [(m, k), (k, n)]
            )
            order = str(rng.choice([*"CFK"]))
            result, _ = await awaited(a, b, count, order=order)
            assert_same_bits(result, bridge.matmul(a, b, order=order, backend="simd"))
        assert workers.alive.size <= count - (count == 1)
    assert workers.alive.size >= 6


@pytest.mark.parametrize("dtypes", ["f4 f4", "f8 f4", "u1 f2", "f4 c8"])
async def test_a_large_product_with_its_copies(workers, dtypes, rng):
    left, right = dtypes.split()
    a, b = random(rng, (700, 1100), left), random(rng, (1100, 500), right)
    with moved() as change:
        result, call = await awaited(a, b, 4)
    assert (call.backend, workers.started) == ("threads", 4)
    assert_same_bits(result, bridge.matmul(a, b, backend="simd"))
    # One private copy; then out and in again for the workers, of which two at least need each half.
    least = 3 * (a.nbytes + b.nbytes) + 2 * min(a.nbytes, b.nbytes) + 2 * result.nbytes
    assert least <= change["bytes_copied"] <= 3 * least


@pytest.mark.parametrize("side", [2000, 20_000])
def test_a_workers_memory_is_bounded(side):
    dtypes = (np.dtype("f8"),) * 3
    for whole, depth in [((1, side, side), side), ((1, side, side), 8), ((side, 64, 64), 64)]:
        plan = cutting.cut(cutting.Sizes(*whole), depth, dtypes, 8)
        count, rows, cols = plan.tile
        assert math.prod(plan.across(plan.share)) == 8
        assert 8 * count * max(rows * depth, depth * cols, rows * cols) <= 2**25


async def test_float16_overflow_is_reported():
    a = np.full((300, 300), 200, "f2")
    with pytest.warns(RuntimeWarning, match="overflow"):
        assert np.isinf(await bridge.aio.matmul(a, a, backend="threads")).all()


async def test_operands_are_those_of_the_call(workers, rng):
    a, b, expected = whole(rng, 700)
    running = asyncio.ensure_future(bridge.aio.matmul(a, b, backend="threads"))
    await asyncio.sleep(0)
    a[...] = b[...] = np.nan
    grow_heap()
    assert not running.done()
    assert np.array_equal(await running, expected)


async def test_overlapping_products(workers, rng):
    cases = [whole(rng, side) for side in (300, 40, 200, 301)]
    results = await asyncio.gather(*(bridge.aio.dot(a, b, backend="threads") for a, b, _ in cases))
    assert all(np.array_equal(x, case[2]) for x, case in zip(results, cases, strict=True))


def test_what_never_suspends_starts_no_worker(workers, rng):
    a, b, expected = whole(rng, 1000)
    for backend, options, reason in [
        ("threads", {"suspend": False}, "cannot-wait"),
        ("simd", {}, "requested"),
        ("auto", {"suspend": False}, None),
        ("auto", {"threads": 1}, None),
    ] * 2:
        result, call = transparently(a, b, backend, **options)
        assert (call.backend, call.reason) == ("simd", reason or call.reason)
        assert np.array_equal(result, expected)
    assert workers.started == 0


async def test_explicit_calls_keep_to_the_limit(workers, rng):
    a, b, _ = whole(rng)
    for limit in (4, 2):
        with bridge.install(threads=limit):
            await bridge.aio.matmul(a, b, backend="threads")
            assert bridge.info().backends["threads"].startswith(f"ready, with {limit} of {limit} ")
        assert workers.alive.size == limit


@pytest.mark.parametrize(("given", "error"), [(0, ValueError), (2.5, TypeError), ("2", TypeError)])
def test_a_bad_limit(given, error):
    with pytest.raises(error, match="threads must be"):
        bridge.install(threads=given)
    assert not bridge.is_installed()


@pytest.mark.pauses
def test_auto_starts_workers_only_once_there_is_work_for_them(workers, rng, monkeypatch):
    # The prices must not depend on how busy this machine is.
    monkeypatch.setattr(threads.simd, "rates", lambda: (3e10, 1e10))
    monkeypatch.setattr(Estimates, "learn", lambda *_: None)
    monkeypatch.setattr(costs, "FLOPS_WORTH_A_GPU_START", math.inf)
    small, wide, (a, b, expected) = np.ones((99, 99)), np.ones((6000, 6000), "f4"), whole(rng, 777)
    with bridge.install(suspend=True), bridge.profile() as seen:
        for _ in range(20):
            small @ small, wide @ wide[0]
        a @ b
        assert workers.started == 0
        while seen.calls[-1].backend == "simd" and len(seen.calls) < 500:
            assert np.array_equal(a @ b, expected)
    assert [call.backend for call in seen.calls[-2:]] == ["simd", "threads"]
    assert workers.started == 8


async def test_idle_workers_end(workers, rng):
    a, b, expected = whole(rng)
    for _ in range(2):
        assert np.array_equal((await awaited(a, b, 2))[0], expected)
        assert workers.alive.size == 2
        if workers.started == 2:
            await until(lambda: workers.alive.size == 0)
    assert workers.started == 4


@pytest.mark.parametrize(
    ("prelude", "reason", "detail"),
    [
        (on_second_tile("throw new Error('a bolt')"), "worker-failed", "a bolt"),
        (on_second_tile("self.close()"), "worker-failed", "stopped answering"),
        (
            "const {grow} = WebAssembly.Memory.prototype;"
            "WebAssembly.Memory.prototype.grow = function () { grow.call(this, 2 ** 16); }",
            "out-of-memory",
            "had no memory",
        ),
        ("throw new Error('stillborn')", "no-threads", "stillborn"),
    ],
    ids=["throws", "vanishes", "has no memory", "cannot start"],
)
@pytest.mark.pauses
def test_a_failed_worker_costs_a_redo(workers, rng, prelude, reason, detail):
    a, b, expected = whole(rng, 600)
    kept, workers.prelude = (a.copy(), b.copy()), prelude
    in_the_next_pause(lambda: a.fill(0))
    result, call = transparently(a, b, threads=2)
    assert (call.backend, call.reason, a.any()) == ("simd", reason, False)
    assert detail in call.detail
    assert np.array_equal(result, expected)
    assert workers.alive.size == 0
    workers.prelude = ""
    result, call = transparently(*kept, threads=2)
    assert call.backend == "threads"
    assert np.array_equal(result, expected)


async def test_cancelling_stops_the_workers(workers, rng):
    a, b, expected = whole(rng)
    large, out = np.ones((2500, 2500), "f4"), np.zeros((2500, 2500), "f4")
    first, second, third = (
        asyncio.ensure_future(bridge.aio.matmul(*operands, backend="threads"))
        for operands in [(large, large, out), (large, large), (a, b)]
    )
    await until(out.any)
    busy = list(workers.alive)
    second.cancel(), first.cancel()
    await asyncio.wait([first, second])
    written = np.count_nonzero(out)
    assert not any(map(workers.alive.has, busy))
    assert np.array_equal(await third, expected)
    assert np.count_nonzero(out) == written < out.size


async def test_the_heap_has_no_room_for_the_copies(workers):
    # Each is just within what an array may be, and both are beyond what the heap can.
    ones = np.broadcast_to(np.float32(1), (8, 2**26 - 1))
    with pytest.raises(bridge.BackendUnavailable, match="no room"):
        await bridge.aio.matmul(ones, ones.T, backend="threads")
