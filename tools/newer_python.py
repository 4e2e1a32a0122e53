"""Finds a Python 3.12 or newer, from PATH or pyenv."""

import shutil
import subprocess
import sys
from pathlib import Path


def find() -> str | None:
    on_path = [shutil.which(f"python3.{minor}") for minor in range(12, 20)]
    in_pyenv = sorted(map(str, Path.home().glob(".pyenv/versions/3.1[2-9]*/bin/python")))
    for python in filter(None, [sys.executable, *on_path, *in_pyenv]):
        check = [python, "-c", "import sys; sys.exit(sys.version_info < (3, 12))"]
        if subprocess.run(check, capture_output=True, check=False).returncode == 0:
            return python
    return None
