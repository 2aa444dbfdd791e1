"""The storage of `memref.global`s."""

from __future__ import annotations

from loopwright.dialects import memref
from loopwright.execution.codegen.code import POINTER, Reg, quoted
from loopwright.execution.codegen.unit import Unit, identifier
from loopwright.execution.storage import storage_size
from loopwright.ir.attributes import UNIT, DenseElementsAttr
from loopwright.ir.diagnostics import ExecutionError, LimitError
from loopwright.ir.types import ComplexType, IntegerType, MemRefType, Type, bit_width, signed

MAX_GLOBAL_BYTES = 1 << 30


def global_address(unit: Unit, symbol: memref.Global) -> Reg:
    if symbol not in unit.globals:
        name = identifier(symbol.sym_name) if symbol.is_declaration else unit.private_name(symbol.sym_name)
        unit.assembly.definitions.append(f"@{name} = {_definition(unit, symbol)}")
        unit.globals[symbol] = Reg(POINTER, f"@{name}")
    return unit.globals[symbol]


def _definition(unit: Unit, symbol: memref.Global) -> str:
    """Never `constant`, so that an external that writes cannot crash. LLVM finds out which ones are only read."""
    type, value = symbol.type, symbol.initial_value
    assert isinstance(type, MemRefType)
    size = type.size * storage_size(type.element)
    if symbol.is_declaration:
        if not unit.is_standalone:
            raise ExecutionError(f"the global @{symbol.sym_name} is declared but has no definition", symbol.loc)
        return f"external global [{size} x i8]"
    if size > MAX_GLOBAL_BYTES:
        raise LimitError(f"a global has at most {MAX_GLOBAL_BYTES} bytes in native code", symbol.loc)
    if value is UNIT:
        data = b""
    elif isinstance(value, DenseElementsAttr):
        data = _stored(value.data, type.element)
    else:
        raise ExecutionError(f"the data of the global @{symbol.sym_name} is not in the file", symbol.loc)
    content = "zeroinitializer" if data.count(0) == len(data) else f"c{quoted(data * (size // len(data)))}"
    return f"internal global [{size} x i8] {content}, align {max(symbol.alignment or 0, 64)}"


def _stored(data: bytes, element: Type) -> bytes:
    """An attribute's numbers, each widened to its size in memory."""
    scalar = element.element if isinstance(element, ComplexType) else element
    width, size = bit_width(scalar), storage_size(scalar)
    if width in (1, 8 * size):
        return data
    step, is_signed = -(-width // 8), isinstance(scalar, IntegerType) and scalar.signedness != "u"
    numbers = (int.from_bytes(data[start : start + step], "little") for start in range(0, len(data), step))
    return b"".join((signed(n, width) if is_signed else n).to_bytes(size, "little", signed=is_signed) for n in numbers)
