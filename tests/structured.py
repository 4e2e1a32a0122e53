"""Matrices that are mostly zeros, and calls of np.linalg on them, for tests and benchmarks."""

import numpy as np
from numpy import linalg


def _scattered(per_row):
    return lambda i, j, rng: rng.random((len(i), len(i))) < per_row / len(i)


def _shuffled(pattern):
    def shuffled(i, j, rng):
        order = rng.permutation(len(i))
        return pattern(order[i], order[j], rng)

    return shuffled


# By name: where a matrix may be non-zero, besides its diagonal.
PATTERNS = {
    "diagonal": lambda i, j, rng: i == j,
    "tridiagonal": lambda i, j, rng: abs(i - j) <= 1,
    "narrow band": lambda i, j, rng: abs(i - j) <= 5,
    "wide band": lambda i, j, rng: abs(i - j) <= len(i) // 6,
    "upper": lambda i, j, rng: i <= j,
    "lower": lambda i, j, rng: i >= j,
    "small blocks": lambda i, j, rng: i // 6 == j // 6,
    "large blocks": lambda i, j, rng: 3 * i // len(i) == 3 * j // len(i),
    "arrow": lambda i, j, rng: np.maximum(i, j) == len(i) - 1,
    "shuffled blocks": _shuffled(lambda i, j, rng: i // 6 == j // 6),
    "shuffled triangle": _shuffled(lambda i, j, rng: i >= j),
    "scattered": _scattered(1),
    "filling in": _scattered(4),
}


def structured(pattern, side, dtype="d", dominant=True):
    """With a dominant diagonal it is well conditioned. Without, LU swaps rows."""
    rng = np.random.default_rng(0)
    values = rng.standard_normal((side, side)).astype(dtype)
    if values.dtype.kind == "c":
        values += 1j * rng.standard_normal((side, side))
    i, j = np.ogrid[:side, :side]
    a = np.where(PATTERNS[pattern](i, j, rng) | (i == j), values, 0)
    if dominant:
        np.fill_diagonal(a, 1 + abs(a).sum(0) + abs(a).sum(1))
    return a


def calls_on(a):
    """By name: a function of np.linalg, and arguments made of this dominant matrix."""
    side = a.shape[-1]
    hermitian, dense = a + a.mT.conj(), np.cos(np.arange(side * side)).reshape(side, side)
    plain = "inv det slogdet qr eig eigvals svd svdvals pinv".split()
    return {
        **{name: (getattr(linalg, name), a) for name in plain},
        **{x: (getattr(linalg, x), hermitian) for x in ("cholesky", "eigh", "eigvalsh")},
        "upper cholesky": (lambda a: linalg.cholesky(a, upper=True), hermitian),
        "upper eigh": (lambda a: linalg.eigh(a, "U"), hermitian),
        "solve for a vector": (linalg.solve, a, dense[0]),
        "solve for a unit vector": (linalg.solve, a, np.eye(side)[side // 2]),
        "solve for a dense matrix": (linalg.solve, a, dense),
        "solve for a like matrix": (linalg.solve, a, a.mT.copy()),
        "lstsq for a vector": (linalg.lstsq, a, dense[0]),
        "lstsq for a like matrix": (linalg.lstsq, a, a.mT.copy()),
    }
