"""Loads bridge/js from the wheel.

`import()` is asynchronous and cannot read Pyodide's file system, so the modules are linked here.
They keep to the forms that this understands: `import { a, b } from "../x/y.js";`, and
`export` before `function`, `async function`, `class` or `const`.
"""

import functools
import os
import posixpath
import re
from typing import Any

from bridge.core.errors import PACKAGE_FOLDER, BackendUnavailable
from bridge.core.host import NOT_PYODIDE, is_pyodide

_IMPORT = r'(?m)^import (\{[^}]*\}) from "([\w./]+)\.js";'
_EXPORT = r"(?m)^export ((?:async function|function|class|const) (\w+))"


def read_packaged(*path: str) -> str:
    with open(os.path.join(PACKAGE_FOLDER, *path), encoding="utf-8") as file:
        return file.read()


def is_proxy(value: Any) -> bool:
    """Whether it is a JavaScript object. This works on any host."""
    return type(value).__module__ == "pyodide.ffi"


def checked(answer: Any) -> Any:
    """What one of our modules gave, unless that is an exception's name and message."""
    if answer and isinstance(answer, str):
        name, message = answer.split(":", 1)
        raise (TypeError if name == "TypeError" else ValueError)(message)
    return answer


def evaluate(source: str) -> Any:
    """Evaluate JavaScript in the global scope."""
    if not is_pyodide():
        raise BackendUnavailable(f"This needs JavaScript, but {NOT_PYODIDE}.")
    from pyodide.code import run_js
    from pyodide.ffi import JsException

    try:
        # Until sharing/heap.js has mended that, ASCII text above 2 GiB would arrive garbled.
        return run_js(f"{source}\n// …")
    except JsException as error:
        if error.name != "EvalError":
            raise
    raise BackendUnavailable(
        "This needs JavaScript, but the page's Content-Security-Policy lacks 'unsafe-eval'."
    )


@functools.cache
def why_missing() -> str | None:
    try:
        evaluate("0")
    except BackendUnavailable as error:
        return str(error)
    return None


@functools.cache
def module(name: str) -> Any:
    """The exports of bridge/js/<name>.js."""
    source = read_packaged("js", f"{name}.js")
    needs = [match[2] for match in re.finditer(_IMPORT, source)]
    exports = ", ".join(match[2] for match in re.finditer(_EXPORT, source))
    body = re.sub(_IMPORT, lambda match: f"const {match[1]} = ${needs.index(match[2])};", source)
    body = re.sub(_EXPORT, r"\1", body)
    parameters = ", ".join(f"${number}" for number in range(len(needs)))
    link = evaluate(
        f'({parameters}) => {{"use strict"; {body}\nreturn {{ {exports} }}; }}\n'
        f"//# sourceURL=bridge/js/{name}.js"
    )
    linked = link(*(module(posixpath.normpath(f"{name}/../{need}")) for need in needs))
    if name == "sharing/heap":
        import pyodide_js

        linked.attachHeap(pyodide_js._module)
    return linked
