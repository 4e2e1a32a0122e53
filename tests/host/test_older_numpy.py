"""Users' NumPy is older than the only WASM wheel on PyPI, so the planner is tried natively."""

import os
import subprocess

import pytest

from tools.newer_python import find
from tools.server import ROOT


@pytest.mark.slow
@pytest.mark.parametrize("version", ["2.0.2", "2.1.3", "2.2.6", "2.3.5", "2.4.6", "2.5.5"])
def test_the_planner(version):
    python, folder = find(), ROOT / "build" / "numpy" / version
    assert python, "This needs Python 3.12."
    if not folder.exists():
        install = [python, "-m", "pip", "install", "-q", "--only-binary=:all:", "--target", folder]
        subprocess.run([*install, f"numpy=={version}"], check=True)
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), str(ROOT)])}
    program = [python, ROOT / "tests/programs/older_numpy.py"]
    result = subprocess.run(program, env=env, capture_output=True, text=True, check=False)
    assert f"on NumPy {version}" in result.stdout, result.stderr
