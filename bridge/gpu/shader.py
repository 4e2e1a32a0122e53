"""The shaders in shaders/, and one run of one."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from bridge.core.javascript import read_packaged

# In each workgroup of our own shaders.
THREADS = 256


class Kernel(NamedTuple):
    """WGSL whose bindings are a uniform of parameters, the buffers it reads, and those it writes.

    `companions` do the same work at other sizes. They are compiled along with this one, so that
    a new size compiles nothing.
    """

    source: str
    reads: int
    writes: int
    companions: tuple["Kernel", ...] = ()
    is_users: bool = False


class Fault(NamedTuple):
    """What a kernel may find wrong with its data. The next read raises it."""

    code: str
    detail: str
    # Whether what the kernel wrote, and all that is computed from that, can never be read.
    spoils: bool = True


class Dispatch(NamedTuple):
    kernel: Kernel
    # The uniform's contents, as 32-bit words. The first is `first_group`: JavaScript cuts long work
    # into pieces, and puts there the number of each piece's first workgroup.
    parameters: Sequence[int]
    workgroups: int
    # An estimate, by which it is cut and paced.
    seconds: float
    # Places in `parameters`, each with the number of the launch's word that goes there.
    scalars: tuple[tuple[int, int], ...] = ()
    # The kernel sets a bit for each of these in its last binding, in the word whose index
    # JavaScript puts at `flag_place` of `parameters`.
    faults: tuple[Fault, ...] = ()
    flag_place: int = 0


def power_of_two_above(count: int) -> int:
    return 1 << max(count - 1, 0).bit_length()


@functools.cache
def shader(name: str) -> str:
    return read_packaged("shaders", f"{name}.wgsl")


def constants(**values: int | bool) -> str:
    """WGSL that declares what a shader leaves open."""
    return "".join(f"const {key} = {_literal(value)};\n" for key, value in values.items())


def _literal(value: int | bool) -> str:
    return str(value).lower() if isinstance(value, bool) else f"{value}u"
