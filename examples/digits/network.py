"""A small convolutional network, trained by autograd. Its arrays may be ndarrays or GPUArrays."""

from collections.abc import Callable
from typing import Any

import autograd
import autograd.numpy as np

CLASSES, DROPPED = 10, 0.2


def in_pairs(x: Any) -> Any:
    count, rows, cols, channels = x.shape
    return x.reshape(count, rows // 2, 2, cols // 2, 2, channels)


def _convolved(x: Any, weight: Any) -> Any:
    """By 3×3 windows, with zeros around the edges."""
    count, rows, cols, _ = x.shape
    padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)), "constant")
    across = np.concatenate([padded[:, :, j : j + cols] for j in range(3)], 3)
    windows = np.concatenate([across[:, i : i + rows] for i in range(3)], 3)
    flat = windows.reshape(count * rows * cols, -1) @ weight.reshape(-1, weight.shape[3])
    return flat.reshape(count, rows, cols, -1)


def _scores(parameters: list[Any], images: Any, kept: Any) -> Any:
    weights, biases, x = parameters[:3], parameters[3:], images[..., None]
    for layer in range(2):
        x = np.maximum(in_pairs(_convolved(x, weights[layer])).max((2, 4)) + biases[layer], 0)
    return x.reshape(len(x), -1) * kept @ weights[2] + biases[2]


def _loss(parameters: list[Any], images: Any, targets: Any, kept: Any) -> Any:
    scores = _scores(parameters, images, kept)
    scores = scores - scores.max(1, keepdims=True)
    return np.sum(targets * (np.log(np.exp(scores).sum(1, keepdims=True)) - scores)) / len(images)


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
        self.parameters = [
            rng.standard_normal(shape, np.float32) * float(2 / np.prod(shape[:-1])) ** 0.5
            for shape in shapes
        ] + [place(np.zeros(shape[-1], np.float32)) for shape in shapes]
        self.moments = [[np.zeros_like(x) for _ in range(2)] for x in self.parameters]
        self.steps = place(np.zeros((), np.float32))

    def predict(self, images: Any) -> Any:
        return _scores(self.parameters, images, 1).argmax(1)

    def loss_and_slopes(self, images: Any, targets: Any, kept: Any) -> Any:
        return autograd.value_and_grad(_loss)(self.parameters, images, targets, kept)

    def step(self, images: Any, labels: Any, rate: Any) -> Any:
        """One step of Adam, in place. Returns the loss."""
        draws = self.rng.random((len(images), len(self.parameters[2])), np.float32)
        kept = (draws > DROPPED) / np.float32(1 - DROPPED)
        loss, slopes = self.loss_and_slopes(images, labels[:, None] == self.classes, kept)
        self.steps += 1
        size = rate * np.sqrt(1 - 0.999**self.steps) / (1 - 0.9**self.steps)
        for x, (mean, square), slope in zip(self.parameters, self.moments, slopes, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope * slope - square)
            x -= size * mean / (np.sqrt(square) + 1e-8)
        return loss
