"""What loads at first use needs a Pyodide in which it has not loaded yet."""

import pytest


@pytest.mark.parametrize("first_call", ["install", "matmul", "info"])
def test_first_calls_on_a_full_heap(chromium, first_call):
    assert "The kernels loaded" in chromium().launch("tests/programs/full_heap.py", first_call)
