"""Each example asserts its own result."""

import pytest

from tools.server import ROOT


@pytest.mark.parametrize(("name", "output"), [("saxpy", "copied: 0"), ("gpu_js", "float32 (998,)")])
def test_kernel_examples(chromium, name, output):
    path = f"examples/kernels/{name}.py"
    assert len((ROOT / path).read_text().splitlines()) < 30
    assert output in chromium().launch(path)
