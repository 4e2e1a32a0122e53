"""On native CPython the package imports, and NumPy does the work."""

import asyncio

import numpy as np
import pytest

import bridge


def test_install_changes_nothing():
    a = np.random.default_rng(0).random((90, 90))
    expected = a @ a
    with bridge.install("webgpu", strict=True):
        assert not bridge.is_installed()
        assert np.array_equal(a @ a, expected)
    assert "not Pyodide" in str(asyncio.run(bridge.ready()))


def test_bridge_numpy_is_numpy():
    from bridge.numpy.linalg import norm

    import bridge.numpy as ours

    assert ours is np and norm is np.linalg.norm
    with bridge.default_device("auto"):
        assert type(ours.zeros(1)) is np.ndarray


def test_explicit_products_call_numpy():
    a = np.random.default_rng(0).random((300, 300), "f4")
    with bridge.profile() as seen:
        assert np.array_equal(bridge.dot(a, a), np.dot(a, a))
        assert np.array_equal(bridge.einsum("ij,kj", a, a), np.einsum("ij,kj", a, a))
        assert np.array_equal(bridge.tensordot(a, a, 1), np.tensordot(a, a, 1))
        assert np.array_equal(asyncio.run(bridge.aio.matmul(a, a)), a @ a)
    assert [call.backend for call in seen.calls] == ["numpy"] * 4


@pytest.mark.parametrize("backend", ["simd", "webgpu"])
def test_a_named_backend_is_unavailable(backend):
    a = np.ones((2, 2), "f4")
    with pytest.raises(bridge.BackendUnavailable, match="not Pyodide"):
        bridge.matmul(a, a, backend=backend)


def test_jit_simply_calls_the_function():
    x = np.ones(3)
    assert bridge.jit(lambda y: y)(x) is x
