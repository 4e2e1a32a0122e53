"""What the hooks cost on tiny products."""

import numpy as np
import pytest
from racing import installed


@pytest.mark.parametrize("call", ["a @ b", "a.dot(b)", "np.einsum('ij,jk', a, b)"])
def test_four_by_four(race, target, call):
    a, b = np.random.default_rng(0).random((2, 4, 4), "f4")
    product = eval(f"lambda: {call}", {"np": np, "a": a, "b": b})
    times = race({"stock": product, "bridge": installed("auto", product)})
    target("time over stock's", times["bridge"] / times["stock"], most=1.25)
