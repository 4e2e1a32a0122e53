"""Which operations share a dispatch."""

import numpy as np
import pytest
from support import assert_matches, check_resident, random, spied

import bridge
from bridge.devices.webgpu.products.schedule import UNMEASURED, Scheduler
from examples.transformers.layers import gelu, layer_norm


@pytest.fixture(autouse=True)
def _a_fixed_pace(schedule_by):
    """A GPU that was busy when it was measured has its work cut into more dispatches."""
    schedule_by(Scheduler(UNMEASURED))


def softmax(x, axis=-1):
    odds = np.exp(x - x.max(axis, keepdims=True))
    return odds / odds.sum(axis, keepdims=True)


def with_joined_row(x, w, b):
    x[3] = np.concatenate([b[:10] * 2, -b[10:]])
    return x


def with_written_product(x, w, b):
    x[:, 5:] = w[:20] @ w[:, :25]
    return x


def stepped(x, w, b):
    x -= 0.1 * (w[:20] @ w)
    return x


PROGRAMS = {
    "a chain": (1, lambda x, w, b: gelu(x * 3 + b)),
    "through views": (1, lambda x, w, b: (x * 2).T[::-1, 1:].reshape(5, 6, 19) + 1),
    "around a sum": (1, lambda x, w, b: np.sqrt((x * x).mean(0) + 1) * b),
    "softmax": (1, lambda x, w, b: softmax(x / 8 + b)),
    "softmax down columns": (1, lambda x, w, b: softmax(x, 0)),
    "layer norm": (1, lambda x, w, b: layer_norm(x + 1, {"n.weight": b, "n.bias": b}, "n", 1e-5)),
    "standardising": (1, lambda x, w, b: (x - x.mean(1)[:, None]) / x.std(1)[:, None]),
    "argmax": (1, lambda x, w, b: (x * b).argmax(1)),
    "after a product": (1, lambda x, w, b: gelu(x @ w + b)),
    "after a thin product": (1, lambda x, w, b: (x[:3] @ w > b).T.copy()),
    "two matrix-vector products": (1, lambda x, w, b: np.tanh(b @ w) * (w @ b) + b),
    "a gather": (1, lambda x, w, b: w[(b > 0).astype("i4")] * 2 + b),
    "a product into a slice": (1, with_written_product),
    "a step in place": (1, stepped),
    "a join into a slice": (2, with_joined_row),
    "not what a product would redo": (2, lambda x, w, b: np.exp(b) @ w),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_dispatches(name, rng):
    count, program = PROGRAMS[name]
    hosts = [random(rng, shape) for shape in [(20, 30), (30, 30), (30,)]]
    resident = list(map(bridge.to_gpu, hosts))
    with spied() as seen:
        result = np.asarray(program(*resident))
    np.testing.assert_allclose(result, program(*hosts), 1e-4, 1e-5, strict=True)
    assert seen["dispatches"] == count


@pytest.mark.parametrize("sizes", [(130, 40, 70), (2, 9, 300), (12, 5000, 50)], ids=str)
def test_what_follows_each_kind_of_product(sizes, rng):
    m, k, n = sizes
    a, b, c = (random(rng, x) for x in [(2, m, k), (k, n), (n,)])
    check_resident(lambda a, b, c: (abs(a @ b) + c).astype("f2"), a, b, c, rtol=2e-3, atol=2e-3)


def test_a_value_that_is_computed_twice_has_the_same_bits(rng):
    x, y = (random(rng, (50, 40)) * 1e6 for _ in range(2))

    def program(x, y):
        z = x * y + x
        return (z == z.max(1, keepdims=True)).sum(1), softmax(x * y).max(1)

    check_resident(program, x, y)


@pytest.mark.parametrize("dtype", ["f4", "f2"])
@pytest.mark.parametrize(
    "sources",
    [
        "(a + b) - a, a * b / b, a - a, (a * b) - (a * b), a * 0, a * (b > 0)",
        "a * b + c, a * b + a * c, (a + 3) + 0.1, a * 3 * 0.1, a / a, np.sqrt(a) ** 2",
    ],
)
def test_fusion_keeps_the_order_of_operations(dtype, sources, rng):
    def program(a, b, c, row):
        # Choosing among them puts them all in one kernel.
        chosen = a
        for number, source in enumerate(sources.split(", ")):
            result = eval(source, {"np": np, "a": a, "b": b, "c": c})
            chosen = np.where(row == number, result, chosen)
        return chosen

    a, b, c = random(rng, (3, 300), dtype)
    a[:4], b[:4] = [min(1e8, float(np.finfo(dtype).max) / 2), np.nan, np.inf, np.inf], [1, 1, 1, -1]
    with spied() as seen:
        check_resident(program, a, b, c, np.arange(6, dtype="i4")[:, None])
    assert seen["dispatches"] == 1


def test_what_follows_a_product_or_a_sum_keeps_its_order():
    big, eye = np.full((20, 20), 1e8, "f4"), np.eye(20, dtype="f4")
    check_resident(lambda a, b: ((b @ b + a) - a, (b.sum(1) + a[0]) - a[0]), big, eye)


@pytest.mark.parametrize("dtype", ["f2", "i1"])
@pytest.mark.parametrize("order", "CF")
def test_a_matrix_vector_product_reads_narrow_weights_as_they_lie(gpu, dtype, order, rng):
    x, w = random(rng, 300), random(rng, (300, 300), dtype)
    g, h = bridge.to_gpu(x), bridge.to_gpu(w)
    w, h = (w, h) if order == "C" else (w.T, h.T)
    bridge.gpu_pool.clear()
    with spied() as seen:
        assert_matches(g @ h, x @ w, 1e-4, 1e-2)
    assert seen["dispatches"] == 1
    assert bridge.gpu_pool.nbytes < w.nbytes


def test_sizes_and_scalars_are_not_part_of_a_shader(rng):
    def program(x):
        return gelu(x + x[0] * len(x)), (x * 2).sum(-1), x.argmax(), x @ x.T

    for shape in [(20, 30), (3, 60_000)]:
        check_resident(program, random(rng, shape), rtol=1e-4, atol=1e-3)
    with spied() as seen:
        for shape in [(7, 9), (300, 3), (5, 40_000)]:
            check_resident(program, random(rng, shape), rtol=1e-4, atol=1e-3)
    assert seen["pipelines"] == 0


def test_dispatches_share_submits():
    g = bridge.to_gpu(np.eye(8, dtype="f4"))
    (g @ g).numpy()
    with spied() as seen:
        for _ in range(100):
            g = g @ g
        assert np.array_equal(g.numpy(), np.eye(8))
    assert seen["dispatches"] == 100
    assert seen["submits"] <= 5


def test_a_long_loop_compiles_few_shaders():
    x = bridge.to_gpu(np.arange(4, dtype="i4"))
    with spied() as seen:
        for step in range(2000):
            x = x + step
        assert x.numpy().tolist() == [1999000 + i for i in range(4)]
    assert seen["pipelines"] <= 6


def test_a_call_beyond_the_limits_of_one_kernel(rng):
    def program(x, *indices):
        x[indices] = x[indices] + 1
        return x

    indices = [rng.integers(2, size=5).astype(x) for x in ["i8", "i4", "u1"] * 3]
    check_resident(program, random(rng, (2,) * 9), *indices)


@pytest.mark.parametrize("dtype", ["i1", "f2", "i8"])
def test_a_step_in_place_is_one_kernel_at_any_width(dtype):
    host = np.arange(11, dtype=dtype)
    x = bridge.to_gpu(host)
    for key in (..., slice(1, None, 3)):
        with spied() as seen:
            x[key] *= 3
            host[key] *= 3
            assert_matches(x, host)
        assert seen["dispatches"] == 1
