"""Runs the same two models on ndarrays and on GPUArrays, and compares them."""

import sys
import warnings

import numpy as np

import bridge
from examples.transformers import gpt2, minilm
from examples.transformers.assets import fetch_text, fetch_weights

NEW_TOKENS = int(sys.argv[1]) if len(sys.argv) > 1 else 12

warnings.simplefilter("error", bridge.FallbackWarning)
bridge.install("simd")
text = await fetch_text()


def on_gpu(weights: dict[str, np.ndarray]) -> dict[str, bridge.GPUArray]:
    return {name: bridge.to_gpu(weight) for name, weight in weights.items()}


def downloaded() -> int:
    return bridge.stats()["bytes_downloaded"]


weights = await fetch_weights("minilm")
ids, mask = np.array(text["ids"]), np.array(text["mask"])
expected = minilm.embed(weights, ids, mask)
vectors = minilm.embed(on_gpu(weights), ids, mask).numpy()
cosine = (vectors * expected).sum(-1).min()
print(f"MiniLM: cosine between CPU and GPU {cosine:.6f}, {downloaded()} bytes downloaded")
for sentence, similarity in zip(text["sentences"], vectors @ vectors[0], strict=True):
    print(f"  {similarity:5.2f}  {sentence}")
assert cosine > 0.9999
assert downloaded() == vectors.nbytes

weights = await fetch_weights("gpt2")
resident = on_gpu(weights)
expected, logits = (np.asarray(gpt2.forward(x, text["prompt"], [])[0]) for x in (weights, resident))
expected, logits = (x[-1] - x[-1].mean() for x in (expected, logits))
cosine = expected @ logits / np.linalg.norm(expected) / np.linalg.norm(logits)
before = downloaded()
tokens = gpt2.generate(resident, text["prompt"], NEW_TOKENS)
print(f"distilgpt2: cosine {cosine:.6f}, {downloaded() - before} bytes downloaded")
print(" ", repr("".join(text["vocabulary"][token] for token in text["prompt"] + tokens)))
assert cosine > 0.9999
assert tokens == gpt2.generate(weights, text["prompt"], NEW_TOKENS)
assert downloaded() - before == 4 * NEW_TOKENS
