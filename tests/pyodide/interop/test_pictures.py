"""`draw`, and pictures as arrays on the heap and on the GPU."""

import asyncio

import js
import numpy as np
import pytest
from pyodide.code import run_js
from pyodide.ffi import run_sync
from support import assert_flat, called_from_javascript, layouts, moved, random, resident, spied

import bridge

on_a_page = pytest.mark.skipif(not hasattr(js, "document"), reason="a worker has no elements")
shown = run_js("(x) => x.getContext('2d').getImageData(0, 0, x.width, x.height)")
made = run_js("""async (kind, view) => {
    const {data, shape: [height, width]} = view.toMessage();
    const image = new ImageData(new Uint8ClampedArray(data.buffer), width, height);
    const painted = (canvas) => {
        Object.assign(canvas, {width, height}).getContext("2d").putImageData(image, 0, 0);
        return canvas;
    };
    const offscreen = painted(new OffscreenCanvas(1, 1));
    const layout = {codedWidth: width, codedHeight: height, timestamp: 0};
    const frame = (format, more) => new VideoFrame(data, {format, ...layout, ...more});
    const sd = {matrix: "smpte170m", primaries: "smpte170m", transfer: "smpte170m"};
    return {
        offscreen: () => offscreen,
        bitmap: () => createImageBitmap(image),
        straight: () => createImageBitmap(image, {premultiplyAlpha: "none"}),
        RGBA: () => frame("RGBA"),
        BGRA: () => frame("BGRA"),
        RGBX: () => frame("RGBX"),
        I420: () => frame("I420"),
        NV12: () => frame("NV12"),
        I420A: () => frame("I420A"),
        sd: () => frame("I420", {colorSpace: {...sd, fullRange: false}}),
        cropped: () => frame("RGBA", {visibleRect: {x: 2, y: 2, width: 8, height: 4}}),
        scaled: () => frame("RGBA", {displayWidth: 2 * width, displayHeight: height}),
        turned: () => frame("I420", {rotation: 90}),
        filmed: () => new VideoFrame(offscreen, {timestamp: 0}),
        canvas: () => painted(document.createElement("canvas")),
        async image() {
            const element = new Image(5, 5);
            element.src = URL.createObjectURL(await offscreen.convertToBlob());
            await element.decode();
            return element;
        },
        async video() {
            const video = Object.assign(document.createElement("video"), {muted: true});
            video.srcObject = await navigator.mediaDevices.getUserMedia({video: true});
            await video.play();
            await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
            video.pause();
            return video;
        },
    }[kind]();
}""")
ELEMENTS = [pytest.param(kind, marks=on_a_page) for kind in ("canvas", "image")]
LOSSLESS = ["offscreen", "bitmap", "straight", "RGBA", "filmed", *ELEMENTS]
OTHERS = "BGRA RGBX I420 NV12 I420A sd cropped scaled turned".split()


async def picture(kind, pixels):
    with bridge.share(pixels) as lent:
        return await made(kind, lent.js)


def new_canvas():
    return js.OffscreenCanvas.new(3, 3)


def opaque(rng, height, width):
    return random(rng, (height, width, 4), "u1") | np.uint8([0, 0, 0, 255])


def as_levels(array):
    if array.dtype != "u1":
        array = np.rint(np.nan_to_num(array.astype("f4")).clip(0, 1) * 255).astype("u1")
    colours = np.broadcast_to(np.atleast_3d(array)[..., :3], (*array.shape[:2], 3))
    has_alpha = array.shape[2:] == (4,)
    return np.dstack([colours, array[..., 3] if has_alpha else np.full(array.shape[:2], 255, "u1")])


def premultiplied(pixels):
    return np.dstack([np.rint(pixels[..., :3] * (pixels[..., 3:] / 255)), pixels[..., 3]])


@pytest.fixture(params=["heap", "webgpu"])
def placed(request):
    if request.param == "heap":
        return lambda x: x
    request.getfixturevalue("gpu")
    return bridge.to_gpu


@pytest.mark.parametrize("channels", [(), (1,), (3,), (4,)])
@pytest.mark.parametrize("dtype", ["u1", "?", "f2", "f4", "f8", ">f8"])
def test_drawing(rng, placed, dtype, channels):
    values = random(rng, (5, 70, *channels), dtype)
    if values.dtype.kind == "f":
        values[0, :3].T[...] = np.nan, np.inf, -np.inf
    expected, canvas = premultiplied(as_levels(values)), new_canvas()
    arrays = [*map(placed, layouts(values).values()), placed(values.T.copy()).T]
    for array in [*arrays, placed(values[::-1].copy())[::-1]]:
        with resident() as seen:
            called_from_javascript(lambda: bridge.draw(array, canvas))  # noqa: B023
        assert {call.reason for call in seen.calls} <= {"float64"}
        # Firefox rounds a translucent colour upwards.
        error = abs(premultiplied(bridge.from_js(shown(canvas))) - expected)
        assert np.all(error <= (expected[..., 3:] < 255))


def test_rgba_bytes_are_drawn_from_their_own_memory(rng):
    with moved() as change:
        bridge.draw(opaque(rng, 9, 9), new_canvas())
    assert not any(change.values())


@on_a_page
def test_a_pages_canvas_keeps_its_settings_and_loses_its_old_picture(placed):
    pen = run_js("""() => {
        const canvas = Object.assign(document.createElement("canvas"), {width: 2, height: 1});
        const pen = canvas.getContext("2d");
        pen.fillRect(0, 0, 2, 1);
        pen.scale(3, 3);
        return Object.assign(pen, {globalAlpha: 0.5, filter: "invert(1)"});
    }""")()
    pixels = np.uint8([[[1, 2, 3, 255], [0, 0, 0, 0]]])
    bridge.draw(placed(pixels), pen)
    assert bridge.from_js(shown(pen.canvas)).tolist() == pixels.tolist()
    assert (pen.globalAlpha, pen.getTransform().a) == (0.5, 3)


def test_one_canvas_takes_both_kinds_and_shows_the_values_of_the_moment(gpu):
    x, first, second = bridge.to_gpu(np.zeros((2, 2), "u1")), new_canvas(), new_canvas()
    bridge.draw(np.ones((4, 4)), first)
    for canvas in (first, second):
        x += 7
        bridge.draw(x, canvas)
    assert [bridge.from_js(shown(x))[1, 1, 0] for x in (first, second)] == [7, 14]


def test_a_picture_beyond_the_largest_texture(rng, gpu):
    pixels, canvas = opaque(rng, 2, gpu.js.pictures.maxSide + 9), new_canvas()
    bridge.draw(bridge.to_gpu(pixels), canvas)
    np.testing.assert_array_equal(bridge.to_gpu(canvas).numpy(), pixels)


@pytest.mark.parametrize(
    ("shape", "dtype", "error", "cause"),
    [
        ((4,), "u1", ValueError, r"shape is \(4,\)"),
        ((3, 5, 5), "f4", ValueError, "channels last"),
        ((2, 2, 2), "u1", ValueError, "1, 3 or 4"),
        ((1, 2, 2, 3), "u1", ValueError, "shape is"),
        ((0, 2), "u1", ValueError, "shape is"),
        ((1, 40_000), "u1", ValueError, "pixels a side"),
        ((2, 2), "i4", TypeError, "not int32"),
        ((2, 2), "c8", TypeError, "not complex64"),
    ],
)
def test_what_is_no_picture_leaves_the_canvas_alone(placed, shape, dtype, error, cause):
    with pytest.raises(error, match=cause):
        bridge.draw(placed(np.zeros(shape, dtype)), canvas := new_canvas())
    assert canvas.width == 3


def test_what_is_no_canvas(placed):
    array, taken = placed(np.ones((2, 2), "f4")), new_canvas()
    taken.getContext("bitmaprenderer")
    with pytest.raises(ValueError, match="other than a 2D one"):
        bridge.draw(array, taken)
    for wrong in (None, "canvas", js.Object.new(), [1]):
        with pytest.raises(TypeError, match="takes a canvas"):
            bridge.draw(array, wrong)


@pytest.mark.usefixtures("gpu")
async def test_a_loop_that_only_draws_hears_of_a_failure():
    broken = bridge.wgsl_elementwise("x + nothing", "x")
    x, canvas = bridge.to_gpu(np.ones((2, 2), "f4")), new_canvas()
    with pytest.raises(bridge.BridgeError, match="nothing"):
        for _ in range(10_000):
            bridge.draw(broken(x), canvas)
            await asyncio.sleep(0.01)
    bridge.draw(x, canvas)
    assert x.sum() == 4


@pytest.mark.parametrize("kind", LOSSLESS)
@pytest.mark.parametrize("width", [10, 64])
async def test_reading_on_the_heap(rng, kind, width):
    source = await picture(kind, pixels := opaque(rng, 6, width))
    with moved() as change:
        array = called_from_javascript(lambda: bridge.from_js(source))
    np.testing.assert_array_equal(array, pixels, strict=True)
    if "Chrome" in js.navigator.userAgent:
        assert change["bytes_copied"] == pixels.nbytes
    assert bridge.from_js(source, shape=(-1, 4), dtype="f4").tolist()[0] == pixels[0, 0].tolist()
    with pytest.raises(bridge.CopyRequired):
        bridge.from_js(source, copy=False)


@pytest.mark.parametrize("kind", LOSSLESS)
@pytest.mark.parametrize("width", [10, 64])
async def test_reading_on_the_gpu(rng, gpu, kind, width):
    source = await picture(kind, pixels := opaque(rng, 6, width))
    with moved() as change, spied() as seen:
        array = called_from_javascript(lambda: bridge.to_gpu(source))
    assert (change["bytes_copied"], change["bytes_downloaded"]) == (0, 0)
    assert seen["uploads"] == (kind in ("bitmap", "straight", "image"))
    getattr(source, "close", tuple)()
    assert array.buffer.size >= pixels.nbytes
    np.testing.assert_array_equal(array.numpy(), pixels, strict=True)


@pytest.mark.parametrize("kind", [*LOSSLESS, *OTHERS, pytest.param("video", marks=on_a_page)])
async def test_colours_and_alpha_are_the_same_both_ways(rng, gpu, kind):
    source = await picture(kind, pixels := random(rng, (12, 70, 4), "u1"))
    on_heap, on_gpu = bridge.from_js(source), bridge.to_gpu(source).numpy()
    sizes = {"cropped": (4, 8), "scaled": (12, 140), "video": (480, 640)}
    sizes["turned"] = (70, 12) if hasattr(source, "rotation") else (12, 70)
    assert on_heap.shape == on_gpu.shape == (*sizes.get(kind, (12, 70)), 4)
    assert on_heap[..., :3].std() > 10
    np.testing.assert_array_equal(on_heap[..., 3], on_gpu[..., 3])
    # A browser keeps translucent colours multiplied by alpha, and rounds a tie either way.
    assert np.all(abs(on_heap - on_gpu.astype(int)) <= (on_heap[..., 3:] < 255))
    # Firefox's canvas takes a frame's straight alpha for premultiplied.
    if kind not in [*OTHERS, "video"] and "Firefox" not in js.navigator.userAgent:
        np.testing.assert_allclose(premultiplied(on_heap), premultiplied(pixels), atol=1)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("const x = new VideoFrame(canvas, {timestamp: 0}); x.close()", "VideoFrame is closed"),
        ("const x = await createImageBitmap(canvas); x.close()", "ImageBitmap is closed"),
        ("const x = new OffscreenCanvas(0, 4)", "no pixels"),
        pytest.param("const x = new Image()", "not loaded", marks=on_a_page),
        pytest.param("const x = document.createElement('video')", "no frame", marks=on_a_page),
        pytest.param("const x = await foreign()", "Element is tainted", marks=on_a_page),
        pytest.param(
            "const x = canvas; pen.drawImage(await foreign(), 0, 0)",
            "Canvas is tainted",
            marks=on_a_page,
        ),
    ],
)
@pytest.mark.usefixtures("gpu")
def test_a_picture_that_cannot_be_read(source, cause):
    """Under its other name, the tests' own server is another origin."""
    wrong = run_sync(
        run_js(f"""(async () => {{
        const canvas = new OffscreenCanvas(2, 2), pen = canvas.getContext("2d");
        const foreign = async () => {{
            const image = new Image();
            image.src = site.replace("127.0.0.1", "localhost") + "/page/dot.svg";
            await image.decode();
            return image;
        }};
        {source}; return x;
    }})()""")
    )
    for read in (bridge.from_js, bridge.to_gpu):
        with pytest.raises(ValueError, match=cause):
            read(wrong)
    bridge.draw(np.ones((2, 2)), canvas := new_canvas())
    assert bridge.to_gpu(canvas).numpy().min() == bridge.from_js(canvas).min() == 255


@pytest.mark.parametrize("kind", ["RGBA", "I420"])
def test_frames_leave_memory_flat(rng, gpu, kind):
    frame, canvas = run_sync(picture(kind, opaque(rng, 6, 10))), new_canvas()

    def work():
        bridge.draw(255 - bridge.to_gpu(frame)[..., :3], canvas)
        bridge.draw(255 - bridge.from_js(frame)[..., :3], canvas)

    assert_flat(work, 200)
    with spied() as seen:
        work()
    assert seen["buffers"] == 0
