"""share, from_js and js_api. These need no JSPI, so that they run in Node too."""

import array
import gc
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from pyodide.code import run_js
from pyodide.ffi import JsException
from support import grow_heap, moved

import bridge

CARRIERS = {
    "bool": "Uint8Array",
    "int64": "BigInt64Array",
    "uint64": "BigUint64Array",
    "float16": run_js("globalThis.Float16Array?.name ?? 'Uint16Array'"),
    "complex64": "Float32Array",
    "complex128": "Float64Array",
} | {
    name: f"{name.title()}Array"
    for name in ["int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64"]
}
values = run_js("(view) => JSON.stringify(Array.from(view.data, Number))")
carrier = run_js("(view) => view.data.constructor.name")
# Walks the view as a JavaScript author would, and gives each element's bytes in C order.
walk = run_js("""({data, shape, strides, offset}, size) => {
    const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    const visit = (axis, at) => axis === shape.length
        ? [...bytes.subarray(at * size, (at + 1) * size)]
        : Array.from({length: shape[axis]}, (_, i) =>
            visit(axis + 1, at + i * strides[axis])).flat();
    return visit(0, offset).join();
}""")


@pytest.fixture(autouse=True)
def _no_share_is_left():
    with moved() as change:
        yield
    assert change["live_shares"] <= 0


@st.composite
def strided_arrays(draw):
    shape = draw(arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4))
    base = draw(arrays.arrays(draw(st.sampled_from(list(CARRIERS))), shape))
    view = base.transpose(draw(st.permutations(range(base.ndim))))
    view = view[(*(draw(st.slices(size) | st.just(slice(None))) for size in view.shape), ...)]
    return np.broadcast_to(view, (2, *view.shape)) if draw(st.integers(0, 5)) == 0 else view


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(strided_arrays(), st.booleans())
def test_dtypes_shapes_and_strides(original, strided):
    with moved() as change:
        lent = bridge.share(original, strided=strided)
    with lent:
        view = lent.js
        assert lent.copied == (not strided and not original.flags.c_contiguous)
        assert change["bytes_copied"] == lent.copied * 2 * original.nbytes
        assert (view.dtype, tuple(view.shape)) == (original.dtype.name, original.shape)
        assert carrier(view) == CARRIERS[view.dtype]
        assert view.readonly == (not original.flags.writeable)
        assert walk(view, original.itemsize) == ",".join(map(str, original.tobytes()))
        back, posted = bridge.from_js(view, copy=False), bridge.from_js(view.toMessage())
    for result in (back, posted):
        assert (result.dtype, result.shape) == (original.dtype, original.shape)
        assert result.tobytes() == original.tobytes()
    if original.size and not lent.copied:
        assert back.ctypes.data == original.ctypes.data
        assert back.flags.writeable == original.flags.writeable


@pytest.mark.parametrize(
    "exporter",
    [
        np.arange(4, dtype="f4"),
        bytearray(range(4)),
        array.array("d", range(4)),
        memoryview(array.array("h", range(4))),
        np.ma.arange(4),
    ],
    ids=type,
)
def test_same_address_and_writes_seen_on_both_sides(exporter):
    with moved() as change, bridge.share(exporter, writable=True) as lent:
        assert lent.js.data.byteOffset == np.frombuffer(exporter, "u1").ctypes.data
        run_js("(view) => { view.data[1] = 7; }")(lent.js)
        exporter[2] = 9
        assert exporter[1] == 7
        assert values(lent.js) == "[0,7,9,3]"
    assert change["bytes_copied"] == 0


def test_read_only_is_marked_and_refused_for_writing():
    for exporter in (b"\1", np.broadcast_to(np.uint8(1), (1,)), np.uint8(1)):
        with bridge.share(exporter) as lent:
            assert (lent.js.readonly, lent.copied, values(lent.js)) == (True, False, "[1]")
            assert not bridge.from_js(lent.js.data).flags.writeable
        with pytest.raises(ValueError, match="read-only"):
            bridge.share(exporter, writable=True)


def test_a_shared_exporter_cannot_be_resized():
    growable, owning = bytearray(4), np.zeros(4)
    with bridge.share(growable), bridge.share(owning):
        with pytest.raises(BufferError):
            growable.extend(bytes(1000))
        with pytest.raises(ValueError, match="resize"):
            owning.resize(1000)
    growable.extend(bytes(1000))


SIX = np.arange(6, dtype="f4")


@pytest.mark.parametrize(
    ("original", "expected", "cause"),
    [
        (SIX.reshape(2, 3).T, "[0,3,1,4,2,5]", "C-contiguous"),
        (SIX[::2], "[0,2,4]", "C-contiguous"),
        (SIX[::-1], "[5,4,3,2,1,0]", "C-contiguous"),
        (np.broadcast_to(SIX[:2], (2, 2)), "[0,1,0,1]", "C-contiguous"),
        (SIX.astype(">f4"), "[0,1,2,3,4,5]", "big-endian"),
        (
            np.frombuffer(bytearray(b"\0" + SIX.tobytes()), "f4", offset=1),
            "[0,1,2,3,4,5]",
            "misaligned",
        ),
    ],
)
def test_what_cannot_be_viewed_is_copied_and_counted(original, expected, cause):
    with moved() as change, bridge.share(original) as lent:
        assert (values(lent.js), lent.copied) == (expected, True)
    assert change["bytes_copied"] == 2 * original.nbytes
    with pytest.raises(bridge.CopyRequired, match=cause):
        bridge.share(original, copy=False)
    if original.flags.writeable:
        with pytest.raises(bridge.CopyRequired, match="writes would be lost"):
            bridge.share(original, copy=True, writable=True)


def test_a_field_whose_stride_is_not_whole_elements():
    records = np.zeros(3, [("z", "c8"), ("pad", "f4")])
    records["z"] = [1j, 2, 3 + 4j]
    with bridge.share(records["z"], strided=True) as lent:
        assert (values(lent.js), lent.copied) == ("[0,1,2,0,3,4]", True)


def test_copy_true_isolates():
    original = np.zeros(2)
    with bridge.share(original, copy=True) as lent:
        original[0] = 1
        assert values(lent.js) == "[0,0]"
        assert not np.shares_memory(bridge.from_js(lent.js, copy=True), bridge.from_js(lent))
        lent.js.data.fill(5)
    assert original.tolist() == [1, 0]


@pytest.mark.parametrize("dtype", ["O", "U3", "S2", "M8[s]", "m8[s]", "g", [("x", "f4")]])
def test_other_dtypes_are_named(dtype):
    with pytest.raises(TypeError) as error:
        bridge.share(np.zeros(2, dtype))
    assert f"dtype {np.dtype(dtype)}" in str(error.value)


def test_what_has_no_buffer_is_named():
    with pytest.raises(TypeError, match="list has no buffer"):
        bridge.share([1, 2])
    with pytest.raises(TypeError, match="datetime64"):
        bridge.share(np.datetime64("2020"))


def test_float16_and_int64_are_exact():
    with (
        bridge.share(np.array([1.5], "f2")) as half,
        bridge.share(np.array([2**53 + 1], "i8")) as long,
    ):
        assert values(half.js) == ("[1.5]" if carrier(half.js) == "Float16Array" else "[15872]")
        assert run_js("(view) => view.data[0] === 2n ** 53n + 1n")(long.js)
    assert bridge.from_js(run_js("new BigInt64Array([2n ** 53n + 1n])"))[0] == 2**53 + 1
    assert bridge.from_js(run_js("new Uint16Array([0x3e00])"), dtype="f2")[0] == 1.5


def test_a_share_survives_growth_and_keeps_its_array():
    original = np.arange(4, dtype="f4")
    alive, lent = weakref.ref(original), bridge.share(original)
    stale = lent.js.data
    del original
    grow_heap()
    litter = [np.ones(4, "f4") for _ in range(100)]
    assert (stale.length, values(lent.js), len(litter)) == (0, "[0,1,2,3]", 100)
    with pytest.raises(ValueError, match="detached"):
        bridge.from_js(stale)
    lent.release()
    assert alive() is None


RELEASES = {
    "python": lambda lent: lent.release(),
    "javascript": lambda lent: lent.js.release(),
    "dispose": lambda lent: run_js("(view) => view[Symbol.dispose]()")(lent.js),
}
if run_js("try { eval('{ using x = null; }'); true } catch { false }"):
    RELEASES["using"] = lambda lent: run_js("(view) => { using held = view; }")(lent.js)


@pytest.mark.parametrize("how", RELEASES)
def test_release_is_prompt_and_harmless_twice(how):
    with moved() as change:
        lent = bridge.share(np.ones(3))
        RELEASES[how](lent)
    assert change["live_shares"] == 0
    for release in RELEASES.values():
        release(lent)
    with pytest.raises(JsException, match="released"):
        values(lent.js)
    with pytest.raises(ValueError, match="released"):
        bridge.from_js(lent.js)


@pytest.mark.parametrize("how", RELEASES)
def test_a_copys_changes_are_written_back_once_and_pythons_are_kept(how):
    image = np.zeros((2, 2, 4), "u1")
    with moved() as change:
        lent = bridge.share(image[..., :3], writable=True)
        lent.js.data.fill(255, 0, 6)
        image[1] = 9
        RELEASES[how](lent)
    assert image.tolist() == [[[255, 255, 255, 0]] * 2, [[9] * 4] * 2]
    assert change["bytes_copied"] == 12 + 12 + 6
    image[...] = 1
    lent.release()
    assert image.max() == 1


LAYOUTS = {
    "reversed": lambda dtype: np.zeros(8, dtype)[::-2],
    "big-endian": lambda dtype: np.zeros(4, dtype.newbyteorder(">")),
    "misaligned": lambda dtype: np.zeros(4 * dtype.itemsize + 1, "u1")[1:].view(dtype),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [*map(np.dtype, CARRIERS)], ids=str)
def test_writing_back_keeps_every_bit(dtype, layout):
    original, written = LAYOUTS[layout](dtype), np.arange(4).astype(dtype)
    if dtype.kind in "fc":
        numbers = written.view(written.real.dtype)
        numbers[:3] = -0.0, np.inf, np.nan
        # A signalling NaN, and a quiet one with a payload.
        numbers.view(f"u{numbers.itemsize}")[1:3] += 1
        original[2:] = np.nan
    with bridge.share(original) as lent:
        bridge.from_js(lent.js).view("u1")[...] = written.view("u1")
    assert original.astype(dtype).tobytes() == written.tobytes()


def test_an_untouched_nan_or_half_of_a_complex_number_is_not_written_back():
    original = np.full(4, complex(np.nan, 1))[::2]
    with bridge.share(original) as lent:
        lent.js.data[1] = 2
        original.real = 7
    assert original.tolist() == [7 + 2j, 7 + 1j]


def test_a_scalar_and_a_writable_broadcast_are_written_back():
    scalar, row = np.zeros((), ">f4"), np.zeros(2)
    repeated = np.lib.stride_tricks.as_strided(row, (3, 2), (0, 8))
    with bridge.share(scalar) as first, bridge.share(repeated) as second:
        first.js.data[0] = second.js.data[1] = 4
    assert (scalar, row.tolist()) == (4, [0, 4])


@pytest.mark.parametrize("how", RELEASES)
def test_a_write_to_the_copy_of_a_read_only_array_raises(how):
    row = np.zeros(2)
    with bridge.share(np.broadcast_to(row, (2, 2))):
        row[0] = 1
    lent = bridge.share(np.broadcast_to(row, (2, 2)))
    lent.js.data[1] = 5
    with pytest.raises(ValueError, match="wrote to a read-only array"):
        RELEASES[how](lent)
    assert row.tolist() == [1, 0]


def test_a_share_that_javascript_never_saw_goes_with_its_last_reference():
    with moved() as change:
        bridge.share(np.ones(3))
        gc.collect()
    assert change["live_shares"] == 0


def test_an_image_is_one_flat_view():
    with bridge.share(np.zeros((540, 960, 3), "u1"), copy=False) as lent:
        assert (lent.js.data.length, list(lent.js.strides)) == (540 * 960 * 3, [2880, 3, 1])


@pytest.mark.skipif(not run_js("'ImageData' in globalThis"), reason="Node has no ImageData")
def test_grey_and_rgb_become_images_by_one_copy():
    for pixel, expected in [(7, [7, 7, 7, 255]), ([1, 2, 3], [1, 2, 3, 255])]:
        with moved() as change, bridge.share(np.uint8([[pixel]])) as lent:
            assert list(lent.js.toImageData().data) == expected
        assert change["bytes_copied"] == 4
    for wrong, cause in [(np.zeros((2, 2, 2), "u1"), "2, 2, 2"), (np.zeros((2, 2), "i4"), "int32")]:
        with bridge.share(wrong) as lent, pytest.raises(JsException, match=cause):
            lent.js.toImageData()


@pytest.mark.parametrize(
    ("source", "options", "expected"),
    [
        ("new Float32Array([1, 2, 3])", {}, np.array([1, 2, 3], "f4")),
        ("new Uint8ClampedArray([1, 2])", {}, np.array([1, 2], "u1")),
        (
            "new Int16Array([9, 1, 2, 9]).subarray(1, 3)",
            {"shape": (-1, 1)},
            np.array([[1], [2]], "i2"),
        ),
        ("new Float64Array(0)", {}, np.empty(0)),
        ("new Float32Array([1, 2]).buffer", {"dtype": "f4"}, np.array([1, 2], "f4")),
        ("new Uint8Array([0, 1]).buffer", {"dtype": ">i2"}, np.array([1], ">i2")),
        ("new DataView(new Uint8Array([1, 2, 3]).buffer, 1)", {}, np.array([2, 3], "u1")),
        ("new Float32Array([1, 2])", {"dtype": "c8"}, np.array([1 + 2j], "c8")),
        ("new Uint8Array([0, 2])", {"dtype": bool}, np.array([False, True])),
        ("new Uint8Array([1, 2, 3, 4])", {"dtype": "f4"}, np.array([1, 2, 3, 4], "f4")),
        (
            "({data: new BigInt64Array([1n, 2n]), dims: [1, 2], type: 'int64'})",
            {},
            np.array([[1, 2]], "i8"),
        ),
        ("({data: new Uint16Array([0x3e00]), dims: [], type: 'float16'})", {}, np.array(1.5, "f2")),
        (
            "({data: new Uint8Array([1, 0]), shape: [2], dtype: 'bool'})",
            {},
            np.array([True, False]),
        ),
        (
            "new (class { get data() { return Int8Array.of(5) } get dims() { return [1] } })",
            {},
            np.array([5], "i1"),
        ),
        (
            "({data: Int8Array.of(1, 2, 3, 4), shape: [2, 2], stride: [1, -2], offset: 2})",
            {},
            np.array([[3, 1], [4, 2]], "i1"),
        ),
    ],
)
def test_from_js(source, options, expected):
    result = bridge.from_js(run_js(source), **options)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    assert result.tobytes() == expected.tobytes()
    assert result.flags.writeable


def labelled(data, field, label):
    return run_js(f"({{data: {data}, shape: [2], {field}: {label}}})")


@pytest.mark.parametrize(
    ("data", "field", "label", "dtype"),
    [
        ("Uint8ClampedArray.of(0, 1)", "dtype", "'uint8_clamped'", "u1"),
        ("Uint8ClampedArray.of(0, 1)", "dtype", "'uint8c'", "u1"),
        ("Uint8Array.of(0, 1)", "dtype", "'buffer'", "u1"),
        ("Int16Array.of(0, 1)", "dtype", "'generic'", "i2"),
        ("BigInt64Array.of(0n, 1n)", "dtype", "'bigint64'", "i8"),
        ("BigUint64Array.of(0n, 1n)", "dtype", "'biguint64'", "u8"),
        ("BigInt64Array.of(0n, 1n)", "dtype", "'i8'", "i8"),
        ("Int8Array.of(0, 1)", "dtype", "'I8'", "i1"),
        ("Uint8Array.of(0, 1)", "dtype", "'|b1'", "?"),
        ("Uint16Array.of(0, 0x3c00)", "dtype", "'<f2'", "f2"),
        ("Uint16Array.of(0, 0x3c00)", "dtype", "'fp16'", "f2"),
        ("Float32Array.of(0, 1).buffer", "dtype", "'F32'", "f4"),
        ("Uint8Array.of(0, 0, 0, 1).buffer", "dtype", "'>i2'", ">i2"),
        ("Float32Array.of(0, 1)", "dtype", "'float'", "f4"),
        ("Float64Array.of(0, 1)", "dtype", "'double'", "f8"),
        ("Float32Array.of(0, 1)", "dtype", "'torch.float32'", "f4"),
        ("Float32Array.of(0, 1)", "dtype", "Float32Array", "f4"),
        ("Float32Array.of(0, 1)", "dtype", "null", "f4"),
        ("Float32Array.of(0, 1)", "dtype", "'float16'", "f2"),
        ("Float64Array.of(0, 1)", "type", "'int64'", "i8"),
        ("Float32Array.of(0, 1)", "type", "'result'", "f4"),
        ("Uint8Array.of(0, 1)", "type", "'f2'", "u1"),
        ("Uint8Array.of(0, 1)", "type", "7", "u1"),
    ],
)
def test_from_js_follows_the_objects_dtype(data, field, label, dtype):
    result = bridge.from_js(labelled(data, field, label))
    assert (result.dtype, result.tolist()) == (dtype, [0, 1])


@pytest.mark.parametrize(
    ("data", "field", "label", "message"),
    [
        ("new Float32Array(2)", "dtype", "'nonsense'", "`dtype` is 'nonsense', which from_js does"),
        ("new ArrayBuffer(2)", "dtype", "'float'", "does not know"),
        ("new Uint16Array(2)", "dtype", "'BF16'", "does not know"),
        ("new Uint8Array(2)", "dtype", "17", "does not know"),
        ("new Uint8Array(2)", "type", "'float8e4m3fn'", "`type` is 'float8e4m3fn'"),
        ("new Uint32Array(2)", "dtype", "'float32'", "its uint32 `data` cannot carry"),
        ("new Uint8Array(2)", "type", "'int8'", "its uint8 `data` cannot carry"),
        ("new Float64Array(2)", "dtype", "'complex64'", "cannot carry"),
        ("new Float32Array(2)", "dtype", "'>f4'", "cannot carry"),
        ("Float32Array.of(1, 0.5)", "dtype", "'int32'", "int32, which cannot hold"),
        ("Float64Array.of(1, NaN)", "dtype", "'uint8'", "uint8, which cannot hold"),
        ("Float64Array.of(1, 0.1)", "dtype", "'float32'", "float32, which cannot hold"),
    ],
)
def test_from_js_refuses_a_dtype_field_that_it_cannot_follow(data, field, label, message):
    with pytest.raises(ValueError if "hold" in message else TypeError, match=message):
        bridge.from_js(labelled(data, field, label))


def test_the_callers_dtype_settles_a_field_only_if_the_data_carries_it():
    unknown = labelled("Uint16Array.of(1, 2)", "dtype", "'nonsense'")
    assert bridge.from_js(unknown, dtype="u2").tolist() == [1, 2]
    with pytest.raises(TypeError, match="nonsense"):
        bridge.from_js(unknown, dtype="f4")


def test_foreign_memory_costs_one_copy():
    # Without isolation headers, a SharedArrayBuffer can be had only from a shared Memory.
    shared = run_js("new WebAssembly.Memory({initial: 1, maximum: 1, shared: true}).buffer")
    run_js("(buffer) => new Uint8Array(buffer).fill(3)")(shared)
    with moved() as change:
        assert (bridge.from_js(shared) == 3).all()
    assert change["bytes_copied"] == 65536
    with pytest.raises(bridge.CopyRequired, match="live share"):
        bridge.from_js(shared, copy=False)


def test_heap_memory_is_a_view_only_within_a_live_share():
    original = np.arange(8.0)
    alive = weakref.ref(original)
    with bridge.share(original) as lent:
        part = lent.js.data.subarray(2, 5)
        view = bridge.from_js(part)
    assert view.ctypes.data == original.ctypes.data + 16
    ownerless = bridge.from_js(part)
    assert not np.shares_memory(ownerless, original)
    del original
    assert alive() is not None
    assert view.tolist() == ownerless.tolist() == [2, 3, 4]
    del view
    assert alive() is None


def test_the_holder_is_found_among_overlapping_shares_that_come_and_go(rng):
    memory, live = np.arange(200, dtype="u1"), []
    part = run_js("(at, length) => pyodide._module.HEAPU8.subarray(at, at + length)")
    outcomes = set()
    for _ in range(3000):
        start, length = map(int, (rng.integers(160), rng.integers(1, 40)))
        window = memory[start : start + length]
        window.flags.writeable = bool(rng.integers(4))
        live.append((start, start + length, window.flags.writeable, bridge.share(window)))
        while len(live) > rng.integers(10, 40):
            live.pop(rng.integers(len(live)))[-1].release()
        start, length = map(int, (rng.integers(180), rng.integers(1, 20)))
        holders = [open_ for low, high, open_, _ in live if low <= start <= high - length]
        found = bridge.from_js(part(memory.ctypes.data + start, length))
        outcome = (np.shares_memory(found, memory), found.flags.writeable)
        assert outcome == (bool(holders), all(holders))
        assert found.tolist() == list(range(start, start + length))
        outcomes.add(outcome)
    assert len(outcomes) == 3
    for *_, lent in live:
        lent.release()


def test_a_bare_heap_array_is_copied_even_if_that_grows_the_heap():
    size = run_js("pyodide._module.HEAPU8.length")
    original = np.full(size, 7, "u1")
    with bridge.share(original) as lent:
        bare = lent.js.data
    copied = bridge.from_js(bare)
    assert bare.length == 0
    assert (copied.size, copied.min()) == (size, 7)


DETACHED = "((a) => (structuredClone(a, {transfer: [a.buffer]}), a))(new Float32Array(4))"


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        (DETACHED, {}, ValueError, "detached"),
        (DETACHED + ".buffer", {}, ValueError, "detached"),
        ("new Float32Array(6)", {"shape": (4, 2)}, ValueError, r"\(4, 2\) does not fit 6 float32"),
        ("({data: new Int8Array(6), dims: [2, 2]})", {}, ValueError, r"\(2, 2\) does not fit 6"),
        ("({data: new Int8Array(6), dims: [-1]})", {}, ValueError, "does not fit"),
        ("({data: new Int8Array(6), dims: [1.5, 4]})", {}, TypeError, "integers"),
        ("({data: new Int8Array(4), shape: [4], strides: [2]})", {}, ValueError, "strides"),
        ("({data: new Int8Array(0), shape: [4], strides: [0]})", {}, ValueError, "strides"),
        ("({data: new Int8Array(4), shape: [5], strides: [2 ** 30]})", {}, ValueError, "strides"),
        ("({data: new Int8Array(4), shape: [5], strides: [-(2 ** 30)]})", {}, ValueError, "fit"),
        ("({data: new Int8Array(4), shape: [2, 2], strides: [1]})", {}, ValueError, "strides"),
        ("({data: new Int8Array(4), shape: [2 ** 40], strides: [0]})", {}, ValueError, "fit"),
        ("({data: new Int8Array(4), shape: [4], strides: [0.5]})", {}, TypeError, "strides must"),
        ("({data: new Int8Array(4), shape: [4], offset: 0.5})", {}, TypeError, "offset must"),
        ("new Int8Array(4)", {"shape": 2**70}, ValueError, "does not fit"),
        ("new Int8Array(4)", {"shape": 4.0}, TypeError, "`shape` must"),
        ("new Int8Array(4)", {"dtype": "nonsense"}, TypeError, "`dtype` must"),
        ("new ArrayBuffer(6)", {"dtype": "f4"}, ValueError, "6 bytes"),
        ("new ArrayBuffer(8)", {"dtype": object}, TypeError, "object"),
        ("new Set([1, 2])", {}, TypeError, "not Set"),
        ("({data: ['a'], dims: [1]})", {}, TypeError, "`data` must be"),
        ("({data: new Uint8Array(1), dims: [1], type: 'int4'})", {}, TypeError, "int4"),
        ("7", {}, TypeError, "Python int"),
    ],
)
def test_from_js_names_the_cause(source, options, error, message):
    with pytest.raises(error, match=message):
        bridge.from_js(run_js(source), **options)


def test_javascript_callers():
    original = np.arange(6.0).reshape(2, 3)
    with moved() as change:
        filled = run_js("""(api, array) => {
            const out = api.empty([3, 2], "float64");
            const given = api.view(array, {strided: true, writable: true});
            given.data[0] = 10;
            out.data.set(given.data.map((x) => 2 * x));
            given.release();
            return out;
        }""")(bridge.js_api(), original.T)
        result = bridge.from_js(filled)
        assert result.ctypes.data == filled.data.byteOffset
        filled.release()
    assert (change["bytes_copied"], change["live_shares"]) == (0, 0)
    assert (original[0, 0], result.ravel().tolist()) == (10, [20, 2, 4, 6, 8, 10])
    with pytest.raises(bridge.CopyRequired):
        run_js("(api, array) => api.view(array, {copy: false})")(bridge.js_api(), original.T)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("empty()", TypeError, "`shape` must be made of integers"),
        ("empty({})", TypeError, "`shape` must"),
        ("empty([2, 1.5])", TypeError, "`shape` must"),
        ("empty([2, -1])", ValueError, r"`shape` is \(2, -1\).*negative"),
        ("empty([2 ** 20, 2 ** 20])", ValueError, "`shape` is .*too big"),
        ("empty(2n ** 70n)", ValueError, "`shape` is"),
        ("empty(2, 'nonsense')", TypeError, "`dtype` must .* not 'nonsense'"),
        ("empty(2, Float32Array)", TypeError, "`dtype` must"),
        ("empty(2, 'U3')", TypeError, "`dtype` is not supported"),
        ("view()", TypeError, "`pyArray` must .* not undefined"),
        ("view(new Float32Array(2))", TypeError, "`pyArray` must .* not a JavaScript object"),
    ],
)
def test_javascript_callers_are_told_which_argument(call, error, message):
    with pytest.raises(error, match=message):
        run_js(f"(api) => api.{call}")(bridge.js_api())


@pytest.mark.parametrize(
    ("given", "shape"), [("3", (3,)), ("[]", ()), ("[2n, 0]", (2, 0)), ("Int32Array.of(2)", (2,))]
)
def test_empty_takes_any_form_of_shape(given, shape):
    view = run_js(f"(api) => api.empty({given})")(bridge.js_api())
    assert (tuple(view.shape), view.dtype) == (shape, "float32")
    view.release()


def test_above_two_gibibytes():
    ballast = []
    while (high := np.empty((4096, 4096), "f4")).ctypes.data < 2**31:
        ballast.append(high)
    high = high[:2]
    high[...] = np.arange(4096) % 3
    with bridge.share(high) as lent:
        assert lent.js.data.byteOffset == high.ctypes.data > 2**31
        assert values(lent.js).startswith("[0,1,2,0,")
        assert np.array_equal(bridge.from_js(lent.js.toMessage()), high)
        assert bridge.from_js(lent.js.data).ctypes.data == high.ctypes.data
    backends = ["simd", "webgpu"] if bridge.info().jspi else ["simd"]
    for backend in backends:
        assert (bridge.matmul(high, high.T, backend=backend) == 6825).all()
