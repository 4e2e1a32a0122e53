"""The wire format of protocol buffers. Messages are read where they are, in a Uint8Array."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_FIXED_WIDTHS = {1: 8, 5: 4}


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def header(number: int, length: int) -> bytes:
    return _varint(number << 3 | 2) + _varint(length)


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    payload = value.encode() if isinstance(value, str) else value
    return header(number, len(payload)) + payload


@dataclass(eq=False, slots=True)
class Message:
    data: Any
    start: int = 0
    end: int = 0
    # The field that it is the value of, and where that begins.
    parent: "Message | None" = None
    number: int = 0
    tag_at: int = 0

    def _varint(self, at: int) -> tuple[int, int]:
        value = 0
        for place in range(at, min(at + 10, self.end)):
            byte = self.data[place]
            value |= (byte & 0x7F) << 7 * (place - at)
            if byte < 0x80:
                return value, place + 1
        return 0, self.end + 1

    def fields(self) -> Iterator[tuple[int, "int | Message | None"]]:
        """Up to the first that is malformed. A float's value is None."""
        at = self.start
        while at < self.end:
            tag, after = self._varint(at)
            number, wire = divmod(tag, 8)
            if wire in _FIXED_WIDTHS:
                at = after + _FIXED_WIDTHS[wire]
                yield number, None
                continue
            value, start = self._varint(after)
            end = start + value * (wire == 2)
            if not number or wire not in (0, 2) or end > self.end:
                return
            yield number, Message(self.data, start, end, self, number, at) if wire else value
            at = end

    def parts(self, number: int) -> list["Message"]:
        return [x for found, x in self.fields() if found == number and isinstance(x, Message)]

    def part(self, number: int) -> "Message":
        return (self.parts(number) or [Message(self.data)])[-1]

    def integer(self, number: int) -> int | None:
        values = [x for found, x in self.fields() if found == number and isinstance(x, int)]
        return values[-1] if values else None

    def text(self, number: int) -> str:
        part = self.part(number)
        return str(self.data.subarray(part.start, part.end).to_bytes(), "utf-8", "replace")


def _pieces(
    message: Message, growing: dict[Message | None, set[Message]], more: dict[Message, list[Any]]
) -> list[Any]:
    pieces, at = [], message.start
    for part in sorted(growing.get(message, ()), key=lambda x: x.start):
        content = _pieces(part, growing, more)
        new_header = header(part.number, sum(map(len, content)))
        pieces += [message.data.subarray(at, part.tag_at), new_header, *content]
        at = part.end
    return [*pieces, message.data.subarray(at, message.end), *more.get(message, [])]


def extended(additions: dict[Message, list[Any]]) -> list[Any]:
    """The outermost message in pieces, bytes or Uint8Arrays, with more at the end of some parts."""
    growing: defaultdict[Message | None, set[Message]] = defaultdict(set)
    for part in additions:
        inner: Message | None = part
        while inner is not None:
            growing[inner.parent].add(inner)
            inner = inner.parent
    return _pieces(growing[None].pop(), growing, additions)
