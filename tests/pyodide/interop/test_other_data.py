"""`from_js` of sound, images, nested arrays and Arrow's vectors."""

import js
import numpy as np
import pytest
from pyodide.code import run_js
from support import grow_heap, moved

import bridge
from tests import libraries


async def evaluate(source):
    names = "{vectorFromArray: vector, makeVector, Field, ...types}"
    return run_js(f"({names}) => ({source})")(await libraries.arrow())


def list_of(kind, size=None):
    field = f"new Field('item', new types.{kind}())"
    return f"new types.FixedSizeList({size}, {field})" if size else f"new types.List({field})"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("[1, 2]", np.array([1.0, 2])),
        ("[[1, 2.5], [NaN, true]]", np.array([[1, 2.5], [np.nan, 1]])),
        ("[[[true], [false]]]", np.array([[[True], [False]]])),
        ("[2n ** 62n, -1n]", np.array([2**62, -1], "i8")),
        ("[]", np.empty(0)),
        ("[[], []]", np.empty((2, 0))),
        ("[Int16Array.of(1, 2), Int16Array.of(3, 4)]", np.int16([[1, 2], [3, 4]])),
        ("[Int16Array.of(1), Float32Array.of(0.5), [3]]", np.array([[1], [0.5], [3]])),
        (
            "{data: Uint8ClampedArray.of(1, 2, 3, 4, 5, 6), width: 2, height: 1, channels: 3}",
            np.uint8([[[1, 2, 3], [4, 5, 6]]]),
        ),
        ("makeVector(Float32Array.of(1, 2, 3, 4)).slice(1, 3)", np.float32([2, 3])),
        ("makeVector([Int8Array.of(1), Int8Array.of(2, 3)])", np.int8([1, 2, 3])),
        ("makeVector(BigUint64Array.of(2n ** 63n))", np.uint64([2**63])),
        ("vector([1.5, -2], new types.Float16())", np.float16([1.5, -2])),
        ("vector([true, false, true]).slice(1)", np.array([False, True])),
        ("vector([null, 1, 2], new types.Int32()).slice(1)", np.int32([1, 2])),
        ("vector([], new types.Int32())", np.int32([])),
        ("vector([], new types.Bool())", np.array([], bool)),
        (f"vector([[1, 2], [3, 4]], {list_of('Float32', 2)})", np.float32([[1, 2], [3, 4]])),
        (f"vector([[0], [1, 2], [3, 4]], {list_of('Uint8')}).slice(1)", np.uint8([[1, 2], [3, 4]])),
        (
            "vector([7, 9, 7], new types.Dictionary(new types.Int16(), new types.Int8()))",
            np.int16([7, 9, 7]),
        ),
    ],
)
async def test_values(source, expected):
    value = await evaluate(source)
    np.testing.assert_array_equal(bridge.from_js(value), expected, strict=True)
    if source[0] != "{":
        converted = bridge.from_js(value, dtype="c16")
        np.testing.assert_array_equal(converted, expected.astype("c16"), strict=True)


@pytest.mark.parametrize(
    ("source", "error", "cause"),
    [
        ("[[1, 2], [3, null]]", ValueError, r"\[1, 1\] is null"),
        ("[[1], , [3]]", ValueError, r"\[1\] is undefined"),
        ("[[1, 2], [3]]", ValueError, r"ragged: at \[1\] is a row of 1, where a row of 2"),
        ("[1, [2]]", ValueError, r"ragged: at \[1\] is a row of 1, where a number"),
        ("[[1], 2]", ValueError, r"ragged: at \[1\] is a number"),
        ("[[1], ['2']]", TypeError, r"\[1, 0\] is no number, but String"),
        ("[1n, 2]", ValueError, r"\[1\] is the number 2"),
        ("[2n ** 63n]", ValueError, "within int64"),
        ("((x) => (x.push(x), x))([])", ValueError, "contain themselves"),
        ("Array(50).fill().reduce((x) => [x, x], 1)", MemoryError, "more than the heap"),
        ("vector([1, null], new types.Float32())", ValueError, r"\[1\] is null"),
        (f"vector([[1], null], {list_of('Int8')})", ValueError, r"\[1\] is null"),
        (f"vector([[1], [2, 3]], {list_of('Int8')})", ValueError, "ragged"),
        ("vector(['a'])", TypeError, "not Utf8"),
        ("vector([new Date()])", TypeError, "not Timestamp"),
        ("types.tableFromArrays({x: [1]})", TypeError, "an Arrow Vector"),
        ("{data: new Uint8Array(5), width: 2, height: 1, channels: 3}", ValueError, "not fit"),
        ("{shape: [1], data() {}}", TypeError, "is a method"),
    ],
)
async def test_refusals(source, error, cause):
    with pytest.raises(error, match=cause):
        bridge.from_js(await evaluate(source))


@pytest.mark.skipif(not hasattr(js, "AudioBuffer"), reason="only a page has sound")
def test_sound_takes_one_copy():
    sound = run_js("""
        const sound = new AudioBuffer({length: 3, numberOfChannels: 2, sampleRate: 8000});
        sound.copyToChannel(Float32Array.of(0.25, 0.5, -1), 1);
        sound""")
    with moved() as change:
        samples = bridge.from_js(sound)
    np.testing.assert_array_equal(samples, np.float32([[0, 0, 0], [0.25, 0.5, -1]]), strict=True)
    assert change["bytes_copied"] == samples.nbytes


def test_rows_on_the_heap_outlast_its_growth():
    with bridge.share(np.arange(4.0)) as lent:
        examine = bridge.core.javascript.module("sharing/source").examine
        source = run_js("(f, {data}) => f([data.subarray(2), data.subarray(0, 2)])")(
            examine, lent.js
        )
        grow_heap()
        assert bridge.buffers.from_js.from_source(source).tolist() == [[2, 3], [0, 1]]


@pytest.mark.usefixtures("gpu")
async def test_to_gpu_takes_them_too():
    vector = bridge.to_gpu(await evaluate("makeVector(Int16Array.of(1, 2))"), dtype="f4")
    image = bridge.to_gpu(
        await evaluate("{data: Uint8Array.of(9), width: 1, height: 1, channels: 1}")
    )
    assert (vector.tolist(), image.tolist(), image.dtype) == ([1, 2], [[[9]]], "u1")


async def test_an_array_of_jax_js_stays_in_javascript():
    jax = await libraries.imported(libraries.JAX_JS)
    await jax.init("wasm")
    doubled = bridge.js_kernel("(jax, {data}) => jax.numpy.array(data.slice()).mul(2)")
    result = doubled(jax, np.float32([1, 2]))
    assert bridge.from_js(await result.data()).tolist() == [2, 4]
    pair = bridge.js_kernel("(jax) => [jax.numpy.ones([3]), new Int8Array(2)]")(jax)
    assert (list(pair[0].shape), pair[1].dtype) == ([3], "i1")
