"""Runs suites of tests/pyodide in Node."""

import pytest

from tools import run

pytestmark = pytest.mark.slow


def test_the_simd_table():
    assert (
        run.main(["--node", "pytest", "-q", "tests/pyodide/test_backend_table.py", "-k", "simd"])
        == 0
    )


def test_sharing():
    assert run.main(["--node", "pytest", "-q", "tests/pyodide/test_sharing.py"]) == 0
