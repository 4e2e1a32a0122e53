"""Indexing, order and the composed functions, on seeded random arrays, all on the GPU."""

import numpy as np
import pytest
from numpy import linalg
from numpy.lib.stride_tricks import sliding_window_view
from support import (
    assert_matches,
    awkward,
    called_from_javascript,
    check_resident,
    layouts,
    placed,
    random,
)

import bridge

pytestmark = pytest.mark.usefixtures("device")
NAMES = {"np": np, "linalg": linalg, "windows": sliding_window_view}


def drawn(request, count):
    """Generators, each with a shape of three axes."""
    cases, seed = (request.config.getoption(name) for name in ("cases", "seed"))
    for case in range(count * cases // 1500):
        rng = np.random.default_rng([seed, case, *request.node.name.encode()])
        yield rng, tuple(rng.integers(2, 7, 3).tolist())


def through_a_view(source, rng):
    """x and y are the operands, i is an index for x's first axis, and m is a mask of x's shape."""
    key = tuple(rng.choice([slice(None), slice(None, None, -1)], 3))

    def program(x, y, i, m):
        names = NAMES | {"x": x[key], "y": y, "i": i, "m": m}
        *statements, last = source.split("; ")
        exec("\n".join(statements), names)
        return eval(f"({last})", names)

    return program


def operands(rng, shape, dtype, make=random):
    index = rng.integers(-shape[0], shape[0], 9).astype(rng.choice(["i4", "i8"]))
    return make(rng, shape, dtype), make(rng, shape, dtype), index, rng.random(shape) < 0.5


# These give NumPy's very bits.
MOVING = [
    "x[i, i % x.shape[1]] = y[0, 0]; x",
    "np.take_along_axis(x, (m * 1)[:, :1], 1), np.take_along_axis(x, i, None)",
    "np.put_along_axis(x, m * 1, y, -1); x",
    "x[:, m[0]] = 1; x[m[:, 0, 0]] = y[0]; x[m] = 0; x",
    "np.sort(x), np.sort(x, 0), np.sort(x, None), np.argsort(x, 1, stable=True)",
    "x.sort(0); x",
    "np.searchsorted(np.sort(y, None), x), np.sort(x, None).searchsorted(x, 'right')",
    "np.searchsorted(y[0, 0], y[0, 0, 0], sorter=np.argsort(y[0, 0]))",
    "windows(x, 2, 1), windows(x, (2, 2), (0, -1))",
    "np.tile(x, 2), np.tile(x[0], (2, 1, 0, 3)), np.append(x, y), np.append(x, y, 1)",
    "np.roll(x, 3), np.roll(x, (1, -9), (0, 2)), np.roll(x, 1, (1, 1))",
    "np.triu(x), np.tril(x, -1), np.triu(x[0, 0], 1), np.diag(x[0, 0], -2), np.diag(x[0], 1)",
    "*np.unstack(x, axis=1), *np.broadcast_arrays(x[0], y[:, :1])",
    "y.view('u1'), y[1:].view('u1').view(y.dtype), x.view(), x.view(f'u{x.itemsize}')",
    "np.count_nonzero(x, 0), np.count_nonzero(x * m, (0, 2), keepdims=True)",
]


@pytest.mark.parametrize("source", MOVING)
def test_moving_and_comparing(source, request):
    dtypes = ["f4", "u1", "i8", "f8", "f2", "?", "i4"]
    for number, (rng, shape) in enumerate(drawn(request, 4)):
        dtype = dtypes[(number + 2 * MOVING.index(source)) % 7] if number else "f4"
        dtype = "i2" if "x * m" in source and dtype == "f8" else dtype
        make = random if dtype == "?" or "x * m" in source else awkward
        check_resident(through_a_view(source, rng), *operands(rng, shape, dtype, make))


COMPUTING = [
    "x[i] -= y[0]; x[i[:2], :, 0] *= 2; x",
    "np.add.at(x, i, y[0]); np.add.at(x, (slice(None), i % 2, i % 2), 1); np.add.at(x, 0, 2); x",
    "np.maximum.at(x, (i[:, None], ..., i % 2), y[0, :, 0]); np.subtract.at(x, [0, 0], y[1]); x",
    "x.cumsum(), x.cumsum(0), np.cumprod(x, -1), np.maximum.accumulate(x, 1), m.cumsum(1)",
    "np.cumulative_sum(x, axis=1, include_initial=True), np.cumulative_prod(x[0, 0])",
    "np.diff(x), np.diff(x, 2, 0, y[:1], y[0, 0, 0]), np.diff(m, axis=1), np.diff(x, 9)",
    "x.sum(0, where=m), x.prod(where=m[0], axis=-1, initial=2), x.max(1, initial=0, where=m)",
    "np.all(x > 0, 2, where=m), m.any(where=~m), np.add.reduce(x, (0, 1), where=m, keepdims=True)",
    "np.vecdot(x, y[0]), linalg.vecdot(x, y, axis=0), np.vdot(x, y), np.matvec(x, y[0, 0])",
    "np.vecmat(y[..., 0], x), linalg.matmul(x, y.mT), linalg.outer(x[0, 0], y[0, :, 0])",
    "linalg.tensordot(x, y, axes=3), linalg.trace(x, offset=1), linalg.diagonal(x)",
    "s = linalg.matrix_transpose(x[:, :2, :2]); [linalg.matrix_power(s, n) for n in (0, 1, 2, 5)]",
    "np.einsum('cij,hwcij->hw', y[:, :2, :2], windows(x.transpose(1, 2, 0), (2, 2), (0, 1)))",
]
OF_FLOATS = [
    "x[i] /= 2; x",
    "m[0] = True; x.mean(0, where=m), x.var(0, where=m), np.std(x, where=m, correction=1)",
    "x.round(), np.round(x * 99, -1), np.around(x, 2), *np.modf(x * 9), *np.frexp(x)",
    "np.isclose(x, x + y * 1e-5), np.isclose(x, y, 0.5, 0.1), np.isclose(x, 0.5, atol=0.5)",
    "[linalg.norm(x, order, -1) for order in (None, 0, 1, 2, 3, np.inf, -np.inf, 0.5)]",
    "[linalg.norm(x[0], order, None, True) for order in (None, 'fro', 1, -1, np.inf, -np.inf)]",
    "linalg.norm(x), linalg.vector_norm(x, axis=(0, 2), ord=1), linalg.matrix_norm(x, ord=1)",
]


@pytest.mark.parametrize("source", COMPUTING + OF_FLOATS)
def test_computing(source, request):
    dtypes = ["f4"] if source in OF_FLOATS else ["f4", "i4", "f4", "u1"]
    for number, (rng, shape) in enumerate(drawn(request, 4)):
        inputs = operands(rng, shape, dtypes[number % len(dtypes)])
        check_resident(through_a_view(source, rng), *inputs, rtol=2e-5, atol=2e-5)


@pytest.mark.parametrize("source", [*MOVING, *COMPUTING, *OF_FLOATS])
@pytest.mark.only_on_gpu
async def test_under_jit_and_without_jspi(source, rng):
    """The second size has the calls traced, and the later ones try those traces."""
    program = through_a_view(source, rng)
    fast = bridge.jit(program)
    for shape in [(3, 4, 5), (4, 5, 6), (4, 5, 6), (5, 6, 7), (4, 4, 4)]:
        inputs = operands(np.random.default_rng(rng.integers(99)), shape, "f4")
        inputs = *inputs[:2], inputs[2].astype("i4"), inputs[3]
        resident = list(map(placed, inputs))
        results, expected = called_from_javascript(lambda x=resident: fast(*x)), program(*inputs)
        if type(expected) not in (list, tuple):
            results, expected = [results], [expected]
        for ours, theirs in zip(results, expected, strict=True):
            assert_matches(ours, theirs, 2e-5, 2e-5)


WAITING = [
    "x[m], x[m[:, 0, 0]], x[:, m[0]], x[m[:, :, 0], -1], x[m & ~m]",
    "x[m] = y[m]; x[~m] *= 2; x[0, :, m[0, 0]] = y[0, :, 0]; x",
    "*np.nonzero(m), *(x * m).nonzero(), *np.where(m[0]), np.flatnonzero(m), np.argwhere(m)",
    "np.add.at(x, m, 1); x",
    "np.bincount(abs(i)), np.bincount(m.ravel() * 1, minlength=4), np.bincount(i[:0])",
]


@pytest.mark.parametrize("source", WAITING)
def test_those_that_read_a_count(source, request, device):
    for rng, shape in drawn(request, 3):
        program, inputs = through_a_view(source, rng), operands(rng, shape, "f4")
        inputs = *inputs[:2], inputs[2].astype("i4"), inputs[3]
        resident = list(map(placed, inputs))
        with bridge.profile() as seen:
            results = program(*resident)
        expected = program(*inputs)
        assert not seen.calls
        for ours, theirs in zip(results, expected, strict=True):
            assert_matches(ours, theirs)
    if device == "wasm":
        return
    with pytest.raises(bridge.BackendUnavailable, match="must"):
        called_from_javascript(lambda: program(*resident))


def test_a_mask_on_the_heap_needs_no_waiting(rng):
    x, mask = random(rng, (4, 5)), rng.random((4, 5)) < 0.5
    check_resident(lambda x: (x[mask], x[:, mask[0].tolist()]), x)


@pytest.mark.only_on_gpu
def test_bincount_with_weights_and_bad_input(rng):
    bins, weights = rng.integers(0, 5, 3000, "i8"), rng.random(3000, "f4")
    with bridge.keep_float32(arrays=True):
        counts = np.bincount(placed(bins), weights)
    assert_matches(counts, np.bincount(bins.astype("i4"), weights).astype("f4"), 1e-6)
    for bad in (-1, 2**32):
        with pytest.raises(ValueError, match="from 0 to"):
            np.bincount(placed(np.array([0, bad], "i8")))


@pytest.mark.parametrize("length", [1, 2, 15, 16, 17, 255, 257, 4097, 70_001])
def test_long_axes(length, rng):
    shape = (length, 3) if length < 5000 else (length,)
    x, whole = awkward(rng, shape, "f4"), rng.integers(-9, 9, shape, "i4")
    check_resident(
        lambda x, y: (x.argsort(0, stable=True), y.argsort(0, stable=True), y.cumsum(0)), x, whole
    )


@pytest.mark.parametrize("kth", [0, -2, [1, 7]])
def test_partitions(kth, rng):
    x = awkward(rng, (3, 9), "f4")
    g, in_place = placed(x), placed(x)
    in_place.partition(kth)
    for result in (np.partition(g, kth), np.take_along_axis(g, g.argpartition(kth), 1), in_place):
        np.testing.assert_array_equal(result.numpy()[:, kth], np.partition(x, kth)[:, kth])
        np.testing.assert_array_equal(np.sort(result.numpy()), np.sort(x))


def test_nan_and_inf_are_replaced_and_compared():
    x = np.array([np.nan, np.inf, -np.inf, 1, -0.0], "f4")

    def program(x):
        close = [np.isclose(x[:, None], x, equal_nan=both) for both in (False, True)]
        found = np.nan_to_num(x), np.nan_to_num(x, nan=np.inf, posinf=2), np.nan_to_num(x[0])
        return *close, *found, np.fmax(x, x[::-1]), np.nan_to_num(x, copy=False, neginf=-3), x

    check_resident(program, x)
    check_resident(program, x.astype("f2"))


def test_a_window_is_a_view(rng):
    for layout in layouts(random(rng, (4, 5))).values():
        g = placed(layout)
        windows = sliding_window_view(g, (2, 3))
        g += 1
        assert_matches(windows, sliding_window_view(layout + 1, (2, 3)))
    with pytest.raises(ValueError, match="read-only"):
        windows[0] = 0


def test_empty_arrays():
    def program(x):
        np.add.at(x, [], 1)
        return (
            np.sort(x),
            np.argsort(x, 0),
            x.cumsum(0),
            np.roll(x, 1, 0),
            np.searchsorted(x[:, 0], 1),
        )

    check_resident(program, np.zeros((0, 3), "f4"))


@pytest.mark.filterwarnings("ignore::bridge.FallbackWarning")
@pytest.mark.parametrize(
    "source",
    "x[m[:2]]; x[:, m]; x.sort(5); np.sort(x, kind='bad'); np.partition(x, 4); x.cumsum(2); "
    "np.take_along_axis(x, m, 0); np.take_along_axis(x, m[0] * 1, 0); np.roll(x, 1, 2); "
    "np.searchsorted(x, 1); np.searchsorted(x[0], 1, 'up'); np.diag(x[None]); np.diff(x, -1); "
    "x.T.view('f8'); x[:, :3].view('f8'); x.max(where=m); x.sum(where=m[:2]); x.sum(where=x); "
    "windows(x, (4, 1)); np.vecdot(x, x[:, :1]); linalg.norm(x, 7); linalg.norm(x[0], 'fro'); "
    "linalg.matrix_power(x, 2); linalg.matrix_power(x[:, :3], 0.5); np.add.at(x, [3], 1); "
    "np.tile(x, -1); np.append(x, x[0], 0); np.bincount(x[0]); np.where(m, x)".split("; "),
)
def test_bad_arguments_raise_what_numpy_does(source):
    raised = []
    for place in (np.asarray, placed):
        x = place(np.ones((3, 4), "f4"))
        with pytest.raises((ValueError, TypeError, IndexError)) as caught:
            eval(source, NAMES | {"x": x, "m": x > 0})
        raised.append(caught.type)
    assert raised[0] is raised[1]


@pytest.mark.only_on_gpu
def test_add_at_with_a_bad_index_on_the_gpu_changes_nothing():
    g = placed(np.ones(3, "f4"))
    np.add.at(g, placed([0, 0, 3]), 1)
    with pytest.raises(IndexError, match="out of bounds"):
        g.numpy()
    assert g.tolist() == [1, 1, 1]
