"""sort, argsort and partition."""

import itertools

import numpy as np
import pytest
from support import assert_like_stock, awkward, layouts, on_our_loops, random

import bridge

DTYPES = "ilILqQfd"
LENGTHS = [200, 255, 256, 1000, 20_001]


def bits(x):
    return np.sort(x.view(f"u{x.itemsize}"), axis=None).tolist()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("share", [0, 0.1, 1])
def test_values_and_positions(dtype, share, rng):
    for length in LENGTHS:
        x = awkward(rng, (-(-2048 // length), length), dtype, share)
        result = on_our_loops("sort", np.sort, x)
        np.testing.assert_array_equal(result, np.sort(x))
        assert bits(result) == bits(x)
        positions, expected = on_our_loops("argsort", np.argsort, x), np.argsort(x, stable=True)
        assert_like_stock(positions, expected)
        np.testing.assert_array_equal(positions, expected)


def with_unlike_ties(rng, shape, dtype, share):
    """This share is zeros and NaNs, of either sign and with any payload."""
    x, width = random(rng, shape, dtype), 8 * np.dtype(dtype).itemsize
    words = random(rng, shape, f"u{width // 8}")
    nans = words | np.array(np.inf, dtype).view(words.dtype) | 1
    ties = np.where(rng.random(shape) < 0.5, nans, words >> width - 1 << width - 1)
    return np.where(rng.random(shape) < share, ties, x.view(words.dtype)).view(dtype)


@pytest.mark.parametrize("dtype", "fd")
@pytest.mark.parametrize("share", [0.002, 0.3, 1])
@pytest.mark.parametrize(
    "how", [{"kind": "stable"}, {"kind": "mergesort"}, {"stable": True}], ids=str
)
def test_a_stable_sort_keeps_the_order_of_zeros_and_of_nans(dtype, share, how, rng):
    for shape, axis in [(9000, 0), ((9, 300), 1), ((300, 9), 0)]:
        x = with_unlike_ties(rng, shape, dtype, share)
        for values in (x, abs(x), -abs(x), np.where(np.isnan(x), 1, x)):
            expected = np.sort(values, axis, **how).tobytes()
            assert on_our_loops("sort", np.sort, values, axis, **how).tobytes() == expected
            positions = on_our_loops("argsort", np.argsort, values, axis, **how)
            np.testing.assert_array_equal(positions, np.argsort(values, axis, **how))
        for view in layouts(x.copy()).values():
            view[...] = x
            on_our_loops("sort", view.sort, axis, **how)
            assert view.tobytes() == np.sort(x, axis, **how).tobytes()


@pytest.mark.parametrize("dtype", "fd")
def test_what_is_built_on_a_stable_sort_picks_the_same_ties(dtype, rng):
    x, y = with_unlike_ties(rng, (2, 3000), dtype, 0.3)
    for call in [
        lambda: np.unique(x, return_index=True),
        lambda: np.intersect1d(x, y, return_indices=True),
        lambda: [np.ma.sort(np.ma.masked_greater(x, 1), kind="stable").data],
    ]:
        found = on_our_loops("argsort", call)
        assert [part.tobytes() for part in found] == [part.tobytes() for part in call()]


@pytest.mark.parametrize("dtype", "iIqQ")
@pytest.mark.parametrize("span", [2, 2**11 + 1, 2**23, 2**31])
def test_long_runs_of_keys_in_a_narrow_range(dtype, span, rng):
    for least in (0, np.iinfo(dtype).min, np.iinfo(dtype).max - span):
        x = rng.integers(least, least + span, 9000, dtype)
        np.testing.assert_array_equal(on_our_loops("sort", np.sort, x), np.sort(x))


@pytest.mark.parametrize("dtype", "qd")
def test_positions_of_keys_that_differ_only_in_their_last_bits(dtype, rng):
    x = ((rng.integers(-2, 3, 5000, "q") << 61) + rng.integers(0, 9000, 5000)).view(dtype)
    expected = np.argsort(x, kind="stable")
    np.testing.assert_array_equal(on_our_loops("argsort", np.argsort, x, kind="stable"), expected)


@pytest.mark.parametrize("dtype", "fd")
def test_every_axis_and_layout(dtype, rng):
    values = awkward(rng, (210, 2, 205), dtype, 0.05)
    unaligned = np.empty(values.nbytes + 1, "u1")[1:].view(dtype).reshape(values.shape)
    unaligned[...] = values
    for x, axis in itertools.product([*layouts(values.copy()).values(), unaligned], [0, -1]):
        expected = np.argsort(x, axis, stable=True)
        positions = on_our_loops("argsort", x.argsort, axis)
        assert_like_stock(positions, expected)
        np.testing.assert_array_equal(positions, expected)
        x[...] = values
        on_our_loops("sort", x.sort, axis=axis)
        np.testing.assert_array_equal(x, np.sort(values, axis))
        x[...] = values


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_partition(dtype, share, rng):
    for length in LENGTHS:
        x = awkward(rng, (2 + 2048 // length, length), dtype, share)
        expected, many = np.sort(x), rng.integers(0, length, 20)
        for kth in (0, -1, length // 2, np.intp(7), [99, 3, 100, -1, 3], many[:3], many):
            result = on_our_loops("partition", np.partition, x, kth)
            for k in np.ravel(kth) % length:
                np.testing.assert_array_equal(result[:, k], expected[:, k])
                np.testing.assert_array_equal(np.sort(result[:, :k]), expected[:, :k])
            assert bits(result) == bits(x)


def test_what_is_built_on_them(rng):
    x = random(rng, (3, 1001), "d")
    for name, call in [
        ("partition", lambda: np.median(x, 1)),
        ("partition", lambda: np.percentile(x, [5, 50, 95])),
        ("sort", lambda: np.unique(x.round(1), return_counts=True)),
        ("argsort", lambda: np.unique(x.round(1), return_index=True)[1]),
    ]:
        np.testing.assert_array_equal(on_our_loops(name, call), call())


@pytest.mark.parametrize("dtype", "fd")
def test_patterns_that_quicksorts_dislike(dtype):
    ramp = np.arange(30_000, dtype=dtype)
    for x in (ramp, ramp[::-1], ramp % 2, ramp % 97, abs(ramp - 15_000), ramp * 0):
        with bridge.install():
            results = np.sort(x), np.argsort(x, stable=True), np.partition(x, 999)[999]
        expected = np.sort(x), np.argsort(x, stable=True), np.sort(x)[999]
        np.testing.assert_equal(results, expected)


def test_other_calls_get_numpys_answers_and_errors(rng):
    x = random(rng, 3000)
    frozen = np.broadcast_to(x, (2, 3000))
    calls = [
        lambda: frozen.sort(),
        lambda: np.sort(x, 1),
        lambda: np.sort(x, 2**70),
        lambda: np.sort(x, kind="bogus"),
        lambda: np.sort(x, kind="stable", stable=True),
        lambda: np.sort(x, order="name"),
        lambda: np.sort(x, descending=True).tolist(),
        lambda: x.copy().sort(0, axis=0),
        lambda: x.argsort(None).tolist(),
        lambda: np.sort(x.astype(">f4")).tolist(),
        lambda: type(x.view(np.recarray).argsort()),
        *(lambda k=k: np.partition(x, k).shape for k in (3000, -3001, 1.0, True, [], [[1]], "1")),
        lambda: np.partition(x, 1, kind="quick"),
    ]

    def outcome(call):
        try:
            return call()
        except Exception as error:
            return type(error), str(error)

    for call in calls:
        with bridge.install(), bridge.profile() as seen:
            result = outcome(call)
        assert (result, seen.loops) == (outcome(call), {})
