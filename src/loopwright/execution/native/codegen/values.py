"""The LLVM values that stand for an MLIR value.

Most take one. Vectors of any rank are flat, in row-major order, and floats narrower than `f32` are their bits.
A complex number is two values, and a memref is the fields of its descriptor.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from loopwright.execution.native.codegen.code import LONG, POINTER, Code, Kind, Reg, long
from loopwright.execution.storage import MAX_RANK, WORD, storage_size
from loopwright.ir.diagnostics import ExecutionError, LimitError
from loopwright.ir.layouts import has_identity_layout, strides_and_offset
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
    byte_size,
    is_memref,
)

MAX_LANES, MAX_INTEGER_WIDTH = 16384, 4096
_NATIVE_FLOATS = {"f32": "float", "f64": "double", "f80": "x86_fp80", "f128": "fp128"}


@cache
def kinds_of(type: Type) -> tuple[Kind, ...]:
    if isinstance(type, (IntegerType, IndexType)) and type.width:
        if type.width > MAX_INTEGER_WIDTH:
            raise LimitError(f"native code has integers of up to {MAX_INTEGER_WIDTH} bits, but this is {type}")
        return (Kind(f"i{type.width}"),)
    if isinstance(type, FloatType):
        return (Kind(_NATIVE_FLOATS.get(type.name, f"i{type.width}")),)
    if isinstance(type, VectorType) and not any(type.scalable):
        if type.size > MAX_LANES:
            raise LimitError(f"native code has vectors of up to {MAX_LANES} elements, but this is {type}")
        return (Kind(kind_of(type.element).scalar, type.size),)
    if isinstance(type, ComplexType):
        return kinds_of(type.element) * 2
    if isinstance(type, MemRefType):
        kinds_of(type.element)
        return (POINTER, POINTER, *[LONG] * (1 + 2 * type.rank))
    if isinstance(type, UnrankedMemRefType):
        kinds_of(type.element)
        return (LONG, POINTER, POINTER, LONG, Kind("i64", MAX_RANK), Kind("i64", MAX_RANK))
    if isinstance(type, FunctionType):
        return (POINTER,)
    raise ExecutionError(f"values of type {type} cannot be compiled")


def kind_of(type: Type) -> Kind:
    (kind,) = kinds_of(type)
    return kind


def all_kinds(types: Iterable[Type]) -> list[Kind]:
    return [kind for type in types for kind in kinds_of(type)]


def grouped(parts: Sequence[Reg], types: Iterable[Type]) -> list[Sequence[Reg]]:
    """The parts of each value, from those of all."""
    groups, start = [], 0
    for type in types:
        groups.append(parts[start : start + len(kinds_of(type))])
        start += len(groups[-1])
    return groups


class Descriptor(NamedTuple):
    """A ranked memref. `allocated` is what to free, or null."""

    allocated: Reg
    aligned: Reg
    offset: Reg
    sizes: Sequence[Reg]
    strides: Sequence[Reg]

    @staticmethod
    def of(parts: Sequence[Reg]) -> Descriptor:
        middle = (len(parts) + 3) // 2
        return Descriptor(parts[0], parts[1], parts[2], parts[3:middle], parts[middle:])

    @property
    def parts(self) -> list[Reg]:
        return [self.allocated, self.aligned, self.offset, *self.sizes, *self.strides]

    def position(self, code: Code, subscripts: Iterable[Reg]) -> Reg:
        """Of an element, counted in elements from `aligned`."""
        position = self.offset
        for subscript, stride in zip(subscripts, self.strides):
            position = code.add(position, code.multiply(subscript, stride))
        return position

    def address(self, code: Code, element: Type, subscripts: Iterable[Reg], inside: bool = True) -> Reg:
        return code.advance(self.aligned, self.position(code, subscripts), storage_size(element), inside)

    def unranked(self, code: Code) -> list[Reg]:
        if len(self.sizes) > MAX_RANK:
            raise LimitError(f"an unranked memref has at most {MAX_RANK} dimensions in native code")
        padding = [long(1)] * (MAX_RANK - len(self.sizes))
        lists = (code.gather_lanes([*entries, *padding]) for entries in (self.sizes, self.strides))
        return [long(len(self.sizes)), self.allocated, self.aligned, self.offset, *lists]

    @staticmethod
    def ranked(code: Code, unranked: Sequence[Reg], rank: int) -> Descriptor:
        _, allocated, aligned, offset, *lists = unranked
        sizes, strides = ([code.extract(entries, dimension) for dimension in range(rank)] for entries in lists)
        return Descriptor(allocated, aligned, offset, sizes, strides)


def row_major(code: Code, sizes: Sequence[Reg], innermost: Reg | int = 1) -> list[Reg]:
    strides = [long(innermost)]
    for size in reversed(sizes[1:]):
        strides.append(code.multiply(strides[-1], size))
    return strides[::-1] if sizes else []


def is_row_major(type: MemRefType) -> bool:
    """No view can be taken of a layout without strides, so its elements may as well lie in the usual order."""
    return has_identity_layout(type) or strides_and_offset(type) is None


def settled(code: Code, parts: Sequence[Reg], type: MemRefType) -> list[Reg]:
    """A descriptor with all that its type tells as constants."""

    def known(entries: Iterable[int], registers: Iterable[Reg]) -> list[Reg]:
        return [register if entry == DYNAMIC else long(entry) for entry, register in zip(entries, registers)]

    given, layout = Descriptor.of(parts), strides_and_offset(type)
    sizes = known(type.shape, given.sizes)
    if layout is None or is_row_major(type):
        return given._replace(offset=long(0), sizes=sizes, strides=row_major(code, sizes)).parts
    (offset,) = known([layout[1]], [given.offset])
    return given._replace(offset=offset, sizes=sizes, strides=known(layout[0], given.strides)).parts


def alignment_of(type: Type) -> int:
    """What an access may assume: no more than NumPy promises."""
    scalar = type.element if isinstance(type, (VectorType, ComplexType)) else type
    return min(storage_size(scalar), WORD)


def stored_kind(kind: Kind, scalar: Type) -> Kind:
    """Integers of odd widths fill their bytes, so that NumPy reads the same number."""
    return kind if kind.is_float or kind == POINTER else kind.integers(8 * byte_size(scalar))


def to_stored(code: Code, value: Reg, scalar: Type) -> Reg:
    is_signed = isinstance(scalar, IntegerType) and scalar.width > 1 and scalar.signedness != "u"
    return code.cast("sext" if is_signed else "zext", value, stored_kind(value.kind, scalar))


def _fields(type: Type) -> Iterable[tuple[Kind, int]]:
    """Each part of a memref's descriptor, with its offset."""
    offset = 0
    for kind in kinds_of(type):
        yield kind, offset
        offset += WORD * (kind.lanes or 1)


def load_value(code: Code, pointer: Reg, type: Type) -> list[Reg]:
    if is_memref(type):
        return [code.load(kind, code.advance(pointer, offset)) for kind, offset in _fields(type)]
    if isinstance(type, ComplexType):
        places = pointer, code.advance(pointer, byte_size(type.element))
        return [part for place in places for part in load_value(code, place, type.element)]
    kind = kind_of(type)
    return [code.cast("trunc", code.load(stored_kind(kind, type.scalar), pointer, alignment_of(type)), kind)]


def store_value(code: Code, parts: Sequence[Reg], pointer: Reg, type: Type) -> None:
    if is_memref(type):
        for part, (_, offset) in zip(parts, _fields(type)):
            code.store(part, code.advance(pointer, offset))
    elif isinstance(type, ComplexType):
        store_value(code, parts[:1], pointer, type.element)
        store_value(code, parts[1:], code.advance(pointer, byte_size(type.element)), type.element)
    else:
        code.store(to_stored(code, parts[0], type.scalar), pointer, alignment_of(type))
