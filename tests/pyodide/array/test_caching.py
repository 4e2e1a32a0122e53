"""Calls and programs are derived once, and then serve other scalars, offsets and sizes."""

import itertools
import operator

import numpy as np
import pytest
from support import assert_matches, check_resident, our_python, random, routes, warnings_of

import bridge
from bridge.core import native
from bridge.graph import symbols
from bridge.graph.cache import Cache

pytestmark = [
    pytest.mark.usefixtures("gpu"),
    pytest.mark.filterwarnings("error::bridge.FallbackWarning"),
]


def adding(target, value):
    target += value
    return target


LINES = {
    "the same": lambda x, i: np.concatenate([np.tanh(x[:9] @ x[:6] + 1).T, x[:2, :3].repeat(3, 1)]),
    "a float": lambda x, i: x * (i / 8),
    "an integer": lambda x, i: (x.astype("i2") + i, x + i),
    "NumPy's scalars": lambda x, i: x[np.int32(i)].astype("f2") * np.float16(i / 8),
    "an assigned scalar": lambda x, i: operator.setitem(x, i, i / 2) or x,
    "a position": lambda x, i: np.where(x[i : i + 4].T > 0, x[i, :, None], -i),
    "a position, in place": lambda x, i: adding(x[i], x[i - 1, ::-1] > 0),
    "a product's position": lambda x, i: x[i : i + 5] @ x[:6],
    "a length": lambda x, i: (x[:i] * 2, x[:i].sum(), x[i:].mean(0), x[:i, 1].max()),
}


@pytest.mark.parametrize("name", LINES)
def test_new_numbers_need_nothing_new(name, gpu, rng):
    line, host = LINES[name], rng.integers(-9, 9, (200, 6)).astype("f4")
    x = bridge.to_gpu(host)

    def run(numbers):
        for i in numbers:
            ours, theirs = (y if type(y := line(z, i)) is tuple else (y,) for z in (x, host))
            for result, expected in zip(ours, theirs, strict=True):
                assert_matches(result, expected, 1e-5, 1e-5)

    gpu.graph.forget()
    with our_python() as at_first:
        run(range(10, 22))
    assert {"_learn", "steps", "GpuDevice.compile"} <= set(at_first)
    with our_python() as entered:
        run(range(50, 56))
    assert "Graph.send" in entered
    assert not {"_learn", "steps", "GpuDevice.compile"} & set(entered)


def test_slices_are_numpys_once_they_are_traced(rng):
    host = np.arange(7 * 9, dtype="i4").reshape(7, 9)
    x, pairs = bridge.to_gpu(host), []

    def part():
        bounds = [int(n) if rng.random() < 0.8 else None for n in rng.integers(-11, 11, 2)]
        step = int(rng.choice([-3, -1, 1, 2])) if rng.random() < 0.4 else None
        return slice(*bounds, step) if rng.random() < 0.7 else int(rng.integers(-10, 10))

    for _ in range(1500):
        key = part(), part()
        try:
            expected = host[key]
        except IndexError as error:
            with pytest.raises(IndexError, match=str(error)):
                x[key]
            continue
        result = x[key]
        assert result.shape == expected.shape
        pairs.append((result.ravel(), expected.ravel()))
    assert_matches(*(np.concatenate(side) for side in zip(*pairs, strict=True)))


@pytest.mark.parametrize("dtype", ["f4", "i4"])
def test_loops_whose_slices_move_and_grow(dtype, request):
    """They pass through every size at which a plan changes: 0, 1, equal sizes and overlap."""

    def program(a, b, order):
        for i, j in order:
            a[i, j:] = a[j, : len(a) - j] - b[j:, i] + i
            b[:i, :j] = (b[:i, :j] + a[:i, :j].sum(1, keepdims=True) + a[j, :j]) % 7
            a[i:, j] = (a[i:, :j] @ b[:j, j] + (a[:j, i] * 2).max(initial=0)) % 5
            if (i + j) % 3 == 0:
                a[i, j].item()
        return a, b

    rng = np.random.default_rng(request.config.getoption("seed"))
    order = rng.integers(9, size=(request.config.getoption("programs") * 2, 2)).tolist()
    hosts = rng.integers(9, size=(2, 9, 9)).astype(dtype)
    results = program(*map(bridge.to_gpu, hosts), order)
    for result, expected in zip(results, program(*hosts, order), strict=True):
        assert_matches(result, expected)


def test_sums_of_every_length(rng):
    host = rng.integers(-9, 9, 50_000, "i4")
    x, lengths = bridge.to_gpu(host), np.geomspace(1, len(host), 60).astype(int).tolist()
    assert [x[:n].sum().item() for n in lengths] == [host[:n].sum() for n in lengths]
    assert [x[-n:].argsort()[-1].item() for n in lengths[:30]] == [
        host[-n:].argsort(stable=True)[-1] for n in lengths[:30]
    ]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u2", "i4", "i8", "u8"])
def test_a_traced_scalar_has_numpys_bits_or_is_left_to_numpy(dtype, rng):
    dtype = np.dtype(dtype)
    floats = rng.standard_normal(999) * 2.0 ** rng.integers(-160, 160, 999)
    ties = [np.ldexp(1 + n / 2**bits, e) for n in range(4) for bits in (11, 24) for e in (-14, 15)]
    edges = [0.0, -0.0, np.inf, np.nan, 65519.99, 65520.0, 2.0**128 - 2.0**103, 2.0**-126]
    integers = (rng.integers(-(2**63), 2**63, 999, "i8") >> rng.integers(64, size=999)).tolist()
    for kind, values in [("q", integers), ("d", [*floats, *ties, *edges])][
        : 1 + (dtype.kind == "f")
    ]:
        cache, count = Cache(9), 0
        for first in (np.array([1], kind), np.array([2], kind)):

            def derive(take, value=first[0].item()):  # noqa: B008
                return True, [symbols.bits_of(take(value), dtype) or 0]

            cache.learn(b"", first.tobytes(), derive)
        cache.exact.clear()
        for value in values:
            if found := cache.find(b"", np.array(value, kind).tobytes()):
                with np.errstate(all="raise"):
                    expected = np.array(value if kind == "q" else float(value), dtype)
                assert found[1] == expected.tobytes().ljust(8, b"\0"), value
                count += 1
        assert count > 50


@pytest.mark.parametrize("name", "add sub mul floordiv mod lt le gt ge eq ne and_".split())
def test_a_trace_gives_pythons_result_wherever_it_holds(name):
    function, pairs = getattr(operator, name), [*itertools.product([-7, -1, 2, 3, 2**40], repeat=2)]
    for traced in pairs[:4]:
        trace = symbols.Trace()
        result = function(*map(trace.input, traced))
        cache = Cache(1)
        cache.traced[b""] = [(True, trace.code_for([result]), 1)]
        assert native.load().holds(cache.traced[b""][0][1], symbols.packed(traced))
        for pair in pairs:
            if found := cache.find(b"", symbols.packed(pair)):
                assert symbols.unpacked(found[1]) == [function(*pair)]


def test_what_numpy_says_of_a_scalar_is_said_each_time():
    x, small = bridge.to_gpu(np.ones(3, "f4")), bridge.to_gpu(np.ones(3, "i1"))
    for number in range(6):
        x + number / 2, small + number
        assert len(warnings_of(lambda: x + 1e40)) == 1
        with np.errstate(over="raise"), pytest.raises(FloatingPointError):
            x + 1e40
        with np.errstate(over="ignore"):
            assert (x + 1e40).tolist() == [np.inf] * 3
        with pytest.raises(OverflowError):
            small + 128
        with pytest.raises(ValueError, match="negative integer powers"):
            small ** (number - 9)
        assert (small < 126 + number).tolist() == [True] * 3


def test_a_users_function_is_called_once_a_call():
    x, calls = bridge.to_gpu(np.ones(3, "f4")), []

    def noted(y):
        return calls.append(y) or y

    for _ in range(3):
        np.fromfunction(noted, (3,), dtype="f4", like=x)
    assert len(calls) == 3


def test_draws_and_users_wgsl_are_replayed():
    rng, twice = bridge.random.default_rng(0), bridge.wgsl_elementwise("2 * x * y", "x y")
    kernel = bridge.wgsl_kernel("y[i] = x[i] + 1;", inputs="x", outputs="y")

    def draw(factor):
        return kernel(twice(rng.random(3), factor)).tolist()

    draws = [draw(number + 0.5) for number in range(3)]
    with our_python() as entered:
        draws += draw(0.5), draw(7.5)
    assert not {"_learn", "Graph.add"} & set(entered)
    assert len({*map(tuple, draws)}) == 5


def test_a_replayed_product_is_listed(rng):
    x = bridge.to_gpu(random(rng, (4, 4)))
    x @ x, x @ x[0]
    with bridge.profile() as profile:
        x @ x, x @ x[0], x @ x[1]
    assert routes(profile) == [("webgpu", "resident")] * 3
    assert [call.shapes[1] for call in profile.calls] == [(4, 4), (4,), (4,)]


def test_calls_that_look_alike_are_told_apart():
    def program(x, y):
        results = [1 / (x * 0.0), 1 / (x * -0.0), y + 1, y + True, y[1], y[1:], y.sum(0), y.sum(-0)]
        for source in (x.copy(), x):
            x[1:] = source[:-1]
            results.append(x.copy())
        return results

    for _ in range(2):
        check_resident(program, np.arange(1, 5, dtype="f4"), np.arange(3, dtype="i4"))
    g = bridge.to_gpu(np.arange(3, dtype="i4"))
    g[1:], g + 1
    with pytest.raises(TypeError, match="slice indices"):
        g[1.0:]
    g.release()
    with pytest.raises(ValueError, match="released"):
        g + 1
