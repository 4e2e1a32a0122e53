"""Index arrays, masks and searches are NumPy's to the bit, with its errors and warnings."""

import itertools
import operator
from functools import partial

import numpy as np
import pytest
from support import assert_flat, awkward, check_like_stock, layouts, random

import bridge

ROWS = [("u1", ()), ("f2", ()), ("f4", ()), ("f8", ()), ("c16", ()), ("u1", (3,)), ("f4", (3,))]
ROWS += [("?", (7,)), ("f8", (2, 5))]
each_row = pytest.mark.parametrize(("dtype", "row"), ROWS)


def written(array, key, value):
    array = array.copy("K")
    array[key] = value
    return array


def keys_for(rng, length):
    indices = rng.integers(-length, length, 1300)
    yield from (indices.astype(dtype) for dtype in ("i2", "i4", "i8"))
    yield from ((indices % length).astype(dtype) for dtype in ("u1", "u4"))
    yield indices.astype(np.intp).reshape(13, 100)
    yield from (rng.random(length) < share for share in (0, 0.02, 0.5, 0.9))
    yield rng.choice(np.uint8([0, 2, 255]), length).view(bool)


@each_row
def test_reading_and_writing(dtype, row, rng):
    x = random(rng, (1111, *row), dtype)
    for key in keys_for(rng, len(x) - 1):
        for view in (x[1:], x[:0:-1]):
            check_like_stock(partial(operator.getitem, view, key), "getitem")
            for value in (random(rng, view[key].shape, dtype), x[0], 1, True)[
                : 4 - (dtype == "f2")
            ]:
                is_ours = dtype not in ("f2", "?") or type(value) is not int
                check_like_stock(partial(written, view, key, value), "setitem" if is_ours else None)


def test_several_axes(rng):
    x = random(rng, (70, 90, 3))
    mask, (i, j) = x[..., 0] > 0, rng.integers(-70, 70, (2, 999)).astype(np.intp)
    check_like_stock(lambda: x[i, j], "getitem")
    check_like_stock(lambda: x[1:, 1:][mask[1:, 1:].copy()], "getitem")
    keys = [
        mask,
        x > 0,
        (i, j),
        (i, j, j % 3),
        (i, j[:1]),
        (i, 0),
        (mask, 1),
        i[::2],
        mask.T.copy(),
    ]
    keys += [(i, ...), (slice(None), j), np.asfortranarray(mask), (i.reshape(27, -1).T,), ()]
    for view, key in itertools.product(layouts(x).values(), keys):
        check_like_stock(partial(operator.getitem, view, key))
        check_like_stock(partial(written, view, key, 0.1))


def test_faults_write_nothing(rng):
    x, good = np.arange(200, dtype="u1"), rng.integers(0, 200, 999)
    keys = [np.append(good, wrong) for wrong in (200, -201, 2**30)]
    keys += [good.astype(float), np.ones(201, bool), (good, good), np.ones((200, 1), bool)]
    for key in keys:
        check_like_stock(partial(operator.getitem, x, key))
        check_like_stock(partial(operator.setitem, x, key, 1))
        check_like_stock(partial(x.take, key))
    for value in (300, -1, np.nan, 1j, "a", x, 2**80):
        check_like_stock(partial(written, x, good, value))
    check_like_stock(partial(operator.setitem, np.broadcast_to(x, 200), good, 1))
    check_like_stock(partial(written, x, good + 2**32, 1))
    check_like_stock(partial(operator.delitem, x, good))
    assert x.tolist() == list(range(200))
    for dtype, value in itertools.product("efFq", [1e39, 2**200, 2**24 + 1, np.float64(0.1)]):
        check_like_stock(partial(written, x.astype(dtype), good, value))


def test_overlap_subclasses_and_other_dtypes(rng):
    order = rng.permutation(500).astype(np.intp)
    changes = [
        lambda x: operator.setitem(x, order, x),
        lambda x: operator.setitem(x, x, order[::-1].copy()),
        lambda x: np.add.at(x, order, x),
    ]
    for change in changes:
        check_like_stock(lambda: (change(x := order.copy()), x)[1])  # noqa: B023
    for x in (order.astype(">i4"), order.astype(object), order.astype("U3"), order.astype("m8[s]")):
        check_like_stock(partial(operator.getitem, x, order))
    with bridge.install():
        assert np.ma.array(order, mask=order % 2)[order].count() == 250
        assert_flat(lambda: (order[order], written(order, order, 1), order.repeat(2)), 200)


@each_row
def test_take_and_repeat(dtype, row, rng):
    x = random(rng, (6, 150, *row), dtype)
    indices, counts = rng.integers(-150, 150, (2, 400)).astype("i4"), rng.integers(0, 12, 150, "i4")
    counts[7] = 2000
    for axis in (None, 1):
        check_like_stock(partial(np.take, x, indices, axis), "take")
        check_like_stock(partial(np.repeat, x, 3, axis), "repeat")
    check_like_stock(partial(x.repeat, repeats=counts, axis=1), "repeat")
    for options in ({"axis": 0}, {"axis": 9}, {"mode": "wrap"}, {"axis": -1, "mode": "clip"}):
        check_like_stock(partial(x.take, indices, **options))
    for repeats in (0, -1, counts - 1, counts[1:], counts[:1], counts.astype("i8"), 2.5):
        check_like_stock(partial(x.repeat, repeats, 1))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8"])
def test_add_at(dtype, rng):
    def added(totals, key, terms):
        np.add.at(totals := totals.copy(), key, terms)
        return totals

    totals, (i, j) = random(rng, (9, 5), dtype), rng.integers(-5, 5, (2, 999))
    terms = random(rng, (999, 5), dtype)
    for case in [
        (totals, i, terms),
        (totals, (i, j), terms[:, 0].copy()),
        (totals[0], i, terms[0, 0]),
    ]:
        check_like_stock(partial(added, *case), "add.at")
    for other in (1, 0.1, True, 2**40, terms.astype("f8"), terms[0], terms[1:]):
        check_like_stock(partial(added, totals, i, other))
    check_like_stock(partial(added, totals, i + 9, terms))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(dtype, side, rng):
    for length in (2, 3, 64, 1001):
        values, keys = awkward(rng, length + 9, dtype), awkward(rng, (3, 433), dtype)
        ordered = np.sort(values[values == values])[:length]
        keys[0] = rng.choice(ordered, 433)
        check_like_stock(partial(np.searchsorted, ordered, keys, side), "searchsorted")
        for other in (values, np.sort(values), ordered.astype("f8")[::2]):
            check_like_stock(partial(np.searchsorted, other, keys, side))
    check_like_stock(partial(np.searchsorted, values, keys, side, values.argsort()))
    check_like_stock(partial(np.searchsorted, ordered, keys, "middle"))


def test_interp(rng):
    xs, ys = np.sort(rng.standard_normal(200).round(2)), rng.standard_normal(200)
    points = np.append(awkward(rng, 2000, "f8", 0.1), xs)
    for edges in ({}, {"left": -1, "right": np.nan}):
        check_like_stock(partial(np.interp, points, xs, ys, **edges), "interp")
    for case in [
        (np.sort(points), xs, ys),
        (points, ys, xs),
        (points, xs, awkward(rng, 200, "f8")),
    ]:
        check_like_stock(partial(np.interp, *case))
    check_like_stock(partial(np.interp, points, xs, ys[1:]))
    check_like_stock(partial(np.interp, points, xs, ys, period=1))


def test_histograms(rng):
    x = rng.standard_normal(70_000)
    for options in ({}, {"range": (-1, 1), "weights": x}, {"bins": np.sort(x[:50])}):
        check_like_stock(lambda: np.histogram(x, **options)[0])  # noqa: B023
    check_like_stock(lambda: np.histogram(x, 50)[0], "getitem")
