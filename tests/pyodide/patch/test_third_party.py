"""Libraries that know nothing of us run unchanged, and their products are routed."""

import numpy as np
import pyodide_js
import pytest
from pyodide.ffi import run_sync, to_js
from support import random

import bridge

run_sync(pyodide_js.loadPackage(to_js(["opt-einsum", "einops", "autograd", "dask"])))


def with_opt_einsum(a, b):
    import opt_einsum

    return opt_einsum.contract("ij,jk,kl->li", a, b, a)


def with_einops(a, b):
    import einops

    heads = einops.rearrange(a, "(h q) d -> h q d", h=2)
    return einops.einsum(heads, b, "h q d, k d -> h q k")


def with_autograd(a, b):
    import autograd
    import autograd.numpy as anp

    return autograd.grad(lambda w: anp.sum(anp.dot(anp.tanh(a @ w / 9), w) ** 2))(b)


def with_dask(a, b):
    import dask.array as da

    left, right = (da.from_array(x, chunks=48) for x in (a, b))
    return (left @ right + da.tensordot(left, right, 1)).compute(scheduler="synchronous")


@pytest.mark.parametrize("program", [with_opt_einsum, with_einops, with_autograd, with_dask])
def test_runs_unchanged_and_is_routed(program, rng):
    a, b = random(rng, (2, 96, 96), "f8")
    expected = program(a, b)
    with bridge.install():
        results = [program(a, b)]
        with bridge.profile() as seen:
            results.append(program(a, b))
    for result in results:
        np.testing.assert_allclose(result, expected, atol=1e-12 * abs(expected).max())
    large = [call for call in seen.calls if call.reason not in ("small", "empty")]
    assert {call.backend for call in large} == {"simd"}
