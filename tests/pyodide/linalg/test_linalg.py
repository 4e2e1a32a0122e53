"""np.linalg on our LAPACK gives NumPy's results, pivots and signs included."""

import functools

import numpy as np
import pytest
from numpy import linalg
from support import assert_like_stock, heap_size, layouts, on_our_loops, random

import bridge

pytestmark = pytest.mark.parametrize("dtype", "dD")


def definite(a):
    return a @ a.mT.conj() / a.shape[-1] + np.eye(a.shape[-1])


def right_side(a, *columns):
    return np.cos(np.arange(np.prod((a.shape[-2], *columns)))).reshape(a.shape[-2], *columns)


def assert_close(result, expected):
    for ours, theirs in zip(
        *(x if isinstance(x, tuple) else (x,) for x in (result, expected)), strict=True
    ):
        assert_like_stock(ours, theirs)
        scale = np.abs(theirs).max(initial=0)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-9 * scale)


# By the name in a profile. Each takes any square matrix.
SQUARE = [
    ("solve", lambda a: linalg.solve(a, right_side(a))),
    ("solve", lambda a: linalg.solve(a, right_side(a, 70))),
    ("inv", linalg.inv),
    ("det", lambda a: linalg.det(a / 5)),
    ("slogdet", linalg.slogdet),
    ("eigh", linalg.eigh),
    ("eigh", functools.partial(linalg.eigh, UPLO="U")),
    ("eigvalsh", linalg.eigvalsh),
    ("eigvalsh", functools.partial(linalg.eigvalsh, UPLO="U")),
]
RECTANGULAR = [
    *(("qr", functools.partial(linalg.qr, mode=x)) for x in ("reduced", "complete", "r", "raw")),
    ("svd", linalg.svdvals),
    ("svd", functools.partial(linalg.svd, full_matrices=False)),
    ("svd", linalg.pinv),
    ("lstsq", lambda a: linalg.lstsq(a, right_side(a))),
    ("lstsq", lambda a: linalg.lstsq(a, right_side(a, 3))),
]


def check(name, function, a):
    assert_close(on_our_loops(f"linalg.{name}", function, a), function(a))


@pytest.mark.parametrize("side", [48, 65, 150])
@pytest.mark.parametrize(("name", "function"), SQUARE)
def test_square_matrices(name, function, side, dtype, rng):
    check(name, function, random(rng, (side, side), dtype))


@pytest.mark.parametrize("side", [80, 97, 200])
@pytest.mark.parametrize("upper", [False, True])
def test_cholesky(side, upper, dtype, rng):
    a = definite(random(rng, (side, side), dtype))
    check("cholesky", functools.partial(linalg.cholesky, upper=upper), a)


@pytest.mark.parametrize("shape", [(49, 49), (170, 150), (150, 170), (400, 41), (41, 400)], ids=str)
@pytest.mark.parametrize(("name", "function"), RECTANGULAR)
def test_rectangular_matrices(name, function, shape, dtype, rng):
    check(name, function, random(rng, shape, dtype))


@pytest.mark.parametrize("shape", [(150, 140), (60, 200)], ids=str)
def test_a_full_svd(shape, dtype, rng):
    a = random(rng, shape, dtype)
    u, s, vh = on_our_loops("linalg.svd", linalg.svd, a)
    assert_close((u[:, : len(s)] * s) @ vh[: len(s)], a)
    assert_close(u @ u.conj().T, np.eye(len(u), dtype=dtype))
    assert_close(vh @ vh.conj().T, np.eye(len(vh), dtype=dtype))


@pytest.mark.parametrize("side", [50, 160])
def test_eig(side, dtype, rng):
    """The order in which eigenvalues settle depends on rounding."""
    a = random(rng, (side, side), dtype)
    values, vectors = on_our_loops("linalg.eig", linalg.eig, a)
    assert_close(a @ vectors, vectors * values)
    expected = linalg.eigvals(a)
    for found in (values, on_our_loops("linalg.eigvals", linalg.eigvals, a)):
        assert found.dtype == expected.dtype
        assert abs(found[:, None] - expected).min(0).max() < 1e-10


def test_stacks_layouts_and_single_precision(dtype, rng):
    stack = definite(random(rng, (2, 2, 81, 81), dtype))
    for a in [*layouts(stack).values(), np.broadcast_to(stack[0, 0], stack.shape[1:])]:
        for name in ("inv", "cholesky", "qr", "eigh", "slogdet"):
            check(name, getattr(linalg, name), a)
    single = stack.astype("f" if dtype == "d" else "F")
    result = on_our_loops("linalg.inv", linalg.inv, single)
    assert result.dtype == single.dtype
    np.testing.assert_allclose(result, linalg.inv(single), atol=1e-6)


def outcome(function, a):
    try:
        result = function(a)
    except ValueError as error:  # LinAlgError is one, and older LAPACK bindings raise a plain one.
        return repr(error)
    return [np.asarray(x).tobytes() for x in (result if isinstance(result, tuple) else [result])]


def assert_numpys_own(function, a):
    with bridge.install(only=["linalg"]):
        found = outcome(function, a)
    assert found == outcome(function, a)


@pytest.mark.parametrize("side", [80, 140])
def test_singular_and_indefinite_matrices_get_numpys_outcome(side, dtype, rng):
    a = random(rng, (side, side), dtype)
    twin_rows, twin_columns, hollow = a.copy(), a.copy(), a.copy()
    twin_rows[-9], twin_columns[:, -9], hollow[:, 7] = a[2], a[:, 2], 0
    low_rank = a[:, :9] @ a[:, :9].conj().T
    for matrix in (twin_rows, twin_columns, hollow, low_rank, 0 * a, np.ones_like(a)):
        for _, function in [*SQUARE[:5], ("", linalg.cholesky)]:
            assert_numpys_own(function, matrix)
    assert_numpys_own(linalg.cholesky, a + a.conj().T)
    assert_numpys_own(linalg.cholesky, twin_rows @ twin_rows.conj().T)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e308])
def test_matrices_that_are_not_finite_get_numpys_outcome(value, dtype, rng):
    a = definite(random(rng, (50, 50), dtype))
    b = right_side(a, 2)
    b[30, 0] = b[31, 0] = value
    if not np.isfinite(value):
        assert_numpys_own(lambda a: linalg.solve(a, b), a)
    a[20, 3] = a[3, 20] = value
    for _, function in [*SQUARE, *RECTANGULAR[:5], ("", linalg.cholesky)]:
        assert_numpys_own(function, a)


@pytest.mark.parametrize("value", [0, np.nan, np.inf, 1e-320])
def test_an_extreme_among_zeros_gets_numpys_outcome(value, dtype):
    for place in (0, 31, 48):
        b = np.ones(49, dtype)
        b[place] = value
        assert_numpys_own(functools.partial(linalg.solve, np.eye(49)), b)
        for _, function in SQUARE[2:5]:
            assert_numpys_own(function, np.diag(b))


def test_one_singular_matrix_in_a_stack(dtype, rng):
    stack = random(rng, (3, 50, 50), dtype)
    stack[1] = 0
    check("slogdet", lambda a: linalg.slogdet(a).sign, stack)
    with bridge.install():
        found = outcome(linalg.inv, stack)
    expected = outcome(linalg.inv, stack)
    assert type(found) is type(expected)
    assert found == expected or np.isnan(np.frombuffer(found[0])).any()


def test_nothing_leaks(dtype, rng):
    a = definite(random(rng, (100, 100), dtype))

    def work():
        for _ in range(15):
            linalg.cholesky(a), linalg.inv(a), linalg.qr(a), linalg.eigvalsh(a)
        return heap_size()

    assert on_our_loops("linalg.inv", work) == on_our_loops("linalg.inv", work)
