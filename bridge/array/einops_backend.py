"""Tells einops about Array, whichever of the two is imported first."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from bridge.array.array import Array

_BACKENDS = "einops._backends"


def _register(backends: Any) -> None:
    """einops looks for backends among the subclasses of its own that are still alive."""

    class BridgeBackend(backends.NumpyBackend):  # type: ignore[misc]
        framework_name = "bridge"

        def is_appropriate_type(self, tensor: Any) -> bool:
            return isinstance(tensor, Array)

    backends.BridgeBackend = BridgeBackend


class _Watcher:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _BACKENDS else None
        if spec is not None:
            loader: Any = spec.loader
            run = loader.exec_module
            loader.exec_module = lambda module: [step(module) for step in (run, _register)]
        return spec


if _BACKENDS in sys.modules:
    _register(sys.modules[_BACKENDS])
else:
    sys.meta_path.insert(0, _Watcher())
