"""Ops that take vectors apart and put them together."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from operator import add
from typing import TYPE_CHECKING, Any, Self

from loopwright.dialects.memref.common import require
from loopwright.dialects.memref.mixed import Mixed, dynamic_part, folded, merge, static_part
from loopwright.dialects.memref.reshapes import INTEGER_ARRAY
from loopwright.dialects.vector.common import (
    ANY_VECTOR,
    FIXED_VECTOR,
    POISON,
    VECTOR,
    Lanes,
    PureOp,
    as_lanes,
    fixed_shape,
    from_lanes,
    lane_at,
    or_scalar,
    points,
    select_dimensions,
    vector_type,
)
from loopwright.dialects.vector.shapes import Broadcast, splat_of
from loopwright.ir.builder import Builder
from loopwright.ir.codecs import INT64S
from loopwright.ir.core import Value
from loopwright.ir.diagnostics import LimitError
from loopwright.ir.fields import Constraint, Operand, Operands, Property, Result, Results
from loopwright.ir.types import DYNAMIC, INDEX, Type, VectorType

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

MAX_ELEMENTS = 1 << 20
_INDICES = Constraint(
    "vector of index values of ranks 1",
    lambda type: isinstance(type, VectorType) and type.rank == 1 and type.element is INDEX,
)


def part_type(whole: VectorType, depth: int) -> Type:
    """The type at a position of `depth` subscripts."""
    return or_scalar(select_dimensions(whole, range(depth, whole.rank)))


class _Positioned(PureOp):
    """An op on the scalar or inner vector at `position`. A position outside the vector gives poison."""

    __slots__ = ()
    static_position = Property(INT64S)

    @property
    def position(self) -> list[Mixed]:
        return merge(self.static_position, self.fields["dynamic_position"].values(self))

    def verify_position(self, whole: VectorType, role: str) -> None:
        static = self.static_position
        if static.count(DYNAMIC) != len(self.fields["dynamic_position"].values(self)):
            raise self.error("mismatch between dynamic and static positions")
        if len(static) > whole.rank:
            raise self.error(f"expected position attribute of rank no greater than {role} rank")
        for number, (subscript, size) in enumerate(zip(static, whole.shape), 1):
            if subscript != DYNAMIC and not POISON <= subscript < size:
                raise self.error(
                    f"expected position attribute #{number} to be a non-negative integer smaller than the "
                    f"corresponding {role} dimension or poison (-1)"
                )

    def lane_range(self, whole: Value, dynamic: Sequence[int]) -> slice:
        shape, given = fixed_shape(whole), iter(dynamic)
        point = [next(given) if subscript == DYNAMIC else subscript for subscript in self.static_position]
        width = prod(shape[len(point) :])
        start = lane_at([subscript % size for subscript, size in zip(point, shape)], shape) * width
        return slice(start, start + width)

    def fold_position(self, whole: Value) -> bool:
        """Make the constant subscripts that are in range static."""
        old = self.position
        new = [
            known if isinstance(known, int) and known < size else entry
            for entry, known, size in zip(old, folded(old, 0), vector_type(whole).shape)
        ]
        if new == old:
            return False
        self.static_position = static_part(new)
        self.set_operands(self.operands[: self.fields["dynamic_position"].span(self)[0]] + dynamic_part(new))
        return True


class Extract(_Positioned):
    __slots__ = ()
    name = "vector.extract"
    syntax = "{source}{dynamic_position|static_position} {attrs} : {result.type} from {source.type}"
    source = Operand(ANY_VECTOR)
    dynamic_position = Operands(INDEX)
    result = Result()

    @classmethod
    def build(cls, build: Builder, source: Value, position: Sequence[Mixed]) -> Self:
        return build.op(
            cls,
            source=source,
            dynamic_position=dynamic_part(position),
            static_position=static_part(position),
            result=part_type(vector_type(source), len(position)),
        )

    def verify(self) -> None:
        self.require_same_element(self.source, "operand")
        if isinstance(self.result.type, VectorType) and not self.result.type.rank:
            raise self.error("expected a scalar instead of a 0-d vector as the result type")
        self.verify_position(vector_type(self.source), "vector")
        self.require_result_type(part_type(vector_type(self.source), len(self.static_position)))

    def evaluate(self, source: Lanes, *position: int) -> Any:
        return from_lanes(source[self.lane_range(self.source, position)], self.result)

    def fold(self) -> Value | bool | None:
        if self.source.type is self.result.type:
            return self.source
        inner, position = self.source.op, self.static_position
        if isinstance(inner, Broadcast) and inner.source.type is self.result.type:
            return inner.source
        if isinstance(inner, Insert) and inner.position == self.position:
            return inner.value_to_store
        if min(position, default=0) < 0:
            return self.fold_position(self.source)
        if isinstance(inner, FromElements) and not isinstance(self.result.type, VectorType):
            return inner.operands[lane_at(position, vector_type(self.source).shape)]
        if isinstance(inner, Insert) and any(
            0 <= there != here for there, here in zip(inner.static_position, position)
        ):
            self.source = inner.dest
            return True
        if isinstance(inner, Extract) and not inner.dynamic_position:
            self.source, self.static_position = inner.source, inner.static_position + position
            return True
        return None


class Insert(_Positioned):
    __slots__ = ()
    name = "vector.insert"
    syntax = (
        "{value_to_store}, {dest} {dynamic_position|static_position} {attrs} : {value_to_store.type} into {dest.type}"
    )
    value_to_store = Operand()
    dest = Operand(ANY_VECTOR)
    dynamic_position = Operands(INDEX)
    result = Result(ANY_VECTOR, like="dest")

    def verify(self) -> None:
        stored, dest = self.value_to_store.type, vector_type(self.dest)
        self.require_same_element(self.value_to_store, "source operand")
        if isinstance(stored, VectorType) and not stored.rank:
            raise self.error("expected a scalar instead of a 0-d vector as the source operand")
        self.verify_position(dest, "dest vector")
        if stored is not part_type(dest, len(self.static_position)):
            ranks = "rank + source rank to match" if isinstance(stored, VectorType) else "rank to match the"
            raise self.error(f"expected position attribute {ranks} dest vector rank")

    def evaluate(self, value: Any, dest: Lanes, *position: int) -> Lanes:
        lanes = self.lane_range(self.dest, position)
        return dest[: lanes.start] + as_lanes(value, self.value_to_store) + dest[lanes.stop :]

    def fold(self) -> Value | bool | None:
        stored, inner = self.value_to_store, self.dest.op
        if stored.type is self.dest.type:
            return stored
        if splat_of(self.dest) is (splat_of(stored) or stored):
            return self.dest
        if isinstance(inner, Insert) and inner.position == self.position:
            self.dest = inner.dest
            return True
        return self.fold_position(self.dest) or None


class FromElements(PureOp):
    __slots__ = ()
    name = "vector.from_elements"
    syntax = "{elements} {attrs} : {dest.type}"
    elements = Operands(like="dest", via=lambda type: type.scalar)
    dest = Result(FIXED_VECTOR)

    def verify(self) -> None:
        _require_lanes(self, self.dest, self.operands, "dest")

    def evaluate(self, *elements: Any) -> Lanes:
        return elements

    def fold(self) -> Value | None:
        inner = self.operands[0].op
        is_inverse = isinstance(inner, ToElements) and inner.results == self.operands
        return inner.operands[0] if inner and is_inverse and inner.operands[0].type is self.dest.type else None


class ToElements(PureOp):
    __slots__ = ()
    name = "vector.to_elements"
    source = Operand(FIXED_VECTOR)
    elements = Results()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        use, attrs, type = parser.operand(), parser.attributes(), parser.colon_type(VectorType)
        if type.size > MAX_ELEMENTS:
            raise LimitError(f"a vector is taken apart into more than {MAX_ELEMENTS} values", parser.loc(use[1]))
        return cls([parser.resolve(use, type)], [type.element] * type.size, attrs)

    def print(self, printer: Printer) -> None:
        printer.write(f" {printer.value(self.source)}{printer.attributes(self)} : {printer.type(self.source.type)}")

    def verify(self) -> None:
        _require_lanes(self, self.source, self.results, "source")

    def evaluate(self, source: Lanes) -> Any:
        return source if len(source) > 1 else source[0]

    def fold(self) -> Sequence[Value] | None:
        inner, scalar = self.source.op, splat_of(self.source)
        if isinstance(inner, FromElements):
            return inner.elements
        return [scalar] * len(self.results) if scalar else None


def _require_lanes(op: PureOp, whole: Value, lanes: Sequence[Value], role: str) -> None:
    type = vector_type(whole)
    matches = len(lanes) == type.size and all(lane.type is type.element for lane in lanes)
    require(op, matches, f"shaped type '{role}' matches 'elements' element count and types")


class Step(PureOp):
    """The indices 0, 1, 2 and so on."""

    __slots__ = ()
    name = "vector.step"
    syntax = "{attrs} : {result.type}"
    result = Result(_INDICES)

    def evaluate(self) -> Lanes:
        return tuple(range(*fixed_shape(self.result)))


class _StridedSlice(PureOp):
    """An op on the block of lanes that starts at `offsets`. MLIR allows only strides of 1."""

    __slots__ = ()
    offsets, strides = Property(INTEGER_ARRAY), Property(INTEGER_ARRAY)

    def verify_block(self, whole: VectorType, sizes: Sequence[int], sizes_name: str) -> None:
        if set(self.strides) - {1}:
            raise self.error("expected strides to be confined to [1, 2)")
        for dimension, (offset, size, extent) in enumerate(zip(self.offsets, sizes, whole.shape)):
            if not 0 <= offset < extent:
                raise self.error(f"expected offsets dimension {dimension} to be confined to [0, {extent})")
            for what, value in ((sizes_name, size), (f"sum(offsets, {sizes_name})", offset + size)):
                if not 1 <= value <= extent:
                    raise self.error(f"expected {what} dimension {dimension} to be confined to [1, {extent + 1})")
            if whole.scalable[dimension] and size != extent:
                raise self.error(
                    f"expected size at idx={dimension} to match the corresponding base size from the input vector "
                    f"({size} vs {extent})"
                )

    def block_lanes(self, whole: Value, part: Value) -> list[int]:
        shape, sizes = fixed_shape(whole), fixed_shape(part)
        offsets = self.offsets + [0] * (len(shape) - len(self.offsets))
        block = (1,) * (len(shape) - len(sizes)) + sizes
        return [lane_at(list(map(add, offsets, point)), shape) for point in points(block)]


class ExtractStridedSlice(_StridedSlice):
    __slots__ = ()
    name = "vector.extract_strided_slice"
    syntax = "{source} {attrs} : {source.type} to {result.type}"
    source = Operand(VECTOR)
    sizes = Property(INTEGER_ARRAY)
    result = Result(VECTOR)

    def verify(self) -> None:
        source, sizes = vector_type(self.source), self.sizes
        self.require_same_element(self.source, "operand")
        if not len(self.offsets) == len(sizes) == len(self.strides):
            raise self.error("expected offsets, sizes and strides attributes of same size")
        if len(sizes) > source.rank:
            raise self.error("expected offsets attribute of rank no greater than vector rank")
        self.verify_block(source, sizes, "sizes")
        expected = VectorType((*sizes, *source.shape[len(sizes) :]), source.element, source.scalable)
        if self.result.type is not expected:
            raise self.error(f"expected result type to be '{expected}'")

    def evaluate(self, source: Lanes) -> Lanes:
        return tuple(source[lane] for lane in self.block_lanes(self.source, self.result))

    def fold(self) -> Value | None:
        inner = self.source.op
        is_inverse = isinstance(inner, InsertStridedSlice) and inner.offsets == self.offsets
        if inner and is_inverse and inner.operands[0].type is self.result.type:
            return inner.operands[0]
        return self.source if self.source.type is self.result.type else None


class InsertStridedSlice(_StridedSlice):
    __slots__ = ()
    name = "vector.insert_strided_slice"
    syntax = "{value_to_store}, {dest} {attrs} : {value_to_store.type} into {dest.type}"
    value_to_store, dest = Operand(VECTOR), Operand(VECTOR)
    result = Result(VECTOR, like="dest")

    def verify(self) -> None:
        stored, dest = vector_type(self.value_to_store), vector_type(self.dest)
        self.require_same_element(self.value_to_store, "operand #0")
        if len(self.offsets) != dest.rank:
            raise self.error("expected offsets of same size as destination vector rank")
        if len(self.strides) != stored.rank:
            raise self.error("expected strides of same size as source vector rank")
        if stored.rank > dest.rank:
            raise self.error("expected source rank to be no greater than destination rank")
        self.verify_block(dest, (1,) * (dest.rank - stored.rank) + stored.shape, "source vector shape")
        for dimension, (inner, outer) in enumerate(zip(stored.scalable, dest.scalable[-stored.rank :])):
            if inner != outer:
                raise self.error(f"mismatching scalable flags (at source vector idx={dimension})")

    def evaluate(self, value: Lanes, dest: Lanes) -> Lanes:
        stored = dict(zip(self.block_lanes(self.dest, self.value_to_store), value))
        return tuple(stored.get(lane, old) for lane, old in enumerate(dest))

    def fold(self) -> Value | None:
        stored, inner = self.value_to_store, self.value_to_store.op
        if stored.type is self.dest.type:
            return stored
        is_inverse = isinstance(inner, ExtractStridedSlice) and inner.offsets == self.offsets
        if inner and is_inverse and inner.operands[0] is self.dest:
            return self.dest
        return self.dest if splat_of(stored) and splat_of(stored) is splat_of(self.dest) else None
