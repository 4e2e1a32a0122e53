"""The user's code: running it, and telling of its errors at its own lines."""

import ast
import asyncio
import inspect
import linecache
import os
import sys
import traceback
import types

import bridge

FILENAME = "<your code>"
_OURS = (os.path.dirname(__file__), *bridge.__path__)


class Program:
    def __init__(self, source: str) -> None:
        linecache.cache[FILENAME] = len(source), None, source.splitlines(True), FILENAME
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._code = compile(source, FILENAME, "exec", flags, dont_inherit=True)

    async def run(self) -> None:
        """As a script does: with new globals, and leaving no task behind."""
        others, main = asyncio.all_tasks(), sys.modules["__main__"]
        sys.modules["__main__"] = module = types.ModuleType("__main__")
        try:
            if inspect.iscoroutine(pending := eval(self._code, vars(module))):
                await pending
            # Work that nothing has read would be dropped with the globals, and never timed.
            if heap := sys.modules.get("bridge.devices.wasm.device"):
                heap.GRAPH.flush()
        except SystemExit as leaving:
            if leaving.code:
                raise
        finally:
            sys.modules["__main__"] = main
            if "bridge.array.placing" in sys.modules:
                bridge.default_device("wasm")
            if left := asyncio.all_tasks() - others:
                await _cancel([task for task in left if _is_the_users(task)])


def _is_the_users(task: "asyncio.Task[object]") -> bool:
    """One of the package's own may be starting the GPU."""
    return not any(frame.f_code.co_filename.startswith(_OURS) for frame in task.get_stack(limit=1))


async def _cancel(tasks: "list[asyncio.Task[object]]") -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _keep_the_users_frames(told: traceback.TracebackException) -> None:
    told.stack[:] = [frame for frame in told.stack if not frame.filename.startswith(_OURS)]
    for other in (told.__cause__, told.__context__, *(told.exceptions or ())):
        if other is not None:
            _keep_the_users_frames(other)


def print_error(error: BaseException) -> int | None:
    """Returns the line of the user's at which it was raised."""
    told = traceback.TracebackException.from_exception(error)
    _keep_the_users_frames(told)
    told.print()
    if isinstance(error, SyntaxError) and error.filename == FILENAME:
        return error.lineno
    return next((x.lineno for x in reversed(told.stack) if x.filename == FILENAME), None)
