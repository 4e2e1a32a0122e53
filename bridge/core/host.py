"""What kind of Python this is."""

import functools
import sys

# The kernels need no more than this. JavaScript needs Pyodide itself.
ON_WASM = sys.platform == "emscripten"
NOT_PYODIDE = "this Python is not Pyodide"


@functools.cache
def is_pyodide() -> bool:
    """Other hosts on WASM, such as xeus-python, have at most a stand-in for its modules."""
    if not ON_WASM:
        return False
    try:
        import pyodide.code  # noqa: F401
        import pyodide_js  # noqa: F401
    except ImportError:
        return False
    return True
