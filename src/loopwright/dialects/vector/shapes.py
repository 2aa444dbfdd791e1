"""Ops that rearrange or repeat the lanes of whole vectors."""

from __future__ import annotations

from itertools import chain
from math import prod
from typing import TYPE_CHECKING, Any, Self

from loopwright.dialects.memref.common import require
from loopwright.dialects.values import bits_of, number_of
from loopwright.dialects.vector.common import (
    ANY_VECTOR,
    FIXED_VECTOR,
    POISON,
    VECTOR,
    Lanes,
    PureOp,
    as_lanes,
    fixed_shape,
    lane_at,
    points,
    select_dimensions,
    vector_type,
)
from loopwright.ir.attributes import DenseArrayAttr
from loopwright.ir.codecs import INT64S
from loopwright.ir.core import Value
from loopwright.ir.fields import Operand, Property, Result
from loopwright.ir.types import Type, VectorType, bit_width, unsigned

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer


def broadcast_fault(source: Type, result: VectorType) -> str | None:
    """Why `source` cannot be broadcast to `result`."""
    if not isinstance(source, VectorType):
        return None if source is result.element else "source type is not a vector"
    if source.rank > result.rank:
        return "source rank higher than destination rank"
    added = result.rank - source.rank
    for old, new in zip(zip(source.shape, source.scalable), zip(result.shape[added:], result.scalable[added:])):
        if old not in (new, (1, False)):
            before, after = (f"[{size}]" if scalable else size for size, scalable in (old, new))
            return f"dimension mismatch ({before} vs. {after})"
    return None


class Broadcast(PureOp):
    """Repeats a scalar or a vector along new outer dimensions, and along those of size 1."""

    __slots__ = ()
    name = "vector.broadcast"
    syntax = "{source} {attrs} : {source.type} to {vector.type}"
    source = Operand()
    vector = Result(ANY_VECTOR)

    def verify(self) -> None:
        self.require_same_element(self.source, "source operand")
        if fault := broadcast_fault(self.source.type, vector_type(self.vector)):
            raise self.error(fault)

    def evaluate(self, source: Any) -> Lanes:
        lanes, old, new = as_lanes(source, self.source), fixed_shape(self.source), fixed_shape(self.vector)
        added = len(new) - len(old)
        inner = (lanes[lane_at([i % size for i, size in zip(point, old)], old)] for point in points(new[added:]))
        return tuple(inner) * prod(new[:added])

    def fold(self) -> Value | None:
        return self.source if self.source.type is self.vector.type else None


def splat_of(value: Value) -> Value | None:
    """The scalar in every lane of `value`, if a broadcast put it there."""
    op = value.op
    return op.source if isinstance(op, Broadcast) and not isinstance(op.source.type, VectorType) else None


class Splat(PureOp):
    """The older spelling of a broadcast of a scalar, which is read as one."""

    __slots__ = ()
    name = "vector.splat"

    @classmethod
    def parse(cls, parser: Parser) -> Broadcast:
        use, attrs, type = parser.operand(), parser.attributes(), parser.colon_type(VectorType)
        return Broadcast([parser.resolve(use, type.element)], [type], attrs)


class Shuffle(PureOp):
    """Picks rows, along the outermost dimension, from `v1` followed by `v2`."""

    __slots__ = ()
    name = "vector.shuffle"
    v1, v2 = Operand(FIXED_VECTOR), Operand(FIXED_VECTOR)
    mask = Property(INT64S)
    vector = Result(VECTOR)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        uses, mask, attrs = parser.operands(), parser.delimited("[", parser.integer), parser.attributes()
        operands = parser.resolve_all(uses, parser.colon_types())
        if not mask or not operands or not isinstance(first := operands[0].type, VectorType):
            raise parser.error("expected vectors and a mask that is not empty", parser.op_offset)
        result = VectorType((len(mask), *first.shape[1:]), first.element)
        return cls(operands, [result], {**attrs, "mask": DenseArrayAttr(mask)})

    def print(self, printer: Printer) -> None:
        printer.write(f" {printer.values(self.operands)} {list(self.mask)}{printer.attributes(self, 'mask')}")
        printer.write(f" : {printer.types_of(self.operands)}")

    def verify(self) -> None:
        first, second, result = vector_type(self.v1), vector_type(self.v2), vector_type(self.vector)
        self.require_same_element(self.v1, "first operand v1")
        self.require_same_element(self.v2, "second operand v2")
        if first.rank != second.rank or result.rank != max(first.rank, 1):
            raise self.error("rank mismatch")
        if not first.shape[1:] == second.shape[1:] == result.shape[1:]:
            raise self.error("dimension mismatch")
        if len(self.mask) != result.shape[0]:
            raise self.error("mask length mismatch")
        rows = prod(first.shape[:1]) + prod(second.shape[:1])
        for position, row in enumerate(self.mask):
            if not POISON <= row < rows:
                raise self.error(f"mask index #{position + 1} out of range")

    def evaluate(self, v1: Lanes, v2: Lanes) -> Lanes:
        both, width = v1 + v2, prod(fixed_shape(self.vector)[1:])
        return tuple(both[max(row, 0) * width + lane] for row in self.mask for lane in range(width))

    def fold(self) -> Value | None:
        first_rows = prod(vector_type(self.v1).shape[:1])
        for operand, start in ((self.v1, 0), (self.v2, first_rows)):
            if operand.type is self.vector.type and self.mask == tuple(range(start, start + len(self.mask))):
                return operand
        return None


def _with_last_size(type: Type, factor: float) -> Type:
    if not isinstance(type, VectorType):
        return type
    return VectorType((*type.shape[:-1], int(prod(type.shape[-1:]) * factor) or 1), type.element, type.scalable)


class Interleave(PureOp):
    """Alternates the lanes of two vectors along the last dimension."""

    __slots__ = ()
    name = "vector.interleave"
    syntax = "{lhs}, {rhs} {attrs} : {lhs.type} -> {result.type}"
    lhs, rhs = Operand(ANY_VECTOR), Operand(ANY_VECTOR, like="lhs")
    result = Result(VECTOR, like="lhs", via=lambda type: _with_last_size(type, 2))

    def evaluate(self, lhs: Lanes, rhs: Lanes) -> Lanes:
        return tuple(chain.from_iterable(zip(lhs, rhs)))


class Deinterleave(PureOp):
    """The even and the odd lanes along the last dimension."""

    __slots__ = ()
    name = "vector.deinterleave"
    syntax = "{source} {attrs} : {source.type} -> {res1.type}"
    source = Operand(VECTOR)
    res1 = Result(VECTOR, like="source", via=lambda type: _with_last_size(type, 0.5))
    res2 = Result(VECTOR, like="res1")

    def verify(self) -> None:
        is_even = vector_type(self.source).shape[-1] % 2 == 0
        require(self, is_even, "the trailing dimension of the source vector has an even number of elements")

    def result_names(self) -> tuple[str, str]:
        return "res1", "res2"

    def evaluate(self, source: Lanes) -> tuple[Lanes, Lanes]:
        return source[::2], source[1::2]


class Transpose(PureOp):
    """Dimension `i` of the result is dimension `permutation[i]` of the operand."""

    __slots__ = ()
    name = "vector.transpose"
    syntax = "{vector}, {permutation} {attrs} : {vector.type} to {result.type}"
    vector = Operand(ANY_VECTOR)
    permutation = Property(INT64S)
    result = Result(ANY_VECTOR)

    def verify(self) -> None:
        source, result, order = vector_type(self.vector), vector_type(self.result), self.permutation
        self.require_same_element(self.vector, "operand")
        if source.rank != result.rank:
            raise self.error(f"vector result rank mismatch: {result.rank}")
        if len(order) != result.rank:
            raise self.error(f"transposition length mismatch: {len(order)}")
        for position, dimension in enumerate(order):
            if not 0 <= dimension < result.rank:
                raise self.error(f"transposition index out of range: {dimension}")
            if dimension in order[:position]:
                raise self.error(f"duplicate position index: {dimension}")
            if select_dimensions(source, [dimension]) is not select_dimensions(result, [position]):
                raise self.error(f"dimension size mismatch at: {dimension}")

    def evaluate(self, vector: Lanes) -> Lanes:
        shape = fixed_shape(self.vector)
        strides = [prod(shape[dimension + 1 :]) for dimension in self.permutation]
        return tuple(vector[sum(map(int.__mul__, point, strides))] for point in points(fixed_shape(self.result)))

    @property
    def keeps_lane_order(self) -> bool:
        """Whether it moves only dimensions of size 1."""
        type = vector_type(self.vector)
        moved = [dimension for dimension in self.permutation if type.shape[dimension] > 1 or type.scalable[dimension]]
        return moved == sorted(moved)

    def fold(self) -> Value | None:
        return self.vector if self.vector.type is self.result.type and self.keeps_lane_order else None


class ShapeCast(PureOp):
    """The same lanes in another shape."""

    __slots__ = ()
    name = "vector.shape_cast"
    syntax = "{source} {attrs} : {source.type} to {result.type}"
    source = Operand(ANY_VECTOR)
    result = Result(ANY_VECTOR)

    def verify(self) -> None:
        source, result = vector_type(self.source), vector_type(self.result)
        if source.element is not result.element:
            raise self.error("has different source and result element types")
        if source.size != result.size:
            raise self.error(f"has different number of elements at source ({source.size}) and result ({result.size})")
        before, after = sum(source.scalable), sum(result.scalable)
        if before != after:
            raise self.error(f"has different number of scalable dims at source ({before}) and result ({after})")

    def evaluate(self, source: Lanes) -> Lanes:
        return source

    def fold(self) -> Value | bool | None:
        inner = self.source.op
        if self.source.type is self.result.type:
            return self.source
        if isinstance(inner, ShapeCast) or (isinstance(inner, Transpose) and inner.keeps_lane_order):
            self.source = inner.operands[0]
            return True
        return None


class BitCast(PureOp):
    """The same bits as lanes of another type. The first lane holds the lowest bits."""

    __slots__ = ()
    name = "vector.bitcast"
    syntax = ShapeCast.syntax
    source = Operand(ANY_VECTOR)
    result = Result(ANY_VECTOR)

    def verify(self) -> None:
        source, result = vector_type(self.source), vector_type(self.result)
        require(self, source.rank == result.rank, "all of {source, result} have same rank")
        for dimension in range(source.rank - 1):
            if source.shape[dimension] != result.shape[dimension]:
                raise self.error(f"dimension size mismatch at: {dimension}")
        if bit_width(source) != bit_width(result):
            part = "minor 1-D vectors" if source.rank else "0-D vector element types"
            raise self.error(f"source/result bitwidth of the {part} must be equal")

    def evaluate(self, source: Lanes) -> Lanes:
        old, new = self.source.type.scalar, self.result.type.scalar
        old_width, new_width = bit_width(old), bit_width(new)
        bits = sum(bits_of(lane, old) << position * old_width for position, lane in enumerate(source))
        lanes = range(prod(fixed_shape(self.result)))
        return tuple(number_of(unsigned(bits >> lane * new_width, new_width), new) for lane in lanes)

    def fold(self) -> Value | bool | None:
        inner = self.source.op
        if self.source.type is self.result.type:
            return self.source
        if isinstance(inner, BitCast):
            self.source = inner.source
            return True
        return None
