"""Runs inside Pyodide, in the place of the `python` command."""

import sys
import traceback
from pathlib import Path

from pyodide.code import eval_code_async

# Capturing by descriptor and the fault handler both need what Emscripten lacks.
PYTEST_FLAGS = ["-p", "no:faulthandler", "-p", "no:cacheprovider", "--capture=sys"]


async def launch(argv: list[str]) -> int:
    sys.argv = argv
    try:
        if argv[0] == "pytest":
            import pytest

            return int(pytest.main([*PYTEST_FLAGS, *argv[1:]]))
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
