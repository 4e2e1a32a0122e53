"""Seeded random programs with views and writes: on ndarrays, eagerly, and under `jit`.

All values are small whole numbers, so that every route must give the very same results.
`make fuzz` draws many more.
"""

import numpy as np
import pytest
from support import assert_matches, placed, resident

import bridge

pytestmark = [
    pytest.mark.usefixtures("device"),
    pytest.mark.filterwarnings("error::bridge.FallbackWarning"),
]
SIDE = 6


def tamed(x):
    return np.clip(x, -9, 9)


VIEWS = [
    lambda x: x,
    lambda x: x.T,
    lambda x: x[::-1],
    lambda x: x[..., ::-1],
    lambda x: x.reshape(2, 3, SIDE).swapaxes(0, 1)[::-1].swapaxes(0, 1).reshape(x.shape),
]
# Each takes three matrices, and an array of row numbers.
VALUES = [
    lambda a, b, c, rows: tamed(a * b - c),
    lambda a, b, c, rows: np.where(a > b, c, -a),
    lambda a, b, c, rows: tamed(a @ b + c[0]),
    lambda a, b, c, rows: tamed(a[0] @ b + c),
    lambda a, b, c, rows: tamed(a - b.max(1, keepdims=True)),
    lambda a, b, c, rows: tamed(a - a.sum(0) + b.min(0)),
    lambda a, b, c, rows: tamed((a * b).sum() + c),
    lambda a, b, c, rows: tamed((a == a.max(1)[:, None]) * b.sum(1)[:, None]),
    lambda a, b, c, rows: np.concatenate([a[:2] * -1, tamed(b[1:4] @ c), c[-1:]]),
    lambda a, b, c, rows: np.stack([a[:3], b[3:]], 1).reshape(a.shape),
    lambda a, b, c, rows: a[rows],
    lambda a, b, c, rows: a[a.argmax(0), rows] + np.zeros_like(b),
    lambda a, b, c, rows: np.repeat(a[::2], 2, 0),
    lambda a, b, c, rows: a.copy(),
    lambda a, b, c, rows: a.astype("i1").astype(a.dtype),
]


def write_part(a, b, c, rows):
    a[1:, :-1] = b[:-1, 1:]


def write_whole(a, b, c, rows):
    a[...] = tamed(b + c)


def update(a, b, c, rows):
    a -= b
    np.clip(a, -9, 9, out=a)


def write_product(a, b, c, rows):
    a[:] = tamed(a + b @ c)


def write_sum(a, b, c, rows):
    a[2] = tamed(b.sum(0))


def write_join(a, b, c, rows):
    a[:3] = np.concatenate([b[:3, 2:], -c[3:, :2]], 1)


def write_rows(a, b, c, rows):
    a[rows] = b * 1


def write_at(a, b, c, rows):
    a[:, rows[0]] = b[0] * 1


def write_picked(a, b, c, rows):
    a[rows[1]][1:] -= b[0, 1:] * 1
    np.clip(a, -9, 9, out=a)


def write_mask(a, b, c, rows):
    a[b > c] = 3


WRITES = [
    write_part, write_whole, update, write_product, write_sum, write_join, write_rows, write_at,
    write_picked, write_mask,
]  # fmt: skip


def drawn_program(rng, dtype):
    """A function of two matrices and some rows, and the state that it also reads and writes."""
    steps = [
        (rng.choice(VALUES if rng.random() < 0.65 else WRITES), rng.integers(99, size=(3, 2)))
        for _ in range(rng.integers(2, 12))
    ]
    kept, state = rng.integers(99, size=2), rng.integers(-9, 9, (SIDE, SIDE)).astype(dtype)

    def with_state(state):
        def program(x, y, rows):
            values = [state, x, y]
            for operation, picks in steps:
                # Recent values are likelier, so that chains form.
                operands = [
                    VIEWS[view % len(VIEWS)](values[-1 - pick % min(len(values), 2 + pick % 7)])
                    for pick, view in picks
                ]
                if (value := operation(*operands, rows)) is not None:
                    values.append(value)
            return [values[-1] * 1, *(values[pick % len(values)].copy() for pick in kept)]

        return program

    return with_state, state


@pytest.mark.parametrize("dtype", ["f4", "f4", "i4", "f2"])
def test_random_programs(dtype, request, device):
    count, seed = (request.config.getoption(name) for name in ("programs", "seed"))
    for case in range(count // 4):
        rng = np.random.default_rng([seed, case, *request.node.name.encode()])
        with_state, state = drawn_program(rng, dtype)
        states = [state, placed(state), placed(state)]
        on_cpu, eager, compiled = map(with_state, states)
        fast, earlier = bridge.jit(compiled) if device == "gpu" else compiled, []
        for _ in range(4):
            hosts = [
                *rng.integers(-9, 9, (2, SIDE, SIDE)).astype(dtype),
                rng.integers(-SIDE, SIDE, SIDE),
            ]
            routes = [(x, list(map(placed, hosts))) for x in (eager, fast)]
            with resident():
                found = [[*program(*inputs), *inputs] for program, inputs in routes]
            expected = [*on_cpu(*hosts), *hosts]
            earlier += [pair for results in found for pair in zip(results, expected, strict=True)]
        for result, expected in [*earlier, (states[1], state), (states[2], state)]:
            assert_matches(result, expected)
        assert device == "wasm" or " = " in str(fast)
