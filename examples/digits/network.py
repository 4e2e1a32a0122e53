"""A small convolutional network in plain NumPy. Its arrays may be ndarrays or GPUArrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

CLASSES, DROPPED = 10, 0.2


def _windows(x: Any) -> Any:
    """(images, rows, columns, channels, 3, 3), with zeros around the edges."""
    return sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2))


def _in_pairs(x: Any) -> Any:
    count, rows, cols, channels = x.shape
    return x.reshape(count, rows // 2, 2, cols // 2, 2, channels)


class Network:
    """Two layers of 3×3 convolution and 2×2 pooling, then dropout and a dense layer.

    `rng` is a generator of NumPy's or of `bridge.random`, and `place` makes an array of its kind.
    """

    def __init__(
        self, side: int, channels: tuple[int, int], rng: Any, place: Callable[[Any], Any]
    ) -> None:
        first, second = channels
        shapes = [(3, 3, 1, first), (3, 3, first, second), ((side // 4) ** 2 * second, CLASSES)]
        self.rng, self.classes = rng, place(np.arange(CLASSES))
        self.weights = [
            rng.standard_normal(shape, np.float32) * float(2 / np.prod(shape[:-1])) ** 0.5
            for shape in shapes
        ]
        self.biases = [place(np.zeros(shape[-1], np.float32)) for shape in shapes]
        self.moments = [[np.zeros_like(x) for _ in range(2)] for x in self.weights + self.biases]
        self.steps = place(np.zeros((), np.float32))

    def _features(self, images: Any) -> tuple[Any, list[tuple[Any, Any, Any]]]:
        x, layers = images[..., None], []
        for weight, bias in zip(self.weights[:2], self.biases, strict=False):
            windows = _windows(x)
            active = np.maximum(np.einsum("nhwcij,ijco->nhwo", windows, weight) + bias, 0)
            x = _in_pairs(active).max((2, 4))
            layers.append((windows, active, x))
        return x.reshape(len(x), -1), layers

    def predict(self, images: Any) -> Any:
        return (self._features(images)[0] @ self.weights[2] + self.biases[2]).argmax(1)

    def step(self, images: Any, labels: Any, rate: Any) -> Any:
        """One step of Adam, in place. Returns the loss."""
        features, layers = self._features(images)
        kept = (self.rng.random(features.shape, np.float32) > DROPPED) / np.float32(1 - DROPPED)
        features = features * kept
        scores = features @ self.weights[2] + self.biases[2]
        odds = np.exp(scores - scores.max(1, keepdims=True))
        shares = odds / odds.sum(1, keepdims=True)
        error = (shares - (labels[:, None] == self.classes)) / len(images)
        weight_slopes, bias_slopes = [features.T @ error], [error.sum(0)]
        error = error @ self.weights[2].T * kept
        for number in (1, 0):
            windows, active, pooled = layers[number]
            pooled, error = (x.reshape(pooled.shape)[:, :, None, :, None] for x in (pooled, error))
            error = (error * ((_in_pairs(active) == pooled) & (pooled > 0))).reshape(active.shape)
            weight_slopes.insert(0, np.einsum("nhwcij,nhwo->ijco", windows, error))
            bias_slopes.insert(0, error.sum((0, 1, 2)))
            if number:
                flipped = self.weights[number][::-1, ::-1]
                error = np.einsum("nhwoij,ijco->nhwc", _windows(error), flipped)
        self._descend(weight_slopes + bias_slopes, rate)
        return -np.log(np.take_along_axis(shares, labels[:, None], 1) + 1e-9).mean()

    def _descend(self, slopes: list[Any], rate: Any) -> None:
        self.steps += 1
        size = rate * np.sqrt(1 - 0.999**self.steps) / (1 - 0.9**self.steps)
        for x, (mean, square), slope in zip(
            self.weights + self.biases, self.moments, slopes, strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope * slope - square)
            x -= size * mean / (np.sqrt(square) + 1e-8)
