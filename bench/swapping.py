"""Runs a program with its one import changed."""

import types
from pathlib import Path


def with_numpy(name, numpy):
    """The module of this folder, with `numpy` as its `np`."""
    path, module = Path(__file__).with_name(f"{name}.py"), types.ModuleType(name)
    module.np = numpy
    exec(compile(path.read_text().replace("import numpy as np", ""), path, "exec"), vars(module))
    return module
