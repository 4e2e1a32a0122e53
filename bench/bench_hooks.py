"""What the hooks cost on tiny products."""

import contextlib

import numpy as np
import pytest
from racing import Contender, installed

import bridge

CALLS = ["a @ b", "a.dot(b)", "np.einsum('ij,jk', a, b)"]


def on_squares(call, side):
    a, b = np.random.default_rng(0).random((2, side, side), "f4")
    return eval(f"lambda: {call}", {"np": np, "a": a, "b": b})


@contextlib.contextmanager
def profiled():
    with bridge.install(), bridge.profile():
        yield


@pytest.mark.parametrize("call", CALLS)
def test_four_by_four(race, target, call):
    product = on_squares(call, 4)
    times = race({"stock": product, "bridge": installed("auto", product)})
    target("time over stock's", times["bridge"] / times["stock"], most=1.25)


@pytest.mark.parametrize("side", [3, 16])
@pytest.mark.parametrize("call", CALLS)
def test_a_profile(race, target, call, side):
    product = on_squares(call, side)
    times = race({"plain": installed("auto", product), "profiled": Contender(product, profiled)})
    target("µs added to a call", (times["profiled"] - times["plain"]) * 1e6, most=3)
