"""HIPS autograd on Arrays, against itself on ndarrays."""

import importlib

import numpy as np
import pyodide_js
import pytest
from pyodide.ffi import run_sync
from support import assert_matches, fetched, placed, random, resident

import bridge
import bridge.adapters.autograd
from bridge.array.trees import mapped

run_sync(pyodide_js.loadPackage("autograd"))
autograd, anp, optimizers = map(
    importlib.import_module, ["autograd", "autograd.numpy", "autograd.misc.optimizers"]
)
pytestmark = pytest.mark.usefixtures("device")

# x has the shape (4, 5), and w has (5, 3).
SOURCES = [
    "anp.tanh(x @ w).mean(0)",
    "anp.dot(x, w) + anp.dot(x[0], w) * anp.dot(x[1], x[2])",
    "anp.einsum('ij,jk,lk->il', x, w, w) + anp.einsum('ij->i', x)[:, None]",
    "anp.tensordot(x, w, ([1], [0]))",
    "anp.stack([x, x * x], 1).reshape(-1) + anp.concatenate([x, x]).ravel()",
    "anp.array([x[0], w[:, 1]]) * anp.vstack([x[1], x[2]])",
    "x[[0, 0, 3]] * x[1:, ::-1] + x[anp.argmax(x, 0)[:3]]",
    "anp.where(x > 0, x, 0.1 * x).max(1) + anp.maximum(x, 0).sum(1) + anp.var(x, 1)",
    "anp.pad(x.T, 1, 'constant') ** 3",
    "anp.sort(x[0]) * anp.cumsum(x[1])",
    "anp.abs(anp.fft.rfft(x[:, :4])) + anp.real(anp.exp(1j * x[:, :3]))",
]


def on_the_device(tree):
    return mapped(tree, lambda x: placed(x) if isinstance(x, np.ndarray) else x)


def leaves(tree):
    return optimizers.flatten(tree)[0]


@pytest.fixture(scope="module")
def before():
    """What autograd gives as it comes."""
    given = random(np.random.default_rng(0), (4, 5)), random(np.random.default_rng(1), (5, 3))
    functions = {x: autograd.grad(eval(f"lambda x, w: anp.sum(anp.sin({x}))"), 0) for x in SOURCES}
    expected = {source: function(*given) for source, function in functions.items()}
    bridge.adapters.autograd.use()
    return given, functions, expected


@pytest.mark.parametrize("source", SOURCES)
def test_gradients(before, source):
    given, functions, expected = before
    unchanged = functions[source](*given)
    assert type(unchanged) is np.ndarray and unchanged.dtype == expected[source].dtype
    np.testing.assert_array_equal(unchanged, expected[source])
    with resident():
        result = functions[source](*map(placed, given))
    assert_matches(result, expected[source], 1e-4, 1e-5)


@pytest.mark.slow
def test_second_derivatives_and_forward_mode(before, rng):
    def function(x):
        return anp.sum(anp.tanh(anp.dot(x, x.T)) ** 2)

    x, v = random(rng, (2, 3, 3), "f8") / 2
    for operator in (
        lambda x, v: autograd.hessian_vector_product(function)(x, v),
        lambda x, v: autograd.make_jvp(anp.tanh)(x)(v)[1],
        lambda x, v: autograd.jacobian(lambda x: anp.dot(x, v)[0])(x),
        lambda x, v: autograd.grad(
            lambda x: anp.linalg.slogdet(x)[1] + anp.sum(anp.linalg.solve(x, v))
        )(x),
    ):
        assert_matches(operator(placed(x), placed(v)), operator(x, v), 1e-10, 1e-12)


def mlp(weights, x):
    return anp.dot(anp.maximum(anp.dot(x.reshape(len(x), -1), weights[0]), 0), weights[1])


def cnn(weights, x):
    windows = anp.stack([x[:, i : i + 4, j : j + 4] for i in range(3) for j in range(3)], -1)
    active = anp.tanh(anp.einsum("nhwk,ko->nhwo", windows, weights[0]))
    return active.reshape(len(x), 2, 2, 2, 2, -1).max((2, 4)).mean((1, 2)) @ weights[1]


def transformer(weights, x):
    tokens = weights["embedding"][anp.argmax(x, -1)]
    normal = (tokens - tokens.mean(-1, keepdims=True)) / anp.sqrt(
        tokens.var(-1, keepdims=True) + 1e-5
    )
    queries, keys, values = anp.split(normal @ weights["attention"], 3, -1)
    scores = anp.einsum("nid,njd->nij", queries, keys) / 2
    shares = anp.exp(scores - scores.max(-1, keepdims=True))
    return (tokens + shares / shares.sum(-1, keepdims=True) @ values)[:, -1] @ weights["head"]


MODELS = {
    mlp: [(36, 8), (8, 3)],
    cnn: [(9, 4), (4, 3)],
    transformer: {"embedding": (6, 4), "attention": (4, 12), "head": (4, 3)},
}


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_training_with_adam(before, model, rng):
    def loss(weights, x, targets):
        scores = model(weights, x)
        return -anp.mean(targets * (scores - anp.log(anp.exp(scores).sum(1, keepdims=True))))

    def trained(weights, *data):
        slopes = autograd.grad(lambda weights, _: loss(weights, *data))
        return optimizers.adam(slopes, weights, num_iters=5, step_size=0.05)

    shapes = MODELS[model]
    weights = [random(rng, x) / 2 for x in (shapes if type(shapes) is list else shapes.values())]
    weights = weights if type(shapes) is list else dict(zip(shapes, weights, strict=True))
    data = random(rng, (8, 6, 6)), np.eye(3, dtype="f4")[rng.integers(0, 3, 8)]
    expected = trained(weights, *data)
    with resident():
        result = leaves(trained(*on_the_device((weights, *data))))
    assert_matches(result, leaves(expected), 1e-3, 1e-4)
    assert loss(expected, *data) < 0.9 * loss(weights, *data)


@pytest.mark.only_on_gpu
def test_keeping_float32_keeps_the_gradients_so(before, rng):
    x = random(rng, (4, 5))
    slopes = autograd.grad(lambda x: anp.mean(anp.maximum(x, 0) ** 2))
    with bridge.keep_float32(arrays=True), resident() as seen:
        result = slopes(placed(x))
    assert result.dtype == "f4" and "float64" not in [call.reason for call in seen.calls]
    np.testing.assert_allclose(fetched(result), slopes(x), 1e-6)
