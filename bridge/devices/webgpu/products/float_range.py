"""Whether float32 operands are safe on a device that promises nothing about special values."""

import struct

import numpy as np

from bridge.core import native
from bridge.core.backends import Declined
from bridge.core.dtypes import NDArray

_LIMITS = np.finfo(np.float32)
_TINY, _MAX = float(_LIMITS.tiny), float(_LIMITS.max)


def _magnitudes(arrays: list[NDArray]) -> tuple[float, float]:
    """The least non-zero and the greatest magnitude in dense arrays; NaN counts as greatest."""
    kernels = native.load()
    ranges = [kernels.float32_range(kernels.address(x), x.size) for x in arrays]
    least = min((low for low, _ in ranges if low), default=0x7F800000)
    bits = struct.pack("2I", least, max(high for _, high in ranges))
    return struct.unpack("2f", bits)


def require_ordinary(a: list[NDArray], b: list[NDArray], depth: int) -> None:
    """Decline unless a product of these tiles stays within the accuracy bound on any GPU."""
    (a_least, a_most), (b_least, b_most) = _magnitudes(a), _magnitudes(b)
    if not a_most * b_most * depth < _MAX:
        raise Declined(
            "non-finite", "An operand has NaN or Inf, or a sum could overflow; GPUs differ on both."
        )
    # A subnormal read as zero loses under `tiny` times its partner, and the bound allows `tiny`.
    if (a_least < _TINY and b_most > 1) or (b_least < _TINY and a_most > 1):
        raise Declined(
            "subnormal", "An operand has subnormal values, which a GPU may read as zero."
        )
