"""Large draws from NumPy's generators, made by our module from the same state.

Each method here has NumPy's signature, and gives None to leave the call to NumPy.
"""

import enum
import functools
import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import MT19937, PCG64, Generator, RandomState

from bridge.core import native
from bridge.core.dtypes import FLOAT32, FLOAT64, NDArray

_PCG_TAIL, _TWISTER_HEAD = struct.Struct("II"), struct.Struct("dII")


class Draw(enum.IntEnum):
    """bridge/native/random/module.c has the same list."""

    UNIFORM = 0
    NORMAL = 1
    EXPONENTIAL = 2
    INTEGERS = 3


def _from_pcg(generator: Generator, out: NDArray, *request: float) -> NDArray | None:
    if type(source := generator.bit_generator) is not PCG64:
        return None
    state: Any = source.state
    numbers = [state["state"][name].to_bytes(16, "little") for name in ("state", "inc")]
    packed = bytearray().join([*numbers, _PCG_TAIL.pack(state["has_uint32"], state["uinteger"])])
    native.function_of("random")(packed, out, *request)
    state["state"]["state"] = int.from_bytes(packed[:16], "little")
    state["has_uint32"], state["uinteger"] = _PCG_TAIL.unpack_from(packed, 32)
    source.state = state
    return out


def _from_twister(generator: Any, out: NDArray, *request: float) -> NDArray | None:
    if type(generator._bit_generator) is not MT19937:
        return None
    given: Any = RandomState.get_state(generator)
    _, words, position, has_gauss, gauss = given
    packed = bytearray(_TWISTER_HEAD.pack(gauss, has_gauss, position) + words.tobytes())
    native.function_of("random")(packed, out, *request)
    gauss, has_gauss, position = _TWISTER_HEAD.unpack_from(packed)
    words = np.frombuffer(packed, np.uint32, offset=_TWISTER_HEAD.size).tolist()
    state = {"key": words, "pos": position}
    RandomState.set_state(
        generator,
        {"bit_generator": "MT19937", "state": state, "has_gauss": has_gauss, "gauss": gauss},
    )
    return out


def _drawn(generator: Any, size: Any, dtype: Any, *request: float) -> NDArray | None:
    out = np.empty(size, dtype)
    if not out.dtype.isnative or out.dtype.metadata:
        return None
    return (_from_pcg if isinstance(generator, Generator) else _from_twister)(
        generator, out, *request
    )


def _floats(
    generator: Any, kind: Draw, size: Any, dtype: Any, shift: Any = -0.0, scale: Any = 1.0
) -> NDArray | None:
    """Adding −0 changes no bit."""
    if not all(isinstance(x, int | float) and math.isfinite(x) for x in (shift, scale)):
        return None
    if np.dtype(dtype) not in (FLOAT32, FLOAT64) or math.copysign(1, scale) < 0:
        return None
    return _drawn(generator, size, dtype, kind, 0, 0, shift, scale)


def _integers(generator: Any, low: Any, high: Any, size: Any, dtype: Any, more: int) -> Any:
    low, high = (0, low) if high is None else (low, high)
    if not all(isinstance(x, int | np.integer) for x in (low, high)):
        return None
    least, most, limits = int(low), int(high) - 1 + more, np.iinfo(dtype)
    if not limits.min <= least <= most <= limits.max:
        return None
    # NumPy goes by the size, so C's int gives a long.
    sized = getattr(np, np.dtype(dtype).name) if np.dtype(dtype).isnative else dtype
    return _drawn(generator, size, sized, Draw.INTEGERS, least, most - least, 0, 0)


def random(self: Any, size: Any = None, dtype: Any = FLOAT64) -> Any:
    return _floats(self, Draw.UNIFORM, size, dtype)


def standard_normal(self: Any, size: Any = None, dtype: Any = FLOAT64) -> Any:
    return _floats(self, Draw.NORMAL, size, dtype)


def uniform(self: Any, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    if not all(isinstance(x, int | float) for x in (low, high)):
        return None
    return _floats(self, Draw.UNIFORM, size, FLOAT64, low, float(high) - float(low))


def normal(self: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return _floats(self, Draw.NORMAL, size, FLOAT64, loc, scale)


def exponential(self: Any, scale: Any = 1.0, size: Any = None) -> Any:
    return _floats(self, Draw.EXPONENTIAL, size, FLOAT64, scale=scale)


def integers(
    self: Any, low: Any, high: Any = None, size: Any = None, dtype: Any = "q", endpoint: Any = False
) -> Any:
    return _integers(self, low, high, size, dtype, endpoint) if type(endpoint) is bool else None


def randint(self: Any, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
    return _integers(self, low, high, size, "l" if dtype is int else dtype, 0)


# For each method: ours, and the arguments before `size` with which its stream is checked.
METHODS: dict[str, tuple[Callable[..., Any], tuple[float, ...]]] = {
    "Generator.random": (random, ()),
    "Generator.standard_normal": (standard_normal, ()),
    "Generator.uniform": (uniform, (0.3, 7)),
    "Generator.normal": (normal, (0.3, 7)),
    "Generator.exponential": (exponential, (0.3,)),
    "Generator.integers": (integers, (-5, 3 * 10**9)),
    "RandomState.random_sample": (lambda self, size=None: random(self, size), ()),
    "RandomState.standard_normal": (lambda self, size=None: standard_normal(self, size), ()),
    "RandomState.uniform": (uniform, (0.3, 7)),
    "RandomState.normal": (normal, (0.3, 7)),
    "RandomState.randint": (randint, (-5, 1300)),
}


@functools.cache
def keeps_the_stream(name: str) -> bool:
    """A release of NumPy may change a method's algorithm. The draws reach its rare branches."""
    (ours, arguments), (owner, method) = METHODS[name], name.split(".")
    first, second = (
        np.random.default_rng(1) if owner == "Generator" else RandomState(1) for _ in "ab"
    )
    expected = native.stock(getattr(first, method), *arguments, 20_001)
    result = ours(second, *arguments, 20_001)
    is_alike = (result.dtype, result.tobytes()) == (expected.dtype, expected.tobytes())
    return is_alike and native.stock(lambda: first.bytes(12) == second.bytes(12))


def draw(name: str, /, *args: Any, **kwargs: Any) -> NDArray | None:
    """Bad arguments are found before the state moves, and NumPy then raises for them."""
    try:
        return METHODS[name][0](*args, **kwargs)  # type: ignore[no-any-return]
    except (TypeError, ValueError, OverflowError):
        return None
