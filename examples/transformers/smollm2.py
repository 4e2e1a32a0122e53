"""SmolLM2-135M in plain NumPy. The weights may be ndarrays or GPUArrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import bridge
from examples.transformers.layers import Weights

LAYERS, KEY_HEADS, QUERIES_PER_KEY, HEAD_WIDTH = 30, 3, 3, 64
EPSILON, ROTARY_BASE, END_OF_TURN = 1e-5, 100_000, 2


def _normalised(x: Any, scale: Any) -> Any:
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPSILON) * scale


class Model:
    """With a key-value cache for `length` tokens. Given GPUArrays, its step runs under `jit`."""

    def __init__(self, weights: Weights, length: int = 256) -> None:
        self.weights = {name.removeprefix("model."): x for name, x in weights.items()}
        self.words = words = self.weights["embed_tokens.weight"]
        self.keys, self.values = (
            [np.zeros((KEY_HEADS, length, HEAD_WIDTH), "f4", like=words) for _ in range(LAYERS)]
            for _ in range(2)
        )
        self.places = np.arange(length, dtype="i4", like=words)
        speeds = ROTARY_BASE ** -np.linspace(0, 1, HEAD_WIDTH // 2, endpoint=False)
        # A head's two halves are turned into each other, in opposite senses.
        self.speeds = np.asarray([-speeds, speeds], "f4", like=words)
        self.step = bridge.jit(self._step) if isinstance(words, bridge.GPUArray) else self._step

    def _attend(self, x: Any, number: int, positions: Any, turn: tuple[Any, Any], bias: Any) -> Any:
        count, (cosines, sines) = len(x), turn
        query, key, value = (
            x @ self.weights[f"layers.{number}.self_attn.{name}_proj.weight"].T for name in "qkv"
        )

        def by_key_head(y: Any) -> Any:
            return y.reshape(count, KEY_HEADS, -1, HEAD_WIDTH).transpose(1, 0, 2, 3)

        def turned(y: Any) -> Any:
            halves = y.reshape(count, -1, 2, HEAD_WIDTH // 2)
            return by_key_head(halves * cosines + halves[:, :, ::-1] * sines)

        keys, values = self.keys[number], self.values[number]
        keys[:, positions], values[:, positions] = turned(key)[:, :, 0], by_key_head(value)[:, :, 0]
        scores = turned(query) @ keys[:, None].mT / HEAD_WIDTH**0.5 + bias
        odds = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = odds / odds.sum(-1, keepdims=True) @ values[:, None]
        return mixed.transpose(1, 0, 2, 3).reshape(count, -1)

    def _step(self, tokens: Any, positions: Any) -> tuple[Any, Any]:
        """The likeliest token after these, and its position."""
        angles = positions.astype("f4")[:, None, None, None] * self.speeds
        turn = np.cos(angles), np.sin(angles)
        bias = (self.places > positions[:, None, None]).astype("f4") * -1e9
        x = self.words[tokens].astype("f4")
        for number in range(LAYERS):

            def weight(name: str, number: int = number) -> Any:
                return self.weights[f"layers.{number}.{name}.weight"]

            normal = _normalised(x, weight("input_layernorm"))
            x = (
                x
                + self._attend(normal, number, positions, turn, bias) @ weight("self_attn.o_proj").T
            )
            normal = _normalised(x, weight("post_attention_layernorm"))
            gate = normal @ weight("mlp.gate_proj").T
            hidden = gate / (1 + np.exp(-gate)) * (normal @ weight("mlp.up_proj").T)
            x = x + hidden @ weight("mlp.down_proj").T
        logits = _normalised(x[-1:], self.weights["norm.weight"]) @ self.words.T
        return logits.argmax(-1), positions[-1:] + 1

    def reply(self, prompt: list[int]) -> Iterator[int]:
        """Token by token, until the turn ends or the cache is full."""
        if len(prompt) > len(self.places):
            raise ValueError(f"The prompt has {len(prompt)} tokens, which the cache cannot hold.")
        tokens, positions = np.array(prompt, "i4", like=self.words), self.places[: len(prompt)]
        for _ in range(len(prompt), len(self.places) + 1):
            tokens, positions = self.step(tokens, positions)
            if (token := tokens.item()) == END_OF_TURN:
                return
            yield token
