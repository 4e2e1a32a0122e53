"""NumPy's objects that make or place arrays, and are not functions."""

import operator
from typing import Any

import numpy as np

from bridge.array import placing
from bridge.numpy._wrapping import made


class Indexed:
    def __init__(self, source: Any) -> None:
        self._source, self.__doc__ = source, source.__doc__

    def __getitem__(self, key: Any) -> Any:
        return made(operator.getitem, self._source, key)


class vectorize(np.vectorize):
    __doc__ = np.vectorize.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        call = super().__call__
        return made(lambda *given: call(*given[0], **given[1]), args, kwargs)


class NamespaceInfo:
    """The array API's `__array_namespace_info__`."""

    def __getattr__(self, name: str) -> Any:
        own = getattr(np.__array_namespace_info__(), name)
        return lambda *, device=None, **options: own(**options)

    def default_device(self) -> str:
        return placing.chosen()

    def devices(self) -> list[str]:
        return ["wasm", "gpu"]
