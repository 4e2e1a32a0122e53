"""The calls of bench_families.py. They need only NumPy, so that the host can time them too."""

import statistics
import timeit
from functools import partial

import numpy as np
from numpy import linalg


def seconds(call):
    count = max(int(0.03 / timeit.timeit(call, number=1)), 1)
    return statistics.median(timeit.repeat(call, number=count, repeat=5)) / count


def normal(shape, dtype="f8", seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def definite(side, dtype="f8"):
    a = normal((side, side), dtype)
    return a + a.T + 4 * side**0.5 * np.eye(side)


def on_square(function, dtype="f8", side=1000):
    return lambda: partial(function, normal((side, side), dtype))


def on_vectors(function, dtype="f4", count=1, size=2**18, positive=False):
    def make():
        operands = [normal(size, dtype, seed) for seed in range(count)]
        return partial(function, abs(operands[0]) if positive else operands[0], *operands[1:])

    return make


# By name: what makes the call, and the speed-up over stock NumPy that is its goal.
WORKLOADS = {
    "solve": (lambda: partial(linalg.solve, normal((1000, 1000)), normal(1000)), 4),
    "inv": (on_square(linalg.inv), 4),
    "cholesky": (lambda: partial(linalg.cholesky, definite(1000)), 4),
    "qr": (on_square(linalg.qr), 4),
    "eigh": (on_square(linalg.eigh), 3.5),
    "svd": (on_square(linalg.svd), 3.5),
    "lstsq": (lambda: partial(linalg.lstsq, normal((4000, 200)), normal(4000)), 3),
    "eig, n=300": (on_square(linalg.eig, side=300), None),
    "complex inv, n=500": (on_square(linalg.inv, "c16", 500), None),
    "complex eigh, n=500": (on_square(linalg.eigh, "c16", 500), None),
    "exp": (on_vectors(np.exp), 3),
    "log": (on_vectors(np.log, positive=True), 3),
    "power": (on_vectors(np.power, count=2, positive=True), 3),
    "tanh": (on_vectors(np.tanh), 5),
    "sin": (on_vectors(np.sin), 5),
    "maximum": (on_vectors(np.maximum, count=2), 5),
    "clip": (on_vectors(lambda x: np.clip(x, -1, 1)), 5),
    "less": (on_vectors(np.less, count=2), 5),
    "add": (on_vectors(np.add, count=2), None),
    "divide": (on_vectors(np.divide, count=2), None),
    "sqrt": (on_vectors(np.sqrt, positive=True), None),
    **{
        f"float64 {ufunc.__name__}": (on_vectors(ufunc, "f8", positive=ufunc is np.log), None)
        for ufunc in (np.exp, np.log, np.tanh, np.sin)
    },
    "sum": (on_vectors(np.sum, size=2**20), None),
    "max along rows": (on_square(partial(np.max, axis=1), "f4"), 4),
    "argmax": (on_vectors(np.argmax, size=2**20), 4),
    "convolve": (lambda: partial(np.convolve, normal(2**20, "f4"), normal(64, "f4")), 4),
    "vecdot": (on_vectors(np.vecdot, count=2, size=(1000, 1000)), 4),
    "matvec": (lambda: partial(np.matvec, normal((1000, 1000), "f4"), normal(1000, "f4")), 4),
    "sort": (on_vectors(np.sort, size=2**20), 8),
    "float64 sort": (on_vectors(np.sort, "f8", size=2**20), 3),
    "argsort": (on_vectors(np.argsort, size=2**20), None),
    "partition": (on_vectors(partial(np.partition, kth=2**19), size=2**20), None),
}
