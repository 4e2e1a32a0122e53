"""Each example asserts its own result."""

import pytest

from examples.transformers.tokens import tokens_of
from tools.server import ROOT


@pytest.mark.parametrize(
    ("name", "output"),
    [("saxpy", "copied: 0"), ("gpu_js", "float32 (998,)")],
)
def test_kernel_examples(inside, name, output):
    path = f"examples/kernels/{name}.py"
    assert len((ROOT / path).read_text().splitlines()) < 30
    assert output in inside(path)


@pytest.mark.slow
def test_transformers_agree_on_ndarrays_and_gpu_arrays(inside, summarise):
    output = inside("examples/transformers/compare.py", "3")
    similarities = [float(line.split()[0]) for line in output.splitlines()[1:4]]
    assert similarities[1] > 0.5 > 0.1 > similarities[2]
    assert "Germany is Berlin" in output
    summarise(*(line for line in output.splitlines() if "cosine" in line))


# What transformers 5.17 generates, greedily and in float32, for "Why is the sky blue?".
SKY = """504 6376 314 4461 975 282 253 980 1217 13739 43464 24484 30 669 314 260 24484 282 1420 411
5383 5469 281 260 5264 28 4170 9004 284 4983 6756 30"""


@pytest.mark.slow
@pytest.mark.parametrize("count", [4, pytest.param(32, marks=pytest.mark.elsewhere)])
def test_smollm2_says_what_transformers_does(inside, count):
    """A software GPU takes ten seconds for each token."""
    prompt, reply = map(str, tokens_of("Why is the sky blue?")), SKY.split()[:count]
    output = inside("tests/programs/smollm2.py", " ".join(prompt), " ".join(reply))
    assert f"{count} tokens agree" in output


@pytest.mark.slow
def test_chat_streams_a_reply(inside):
    prompt = tokens_of("What is the capital of France? Answer in one sentence.")
    assert "Paris" in inside("examples/transformers/chat.py", *map(str, prompt))


@pytest.mark.slow
def test_the_digits_network_learns_on_both_kinds_of_array(inside, summarise):
    results = [
        x
        for x in inside("--packages=autograd", "examples/digits/train.py").splitlines()
        if "%" in x
    ]
    assert len(results) == 2
    summarise(*results)
