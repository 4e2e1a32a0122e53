"""TensorFlow.js on each of its backends: routing, tensors and `wrap`."""

import asyncio

import js
import numpy as np
import pytest
from pyodide.code import run_js
from pyodide.ffi import JsException, run_sync
from support import (
    assert_flat,
    called_from_javascript,
    grow_heap,
    layouts,
    moved,
    new_device,
    random,
    routed,
    routes,
    spied,
)

import bridge
from bridge.adapters import tfjs
from tests import libraries


def test_an_unregistered_library_names_the_line_to_run():
    line = r"from bridge.adapters import tfjs; await tfjs.use\(tf\)"
    for call in (lambda: bridge.install("tfjs"), lambda: tfjs.to_tensor([1])):
        with pytest.raises(bridge.BackendUnavailable, match=line):
            call()


async def test_use_says_what_is_wrong():
    with pytest.raises(TypeError, match="module or its URL"):
        await tfjs.use(run_js("({})"))
    with pytest.raises(bridge.BackendUnavailable, match=r"missing\.js"):
        await tfjs.use(f"{js.site}/missing.js")
    with pytest.raises(bridge.BackendUnavailable, match="no 'tpu' backend"):
        await tfjs.use(libraries.tfjs_urls(), backend="tpu")


async def test_a_backend_that_fails_its_probe_is_not_used():
    await tfjs.use(libraries.tfjs_urls(), backend="cpu")
    run_js("tf.env().set('WEBGL_FORCE_F16_TEXTURES', true)")
    a = np.full((9, 9), 1 + 2**-15, "f4")
    try:
        await tfjs.use(js.tf, backend="webgl")
        with bridge.install("tfjs", min_flops=0), bridge.profile() as seen:
            assert ((a @ np.eye(9, dtype="f4")) == a).all()
    finally:
        run_js("""{
            tf.env().set('WEBGL_FORCE_F16_TEXTURES', false);
            tf.env().set('WEBGL_RENDER_FLOAT32_ENABLED', true);
            const factory = tf.findBackendFactory('webgl');
            tf.removeBackend('webgl');
            tf.registerBackend('webgl', factory, 2);
        }""")
    assert routes(seen) == [("simd", "inaccurate")]


def start(library):
    run_sync(libraries.use(library))
    before = js.tf.memory().numTensors
    yield library.split(":")[1]
    assert js.tf.memory().numTensors == before


@pytest.fixture(params=libraries.TFJS_PLACES)
def place(request):
    yield from start(request.param)


@pytest.fixture
def webgpu():
    yield from start("tfjs:webgpu")


def there_and_back(array, **options):
    tensor = tfjs.to_tensor(array)
    try:
        return tfjs.from_tensor(tensor, **options)
    finally:
        tensor.dispose()


def test_what_it_cannot_do_exactly_goes_elsewhere(place):
    whole, special = np.array([[4097]]), np.array([[np.nan, 1], [1, 1]], "f4")
    with bridge.install("tfjs", min_flops=0), bridge.profile() as seen:
        assert whole @ whole == 16785409
        assert (whole + 2**-30) @ whole == (4097 + 2**-30) * 4097
        assert np.isnan(special @ special).tolist() == [[True, True], [True, False]]
    assert routes(seen) == [("simd", "dtype"), ("simd", "dtype"), ("simd", "non-finite")]


def test_only_webgpu_needs_to_wait(place):
    a = np.ones((40, 40), "f4")
    with bridge.install("tfjs", min_flops=0), bridge.profile() as seen:
        assert (called_from_javascript(lambda: a @ a) == 40).all()
    assert routes(seen) == [("simd", "cannot-wait") if place == "webgpu" else ("tfjs", "requested")]


async def test_a_change_of_backend_in_javascript_is_followed(webgpu):
    a = np.ones((40, 40), "f4")
    for name in ("wasm", "webgpu", "cpu"):
        await js.tf.setBackend(name)
        with routed("tfjs"):
            assert (a @ a == 40).all()
        assert bridge.info().backends["tfjs"] == f"ready, on {name}"


def test_auto_weighs_it(place, monkeypatch):
    from bridge.core.backends import registry

    a = np.ones((256, 256), "f4")
    monkeypatch.delitem(registry, "webgpu")
    monkeypatch.setattr(registry["simd"], "predict", lambda form: 1e3)
    with bridge.install(suspend=True), bridge.profile() as seen:
        assert (a @ a == 256).all()
    emulated = registry["tfjs"].is_emulated()
    assert routes(seen) == [("simd", "software-gpu") if emulated else ("tfjs", "fastest")]


@pytest.mark.parametrize("shape", [(), (0, 3), (3, 5), (40, 51)])
@pytest.mark.parametrize("dtype", ["f4", "i4", "?"])
def test_tensors_keep_their_values(place, dtype, shape, rng):
    array = random(rng, shape, dtype)
    for variant in layouts(array).values() if shape else [array]:
        back = there_and_back(variant)
        assert (back.dtype, back.shape) == (array.dtype, shape)
        assert np.array_equal(back, array)


@pytest.mark.parametrize(
    ("array", "dtype"),
    [
        (np.array([1.5, np.nan, -np.inf]), "f4"),
        (np.array([1.5], "f2"), "f4"),
        (np.array([-(2**31), 7], "i8"), "i4"),
        (np.array([255], "u1"), "i4"),
        (np.array([3], ">i4"), "i4"),
    ],
)
def test_other_dtypes_convert_if_nothing_is_lost(place, array, dtype):
    back = there_and_back(array)
    assert back.dtype == dtype
    assert np.array_equal(back, array, equal_nan=True)


def test_complex_tensors(webgpu):
    array = (np.arange(2000) * (1 - 2j)).astype("c8")
    assert np.array_equal(there_and_back(array), array)


@pytest.mark.parametrize(
    "array", [[0.1], [1e300], np.array([2**31], "u4"), np.array([2**40], "i8")]
)
def test_a_conversion_that_loses_data_raises(webgpu, array):
    with pytest.raises(ValueError, match="cannot hold"):
        tfjs.to_tensor(array)


def test_bad_arguments(webgpu):
    tensor = tfjs.to_tensor([1])
    with pytest.raises(ValueError, match="cuda"):
        tfjs.from_tensor(tensor, device="cuda")
    tensor.dispose()
    with pytest.raises(ValueError, match="disposed"):
        tfjs.from_tensor(tensor)
    with pytest.raises(TypeError, match="tensor of TF"):
        tfjs.from_tensor(np.ones(3))
    with pytest.raises(TypeError, match="dtype <U1"):
        tfjs.to_tensor(["a"])
    with pytest.raises(TypeError, match="function or a TF"):
        tfjs.wrap(print)


@pytest.mark.parametrize("size", [3, 3000])
@pytest.mark.parametrize("make", [np.asarray, bridge.to_gpu], ids=["ndarray", "GPUArray"])
def test_a_tensor_has_the_values_of_its_moment(place, make, size):
    array = make(np.arange(size, dtype="f4"))
    tensor = tfjs.to_tensor(array)
    array[1:] = -1
    grow_heap()
    doubled = tensor.add(tensor)
    assert np.array_equal(tfjs.from_tensor(doubled), 2 * np.arange(size))
    # A buffer that is longer than the tensor would break this.
    assert len(run_sync(tensor.array())) == size
    for spent in (tensor, doubled):
        spent.dispose()


def test_each_copy_is_counted(place):
    array = np.ones(2000, "f4")
    with moved() as change:
        there_and_back(array)
    counts = [change[f"bytes_{kind}"] for kind in ("copied", "uploaded", "downloaded")]
    assert counts == ([0, 8000, 8000] if place == "webgpu" else [16000, 0, 0])


@pytest.mark.parametrize("dtype", ["f4", "i4", "?", "f2", "u1"])
def test_gpu_arrays_stay_on_the_gpu(webgpu, dtype, rng):
    host = random(rng, (5, 7), dtype)
    resident = bridge.to_gpu(host)
    with spied() as seen:
        tensor = tfjs.to_tensor(resident[1:].T)
        back = tfjs.from_tensor(tensor, device="gpu")
        tensor.dispose()
        # TF.js now reuses the buffer.
        tfjs.to_tensor(np.zeros_like(resident[1:])).dispose()
    assert (seen["uploads"], seen["downloads"]) == (0, 0)
    assert np.array_equal(back.numpy(), host[1:].T)


def test_a_failure_on_our_side_is_raised_after_a_trip_through_it(webgpu):
    spoiled = bridge.to_gpu(np.ones(3, "f4"))[bridge.to_gpu([7])]
    with pytest.raises(IndexError):
        tfjs.wrap(js.tf.square)(spoiled).numpy()


async def test_an_array_of_another_device_is_refused(webgpu):
    stranded, device = bridge.to_gpu(np.ones(3, "f4")), await new_device()
    await bridge.ready(device)
    with pytest.raises(ValueError, match="another device"):
        tfjs.to_tensor(stranded)
    assert there_and_back(bridge.to_gpu(stranded)).tolist() == [1, 1, 1]
    device.destroy()
    await device.lost
    a = np.ones((40, 40), "f4")
    with routed("tfjs"):
        assert (a @ a == 40).all()


def test_reading_without_suspension(webgpu):
    tensor = tfjs.to_tensor(np.ones(2000, "f4"))
    with pytest.raises(bridge.BackendUnavailable, match=r"await tfjs\.read"):
        called_from_javascript(lambda: tfjs.from_tensor(tensor))
    assert run_sync(tfjs.read(tensor)).sum() == 2000
    tensor.dispose()


def test_wrap_functions(place):
    x = np.array([[3, 1, 2]], "f4")
    assert tfjs.wrap(js.tf.concat)([x, x], np.int32(1)).tolist() == [[3, 1, 2] * 2]
    best = tfjs.wrap("(x, {k}) => ({...tf.topk(x.square().sqrt(), k), k})")(x, k=2)
    assert (best["indices"].tolist(), best["k"]) == ([[0, 2]], 2)
    np.testing.assert_allclose(best["values"], [[3, 2]], rtol=1e-6)
    same, again = tfjs.wrap("(x) => [x, x]")(x)
    assert same.tolist() == again.tolist() == x.tolist()


def test_wrap_long_and_deep_arguments(webgpu):
    same, rows = tfjs.wrap("(x) => x"), np.arange(2000, dtype="f4").reshape(-1, 2)
    numbers = list(range(300_000))
    back = same([*rows, *numbers])
    assert np.array_equal(back[:1000], rows)
    assert back[1000:] == numbers
    nest = rows
    for _ in range(750):
        nest = {"inner": [nest]}
    nest = same(nest)
    for _ in range(750):
        (nest,) = nest["inner"]
    assert np.array_equal(nest, rows)
    assert tfjs.wrap("(x) => ({a: {b: x.neg()}})")(rows[1])["a"]["b"].tolist() == [-2, -3]


async def test_wrap_an_async_function(place):
    later = tfjs.wrap("async (x) => { const y = x.add(1); await tf.nextFrame(); return y.mul(x); }")
    results = await asyncio.gather(*(later.acall(np.full(3, n, "f4")) for n in (2, 3)))
    assert [result.tolist() for result in results] == [[6] * 3, [12] * 3]


def test_wrap_a_model_and_leave_its_weights_alone(place, rng):
    model = run_js("tf.sequential({layers: [tf.layers.dense({units: 4, inputShape: [6]})]})")
    kernel = run_js("(model) => () => model.getWeights()[0]")(model)
    x = random(rng, (3, 6))
    for given in (x, bridge.to_gpu(x), x):
        result = tfjs.wrap(model)(given)
        assert type(result) is type(given)
        np.testing.assert_allclose(result, x @ tfjs.wrap(kernel)(), atol=1e-5)
    model.dispose()


def test_nothing_leaks_over_a_thousand_calls(place):
    a = np.ones((32, 32), "f4")
    square, broken = tfjs.wrap(js.tf.square), tfjs.wrap("(x) => x.add(1).reshape([7])")

    def five_calls():
        assert (a @ a)[0, 0] == 32
        assert square(a)[0, 0] == there_and_back(a)[0, 0]
        with pytest.raises(JsException, match="Size"):
            broken(a)
        with pytest.raises(ValueError, match="cannot hold"):
            square([a, np.array([0.1])])

    with bridge.install("tfjs", min_flops=0, strict=True):
        assert_flat(five_calls, 200)
