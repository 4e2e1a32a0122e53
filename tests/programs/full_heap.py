"""Makes the first call of each kind on a full heap, with ever more of that free.

A call must give its value or raise MemoryError, and must reach our kernels once there is room.
The argument is the call that is to load the kernels: `install`, `matmul` or `info`.
"""

import contextlib
import sys
import warnings

import numpy as np

import bridge

warnings.simplefilter("error")
unraisable = []
sys.unraisablehook = unraisable.append
FREE_BYTES = [*range(0, 2**18, 2**15), *range(2**18, 5 * 2**20, 150_000), 2**25]


@contextlib.contextmanager
def heap_with(free):
    """np.empty touches no page, so the 4 GiB cost the host little."""
    ballast, count, size = [None] * 20_000, 0, 2**30
    gap = np.empty(free, "u1")
    while size >= 1024:
        try:
            ballast[count] = np.empty(size, "u1")
            count += 1
        except MemoryError:
            size //= 2
    del gap
    yield


def outcome(call, free):
    with heap_with(free):
        try:
            return call()
        except MemoryError:
            return None


def sweep(call, check):
    """The least free bytes with which the call worked."""
    results = {free: outcome(call, free) for free in FREE_BYTES}
    worked = [free for free, result in results.items() if result is not None]
    assert FREE_BYTES[-1] in worked
    for free in worked:
        check(results[free])
    return worked[0]


def close_to(expected):
    return lambda result: np.testing.assert_allclose(result, expected, rtol=0, atol=1e-9)


def installed_and_used():
    with bridge.install():
        return np.exp(dense)


rng = np.random.default_rng(0)
dense, b = rng.standard_normal((64, 64)), rng.standard_normal(64)
diagonal, long, large = 2 * np.eye(64), rng.standard_normal(20_000), np.ones((330, 330))
CALLS = {
    "linalg.solve": lambda: [np.linalg.solve(diagonal, b), np.linalg.solve(dense, b)],
    "linalg.svd": lambda: np.linalg.svdvals(dense),
    "linalg.qr": lambda: np.linalg.qr(dense).R,
    "sort": lambda: np.sort(long, stable=True),
    "argsort": lambda: long.argsort(),
    "convolve": lambda: np.convolve(long, b),
    "tan": lambda: np.tan(b),
    "fft.rfft": lambda: np.fft.rfft(long),
    "getitem": lambda: long[long > 0],
    "random.random": lambda: np.random.default_rng(0).random(9999),
    "products": lambda: (large @ large)[0].copy(),
}
expected = {name: call() for name, call in CALLS.items()}

if sys.argv[1] == "info":
    bridge.info()
if sys.argv[1] != "matmul":
    least = sweep(installed_and_used, close_to(np.exp(dense)))
else:
    least = sweep(lambda: bridge.matmul(dense, dense, backend="simd"), close_to(dense @ dense))
assert least > 2**18, "the heap was not full"
assert not bridge.is_installed()

bridge.install()
assert set(bridge.info().hooks.values()) == {"live"}
for free in (200_000, 1_100_000):
    with bridge.profile() as seen:
        solved = outcome(CALLS["linalg.solve"], free)
    assert seen.loops == {}
    close_to(expected["linalg.solve"])(solved)
for name, call in CALLS.items():
    sweep(call, close_to(expected[name]))
    with bridge.profile() as seen:
        call()
    assert name in seen.loops or [x.backend for x in seen.calls] in (["simd"], ["threads"])
assert unraisable == []
print(f"The kernels loaded with {least} bytes free.")
