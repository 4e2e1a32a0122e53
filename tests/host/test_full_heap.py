"""What loads at first use needs a Pyodide in which it has not loaded yet."""

import pytest


@pytest.mark.parametrize(
    "first_call",
    ["install", *(pytest.param(x, marks=pytest.mark.slow) for x in ("matmul", "info"))],
)
def test_first_calls_on_a_full_heap(inside, first_call):
    assert "The kernels loaded" in inside("tests/programs/full_heap.py", first_call)
