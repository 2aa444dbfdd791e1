"""Calls to and from C.

In the plain convention a memref is a pointer to its first element, followed by its dynamic sizes and then its
dynamic strides. Under `llvm.emit_c_interface` it is a pointer to MLIR's descriptor. In both, a complex number
is its two parts and a vector a pointer to its lanes. One number is returned as such; any other results are
the fields of a struct, whose address comes first among the arguments.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from loopwright.execution.native.codegen.code import LONG, NULL, POINTER, VOID, Code, Kind, Reg, long
from loopwright.execution.native.codegen.emitter import Parts
from loopwright.execution.native.codegen.values import (
    Descriptor,
    alignment_of,
    grouped,
    is_row_major,
    kind_of,
    load_value,
    settled,
    store_value,
    stored_kind,
    to_stored,
)
from loopwright.execution.storage import MAX_RANK, WORD, storage_size
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.layouts import strides_and_offset
from loopwright.ir.types import (
    DYNAMIC,
    ComplexType,
    FloatType,
    FunctionType,
    IndexType,
    IntegerType,
    MemRefType,
    Type,
    UnrankedMemRefType,
    VectorType,
)

_NUMBERS = (IntegerType, IndexType, FloatType)


def dynamic_fields(type: MemRefType) -> tuple[list[int], list[int]]:
    """The dimensions whose size, and those whose stride, the plain convention passes."""
    layout = None if is_row_major(type) else strides_and_offset(type)
    sizes, strides = (
        [d for d, n in enumerate(row) if n == DYNAMIC] for row in (type.shape, layout[0] if layout else ())
    )
    return sizes, strides


def returned_number(type: FunctionType) -> Type | None:
    return type.results[0] if len(type.results) == 1 and isinstance(type.results[0], _NUMBERS) else None


def _result_offsets(results: Sequence[Type]) -> list[int]:
    """Where C puts the fields of the struct of results, and then its size."""
    offsets, end = [], 0
    for type in results:
        if isinstance(type, (UnrankedMemRefType, FunctionType)):
            raise ExecutionError(f"a value of type {type} cannot be returned to or from C")
        scalar = type.element if isinstance(type, (VectorType, ComplexType)) else type
        alignment = min(storage_size(scalar), 16) if isinstance(scalar, _NUMBERS) else alignment_of(scalar)
        offsets.append(-(-end // alignment) * alignment)
        end = offsets[-1] + storage_size(type)
    return [*offsets, end]


def _spilled(code: Code, parts: Parts, type: Type) -> Reg:
    slot = code.stack_slot(storage_size(type))
    store_value(code, parts, slot, type)
    return slot


def _to_c(code: Code, parts: Parts, type: Type, by_descriptor: bool) -> list[Reg]:
    if isinstance(type, _NUMBERS):
        value = to_stored(code, parts[0], type)
        is_short = not value.kind.is_float and value.kind.width < 32
        return [code.resize(value, 32, isinstance(type, IntegerType) and type.signedness != "u") if is_short else value]
    if isinstance(type, ComplexType):
        return [passed for part in parts for passed in _to_c(code, [part], type.element, by_descriptor)]
    if isinstance(type, MemRefType) and not by_descriptor:
        buffer, (sizes, strides) = Descriptor.of(parts), dynamic_fields(type)
        first = buffer.address(code, type.element, (), inside=False)
        return [first, *(buffer.sizes[d] for d in sizes), *(buffer.strides[d] for d in strides)]
    if isinstance(type, UnrankedMemRefType):
        rank, descriptor = parts[0], code.advance(_spilled(code, parts, type), WORD)
        code.store(parts[5], code.advance(descriptor, code.add(rank, 3), WORD))
        if not by_descriptor:
            return [rank, descriptor]
        pair = code.stack_slot(2 * WORD)
        code.store(code.pack([rank, descriptor]), pair)
        return [pair]
    if isinstance(type, FunctionType):
        raise ExecutionError("a function cannot be passed to C")
    return [_spilled(code, parts, type)]


def call_c(code: Code, callee: str | Reg, type: FunctionType, arguments: Parts, by_descriptor: bool) -> list[Reg]:
    """Call a C function, by its name or address, and give the parts of its results."""
    groups = zip(grouped(arguments, type.inputs), type.inputs)
    passed = [part for parts, input in groups for part in _to_c(code, parts, input, by_descriptor)]

    def call(result: Kind, *operands: Reg) -> Reg:
        return (
            code.invoke(result, callee.name, operands)
            if isinstance(callee, Reg)
            else code.call(result, callee, *operands)
        )

    if number := returned_number(type):
        return [code.cast("trunc", call(stored_kind(kind_of(number), number), *passed), kind_of(number))]
    offsets = _result_offsets(type.results)
    struct = code.stack_slot(offsets[-1])
    call(VOID, *([struct] if type.results else []), *passed)
    places = zip(offsets, type.results)
    return [part for offset, result in places for part in load_value(code, code.advance(struct, offset), result)]


class Parameters:
    """The parameters of a function that C calls, declared as they are read."""

    def __init__(self, code: Code, type: FunctionType, by_descriptor: bool) -> None:
        self.code, self.type, self.by_descriptor = code, type, by_descriptor
        self.declared: list[Reg] = []
        self.struct = self._next(POINTER) if type.results and not returned_number(type) else None
        self.arguments = [part for input in type.inputs for part in self._read(input)]

    def _next(self, kind: Kind) -> Reg:
        self.declared.append(self.code.fresh(kind))
        return self.declared[-1]

    def _read(self, type: Type) -> Iterator[Reg]:
        code = self.code
        if isinstance(type, _NUMBERS):
            yield code.cast("trunc", self._next(stored_kind(kind_of(type), type)), kind_of(type))
        elif isinstance(type, ComplexType):
            yield from (*self._read(type.element), *self._read(type.element))
        elif isinstance(type, MemRefType) and not self.by_descriptor:
            yield from self._read_plain(type)
        elif isinstance(type, UnrankedMemRefType):
            yield from self._read_unranked()
        elif isinstance(type, FunctionType):
            raise ExecutionError("a function cannot be passed from C")
        else:
            yield from load_value(code, self._next(POINTER), type)

    def _read_plain(self, type: MemRefType) -> Parts:
        code, first = self.code, self._next(POINTER)
        sizes, strides = (
            [self._next(LONG) if dimension in given else long(0) for dimension in range(type.rank)]
            for given in dynamic_fields(type)
        )
        buffer = Descriptor.of(settled(code, [NULL, first, long(0), *sizes, *strides], type))
        origin = code.advance(first, code.multiply(buffer.offset, -1), storage_size(type.element), inside=False)
        return buffer._replace(aligned=origin).parts

    def _read_unranked(self) -> Parts:
        code, kinds = self.code, (LONG, POINTER)
        if self.by_descriptor:
            pair = self._next(POINTER)
            rank, descriptor = (code.load(kind, code.advance(pair, k * WORD)) for k, kind in enumerate(kinds))
        else:
            rank, descriptor = map(self._next, kinds)
        fields = [
            code.load(kind, code.advance(descriptor, k * WORD)) for k, kind in enumerate((POINTER, POINTER, LONG))
        ]
        mask, ones = code.lanes_below(range(MAX_RANK), rank), Kind("i64", MAX_RANK).constant(1)
        for start in long(3), code.add(rank, 3):
            address = code.advance(descriptor, start, WORD)
            fields.append(code.call(ones.kind, f"llvm.masked.load.{ones.kind.suffix}.p0", address, mask, ones))
        return [rank, *fields]

    def return_results(self, results: Parts) -> Kind:
        """Ends the function, and gives its result type."""
        code, types = self.code, self.type.results
        if number := returned_number(self.type):
            (value,) = _to_c(code, results, number, self.by_descriptor)
            code.do(f"ret {value}")
            return value.kind
        for parts, type, offset in zip(grouped(results, types), types, _result_offsets(types)):
            assert self.struct
            store_value(code, parts, code.advance(self.struct, offset), type)
        code.do("ret void")
        return VOID
