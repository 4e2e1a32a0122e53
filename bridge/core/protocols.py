"""What the lower layers need of the arrays that live on a device, and of the hooks."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from bridge.core.dtypes import DType
from bridge.core.waiting import Steps


class DeviceArray:
    __slots__ = ()
    # The backend whose name stands for its device.
    _backend: ClassVar[str]
    _on_heap: ClassVar[bool]

    @staticmethod
    def _product(function: Any, args: Any, kwargs: Any, on_device_only: bool) -> Steps[Any]:
        """`function(*args, **kwargs)`, in a form that can be awaited."""
        raise NotImplementedError


# By name, what gives each namespace of such arrays. Those are built on them, and load at first use.
namespaces: dict[str, Callable[[], ModuleType]] = {}


class Loop(NamedTuple):
    """The addresses of one of NumPy's strided loops, and of its first and last arguments."""

    function: int
    context: int = 0
    data: int = 0


class Hooks(Protocol):
    """What `install()` has put into NumPy, for the arrays on the heap."""

    def attach(self) -> None: ...

    def loop_of(self, ufunc: np.ufunc, dtypes: tuple[DType, ...]) -> Loop: ...

    def cast_of(self, source: DType, target: DType) -> Loop | None:
        """It takes dense operands."""


# What gives them. They are above the devices, and load at first use.
hooks: list[Callable[[], Hooks]] = []
