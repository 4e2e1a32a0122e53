"""Runs inside Pyodide, in the place of the `python` command."""

import asyncio
import inspect
import itertools
import sys
import traceback
from pathlib import Path
from typing import Any

from pyodide.code import eval_code_async
from pyodide.ffi import can_run_sync

# Capturing by descriptor and the fault handler both need what Emscripten lacks.
PYTEST_FLAGS = ["-p", "no:faulthandler", "-p", "no:cacheprovider", "--capture=sys"]


async def _pytest_without_jspi(arguments: list[str]) -> int:
    """pytest's own loop could not wait for an async test here, so this one takes its place."""
    import pytest
    from _pytest.config import _prepareconfig
    from _pytest.runner import call_and_report

    config = _prepareconfig(arguments)
    config._do_configure()
    session = pytest.Session.from_config(config)
    config.hook.pytest_sessionstart(session=session)
    config.hook.pytest_collection(session=session)
    items: list[Any] = [*session.items, None]
    for item, following in itertools.pairwise(items):
        if call_and_report(item, "setup").passed:
            if inspect.iscoroutinefunction(item.obj):
                given = {
                    name: item.funcargs[name] for name in inspect.signature(item.obj).parameters
                }
                await asyncio.wait([task := asyncio.ensure_future(item.obj(**given))])
                item.runtest = task.result
            call_and_report(item, "call")
        call_and_report(item, "teardown", nextitem=following)
    status = int(session.testsfailed > 0 or not session.items)
    config.hook.pytest_sessionfinish(session=session, exitstatus=status)
    return status


async def launch(argv: list[str]) -> int:
    sys.argv = argv
    try:
        if argv[0] == "pytest":
            import pytest

            arguments = [*PYTEST_FLAGS, *argv[1:]]
            if not can_run_sync():
                return await _pytest_without_jspi(arguments)
            return int(pytest.main(arguments))
        scope = {"__name__": "__main__", "__file__": argv[0]}
        await eval_code_async(Path(argv[0]).read_text(), scope, filename=argv[0])
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0
