"""Hatchling's hook: compile the kernels and put them in the wheel."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativeHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # Hatchling loads this file by its path, so the project's root is not yet importable.
        sys.path.insert(0, self.root)
        from tools.build_native import build

        self._work = tempfile.TemporaryDirectory()
        build(Path(self._work.name))
        build_data["force_include"][self._work.name] = "bridge/native"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._work.cleanup()
