"""What the `race` fixture times."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import js
import numpy as np
from pyodide.ffi import run_sync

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


def installed(backend, call, threads=None, **options):
    return Contender(
        call, partial(bridge.install, backend, threads=threads, suspend=True), **options
    )


def operands(*shapes, dtype="f4"):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape, dtype) for shape in shapes]


def check_product(result, a, b):
    """A lattice of the elements, against stock NumPy in float64."""
    rows, cols = (slice(None, None, max((size - 1) // 3, 1)) for size in result.shape[-2:])
    with bridge.install("numpy"):
        expected = a[..., rows, :].astype(float) @ b[..., cols].astype(float)
    allowed = 16 * np.finfo(result.dtype).eps * a.shape[-1]
    np.testing.assert_allclose(np.asarray(result[..., rows, cols]), expected, rtol=0, atol=allowed)


def host_figures(name):
    """What a program of this folder measured on the host, if it was run."""
    response = run_sync(js.fetch(f"{js.site}/assets/{name}.json"))
    return run_sync(response.json()).to_py() if response.ok else {}


def worst_ratio(race, target, cases):
    """A label, and the worst ratio of our time to stock's. Any above 1.1 is listed."""

    def ratio(name, call, rounds, seconds):
        times = race(
            {"bridge": installed("auto", call), "stock": call}, name, rounds, seconds, False
        )
        return times["bridge"] / times["stock"]

    ratios = {}
    for name, call in cases:
        ratios[name] = ratio(name, call, 3, 0.002)
        # Among hundreds of short samples some are off by chance, so suspects are timed at length.
        if ratios[name] > 1.05:
            ratios[name] = ratio(name, call, 15, 0.006)
    for name in sorted(ratios, key=ratios.get, reverse=True):
        if ratios[name] > 1.1:
            target(name, ratios[name])
    return f"the worst of {len(ratios)} times over stock's", max(ratios.values())
