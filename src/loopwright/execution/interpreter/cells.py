"""How scalars are laid out in bytes."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from struct import Struct
from typing import Any, NamedTuple

from loopwright.dialects.values import bits_of, is_number, number_of
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.types import F32, F64, IndexType, IntegerType, Type, byte_size, signed, unsigned

_UNSIGNED = {8: "<B", 16: "<H", 32: "<I", 64: "<Q"}


class Cell(NamedTuple):
    """The size of a scalar, and how it is read from and written to a position in bytes."""

    size: int
    read: Callable[[memoryview, int], Any]
    write: Callable[[memoryview, int, Any], None]


@cache
def cell_of(type: Type) -> Cell:
    if not is_number(type):
        raise ExecutionError(f"the interpreter cannot keep values of type {type} in memory")
    if type is F32:
        return _single_precision()
    code = _UNSIGNED.get(type.width) if isinstance(type, (IntegerType, IndexType)) else "<d" if type is F64 else None
    if code is None:
        return _bitwise(type)
    layout = Struct(code)
    unpack = layout.unpack_from
    return Cell(layout.size, lambda data, position: unpack(data, position)[0], layout.pack_into)


def _bitwise(type: Type) -> Cell:
    size = byte_size(type)

    def read(data: memoryview, position: int) -> Any:
        return number_of(int.from_bytes(data[position : position + size], "little"), type)

    def write(data: memoryview, position: int, value: Any) -> None:
        bits = bits_of(value, type)
        if isinstance(type, IntegerType) and type.width > 1 and type.signedness != "u":
            bits = unsigned(signed(bits, type.width), 8 * size)  # so that NumPy reads an i24 as its value
        data[position : position + size] = bits.to_bytes(size, "little")

    return Cell(size, read, write)


def _single_precision() -> Cell:
    """NaNs go bit by bit, as the machine's conversion to and from double precision may change them."""
    layout, bitwise = Struct("<f"), _bitwise(F32)

    def read(data: memoryview, position: int) -> Any:
        (value,) = layout.unpack_from(data, position)
        return value if value == value else bitwise.read(data, position)

    def write(data: memoryview, position: int, value: float) -> None:
        (layout.pack_into if value == value else bitwise.write)(data, position, value)

    return Cell(4, read, write)


def handle_cell(table: list[Any]) -> Cell:
    """Keeps values that have no bits, such as memrefs, as their positions in `table`."""
    layout = Struct("<Q")

    def write(data: memoryview, position: int, value: Any) -> None:
        layout.pack_into(data, position, len(table))
        table.append(value)

    return Cell(layout.size, lambda data, position: table[layout.unpack_from(data, position)[0]], write)
