"""Installed against stock NumPy: large products, and the cost of the hooks on tiny ones."""

import sys
from functools import partial

import numpy as np

import bridge
from bench.timing import compare, sample

# expression, dtype, size, the least speed-up over stock
TARGETS = [
    ("a @ b", "f4", 1000, 10),
    ("a @ b", "f8", 1000, 5),
    *((call, "f4", 4, 1 / 1.25) for call in ("a @ b", "a.dot(b)", "np.einsum('ij,jk', a, b)")),
]


def timed(call: str, scope: dict[str, object], installed: bool) -> float:
    if installed:
        bridge.install(suspend=False)
    try:
        np.testing.assert_allclose(eval(call, scope), scope["expected"], rtol=1e-4)  # type: ignore[call-overload]
        return sample(eval(f"lambda: {call}", scope))
    finally:
        bridge.uninstall()


missed = False
for call, dtype, size, target in TARGETS:
    a, b = np.random.default_rng(0).random((2, size, size)).astype(dtype)
    run = partial(timed, call, {"np": np, "a": a, "b": b, "expected": a @ b})
    stock, ours = compare({"stock": partial(run, False), "bridge": partial(run, True)}).values()
    missed |= stock / ours < target
    print(
        f"{call:26} {dtype} n={size:<5} stock {stock * 1e6:9.2f} µs  bridge {ours * 1e6:9.2f} µs"
        f"  {stock / ours:5.2f}× (target {target:.2f}×)"
    )
sys.exit(missed)
