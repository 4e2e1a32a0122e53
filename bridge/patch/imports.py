"""Tells of a module's import, so that its hooks need not import it."""

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType

_listeners: dict[str, Callable[[], object]] = {}


class _Finder:
    """It finds what the others would, and has the loader report back."""

    _is_searching = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in _listeners or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is None or (loader := spec.loader) is None:
            return spec

        def execute(module: ModuleType) -> None:
            # A loader may serve other modules too.
            if module.__name__ != name:
                return type(loader).exec_module(loader, module)
            del loader.exec_module
            loader.exec_module(module)
            if name in _listeners:
                _listeners[name]()
            return forget(name)

        loader.exec_module = execute  # type: ignore[method-assign]
        return spec


_FINDER = _Finder()


def when_imported(name: str, listener: Callable[[], object]) -> None:
    """At once, if it has been."""
    if name in sys.modules:
        listener()
        return
    if not _listeners:
        sys.meta_path.insert(0, _FINDER)
    _listeners[name] = listener


def forget(name: str) -> None:
    _listeners.pop(name, None)
    if not _listeners and _FINDER in sys.meta_path:
        sys.meta_path.remove(_FINDER)
