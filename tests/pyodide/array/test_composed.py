"""The functions that are written from others, on each device."""

import numpy as np
import pytest
from support import (
    assert_matches,
    check_resident,
    fetched,
    is_placed,
    outcome_of,
    placed,
    random,
)

import bridge

pytestmark = [
    pytest.mark.usefixtures("device"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

# x has three axes, h is x with NaN in it, and t is increasing.
OF_ANY_NUMBERS = [
    "np.kron(x[0], x[1, :2]), np.kron(t, x[0].T), np.kron(x[0, 0, 0], t)",
    "np.cross(x[..., :3], t[:3]), np.cross(x[:3], x[1:], axis=0), np.linalg.cross(t[:3], t[1:4])",
    "np.subtract.outer(t, x[0]), np.maximum.outer(t, 2), np.less.outer(np.ones(2), x[0, 0])",
    "[np.convolve(*pair, mode) for pair in [(t, t[:4]), (t[:3], t)] for mode in MODES]",
    "[np.correlate(*pair, m) for pair in [(x[0, 0], t[:4]), (t[:2], x[0, 0])] for m in MODES]",
    "np.cov(x[0]), np.cov(x[0], x[1], False, ddof=0), np.cov(t), np.corrcoef(x[0])",
    "np.corrcoef(t, t), np.corrcoef(t)",
    "*np.gradient(x), np.gradient(x, 0.5, axis=1, edge_order=2), *np.gradient(x[0], 2, 3)",
    "np.linspace(x[0], 3, 7), *np.linspace(0, t, 4, False, True, axis=1), np.column_stack([t, t])",
    "*np.meshgrid(t, x[0, 0], [1, 2]), *np.meshgrid(t, t, indexing='ij', sparse=True)",
    "np.nansum(h), np.nansum(h, 1, keepdims=True), np.nanprod(h, 0), np.nancumsum(h, axis=2)",
    "np.nanmean(h, 0), np.nanvar(h, 1, ddof=4), np.nanstd(h), np.nancumprod(h, 0)",
    "np.average(x, 0), np.average(x, 2, t), np.average(x, weights=abs(x), keepdims=True)",
]
OF_REAL_NUMBERS = [
    "*np.histogram(x), *np.histogram(x, 5, (-1, 1), True), *np.histogram(0 * t, 3)",
    "*np.histogram(h, t - 3, weights=x), *np.histogram(x, [-9, 0, 0, 9])",
    "np.interp(3 * h, t, x[0, 0]), np.interp(t, t, t), np.interp(x, [1], [2], -1, 7)",
    "np.interp(2.5, t, t * 1j), np.interp(9 * x, t, x[0, 0], period=4.5)",
    "np.gradient(x, t, axis=2), np.gradient(x, t, axis=-1, edge_order=2), np.ptp(x, 1)",
    "np.median(x), np.median(h, 1), np.median(x, (0, 2), keepdims=True), np.nanmedian(h, 0)",
    "np.percentile(x, 30), np.percentile(h, [0, 50, 99, 100], 1), np.quantile(x, t / 99, 0)",
    "np.nanquantile(h, [0.1, 0.7], 0, keepdims=True), np.nanpercentile(h, 45)",
    "[np.quantile(x, [0.3, 0.5], 2, method=name) for name in ('lower', 'hazen', 'midpoint')]",
    "np.nanmin(h, 0), np.nanmax(h), np.nanargmax(h, 2), np.nanargmin(h)",
    "np.nansum(a=h), np.nanmax(h, out=None), *np.average(x, np.int64(2), t, True)",
    "np.gradient(h[0, 0], np.arange(6)), np.gradient(h[1, 2], np.arange(6.0))",
    "np.ptp(x), np.linspace(t, -9, 5, dtype=int)",
]
CASES = [
    pytest.param(source, dtype, marks=[] if dtype == "f4" else pytest.mark.slow)
    for source in OF_ANY_NUMBERS + OF_REAL_NUMBERS
    for dtype in ["f4", "f8", "i4", *["c8"] * (source in OF_ANY_NUMBERS)]
]


@pytest.mark.parametrize(("source", "dtype"), CASES)
def test_like_numpy(source, dtype, rng):
    x = (3 * random(rng, (4, 5, 6), "f8" if dtype == "i4" else dtype)).astype(dtype)
    h, t = x.copy(), np.array([1, 2, 4, 5, 8, 9], dtype)
    if dtype != "i4":
        h[:, 0, 0] = h[1, 2, 3] = h[0, :3, 1] = np.nan
    function = eval(f"lambda x, h, t: ({source})", {"np": np, "MODES": ["full", "same", "valid"]})
    eps = np.finfo(np.result_type(dtype, 1.0)).eps
    check_resident(function, x, h, t, rtol=30 * eps, atol=100 * eps)


def test_infinities():
    x = np.array([1, np.inf, np.inf, 2, -np.inf], "f4")
    places = np.arange(5, dtype="f4")
    check_resident(lambda x, t: np.interp(np.append(t, t + 0.5), t, x), x, places)
    check_resident(lambda x: (np.convolve(x[:1].repeat(7), x[:2]), np.median(x[:3])), x)


def test_a_whole_rank_beside_infinity():
    check_resident(lambda x: np.quantile(x, 1), np.float32([1, 2, np.inf]))


def test_a_count_may_be_on_the_device():
    x, count = np.float32([1, 2, 4]), placed(3)
    assert_matches(np.histogram(placed(x), count)[0], np.histogram(x, 3)[0])
    assert_matches(np.linspace(placed(x), 5, count), np.linspace(x, 5, 3))


def test_verdicts_are_pythons_bools():
    x = placed([1, 2, np.nan])
    verdicts = np.allclose(x, x), np.allclose(x, x + 1e-9, equal_nan=True), np.array_equal(x, x[:2])
    assert (*verdicts, np.array_equal(x, x, True)) == (False, True, False, True)
    assert {type(verdict) for verdict in verdicts} == {bool}


def test_counts_that_are_an_array():
    x, counts = np.arange(6.0).reshape(2, 3), np.array([2, 0, 3])
    with bridge.profile() as seen:
        assert_matches(np.repeat(placed(x), placed(counts), 1), np.repeat(x, counts, 1))
        assert_matches(np.repeat(placed(x), placed(2)), np.repeat(x, 2))
    assert "fallback" not in [call.reason for call in seen.calls]


def test_a_list_of_arrays_is_stacked_on_their_device():
    def program(x):
        return (bridge.numpy if is_placed(x) else np).array(
            [[x[0], 2 * x[1]], [[1, 2], x[0]]], "f4"
        )

    check_resident(program, np.eye(2))
    large = placed(2**60 + 1, "i8")
    assert bridge.numpy.array([large, 1.5], "i8").tolist() == [2**60 + 1, 1]
    assert_matches(bridge.numpy.array([placed(1.0), None], "f4"), np.float32([1, np.nan]))


BAD = [
    "np.histogram(x * np.inf)[0]",
    "np.histogram(x, x[::-1])[0]",
    "np.histogram(x, 0)",
    "np.histogram(1 + x / 2**24)[0]",
    "np.nanmean(x, dtype='i4')",
    "np.average(x[None], 2, x)",
    "np.histogram(x, 3, (1, 0))",
    "np.percentile(x, 101)",
    "np.quantile(x, x)",
    "np.median(x, 1)",
    "np.nanargmax(x * np.nan)",
    "np.average(x, weights=0 * x)",
    "np.interp(x, x, x[:2])",
    "np.gradient(x[:1])",
    "np.convolve(x, x[:0])",
    "np.cross(x, x)",
    "np.meshgrid(x, indexing='yx')",
    "np.repeat(x, -x.astype(int))",
]


@pytest.mark.parametrize("source", BAD)
def test_bad_input_raises_what_numpy_does(source):
    function, x = eval(f"lambda x: {source}"), np.arange(1, 5, dtype="f4")
    (expected, _), _ = outcome_of(lambda: function(x))
    with pytest.raises(expected):
        fetched(function(placed(x)))
