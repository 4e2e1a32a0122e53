"""Large draws continue NumPy's own streams, bit for bit."""

import sys

import numpy as np
import pytest
from support import check_like_stock

import bridge
from bridge.patch import draws, imports

SIZE = 20_001
INTEGERS = [(-3, 100, "i1"), (0, 256, "u1"), (5, 6, "i2"), (0, 60_000, "u2")]
INTEGERS += [(-9, 2**31, "i4"), (0, 2**32, "u4"), (-5, 1000, "i8"), (-(2**63), 2**62, "i8")]
INTEGERS += [(0, 2**64, "u8"), (0, 9, "i"), (0, 9, "I")]


def check_stream(make, draw, loop=None):
    """Odd draws before and after leave half a word, or one of two normal numbers, behind."""

    def run():
        rng = make(7)
        parts = [rng.standard_normal(), rng.bytes(4), draw(rng), draw(rng), rng.standard_normal()]
        facts = [(x.shape, x.dtype.char) for x in map(np.asarray, parts)]
        return facts, [np.asarray(x).tobytes() for x in [*parts, rng.bytes(12)]]

    check_like_stock(run, loop and f"random.{loop}")


@pytest.mark.parametrize(
    ("method", "arguments", "options"),
    [
        *((name, (SIZE,), {}) for name in ("random", "standard_normal")),
        *((name, ((3, SIZE),), {"dtype": "f4"}) for name in ("random", "standard_normal")),
        ("uniform", (-1, 2.5, SIZE), {}),
        ("normal", (), {"size": [SIZE], "scale": 3}),
        ("normal", (-0.0, 0.0, SIZE), {}),
        ("exponential", (0.2, SIZE), {}),
        ("integers", (9,), {"size": SIZE, "endpoint": True}),
        *(("integers", (low, high, SIZE, dtype), {}) for low, high, dtype in INTEGERS),
    ],
)
def test_default_rng(method, arguments, options):
    check_stream(np.random.default_rng, lambda x: getattr(x, method)(*arguments, **options), method)


@pytest.mark.parametrize(
    ("draw", "loop"),
    [
        (lambda x: x.rand(3, SIZE), "random_sample"),
        (lambda x: x.random(SIZE), "random_sample"),
        (lambda x: x.randn(SIZE), "standard_normal"),
        (lambda x: x.normal(1, 2, SIZE + 1), "normal"),
        (lambda x: x.uniform(3, 4, size=SIZE), "uniform"),
        (lambda x: x.randint(10, size=SIZE), "randint"),
        (lambda x: x.choice(10, SIZE), "randint"),
        *(
            (lambda x, case=case: x.randint(*case[:2], SIZE, case[2]), "randint")
            for case in INTEGERS
        ),
    ],
)
def test_the_legacy_functions(draw, loop):
    check_stream(np.random.RandomState, draw, loop)
    check_stream(lambda seed: np.random.seed(seed) or np.random, draw, loop)


@pytest.mark.parametrize(
    "draw",
    [
        lambda x: x.normal(np.arange(SIZE), 1, SIZE),
        lambda x: x.normal(0, -1, SIZE),
        lambda x: x.normal(np.nan, 1, SIZE),
        lambda x: x.uniform(2, 1, SIZE),
        lambda x: x.uniform(-1e308, 1e308, SIZE),
        lambda x: x.random(SIZE, out=np.empty(SIZE)),
        lambda x: x.random(SIZE, "f2"),
        lambda x: x.random(SIZE, ">f8"),
        lambda x: x.random((-SIZE, -1)),
        lambda x: x.random(SIZE, colour=1),
        lambda x: x.integers(0, 2, SIZE, bool),
        lambda x: x.integers(5, 5, SIZE),
        lambda x: x.integers(0, 257, SIZE, "u1"),
        lambda x: x.integers(0, 5.5, SIZE),
        lambda x: x.integers(0, 5, SIZE, int),
        lambda x: x.integers(0, 5, SIZE, None),
        lambda x: x.integers(0, 5, SIZE, float),
        lambda x: x.randint(0, 2**40, SIZE),
    ],
)
def test_other_calls_end_as_in_numpy(draw):
    for make in (np.random.default_rng, np.random.RandomState):
        check_stream(make, draw)


def test_other_generators_are_numpys():
    random = np.random
    for kind, bits in [(random.Generator, random.MT19937), (random.RandomState, random.PCG64)]:
        check_stream(lambda seed: kind(bits(seed)), lambda x: x.standard_normal(SIZE))  # noqa: B023


def test_a_numpy_with_another_stream_keeps_its_draws(monkeypatch):
    monkeypatch.setitem(draws.METHODS, "Generator.random", (draws.standard_normal, ()))
    draws.keeps_the_stream.cache_clear()
    expected = np.random.default_rng(0).random(SIZE)
    with bridge.install():
        assert (np.random.default_rng(0).random(SIZE) == expected).all()
        assert "another stream" in bridge.info().hooks["Generator.random"]
    draws.keeps_the_stream.cache_clear()


def test_waiting_for_an_import_leaves_nothing_behind(tmp_path, monkeypatch):
    (tmp_path / "awaited.py").write_text("value = 3")
    monkeypatch.syspath_prepend(tmp_path)
    finders, seen = list(sys.meta_path), []
    imports.when_imported("awaited", lambda: seen.append(sys.modules["awaited"].value))
    assert seen == []
    import awaited

    assert (seen, sys.meta_path) == ([3], finders)
    assert "exec_module" not in vars(awaited.__loader__)
    del sys.modules["awaited"]
