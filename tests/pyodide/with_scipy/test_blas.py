"""SciPy's BLAS and LAPACK on our kernels, against its own."""

import functools

import numpy as np
import pytest
from scipy import linalg
from scipy.linalg import blas, lapack
from support import assert_flat, assert_like_stock, outcome_of

import bridge
from bridge.core.native import stock
from tests import blas_calls
from tests.blas_calls import numbers, tame
from tests.structured import PATTERNS, structured

pytestmark = pytest.mark.parametrize("dtype", "fdFD")


def letter_of(dtype):
    return "sdcz"["fdFD".index(dtype)]


def assert_close(result, expected, dtype, name=""):
    parts = [x if isinstance(x, tuple) else (x,) for x in (result, expected)]
    for ours, theirs in zip(*parts, strict=True):
        if isinstance(theirs, np.ndarray):
            assert_like_stock(ours, theirs)
        scale = np.abs(np.nan_to_num(theirs, posinf=0, neginf=0)).max()
        np.testing.assert_allclose(ours, theirs, 0, 100 * np.finfo(dtype).eps * scale, err_msg=name)


def check(calls, dtype, is_routed=True):
    count = 0
    with bridge.install():
        for name, call in calls:
            with bridge.profile() as seen:
                result = call()
            label = f"{name} {getattr(call, 'keywords', {}).keys()} #{count}"
            assert (f"scipy.{name}" in seen.loops) == is_routed, label
            assert_close(result, stock(call), dtype, label)
            count += 1
    assert count


@pytest.mark.parametrize(
    ("m", "n", "band", "step"), [(131, 101, 65, 1), (150, 301, 70, -2), (99, 70, 64, 3)]
)
def test_level_2(dtype, m, n, band, step):
    check(blas_calls.on_vectors(dtype, m, n, band, step), dtype)


@pytest.mark.parametrize(
    ("m", "n", "k", "beta"), [(37, 41, 43, 0.5), (131, 70, 17, 0), (65, 150, 300, 1)]
)
def test_level_3(dtype, m, n, k, beta):
    check(blas_calls.on_matrices(dtype, m, n, k, beta), dtype)


@pytest.mark.parametrize(("m", "n"), [(97, 53), (131, 200)])
def test_factoring(dtype, m, n):
    check(blas_calls.factoring(dtype, m, n), dtype)


@pytest.mark.parametrize("count", [1, 3])
def test_solving_for_few_vectors(dtype, count):
    check(
        (x for x in blas_calls.factoring(dtype, 203, count) if x[0].endswith(("rs", "sv"))), dtype
    )


def test_small_calls_stay_with_openblas(dtype):
    check(blas_calls.on_vectors(dtype, 9, 7, 2), dtype, False)
    check(blas_calls.on_matrices(dtype, 5, 6, 7), dtype, False)
    check(blas_calls.factoring(dtype, 9, 7), dtype, False)


def test_the_public_functions(dtype):
    a, letter = np.random.default_rng(0).permutation(tame(140, dtype)), letter_of(dtype)
    definite = a @ a.T.conj()
    calls = [
        ("getrf", lambda: linalg.solve(a, a[0])),
        ("getrf", lambda: linalg.inv(np.stack([a, a.T]))),
        ("getrf", lambda: linalg.lu(a)),
        ("getrf", lambda: linalg.det(a / 2) ** 0.01),
        ("getrf", lambda: linalg.lu_solve(linalg.lu_factor(a), a[:, :5])),
        ("getrf", lambda: linalg.expm(a)),
        ("potrf", lambda: linalg.cho_solve(linalg.cho_factor(definite), a)),
        ("lauum", lambda: linalg.inv(definite, assume_a="pos")),
        ("trtrs", lambda: linalg.solve_triangular(definite, a)),
        ("gemm", lambda: abs(linalg.qr(a)[1])),
        ("gemm", lambda: linalg.svd(a)[1]),
        ("gemv", lambda: linalg.eigh(definite)[0]),
    ]
    check([(letter + name, call) for name, call in calls], dtype)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_structured_matrices(dtype, pattern):
    a = structured(pattern, 70, dtype)
    calls = {"getrf": lambda: linalg.lu_factor(a), "potrf": lambda: linalg.cholesky(a + a.T.conj())}
    check([(letter_of(dtype) + name, call) for name, call in calls.items()], dtype)


def test_a_doubtful_matrix_ends_as_on_stock(dtype):
    a, thin = numbers((90, 90), dtype), numbers((90, 70), dtype)
    repeated, hollow, whole = a.copy(), a.copy(), np.add.outer(*[np.arange(90.0)] * 2).astype(dtype)
    repeated[-1], hollow[:, 60] = a[3], 0
    indefinite, unknown = a @ a.T.conj(), a @ a.T.conj()
    indefinite[80, 80], unknown[70, 75] = -1, np.nan
    huge = a * (np.finfo(dtype).max / 1e5)
    getrf, potrf = lapack.get_lapack_funcs(["getrf", "potrf"], [a])
    cases = [(getrf, x) for x in (repeated, hollow, whole, unknown, huge, 0 * a)]
    cases += [(potrf, x) for x in (indefinite, unknown, thin @ thin.T.conj())]
    for function, matrix in cases:
        expected = function(matrix)
        with bridge.install():
            np.testing.assert_equal(function(matrix), expected)
    for function, matrix in [
        (linalg.inv, hollow),
        (linalg.inv, repeated),
        (linalg.cholesky, indefinite),
    ]:
        expected = outcome_of(functools.partial(function, matrix))
        with bridge.install():
            ours = outcome_of(functools.partial(function, matrix))
        assert (type(ours[0]), [x[0] for x in ours[1]]) == (
            type(expected[0]),
            [x[0] for x in expected[1]],
        )


def test_a_nan_goes_where_it_does_on_stock(dtype):
    gemm, trmm, trsm, syrk = blas.get_blas_funcs(["gemm", "trmm", "trsm", "syrk"], dtype=dtype)
    a, zeros, spoilt = tame(80, dtype), np.zeros((80, 80), dtype), tame(80, dtype)
    spoilt[30, 41] = np.nan
    unread = np.where(np.tri(80, k=-1, dtype=bool), np.nan, a).astype(dtype)
    calls = [
        lambda: gemm(1, spoilt, zeros),
        lambda: gemm(1, a, a, 0, spoilt),
        lambda: trmm(1, a, spoilt),
        lambda: trmm(1, unread, a),
        lambda: trsm(1, unread, a, side=1),
        lambda: trsm(1, spoilt, zeros),
        lambda: trsm(0, spoilt, a),
        lambda: syrk(1, a, 1, unread),
    ]
    for call in calls:
        with bridge.install():
            result = call()
        assert_close(result, call(), dtype)


def test_nothing_is_kept(dtype):
    a, x = tame(70, dtype), numbers(140, dtype)
    trsv = blas.get_blas_funcs("trsv", [a])
    with bridge.install():
        assert_flat(
            lambda: (linalg.inv(a), linalg.cholesky(a + a.T.conj()), trsv(a, x, incx=2)), 200
        )
