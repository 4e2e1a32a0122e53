"""Seeded random programs, run on ndarrays and on GPUArrays."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import check_resident, random

pytestmark = pytest.mark.usefixtures("device")
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)
shapes = arrays.array_shapes(min_dims=1, max_dims=4, min_side=1, max_side=5)

# These keep values near 1 and errors from growing, so that one tolerance serves any chain.
SMOOTH = [
    lambda a, b: (a + b) / 2,
    lambda a, b: np.tanh(a - b),
    lambda a, b: np.clip(a * b, -1, 1),
    lambda a, b: a / (1 + b**2),
    lambda a, b: np.exp(-abs(a)),
    lambda a, b: np.log(2 + np.maximum(a, 0)),
    lambda a, b: np.sqrt(1 + a * a) - 1,
    lambda a, b: np.tanh(a) ** 3 / 3,
    lambda a, b: np.minimum(a, -b),
    lambda a, b: np.where(a > b, a, b),
    lambda a, b: (a - a.mean(-1, keepdims=True)) / 2,
]
EXACT = [
    lambda a, b: a + b,
    lambda a, b: a * b - 3,
    lambda a, b: a // b,
    lambda a, b: a % (b | 1),
    lambda a, b: np.where((a < b) ^ (b > 0), a >> 3, ~b),
    lambda a, b: (a.astype("u4") ** 3).astype("i4"),
    lambda a, b: a + (b != 0),
    lambda a, b: a - b.max(0),
]


@st.composite
def views(draw, shape):
    """A function that makes a random view of an array of this shape."""
    steps, probe = [], np.empty(shape, bool)
    for _ in range(draw(st.integers(0, 3))):
        key = draw(arrays.basic_indices(probe.shape, min_dims=1, max_dims=5, allow_newaxis=True))
        order = draw(st.permutations(range(probe.ndim)))
        step = draw(
            st.sampled_from(
                [
                    lambda x, key=key: x[key],
                    lambda x, order=order: x.transpose(order),
                    lambda x: x.swapaxes(0, -1),
                    lambda x: x.reshape(-1),
                    lambda x: x.reshape(x.shape[::-1]),
                    lambda x: x.reshape(*x.shape[:-2], int(np.prod(x.shape[-2:]))),
                ]
            )
        )
        steps.append(step)
        probe = step(probe)

    def view(x):
        for step in steps:
            x = step(x)
        return x

    return view


@pytest.mark.parametrize(("dtype", "operations"), [("f4", SMOOTH), ("i4", EXACT)])
@settings(seeded, max_examples=30)
@given(data=st.data())
def test_expression_chains(dtype, operations, data):
    drawn = data.draw(arrays.mutually_broadcastable_shapes(num_shapes=9, min_dims=1, max_side=4))
    rng = np.random.default_rng(0)
    step = st.tuples(st.sampled_from(operations), st.integers(0, 99))
    steps = data.draw(st.lists(step, min_size=1, max_size=25))

    def program(*values):
        values = list(values)
        for operation, other in steps:
            values.append(operation(values[-1], values[other % len(values)]))
        return values[-1], values[len(values) // 2]

    inputs = [random(rng, shape, dtype) for shape in drawn.input_shapes]
    check_resident(program, *inputs, rtol=1e-5, atol=1e-5)


@seeded
@given(shape=shapes, dtype=st.sampled_from(["f4", "?", "f2", "c8"]), data=st.data())
def test_views_are_read_and_written_in_place(shape, dtype, data):
    view = data.draw(views(shape))

    def program(x):
        seen = view(x).copy()
        view(x)[...] = np.flip(view(x))
        return seen, x, np.broadcast_to(view(x), (2, *seen.shape))

    check_resident(program, random(np.random.default_rng(0), shape, dtype))


@seeded
@given(shape=shapes, keepdims=st.booleans(), data=st.data())
def test_reductions_of_views(shape, keepdims, data):
    x = random(np.random.default_rng(0), shape)
    view = data.draw(views(shape).filter(lambda view: view(x).size))
    axes, axis = (
        data.draw(arrays.valid_tuple_axes(view(x).ndim)),
        data.draw(st.sampled_from([None, 0, -1])),
    )

    def program(x):
        folds = (np.sum, np.mean, np.var, np.max, np.min)
        found = np.argmax(view(x), axis, keepdims=keepdims)
        return found, *(fold(view(x) * 2, axes, keepdims=keepdims) for fold in folds)

    check_resident(program, x, rtol=1e-5, atol=1e-5)


@seeded
@given(shape=shapes, data=st.data())
def test_writes_never_reach_earlier_results(shape, data):
    keys = data.draw(st.lists(arrays.basic_indices(shape, min_dims=1), min_size=1, max_size=4))

    def program(x):
        results = []
        for key in keys:
            doubled = x * 2
            results += [doubled + x, x[key] - 1]
            x[key] += doubled[key]
            doubled[key] = 5
            x *= 3
            results.append(doubled)
        return *results, x

    check_resident(program, random(np.random.default_rng(0), shape, "i4"))
