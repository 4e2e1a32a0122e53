"""Packs a shader's parameters by the names that its own struct gives them."""

import functools
import re
import sys
from collections.abc import Sequence
from typing import NamedTuple

from bridge.devices.webgpu.shader import shader

_FIELD = re.compile(r"(\w+): (array<.*?, \d+>|\w+)")
_ARRAY = re.compile(r"array<(.*), (\d+)>")


class _Field(NamedTuple):
    """In 32-bit words."""

    name: str
    start: int
    size: int


class Struct:
    """One struct of a shader. Its fields are 32-bit numbers, vec4u, arrays and other structs.

    The last may be of a type that the host declares, and then takes any number of words.
    """

    def __init__(self, shader_name: str, name: str) -> None:
        source = re.sub(r"//.*", "", shader(shader_name))
        body = source.split(f"struct {name} {{")[1].split("}")[0]
        self._shader_name, self._fields, self.size = shader_name, [], 0
        for field, kind in _FIELD.findall(body):
            size = self._words_in(kind)
            # In a uniform, all that is larger than a number starts at a multiple of 16 bytes.
            start = self.size if size == 1 else -(-self.size // 4) * 4
            self._fields.append(_Field(field, start, size))
            self.size = start + size

    def _words_in(self, kind: str) -> int:
        if array := _ARRAY.fullmatch(kind):
            return self._words_in(array[1]) * int(array[2])
        if kind in ("u32", "i32", "f32"):
            return 1
        if kind == "vec4u":
            return 4
        if f"struct {kind} {{" not in shader(self._shader_name):
            return sys.maxsize
        return -(-struct(self._shader_name, kind).size // 4) * 4

    def place_of(self, name: str) -> int:
        return next(field.start for field in self._fields if field.name == name)

    def pack(self, **values: int | Sequence[int]) -> list[int]:
        """Every field must be given. A larger one takes a list of words, which may stop short."""
        words: list[int] = []
        for name, start, size in self._fields:
            value = values.pop(name)
            if start > len(words):
                words += [0] * (start - len(words))
            if isinstance(value, int):
                words.append(value + 0)
            elif len(value) <= size:
                words += value
            else:
                raise ValueError(f"{name} has room for {size} words, not {len(value)}.")
        if values:
            raise TypeError(f"{self._shader_name} has no parameter {min(values)!r}.")
        return words


@functools.cache
def struct(shader_name: str, name: str = "Parameters") -> Struct:
    return Struct(shader_name, name)
