"""Each example asserts its own result."""

import pytest

from tools.server import ROOT


@pytest.mark.parametrize(
    ("name", "output"),
    [("saxpy", "copied: 0"), ("gpu_js", "float32 (998,)")],
)
def test_kernel_examples(chromium, name, output):
    path = f"examples/kernels/{name}.py"
    assert len((ROOT / path).read_text().splitlines()) < 30
    assert output in chromium().launch(path)


def test_transformers_agree_on_ndarrays_and_gpu_arrays(chromium, summarise):
    output = chromium().launch("examples/transformers/compare.py", "3")
    similarities = [float(line.split()[0]) for line in output.splitlines()[1:4]]
    assert similarities[1] > 0.5 > 0.1 > similarities[2]
    assert "Germany is Berlin" in output
    summarise(*(line for line in output.splitlines() if "cosine" in line))
