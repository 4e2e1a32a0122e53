"""The pinned npm packages, by names such as `tfjs:wasm` and `onnx:webgpu/webgpu`.

After a slash comes ORT's bundle, if it is not the default one.
"""

import js
from pyodide.code import run_js

TFJS_PLACES = ["tfjs:cpu", "tfjs:wasm", "tfjs:webgl", "tfjs:webgpu"]
# The result dtypes that each takes.
DTYPES = dict.fromkeys([*TFJS_PLACES, "onnx:webgpu", "onnx:webgpu/webgpu"], ("f4",))
DTYPES |= {"onnx:wasm": ("f4", "f8", "i4"), "onnx:wasm/webgpu": ("f4", "i4")}
JAX_JS = "@jax-js/jax/dist/index.js"


def imported(path):
    return run_js("(url) => import(url)")(f"{js.site}/npm/{path}")


async def arrow():
    if not hasattr(js, "Arrow"):
        script = await js.fetch(f"{js.site}/npm/apache-arrow/Arrow.esnext.min.js")
        run_js(await script.text())
    return js.Arrow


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
