"""Checks the package on whatever Pyodide, NumPy and browser it finds itself in."""

import itertools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pyodide_js

import bridge

PRODUCTS: dict[str, Callable[[Any, Any], Any]] = {
    "@": lambda a, b: a @ b,
    "np.dot": np.dot,
    "ndarray.dot": lambda a, b: a.dot(b),
    "np.inner": lambda a, b: np.inner(a, b.T),
    "np.einsum": lambda a, b: np.einsum("ij,jk->ki", a, b).T,
    "np.tensordot": lambda a, b: np.tensordot(a, b, 1),
}


def whole_numbers(dtype: str) -> tuple[Any, Any, Any]:
    """Operands whose product is exact in every dtype, and that product by other means."""
    a, b = np.random.default_rng(0).integers(-3, 4, (2, 67, 67)).astype(dtype)
    return a, b.T, (a[:, None] * b).sum(-1, dtype)


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def idle_hooks(of_scipy: bool) -> dict[str, str]:
    with bridge.install():
        hooks = bridge.info().hooks.items()
    return {x: why for x, why in hooks if why != "live" and x.startswith("scipy") == of_scipy}


async def hooks() -> None:
    idle = idle_hooks(of_scipy=False)
    expect(not idle, str(idle))


async def cpu_products() -> None:
    for dtype, name in itertools.product(["f2", "f4", "f8", "c8", "c16", "i4"], PRODUCTS):
        a, b, expected = whole_numbers(dtype)
        with bridge.install("simd"):
            results = [PRODUCTS[name](a, b)]
            with bridge.profile() as seen:
                results.append(PRODUCTS[name](a, b))
        expect(all((x == expected).all() for x in results), f"{name} is wrong in {dtype}")
        expect([x.backend for x in seen.calls] == ["simd"], f"{name} is not routed in {dtype}")


async def threads() -> None:
    a, b = np.random.default_rng(0).standard_normal((2, 300, 300))
    result = await bridge.aio.matmul(a, b, backend="threads")
    expect((result == bridge.matmul(a, b, backend="simd")).all(), "the workers' product differs")


async def sharing() -> None:
    array = np.arange(6.0)
    with bridge.share(array) as lent:
        lent.js.data.fill(7)
        expect(np.shares_memory(bridge.from_js(lent.js), array), "from_js made a copy")
    expect((array == 7).all(), "JavaScript's write is not seen")
    expect(bridge.js_kernel("({data}) => data.map((x) => x + 1)")(array)[0] == 8, "js_kernel")


async def gpu_products() -> None:
    for dtype in ("f4", "f8"):
        a, b, expected = whole_numbers(dtype)
        result = await bridge.aio.matmul(a, b, backend="webgpu")
        expect((result == expected).all(), f"the {dtype} product is wrong")


async def gpu_arrays() -> None:
    await bridge.ready()
    a, b, expected = whole_numbers("f4")
    result = np.maximum(bridge.to_gpu(a) @ b, 0).sum(-1)
    expect((await result.read() == np.maximum(expected, 0).sum(-1)).all(), "the result is wrong")

    drawn = await bridge.random.default_rng(0).permutation(99).read()
    expect(sorted(drawn) == list(range(99)) != list(drawn), "bridge.random is wrong")
    places = np.array([-1, 0, 5], "i4")
    gathered = await bridge.to_gpu(a)[bridge.to_gpu(places)].read()
    expect((gathered == a[places]).all(), "indexing with an array is wrong")
    wide = np.array([-2.5, 2.0**40])
    cast = await bridge.to_gpu(wide).astype("i8").astype("f4").read()
    expect((cast == np.trunc(wide)).all(), "a 64-bit cast is wrong")


async def scipy() -> None:
    await pyodide_js.loadPackage("scipy", messageCallback=lambda _: None)
    from scipy import fft, linalg, ndimage, signal

    a = np.random.default_rng(0).standard_normal((300, 300))
    calls: dict[str, Callable[[], Any]] = {
        "dgetrf": lambda: linalg.solve(a + 50 * np.eye(300), a),
        "dpotrf": lambda: linalg.cholesky(a + a.T + 99 * np.eye(300)),
        "dgemm": lambda: linalg.qr(a)[1],
        "fft": lambda: fft.rfft2(a),
        "ndimage.correlate1d": lambda: ndimage.gaussian_filter(a, 2),
        "signal.convolve2d": lambda: signal.convolve2d(a, a[:3, :3]),
    }
    idle = idle_hooks(of_scipy=True)
    for name, call in calls.items():
        with bridge.install("numpy"):
            expected = call()
        with bridge.install(), bridge.profile() as seen:
            expect(np.allclose(call(), expected, 0, 1e-9), f"{name} is wrong")
        expect(idle or f"scipy.{name}" in seen.loops, f"{name} is not routed")
    if idle:
        raise bridge.BackendUnavailable(f"its answers are right, but not all are faster: {idle}")


async def run_all() -> dict[str, str]:
    """For each check: "ok", or a sentence that starts with "unavailable" or "FAILED"."""
    print(f"Python {sys.version.split()[0]}, NumPy {np.__version__}, bridge {bridge.__version__}")
    outcomes = {}
    optional = [scipy] if hasattr(pyodide_js.lockfile.packages, "scipy") else []
    for check in (hooks, cpu_products, sharing, threads, gpu_products, gpu_arrays, *optional):
        try:
            await check()
            outcome = "ok"
        except bridge.BackendUnavailable as error:
            outcome = f"unavailable: {error}"
        except Exception as error:
            outcome = f"FAILED: {type(error).__name__}: {error}"
        outcomes[check.__name__] = outcome
        print(f"{check.__name__}: {outcome}")
    return outcomes


def verdict_on(outcomes: dict[str, str]) -> tuple[bool, str]:
    """Whether nothing failed, and a sentence."""
    failed, missing = (
        [name for name, outcome in outcomes.items() if outcome.startswith(word)]
        for word in ("FAILED", "unavailable")
    )
    if failed:
        return False, f"Failed: {', '.join(failed)}."
    if missing:
        return True, f"Passed, but this browser lacks: {', '.join(missing)}."
    return True, f"Passed: all {len(outcomes)} checks."
