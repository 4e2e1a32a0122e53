"""The tensor bridge for Pyodide: NumPy's products on WASM SIMD and WebGPU."""

from bridge import aio
from bridge.buffers.from_js import from_js
from bridge.buffers.js_api import js_api
from bridge.buffers.js_kernel import js_kernel
from bridge.buffers.share import share
from bridge.core.counters import stats
from bridge.core.errors import BackendUnavailable, BridgeError, CopyRequired, DeviceLost
from bridge.core.profiling import profile
from bridge.patch.info import info, ready
from bridge.patch.installation import install, is_installed, uninstall
from bridge.products.explicit import dot, einsum, matmul, tensordot

__version__ = "0.1.0"

__all__ = [
    "BackendUnavailable",
    "BridgeError",
    "CopyRequired",
    "DeviceLost",
    "aio",
    "dot",
    "einsum",
    "from_js",
    "info",
    "install",
    "is_installed",
    "js_api",
    "js_kernel",
    "matmul",
    "profile",
    "ready",
    "share",
    "stats",
    "tensordot",
    "uninstall",
]
