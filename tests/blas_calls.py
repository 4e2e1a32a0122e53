"""Calls of each routine that we serve in SciPy's BLAS and LAPACK, for tests and benchmarks."""

import itertools
from functools import partial

import numpy as np
from scipy.linalg import blas, lapack

FLAG, OPERATION = (0, 1), (0, 1, 2)


def numbers(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(shape)
    if dtype in "FD":
        values = values + 1j * rng.standard_normal(shape)
    return np.asfortranarray(values, dtype)


def tame(side, dtype):
    """Each of its triangles is well conditioned, with a unit diagonal too."""
    a = numbers((side, side), dtype) / side
    return np.asfortranarray(a + np.diag(2 + 0.3 * numbers(side, dtype, 1)))


def _variants(dtype, stems, arguments, fixed=None, **options):
    """`stems` has the name for real numbers, and then those for complex ones if they differ."""
    for_reals, *for_complex = stems.split()
    for stem in for_complex if for_complex and dtype in "FD" else [for_reals]:
        name = "sdcz"["fdFD".index(dtype)] + stem
        function = getattr(blas, name, None) or getattr(lapack, name)
        for chosen in itertools.product(*options.values()):
            chosen = dict(zip(options, chosen, strict=True))
            given = arguments(name, **chosen) if callable(arguments) else arguments
            if given:
                yield name, partial(function, *given, **chosen, **fixed or {})


def on_vectors(dtype, m, n, band, step=1):
    """The square ones have the side `n`."""
    each, alpha = partial(_variants, dtype), numbers(1, dtype, 9)[0]
    x, y = (numbers(max(m, n) * abs(step), dtype, seed) for seed in (2, 3))
    a, lower = tame(n, dtype), np.tri(n, dtype=bool)
    steps, added = {"incx": step, "incy": -step if abs(step) > 1 else 1}, {"beta": 0.5, "y": y}
    own = x[: (n - 1) * abs(step) + 1]
    triangular = {"lower": FLAG, "trans": OPERATION, "diag": FLAG}

    def packed(is_lower):
        return a.T[lower.T if is_lower else lower]

    def banded(is_lower):
        rows = numbers((band + 1, n), dtype) / (band + 1)
        rows[0 if is_lower else band] = a.diagonal()
        return rows

    yield from each("gemv", (alpha, numbers((m, n), dtype), x), steps | added, trans=OPERATION)
    if m > band + band // 2:
        bands = m, n, band, band // 2, alpha, numbers((band + band // 2 + 1, n), dtype), x
        yield from each("gbmv", bands, steps | added, trans=OPERATION)
    yield from each("symv hemv", (alpha, a, x), steps | added, lower=FLAG)
    yield from each("sbmv hbmv", (band, alpha, banded(0), x), steps | added, lower=FLAG)
    yield from each("spmv hpmv", (n, alpha, packed(0), x), steps | added, lower=FLAG)
    for work in "ms":
        for storage, arguments in {
            "r": (a, x),
            "b": lambda _, lower, **rest: (band, banded(lower), x),
            "p": lambda _, lower, **rest: (n, packed(lower), x),
        }.items():
            yield from each(f"t{storage}{work}v", arguments, {"incx": step}, **triangular)
    yield from each("syr her", (0.7, own), {"a": a, "incx": step}, lower=FLAG)
    yield from each("spr hpr", (n, 0.7, x, packed(0)), {"incx": step}, lower=FLAG)
    yield from each("syr2 her2", (alpha, x, y), {"a": a, "n": n} | steps, lower=FLAG)
    yield from each("spr2 hpr2", (n, alpha, x, y, packed(0)), steps, lower=FLAG)


def on_matrices(dtype, m, n, k, beta=0.5):
    each, alpha = partial(_variants, dtype), numbers(1, dtype, 9)[0]
    c, squares = numbers((m, n), dtype, 4), (tame(m, dtype), tame(n, dtype))

    def turned(shape, operation, seed):
        return numbers(shape[::-1] if operation else shape, dtype, seed)

    def factors(_, trans_a, trans_b):
        return alpha, turned((m, k), trans_a, 0), turned((k, n), trans_b, 1), beta, c

    def with_square(_, side, **rest):
        return alpha, squares[side], c

    def updating(name, trans, lower):
        if trans == (1 if "he" in name else 2):
            return None
        terms = [turned((n, k), trans, seed) for seed in range(1 + ("2" in name))]
        return 0.7 if name.endswith("herk") else alpha, *terms, beta, squares[1]

    yield from each("gemm", factors, trans_a=OPERATION, trans_b=OPERATION)
    yield from each("symm symm hemm", with_square, {"beta": beta, "c": c}, side=FLAG, lower=FLAG)
    for stems in ("syrk syrk herk", "syr2k syr2k her2k"):
        yield from each(stems, updating, trans=OPERATION, lower=FLAG)
    for stem in ("trmm", "trsm"):
        yield from each(stem, with_square, side=FLAG, lower=FLAG, trans_a=OPERATION, diag=FLAG)


def factoring(dtype, m, n):
    """The square ones have the side `m`, and `n` right-hand sides."""
    each, a, b = partial(_variants, dtype), tame(m, dtype), numbers((m, n), dtype, 4)
    shuffled = np.asfortranarray(np.random.default_rng(0).permutation(a))
    lu, pivots, _ = lapack.get_lapack_funcs("getrf", [a])(shuffled)
    yield from each(
        "getrf",
        (
            b / 50 / m + np.eye(m, n, dtype=dtype)[::-1] * 2
            if n <= m
            else np.hstack([shuffled, b[:, m:]]),
        ),
    )
    yield from each("gesv", (shuffled, b))
    yield from each("getrs", (lu, pivots, b), trans=OPERATION)
    yield from each("trtrs", (a, b), lower=FLAG, trans=OPERATION, unitdiag=FLAG)
    yield from each("potrf", (np.asfortranarray(a + a.T.conj()),), lower=FLAG, clean=FLAG)
    yield from each("trtri", (a,), lower=FLAG, unitdiag=FLAG)
    yield from each("lauum", (np.asfortranarray(a + a.T.conj()),), lower=FLAG)
