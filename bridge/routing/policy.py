"""The user's choices about routing."""

import enum
from typing import NamedTuple

from bridge.core.backends import Reason
from bridge.core.errors import BackendUnavailable
from bridge.routing import costs


class Family(enum.IntFlag):
    """The groups of functions that are hooked together."""

    # bridge/native/hooks/rules.h repeats some of these.
    PRODUCTS = 1
    LINALG = 2
    ELEMENTWISE = 4
    REDUCTIONS = 8
    SORT = 16
    CONVOLVE = 32
    FFT = 64
    INDEXING = 128
    RANDOM = 256
    SCIPY = 512


class Policy(NamedTuple):
    backend: str = "auto"
    min_loop_flops: float = costs.MIN_LOOP_FLOPS
    min_planned_flops: float = costs.MIN_PLANNED_FLOPS
    strict: bool = False
    verify: bool = False
    suspend: bool | None = None
    families: Family = ~Family(0)
    threads: int | None = None

    def refuse_if_strict(self, reason: Reason) -> None:
        if self.strict:
            who = "No backend can" if self.backend == "auto" else f"{self.backend!r} cannot"
            raise BackendUnavailable(f"{who} take this call ({reason.code}). {reason.detail}")
