"""SmolLM2 on ndarrays and under `jit`. The arguments are a prompt's tokens, and those expected."""

import itertools
import sys
import warnings

import bridge
from examples.transformers import smollm2
from examples.transformers.assets import fetch_weights

prompt, expected = (list(map(int, x.split())) for x in sys.argv[1:])
warnings.simplefilter("error", bridge.FallbackWarning)
bridge.install("simd")
weights = await fetch_weights("smollm2")


def reply(weights):
    model = smollm2.Model(weights, len(prompt) + len(expected))
    return model, list(itertools.islice(model.reply(prompt), len(expected)))


assert reply(weights)[1] == expected
model, tokens = reply({name: bridge.to_gpu(x) for name, x in weights.items()})
assert tokens == expected
assert bridge.stats()["bytes_downloaded"] == 4 * len(tokens)
print(len(tokens), "tokens agree;", str(model.step).count(" = "), "dispatches each")
assert " = " in str(model.step)
