"""The kernels of the device "wasm" give the bits that `install()` does, at any dtype and layout."""

import gc
import itertools
import sys
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pytest
from support import assert_flat, assert_same_bits, awkward, layouts, outcome_of, random

import bridge
import bridge.numpy
from bridge.devices.wasm import binary

pytestmark = [
    pytest.mark.filterwarnings("ignore:overflow encountered"),
    pytest.mark.usefixtures("deferring_all"),
]
CODES = "?bBhHiIlqQefdFD"
UFUNCS = {
    x for x in vars(np).values() if isinstance(x, np.ufunc) and x.nout == 1 and not x.signature
}
# NumPy keeps what it may warn of.
KEPT = {np.floor_divide, np.remainder, np.fmod, np.nextafter, np.spacing, np.ldexp}
SHAPE = 23, 47


def values(rng, code, shape=SHAPE):
    if code in "FD":
        return awkward(rng, (*shape, 2), code.lower()).view(code)[..., 0].copy()
    return random(rng, shape, code) if code == "?" else awkward(rng, shape, code)


def as_array(host):
    """At the same strides, in memory that nobody else has."""
    owner = host if host.base is None else host.base
    offset = host.ctypes.data - owner.ctypes.data
    return bridge.numpy.ndarray(
        host.shape, host.dtype, owner.copy("K").ravel("K"), offset, host.strides
    )


def kernels_in(profile):
    return profile.loops["fused kernels"].calls if "fused kernels" in profile.loops else 0


def fused(function, *hosts):
    """The result as NumPy's type, and how many kernels ran."""
    arrays = list(map(as_array, hosts))
    with bridge.profile() as seen:
        result = function(*arrays)
        assert type(result) is bridge.Array or isinstance(result, np.generic)
        result = np.asarray(result) if type(result) is bridge.Array else result
    return result, kernels_in(seen)


def check(function, *hosts, kernels=1):
    with bridge.install("simd"):
        expected = function(*hosts)
    result, count = fused(function, *hosts)
    assert_same_bits(result, expected)
    if expected.dtype.kind == "c":
        assert_same_bits(result.real, expected.real), assert_same_bits(result.imag, expected.imag)
    assert kernels is None or count == kernels


@pytest.mark.parametrize("code", CODES)
def test_every_ufunc(code, rng):
    x, y = values(rng, code), values(rng, code)
    for ufunc in sorted(UFUNCS, key=lambda x: x.__name__):
        is_kept = ufunc in KEPT or (ufunc is np.power and code in "bhilqFD")
        is_kept = is_kept or (ufunc is np.float_power and code in "FD")
        operands = (x, y)[: ufunc.nin]
        if not isinstance(expected := outcome_of(partial(ufunc, *operands))[0], np.ndarray):
            assert outcome_of(partial(ufunc, *map(as_array, operands)))[0] == expected
            continue
        with warnings.catch_warnings(action="ignore"):
            check(ufunc, *operands, kernels=0 if is_kept else 1)


@pytest.mark.parametrize("source", CODES)
def test_every_cast(source, rng):
    x = values(rng, source)
    for target in CODES:
        if np.dtype(source) != np.dtype(target) and (source not in "FD" or target in "?FD"):
            for view in (x, x[:, ::-1]):
                check(lambda x, target=target: x.astype(target), view)
                check(
                    lambda x, to=target: np.where(x != 0, x.astype(to), x[0].astype(to)),
                    view,
                    kernels=None,
                )


@pytest.mark.parametrize("code", CODES)
def test_layouts_and_broadcasting(code, rng):
    def chain(a, b, c):
        return np.where(a == b, c, a * b + c)

    x, y = values(rng, code), values(rng, code)
    for view in layouts(x).values():
        check(chain, view, y, y[0])
        check(chain, view, y[:, :1], view[::-1])
    for width in (1, 2, 3, 15, 17, 5000):
        points = values(rng, code, (1030 // width + 1, width))
        check(chain, points, points[:, :1], points[0])


@pytest.mark.parametrize("code", CODES)
def test_writes_to_slices(code, rng):
    def write(a, b):
        a[1::2, 3:] = b[:-1:2, :-3] * b[1::2, 3:]
        a[:, ::-1] += a
        a.T[2:] = np.where(b == a, a, b).T[:-2]
        return a

    with warnings.catch_warnings(action="ignore"):
        check(
            lambda a, b: write(a.copy(), b),
            values(rng, code, (61, 47)),
            values(rng, code, (61, 47)),
            kernels=None,
        )


@pytest.mark.parametrize("code", "fdFD")
@pytest.mark.parametrize("exponent", [2, 2.0, 3, -1, 0.5, 1, 0, -1.5])
def test_powers(code, exponent, rng):
    with warnings.catch_warnings(action="ignore"):
        for power in (lambda x: x**exponent, lambda x: np.power(x, exponent)):
            check(power, values(rng, code), kernels=1 if code in "fd" else None)


@pytest.mark.parametrize(
    ("codes", "function"),
    [
        ("dd", lambda a, b: np.tanh(a * b + 1) / (np.exp(a) + 2) - np.where(a > b, a, np.sin(b))),
        ("ff", lambda a, b: np.clip(a * 0.1 + b, -0.0, 1) % 0.37 + np.round(a, 2)),
        ("Bd", lambda a, b: np.where((a > 9) & (b < 0), a // 3 + (a >> 1), b * a)),
        ("hf", lambda a, b: ((a * a - 3).astype("u1") + b.astype("i8")).astype("f4") * (b > 0)),
        ("Df", lambda a, b: abs(np.exp(1j * b) * a.conj() - 0.5) ** 2),
        ("Fd", lambda a, b: (a * a + b) / (a - np.complex64(1j)) * 2),
        ("ee", lambda a, b: np.sqrt(abs(a * b + 1)) - (a < b)),
        ("qQ", lambda a, b: (a % 7 + (b > 2**63)) * -a),
        ("dq", lambda a, b: ((a * 2).view("i8") ^ b).view("f8") + 1),
        ("?d", lambda a, b: (~a | np.isnan(b)).view("u1") + np.uint8(3)),
    ],
)
def test_chains_are_one_kernel(codes, function, rng):
    check(function, *(values(rng, code, (70, 131)) for code in codes))


def test_a_chain_of_any_length(rng):
    def chain(x):
        for step in range(300):
            x = np.cos(x) * step + x[::-1] if step % 50 == 0 else x * 0.5 + step
        return x

    check(chain, random(rng, SHAPE, "d"), kernels=None)


@pytest.mark.parametrize("code", "?BhiqfdFD")
@pytest.mark.parametrize(
    "shape", [(5000,), (700, 3), (3, 700), (40, 129), (9, 10, 33), (400, 2, 2)]
)
def test_reductions(code, shape, rng):
    x = random(rng, shape, code)
    axes = [None, *itertools.chain(*(itertools.combinations(range(x.ndim), n) for n in (1, 2)))]
    names = ["sum", "mean", "any", "all"] + ["max", "min"] * (code not in "FD")
    for name, axis, view in itertools.product(names, axes, [x, x[::-1, ...]]):

        def reduced(x, name=name, axis=axis):
            return getattr(x * x, name)(axis)

        if name == "mean" or (name == "sum" and code in "fdFD"):
            (result, count), expected = fused(reduced, view), reduced(view)
            assert (type(result), result.dtype, count > 0) == (type(expected), expected.dtype, True)
            scale = (
                abs(view.astype("D") ** 2).sum(axis).max()
                if code in "fdFD"
                else abs(expected).max()
            )
            np.testing.assert_allclose(result, expected, 0, 30 * np.finfo(result.dtype).eps * scale)
        else:
            check(reduced, view, kernels=None)


@pytest.mark.parametrize("code", "fdFD")
def test_sums_add_in_numpys_order(code, rng):
    x = random(rng, (300, 1001), code)
    for axis in (None, 1, 0):
        with np.errstate():
            # Before 2.3, NumPy starts anew with each buffer, which is less accurate.
            np.setbufsize(2**19)
            is_stored = axis == 0 or (axis is None and sys.version_info < (3, 14))
            check(lambda x, by=axis: (x[1:, 1:] * x[:-1, :-1]).sum(by), x, kernels=1 + is_stored)
    check(lambda x: (x[:, :7] + 1).sum(1), x)
    check(lambda x: (x * -0.0).sum(1), abs(x))


def test_a_sum_down_a_few_columns_is_more_accurate_than_numpys(rng):
    x = rng.random((200_000, 3), "f4")
    exact = (x * x).sum(0, "f8")
    result, count = fused(lambda x: (x * x).sum(0), x)
    assert count == 1 and abs(result - exact).max() < abs((x * x).sum(0) - exact).max()


def test_nothing_costly_is_computed_twice(rng):
    x = random(rng, (40, 40), "d")
    check(lambda x: np.exp(x)[:, :, None] * x, x, kernels=2)
    check(lambda x: (lambda y: y[1:] - y[:-1])(np.exp(x)), x, kernels=2)


def test_other_sizes_and_scalars_compile_nothing(rng):
    def step(x, rate):
        return np.tanh(x[1:, 1:] * rate + x[:-1, :-1])

    fused(partial(step, rate=0.1), random(rng, (40, 50), "d"))
    compiled = binary.linked.cache_info().misses
    for side in range(41, 60):
        check(partial(step, rate=1 / side), random(rng, (side, 3 * side), "d"))
    assert binary.linked.cache_info().misses == compiled


def test_modules_that_are_dropped_give_their_places_back(rng):
    from bridge.devices.wasm.device import GRAPH

    places = []
    for _ in range(2):
        GRAPH.forget(), binary.linked.cache_clear(), gc.collect()
        assert not binary.alive
        check(lambda x: x * 2 + 1, random(rng, SHAPE, "d"))
        places += [module.addresses for module in binary.alive]
    assert places[0] == places[1]


def peak_of(call):
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_chain_needs_no_memory_beyond_its_result():
    a, b = bridge.numpy.ones((2, 500, 500))
    assert peak_of(lambda: np.asarray(np.tanh(a * b + 1) / (a + 2) - b)) < 1.02 * a.nbytes
    # Before 3.14, Python cannot say that the operand of a sum is about to die.
    temporaries = 0.02 if sys.version_info >= (3, 14) else 1.02
    assert peak_of(lambda: ((a - b) ** 2).sum()) < temporaries * a.nbytes


def test_waiting_calls_hold_little_memory():
    def frames():
        total = bridge.numpy.zeros(2**19)
        for _ in range(60):
            total = total + bridge.numpy.ones(2**19) * 2
        return total[0]

    def growing():
        x = bridge.numpy.ones(2**17)
        for _ in range(40):
            x = bridge.numpy.concatenate([x[::-1] + x, x[:999]])
        return x[0]

    assert peak_of(frames) < 10 * 2**22 and peak_of(growing) < 8 * 2**20


def test_many_steps_leave_nothing_behind():
    state = [bridge.numpy.ones((40, 40))]

    def steps():
        for _ in range(10):
            state[0] = state[0] * 0.5 + 1
            state[0][1:] += state[0][:-1] * 0.1
        return state[0].max()

    steps(), steps()
    modules = len(binary.alive)
    assert_flat(steps, 1000)
    assert len(binary.alive) == modules
