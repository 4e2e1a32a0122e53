"""TF.js and ORT as routing backends: a whole network, and what the route adds to one product."""

from contextlib import nullcontext
from functools import partial

import js
import numpy as np
import peers
import pytest
from pyodide.ffi import run_sync
from racing import check_product, installed, operands

import bridge
from bridge.benchmark import timing
from tests import libraries


def test_resnet(target):
    """By the method of `make demo` and the playground."""
    from examples.resnet.network import fetch_arrays, resnet18

    net, image = resnet18(run_sync(fetch_arrays("weights"))), run_sync(fetch_arrays("input"))
    forward, names = partial(net.forward, image["image"]), ["simd", "tfjs", "onnx"]
    for library in ("tfjs:wasm", "onnx:wasm"):
        run_sync(libraries.use(library))
    expected = forward()
    for name in names:
        with bridge.install(name, strict=True):
            np.testing.assert_allclose(forward(), expected, atol=1e-4 * abs(expected).max())
    settings = {"stock": nullcontext} | {name: partial(bridge.install, name) for name in names}
    times = run_sync(timing.in_turns(forward, settings))
    for name in names:
        least = 14 if name == "simd" else 4
        target(f"{name}, speed over stock", timing.speed_up(times["stock"], times[name]), least)


@pytest.mark.parametrize("library", ["tfjs:wasm", "onnx:wasm"])
def test_overhead_at_1000(race, target, library):
    name, (a, b) = run_sync(libraries.use(library)), operands((1000, 1000), (1000, 1000))
    check_product(bridge.matmul(a, b, backend=name), a, b)
    routed = installed(name, lambda: a @ b)
    if name == "tfjs":
        direct = partial(peers.code().tfjsRoundTrip, js.tf, peers.operand(a), peers.operand(b))
        times = race({"JavaScript": lambda: run_sync(direct()), "routed": routed})
    else:
        with peers.contenders("wasm", a, b, names=["ORT"]) as others:
            times = race({"JavaScript": others["ORT"], "routed": routed})
    target("time over JavaScript's", times["routed"] / times["JavaScript"], most=1.15)
