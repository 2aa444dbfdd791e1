"""Elements as bytes. MLIR's hexadecimal form is that of `DenseElementsAttr`, but with eight booleans in a byte."""

from __future__ import annotations

import struct
from collections.abc import Sequence

from loopwright.ir.attributes import DenseElementsAttr, element_size
from loopwright.ir.types import IntegerType, ShapedType

FLOAT_CODES = {"f16": "e", "f32": "f", "f64": "d"}
_UNSIGNED_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}
_DIGITS_TO_BITS, _BITS_TO_DIGITS = bytes.maketrans(b"01", b"\0\1"), bytes.maketrans(b"\0\1", b"01")


def pack(values: Sequence[int], size: int) -> bytes:
    """Unsigned numbers of `size` bytes each."""
    if size in _UNSIGNED_CODES:
        return struct.pack(f"<{len(values)}{_UNSIGNED_CODES[size]}", *values)
    return b"".join([value.to_bytes(size, "little") for value in values])


def unpack(data: bytes, size: int) -> Sequence[int]:
    if size in _UNSIGNED_CODES:
        return struct.unpack(f"<{len(data) // size}{_UNSIGNED_CODES[size]}", data)
    return [int.from_bytes(data[start : start + size], "little") for start in range(0, len(data), size)]


def _holds_bits(type: ShapedType) -> bool:
    return isinstance(type.element, IntegerType) and type.element.width == 1


def from_raw(raw: bytes, type: ShapedType) -> bytes | None:
    """The data for MLIR's raw bytes; None if they are neither one element nor all of them."""
    if not _holds_bits(type):
        size = element_size(type.element)
        return raw if len(raw) in (size, size * type.size) else None
    if raw in (b"\0", b"\xff"):
        return bytes([raw[0] & 1])
    if len(raw) != (type.size + 7) // 8:
        return None
    digits = f"{int.from_bytes(raw, 'little'):0{8 * len(raw)}b}"
    return digits[::-1][: type.size].encode().translate(_DIGITS_TO_BITS)


def to_raw(elements: DenseElementsAttr) -> bytes:
    if not _holds_bits(elements.type):
        return elements.data
    bits = int(elements.data.translate(_BITS_TO_DIGITS)[::-1], 2)
    return bits.to_bytes((len(elements.data) + 7) // 8, "little")
