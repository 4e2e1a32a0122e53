"""Calls on many rows of two to four numbers run down the columns, and give NumPy's bits."""

import itertools
from functools import partial

import numpy as np
import pytest
from support import awkward, check_like_stock, layouts, outcome_of, random

import bridge

ROWS = 12_300
each_width = pytest.mark.parametrize("width", [2, 3, 4])


def runs_of_loops(call):
    with bridge.install(), bridge.profile() as seen:
        call()
    return sum(loop.calls for loop in seen.loops.values())


@each_width
@pytest.mark.parametrize("dtype", ["f4", "f8", "u1", "i8"])
def test_broadcasting(width, dtype, rng):
    x, few = awkward(rng, (ROWS, width), dtype), awkward(rng, (5, width), dtype)
    cases = [
        (x, x[:, :1]),
        (x[:, None], few),
        (np.tile(x, (9, 1)), np.tile(x, (9, 1))[:, :1]),
        (few[:, None], x),
        (x[:120], x[:120, None]),
        (x, x[0]),
    ]
    cases += [(view, 2) for view in layouts(x).values()] + [(x[:, :1], 0.5 * few[0])]
    for ufunc, operands in itertools.product([np.subtract, np.maximum, np.less, np.divide], cases):
        check_like_stock(partial(ufunc, *operands))
    if dtype[0] == "f":
        assert 0 < runs_of_loops(lambda: x[:, None] / few) < 200


def test_outputs(rng):
    start = random(rng, (3 * ROWS, 4), "f8")
    changes = [
        lambda x: np.multiply(part := x[:, :3], start[:, :1], out=part),
        lambda x: np.multiply(x, x[:, :1], out=x),
        lambda x: np.negative(x[:-1, :3], x[1:, :3]),
        lambda x: np.add(start, start[:, :1], out=x, where=start > 0),
        lambda x: np.add(start, start[:, :1], out=x.view("f4")[:, :4]),
        lambda x: np.add(start, start[:, :1], out=x.view("i8")),
        lambda x: np.add(start, start[:, :1], out=np.broadcast_to(x, x.shape)),
        lambda x: np.add(start, start[:, :1], out=x[1:]),
        lambda x: np.add(start, start[1:, :1], out=x),
        lambda x: np.add(start.astype("u1")[:, :3], 999),
    ]
    for change in changes:
        check_like_stock(lambda: (change(x := start.copy()), x)[1])  # noqa: B023
    with bridge.install():
        assert np.add(start, start[:, :1], out=(out := start.copy())) is out
        assert type(np.ma.array(start) + start[:, :1]) is np.ma.MaskedArray


@each_width
@pytest.mark.parametrize("dtype", ["f4", "f8", "u1", "i4", "?", "c16", "f2"])
@pytest.mark.parametrize("name", ["sum", "prod", "max", "min", "any", "all", "mean"])
def test_reductions(name, width, dtype, rng):
    shape = (41, 101, width)
    x = random(rng, shape, dtype) if dtype in ("?", "c16") else awkward(rng, shape, dtype, 0.0005)
    zeros = rng.choice([0.0, -0.0, -0.0], shape).astype(dtype)
    for array in (x, x.reshape(-1, width), zeros, -np.zeros(shape), x[::-1], x.transpose(1, 0, 2)):
        for axis in (-1, 0, -2, (0, 1), 5):
            check_like_stock(partial(getattr(array, name), axis, keepdims=axis == 0))


def test_reductions_take_few_runs_and_keep_their_options(rng):
    x = random(rng, (ROWS, 3), "f8")
    for call in (partial(x.sum, 1), partial(x.sum, 0), partial(np.linalg.norm, x, axis=1)):
        assert runs_of_loops(call) < 9
    for options in ({"initial": 2}, {"where": x > 0}, {"dtype": "f4"}, {"out": np.empty(ROWS)}):
        check_like_stock(partial(x.sum, 1, **options))
    check_like_stock(partial(np.subtract.reduce, x, 1))
    assert outcome_of(partial(np.add.reduce, x, 1, color=1))[0][0] is TypeError


def test_the_signs_of_zeros(rng):
    x = rng.choice([0.0, -0.0], (ROWS, 3))
    for call in (partial(np.clip, x, -x[:, :1], x[::-1, :1]), partial(np.clip, x[:, :2], 0.0, 0.0)):
        check_like_stock(call)


def test_a_reduction_owns_its_result(rng):
    x = random(rng, (41, 101, 3), "f8")
    with bridge.install():
        for axis, keepdims in itertools.product([2, 1, (0, 1)], [False, True]):
            assert x.max(axis, keepdims=keepdims).flags.owndata


def test_unusual_arguments(rng):
    class Number(float):
        def __array_ufunc__(self, ufunc, method, first, *_, **__):
            return first.shape

    x = random(rng, (ROWS, 3), "f8")
    deep, labelled = x.reshape((1,) * 31 + x.shape), x.view(np.dtype("f8", metadata={"unit": "m"}))

    def into_overlapping_rows():
        out = np.lib.stride_tricks.as_strided(np.zeros(ROWS + 2), x.shape, (8, 8))
        return np.add(x, x[:, :1], out=out).copy()

    for call in (
        lambda: np.add(x[:, :2], Number(2)),
        lambda: deep + deep[..., :1],
        lambda: deep.sum(-1),
        lambda: (labelled.sum(1).dtype.metadata, (labelled + labelled[:, :1]).dtype.metadata),
        lambda: np.add(x, x[:, :1], x.copy(), out=None),
        lambda: np.add.reduce(x, 1, axis=1),
        lambda: np.add.reduce(x, np.array(1)),
        lambda: np.add.reduce(x, True),
        lambda: np.add.reduce(x.astype("D"), 1, "f8"),
        lambda: np.add.reduce(x * 1e9, 1, "f2"),
        into_overlapping_rows,
    ):
        check_like_stock(call)
