"""The namespace that the array API finds for Arrays: `bridge.numpy`, with 0-d Arrays for scalars.

A library would take one of NumPy's scalars for an array of another namespace.
"""

import functools
from types import ModuleType
from typing import Any

import numpy as np

from bridge.numpy._wrapping import Function, made


class Standard(ModuleType):
    def __init__(self, source: ModuleType) -> None:
        super().__init__(f"{source.__name__} for the array API", __doc__)
        self._source = source

    def __dir__(self) -> list[str]:
        return dir(self._source)

    def unique_values(self, x: Any, /) -> Any:
        """Sorted, which scikit-learn counts on and NumPy's own is not."""
        return self._source.unique(x, equal_nan=False)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._source, name)
        if name == "linalg":
            found = Standard(found)
        elif type(found) is Function:
            found = functools.wraps(found, updated=())(functools.partial(_with_array, found))
        setattr(self, name, found)
        return found


def _with_array(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    result = function(*args, **kwargs)
    return made(np.asarray, result, device="wasm") if isinstance(result, np.generic) else result
