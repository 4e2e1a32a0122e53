"""Hatchling's hook: compile the kernels and put them in the wheel."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativeHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._work = tempfile.TemporaryDirectory()
        build = runpy.run_path(str(Path(self.root, "tools", "build_native.py")))["build"]
        for module in build(Path(self._work.name)):
            build_data["force_include"][str(module)] = f"bridge/native/{module.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._work.cleanup()
