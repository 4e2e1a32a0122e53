"""NumPy's semantics hold under routing: types, `out=`, options, errors and warnings."""

import contextlib
import re

import numpy as np
import pytest
from support import (
    NUMPY_WARNS,
    TABLE,
    assert_accurate,
    assert_like_stock,
    moved,
    random,
    routed,
    routes,
    stock,
    warnings_of,
)

import bridge

each_backend = pytest.mark.parametrize("backend", TABLE)


def whole(rng, *shape, dtype="f4"):
    """Small integers, so that every order of summation gives the same bits."""
    return rng.integers(-4, 5, shape).astype(dtype)


def assert_same(backend, function, *args, **kwargs):
    expected = function(*args, **kwargs)
    with routed(backend):
        result = function(*args, **kwargs)
    assert_like_stock(result, expected)
    assert np.array_equal(result, expected)
    return result


@pytest.mark.parametrize("backend", ["auto", *TABLE])
def test_corner_cases(backend):
    f4 = np.ones(3, "f4")
    with bridge.install(backend, min_flops=0):
        assert type(f4 @ f4) is np.float32
        assert np.array_equal(np.ones((2, 0), "f4") @ np.ones((0, 3), "f4"), np.zeros((2, 3)))
        assert (np.ones((0, 2), "f4") @ np.ones((2, 3), "f4")).shape == (0, 3)
        assert np.isnan((0 * f4) @ (np.inf * f4))
        assert np.full(3, 100, "i1") @ np.ones(3, "i1") == 44
        assert np.array([True, True]) @ np.array([True, True]) is np.True_
        assert (f4 @ np.ones(3, "i4")).dtype == np.float64
        square = np.eye(3, dtype="f4")
        assert np.shares_memory(np.einsum("ii->i", square), square)
        assert np.signbit(np.dot(np.float32(-1), 0 * f4)).all()


@each_backend
def test_new_contents_are_used(backend):
    a, b = np.ones((40, 40), "f4"), np.ones((40, 40), "f4")
    with routed(backend):
        first = a @ b
        b[...] = 2
        assert (first == 40).all()
        assert (a @ b == 80).all()


@each_backend
def test_memory_order_of_batches(backend, rng):
    a, b = whole(rng, 3, 4, 5, 6).transpose(1, 0, 3, 2), whole(rng, 3, 4, 5, 7).swapaxes(0, 1)
    for order in "KACF":
        assert_same(backend, np.matmul, a, b, order=order)
        assert_same(backend, np.matmul, np.asfortranarray(a), np.asfortranarray(b), order=order)
        assert_same(backend, np.matmul, np.asfortranarray(a)[:, :2], b[0, 0].copy("F"), order=order)


@each_backend
def test_out(backend, rng):
    a, b = whole(rng, 20, 30), whole(rng, 30, 10)
    frame = np.full((41, 31), 7, "f4")
    outs = [np.empty((10, 20), "f4").T, frame[1::2, -2::-3], np.empty((20, 10), "f8")]
    for out in [*outs, np.empty((20, 10), ">f4")]:
        with routed(backend):
            assert np.matmul(a, b, out=out) is out
            assert np.matmul(a, b, out) is out
            assert np.matmul(a, b, out=(out,)) is out
        assert np.array_equal(out, a @ b)
    assert (frame[::2] == 7).all()
    assert (frame[:, ::3] == 7).all()
    assert_same(backend, lambda: np.matmul(a[0], a[1], out=np.empty((), "f4")))
    assert_same(backend, lambda: np.dot(a[0], a[1], out=np.empty((), "f4")))


@each_backend
@pytest.mark.parametrize(
    "function", [np.matmul, np.dot, lambda a, b, out: np.einsum("ij,jk", a, b, out=out)]
)
def test_out_overlapping_an_operand(backend, function, rng):
    a = whole(rng, 400, 400)
    expected = a @ a.T
    with routed(backend):
        assert function(a, a.T, out=a) is a
    assert np.array_equal(a, expected)


@each_backend
def test_in_place_with_a_vector(backend, rng):
    vector, matrix = whole(rng, 20), whole(rng, 20, 20)
    expected = vector @ matrix
    with routed(backend):
        vector @= matrix
    assert np.array_equal(vector, expected)


@each_backend
def test_dtype_and_casting(backend, rng):
    a, b = whole(rng, 9, 20, dtype="f8"), whole(rng, 20, 8, dtype="i1")
    assert_same(backend, np.matmul, a, b, dtype="f4")
    assert_same(backend, np.matmul, b.T, b, dtype=np.float32)
    assert_same(backend, np.einsum, "ij,jk", a, b, dtype="f4", casting="same_kind")
    assert_same("simd", np.matmul, a + 0.5, b, dtype="i4", casting="unsafe")
    assert_same("simd", np.matmul, b.T.astype("u2"), b)


@each_backend
def test_swapped_and_misaligned_operands(backend, rng):
    a = whole(rng, 20, 20)
    misaligned = np.ndarray(a.shape, "f4", bytearray(a.nbytes + 1), 1)
    misaligned[...] = a
    for function in (np.matmul, np.dot, np.inner):
        assert_same(backend, function, a.astype(">f4"), misaligned)


def test_lists_and_keywords(rng):
    a = whole(rng, 6, 6)
    assert_same("simd", np.matmul, a.tolist(), a)
    assert_same("simd", np.dot, a=a, b=a.tolist())
    assert_same("simd", a.dot, b=a, out=None)


def test_mixed_float64_and_float32_needs_no_cast_copy(rng):
    import tracemalloc

    a, b = random(rng, (2, 600), "f8"), random(rng, (600, 2000))
    with routed("simd"), moved() as change:
        tracemalloc.start()
        result = a @ b
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < b.nbytes / 10
    assert change["bytes_copied"] == 0
    assert_accurate(result, np.matmul, a, b, depth=600)


class Tagged(np.ndarray):
    def __array_finalize__(self, source):
        self.tag = getattr(source, "tag", None)


class Senior(Tagged):
    __array_priority__ = 5


class Junior(Tagged):
    __array_priority__ = -5


@each_backend
@pytest.mark.parametrize("function", [np.matmul, np.dot, np.inner, np.tensordot])
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning", "ignore::DeprecationWarning")
def test_subclasses(backend, function, rng):
    plain = whole(rng, 8, 8)
    kinds = [plain, np.asmatrix(plain), *(plain.view(kind) for kind in (Tagged, Senior, Junior))]
    for number, array in enumerate(kinds[2:]):
        array.tag = number
    for a in kinds:
        for b in kinds:
            result = assert_same(backend, function, a, b)
            assert getattr(result, "tag", 9) == getattr(function(a, b), "tag", 9)
    if function is not np.tensordot:
        assert_same(backend, function, kinds[1], plain[0])
        assert_same(backend, function, kinds[2][0], plain[0])


@each_backend
def test_overrides_come_first_and_may_call_back(backend, rng):
    class Wrapper:
        def __init__(self, array):
            self.array = array

        def __array_ufunc__(self, ufunc, method, *inputs):
            assert ufunc is np.matmul
            return Wrapper(ufunc(*(getattr(x, "array", x) for x in inputs)))

        def __array_function__(self, function, types, args, kwargs):
            return Wrapper(function(*(getattr(x, "array", x) for x in args)))

    a = whole(rng, 30, 30)
    with routed(backend) as seen:
        results = [a @ Wrapper(a), np.dot(Wrapper(a), a), np.einsum("ij,jk", a, Wrapper(a))]
        results.append(bridge.matmul(Wrapper(a), a))
    assert len(seen.calls) == 4
    assert all(np.array_equal(result.array, a @ a) for result in results)
    with pytest.raises(bridge.BackendUnavailable, match="Wrapper computes its own"):
        bridge.matmul(a, a, out=(Wrapper(a),), backend=backend)


def test_unusual_matmuls_still_get_the_inner_loop(rng):
    a, b = whole(rng, 30, 4, 40), whole(rng, 40, 4, 50)
    masked = np.ma.masked_greater(whole(rng, 50, 50), 3)
    calls = [
        lambda: np.matmul(a, b, axes=[(0, 2), (0, 2), (0, 2)]),
        lambda: np.matmul(a[:, 0], b[:, 0], out=np.empty((3, 30, 50), "f4")),
        lambda: np.matmul(masked, masked),
    ]
    for call in calls:
        expected = call()
        with bridge.install(strict=True), bridge.profile() as seen:
            result = call()
        assert routes(seen) == [("simd", "inner-loop")]
        assert_like_stock(result, expected)
        assert np.array_equal(result, expected)


def _read_only():
    array = np.empty((4, 4), "f4")
    array.flags.writeable = False
    return array


BAD_CALLS = [
    "a @ wide.T[:3]",
    "np.ones((2, 4, 4), 'f4') @ np.ones((3, 4, 4), 'f4')",
    "a @ np.float32(2)",
    "a @ np.ones((1, 4), 'f4')",
    "np.dot(wide, a)",
    "wide.dot(a)",
    "a.dot()",
    "a.dot(a, a, a)",
    "a.dot(a, where=True)",
    "np.inner(wide, a)",
    "np.matmul(a)",
    "np.matmul(a, a, out=np.empty((4, 5), 'f4'))",
    "np.matmul(a, a, out=np.empty((4, 4), 'i4'))",
    "np.matmul(a, a, out=read_only)",
    "np.matmul(a, a, out=[1])",
    "np.matmul(a, a, dtype='i4')",
    "np.matmul(a, a, dtype='nonsense')",
    "np.matmul(a, a, order='Z')",
    "np.matmul(a, a, colour=1)",
    "np.matmul(a, a.astype('f8'), casting='no')",
    "np.matmul(a, [[1, 2], [3]])",
    "np.matmul(a, a.astype('U3'))",
    "np.dot(a, a, out=np.empty((4, 4), 'f8'))",
    "np.dot(a, a, out=np.empty((4, 4), 'f4').T)",
    "a.copy().__imatmul__(wide)",
    "a.copy().__imatmul__(a[0])",
    "np.einsum('ij,jk', wide, a)",
    "np.einsum('ii,ij', wide, a)",
    "np.einsum('ij,jk->il', a, a)",
    "np.einsum('ij,jk->ii', a, a)",
    "np.einsum('ij,jk,kl', a, a)",
    "np.einsum('i,jk', a, a)",
    "np.einsum('i..,jk', a, a)",
    "np.einsum('...i,jk->i', a, a)",
    "np.einsum('i1,jk', a, a)",
    "np.einsum('ij,jk-ik', a, a)",
    "np.einsum('ié,ék', a, a)",
    "np.einsum(a, [0, 52], a, [0, 1])",
    "np.einsum(a, [0, 1.5], a, [0, 1])",
    "np.einsum('ij,jk', a, a, dtype='i4')",
    "np.einsum('ij,jk', a, a, out=np.empty(4, 'f4'))",
    "np.einsum('ij,jk', a, a, out=np.empty((4, 4), 'i4'))",
    "np.einsum('ij,jk,kl', a, a, a, optimize='nonsense')",
    "np.tensordot(a, wide, [1, 1])",
    "np.tensordot(a, a, [(0, 0), (0, 1)])",
    "np.tensordot(a, a, 3)",
]


@pytest.mark.parametrize("source", BAD_CALLS)
def test_errors_are_numpys(source):
    scope = {"np": np, "a": np.ones((4, 4), "f4"), "wide": np.ones((4, 5), "f4")}
    scope |= {"read_only": _read_only(), "bridge": bridge}
    with pytest.raises(Exception) as expected:
        eval(source, scope)
    same = {"expected_exception": expected.type, "match": re.escape(str(expected.value))}
    for backend in ("auto", *TABLE):
        with bridge.install(backend, min_flops=0), pytest.raises(**same):
            eval(source, scope)
    if re.match(r"np\.(dot|matmul|einsum|tensordot)\(\w*'?\w.*,", source):
        with pytest.raises(**same):
            eval("bridge" + source[2:], scope)


@pytest.mark.parametrize("source", ["big @ big", "big.dot(big)", "np.dot(stack, stack)"])
def test_warnings_are_numpys_and_point_at_the_caller(source):
    scope = {"np": np, "big": np.full((8, 8), 300, "f2"), "stack": np.ones((2, 3, 3), "f4")}
    expected = warnings_of(lambda: eval(source, scope))
    assert bool(expected) == NUMPY_WARNS
    for _ in range(2):
        with routed("simd"):
            assert warnings_of(lambda: eval(source, scope)) == expected


def test_errstate_governs_float16():
    for value, state in [(300, "over"), (1e-4, "under")]:
        a = np.full((8, 8), value, "f2")
        raises = pytest.raises(FloatingPointError, match=f"{state}flow encountered in matmul")
        for route in (contextlib.nullcontext(), routed("simd")):
            with route, np.errstate(**{state: "raise"}):
                with raises if NUMPY_WARNS else contextlib.nullcontext():
                    a @ a


@each_backend
def test_functions_built_on_products(backend, rng):
    a = whole(rng, 12, 12)
    assert_same(backend, np.linalg.multi_dot, [a, a[:, :5], a[:5]])
    assert_same(backend, np.linalg.matrix_power, a, 3)
    with routed(backend):
        covariance = np.cov(a, dtype="f4")
    assert np.allclose(covariance, stock(np.cov, a), atol=1e-5)


@pytest.mark.parametrize("backend", ["auto", "numpy", *TABLE])
async def test_explicit_calls_need_no_install(backend, rng):
    a, b = whole(rng, 6, 70, 50), whole(rng, 50, 6, 40)
    calls = {
        "dot": (a, b[:, 0]),
        "matmul": (a, b.swapaxes(0, 1)),
        "einsum": ("bij,jbk->kbi", a, b),
        "tensordot": (a, b, ([0, 2], [1, 0])),
    }
    for name, args in calls.items():
        with bridge.profile() as seen:
            results = [getattr(bridge, name)(*args, backend=backend)]
            results.append(await getattr(bridge.aio, name)(*args, backend=backend))
        ran_on = "simd" if backend == "auto" else backend
        assert [(call.op, call.backend) for call in seen.calls] == [(name, ran_on)] * 2
        for result in results:
            assert_like_stock(result, getattr(np, name)(*args))
            assert np.array_equal(result, getattr(np, name)(*args))
