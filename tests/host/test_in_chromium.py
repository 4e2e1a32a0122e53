"""Runs the suites of tests/pyodide, and NumPy's own, in Chromium."""

import pytest

from tools.server import ROOT

SUITES = sorted(path.name for path in (ROOT / "tests" / "pyodide").glob("test_*.py"))


@pytest.mark.parametrize("suite", SUITES)
def test_page(chromium, suite, summarise):
    output = chromium().launch("pytest", "-q", f"tests/pyodide/{suite}")
    summarise(output.splitlines()[-1])


@pytest.mark.parametrize("suite", ["test_install.py"])
def test_worker(chromium, suite, summarise):
    output = chromium(worker=True).launch("pytest", "-q", f"tests/pyodide/{suite}")
    summarise(output.splitlines()[-1])


def test_numpys_own_tests(chromium, summarise):
    browser = chromium(packages=["pytest", "hypothesis"])
    summarise(*browser.launch("tests/programs/numpy_suite.py", "simd", "webgpu").splitlines())
