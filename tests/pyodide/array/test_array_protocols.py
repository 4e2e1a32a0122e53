"""GPUArray among Python's and NumPy's protocols: scalars, aliasing, operators and `like=`."""

import math
import operator

import numpy as np
import pytest
from pyodide.code import run_js
from support import assert_matches, check_resident, placed, resident, routes, spied

import bridge

pytestmark = pytest.mark.usefixtures("device")
G = placed

EMPTY_SUMS = {
    "matmul": np.matmul,
    "dot": np.dot,
    "einsum": lambda a, b: np.einsum("ij,jk", a, b),
    "tensordot": lambda a, b: np.tensordot(a, b, 1),
    "inner": lambda a, b: np.inner(a, b.T),
    "multi_dot": lambda a, b: np.linalg.multi_dot([a, b]),
    "einsum of one": lambda a, b: np.einsum("ijk->ij", np.broadcast_to(a, (3, 3, 0))),
    "zeros_like": lambda a, b: np.zeros_like(a, shape=(3, 3)),
    "full_like": lambda a, b: np.full_like(a, [1, 2, 3], shape=(3, 3)),
}


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i4"])
@pytest.mark.parametrize("name", EMPTY_SUMS)
def test_a_result_of_nothing_has_its_own_elements(name, dtype):
    def program(a, b):
        result, other = EMPTY_SUMS[name](a, b), EMPTY_SUMS[name](a, b)
        result[0, 0] = 7
        return result, other

    check_resident(program, np.zeros((3, 0), dtype), np.zeros((0, 3), dtype))


@pytest.mark.filterwarnings("ignore::bridge.FallbackWarning")
@pytest.mark.parametrize("dtype", ["f8", "f4", "i4"])
@pytest.mark.parametrize(
    "call",
    "+x; x + 0; x.clip(); x.copy(); x.flatten()[None]; x.astype(x.dtype); x.sum(()); x.max(()); "
    "np.dot(x, 1); np.pad(x, 0); np.pad(x, 0, 'edge'); np.concatenate([x]); np.stack([x])[0]; "
    "x[[0, 1]]; np.where(True, x, x); np.einsum('ij,->ij', x, 1); np.array(x, like=x); "
    "np.full(x.shape, x, like=x); np.tile(x, 1); np.conjugate(x)".split("; "),
)
def test_a_new_result_aliases_neither_itself_nor_its_operand(call, dtype):
    outcomes = []
    for place in (np.asarray, G):
        base = place(np.arange(3, dtype=dtype))
        result = eval(call, {"np": np, "x": np.broadcast_to(base, (2, 3))})
        result[0, 1] = 7
        base[2] = 9
        outcomes.append((base.tolist(), result.tolist()))
    assert outcomes[0] == outcomes[1]


ZERO_D = (
    "x[...]; x[()]; x[None][0]; x[None][0, ...]; x.T; x.reshape(()); x.reshape(1).reshape(()); "
    "x.squeeze(); np.flip(x); np.expand_dims(x, ()); np.moveaxis(x, [], []); x.real; x.imag; "
    "np.broadcast_to(x, ()); x.copy(); np.copy(x); x.astype('i4'); x + 1; x.sum(); x.clip(0, 9); "
    "np.where(True, x, x); np.zeros_like(x); np.dot(x, x); np.einsum('->', x); np.pad(x, 1); "
    "np.tensordot(x, x, 0); np.tensordot(v, v, 1); np.asarray(x, like=v); v @ v; np.inner(v, v); "
    "np.einsum('i,i', v, v); np.einsum('i,i', v, v, optimize=True); np.einsum('i->', v); "
    "v[v.argmax()]; v[v.argmax()[...], ...]; np.take(v, 1); v[:1].squeeze(); np.flip(v[1, ...])"
).split("; ")


@pytest.mark.parametrize("source", ["v.sum()", "v[1, ...]"])
@pytest.mark.parametrize("call", ZERO_D)
def test_a_result_is_a_scalar_or_a_0_d_array_as_in_numpy(call, source):
    """Whether it takes writes, and who then sees them."""
    outcomes = []
    for place in (np.asarray, G):
        v = place(np.array([2, 3], "f4"))
        x = eval(source)
        result = eval(call, {"np": np, "x": x, "v": v})
        earlier, refusal = result, None
        try:
            result.reshape(-1)[0] = 5
            seen = float(result)
            result[...] = 6
            result += 1
        except (TypeError, ValueError) as error:
            seen, refusal = float(result), type(error)
        outcomes.append((refusal, seen, float(earlier), float(x), v.tolist()))
    assert outcomes[0] == outcomes[1]


def test_a_scalar_rounds_and_hashes():
    host = np.array([1.2345, 2.5], "f4")
    g = G(host)
    for call in (
        lambda x: round(x.sum(), 2),
        lambda x: round(x[1]),
        lambda x: round(x.argmax() * 14, -1),
        lambda x: math.floor(x[0]),
        lambda x: {1: "second"}[x.argmax()],
        lambda x: x[1].is_integer(),
        lambda x: x[1].as_integer_ratio(),
    ):
        assert repr(call(g)) == repr(call(host))
    assert math.trunc(G(np.array([2.5]))[0]) == 2
    for refused in (round, hash):
        with pytest.raises(TypeError):
            refused(g)


@pytest.mark.only_on_gpu
def test_to_device():
    g = G(np.arange(3, dtype="f4"))
    host = g.to_device("cpu")
    assert (type(host), host.dtype, host.tolist()) == (np.ndarray, "f4", [0, 1, 2])
    assert g.to_device("gpu") is g
    with pytest.raises(ValueError, match="'cuda'"):
        g.to_device("cuda")


ARITHMETIC = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor".split()
COMPARISONS = "lt le gt ge eq ne".split()


@pytest.mark.parametrize(
    "claim", [{"__array_priority__": 100}, {"__array_ufunc__": None}], ids=["priority", "None"]
)
@pytest.mark.parametrize("index", [..., 0], ids=["array", "scalar"])
def test_an_operand_that_claims_precedence_gets_its_turn(claim, index):
    mirrors = [
        *(f"__r{name}__" for name in (*ARITHMETIC, "divmod")),
        *map("__{}__".format, COMPARISONS),
    ]
    other = type("Other", (), claim | {name: lambda *_, name=name: name for name in mirrors})()
    names = [*ARITHMETIC, *COMPARISONS, *(f"i{name}" for name in ARITHMETIC)]
    for function in [divmod, *(getattr(operator, f"__{name}__") for name in names)]:
        outcomes = []
        for place in (np.asarray, G):
            try:
                outcomes.append(function(place(np.arange(2))[index], other))
            except TypeError:
                outcomes.append(TypeError)
        assert outcomes[0] == outcomes[1], function


@pytest.mark.filterwarnings("ignore::bridge.FallbackWarning", "ignore::PendingDeprecationWarning")
def test_other_operands_keep_their_meaning():
    class Modest:
        __array_priority__ = -1

        def __array__(self, dtype=None, copy=None):
            return np.ones(2, "f4")

        def __radd__(self, other):
            raise AssertionError

    host = np.array([[1, 2], [3, 4]], "f4")
    check_resident(lambda x: x + Modest(), host)
    for other in (np.matrix(host), np.ma.masked_less(host, 2)):
        ours, theirs = G(host) * other, host * other
        assert (type(ours), ours.tolist()) == (type(theirs), theirs.tolist())


@pytest.mark.parametrize(
    "call",
    "zeros((2, 2); zeros(3, 'i1'; ones((2, 1), dtype='f4', order='F'; full(2, 1.5; full((2, 2), 7; "
    "full((2, 3), x, 'i4'; full(2, 1j; empty(0; arange(1, 7, 2; eye(2, 3, 1, 'f4'; identity(2; "
    "tri(2; array([[1, 2]]; asarray([1.5], 'f2'; array(x, 'i4'; asarray(x; fromiter([1], 'u1'; "
    "frombuffer(b'ab', 'u1'; fromfunction(lambda i: i * 2, (3,); loadtxt(['1 2']".split("; "),
)
def test_like(call):
    check_resident(
        lambda x: eval(f"np.{call}, like=x)", {"np": np, "x": x}), np.arange(3, dtype="f4")
    )


@pytest.mark.only_on_gpu
@pytest.mark.parametrize("dtype", ["f8", "g"])
@pytest.mark.filterwarnings("ignore::bridge.FallbackWarning")
async def test_awaited_products(dtype):
    host = np.arange(4).reshape(2, 2).astype(dtype)
    g, out = G(host), G(host)
    with bridge.profile() as seen:
        assert await bridge.aio.matmul(g, host, out=out) is out
        summed = await bridge.aio.einsum("ij,jk,kl", g, g, g)
    assert_matches(out, host @ host)
    assert_matches(summed, host @ host @ host)
    assert routes(seen) == [("webgpu", "resident") if dtype == "f8" else ("numpy", "fallback")] * 2


@pytest.mark.only_on_gpu
def test_a_long_loop_of_gathers_maps_few_buffers():
    x, shift = G(np.arange(7, dtype="f4")), G(np.roll(np.arange(7), -1))
    x[shift].numpy()
    with spied() as seen:
        for _ in range(300):
            x = x[shift]
        spoiled, sound = x[shift + 1], x[shift]
        with pytest.raises(IndexError, match="out of bounds"):
            spoiled.numpy()
    assert seen["downloads"] <= 4
    assert sound.tolist() == np.roll(np.arange(7), -301).tolist()


HUGE = (2**20, 2**20)


def test_huge_and_bad_shapes_are_named(gpu):
    g = G(np.ones(4, "f4"))
    kernel = bridge.wgsl_kernel("y[i] = 1;", inputs="x", outputs="y")
    for make in (
        lambda shape: np.zeros_like(g, shape=shape),
        lambda shape: np.full_like(g, 1, "f8", shape=shape),
        lambda shape: np.ones(shape, like=g),
        lambda shape: kernel(g, shape=shape),
        lambda shape: bridge.from_gpu_buffer(g.buffer, shape, "f4"),
    ):
        for shape in (HUGE, 2**80, (0, 2**80)):
            with pytest.raises((MemoryError, ValueError), match=r"bytes|elements at most"):
                make(shape)
        with pytest.raises(ValueError, match="shape must have no negative size"):
            make((2, -1))
        with pytest.raises(TypeError, match="shape must be made of integers"):
            make((2.5,))
    with pytest.raises(ValueError, match="grid must have"):
        kernel(g, grid=HUGE)
    with pytest.raises(TypeError, match="dtype must be a dtype"):
        bridge.from_gpu_buffer(g.buffer, 4, "real")
    with resident():
        assert np.zeros_like(g, shape=()).shape == ()


@pytest.mark.only_on_gpu
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Float32Array.of(1, 2)", np.array([1, 2], "f4")),
        ("Float64Array.of(1, 2)", np.array([1, 2], "f8")),
        ("Uint8Array.of(1, 2)", np.array([1, 2], "u1")),
        ("Uint32Array.of(1, 2 ** 31)", np.array([1, 2**31], "u4")),
        ("new Float32Array(0)", np.empty(0, "f4")),
        ("[Float32Array.of(1), Float32Array.of(2)]", np.array([[1], [2]], "f4")),
        ("({data: Int16Array.of(1, 2), shape: [2, 1]})", np.array([[1], [2]], "i2")),
        ("[[1.5, 2]]", np.array([[1.5, 2]])),
    ],
)
def test_javascripts_arrays_keep_their_dtype(source, expected):
    assert_matches(G(run_js(source)), expected)
    assert_matches(G([run_js(source)], dtype="f8"), expected[None].astype("f8"))


@pytest.mark.only_on_gpu
def test_javascripts_arrays_as_arguments():
    x, half = run_js("Float32Array.of(1, 3)"), np.array([0.5, 1.5], "f4")
    assert_matches(bridge.wgsl_elementwise("x / 2", "x")(x), half)
    assert_matches(bridge.wgsl_kernel("y[i] = x[i] / 2;", inputs="x", outputs="y")(x), half)
    assert_matches(G(x.buffer, dtype="f4"), 2 * half)
