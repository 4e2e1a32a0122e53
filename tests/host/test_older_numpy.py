"""Users' NumPy is older than the only WASM wheel on PyPI, so the planner is tried natively."""

import os
import subprocess

import pytest

from tools.newer_python import find
from tools.server import ROOT

pytestmark = pytest.mark.elsewhere


def run_on(version, *arguments):
    python, folder = find(), ROOT / "build" / "numpy" / version
    assert python, "This needs Python 3.12."
    if not folder.exists():
        install = [python, "-m", "pip", "install", "-q", "--only-binary=:all:", "--target", folder]
        subprocess.run([*install, f"numpy=={version}"], check=True)
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), str(ROOT)])}
    program = [python, *arguments]
    return subprocess.run(program, env=env, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("version", ["2.0.2", "2.1.3", "2.2.6", "2.3.5", "2.4.6", "2.5.5"])
def test_the_planner(version):
    result = run_on(version, ROOT / "tests/programs/older_numpy.py")
    assert f"on NumPy {version}" in result.stdout, result.stderr


def test_numpy_1_is_refused_by_name():
    """Pyodide 0.26 ships this one."""
    result = run_on("1.26.4", "-c", "import bridge")
    assert "needs NumPy 2.0 or newer, and this is 1.26.4" in result.stderr
    assert "0.27" in result.stderr
