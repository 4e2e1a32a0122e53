"""What the lower layers need of the arrays that live on a device."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, ClassVar

from bridge.core.waiting import Steps


class DeviceArray:
    __slots__ = ()
    # The backend whose name stands for its device.
    _backend: ClassVar[str]

    @staticmethod
    def _product(function: Any, args: Any, kwargs: Any, on_device_only: bool) -> Steps[Any]:
        """`function(*args, **kwargs)`, in a form that can be awaited."""
        raise NotImplementedError


# By name, what gives each namespace of such arrays. Those are built on them, and load at first use.
namespaces: dict[str, Callable[[], ModuleType]] = {}
