"""The shaders in shaders/, and one run of one."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from bridge.core.javascript import read_packaged
from bridge.graph.nodes import Fault
from bridge.graph.views import Storage

# In each workgroup of our own shaders.
THREADS = 256


class Shader(NamedTuple):
    """WGSL whose bindings are a uniform of parameters, the buffers it reads, and those it writes.

    `companions` do the same work at other sizes. They are compiled along with this one, so that
    a new size compiles nothing.
    """

    source: str
    reads: int
    writes: int
    companions: tuple["Shader", ...] = ()
    is_users: bool = False


class Dispatch(NamedTuple):
    shader: Shader
    # The uniform's contents, as 32-bit words. The first is `first_group`: JavaScript cuts long work
    # into pieces, and puts there the number of each piece's first workgroup.
    parameters: Sequence[int]
    workgroups: int
    # An estimate for each of its `units`, by which it is cut and paced.
    seconds: float
    reads: Sequence[Storage] = ()
    writes: Sequence[Storage] = ()
    label: str = ""
    # Whether nothing is left of what those held, nor of a failure that spoiled that.
    replaces: bool = False
    # Places in `parameters`, each with the word of the launch's constants that goes there. A
    # constant has two.
    scalars: tuple[tuple[int, int], ...] = ()
    # The kernel sets a bit for each of these in its last binding, in the word whose index
    # JavaScript puts at `flag_place` of `parameters`.
    faults: tuple[Fault, ...] = ()
    flag_place: int = 0
    units: int = 1
    # Whether a profile lists it, for what that costs.
    in_float64: bool = False


@functools.cache
def shader(name: str) -> str:
    return read_packaged("shaders", f"{name}.wgsl")


def constants(**values: int | bool) -> str:
    """WGSL that declares what a shader leaves open."""
    return "".join(f"const {key} = {_literal(value)};\n" for key, value in values.items())


def _literal(value: int | bool) -> str:
    return str(value).lower() if isinstance(value, bool) else f"{value}u"
