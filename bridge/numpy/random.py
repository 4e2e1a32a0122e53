"""`numpy.random`, with its streams, for Arrays."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from bridge.array.array import Array
from bridge.array.gpu_array import GPUArray
from bridge.numpy import _wrapping

_NOT_DRAWS = "spawn", "get_state", "set_state", "seed"


def _shuffling(shuffle: Callable[..., None], x: Any, *args: Any, **kwargs: Any) -> None:
    """A list of Arrays must reach NumPy as it is, and not as a new list of views."""
    if isinstance(x, GPUArray):
        shuffle(host := x.numpy(), *args, **kwargs)
        x[...] = host
    else:
        shuffle(x._ndarray() if isinstance(x, Array) else x, *args, **kwargs)


def _method(own: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(own)
    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if own.__name__ == "shuffle":
            return _shuffling(functools.partial(own, self), *args, **kwargs)
        return _wrapping.made(own, self, *args, **kwargs)

    return method


class Generator(np.random.Generator):
    """NumPy's, whose draws are Arrays."""

    def __reduce__(self) -> Any:
        return Generator, (self.bit_generator,)


class RandomState(np.random.RandomState):
    """NumPy's, whose draws are Arrays."""

    def __reduce__(self) -> Any:
        return RandomState, (self._bit_generator,), self.get_state(legacy=False)


for _kind in (Generator, RandomState):
    for _name, _own in vars(_kind.__mro__[1]).items():
        if callable(_own) and not _name.startswith("_") and _name not in _NOT_DRAWS:
            setattr(_kind, _name, _method(_own))


@functools.wraps(np.random.default_rng)
def default_rng(seed: Any = None) -> Generator:
    is_ours = isinstance(seed, Generator)
    return seed if is_ours else Generator(np.random.default_rng(seed).bit_generator)


shuffle = functools.partial(_shuffling, np.random.shuffle)
get_state, set_state = np.random.get_state, np.random.set_state
_wrapping.namespace(np.random, globals())
