"""While a statement waits for the GPU or for workers, no other Python runs."""

import asyncio
import contextlib
import io
import sys
import time

import js
import numpy as np
import pytest
from pyodide.code import run_js
from pyodide.ffi import create_proxy
from support import routed, routes

import bridge

A = np.ones((300, 300), "f4")
IN_WORKER = hasattr(js, "DedicatedWorkerGlobalScope")


def _routed_product(backend):
    with routed(backend):
        return float((A @ A)[0, 0])


def _fallback():
    with pytest.warns(bridge.FallbackWarning) if not _fallback.warned else contextlib.nullcontext():
        _fallback.warned = True
        return float(np.trapezoid(bridge.to_gpu(np.ones(301, "f4"))))


_fallback.warned = False
PAUSES = {
    "threads": lambda: _routed_product("threads"),
    "webgpu": lambda: _routed_product("webgpu"),
    "read": lambda: float(bridge.to_gpu(A[0]).sum()),
    "fallback": _fallback,
}


@pytest.fixture(params=PAUSES)
def pausing(request):
    """Pauses, and gives 300."""
    if request.param != "threads":
        request.getfixturevalue("gpu")
    return PAUSES[request.param]


async def test_tasks_lose_no_update(pausing):
    total, stdout = 0, sys.stdout

    async def add():
        nonlocal total
        for _ in range(3):
            with contextlib.redirect_stdout(io.StringIO()):
                total += pausing()
            await asyncio.sleep(0)

    await asyncio.gather(*(add() for _ in range(4)))
    assert (total, sys.stdout) == (12 * 300, stdout)


async def test_threads_hold_back_every_asynchronous_entry_and_keep_its_order():
    events, loop = [], asyncio.get_running_loop()

    async def handler(name):
        events.append(name)

    proxies = [create_proxy(x) for x in (handler, events.append)]
    run_js("""(handler, append) => setTimeout(() => {
        pyodide.runPythonAsync("append('runPythonAsync')", {globals: pyodide.toPy({append})});
        handler("handler");
        append.callPromising("callPromising");
    })""")(*proxies)
    loop.call_later(0.003, events.append, "timer")
    for number in range(5):
        loop.call_soon(events.append, number)
    for _ in range(10):
        PAUSES["threads"]()
    assert events == []
    while len(events) < 9:
        await asyncio.sleep(0.001)
    assert [x for x in events if isinstance(x, int)] == [*range(5)]
    assert {*events} == {*range(5), "runPythonAsync", "handler", "callPromising", "timer"}


async def test_threads_hold_back_a_task_that_sleeps_without_await():
    is_within, seen = False, []

    async def sleep():
        for _ in range(60):
            time.sleep(0)
            seen.append(is_within)

    async def multiply():
        nonlocal is_within
        for turns in range(12):
            is_within = True
            PAUSES["threads"]()
            is_within = False
            for _ in range(turns % 4 + 1):
                await asyncio.sleep(0)

    await asyncio.gather(sleep(), multiply())
    assert seen == [False] * 60


async def test_a_pause_finishes_the_start_that_a_held_task_began(adopt):
    device = adopt()
    device.destroy()
    await device.lost
    starting = asyncio.ensure_future(bridge.ready())
    await asyncio.sleep(0)
    assert not starting.done()
    assert bridge.to_gpu([1, 2]).tolist() == [1, 2]
    assert (await starting).adapter is not None


@pytest.mark.parametrize("suspend", [None, True, False])
def test_auto_reaches_threads_only_where_a_pause_is_safe(suspend):
    a = np.ones((700, 700), "f4")
    with bridge.install(suspend=suspend), bridge.profile() as seen:
        assert (a @ a == 700).all()
        assert (bridge.matmul(a, a) == 700).all()
    may_pause = IN_WORKER if suspend is None else suspend
    assert [("cannot be suspended" in call.detail) for call in seen.calls] == [not may_pause] * 2
    if not may_pause:
        assert {backend for backend, _ in routes(seen)} == {"simd"}
        assert ("suspend=True" in seen.calls[0].detail) == (suspend is None)
