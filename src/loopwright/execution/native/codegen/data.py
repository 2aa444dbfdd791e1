"""The storage of `memref.global`s."""

from __future__ import annotations

from loopwright.dialects import memref
from loopwright.execution.elements import as_dense
from loopwright.execution.native.codegen.code import NULL, POINTER, Reg, long, quoted
from loopwright.execution.native.codegen.emitter import Emitter, Parts
from loopwright.execution.native.codegen.unit import identifier
from loopwright.execution.native.codegen.values import Descriptor, row_major
from loopwright.execution.storage import storage_size
from loopwright.ir.attributes import UNIT, Attribute
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import ExecutionError, LimitError
from loopwright.ir.types import ComplexType, IntegerType, MemRefType, Type, bit_width, signed

MAX_GLOBAL_BYTES = 1 << 30


def global_buffer(emitter: Emitter, op: Op, type: Type) -> Parts:
    """The memref for a `memref.global`, or for an `arith.constant` of that type."""
    assert isinstance(type, MemRefType)
    unit, sizes = emitter.unit, emitter.indices(type.shape)
    if op not in unit.globals:
        name, value = op.symbol_name or "constant", op.attrs.get("initial_value", op.attrs.get("value"))
        symbol = identifier(name) if value is None else unit.private_name(name)
        if value is None and not unit.is_standalone:
            raise ExecutionError(f"the global @{name} is declared but has no definition", op.loc)
        alignment = op.alignment if isinstance(op, memref.Global) else None
        unit.assembly.definitions.append(f"@{symbol} = {_definition(value, type, alignment)}")
        unit.globals[op] = Reg(POINTER, f"@{symbol}")
    return Descriptor(NULL, unit.globals[op], long(0), sizes, row_major(emitter.code, sizes)).parts


def _definition(value: Attribute | None, type: MemRefType, alignment: int | None) -> str:
    """Never `constant`, so that an external that writes cannot crash. LLVM finds out which ones are only read."""
    size = type.size * storage_size(type.element)
    if value is None:
        return f"external global [{size} x i8]"
    if size > MAX_GLOBAL_BYTES:
        raise LimitError(f"a global has at most {MAX_GLOBAL_BYTES} bytes in native code")
    data = b"" if value is UNIT else _stored(as_dense(value).data, type.element)
    content = "zeroinitializer" if data.count(0) == len(data) else f"c{quoted(data * (size // len(data)))}"
    return f"internal global [{size} x i8] {content}, align {max(alignment or 0, 64)}"


def _stored(data: bytes, element: Type) -> bytes:
    """An attribute's numbers, each widened to its size in memory."""
    scalar = element.element if isinstance(element, ComplexType) else element
    width, size = bit_width(scalar), storage_size(scalar)
    if width in (1, 8 * size):
        return data
    step, is_signed = -(-width // 8), isinstance(scalar, IntegerType) and scalar.signedness != "u"
    numbers = (int.from_bytes(data[start : start + step], "little") for start in range(0, len(data), step))
    return b"".join((signed(n, width) if is_signed else n).to_bytes(size, "little", signed=is_signed) for n in numbers)
