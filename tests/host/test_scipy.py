"""Our own build of SciPy and scikit-learn, from tools/scipy_wheels.py."""

import pytest

from tools.server import ROOT

pytestmark = pytest.mark.elsewhere


def test_their_answers_under_install(inside, summarise, monkeypatch):
    monkeypatch.setenv("PYODIDE_DIST", str(ROOT / "build" / "scipy"))
    summarise(inside("--packages=scikit-learn", "tests/programs/with_scipy.py").splitlines()[-1])
