"""A write to what NumPy would give as a view lands as in NumPy, or raises."""

import contextlib
import ctypes
import inspect
import itertools
import signal
import warnings

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from pyodide.code import run_js
from support import check_resident, moved, placed, resident

import bridge

pytestmark = [
    pytest.mark.usefixtures("device"),
    pytest.mark.filterwarnings("ignore::bridge.FallbackWarning"),
]
A = np.arange(24, dtype="f4").reshape(2, 3, 4)[:, ::-1].copy()


def ran(source, x):
    exec(source, {"np": np, "as_strided": as_strided, "x": x})
    return x


@pytest.mark.parametrize(
    "source",
    [
        "row = x[x.sum((1, 2)).argmin()]; row[:] = 0",
        "row = x[:, x[0, :, 0].argmin()]; row += 1; row *= 2; x[0, 0] = row[1]",
        "x[x[:, 0, 0].argmax()] += 1",
        "x[x[:, 0, 0].argmax()][1:][0] -= 1",
        "row = x[x[:, 0, 0].argmax()]; x += 1; row[0] = 0",
        "x[x[:, 0, 0].argmax()].fill(7)",
        "x.take(x[:, 0, 0].argmax(), 0)[:] = 0",
        "x.conj()[0] = 0",
        "x.conjugate()[0] = 0",
        "np.conj(x)[0] = 0",
        "y = x.copy('F'); y.reshape(-1, order='F')[1] = 0; x[...] = y",
        "y = x.T + 1; y.T.reshape(-1)[1] = 0; y.reshape(-1)[2] = 0; x[...] = y.T",
        "np.ascontiguousarray(x, like=x)[0] = 0",
        "np.asfortranarray(x.T, like=x)[0] = 0",
        "np.require(x, None, ['C', 'W'], like=x)[0] = 0",
        "np.require(x[:, 1], None, ['C'], like=x)[0] = 0",
        "np.array(x, copy=False, ndmin=4, like=x)[0, 0] = 0",
    ],
)
def test_a_write_lands_as_in_numpy(source):
    check_resident(lambda x: ran(source, x), A)


@pytest.mark.only_on_gpu
@pytest.mark.parametrize(
    "source",
    [
        "a = np.asarray(x); a -= 1",
        "np.asarray(x).flags.writeable = True",
        "np.asarray(x.T).flags.writeable = True",
        "np.asarray(x, 'f4')[0] = 0",
        "np.asanyarray(x)[0] = 0",
        "np.ascontiguousarray(x)[0] = 0",
        "np.asfortranarray(x.T)[0] = 0",
        "np.asarray(x.T).T.reshape(-1)[0] = 0",
        "for item in np.nditer(x, op_flags=['readwrite']): item[...] = 0",
        "as_strided(x, (2,), (4,))[:] = 0",
        "np.require(x)[0] = 0",
        "np.require(x, requirements=['WRITEABLE'])[0] = 0",
        "np.ma.array(x)[0] = 0",
        "np.negative(x[0], out=x[x[:, 0, 0].argmax()])",
        "x[x[:, 0, 0].argmax()].T[0] = 0",
        "np.ravel(x.T, 'K')[0] = 0",
        "np.random.shuffle(x[0])",
        "np.random.default_rng(1).shuffle(x[0])",
    ],
)
def test_a_write_that_cannot_land_raises(source):
    np.random.seed(1)
    x = placed(A)
    with (
        warnings.catch_warnings(action="ignore"),
        pytest.raises((ValueError, TypeError), match=r"read-only|WRIT|writ|shuffle"),
    ):
        ran(source, x)
    assert np.array_equal(x.numpy(), A)


def test_copies_stay_writable():
    x = placed(A)
    for copy in (x.numpy(), np.array(x), np.array(x.T), np.asarray(x, "f8"), np.asarray(x.sum())):
        copy[...] = 0
    assert np.array_equal(x.numpy(), A)


def test_numpys_permutations_that_work_still_do():
    x = placed(A)
    for array, host in [(x[0], A[0]), (x.ravel(), A.ravel())]:
        for make in (np.random.default_rng, np.random.RandomState):
            assert np.array_equal(make(0).permutation(array), make(0).permutation(host))
    expected = np.random.default_rng(0).permutation(A.ravel())
    with pytest.warns(UserWarning, match="shuffling"):
        np.random.default_rng(0).shuffle(x.ravel())
    assert np.array_equal(x.numpy().ravel(), expected)
    check_resident(lambda x: ran("for i in range(len(x)): x[i] = x[0]", x), A)


def test_a_row_at_a_moving_position_is_updated_under_jit():
    x = placed(np.zeros((3, 2), "f4"))

    @bridge.jit
    def add(i):
        x[i] += 1
        return x[i]

    with warnings.catch_warnings(action="error"):
        rows = [add(np.int32(i)) for i in (0, 2, 2, 1, 2)]
    assert (x.tolist(), rows[-1].tolist()) == ([[1, 1], [1, 1], [3, 3]], [3, 3])


@pytest.mark.parametrize(
    "source",
    [
        "x.copy(order)",
        "np.copy(x, order)",
        "x.astype('i4', order)",
        "x.astype('f4', order, copy=False)",
        "np.zeros_like(x, order=order)",
        "np.full_like(x, 2, order=order, shape=(3, 2, 2))",
        "np.asarray(x, order=order, like=x)",
        "np.ones((2, 3), 'f4', 'F' if order == 'F' else 'C', like=x)",
        "np.eye(3, dtype='f4', order='F' if order == 'F' else 'C', like=x)",
        "np.negative(x, order=order)",
        "np.ravel(x, order)",
        "(x * 2, x[:1] + x, x.copy() + x, np.where(x > 3, x, 0), x.clip(1, 5), x.astype('i8') + 1)",
    ],
)
def test_new_arrays_lie_in_numpys_order(source):
    def layout(array):
        array = np.asarray(array)
        return array.tolist(), np.argsort(-abs(np.array(array.strides))).tolist()

    views = [lambda x: x, lambda x: x.T, lambda x: x.transpose(1, 0, 2)[::-1, :, ::2]]
    for view, order in itertools.product(views, "CFAK"):
        results = [eval(source, {"np": np, "x": view(x), "order": order}) for x in (A, placed(A))]
        expected, ours = ([*map(layout, x if type(x) is tuple else [x])] for x in results)
        assert ours == expected, order


def test_shared_memory_is_seen():
    def views(x):
        parts = [x, x[1:], x[0], x[..., ::2], x[..., 1::2], x.view("u1")[..., 4:6], x[:0]]
        return [*parts, x.copy(), x[0, 0, 0], x[0, 0, 0, ...]]

    x = placed(A)
    for function in (np.shares_memory, np.may_share_memory):
        with resident():
            ours = [function(*pair) for pair in itertools.combinations(views(x), 2)]
            assert function(x, A) is False
        assert ours == [function(*pair) for pair in itertools.combinations(views(A), 2)]


@pytest.mark.only_on_gpu
def test_dlpack_says_that_it_copied():
    x = placed(A)
    assert "max_version" in inspect.signature(x.__dlpack__).parameters
    capsule, find = x.__dlpack__(max_version=(1, 0)), ctypes.pythonapi.PyCapsule_GetPointer
    find.restype, find.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
    # After the version, a context and a deleter.
    flags = ctypes.c_uint64.from_address(find(capsule, b"dltensor_versioned") + 16)
    assert flags.value == 2
    assert np.array_equal(np.from_dlpack(x), A)


@pytest.mark.only_on_gpu
def test_the_profile_lists_every_conversion():
    x = placed(A)
    with bridge.profile() as seen, moved() as change:
        np.asarray(x), np.array([x, x]), np.ascontiguousarray(x)
    assert {(call.op, call.reason) for call in seen.calls} == {("download", "fallback")}
    assert len(seen.calls) * A.nbytes == change["bytes_downloaded"] == 4 * A.nbytes


_interrupt_after = run_js("""(polls) => pyodide.setInterruptBuffer(
    polls && { get 0() { return --polls === 0 ? 2 : 0; }, set 0(cleared) {} },
)""")


@contextlib.contextmanager
def interrupted(polls):
    """As Ctrl+C does it, once Python has looked for a signal this often."""
    try:
        with pytest.raises(KeyboardInterrupt):
            _interrupt_after(polls)
            yield
    finally:
        _interrupt_after(None)


@pytest.mark.parametrize("reads", [False, True])
def test_an_interrupt_arrives_and_loses_no_step(reads):
    def loop(w):
        nonlocal steps
        for _ in range(500_000):
            w += w - w + 1
            steps += 1
            if reads:
                w.numpy()

    for polls in range(3, 200, 4 + 3 * reads):
        w, steps = placed(np.zeros(4, "i4")), 0
        with interrupted(polls):
            loop(w)
        assert w.numpy()[0] in (steps, steps + 1), polls


def test_a_programs_own_handler_gets_the_interrupt():
    def handler(*arguments):
        heard.append(arguments[0])
        raise KeyboardInterrupt

    w, heard = placed(np.zeros(4, "i4")), []
    earlier = signal.signal(signal.SIGINT, handler)
    try:
        with interrupted(100):
            [w.numpy() for _ in range(5000)]
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert heard == [signal.SIGINT]
