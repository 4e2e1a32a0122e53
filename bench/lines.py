"""Single lines that fuse, and loops that cannot. They need only NumPy."""

import numpy as np


def stencil(side):
    """Each gives a step, which ends with its result in memory."""
    a, b = np.random.default_rng(0).random((side, side)), np.zeros((side, side))

    def step():
        b[1:-1, 1:-1] = 0.2 * (
            a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1]
        )
        return b.__array__()

    return step


def polynomial(side):
    x = np.random.default_rng(0).standard_normal((side, side))
    return lambda: np.where(x > 0, ((0.3 * x + 0.2) * x - 0.7) * x + 1, 0.5 * x * x).__array__()


def over_rows():
    a, b = np.random.default_rng(0).random((2, 60, 12))
    for i in range(1, len(a)):
        a[i] = 0.5 * a[i - 1] + b[i]
    return sum(row.max() for row in a)


def over_elements():
    a = np.random.default_rng(0).random((25, 25))
    for i in range(1, 25):
        for j in range(1, 25):
            a[i, j] = min(a[i - 1, j], a[i, j - 1]) + a[i, j]
    return a[-1, -1]


def elimination():
    a = np.random.default_rng(0).random((16, 16))
    for k in range(15):
        pivot = k + np.argmax(np.abs(a[k:, k]))
        a[[k, pivot]] = a[[pivot, k]]
        for i in range(k + 1, 16):
            a[i, k:] -= a[i, k] / a[k, k] * a[k, k:]
    return np.prod(np.diag(a))
