"""`bridge.random`: the generator itself, and the distributions."""

import math

import numpy as np
import pytest
from support import assert_matches, called_from_javascript, resident

import bridge
from bridge.random import default_rng

pytestmark = [
    pytest.mark.usefixtures("gpu"),
    pytest.mark.filterwarnings("error::bridge.FallbackWarning"),
]
COUNT = 40_000


def philox(counter, key):
    for _ in range(10):
        (a, b), (c, d) = (
            divmod(0xD2511F53 * counter[0], 2**32),
            divmod(0xCD9E8D57 * counter[2], 2**32),
        )
        counter = c ^ counter[1] ^ key[0], d, a ^ counter[3] ^ key[1], b
        key = (key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32
    return counter


def test_it_is_philox():
    # A known answer from Random123, the library of Philox's authors.
    assert philox((0,) * 4, (0, 0)) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    rng, key = default_rng(5), np.random.SeedSequence(5).generate_state(2).tolist()
    for draw in (1, 2):
        expected = [(philox((i, 0, draw, 0), key)[0] >> 8) / 2**24 for i in range(6)]
        assert rng.random((2, 3)).ravel().tolist() == expected


def assert_distributed(values, cumulative):
    """By the Kolmogorov-Smirnov test, at a level of about one in a million."""
    assert values.dtype == "f4"
    x = np.sort(values.numpy(), None).astype("f8")
    assert abs(cumulative(x) - np.arange(x.size) / x.size).max() < 2.7 / math.sqrt(x.size)


def test_floats():
    rng, bell = default_rng(0), np.vectorize(lambda x: (1 + math.erf(x / math.sqrt(2))) / 2)
    with resident():
        drawn = rng.random(COUNT), rng.uniform(-3, 5, COUNT), rng.standard_normal(COUNT)
        wide = rng.normal([[0], [10]], bridge.to_gpu([[1], [4]]), (2, COUNT))
    assert_distributed(drawn[0], lambda x: x)
    assert_distributed(drawn[1], lambda x: (x + 3) / 8)
    assert_distributed(drawn[2], bell)
    assert_distributed(wide[1], lambda x: bell((x - 10) / 4))
    series = [x.numpy() for x in (*drawn, wide[0])]
    assert abs(np.corrcoef([*series, np.roll(series[0], 1)]) - np.eye(5)).max() < 0.03
    assert (rng.random().shape, rng.normal().shape, rng.random(2, "f8").dtype) == ((), (), "f8")


@pytest.mark.parametrize("place", [float, np.float16, np.atleast_1d, bridge.to_gpu])
@pytest.mark.parametrize(("low", "high"), [(1000, 1001), (-1001, -1000), (7, 7)])
def test_uniform_never_draws_its_upper_bound(place, low, high):
    with resident():
        drawn = default_rng(0).uniform(place(low), place(high), 200_000)
    last = np.nextafter(np.float32(high), np.float32(low))
    assert (drawn.numpy().min(), drawn.numpy().max()) == (low, last)


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (0, 7, "i4"),
        (-(2**31), 2**31, "i4"),
        (0, 3 * 2**30, "u4"),
        (-128, 128, "i1"),
        (2**40, 2**40 + 7, "i8"),
    ],
)
def test_integers(low, high, dtype):
    x = default_rng(0).integers(low, high, COUNT, dtype).numpy()
    assert (x.dtype, x.min() >= low, x.max() < high) == (dtype, True, True)
    bins = min(high - low, 8)
    counts = np.bincount(((x.astype("i8") - low) * bins // (high - low)).astype("i4"))
    assert abs(counts - COUNT / bins).max() < 5 * math.sqrt(COUNT / bins)


def test_the_bounds_of_integers():
    rng = default_rng(0)
    assert rng.integers(9).dtype == "i4"
    assert set(rng.integers(2, size=99, endpoint=True).tolist()) == {0, 1, 2}
    assert rng.integers([0, 5], bridge.to_gpu([1, 6])).tolist() == [0, 5]


def test_permutations():
    rng, rows = default_rng(0), np.arange(12, dtype="f4").reshape(4, 3)
    order = rng.permutation(1000).numpy()
    assert (order.dtype, sorted(order)) == ("i4", list(range(1000)))
    assert abs(np.corrcoef(order, np.arange(1000))[0, 1]) < 0.15
    assert len({tuple(rng.permutation(3).tolist()) for _ in range(60)}) == 6
    shuffled = bridge.to_gpu(rows)
    rng.shuffle(shuffled)
    assert sorted(shuffled.tolist()) == rows.tolist() != shuffled.tolist()
    assert_matches(np.sort(rng.permutation(rows, axis=1)), rows)
    assert rng.permutation(0).shape == (0,)


async def test_a_seed_repeats_its_stream_and_jit_draws_afresh():
    def draws(rng, x):
        rng.shuffle(x)
        return np.concatenate(
            [x, rng.random(3), rng.normal(size=2), rng.integers(9, size=2).astype("f4")]
        )

    def stream(function, seed):
        rng, x = default_rng(seed), bridge.to_gpu(np.arange(5, dtype="f4"))
        return np.stack([function(rng, x) for _ in range(5)])

    fast = bridge.jit(draws)
    eager, replayed = (
        await called_from_javascript(lambda: stream(draws, 1)).read(),
        stream(fast, 1).numpy(),
    )
    np.testing.assert_allclose(replayed, eager, atol=1e-6)
    assert (
        len({*eager[:, 5], *stream(draws, 2)[:, 5].tolist(), *stream(draws, None)[:, 5].tolist()})
        == 15
    )


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("rng.random(-1)", ValueError, "size must have no negative"),
        ("rng.random(2**40)", MemoryError, "bytes"),
        ("rng.random(2, 'i4')", TypeError, "float32 or float64"),
        ("rng.normal(0, -1)", ValueError, "scale < 0"),
        ("rng.normal(0, G(-1)).item()", ValueError, "scale < 0"),
        ("rng.normal([0, 0], 1, 3)", ValueError, "shape"),
        ("rng.uniform(0, np.inf)", ValueError, "finite"),
        ("rng.uniform(1, 0)", ValueError, "0 or more"),
        ("rng.uniform(G(1), 0).item()", ValueError, "0 or more"),
        ("rng.random(2, 'f2')", TypeError, "float32 or float64"),
        ("rng.integers(3, 3)", ValueError, "low >= high"),
        ("rng.integers(G(0)).item()", ValueError, "low >= high"),
        ("rng.integers(2**31 + 1)", ValueError, "beyond int32"),
        ("rng.integers(2.5)", TypeError, "integers"),
        ("rng.shuffle([1, 2])", TypeError, "GPUArray"),
        ("bridge.random.default_rng(-1)", ValueError, "non-negative"),
    ],
)
def test_bad_arguments(source, error, message):
    with pytest.raises(error, match=message):
        eval(source, {"rng": default_rng(0), "G": bridge.to_gpu, "np": np, "bridge": bridge})
