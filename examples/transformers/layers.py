"""What both models are made of, in plain NumPy. The arrays may be ndarrays or GPUArrays."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

Weights = Mapping[str, Any]


def layer_norm(x: Any, weights: Weights, name: str, epsilon: float) -> Any:
    centred = x - x.mean(-1, keepdims=True)
    deviation = np.sqrt((centred * centred).mean(-1, keepdims=True) + epsilon)
    return centred / deviation * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def gelu(x: Any) -> Any:
    """The tanh form, which GPT-2 was trained with. It is within 5e-4 of BERT's."""
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def split_heads(x: Any, heads: int) -> Any:
    """(..., tokens, width) to (..., heads, tokens, width / heads)."""
    return x.reshape(*x.shape[:-1], heads, -1).swapaxes(-3, -2)


def attend(query: Any, key: Any, value: Any, bias: Any, divisor: Any) -> Any:
    scores = query @ key.swapaxes(-1, -2) / divisor + bias
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    mixed = (odds / odds.sum(-1, keepdims=True) @ value).swapaxes(-3, -2)
    return mixed.reshape(*mixed.shape[:-2], -1)
