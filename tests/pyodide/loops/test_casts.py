"""Conversions between dtypes are NumPy's to the bit, with its errors and warnings."""

from functools import partial

import numpy as np
import pytest
from support import awkward, check_like_stock, random

REALS = "?bBhHiIlLqQfd"


def bits_of(array):
    return np.ascontiguousarray(array).view("u1")


@pytest.mark.parametrize("source", REALS + "e")
def test_every_pair(source, rng):
    odd = random(rng, 9001, source) if source == "?" else awkward(rng, 9001, source)
    small = rng.uniform(0, 127, 9001).astype(source)
    wide = (rng.standard_normal(9001) * 2.0 ** rng.integers(0, 70, 9001)).astype("d")
    for target in REALS + "eFD":
        is_ours = np.dtype(source) != target and (
            "e" not in (source, target) or {source, target} & {*"fd"}
        )
        check_like_stock(partial(small.astype, target), "astype" if is_ours else None)
        check_like_stock(partial(odd.astype, target))
        if source in "fd" and target in "bBhHiIlLqQ":
            limits = np.iinfo(target)
            edges = np.array([limits.min, limits.max, limits.min - 1, limits.max + 1], source)
            for values in (wide.clip(limits.min * 0.99, limits.max * 0.99), *edges, -0.9):
                check_like_stock(partial(np.resize(values, 2000).astype(source).astype, target))


def test_every_float16():
    halves = np.arange(2**16, dtype="u2").view("e")
    for target in "fd":
        for part in (halves, halves[np.isfinite(halves)]):
            check_like_stock(lambda: bits_of(part.astype(target)), "astype")  # noqa: B023


@pytest.mark.parametrize("source", "fd")
def test_rounding_to_float16_beside_every_tie(source):
    halves = np.arange(2**16, dtype="u2").view("e")
    exact = np.sort(halves[np.isfinite(halves)]).astype(source)
    ties = (exact[1:] + exact[:-1]) / 2
    for values in (exact, ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties)):
        check_like_stock(partial(values.astype, "e"), "astype")
    for odd in (65520, 1e-9, np.nan, np.inf):
        with np.errstate(all="warn"):
            check_like_stock(partial(np.full(2000, odd, source).astype, "e"))


def test_complex_numbers_and_bools_of_any_byte(rng):
    for source, target in ("FD", "DF"):
        z = awkward(rng, 9002, source.lower()).view(source)
        check_like_stock(lambda: z.astype(target).view(target.lower()), "astype")  # noqa: B023
    check_like_stock(partial(random(rng, 2000, "u1").view(bool).astype, "f"), "astype")


def test_casts_within_other_calls(rng):
    x = random(rng, 30_000, "u1")

    def onto_itself():
        values = np.arange(5000, dtype="i4")
        values.astype("f8")
        values.view("f4")[:-1] = values[1:]
        return values

    check_like_stock(lambda: x / 255, "astype")
    check_like_stock(onto_itself)
    for values in (x, x // 2):
        check_like_stock(partial(values.astype, "i1", casting="same_value"))
