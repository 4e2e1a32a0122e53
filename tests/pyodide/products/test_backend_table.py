"""One suite for every backend: each operation × dtype that it takes, under `strict=True`."""

import itertools
import operator

import numpy as np
import pytest
from pyodide.ffi import run_sync
from support import CELLS, TABLE, assert_accurate, assert_like_stock, layouts, random, routed, stock

import bridge
from bridge.core.backends import registry
from bridge.devices.webgpu import gpus


def _in_place(a, b):
    a = a.copy()
    a @= b
    return a


def _into_out(a, b):
    return np.dot(a, b, out=np.empty((len(a), b.shape[1]), a.dtype))


def _einsum(subscripts, **options):
    return lambda *operands: np.einsum(subscripts, *operands, **options)


# name: function, shapes, the number of terms in each sum
OPERATIONS = {
    "np.dot": (np.dot, [(9, 21), (21, 19)], 21),
    "np.dot out": (_into_out, [(9, 21), (21, 19)], 21),
    "np.dot N-D": (np.dot, [(3, 5, 21), (21, 19)], 21),
    "a.dot": (np.ndarray.dot, [(9, 21), (21, 19)], 21),
    "np.matmul": (np.matmul, [(9, 21), (21, 19)], 21),
    "@": (operator.matmul, [(9, 21), (21, 19)], 21),
    "@=": (_in_place, [(9, 21), (21, 21)], 21),
    "vector @ vector": (np.matmul, [(77,), (77,)], 77),
    "matrix @ vector": (np.matmul, [(35, 77), (77,)], 77),
    "vector @ matrix": (np.matmul, [(77,), (77, 35)], 77),
    "batch": (np.matmul, [(3, 9, 21), (3, 21, 19)], 21),
    "batch of tiny": (np.matmul, [(300, 3, 3), (300, 3, 2)], 3),
    "batch with one b": (np.matmul, [(2, 3, 9, 21), (21, 19)], 21),
    "batch with one a": (np.matmul, [(9, 21), (3, 21, 19)], 21),
    "broadcast batch": (np.matmul, [(2, 1, 4, 9, 21), (3, 4, 21, 19)], 21),
    "np.inner": (np.inner, [(2, 9, 21), (3, 5, 21)], 21),
    "tensordot": (lambda a, b: np.tensordot(a, b, [(0, 2), (2, 1)]), [(4, 9, 5), (7, 5, 4)], 20),
    "einsum": (_einsum("bhqd,bhkd->bhqk"), [(2, 3, 9, 21), (2, 3, 11, 21)], 21),
    "einsum scattered": (_einsum("aibj,jcid->dacb"), [(3, 4, 5, 6), (6, 2, 4, 7)], 24),
    "einsum optimize": (_einsum("ij,kj->ik", optimize=True), [(9, 21), (19, 21)], 21),
    "einsum outer": (_einsum("i,j"), [(33,), (18,)], 1),
}


def check(backend, function, *operands, depth):
    with routed(backend):
        result = function(*operands)
    assert_like_stock(result, stock(function, *operands))
    assert_accurate(result, function, *operands, depth=depth)


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize(("backend", "dtype"), CELLS)
def test_operation_at_every_layout(backend, dtype, operation, rng):
    function, shapes, depth = OPERATIONS[operation]
    a, b = (layouts(random(rng, shape, dtype)) for shape in shapes)
    pairs = itertools.product(a, b) if backend == "simd" else zip(a, [*b][::-1], strict=True)
    for left, right in [*pairs, ("C", "C"), ("F", "F")]:
        check(backend, function, a[left], b[right], depth=depth)


def is_emulated(backend):
    if backend == "webgpu":
        run_sync(bridge.ready())
        return gpus.require().software
    return backend in ("tfjs", "onnx") and registry[backend].is_emulated()


def around(*edges):
    return sorted({size for edge in edges for size in range(max(edge - 2, 1), edge + 3)})


# Where each kernel changes tile, block or method, for rows, depth and columns.
EDGES = {
    "simd": (
        around(4, 8, 16, 32, 64, 512),
        around(4, 8, 16, 32, 1024, 2048, 4096),
        around(4, 8, 16, 32, 64, 128, 256, 2048, 4096),
    ),
    "threads": (around(8, 16, 256), around(16, 1024), around(8, 16, 256)),
    "webgpu": (around(4, 64, 128), around(4, 16, 32), around(4, 64, 128)),
}


@pytest.mark.parametrize("axis", range(3), ids=["rows", "depth", "cols"])
@pytest.mark.parametrize(("backend", "dtype"), CELLS)
def test_around_every_tile_edge(backend, dtype, axis, rng):
    others = (1, 2, 3, 19) if backend == "simd" else (1, 19)
    # The GPU's float64 kernel gets slices that lie alike, however the operands do.
    orders = ("CF", "FC") if (backend, dtype) == ("webgpu", "f8") else ("CC", "CF", "FC", "FF")
    for size, other in itertools.product(EDGES.get(backend, EDGES["webgpu"])[axis], others):
        sizes = [other, 19, 19 if axis != 1 or size < 1000 else 17]
        if axis == 0:
            sizes[2] = other
        sizes[axis] = size
        m, k, n = sizes
        a, b = random(rng, (m, k), dtype), random(rng, (k, n), dtype)
        results = []
        with routed(backend):
            for a_order, b_order in orders:
                results.append(np.asarray(a, order=a_order) @ np.asarray(b, order=b_order))
        stacked = lambda a, b: np.broadcast_to(a @ b, (len(orders), len(a), b.shape[1]))  # noqa: E731
        assert_accurate(np.stack(results), stacked, a, b, depth=k)


@pytest.mark.parametrize("dtype", TABLE["simd"])
def test_several_blocks_in_every_direction(dtype, rng):
    a, b = random(rng, (517, 1031), dtype), random(rng, (1031, 133), dtype)
    with routed("simd"):
        result = a @ b
    assert_accurate(result[::7], np.matmul, a[::7], b, depth=1031)


REAL = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


@pytest.mark.parametrize(("backend", "dtype"), CELLS)
def test_mixed_dtypes(backend, dtype, rng):
    shapes = [(9, 21, 19), (1, 37, 35), (35, 37, 1), (2, 3, 2), (3, 37, 35)]
    partners = [x for x in [*REAL, "c8", "c16"] if np.result_type(x, dtype) == dtype]
    for other, (m, k, n) in itertools.product(partners, shapes):
        for left, right, order in [(dtype, other, "C"), (other, dtype, "C"), (dtype, other, "F")]:
            a, b = random(rng, (m, k), left), np.asarray(random(rng, (k, n), right), order=order)
            check(backend, np.matmul, a, b, depth=k)


@pytest.mark.parametrize("shape", [(1, 3000, 200), (200, 3000, 1), (48, 3000, 40)])
@pytest.mark.parametrize(("backend", "dtype"), [cell for cell in CELLS if cell[1] != "i4"])
def test_rms_error_is_within_four_times_stock(backend, dtype, shape, rng):
    m, k, n = shape
    a, b = random(rng, (m, k), dtype), random(rng, (k, n), dtype)
    with routed(backend):
        ours = a @ b
    if np.finfo(dtype).bits == 64:
        # Long double is done in software, so a few elements must do.
        a, b, ours = a[:48], b[:, : 48 // min(m, 48)], ours[:48, : 48 // min(m, 48)]
    wide = np.result_type(dtype, "g" if np.finfo(dtype).bits == 64 else "f8")
    exact = a.astype(wide) @ b.astype(wide)

    def rms(result):
        return np.sqrt(np.mean(abs(result - exact) ** 2))

    assert rms(ours) <= 4 * rms(a @ b)


@pytest.mark.parametrize("rows", [2, 3, 4, 5, 67, 270])
@pytest.mark.parametrize(("backend", "dtype"), CELLS)
def test_gram_matrices_are_exactly_symmetric(backend, dtype, rows, rng):
    # A software GPU has one tile, of 64 rows and 16 terms, and is a thousand times slower.
    shape = (min(rows, 135), 37) if is_emulated(backend) else (rows, 403)
    for r in layouts(random(rng, shape, dtype)).values():
        with routed(backend):
            square, hermitian, covariance = r @ r.T, r @ r.conj().T, None
            if backend == "simd" or dtype in ("f4", "f8"):
                covariance = np.cov(r, dtype=dtype if dtype != "i4" else "f8")
        assert np.array_equal(square, square.T)
        assert np.array_equal(hermitian, hermitian.conj().T)
        assert covariance is None or np.array_equal(covariance, covariance.conj().T)


@pytest.mark.parametrize("shape", [(9, 21, 19), (1, 37, 35), (35, 37, 1), (2, 3, 2), (1, 37, 1)])
@pytest.mark.parametrize("dtypes", ["ee", "ff", "dd", "FF", "DD", "fF", "Dd", "df"])
@pytest.mark.parametrize("backend", TABLE)
def test_nan_and_inf_spread_as_in_numpy(backend, dtypes, shape, rng):
    m, k, n = shape
    for special, order in itertools.product([np.nan, np.inf, -np.inf], "CF"):
        a, b = random(rng, (m, k), dtypes[0]), random(rng, (k, n), dtypes[1])
        a[0, -1], b[-1, 0], b[0, -1] = special, 0, special
        b = np.asarray(b, order=order)
        with bridge.install(backend, min_flops=0), bridge.profile() as seen:
            result = a @ b
        is_declined = backend == "webgpu" and result.dtype != "f8"
        assert seen.calls[0].backend == ("simd" if is_declined else backend)
        for part in (np.real, np.imag):
            ours, expected = part(result), part(a @ b)
            assert np.array_equal(np.isfinite(ours), np.isfinite(expected))
            special_at = ~np.isfinite(expected)
            assert np.array_equal(ours[special_at], expected[special_at], equal_nan=True)


def test_every_float16_value_survives_and_rounds_as_in_numpy(rng):
    every = np.arange(1 << 16, dtype="u2").view("f2")[:, None]
    for factor in (1, 0.5, 1e-3, 1.001, 3):
        b = np.full((1, 2), factor, "f2")
        with np.errstate(all="ignore"):
            with routed("simd"):
                ours = every @ b
            assert np.array_equal(ours, every @ b, equal_nan=True)
