"""What the `race` fixture times."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import bridge


class Contender(NamedTuple):
    call: Callable
    # Entered around each sample, outside the clock.
    within: Callable = contextlib.nullcontext
    # How many times one call does the work.
    repeats: int = 1
    # For a very slow contender: a smaller call that warms the same code, and fewer rounds.
    warm: Callable | None = None
    rounds: int = 99


def installed(backend, call, **options):
    return Contender(call, partial(bridge.install, backend), **options)


def operands(*shapes, dtype="f4"):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape).astype(dtype) for shape in shapes]


def check_product(result, a, b):
    """A sample of the rows, against stock NumPy in float64."""
    rows = np.unique(np.linspace(0, a.shape[-2] - 1, 3).astype(int))
    with bridge.install("numpy"):
        expected = a[..., rows, :].astype(float) @ b.astype(float)
    allowed = 16 * np.finfo(result.dtype).eps * a.shape[-1]
    np.testing.assert_allclose(np.asarray(result[..., rows, :]), expected, rtol=0, atol=allowed)
