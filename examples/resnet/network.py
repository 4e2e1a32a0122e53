"""ResNet-18 as a planer network. Nothing here knows about bridge."""

import io
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import planer
from pyodide.http import pyfetch


class InlineExecutor:
    """planer's convolution starts threads, which Pyodide does not have."""

    def __init__(self, max_workers: int) -> None:
        pass

    def submit(self, function: Callable[..., object], *args: object) -> None:
        function(*args)

    def shutdown(self, wait: bool) -> None:
        pass


planer.util.ThreadPoolExecutor = InlineExecutor


class Builder:
    """Lays out layers under timm's names. With no weights, it draws seeded ones."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._weights, self._rng = weights, np.random.default_rng(0)
        self.tensors: dict[str, np.ndarray] = {}
        self.layers: list[Any] = []
        self.flow: list[Any] = []

    def weight(self, name: str, *shape: int) -> np.ndarray:
        if self._weights:
            return self._weights[name]
        if len(shape) == 1:
            return np.full(shape, name.endswith(("weight", "var")), np.float32)
        return self._rng.standard_normal(shape, np.float32) / math.sqrt(math.prod(shape[1:]))

    def add(self, kind: str, *inputs: str | np.ndarray, **options: Any) -> str:
        name = f"{kind}{len(self.layers)}"
        sources = [x if isinstance(x, str) else f"{name}.{i}" for i, x in enumerate(inputs)]
        for source, x in zip(sources, inputs, strict=True):
            if not isinstance(x, str):
                self.tensors[source] = x
        self.layers.append((name, kind, options))
        self.flow.append((sources, [name], name))
        return name

    def convolve(
        self, x: str, conv: str, norm: str, sizes: tuple[int, int, int], stride: int
    ) -> str:
        """A convolution with its batch norm folded in, as ONNX exporters write it."""
        before, after, side = sizes
        kernel = self.weight(f"{conv}.weight", after, before, side, side)
        gain, bias, mean, variance = (
            self.weight(f"{norm}.{part}", after)
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + 1e-5)
        folded = kernel * scale[:, None, None, None], bias - mean * scale
        return self.add("conv", x, *folded, strides=(stride, stride), pads=(side // 2,) * 4)

    def block(self, x: str, name: str, before: int, after: int) -> str:
        stride = after // before
        y = self.convolve(x, f"{name}.conv1", f"{name}.bn1", (before, after, 3), stride)
        y = self.convolve(self.add("relu", y), f"{name}.conv2", f"{name}.bn2", (after, after, 3), 1)
        if stride > 1:
            shortcut = f"{name}.downsample"
            x = self.convolve(x, f"{shortcut}.0", f"{shortcut}.1", (before, after, 1), stride)
        return self.add("relu", self.add("add", x, y))


def resnet18(weights: Mapping[str, np.ndarray]) -> Any:
    build = Builder(weights)
    x = build.add("relu", build.convolve("image", "conv1", "bn1", (3, 64, 7), 2))
    x = build.add("maxpool", x, w=(3, 3), pads=(1, 1, 1, 1), strides=(2, 2))
    for stage, (before, after) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        x = build.block(x, f"layer{stage}.0", before, after)
        x = build.block(x, f"layer{stage}.1", after, after)
    x = build.add("flatten", build.add("gap", x))
    build.add("dense", x, build.weight("fc.weight", 1000, 512), build.weight("fc.bias", 1000))
    net = planer.Net()
    shapes = [(name, tensor.shape, tensor.dtype) for name, tensor in build.tensors.items()]
    net.load_json(["image"], shapes, build.layers, build.flow)
    net.weights = list(build.tensors.values())
    return net


async def fetch_arrays(name: str) -> dict[str, np.ndarray]:
    """A file that prepare.py wrote."""
    response = await pyfetch(f"/assets/resnet/{name}.npz")
    response.raise_for_status()
    return dict(np.load(io.BytesIO(await response.bytes())))
