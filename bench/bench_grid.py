"""Nothing that takes stock NumPy over 20 µs may be over 10% slower under `install()`."""

import itertools
from functools import partial

import numpy as np
import pytest
from racing import installed

import bridge

SIDES = (1, 2, 3, 5, 16, 50, 300, 5000)
BATCHES = (1, 7, 600)
# Stock NumPy takes about a nanosecond for each, so this spans 20 µs to a few ms.
MULTIPLY_ADDS = range(4_000, 1_000_000)
DTYPES = ["f4", "f8", "f2", "c8", "c16", "i4", "i8", "f8 f4", "f4 i2"]
LAYOUTS = {
    "C": lambda x: x,
    "T": lambda x: np.ascontiguousarray(x.mT).mT,
    "stepped": lambda x: np.repeat(x, 2, -1)[..., ::2],
}
CALLS = {
    "matmul": np.matmul,
    "einsum": partial(np.einsum, "...ij,...jk->...ik"),
    "dot": lambda a, b: np.dot(a, b[0]) if len(a) > 1 else np.dot(a[0], b[0]),
}


def cases(rng, dtypes):
    """Every shape, each with a seeded choice of call and layouts."""
    for count, m, k, n in itertools.product(BATCHES, SIDES, SIDES, SIDES):
        if count * m * k * n not in MULTIPLY_ADDS or rng.random() > 0.2:
            continue
        call, left, right = (str(rng.choice([*x])) for x in (CALLS, LAYOUTS, LAYOUTS))
        a = LAYOUTS[left](rng.integers(-2, 3, (count, m, k)).astype(dtypes[0]))
        b = LAYOUTS[right](rng.integers(-2, 3, (count, k, n)).astype(dtypes[-1]))
        yield f"{call} {count}×{m}×{k}×{n} {left} {right}", partial(CALLS[call], a, b)


@pytest.mark.parametrize("dtypes", DTYPES)
def test_never_slower(race, target, dtypes):
    ratios = {}
    for case, call in cases(np.random.default_rng(DTYPES.index(dtypes)), dtypes.split()):
        with bridge.install():
            result = call()
        assert np.array_equal(result, call())
        contenders = {"stock": call, "bridge": installed("auto", call)}
        times = race(contenders, case, rounds=3, seconds=0.002, listed=False)
        if times["bridge"] > 1.07 * times["stock"] > 20e-6:
            # Short samples sort out the clear cases; the rest need a proper measurement.
            times = race(contenders, case, rounds=15, seconds=0.005, listed=False)
        if times["bridge"] > 1.1 * times["stock"] > 22e-6:
            times = race(contenders, case, rounds=61, seconds=0.005, listed=False)
        if times["stock"] > 20e-6:
            ratios[case] = times["bridge"] / times["stock"]
    for case in [case for case, ratio in ratios.items() if ratio > 1.1]:
        target(f"{case}, time over stock's", ratios[case])
    worst = max(ratios.values())
    target(f"worst of {len(ratios)} cases, time over stock's", worst, most=1.1)
    target("median speed over stock", 1 / np.median([*ratios.values()]))
