"""js_kernel, and the sharing that needs a browser or an event loop."""

import asyncio
import gc
import weakref

import numpy as np
import pytest
from pyodide.code import run_js
from pyodide.ffi import JsException
from support import grow_heap, heap_size, moved

import bridge

DOUBLE = "(x, out) => { x.data.forEach((value, i) => { out.data[i] = 2 * value; }); }"


def like_first(x, *rest):
    return [(x.shape, x.dtype)]


async def call(source, *args, out=None, **options):
    result = bridge.js_kernel(source, **options)(*args, out=out)
    return await result if isinstance(result, asyncio.Future) else result


async def collect():
    gc.collect()
    # WebKit has no way to ask, but collects once enough has been allocated.
    await run_js("""globalThis.gc?.({type: 'major', execution: 'async'}) ?? (async () => {
        const sentinel = new WeakRef({});
        do {
            await new Promise((resolve) => setTimeout(resolve));
            for (let i = 0; i < 16; i++) new ArrayBuffer(2 ** 24);
        } while (sentinel.deref());
    })()""")
    await asyncio.sleep(0.02)


async def collect_until(holds):
    for _ in range(100):
        if holds():
            return
        await collect()
    pytest.fail("The collector never got to it.")


@pytest.fixture(autouse=True)
def _everything_is_released():
    with moved() as change:
        yield
    assert change["live_shares"] == 0


@pytest.mark.parametrize("function", [DOUBLE, DOUBLE + ";\n", run_js(DOUBLE)])
def test_declared_outputs_take_no_copy(function):
    x = np.arange(6, dtype="f4").reshape(2, 3)
    with moved() as change:
        assert np.array_equal(bridge.js_kernel(function, outputs=like_first)(x), 2 * x)
    assert change["bytes_copied"] == 0


def test_strided_inputs_and_given_outputs():
    double = bridge.js_kernel(DOUBLE, outputs=like_first)
    x, frame = np.arange(6.0).reshape(2, 3).T, np.zeros((3, 4))
    out = frame[:, ::2]
    assert double(x, out=out) is out
    assert np.array_equal(out, 2 * x)
    assert not frame[:, 1::2].any()
    strict = bridge.js_kernel(DOUBLE, outputs=like_first, copy=False)
    for call in (lambda: strict(x), lambda: strict(x.copy(), out=out)):
        with pytest.raises(bridge.CopyRequired):
            call()
    with pytest.raises(ValueError, match="read-only"):
        double(x, out=np.broadcast_to(0.0, (3, 2)))
    with pytest.raises(ValueError, match="declares"):
        double(x, out=np.zeros(6))


def test_arguments_and_results():
    kernel = bridge.js_kernel("""(x, scale, {extra: [bytes, word]}) => [
        x.data.map((value) => value * scale), x, {size: bytes.data.length, bytes}, word,
    ]""")
    x = np.ones((2, 2), "i2")
    scaled, same, record, word = kernel(x, np.float32(3), {"extra": (b"ab", "hello")})
    assert (scaled.dtype, scaled.tolist(), word) == ("i2", [3] * 4, "hello")
    assert (same.shape, same.ctypes.data) == (x.shape, x.ctypes.data)
    assert (record["size"], record["bytes"].tolist()) == (2, [97, 98])
    assert bridge.js_kernel("(x) => x.data.length")(x) == 4
    two = bridge.js_kernel(
        "(a, b) => { b.data[0] = 1n; }", outputs=lambda: [(2, "?"), ((), "i8")]
    )()
    assert [x.tolist() for x in two] == [[False, False], 1]


def test_long_lists_and_dicts():
    same, rows = bridge.js_kernel("x => x"), np.arange(6000.0).reshape(-1, 2)
    back = same([*rows])
    assert [x.ctypes.data for x in back] == [x.ctypes.data for x in rows]
    assert np.array_equal(back, rows)
    numbers = list(range(300_000))
    assert bridge.js_kernel("x => x.reduce((a, b) => a + b)")(numbers) == sum(numbers)
    assert same([rows, *numbers])[1:] == numbers
    record = same({"rows": rows, **dict.fromkeys(numbers[:100_000], 7)})
    assert (len(record), record["99999"], record["rows"].shape) == (100_001, 7, rows.shape)


@pytest.mark.parametrize("key", [0, "inner"])
def test_deep_nesting(key):
    nest = np.arange(2)
    for _ in range(1500):
        nest = {key: nest} if key else [nest]
    nest = bridge.js_kernel("x => x")(nest)
    for _ in range(1500):
        nest = nest[key]
    assert nest.tolist() == [0, 1]


def test_empty_repeated_and_circular_containers():
    same, pair = bridge.js_kernel("x => x"), [np.ones(1), 2]
    text = bridge.js_kernel("x => JSON.stringify(x)")([[], 1, {}, {"__proto__": [(), 2]}, "a"])
    assert text == '[[],1,{},{"__proto__":[[],2]},"a"]'
    assert same([pair, None, pair]) == [pair, None, pair]
    pair.append({"again": pair})
    with pytest.raises(ValueError, match="list that contains itself"):
        same(pair)
    with pytest.raises(JsException, match="contains itself"):
        bridge.js_kernel("x => { const all = [x]; all.push(all); return all; }")(np.ones(1))


def test_a_kernels_own_state_stays_in_javascript():
    state = bridge.js_kernel("""() => {
        const state = {layer: {weights: Int8Array.of(4)}};
        return state.self = state;
    }""")()
    assert bridge.js_kernel("(state) => state.self.layer.weights[0]")(state) == 4


# A kernel, and how to get from its result to an array of its data.
VISIBLE = {
    "instance": ("v => new (class { parts = [v.data] })", "r => r.parts[0]"),
    "map": ("v => new Map([[0, v.data.subarray(0)]])", "r => r.get(0)"),
    "set": ("v => new Set([v.data])", "r => [...r][0]"),
    "symbol": ("v => ({[Symbol.match]: v.data})", "r => r[Symbol.match]"),
    "inner tensor": ("v => ({a: {b: {data: v.data, shape: [4]}}})", "r => r.a.b.data"),
    "beside a tensor": ("v => [v, new Map([[0, v.data]])]", "r => r[1].get(0)"),
    "error": ("v => { throw new Error('', {cause: v.data}); }", "r => r.cause"),
    "promised": ("v => Promise.resolve(new Map([[0, v.data]]))", "r => r.get(0)"),
    "rejected": ("v => Promise.reject(new Error('', {cause: v.data}))", "r => r.cause"),
    "released": (
        "v => { const all = new Set([v.data]); v.release(); return all; }",
        "r => [...r][0]",
    ),
}
HIDDEN = {
    "private": ("v => new (class { #d = v.data; get() { return this.#d; } })", "r => r.get()"),
    "closure": ("v => ((part) => () => part)(v.data.subarray(0).subarray(0))", "r => r()"),
    "getter": ("({data}) => ({get all() { return Object.freeze({data}); }})", "r => r.all.data"),
    "iterator": ("v => v.data.values()", "r => r"),
    "proxy": (
        "({data}) => new Proxy({}, {get: (_, key) => key === 'd' ? data : ({})[key]})",
        "r => r.d",
    ),
    "error's method": (
        "({data}) => { throw Object.assign(new Error(), {f: () => data}); }",
        "r => r.f()",
    ),
}
as_list = run_js("(array) => JSON.stringify([...array])")


async def part_of_result(source, part, array, **options):
    try:
        result = await call(source, array, **options)
    except JsException as error:
        result = error
    return run_js(part)(result)


@pytest.mark.parametrize("kind", VISIBLE)
async def test_the_arrays_that_a_result_shows_become_copies(kind):
    array = np.arange(4.0)
    with moved() as change:
        part = await part_of_result(*VISIBLE[kind], array)
    array[...] = 9
    assert (as_list(part), change["bytes_copied"]) == ("[0,1,2,3]", array.nbytes)


async def test_a_result_keeps_the_memory_that_it_hides_and_no_longer():
    parts, alive = {}, {}
    for kind, (source, part) in HIDDEN.items():
        array = np.arange(4.0)
        alive[kind] = weakref.ref(array)
        parts[kind] = await part_of_result(source, part, array, copy=False)
    del array
    await collect()
    await collect()
    assert [kind for kind in HIDDEN if alive[kind]() is None] == []
    assert set(map(as_list, parts.values())) == {"[0,1,2,3]"}
    parts.clear()
    await collect_until(lambda: all(array() is None for array in alive.values()))


async def test_a_result_keeps_a_share_that_nobody_else_holds():
    array = np.arange(4.0)
    alive, part = weakref.ref(array), await part_of_result(*HIDDEN["closure"], bridge.share(array))
    del array
    await collect()
    await collect()
    assert (alive() is not None, as_list(part)) == (True, "[0,1,2,3]")
    del part
    await collect_until(lambda: alive() is None)


async def test_memory_behind_a_bare_buffer_is_kept_until_the_heap_grows():
    source = """({data}) => {
        const bytes = new DataView(data.buffer, data.byteOffset, data.byteLength);
        return ((hidden) => () => hidden)(bytes);
    }"""
    kernel, array = bridge.js_kernel(source), np.arange(4.0)
    first, alive = kernel(array)(), weakref.ref(array)
    later = bridge.js_kernel(source)(array)()
    with pytest.raises(bridge.CopyRequired, match=r"used `data\.buffer`"):
        bridge.js_kernel(source, copy=False)(array)
    del array
    await collect()
    await collect()
    assert (alive() is not None, first.getFloat64(24, True)) == (True, 3)
    del first
    grow_heap()
    assert later.getFloat64(24, True) == 3
    kernel(np.ones(1))
    await collect_until(lambda: alive() is None)


def test_a_loop_of_results_that_may_hide_arrays_keeps_one_array_at_most():
    source = "({data}) => { data[0] = 7; return () => data[1]; }"
    arrays = [np.arange(2.0) for _ in range(5)]
    results = [bridge.js_kernel(source)(array) for array in arrays]
    assert [array[0] for array in arrays] == [7] * 5
    assert [result() for result in results] == [1] * 5
    alive = [weakref.ref(array) for array in arrays]
    del arrays
    assert [array() is None for array in alive] == [False, True, True, True, True]


@pytest.mark.parametrize(
    "body",
    [
        "return data[0]",
        "return {sum: 1, of: [[2], new Map([[3, new Date()]])]}",
        "return [data.map((x) => x), 'a']",
        "throw new RangeError('no good', {cause: new Error()})",
    ],
)
async def test_a_plain_result_keeps_nothing_and_costs_no_copy(body):
    for _ in range(2):
        array = np.zeros(4)
        alive = weakref.ref(array)
        with moved() as change:
            await part_of_result(f"({{data}}) => {{ data.buffer; {body}; }}", "r => 0", array)
        del array
        gc.collect()
        assert (alive(), change["bytes_copied"]) == (None, 32 * ("map(" in body))


def test_data_passes_for_a_plain_typed_array():
    assert bridge.js_kernel("""({data}) => [data, data.subarray(1), data.slice()].every((x) =>
        x.constructor === Float32Array && x instanceof Float32Array && x.at(-1) === 1
    )""")(np.ones(3, "f4"))


def test_a_callbacks_exception_comes_back_as_itself():
    with pytest.raises(ZeroDivisionError):
        bridge.js_kernel("(f, v) => f(v.data[0])")(lambda x: 1 / x, np.zeros(1))


async def test_other_objects_are_proxies_until_the_call_ends():
    options = {3}
    alive = weakref.ref(options)
    assert bridge.js_kernel("(f, x) => f(x.data[1])")(abs, -np.arange(2.0)) == 1
    assert bridge.js_kernel("({all: [o]}) => o")({"all": [options]}) is options
    assert await bridge.js_kernel("async (o) => { await 0; return o.has(3); }")(options)
    assert bridge.js_kernel("(a, [b]) => a === null && a === b")(run_js("null"), [run_js("null")])
    del options
    assert alive() is None


def test_a_kernel_that_throws_leaves_nothing_shared():
    kernel = bridge.js_kernel("(x) => { globalThis.kept = x; throw new RangeError('no good'); }")
    with pytest.raises(JsException, match="no good"):
        kernel(np.ones(3))
    with pytest.raises(JsException, match="released"):
        run_js("kept.data")
    with pytest.raises(TypeError, match="object"):
        kernel(np.ones(3), np.ones(3, object))


def test_bad_definitions():
    for bad in ("1 + 1", len, None):
        with pytest.raises(TypeError, match="JavaScript function"):
            bridge.js_kernel(bad)
    with pytest.raises(JsException, match="SyntaxError"):
        bridge.js_kernel("(x => ")
    with pytest.raises(TypeError, match=r"list of \(shape, dtype\)"):
        bridge.js_kernel(DOUBLE, outputs=lambda x: (x.shape, x.dtype))(np.ones(3))


@pytest.mark.parametrize(
    ("spec", "error", "message"),
    [
        (((2**20, 2**20), "f4"), ValueError, "shape from `outputs` is .*too big"),
        ((2**70, "f4"), ValueError, "shape from `outputs` is"),
        ((-1, "f4"), ValueError, "shape from `outputs` is .*negative"),
        ((2.0, "f4"), TypeError, "shape from `outputs` must"),
        ((2, "nonsense"), TypeError, "dtype from `outputs` must"),
        ((2, object), TypeError, "dtype from `outputs` is not supported"),
    ],
)
def test_bad_outputs_are_named(spec, error, message):
    with pytest.raises(error, match=message):
        bridge.js_kernel(DOUBLE, outputs=lambda x: [spec])(np.ones(3))


def test_out_must_be_an_array():
    with pytest.raises(TypeError, match="`out` must be an array"):
        bridge.js_kernel(DOUBLE)(np.ones(2), out=[0.0, 0.0])


async def test_a_gpu_array_is_not_mistaken_for_a_view(gpu):
    x, advice = bridge.to_gpu(np.ones(3, "f4")), r"a GPUArray\..*x\.numpy\(\)"
    double = bridge.js_kernel(DOUBLE, outputs=like_first)
    for call in (lambda: double(x), lambda: bridge.js_kernel("({a: [{data}]}) => 0")({"a": [x]})):
        with pytest.raises(JsException, match=advice):
            call()
    with pytest.raises(JsException, match=advice):
        await bridge.js_kernel("async (x) => { await 0; return x.data; }")(x)
    for take in (bridge.share, bridge.from_js, bridge.js_api().view):
        with pytest.raises(TypeError, match=advice):
            take(x)
    with pytest.raises(TypeError, match=f"`out` is {advice}"):
        double(np.ones(3, "f4"), out=x)
    assert double(x.numpy()).tolist() == [2, 2, 2]


def test_a_kernel_can_use_a_gpu_arrays_buffer(gpu):
    x = bridge.to_gpu(np.ones(3, "f4"))
    assert bridge.js_kernel("(x) => x.buffer.size + x.shape[0]")(x) == x.buffer.size + 3
    assert bridge.js_kernel("(x) => x.sum().ndim")(x) == 0
    assert bridge.js_kernel("(f, x) => f(x)")(lambda given: given is x, x)
    assert bridge.js_kernel("(x) => x")(x) is x


def test_the_heap_stays_flat():
    kernel = bridge.js_kernel("(x, out) => out.data.set(x.data)", outputs=like_first)
    sizes = set()
    for value in range(100):
        assert kernel(np.full(2**20, value, "f4"))[-1] == value
        sizes.add(heap_size())
    assert len(sizes) == 1


# Holds its TypedArrays across the wait, as most async code does.
SLOW_BODY = """({data: x}, {data: out}) => new Promise((wake) => setTimeout(wake, 5))
    .then(() => { for (let i = 0; i < x.length; i++) out[i] = 2 * x[i]; })"""


async def test_an_async_kernel_gets_copies_that_outlast_growth():
    x = np.arange(4.0)
    with moved() as change:
        pending = bridge.js_kernel("async " + SLOW_BODY, outputs=like_first)(x)
        x[...] = 0
        grow_heap()
        assert (await pending).tolist() == [0, 2, 4, 6]
    assert change["bytes_copied"] == 5 * x.nbytes + 3 * x.itemsize
    assert (await bridge.js_kernel("async (x) => x")(x + 1)).tolist() == [1] * 4


async def test_an_async_kernel_can_opt_for_views():
    source = f"async (x, out) => {{ await 0; ({DOUBLE})(x, out); }}"
    with moved() as change:
        pending = bridge.js_kernel(source, outputs=like_first, copy=False)(np.arange(3.0))
        grow_heap()
        assert (await pending).tolist() == [0, 2, 4]
    assert change["bytes_copied"] == 0


async def test_a_promise_from_a_plain_function_is_never_silently_cut_off():
    kernel = bridge.js_kernel(SLOW_BODY, outputs=like_first)
    pending = kernel(np.ones(2))
    grow_heap()
    with pytest.raises(bridge.BridgeError, match="heap grew"):
        await pending
    pending = kernel(np.ones(2))
    grow_heap()
    assert (await pending).tolist() == [2, 2]


async def test_rejection_and_cancellation_release():
    with pytest.raises(JsException, match="no good"):
        await bridge.js_kernel("async (x) => { throw new Error('no good'); }")(np.ones(2))
    before = bridge.stats()["live_shares"]
    bridge.js_kernel("async " + SLOW_BODY, outputs=like_first, copy=False)(np.ones(2)).cancel()
    assert bridge.stats()["live_shares"] == before + 2
    while bridge.stats()["live_shares"] > before:
        await asyncio.sleep(0.01)


@pytest.mark.parametrize("kind", ["", "async "])
async def test_a_kernel_works_in_place_on_a_copy(kind):
    b = np.zeros((2, 3))
    await call(kind + "({all: [v]}) => { v.data[1] = 1; }", {"all": [b.T]})
    with pytest.raises(JsException, match="no good"):
        await call(kind + "(v) => { v.data[2] = 2; throw new Error('no good'); }", b.T)
    await call(kind + "(v) => { v.data[5] = 3; v.release(); }", b.T)
    await call(kind + "(v) => { v.data.fill(9); }", b.T, copy=True)
    await call(kind + "(v) => { v.data.fill(9); }", b, copy=True)
    assert b.tolist() == [[0, 2, 0], [1, 0, 3]]


@pytest.mark.parametrize("kind", ["", "async "])
async def test_arrays_that_are_passed_twice_or_overlap(kind):
    b = np.zeros((2, 2))
    await call(kind + "(x, y) => { x.data[1]++; y.data[1]++; }", b.T, b.T)
    await call(kind + "(x, y, z) => { x.data[0] = 3; y.data[1] = 4; }", b.T, b, b[::-1])
    assert b.tolist() == [[3, 4], [2, 0]]
    await call(kind + "(x, out) => { out.data[0] = 5; x.data[0] = 6; }", b.T, out=b.T)
    assert b[0, 0] == 5


@pytest.mark.parametrize("kind", ["", "async "])
async def test_a_write_to_a_read_only_copy_raises_and_the_others_land(kind):
    fixed, b = np.broadcast_to(1.0, 4), np.zeros((2, 2))
    with pytest.raises(ValueError, match="wrote to a read-only array"):
        await call(kind + "(x, y) => { x.data[0] = y.data[1] = 2; }", fixed, b.T)
    assert (fixed[0], b[1, 0]) == (1, 2)


@pytest.mark.parametrize("length", [2, 7, 8])
async def test_pythons_writes_during_an_async_kernel_are_kept(length):
    x, out = np.zeros((2, length), "u1")
    source = "async (...all) => { await 0; for (const {data} of all) data.fill(1, -1); }"
    pending = bridge.js_kernel(source)(x, out=out)
    x[0] = out[0] = 2
    await pending
    assert x.tolist() == out.tolist() == [2, *[0] * (length - 2), 1]


async def test_an_async_kernel_may_transfer_an_input_but_not_an_output():
    source = "async ({data}) => { structuredClone(data, {transfer: [data.buffer]}); }"
    x = np.ones(2)
    await call(source, x)
    with pytest.raises(bridge.BridgeError, match="transferred one of its outputs"):
        await call(source, out=x)
    assert x.tolist() == [1, 1]


def test_a_webassembly_export_gets_pointers():
    # (import "env" "memory" (memory 1))
    # (func (export "second") (param $x i32) (param $scale f32) (param $out i32)
    #   (f32.store (local.get $out)
    #     (f32.mul (f32.load offset=4 (local.get $x)) (local.get $scale))))
    module = bytes.fromhex(
        "0061736d01000000 01070160037f7d7f00 020f0103656e76066d656d6f7279020001 03020100"
        "070a01067365636f6e640000 0a11010f00200220002a0204200194380200 0b"
    )
    export = run_js("""(bytes, {memory}) => new WebAssembly.Instance(
        new WebAssembly.Module(Uint8Array.from(bytes)), {env: {memory}}).exports.second""")(
        list(module), bridge.js_api()
    )
    kernel = bridge.js_kernel(export, outputs=lambda *args: [((), "f4")])
    with moved() as change:
        assert kernel(np.array([1, 5], "f4"), 3) == 15
    assert change["bytes_copied"] == 0
    swapped = np.zeros(1, ">f4")
    bridge.js_kernel(export)(np.array([1, 5], "f4"), 3, swapped)
    assert swapped[0] == 15
    with pytest.raises(TypeError, match="takes 3 arguments"):
        kernel(np.ones(2, "f4"))
    with pytest.raises(TypeError, match="not a str"):
        kernel(np.ones(2, "f4"), "3")


async def test_a_share_frees_itself_once_both_sides_drop_it():
    original = np.arange(3.0)
    alive = weakref.ref(original)
    run_js("(view) => { globalThis.kept = view; }")(bridge.share(original).js)
    del original
    await collect()
    assert run_js("kept.data[2]") == 2
    run_js("delete globalThis.kept")
    await collect_until(lambda: alive() is None)


async def test_the_collector_writes_back_a_share_that_was_never_released():
    image = np.zeros((2, 2, 4), "u1")
    bridge.share(image[..., :3]).js.data.fill(255)
    await collect_until(image.any)
    assert image.reshape(4, 4).tolist() == [[255, 255, 255, 0]] * 4


def test_an_array_as_an_image_and_back():
    pixels = np.full((2, 3, 4), 255, "u1")
    with moved() as change, bridge.share(pixels) as lent:
        image = lent.js.toImageData()
        assert (image.height, image.width, image.data.byteOffset) == (2, 3, pixels.ctypes.data)
        pixels[1, 2, 0] = 9
        drawn = run_js("""(view) => {
            const context = new OffscreenCanvas(3, 2).getContext("2d");
            context.putImageData(view.toImageData(), 0, 0);
            return context.getImageData(0, 0, 3, 2);
        }""")(lent.js)
    assert change["bytes_copied"] == 0
    assert np.array_equal(bridge.from_js(drawn), pixels)


async def test_only_an_arrays_own_bytes_travel_to_a_worker_and_back():
    echo = run_js("""(view) => new Promise((resolve) => {
        const source = `onmessage = ({data}) =>
            postMessage({...data, arrived: data.data.buffer.byteLength})`;
        const worker = new Worker(URL.createObjectURL(new Blob([source])));
        worker.onmessage = ({data}) => { worker.terminate(); resolve(data); };
        view.postTo(worker);
    })""")
    original = np.arange(4, dtype="f4").reshape(2, 2)
    with bridge.share(original) as lent:
        assert not hasattr(run_js("structuredClone")(lent.js), "data")
        reply = await echo(lent.js)
    assert reply.arrived == 16
    assert np.array_equal(bridge.from_js(reply), original)
