"""GPUArray's operations against NumPy's, each without leaving the GPU."""

import itertools
import operator

import numpy as np
import pytest
from support import (
    assert_accurate,
    assert_matches,
    check_resident,
    is_placed,
    layouts,
    moved,
    placed,
    random,
    resident,
)

import bridge
from bridge.devices.webgpu.kernels.elements import kind_of
from bridge.devices.webgpu.kernels.formulas import OPERATIONS

pytestmark = pytest.mark.usefixtures("device")
COMPUTED = ["f4", "f2", "i4", "u4", "?"]
STORED = [*COMPUTED, "i1", "u1", "i2", "u2", "i8", "u8", "f8", "c8", "c16", "g", "G"]
# A few units in the last place.
RTOL = {"f4": 6e-7, "f2": 1e-3}


@pytest.mark.parametrize("dtype", STORED)
def test_every_dtype_is_stored_and_moved_bit_for_bit(dtype, rng):
    size = np.dtype(dtype).itemsize
    array = rng.integers(0, 2 if dtype == "?" else 256, 35 * size, "u1").view(dtype).reshape(5, 7)

    def rearranged(x):
        y = np.concatenate([x[::-1, 1::2], x.T[:5, :2]], axis=1)[[3, 0, -1]]
        y[1:, 2] = x[4, 5:]
        return np.pad(y, 1)

    for layout in layouts(array).values():
        assert placed(layout).numpy().tobytes() == array.tobytes()
    with resident():
        result = rearranged(placed(array))
    assert result.dtype == array.dtype
    assert result.numpy().tobytes() == rearranged(array).tobytes()


@pytest.mark.only_on_gpu
def test_three_bytes_travel_once_each_way():
    with moved() as change:
        assert placed(np.ones(3, "u1")).numpy().tolist() == [1, 1, 1]
    assert (change["bytes_uploaded"], change["bytes_downloaded"], change["bytes_copied"]) == (
        3,
        3,
        0,
    )


def _samples(dtype, rng):
    edges = np.array([0, 1, -1, 2, -2, 7, -7, 31, 32, 33, -(2**31), 2**31 - 1]).astype(dtype)
    return np.concatenate([edges, random(rng, 9, dtype)])


@pytest.mark.parametrize("dtype", ["i4", "u4", "?", "i1", "u2", "i8", "u8"])
def test_every_ufunc_of_integers(dtype, rng):
    kind, x = kind_of(np.dtype(dtype)), _samples(dtype, rng)
    names = {name for name, served in OPERATIONS if served == kind or "logical" in name}
    for name in sorted(names):
        ufunc = getattr(np, name)
        inputs = [x[:, None], x][-ufunc.nin :]
        if name == "power" and kind in "iI":
            inputs[1] = x[x >= 0]
        with np.errstate(all="ignore"):
            expected = ufunc(*inputs)
        with resident():
            result = ufunc(*map(placed, inputs))
        assert result.dtype == expected.dtype, name
        np.testing.assert_array_equal(result.numpy(), expected, name)


def test_results_that_must_be_exact(rng):
    a, b = np.arange(-300, 300, dtype="f4")[:, None], np.arange(1, 200, dtype="f4")
    check_resident(lambda a, b: (a * b / b, a // b, a % -b, a**2, a[50:-50] ** 3, (-b) ** 0), a, b)
    x = (rng.standard_normal(500) * 10.0 ** rng.integers(-10, 30, 500)).astype("f4")
    check_resident(lambda x, y: (x % y, np.fmod(x, y)), x, x[::-1])
    check_resident(lambda x: np.tanh(x * 1e30), x[abs(x) < 1e8])


def test_nan_and_inf_are_found_by_their_bits():
    x = np.array([[1, np.nan, 3], [-np.inf, 2, np.inf]], "f4")
    check_resident(
        lambda x: (np.isnan(x), np.isinf(x), x == x, x != x, x < 2, np.maximum(x, 2), x.max(1)), x
    )
    check_resident(lambda x: (x.argmax(1), x.argmin(), x.astype(bool), np.exp(x[1, :1])), x)
    check_resident(lambda x: np.isnan(x**0.5), np.array([-2, 2], "f4"))


def test_float16_rounds_as_in_numpy(rng):
    every = np.arange(1 << 16, dtype="u2").view("f2")
    check_resident(lambda x: x.astype("f4"), every)
    finite = every[np.isfinite(every)].astype("f4")
    midpoints = (finite[1:] + finite[:-1]) / 2
    check_resident(
        lambda x: x.astype("f2"), np.concatenate([midpoints, midpoints * 1.0000002, finite * 2])
    )
    check_resident(lambda a, b: (a * b + a) - b, *random(rng, (2, 999), "f2"))


@pytest.mark.parametrize("source", [*COMPUTED, "u1", "i2"])
def test_astype(source):
    x = np.array([0, 1, 2.75, 100, 127]).astype(source)
    signed = x if np.dtype(source).kind in "ub" else np.concatenate([x, -x])
    check_resident(lambda x: [x.astype(t) for t in ("f4", "f2", "i4", "?", "i1", "i2")], signed)
    check_resident(lambda x: [x.astype(t) for t in ("u4", "u1")], x)
    with pytest.raises(TypeError, match="safe"):
        placed(np.ones(2, "f4")).astype("i4", casting="safe")


def test_promotion_and_mixing_with_ndarrays(rng):
    f, h, i = random(rng, (3, 4)), random(rng, 4, "f2"), np.arange(4, dtype="i4")
    check_resident(lambda x: (x + h, h * x, 2 - x, x * np.float32(3), x * (f > 0), x + True), f)
    check_resident(lambda x: (x + f, x * 2.5, np.add(x, 1, dtype="f4")), h)
    check_resident(lambda x: (x + 1, x > -(2**40), x == 2**40, [1, 2, 3, 4] - x, ~(x > 1)), i)
    check_resident(lambda x: (x * np.float32(0.5), x + i), np.arange(4, dtype="u1"))
    with pytest.raises(OverflowError):
        placed(i) + 2**40
    with pytest.raises(ValueError, match=r"broadcast together with shapes \(3,4\) \(3,\)"):
        placed(f) + f[:, 0]
    with pytest.raises(TypeError, match="subtract"):
        placed(f > 0) - (f > 0)


def test_where_and_clip(rng):
    x, i = random(rng, (5, 6)), np.arange(6, dtype="i4")
    check_resident(
        lambda x, i: (np.where(x > 0, x, 0), np.where(i, -1.5, x), np.where(x, i, 7)), x, i
    )
    check_resident(
        lambda x: (np.clip(x, -1, 1), x.clip(0), np.clip(x, None, x[0]), x.clip(1, 0)), x
    )


@pytest.mark.parametrize("dtype", COMPUTED)
def test_reductions_over_every_set_of_axes(dtype, rng):
    x = random(rng, (3, 70, 5), dtype)
    every = [None, -1, *(c for n in range(4) for c in itertools.combinations(range(3), n))]
    names = ["sum", "max", "min", "any", "all", *(["mean", "var", "std"] * (dtype[0] == "f"))]
    for name, axis in itertools.product(names, every):
        with resident():
            result = getattr(placed(x), name)(axis=axis, keepdims=axis == -1)
        wide = x.astype("f8") if dtype[0] == "f" else x
        exact = getattr(wide, name)(axis=axis, keepdims=axis == -1)
        expected = exact.astype(getattr(x, name)(axis=axis).dtype)
        assert_matches(result, expected, RTOL.get(dtype, 0), 1e-5)
    check_resident(
        lambda x: [f(x, axis) for f in (np.argmax, np.argmin) for axis in (None, 0, 1, 2)], x
    )


@pytest.mark.only_on_gpu
@pytest.mark.parametrize("shape", [(1, 300_001), (70_001, 3), (1025, 513), (257, 2), (2, 255)])
def test_long_reductions_keep_their_digits(shape, rng):
    x = rng.random(shape, "f4") + 100
    for axis in (None, 0, 1):
        g = placed(x)
        assert_matches(g.sum(axis), x.sum(axis, "f8").astype("f4"), 1e-6)
        assert_matches(g.var(axis), x.var(axis, "f8").astype("f4"), 1e-4, 1e-8)
        assert_matches(np.floor(g * 9).argmax(axis), np.floor(x * 9).argmax(axis))


def test_empty_arrays():
    x = np.zeros((0, 3), "f4")
    check_resident(lambda x: (x + 1, x.sum(0), x.max(1), x.T @ x, x @ x.T, x.prod(), x[:, [1]]), x)
    check_resident(
        lambda x: (np.concatenate([x, np.ones((1, 3), "f4")]), np.pad(x, 1), x.reshape(3, 0)), x
    )
    with pytest.raises(ValueError, match="zero-size"):
        placed(x).max(0)
    with pytest.raises(np.exceptions.AxisError):
        placed(x).sum(2)


PRODUCTS = [
    (operator.matmul, [(9, 21), (21, 19)]),
    (operator.matmul, [(21,), (21,)]),
    (operator.matmul, [(35, 21), (21,)]),
    (operator.matmul, [(21,), (2, 21, 35)]),
    (operator.matmul, [(2, 1, 9, 21), (3, 21, 19)]),
    (lambda a, b: a[::-1, ::2] @ b.T[1::2], [(9, 42), (19, 42)]),
    (lambda a, b: a.dot(b), [(2, 9, 21), (21, 4)]),
    (np.inner, [(2, 9, 21), (3, 5, 21)]),
    (np.outer, [(2, 9), (5,)]),
    (lambda a, b: np.tensordot(a, b, [(0, 2), (2, 1)]), [(4, 9, 5), (7, 5, 4)]),
    (lambda a, b: np.einsum("bhqd,bhkd->bhqk", a, b), [(2, 3, 9, 21), (2, 3, 11, 21)]),
    (lambda a, b: np.einsum("aibj,jcid->dacb", a, b), [(3, 4, 5, 5), (5, 2, 4, 7)]),
    (lambda a, b: np.einsum("iij,...j,j", a, b, b[0]), [(4, 4, 5), (3, 5)]),
    (lambda a, b: np.einsum("ij->j", a) + np.trace(b), [(7, 3), (4, 4)]),
    (lambda a, b: np.linalg.multi_dot([a, b, a]), [(5, 4), (4, 5)]),
]


@pytest.mark.parametrize("dtype", COMPUTED)
def test_products(dtype, rng, device):
    for function, shapes in PRODUCTS[: 13 if dtype in ("?", "f2") else None]:
        a, b = (random(rng, shape, dtype) for shape in shapes)
        with resident():
            results = [function(placed(a), right) for right in (b, placed(b))]
        for result in results:
            assert is_placed(result) and result.dtype == function(a, b).dtype
            if device == "gpu":
                assert_accurate(result, function, a, b, depth=21)
            else:
                with bridge.install("simd"):
                    assert_matches(result, function(a, b))


@pytest.mark.only_on_gpu
def test_products_are_listed_and_checked(rng):
    g = placed(random(rng, (3, 4)))
    with bridge.install(strict=True), bridge.profile() as seen:
        g @ g.T, np.ones(3, "f4") @ g, bridge.dot(g, g.T)
    assert [(call.backend, call.reason) for call in seen.calls] == [("webgpu", "resident")] * 3
    with pytest.raises(ValueError, match="mismatch in its core dimension"):
        g @ g
    with pytest.raises(ValueError, match="subscripts"):
        np.einsum("ijk,jk", g, g)


def test_joining_splitting_and_padding(rng):
    a, b = random(rng, (4, 6)), random(rng, (4, 6), "f2")
    check_resident(
        lambda x, y: [
            np.concatenate([x, y, a], -1),
            np.concatenate([x, y], None),
            np.stack([x, x + 1], 1),
            np.vstack([x, x[0]]),
            np.hstack([x[0], y[1]]),
            *np.split(x, 3, axis=1),
            *np.array_split(y, [1, 9]),
            np.pad(x, ((1, 2), (0, 3)), constant_values=((1, 2), (3, 4))),
            *(np.pad(x, (2, 7), mode) for mode in ("edge", "reflect", "symmetric", "wrap")),
            np.zeros_like(x, "i8"),
            np.full_like(x, 2.5, shape=3),
        ],
        a,
        b,
    )
    with pytest.raises(ValueError, match="must match exactly"):
        np.concatenate([placed(a), a.T])


def test_gathers(rng):
    x, rows = random(rng, (5, 6, 7)), np.array([[4, 0], [-1, 2]])
    for dtype in ("i4", "i8", "i1"):
        check_resident(
            lambda x, i: [
                x[i],
                x[:, i, 2:],
                x[i, :, i[0]],
                x[1, ..., i],
                x[None, ::-1, i, i.T],
                x[i[0, 0]],
                x[[1, 2], [3, 4]],
                x[[]],
                np.take(x, i, axis=-1),
                x.take(i),
            ],
            x,
            rows.astype(dtype),
        )


@pytest.mark.only_on_gpu
@pytest.mark.parametrize(
    "index", [np.int32(5), np.int32(-6), np.int64(2**32), np.uint32(2**32 - 1)]
)
def test_a_gather_out_of_bounds(index):
    g, indices = placed(np.arange(5, dtype="f4")), np.array([0, index], index.dtype)
    with pytest.raises(IndexError, match=f"index {index} is out of bounds for axis 0 with size 5"):
        g[indices]
    gathered = g[placed(indices)]
    derived = (gathered + 1).sum()
    for spoiled in (g, gathered, derived, gathered):
        with pytest.raises(IndexError, match="out of bounds for axis 0 with size 5"):
            spoiled.numpy()
    assert g.numpy().tolist() == [0, 1, 2, 3, 4]


def test_integers_to_negative_powers():
    g = placed(np.array([2, -1], "i4"))
    with pytest.raises(ValueError, match="negative integer powers"):
        g**-1
    with pytest.raises(ValueError, match="negative integer powers"):
        (g**g).numpy()


@pytest.mark.parametrize("function", [np.sin, np.cos])
def test_sine_and_cosine_over_the_whole_range(function, rng):
    sizes = 10 ** rng.uniform(-30, 38, 3000)
    near_zeros = np.arange(1, 2000) * np.pi / 2
    x = np.concatenate([sizes, -sizes, near_zeros, rng.uniform(-9, 9, 3000), [0]]).astype("f4")
    expected = function(x.astype("f8")).astype("f4")
    np.testing.assert_array_max_ulp(function(placed(x)).numpy(), expected, 3)
    check_resident(function, np.array([np.inf, -np.inf, np.nan], "f4"))


@pytest.mark.parametrize("dtype", ["f4", "u1", "c16"])
def test_repeat(dtype, rng):
    def program(x):
        along = [np.repeat(x, count, axis) for count in (0, 1, [3]) for axis in (None, 0, -1)]
        return *along, x.T.repeat([2, 0, 1], 0), x[0, 0, ...].repeat(2), x[:0].repeat(2, 0)

    check_resident(program, random(rng, (2, 3), dtype))
    for repeats in (-1, [1, 2], [-1, 1, 1]):
        with pytest.raises(ValueError, match=r"negative|broadcast|< 0"):
            np.repeat(placed(np.ones(3, dtype)), repeats)


@pytest.mark.parametrize("dtype", ["f4", "?", "u1", "f2", "i8", "c16"])
@pytest.mark.parametrize("place", [np.asarray, placed])
def test_writes_through_index_arrays(dtype, place, rng):
    rows, cols = rng.integers(-4, 4, (2, 300))

    def program(x, values):
        i, j = (place(y) if isinstance(x, bridge.GPUArray) else y for y in (rows, cols))
        results = []
        for key, value in [
            ((i, j), values),
            ((i, slice(1, None), j), values[:, :4]),
            ((..., i[0]), 1),
            ((i[:3, None], 2, j[:2]), values[0, :2]),
            ((None, slice(None, None, -1), j[:5]), x[:, ::-1]),
            (i[:0], 0),
        ]:
            x[key] = value
            results.append(x.copy())
        return results

    check_resident(program, random(rng, (4, 5, 6), dtype), random(rng, (300, 6), dtype))


@pytest.mark.only_on_gpu
@pytest.mark.parametrize("index", [3, [0, -4], [[0], [9]]], ids=str)
def test_a_write_that_is_out_of_bounds_changes_nothing(index):
    g = placed(np.arange(3, dtype="f4"))
    g[placed(index)] = 7
    with pytest.raises(IndexError, match="axis 0 with size 3"):
        g.numpy()
    assert g.tolist() == [0, 1, 2]


def test_a_bad_index_is_reported_even_if_its_element_is_not_used():
    g, index = placed(np.ones(3, "f4")), placed([0, 5])
    for use in (lambda: g[index][:1] + 1, lambda: (g[index], g)[1]):
        with pytest.raises(IndexError):
            use().numpy()
