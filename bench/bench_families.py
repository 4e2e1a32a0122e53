"""The families other than matrix products, against stock NumPy and with native NumPy beside it."""

import contextlib
import itertools
import operator
import statistics
from functools import partial

import js
import numpy as np
import pytest
from everyday import EVERYDAY, operand
from numpy import linalg
from ordinary import PROGRAMS
from pyodide.code import run_js
from pyodide.ffi import run_sync
from racing import Contender, host_figures, installed, worst_ratio
from workloads import WORKLOADS, definite, normal

import bridge
from bridge.patch import families
from tests.structured import PATTERNS, calls_on, structured


@pytest.mark.parametrize("name", WORKLOADS | EVERYDAY)
def test_large(race, target, name):
    make, least = (WORKLOADS | EVERYDAY)[name]
    call = make()
    is_slow = name in ("inv", "qr", "eigh", "svd") or "n=" in name
    stock = Contender(call, warm=call if not is_slow else partial(linalg.svd, normal((300, 300))))
    contenders = {
        "bridge": installed("simd", call),
        "stock": stock._replace(rounds=3) if is_slow else call,
    }
    times = race(contenders, rounds=7)
    target("ms", 1e3 * times["bridge"])
    target("speed over stock", times["stock"] / times["bridge"], least)
    if native := host_figures("native"):
        target("time over native NumPy's", times["bridge"] / native[name])


def test_ordinary_programs(race, target):
    gains, native = [], host_figures("native")
    for program in PROGRAMS:
        name, expected = program.__name__, program()
        with bridge.install("simd"):
            assert program() == pytest.approx(expected, rel=1e-9)
        times = race({"bridge": installed("simd", program), "stock": program}, name, 9)
        gains.append(times["stock"] / times["bridge"])
        target(f"{name}, speed over stock", gains[-1], 1.3)
        if native:
            target(f"{name}, time over native NumPy's", times["bridge"] / native[name])
    target("speed over stock, in the geometric mean", statistics.geometric_mean(gains), 2)


def test_a_profile_of_many_short_loops(race, target):
    @contextlib.contextmanager
    def profiled():
        with bridge.install("simd"), bridge.profile():
            yield

    (program,) = (x for x in PROGRAMS if x.__name__ == "k_means")
    times = race({"plain": installed("simd", program), "profiled": Contender(program, profiled)})
    target("time over that without", times["profiled"] / times["plain"], most=1.2)


open_pffft = run_js("""async (site, length, rows) => {
    const {default: load} = await import(`${site}/npm/@echogarden/pffft-wasm/dist/simd/pffft.js`);
    const pffft = await load(), [REAL, FORWARD] = [0, 0];
    const setup = pffft._pffft_new_setup(length, REAL), bytes = 4 * length;
    const [given, found, work] = [rows, rows, 1].map((n) => pffft._pffft_aligned_malloc(n * bytes));
    pffft.HEAPF32.fill(1, given / 4, given / 4 + rows * length);
    return () => {
        for (let at = 0; at < rows * bytes; at += bytes)
            pffft._pffft_transform_ordered(setup, given + at, found + at, work, FORWARD);
        return pffft.HEAPF32[found / 4];
    };
}""")


@pytest.mark.parametrize(("rows", "length"), [(256, 1024), (1, 2**16), (200, 1440)])
def test_beside_pffft(race, target, rows, length):
    """It computes in float32, as NumPy does only when it scales the result."""
    x, theirs = operand("f4", shape=(rows, length)), run_sync(open_pffft(js.site, length, rows))
    assert theirs() == length
    calls = {str(norm): partial(np.fft.rfft, x, norm=norm) for norm in (None, "ortho")}
    times = race({"pffft": theirs} | {x: installed("simd", call) for x, call in calls.items()})
    for norm in calls:
        target(f"norm={norm}, speed over pffft's", times["pffft"] / times[norm])


def test_an_einsum_of_a_small_matrix_with_a_stack(race, target):
    call = partial(np.einsum, "ab,ibj->iaj", normal((4, 4), "c16"), normal((256, 4, 256), "c16"))
    times = race({"auto": installed("auto", call), "simd": installed("simd", call), "stock": call})
    target("speed over stock", times["stock"] / times["auto"])
    target("time over simd's", times["auto"] / times["simd"], most=1.15)


def elementwise_cases():
    for ufunc in (row.subject for row in families.ROWS if row.subject):
        for dtype in (x for x in "BlfdD" if any(y.startswith(x * ufunc.nin) for y in ufunc.types)):
            for shape, step in [(1, 1), (5, 1), (40, 1), (1000, 1), (3000, 3), ((500, 3), 1)]:
                # Rows with gaps between them, for which NumPy may call the loop once each.
                arrays = [abs(normal(np.add(shape, 1), seed=seed)) for seed in range(ufunc.nin)]
                operands = [(x + (dtype in "Bl")).astype(dtype)[..., 1::step] for x in arrays]
                yield f"{ufunc.__name__} {dtype} {shape} by {step}", partial(ufunc, *operands)


def short_row_cases():
    for dtype, rows, width in itertools.product("Bd", (4096, 12_288, 30_000), (2, 4)):
        x = operand(dtype, shape=(rows, width))
        for (
            source
        ) in "x-x[0] x*x[:,:1] x[:,:-1]+1 x.sum(0) x.sum(1) x.max(0) x.T+1 x.any(1)".split():
            yield f"{source} {dtype} {x.shape}", eval(f"lambda: {source}", {"x": x})


def indexing_cases():
    for dtype, size in itertools.product("Bd", (4, 128, 500, 50_000)):
        x, rng = operand(dtype, shape=size), np.random.default_rng(0)
        keys = {"index": rng.integers(0, size, size).astype(np.intp), "one": 1, "slice": slice(2)}
        keys |= {f"mask {share}": rng.random(size) < share for share in (0, 0.5, 0.99, 1)}
        for name, key in keys.items():
            yield f"get {name} {dtype} {size}", partial(operator.getitem, x, key)
            yield f"set {name} {dtype} {size}", partial(operator.setitem, x.copy(), key, 1)
        ordered = np.sort(x)
        for count in (1, 50):
            yield f"repeat {count} {dtype} {size}", partial(x.repeat, count)
        for name, points in (("sorted", ordered), ("mixed", x)):
            yield f"search {name} {dtype} {size}", partial(ordered.searchsorted, points)
            yield f"interp {name} {dtype} {size}", partial(np.interp, points, ordered, x)
        for new in "Bf":
            yield f"astype {new} {dtype} {size}", partial(x.astype, new)


def draw_and_transform_cases():
    for size in (1, 16, 256, 8192, 16_384):
        for rng in (np.random.default_rng(0), np.random.RandomState(0)):
            for draw in (rng.random, rng.standard_normal, partial(rng.choice, 9)):
                yield f"{draw!r:.50} {size}", partial(draw, size)
        for transform, length in itertools.product((np.fft.fft, np.fft.rfft), (size, size + 1)):
            yield f"{transform.__name__} {length}", partial(transform, normal(length))


def axis_cases(functions, lengths):
    for name, function in functions.items():
        for dtype in "fdi":
            for shape in [(rows, length) for length in lengths for rows in (1, 20_000 // length)]:
                yield (
                    f"{name} {dtype} {shape}",
                    partial(function, (normal(shape) * 1e3).astype(dtype)),
                )


def reduction_cases():
    functions = {
        f"{name} along {axis}": partial(getattr(np.ndarray, name), axis=axis)
        for name in ("sum", "max", "argmax")
        for axis in (0, 1)
    }
    yield from axis_cases(
        functions | {"cumsum": partial(np.cumsum, axis=1)}, [1, 2, 4, 8, 16, 50, 500]
    )


def sort_cases():
    functions = {
        "sort": np.sort,
        "argsort": np.argsort,
        "stable sort": partial(np.sort, stable=True),
    }
    functions["partition"] = lambda x: np.partition(x, x.shape[1] // 2)
    yield from axis_cases(functions, [1, 8, 32, 64, 128, 256, 1000, 10_000])
    for name, function in functions.items():
        for dtype in "fd":
            yield f"{name} of sorted {dtype}", partial(function, np.arange(1e5, dtype=dtype)[None])


def linalg_cases():
    names = "inv det cholesky qr eigh eigvalsh eig svd svdvals".split()
    functions = {name: getattr(linalg, name) for name in names}
    functions |= {x.__name__: lambda a, x=x: x(a, a[0]) for x in (linalg.solve, linalg.lstsq)}
    for name, function in functions.items():
        for dtype in "dD":
            for side in (1, 8, 24, 32, 40, 48, 64):
                yield f"{name} {dtype} {side}", partial(function, definite(side, dtype))
    for shape in [(10_000, 2), (2000, 5), (5, 2000), (300, 12)]:
        for name in ("qr", "svdvals", "pinv"):
            yield f"{name} {shape}", partial(getattr(linalg, name), normal(shape))


def vector_cases():
    for dtype in "fdD":
        for length, taps in [
            (1, 1),
            (99, 3),
            (300, 300),
            (1100, 64),
            *((9000, x) for x in (3, 8, 12, 16)),
        ]:
            pair = normal(length, dtype), normal(taps, dtype)
            yield f"convolve {dtype} {length} {taps}", partial(np.convolve, *pair)
            yield f"correlate {dtype} {length} {taps}", partial(np.correlate, *pair)
        for rows, length in [
            (1, 1),
            (1, 1100),
            (40, 40),
            (3000, 3),
            (3, 3000),
            (500, 16),
            (500, 64),
        ]:
            a = normal((rows, length), dtype)
            yield f"vecdot {dtype} {a.shape}", partial(np.vecdot, a, a)
            yield f"vdot {dtype} {a.shape}", partial(np.vdot, a, a)
            yield f"matvec {dtype} {a.shape}", partial(np.matvec, a, a[0])
            yield f"vecmat {dtype} {a.shape}", partial(np.vecmat, a[:, 0], a)


def sparse_cases(pattern):
    for side, dtypes in [(48, "dD"), (100, "dD"), (500, "d"), (250, "D")]:
        for dtype in dtypes:
            a = structured(pattern, side, dtype)
            calls = calls_on(a) | {
                "slogdet, not dominant": (linalg.slogdet, structured(pattern, side, dtype, False)),
                "inv of shuffled rows": (linalg.inv, np.random.default_rng(0).permutation(a)),
            }
            if side <= 100:
                calls["inv of a stack"] = linalg.inv, np.stack([a] * 20)
            for name, call in calls.items():
                # These take stock seconds at this size.
                if side <= 100 or not name.startswith(
                    ("eig", "svd", "pinv", "lstsq", "upper eigh")
                ):
                    yield f"{name} {dtype} {side}", partial(*call)


@pytest.mark.parametrize(
    "cases",
    [
        elementwise_cases,
        short_row_cases,
        reduction_cases,
        indexing_cases,
        draw_and_transform_cases,
        sort_cases,
        linalg_cases,
        vector_cases,
    ],
)
def test_no_size_is_slower(race, target, cases):
    target(*worst_ratio(race, target, cases()), most=1.1)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_no_sparse_matrix_is_slower(race, target, pattern):
    """NumPy's own BLAS skips zeros."""
    target(*worst_ratio(race, target, sparse_cases(pattern)), most=1.1)
    a = structured(pattern, 500)
    for call in (partial(linalg.inv, a), partial(linalg.slogdet, a)):
        times = race({"bridge": installed("auto", call), "stock": call}, call.func.__name__, 5)
        target(f"{call.func.__name__}, n=500, time over stock's", times["bridge"] / times["stock"])
