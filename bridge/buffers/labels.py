"""What the `dtype` or `type` field of a JavaScript tensor says of its bytes."""

import functools
import re

import numpy as np

from bridge.core.dtypes import DType

_DTYPES = {(dtype.kind, dtype.itemsize): dtype for dtype in map(np.dtype, "?bBhHiIqQefdFD")}
# The dtypes that travel in another dtype's TypedArray.
_CARRIED_IN = {
    "bool": "uint8",
    "float16": "uint16",
    "complex64": "float32",
    "complex128": "float64",
}
# These describe the container, and leave the elements to it.
_NEUTRAL = ("", "array", "arraybuffer", "binary", "buffer", "data", "dataview", "generic", "number")
_SYNONYMS = {"half": "f16", "single": "f32", "double": "f64", "short": "i16", "long": "i64"}
# Such as float32, <f4, F32, fp32, torch.float32, uint8_clamped and BigInt64Array.
_SPELLING = (
    r"(?:\w+\.)?([<>|=]?)(?:big)?(b|bool|boolean|i|int|u|uint|f|fp|float|c|complex)(\d*)"
    r"(?:c|_?clamped)?(?:array)?"
)
# `type` has other uses, as in a worker's message, so it counts only if it is plainly a dtype.
_PLAINLY_A_DTYPE = r"bool|(u?int|b?float|complex)\d+(_?e\d+m\d+\w*)?"
_NOT_IN_NUMPY = ("int4", "uint4", "bfloat16")


def _carries(carrier: str, dtype: DType) -> bool:
    return carrier in ("", dtype.name, _CARRIED_IN.get(dtype.name))


def _meanings(label: str, carrier: str) -> list[DType]:
    """There can be two, since i8 counts bits in some libraries and bytes in NumPy."""
    if not (match := re.fullmatch(_SPELLING, _SYNONYMS.get(label, label))):
        return []
    order, word, digits = match.groups()
    if digits:
        in_bits = [] if order else [int(digits) / 8]
        sizes = [*in_bits, int(digits)] if len(word) == 1 else in_bits
    elif word.startswith("bool"):
        sizes = [1]
    else:
        sizes = [np.dtype(carrier).itemsize] if carrier and len(word) > 1 else []
    found = [dtype for (kind, size), dtype in _DTYPES.items() if kind == word[0] and size in sizes]
    return [dtype.newbyteorder(">") for dtype in found] if order == ">" else found


@functools.lru_cache(maxsize=256)
def interpret(carrier: str, field: str, label: str, wanted: DType | None) -> tuple[DType, DType]:
    """How to read the bytes, and the dtype that those values must then take without loss.

    carrier: the dtype of the TypedArray, or "" for raw bytes.
    wanted: the caller's `dtype`, which stands in for a label that is absent or of no use.
    """
    name = label.lower()
    if name in _NOT_IN_NUMPY:
        raise TypeError(f"NumPy has no dtype for the tensor's {field} {label}.")
    is_silent = name in _NEUTRAL or (field == "type" and not re.fullmatch(_PLAINLY_A_DTYPE, name))
    meanings = [] if is_silent else _meanings(name, carrier)
    for dtype in meanings:
        if _carries(carrier, dtype) and (dtype.isnative or not carrier):
            return dtype, dtype
    if wanted is not None and _carries(carrier, wanted):
        stored = wanted.newbyteorder("=") if carrier else wanted
        return stored, stored
    stored = np.dtype(carrier or "uint8")
    if is_silent:
        return stored, stored
    # Floats can only be the values, whereas integers may be their bits or bytes.
    if stored.kind == "f" and len(meanings) == 1 and meanings[0].kind != "c" and ">" not in name:
        return stored, meanings[0]
    fault = (
        f"which its {carrier} `data` cannot carry" if meanings else "which from_js does not know"
    )
    raise TypeError(
        f"The object's `{field}` is {label!r}, {fault}. Correct that field, or give from_js the "
        "`dtype` that `data` holds."
    )
