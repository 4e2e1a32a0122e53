"""One call of a JavaScript kernel: what it is lent, whichever device its arrays are on."""

import array as stdlib_array
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from bridge.buffers import nesting, viewing
from bridge.core import javascript
from bridge.core.dtypes import DType, Shape
from bridge.core.protocols import DeviceArray

EXPORTERS = (np.ndarray, DeviceArray, memoryview, bytes, bytearray, stdlib_array.array)


class Call(ABC):
    """`copy` is as for `share`."""

    _proxies: Any = None

    @abstractmethod
    def _is_array(self, value: Any) -> bool:
        """Any other argument is passed as a proxy."""

    @abstractmethod
    def _input(self, array: Any) -> Any: ...

    @abstractmethod
    def as_output(self, target: Any) -> Any:
        """What was given as `out`, as an array with a shape and a dtype."""

    @abstractmethod
    def new_output(self, shape: Shape, dtype: DType) -> Any: ...

    @abstractmethod
    def output(self, target: Any) -> Any: ...

    @abstractmethod
    def invoke(self, wants_result: bool, arguments: list[Any]) -> Any:
        """What JavaScript captured of the kernel's end, or of its promise."""

    @abstractmethod
    def end(self, captured: Any, has_waited: bool) -> None:
        """Raise whatever has made the kernel's work void."""

    @abstractmethod
    def result(self, tensor: Any) -> Any: ...

    @abstractmethod
    def _releases(self) -> Iterable[Callable[[], object]]:
        """In the order of the arguments, so that of copies that overlap the last one wins."""

    def _other(self, value: Any) -> Any:
        if isinstance(value, nesting.CONTAINERS):
            return nesting.to_javascript(value, self.argument)
        return value if value is None or isinstance(value, str) else self._proxy(value)

    def _proxy(self, value: Any) -> Any:
        """As Pyodide would pass it, but alive until this call ends."""
        from pyodide.ffi import to_js

        if self._proxies is None:
            self._proxies = to_js([])
        proxy = to_js(value, depth=0, pyproxies=self._proxies)
        if viewing.is_on_gpu(value):
            javascript.module("sharing/invoke").explainNoView(proxy, viewing.GPU_ADVICE)
        return proxy

    def argument(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, (int, float)):
            return value
        return self._input(value) if self._is_array(value) else self._other(value)

    def release(self) -> None:
        failures = []
        for release in self._releases():
            try:
                release()
            except BaseException as error:
                failures.append(error)
        if self._proxies is not None:
            from pyodide.ffi import destroy_proxies

            destroy_proxies(self._proxies)
        if failures:
            raise failures[0]
