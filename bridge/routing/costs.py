"""What backends predict with, and its correction by how long their calls really took."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

from bridge.core.backends import Backend
from bridge.products.normal_form import Geometry

# Browsers coarsen their clocks to 0.1 ms or more, so shorter calls teach nothing.
_MIN_TIMED_SECONDS = 1e-3
# A backend that has not run such a product yet gets the benefit of the doubt.
_UNTRIED = 0.75
# One slow call, such as one that compiled a shader, may not raise an estimate by more.
_MAX_RISE = 1.5

_corrections: dict[Hashable, float] = {}


class Link(NamedTuple):
    """The way to a device: seconds for a round trip, and bytes a second."""

    latency: float = 1e-3
    upload: float = 1e9
    download: float = 1e9

    def seconds(self, geometry: Geometry) -> float:
        """To send the operands and fetch the result."""
        a, b, c = (count * geometry.dtype.itemsize for count in geometry.elements)
        return self.latency + (a + b) / self.upload + c / self.download


def _kind(backend: Backend[Any, Any], geometry: Geometry) -> Hashable:
    sizes = (geometry.count, geometry.m, geometry.n, geometry.k)
    return backend.name, geometry.dtypes, *(size.bit_length() for size in sizes)


def estimate(backend: Backend[Any, Any], geometry: Geometry) -> float:
    return backend.predict(geometry) * _corrections.get(_kind(backend, geometry), _UNTRIED)


def learn(backend: Backend[Any, Any], geometry: Geometry, seconds: float) -> None:
    predicted, kind = backend.predict(geometry), _kind(backend, geometry)
    if max(predicted, seconds) < _MIN_TIMED_SECONDS:
        _corrections.setdefault(kind, 1.0)
        return
    seen, known = max(seconds, _MIN_TIMED_SECONDS / 2) / predicted, _corrections.get(kind, _UNTRIED)
    # Noise only ever adds time, so a fast call is believed at once.
    _corrections[kind] = seen if seen < known else min(math.sqrt(seen * known), known * _MAX_RISE)


def forget(name: str) -> None:
    """Drop what was learnt about a backend whose device has changed."""
    for kind in [kind for kind in _corrections if isinstance(kind, tuple) and kind[0] == name]:
        del _corrections[kind]
