"""The network of examples/digits with its gradients written out, as a baseline."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from examples.digits import network
from examples.digits.network import in_pairs


def _windows(x: Any) -> Any:
    """(images, rows, columns, channels, 3, 3), with zeros around the edges."""
    return sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2))


class Network(network.Network):
    def loss_and_slopes(self, images: Any, targets: Any, kept: Any) -> tuple[Any, list[Any]]:
        weights, biases = self.parameters[:3], self.parameters[3:]
        x, layers = images[..., None], []
        for weight, bias in zip(weights[:2], biases, strict=False):
            windows = _windows(x)
            active = np.maximum(np.einsum("nhwcij,ijco->nhwo", windows, weight) + bias, 0)
            x = in_pairs(active).max((2, 4))
            layers.append((windows, active, x))
        features = x.reshape(len(x), -1) * kept
        scores = features @ weights[2] + biases[2]
        odds = np.exp(scores - scores.max(1, keepdims=True))
        shares = odds / odds.sum(1, keepdims=True)
        error = (shares - targets) / len(images)
        weight_slopes, bias_slopes = [features.T @ error], [error.sum(0)]
        error = error @ weights[2].T * kept
        for number in (1, 0):
            windows, active, pooled = layers[number]
            pooled, error = (x.reshape(pooled.shape)[:, :, None, :, None] for x in (pooled, error))
            error = (error * ((in_pairs(active) == pooled) & (pooled > 0))).reshape(active.shape)
            weight_slopes.insert(0, np.einsum("nhwcij,nhwo->ijco", windows, error))
            bias_slopes.insert(0, error.sum((0, 1, 2)))
            if number:
                error = np.einsum("nhwoij,ijco->nhwc", _windows(error), weights[1][::-1, ::-1])
        return -np.log((shares * targets).sum(1) + 1e-9).mean(), weight_slopes + bias_slopes
