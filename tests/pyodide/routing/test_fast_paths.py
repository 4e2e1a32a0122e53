"""The routes that C and the cache of decisions take, and that watching them changes nothing."""

import contextlib
import itertools

import numpy as np
import pytest
from support import (
    NUMPY_WARNS,
    assert_accurate,
    assert_like_stock,
    our_python,
    random,
    routes,
    spied,
    warnings_of,
)

import bridge
from tests import drawing

PRODUCTS = {
    "matmul": np.matmul,
    "dot": np.dot,
    "ndarray.dot": lambda a, b: a.dot(b),
    "inner": lambda a, b: np.inner(a, b.T),
    "einsum": lambda a, b: np.einsum("ij,jk", a, b),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_min_flops_is_the_edge(name, rng):
    a, product = random(rng, (10, 900)), PRODUCTS[name]
    expected, flops = product(a, a.T), 2 * 10 * 900 * 10
    for min_flops, backend in [(flops, "simd"), (flops + 1, "numpy")]:
        with bridge.install(min_flops=min_flops), bridge.profile() as seen:
            assert np.array_equal(product(a, a.T), expected) == (backend == "numpy")
        assert seen.calls[0].backend == backend


@pytest.mark.parametrize("dtype", "ilfdFD")
def test_small_and_middling_calls_never_enter_python(dtype, rng):
    shapes = [((30, 40), (40, 20)), ((70,), (70, 30)), ((30, 70), (70,)), ((2000,), (2000,))]
    cases = [(function, *pair) for function in (np.matmul, np.dot) for pair in shapes]
    cases += [(np.matmul, (5, 9, 40), (40, 20)), (np.matmul, (5, 9, 40), (5, 40, 20))]
    tiny = np.ones((4, 4), dtype)
    for (function, *pair), order in itertools.product(cases, "CF"):
        a, b = (np.asarray(random(rng, shape, dtype), order=order) for shape in pair)
        with bridge.install("simd"), bridge.profile() as seen, our_python() as entered:
            result = function(a, b)
            squares = [product(tiny, tiny) for product in PRODUCTS.values()]
        assert entered == [] and all((square == 4).all() for square in squares)
        assert routes(seen) == [("simd", "requested")] + [("numpy", "small")] * len(PRODUCTS)
        assert (seen.calls[0].shapes, seen.calls[0].dtype) == (tuple(pair), dtype)
        assert_like_stock(result, function(a, b))
        assert_accurate(result, function, a, b, depth=a.shape[-1])


def test_a_call_that_needs_a_plan_enters_python_and_its_repeat_skips_the_router():
    a = np.ones((61, 67), "f2")
    with bridge.install("simd"), bridge.profile() as seen:
        with our_python() as first:
            a @ a.T
        with our_python() as again:
            a @ a.T
    assert "Router.decide" in first
    assert again
    assert "Router.decide" not in again
    assert seen.calls[0][:-1] == seen.calls[1][:-1]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_flops": 40},
        {"backend": "simd", "min_flops": 0},
        {"backend": "simd", "min_flops": 40, "verify": True},
        {"backend": "numpy"},
    ],
    ids=str,
)
def test_a_profile_changes_neither_the_route_nor_the_bits(options):
    """The route shows in the functions that are entered."""
    steps = {
        "Router.decide",
        "Router.carry_out",
        "execute",
        "entry_for.<locals>.multiply",
        "Simd.run",
    }

    def run(seed, watcher):
        call = drawing.draw(seed)
        with watcher, our_python() as entered:
            outcome = drawing.outcome(call)
        return outcome, [name for name in entered if name in steps]

    with bridge.install(**options):
        for seed in range(250):
            run(seed, contextlib.nullcontext())
            plain, watched = run(seed, contextlib.nullcontext()), run(seed, bridge.profile())
            assert plain[1:] == watched[1:], seed
            drawing.assert_same(plain[0], watched[0], seed)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8"])
@pytest.mark.parametrize("sizes", [(3, 3, 3), (2, 900, 2), (9, 200, 9), (40, 300, 40), (200,) * 3])
def test_a_profile_lists_the_route_that_the_bits_show(dtype, sizes, rng):
    a, b = random(rng, sizes[:2], dtype), random(rng, sizes[1:], dtype)
    for name, product in PRODUCTS.items():
        with bridge.install(suspend=False):
            unwatched = product(a, b)
            with bridge.profile() as seen:
                assert product(a, b).tobytes() == unwatched.tobytes()
        (call,) = seen.calls
        if call.backend == "simd":
            assert np.array_equal(unwatched, bridge.matmul(a, b, backend="simd")), name
        else:
            assert np.array_equal(unwatched, product(a, b)), name


def test_a_profile_does_not_stop_a_resident_product_from_being_replayed(gpu):
    g = bridge.to_gpu(np.ones((9, 9), "f4"))
    (g @ g).numpy()
    with our_python() as plain:
        g @ g
    with bridge.profile() as seen, our_python() as watched:
        result = g @ g
    assert "Graph.append" in plain and "Graph.append" in watched
    assert not {"_learn", "_steps"} & {*plain, *watched}
    assert "_product" not in plain + watched
    assert routes(seen) == [("webgpu", "resident")]
    assert (result.numpy() == 9).all()


def test_calls_on_other_things_than_plain_arrays_are_listed_too():
    class Wrapped:
        shape = (40, 40)

        def __array__(self, dtype=None, copy=None):
            return np.ones(self.shape)

    x = np.ones((2, 2), np.dtype("f4", metadata={"owner": object()}))
    with bridge.install(), bridge.profile() as seen:
        np.dot([[1, 2]], [[3], [4]])
        np.einsum(x, [0, 1], x, [1, 2])
        np.matmul(Wrapped(), Wrapped())
        np.dot(a=x, b=x)
        np.dot(2, x), np.einsum("ii", x)
    assert [(call.reason, call.shapes[0], call.dtype.metadata) for call in seen.calls] == [
        ("small", (1, 2), None),
        ("small", (2, 2), None),
        ("inner-loop", (40, 40), None),
        ("small", (2, 2), None),
    ]


@pytest.mark.parametrize("dtype", ["f2", "f4", "i", "l", ">f4", np.dtype("f4", metadata={"a": 1})])
def test_a_repeated_call_gives_what_the_first_did(dtype, rng):
    calls = [
        lambda a, b: np.einsum("ij,kj->ki", a, b),
        lambda a, b: np.einsum("ij,ij", a, b),
        lambda a, b: np.einsum("ij,ij->ij", a, b),
        lambda a, b: np.inner(a, b),
        lambda a, b: a @ b.T.astype("f8"),
    ]
    for call, backend in itertools.product(calls, ["auto", "simd"]):
        pairs = [rng.integers(-2, 3, (2, 9, 40)).astype(dtype) for _ in range(2)]
        pairs.append([x.T.copy().T for x in pairs[0]])
        with bridge.install(backend, min_flops=1):
            results = [call(*pair) for pair in pairs]
        for result, pair in zip(results, pairs, strict=True):
            assert_like_stock(result, call(*pair))
            assert np.array_equal(result, call(*pair))


def test_a_repeated_call_still_warns_and_follows_a_new_policy():
    a = np.full((50, 50), 300, "f2")
    with bridge.install("simd"):
        for _ in range(2):
            issued = [warning[:2] for warning in warnings_of(lambda: a @ a)]
            assert issued == [(RuntimeWarning, "overflow encountered in matmul")] * NUMPY_WARNS
        with bridge.install("webgpu", strict=True), pytest.raises(bridge.BackendUnavailable):
            a @ a


@pytest.mark.parametrize(
    ("left", "right", "route"),
    [
        ((600, 2, 3), (600, 3, 2), ("numpy", "thin")),
        ((2, 5000), (5000, 2), ("numpy", "thin")),
        ((5000,), (5000,), ("simd", "fastest")),
        ((300, 1), (1, 300), ("simd", "fastest")),
        ((5000, 3), (3, 3), ("simd", "fastest")),
    ],
)
def test_auto_leaves_numpy_what_it_does_as_fast(left, right, route):
    a, b = np.ones(left, "f4"), np.ones(right, "f4")
    with bridge.install(), bridge.profile() as seen:
        assert (a @ b == left[-1]).all()
        assert (bridge.matmul(a, b) == left[-1]).all()
    assert routes(seen) == [route] * 2


def test_nested_blocks_keep_small_calls_out_of_python():
    a = np.ones((30, 30))
    with bridge.install("numpy"), bridge.install("simd"), bridge.profile() as seen:
        with our_python() as entered:
            a @ a
    assert (entered, routes(seen)) == ([], [("simd", "requested")])


def test_stats_and_info_change_nothing(gpu):
    g = bridge.to_gpu(np.ones(1000, "f4"))
    before = bridge.stats()["gpu_bytes_live"]
    result = g.sum()
    with spied() as seen:
        assert bridge.stats()["gpu_bytes_live"] > before >= 4000
        bridge.info()
    assert (seen["submits"], seen["pipelines"], seen["buffers"]) == (0, 0, 0)
    assert result.item() == 1000


def test_a_repeated_call_is_not_planned_again(rng):
    """And one that differs in any way is."""
    a, b = (rng.integers(-3, 4, (6, 40, 40)).astype("f4") for _ in range(2))
    thin = np.ones((70_000, 1), "f8"), np.ones((1, 1), "f4")
    calls = [
        lambda: np.einsum("bij,bjk->bik", a, b),
        lambda: np.einsum("bij,bkj->bik", a, b),
        lambda: np.einsum("bij,bjk->bik", a, b.mT),
        lambda: np.einsum("bij,bjk->bik", a[:5], b[:5]),
        lambda: np.einsum("bij,bjk->bik", a, b.view("i4") >> 28),
        lambda: np.inner(a, b[0]),
        lambda: np.dot(a, b[0]),
        lambda: np.matmul(*thin),
        lambda: np.matmul(a.astype("i8"), b.astype("i8")),
    ]
    expected = [call() for call in calls]
    with bridge.install(min_flops=99_999), bridge.profile() as seen:
        for is_repeat in (False, True):
            for call, value in zip(calls, expected, strict=True):
                with our_python() as entered:
                    result = call()
                assert np.array_equal(result, value)
                assert ("Router.decide" in entered) != is_repeat
    assert routes(seen)[: len(calls)] == routes(seen)[len(calls) :]
    assert [backend for backend, _ in routes(seen)[-3:]] == ["simd", "numpy", "numpy"]
