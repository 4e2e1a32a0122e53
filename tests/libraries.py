"""The pinned npm packages, by names such as `tfjs:wasm` and `onnx:webgpu/webgpu`.

After a slash comes ORT's bundle, if it is not the default one.
"""

import js

TFJS_PLACES = ["tfjs:cpu", "tfjs:wasm", "tfjs:webgl", "tfjs:webgpu"]
# The result dtypes that each takes.
DTYPES = dict.fromkeys([*TFJS_PLACES, "onnx:webgpu", "onnx:webgpu/webgpu"], ("f4",))
DTYPES |= {"onnx:wasm": ("f4", "f8", "i4"), "onnx:wasm/webgpu": ("f4", "i4")}


def tfjs_urls():
    names = ["tfjs/dist/tf", *(f"tfjs-backend-{x}/dist/tf-backend-{x}" for x in ("wasm", "webgpu"))]
    return [f"{js.site}/npm/@tensorflow/{name}.es2017.min.js" for name in names]


def ort_url(bundle=""):
    return f"{js.site}/npm/onnxruntime-web/dist/ort.{bundle}{'.' * bool(bundle)}bundle.min.mjs"


async def use(library):
    """Register it, and return the backend's name."""
    from bridge.adapters import onnx, tfjs

    name, place = library.split(":")
    place, _, bundle = place.partition("/")
    if name == "tfjs":
        await tfjs.use(tfjs_urls(), backend=place)
    else:
        await onnx.use(ort_url(bundle), provider=place)
    return name
