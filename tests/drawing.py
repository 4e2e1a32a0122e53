"""Seeded calls of NumPy's products, malformed ones too, and what counts as the same outcome."""

import warnings
from typing import Any, NamedTuple

import numpy as np

DTYPES = [*"?bBhiIlqefffdddFD", ">f4", ">i4", "O"]
SIZES = [0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 17, 33]


def pick(rng, options):
    return options[rng.integers(len(options))]


def rarely(rng, odds=0.05):
    return rng.random() < odds


def array(rng, shape, dtype):
    """Small whole numbers, so that every order of summation gives the same, at any strides."""
    steps = [pick(rng, [1, 1, 1, 1, -1, 2, -2]) for _ in shape]
    order = rng.permutation(len(shape)) if rarely(rng, 0.4) else np.arange(len(shape))
    room = [shape[axis] * abs(steps[axis]) for axis in order]
    values = np.asarray(rng.integers(-1, 2, room))
    if np.dtype(dtype).kind == "c":
        values = np.asarray(values + 1j * rng.integers(-1, 2, room))
    elif np.dtype(dtype).kind == "u":
        values = np.asarray(abs(values))
    result = values.astype(dtype).transpose(np.argsort(order))
    result = result[(*(slice(None, None, step) for step in steps), ...)]
    if shape and rarely(rng):
        return np.broadcast_to(result[:1], shape)
    return result


def _einsum(rng):
    sizes = {label: pick(rng, SIZES[:11]) for label in "abcdE"}
    spread = [pick(rng, SIZES[:8]) for _ in range(2)] if rarely(rng, 0.3) else None
    terms, shapes = [], []
    for _ in range(pick(rng, [1, 2, 2, 2, 2, 3, 3, 4])):
        labels = [pick(rng, [*sizes]) for _ in range(rng.integers(4))]
        lead = spread[rng.integers(3) :] if spread else []
        terms.append("..." * bool(spread) + "".join(labels))
        shapes.append([1 if rarely(rng) else n for n in [*lead, *map(sizes.get, labels)]])
    spec = ",".join(terms)
    if rarely(rng, 0.7):
        kept = [x for x in rng.permutation([*sizes]) if x in spec and rarely(rng, 0.5)]
        spec += "->" + "..." * bool(spread) + "".join(kept)
    if rarely(rng, 0.15):
        at = rng.integers(len(spec) + 1)
        spec = spec[:at] + pick(rng, [*",.-> a1é", "->", "...", ""]) + spec[at + rng.integers(2) :]
    return [spec], shapes


def _pair(rng, name):
    m, k, n = (pick(rng, SIZES) for _ in range(3))
    batch = [pick(rng, SIZES[:8]) for _ in range(pick(rng, [0, 0, 1, 2]))]
    shapes = [[m, k], [n, k] if name == "inner" else [k, n]]
    for side in range(2):
        own = [1 if rarely(rng, 0.2) else size for size in batch[rng.integers(2) :]]
        shapes[side] = [k] if rarely(rng, 0.15) else own + shapes[side]
    if rarely(rng):
        shapes[rng.integers(2)] = [pick(rng, SIZES) for _ in range(rng.integers(3))]
    return [], shapes


class Call(NamedTuple):
    name: str
    args: list[Any]
    kwargs: dict[str, Any]

    def __repr__(self):
        def brief(x):
            return f"<{x.dtype} {x.shape} {x.strides}>" if isinstance(x, np.ndarray) else repr(x)

        options = {name: brief(value) for name, value in self.kwargs.items()}
        return f"{self.name}({', '.join(map(brief, self.args))}, {options})"


def _draw_out(rng, call):
    expected, _ = outcome(call)
    if not hasattr(expected, "shape"):
        return array(rng, [2], "f")
    shape = [n + rarely(rng, 0.02) for n in expected.shape]
    dtype = pick(rng, DTYPES) if rarely(rng, 0.2) else expected.dtype
    for operand in call.args:
        # What einsum and dot make of an overlap is not defined.
        if call.name == "matmul" and list(operand.shape) == shape and rarely(rng, 0.5):
            return operand
    return np.zeros(shape, dtype) if rarely(rng, 0.5) else array(rng, shape, dtype)


def draw(seed):
    rng = np.random.default_rng(seed)
    name = pick(rng, ["matmul", "matmul", "dot", "inner", "tensordot", "einsum", "einsum"])
    args, shapes = _einsum(rng) if name == "einsum" else _pair(rng, name)
    common = pick(rng, DTYPES)
    args += [array(rng, x, pick(rng, DTYPES) if rarely(rng, 0.25) else common) for x in shapes]
    call = Call(name, args, {})
    if name == "tensordot":
        call.kwargs["axes"] = pick(rng, [0, 1, 1, 2, ([-1], [-2]), ([-1], [-2]), ([0, 0], [0, 1])])
    if name in ("matmul", "einsum"):
        for option, values in {
            "dtype": DTYPES,
            "order": [*"CFAKX"],
            "casting": ["no", "safe", "same_kind", "unsafe"],
        }.items():
            if rarely(rng, 0.1):
                call.kwargs[option] = pick(rng, values)
    if name == "einsum" and rarely(rng, 0.3):
        call.kwargs["optimize"] = pick(rng, [True, "greedy", "optimal", "best"])
    if name in ("matmul", "dot", "einsum") and rarely(rng, 0.3):
        call.kwargs["out"] = _draw_out(rng, call)
    return call


def outcome(call, function=None):
    """The result or the exception's type, and the kinds of warning."""
    with warnings.catch_warnings(record=True) as issued:
        warnings.simplefilter("always")
        try:
            result = (function or getattr(np, call.name))(*call.args, **call.kwargs)
        except Exception as error:
            return type(error), set()
    return result, {warning.category for warning in issued}


def _steps(x):
    return [step for step, size in zip(x.strides, x.shape, strict=True) if size > 1 and x.size]


def assert_same(ours, theirs, context):
    (result, warned), (expected, expected_warned) = ours, theirs
    assert type(result) is type(expected), context
    assert warned == expected_warned, context
    if not hasattr(expected, "strides") or isinstance(expected, type):
        assert result == expected, context
        return
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype), context
    assert _steps(result) == _steps(expected), context
    assert np.array_equal(result, expected), context
