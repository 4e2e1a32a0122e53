"""The tensor bridge for Pyodide: NumPy on WASM SIMD and WebGPU."""

import importlib
from typing import TYPE_CHECKING, Any

import numpy as np

if np.__version__.startswith("1."):
    raise ImportError(
        f"bridge needs NumPy 2.0 or newer, and this is {np.__version__}. Pyodide has NumPy 2 from "
        "its release 0.27."
    )

from bridge import adapters, aio
from bridge.benchmark import benchmark
from bridge.core import protocols
from bridge.core.counters import stats
from bridge.core.errors import (
    BackendUnavailable,
    BridgeError,
    CopyRequired,
    DeviceLost,
    FallbackWarning,
)
from bridge.core.profiling import profile
from bridge.patch.info import info, ready
from bridge.patch.installation import install, is_installed, uninstall
from bridge.routing.explicit import dot, einsum, matmul, tensordot

if TYPE_CHECKING:
    from bridge import array_api, random
    from bridge.array.array import Array
    from bridge.array.exchange import from_gpu_buffer, gpu_device, to_gpu
    from bridge.array.gpu_array import GPUArray
    from bridge.array.jit import jit
    from bridge.array.operands import keep_float32
    from bridge.array.placing import default_device
    from bridge.array.wgsl.user_elementwise import wgsl_elementwise
    from bridge.array.wgsl.user_kernel import wgsl_kernel
    from bridge.buffers.from_js import from_js
    from bridge.buffers.share import share
    from bridge.devices.webgpu.pool import gpu_pool
    from bridge.interop.js_api import js_api
    from bridge.interop.js_kernel import js_kernel
    from bridge.pictures.drawing import draw

__version__ = "0.2.0"

# Imported at first use, so that `install()` does not pay for them.
_DEFERRED = {
    "Array": "array.array",
    "GPUArray": "array.gpu_array",
    "default_device": "array.placing",
    "draw": "pictures.drawing",
    "from_gpu_buffer": "array.exchange",
    "from_js": "buffers.from_js",
    "gpu_device": "array.exchange",
    "gpu_pool": "devices.webgpu.pool",
    "jit": "array.jit",
    "js_api": "interop.js_api",
    "js_kernel": "interop.js_kernel",
    "keep_float32": "array.operands",
    "share": "buffers.share",
    "to_gpu": "array.exchange",
    "wgsl_elementwise": "array.wgsl.user_elementwise",
    "wgsl_kernel": "array.wgsl.user_kernel",
}

__all__ = [
    "Array",
    "BackendUnavailable",
    "BridgeError",
    "CopyRequired",
    "DeviceLost",
    "FallbackWarning",
    "GPUArray",
    "adapters",
    "aio",
    "array_api",
    "benchmark",
    "default_device",
    "dot",
    "draw",
    "einsum",
    "from_gpu_buffer",
    "from_js",
    "gpu_device",
    "gpu_pool",
    "info",
    "install",
    "is_installed",
    "jit",
    "js_api",
    "js_kernel",
    "keep_float32",
    "matmul",
    "profile",
    "random",
    "ready",
    "share",
    "stats",
    "tensordot",
    "to_gpu",
    "uninstall",
    "wgsl_elementwise",
    "wgsl_kernel",
]


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext bridge` calls `install()`, and adds the cell magic `%%bridge.profile`."""
    importlib.import_module("bridge.patch.ipython").load(shell)


def unload_ipython_extension(shell: Any) -> None:
    importlib.import_module("bridge.patch.ipython").unload(shell)


def __getattr__(name: str) -> Any:
    if name in ("array_api", "numpy", "random"):
        return importlib.import_module(f"bridge.{name}")
    if name not in _DEFERRED:
        raise AttributeError(f"module 'bridge' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"bridge.{_DEFERRED[name]}"), name)
    return globals()[name]


protocols.namespaces["array_api"] = lambda: __getattr__("array_api")
protocols.namespaces["numpy"] = lambda: __getattr__("numpy")._for_array_api
protocols.hooks.append(lambda: importlib.import_module("bridge.patch.for_arrays"))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
