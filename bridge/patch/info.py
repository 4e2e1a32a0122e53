"""`info()` and `ready()`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bridge.core import backends, javascript, native, tables
from bridge.core.host import is_pyodide
from bridge.core.pausing import has_jspi
from bridge.core.waiting import wait_for
from bridge.devices.webgpu import gpus, startup
from bridge.patch import families, hooks
from bridge.routing import scopes
from bridge.routing.policy import Family

_LISTED: list[hooks.Row | hooks.Awaited] = [*families.ROWS, *families.AWAITED]


class Info:
    """The state of things at one moment. Print or display it.

    installed: the backend that `install()` was given, or None.
    backends, hooks: for each name, "ready" or "live", or why not.
    adapter: the GPU's `vendor`, `architecture`, `device` and `description`, or None.
    jspi: whether this runtime can suspend Python.
    sharing: "ready", or why memory cannot be shared with JavaScript.
    """

    def __init__(self) -> None:
        gpu, router = gpus.current(), scopes.router()
        self.installed = router and router.policy.backend
        self.backends = {"numpy": f"ready, version {np.__version__}"} | {
            name: backends.registry[name].status()
            if name in backends.registry
            else backends.how_to_register(name)
            for name in backends.NAMES[2:]
        }
        self.adapter = None if gpu is None else dict(gpu.adapter)
        self.jspi = has_jspi()
        self.sharing = f"unavailable: {why}" if (why := javascript.why_missing()) else "ready"
        idle = f"off: {native.why_missing() or 'not installed'}"
        self.hooks = dict(hooks.status) or {row.name: idle for row in _LISTED}

    def _rows(self) -> list[tuple[str, str]]:
        adapter = " ".join(filter(None, self.adapter.values())) if self.adapter else "none"
        return [
            *((f"backend {name}", status) for name, status in self.backends.items()),
            ("GPU adapter", adapter or "unnamed"),
            ("sharing", self.sharing),
            ("JSPI", "yes" if self.jspi else "no: only awaited calls can wait for the GPU"),
            *self._hook_rows(),
        ]

    def _hook_rows(self) -> Iterator[tuple[str, str]]:
        """One for each family, and one for each hook that was left out."""
        left_out = {x: why for x, why in self.hooks.items() if why.startswith(hooks.LEFT_OUT)}
        for name, family in Family.__members__.items():
            own = {row.name for row in _LISTED if row.family == family} - left_out.keys()
            status = next((self.hooks[x] for x in own if x in self.hooks), "off")
            yield f"hooks for {name.lower()}", status
        yield from ((f"hook {name}", why) for name, why in left_out.items())

    def _header(self) -> tuple[str, str]:
        return "bridge", f"installed, {self.installed}" if self.installed else "not installed"

    def __repr__(self) -> str:
        return tables.as_text(self._header(), self._rows())

    def _repr_html_(self) -> str:
        return tables.as_html(self._header(), self._rows())


def info() -> Info:
    """The backends, the GPU adapter, JSPI and the hooks, with the reason for whatever is off."""
    return Info()


async def ready(device: Any = None) -> Info:
    """Wait for the GPU to start, or adopt the page's own `GPUDevice`. No GPU is no error."""
    if is_pyodide():
        await wait_for(startup.start(device))
    return Info()
