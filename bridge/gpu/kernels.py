"""The shaders in shaders/, and one run of one."""

import functools
from typing import NamedTuple

from bridge.core.javascript import read_packaged
from bridge.gpu.device import Gpu


class Kernel(NamedTuple):
    """WGSL whose binding 0 is a uniform of parameters, and whose others are storage buffers."""

    name: str
    source: str

    def define_on(self, gpu: Gpu) -> str:
        if self.name not in gpu.kernels:
            gpu.js.kernels.define(self.name, self.source)
            gpu.kernels.add(self.name)
        return self.name


class Dispatch(NamedTuple):
    kernel: Kernel
    # The uniform's contents, as 32-bit words.
    parameters: list[int]
    workgroups: int

    def grid(self, gpu: Gpu) -> tuple[int, int]:
        """Workgroups in two dimensions, since one has a limit. Shaders skip the surplus."""
        layers = -(-self.workgroups // gpu.limits["maxComputeWorkgroupsPerDimension"])
        return -(-self.workgroups // layers), layers


@functools.cache
def shader(name: str) -> str:
    return read_packaged("shaders", f"{name}.wgsl")


@functools.cache
def specialised(name: str, **constants: int | bool) -> Kernel:
    """shaders/<name>.wgsl, with the constants that it leaves open."""
    declared = "".join(f"const {key} = {_literal(value)};\n" for key, value in constants.items())
    return Kernel(f"{name}{list(constants.values())}", declared + shader(name))


def _literal(value: int | bool) -> str:
    return str(value).lower() if isinstance(value, bool) else f"{value}u"
