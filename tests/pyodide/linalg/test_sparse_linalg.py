"""Matrices that are mostly zeros run on our LAPACK, which skips those, and get NumPy's results."""

import numpy as np
import pytest
from numpy import linalg
from support import assert_like_stock, layouts, on_our_loops

from tests.structured import PATTERNS, calls_on, structured

pytestmark = pytest.mark.parametrize("dtype", "dD")
_ROUTES = {"svdvals": "svd", "pinv": "svd", "<lambda>": None}


def ours(function, *arguments, name=""):
    name = _ROUTES.get(function.__name__, function.__name__) or name.split()[-1]
    return on_our_loops(f"linalg.{name}", function, *arguments)


def assert_close(result, expected):
    assert_like_stock(result, expected)
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-9 * abs(expected).max(initial=0))


def comparable(name, result, a):
    """Zeros leave signs and orders to rounding, so factors are compared by what they make."""
    match name.split()[-1] if name.startswith("upper") else name:
        case "qr":
            return [result.Q @ result.R, result.Q @ result.Q.mT.conj(), abs(result.R)]
        case "svd":
            return [(result.U * result.S[..., None, :]) @ result.Vh, result.S]
        case "eigh":
            values, vectors = result
            return [(vectors * values[..., None, :]) @ vectors.mT.conj(), values]
        case "eig":
            values, vectors = result
            return [a @ vectors - vectors * values[..., None, :] + a, np.sort(abs(values))]
        case "eigvals":
            return [np.sort(abs(result)), np.sort(result.real)]
    return list(result) if isinstance(result, tuple) else [result]


def check(a, names):
    for name, (function, *arguments) in calls_on(a).items():
        if name.startswith(names):
            results = ours(function, *arguments, name=name), function(*arguments)
            for pair in zip(*(comparable(name, x, a) for x in results), strict=True):
                assert_close(*pair)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_every_function(pattern, dtype):
    check(structured(pattern, 83, dtype), "")


@pytest.mark.parametrize("pattern", PATTERNS)
def test_several_blocks_of_lapacks(pattern, dtype):
    check(
        structured(pattern, 171, dtype), ("inv", "slogdet", "solve", "qr", "cholesky", "upper ch")
    )


def test_stacks_and_layouts(dtype):
    stack = np.stack([structured(x, 81, dtype) for x in ("diagonal", "filling in", "arrow")])
    for a in layouts(stack).values():
        check(a, ("inv", "slogdet", "cholesky", "solve for a like"))


@pytest.mark.parametrize("pattern", PATTERNS)
def test_with_rows_to_swap(pattern, dtype, rng):
    a = structured(pattern, 140, dtype)
    for shuffled in (a[rng.permutation(140)], a[:, rng.permutation(140)], a[::-1]):
        for function, *rest in [(linalg.inv,), (linalg.solve, a), (linalg.solve, a[0])]:
            assert_close(ours(function, shuffled, *rest), function(shuffled, *rest))


@pytest.mark.parametrize("pattern", ["diagonal", "tridiagonal", "narrow band", "upper", "lower"])
def test_sparse_factors_are_numpys_to_the_bit_so_singular_ones_agree(pattern, dtype):
    a = structured(pattern, 200, dtype, dominant=False)
    if pattern == "upper":
        a = np.triu(a) - np.triu(a, 20)
    hollow, twins = a.copy(), a.copy()
    hollow[:, 70], twins[101] = 0, a[100]
    for matrix in (a, hollow, *[twins] * (pattern != "lower")):
        assert ours(linalg.slogdet, matrix) == linalg.slogdet(matrix)
