"""What the playground's buttons do. Each gets the editor's code, prints, and returns HTML."""

import contextlib
import io
import traceback
from time import perf_counter

from pyodide.code import eval_code_async

import bridge
from playground.self_test import run_all


async def _timed(code: str) -> float:
    started = perf_counter()
    await eval_code_async(code, {"__name__": "__main__"}, filename="<playground>")
    return perf_counter() - started


async def compare(code: str) -> str:
    await bridge.ready()
    try:
        # The first run pays for imports and compiling, on behalf of both.
        with bridge.install(), contextlib.redirect_stdout(io.StringIO()):
            await _timed(code)
        print("Stock NumPy:")
        stock = await _timed(code)
        print("With bridge:")
        with bridge.install(), bridge.profile() as seen:
            ours = await _timed(code)
    except (Exception, SystemExit):
        traceback.print_exc()
        return ""
    finally:
        bridge.uninstall()
    ratio = f", {stock / ours:.1f}× the speed" if ours else ""
    summary = f"Stock NumPy: {stock * 1e3:.0f} ms. With bridge: {ours * 1e3:.0f} ms{ratio}."
    return f"<p><b>{summary}</b></p>{seen._repr_html_()}"


async def transfers(code: str) -> str:
    return (await bridge.benchmark(max_bytes=32 * 2**20))._repr_html_()


async def self_test(code: str) -> str:
    await run_all()
    with bridge.install():
        return bridge.info()._repr_html_()
