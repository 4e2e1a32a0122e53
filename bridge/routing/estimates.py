"""Ranks backends by their predictions, corrected by how long their calls really took."""

import math
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

from bridge.core.backends import Backend
from bridge.products.normal_form import Geometry

AnyBackend = Backend[Any, Any]

# Browsers coarsen their clocks to 0.1 ms or more, so shorter calls teach nothing.
_MIN_TIMED_SECONDS = 1e-3
# A backend that has not run such a product yet gets the benefit of the doubt.
_UNTRIED = 0.75
# One slow call, such as one that compiled a shader, may not raise an estimate by more.
_MAX_RISE = 1.5
# A loser within this factor of the winner is tried again, once the winner has run for this many
# times the loser's estimate. The wait doubles with each try, so that trying costs ever less.
_WITHIN_REACH, _PATIENCE = 4, 32


class _History:
    """Of one backend, on products of about one size."""

    def __init__(self) -> None:
        self.correction: float | None = None
        self.seconds_passed_over = 0.0
        self.patience = _PATIENCE


class Estimates:
    def __init__(self) -> None:
        self._histories: defaultdict[Hashable, _History] = defaultdict(_History)

    def _history(self, backend: AnyBackend, geometry: Geometry) -> _History:
        sizes = (geometry.count, geometry.m, geometry.n, geometry.k)
        kind = backend.name, backend.basis(), geometry.dtypes
        return self._histories[*kind, *(size.bit_length() for size in sizes)]

    def estimate(self, backend: AnyBackend, geometry: Geometry) -> float:
        return backend.predict(geometry) * (self._history(backend, geometry).correction or _UNTRIED)

    def rank(self, backends: list[AnyBackend], geometry: Geometry) -> tuple[list[AnyBackend], bool]:
        """The order in which to try them, and whether the first is a loser whose turn has come."""
        seconds = {backend: self.estimate(backend, geometry) for backend in backends}
        winner, *losers = order = sorted(backends, key=seconds.__getitem__)
        self._history(winner, geometry).seconds_passed_over = 0.0
        for loser in losers:
            history = self._history(loser, geometry)
            if not _MIN_TIMED_SECONDS <= seconds[loser] <= _WITHIN_REACH * seconds[winner]:
                continue
            history.seconds_passed_over += seconds[winner]
            if history.seconds_passed_over >= history.patience * seconds[loser]:
                history.seconds_passed_over, history.patience = 0.0, 2 * history.patience
                return [loser, *(backend for backend in order if backend is not loser)], True
        return order, False

    def learn(self, backend: AnyBackend, geometry: Geometry, seconds: float) -> None:
        predicted, history = backend.predict(geometry), self._history(backend, geometry)
        if max(predicted, seconds) < _MIN_TIMED_SECONDS:
            history.correction = history.correction or 1.0
            return
        seen, known = (
            max(seconds, _MIN_TIMED_SECONDS / 2) / predicted,
            history.correction or _UNTRIED,
        )
        # Noise only ever adds time, so a fast call is believed at once.
        history.correction = (
            seen if seen < known else min(math.sqrt(seen * known), known * _MAX_RISE)
        )
