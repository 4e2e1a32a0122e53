"""distilgpt2 in plain NumPy."""

from typing import Any

import numpy as np

from examples.transformers.layers import Weights, attend, gelu, layer_norm, split_heads

LAYERS, HEADS, EPSILON = 6, 12, 1e-5

# Each layer's keys and values so far.
Cache = list[tuple[Any, Any]]


def _linear(x: Any, weights: Weights, name: str) -> Any:
    return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]


def forward(
    weights: Weights, tokens: list[int], cache: Cache, divisor: Any = 8.0
) -> tuple[Any, Cache]:
    """The logits after each of `tokens`, which follow those in `cache`, and the longer cache.

    `divisor` is the root of a head's width. As `np.sqrt(64)` it makes NumPy go on in float64.
    """
    seen = cache[0][0].shape[-2] if cache else 0
    total = seen + len(tokens)
    words = weights["transformer.wte.weight"]
    x = words[tokens] + weights["transformer.wpe.weight"][seen:total]
    bias = (np.tri(len(tokens), total, seen, np.float32) - 1) * 1e9
    longer = []
    for number in range(LAYERS):
        layer = f"transformer.h.{number}"
        normal = layer_norm(x, weights, f"{layer}.ln_1", EPSILON)
        parts = np.split(_linear(normal, weights, f"{layer}.attn.c_attn"), 3, axis=-1)
        query, key, value = (split_heads(part, HEADS) for part in parts)
        if cache:
            key = np.concatenate([cache[number][0], key], axis=-2)
            value = np.concatenate([cache[number][1], value], axis=-2)
        longer.append((key, value))
        x = x + _linear(attend(query, key, value, bias, divisor), weights, f"{layer}.attn.c_proj")
        normal = layer_norm(x, weights, f"{layer}.ln_2", EPSILON)
        hidden = gelu(_linear(normal, weights, f"{layer}.mlp.c_fc"))
        x = x + _linear(hidden, weights, f"{layer}.mlp.c_proj")
    return layer_norm(x, weights, "transformer.ln_f", EPSILON) @ words.T, longer


def generate(weights: Weights, prompt: list[int], count: int) -> list[int]:
    """The `count` likeliest next tokens, one at a time."""
    tokens, fresh = [], prompt
    cache: Cache = []
    for _ in range(count):
        logits, cache = forward(weights, fresh, cache)
        fresh = [int(logits[-1].argmax())]
        tokens += fresh
    return tokens
