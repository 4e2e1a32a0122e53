"""The view layer and the native module on their own, for a Pyodide that has no NumPy wheel."""

import struct
import sys
import types
from array import array

from pyodide.code import run_js
from pyodide.ffi import JsException, create_proxy

# The package's own __init__ imports NumPy.
sys.modules["bridge"] = types.ModuleType("bridge")
sys.modules["bridge"].__path__ = ["/wheel/bridge"]
from bridge.core import javascript, native  # noqa: E402

kernels, views = native.load(), javascript.module("sharing/view")
a, b, c = array("f", range(600)), array("f", [1] * 600), array("f", [0] * 400)
rows, cols, depth = (1, 20, 120, 0, 80), (1, 20, 0, 4, 4), (1, 30, 4, 80, 0)
kernels.run(struct.pack("19i", 10, 10, 10, 0, *rows, *cols, *depth), a, b, c)
assert c.tolist() == [sum(a[30 * row : 30 * row + 30]) for row in range(20) for _ in range(20)]

released = []
views.onRelease(create_proxy(released.append))
view = views.makeView(7, kernels.address(c), '["float32", [20, 20], [20, 1], 0, 1600, false]')
stale = view.data
ballast = bytearray(2**28)
run_js("(view) => { view.data[1] = 5; }")(view)
assert (stale.length, view.data[0], c[1]) == (0, 435, 5)

javascript.module("sharing/source").examine(run_js("Float32Array.of(8, 9)")).copyTo(
    kernels.address(c)
)
assert view.toMessage().data[1] == 9
view.release()
assert released == [7]
try:
    run_js("(view) => view.data")(view)
except JsException as error:
    print("works:", error.message)
