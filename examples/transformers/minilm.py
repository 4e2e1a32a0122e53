"""all-MiniLM-L6-v2 in plain NumPy."""

import math
from typing import Any

import numpy as np

from examples.transformers.layers import Weights, attend, gelu, layer_norm, split_heads

LAYERS, HEADS, EPSILON = 6, 12, 1e-12


def _linear(x: Any, weights: Weights, name: str) -> Any:
    return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def embed(weights: Weights, ids: np.ndarray, mask: np.ndarray) -> Any:
    """One unit vector for each row of token `ids`; `mask` is 0 at padding."""
    x = (
        weights["embeddings.word_embeddings.weight"][ids]
        + weights["embeddings.position_embeddings.weight"][: ids.shape[1]]
        + weights["embeddings.token_type_embeddings.weight"][0]
    )
    x = layer_norm(x, weights, "embeddings.LayerNorm", EPSILON)
    present = mask.astype(np.float32)
    bias = (present[:, None, None] - 1) * 1e9
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        query, key, value = (
            split_heads(_linear(x, weights, f"{layer}.attention.self.{part}"), HEADS)
            for part in ("query", "key", "value")
        )
        mixed = attend(query, key, value, bias, math.sqrt(query.shape[-1]))
        x = x + _linear(mixed, weights, f"{layer}.attention.output.dense")
        x = layer_norm(x, weights, f"{layer}.attention.output.LayerNorm", EPSILON)
        hidden = gelu(_linear(x, weights, f"{layer}.intermediate.dense"))
        x = x + _linear(hidden, weights, f"{layer}.output.dense")
        x = layer_norm(x, weights, f"{layer}.output.LayerNorm", EPSILON)
    pooled = (x * present[..., None]).sum(1)
    return pooled / np.sqrt((pooled * pooled).sum(-1, keepdims=True))
