"""Vector accesses that may permute, broadcast, and reach past the edge of the buffer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from loopwright.dialects.vector.accesses import READS, WRITES, VectorAccess
from loopwright.dialects.vector.common import (
    ANY_VECTOR,
    MASK,
    Maskable,
    fixed_shape,
    lane_at,
    points,
    select_dimensions,
    vector_type,
)
from loopwright.dialects.vector.masks import Mask
from loopwright.ir.affine import AffineMap, Const, Dim
from loopwright.ir.attributes import ArrayAttr, Attribute, IntegerAttr
from loopwright.ir.builder import make
from loopwright.ir.codecs import BOOL, MAP
from loopwright.ir.constraints import instance_of
from loopwright.ir.core import Value
from loopwright.ir.fields import Codec, Operand, Operands, OptionalOperand, Property, Result, Results
from loopwright.ir.traits import Effects
from loopwright.ir.types import I1, INDEX, MemRefType, ShapedType, TensorType, Type, VectorType

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer
    from loopwright.syntax.scopes import Use

_FLAGS: Codec[list[bool]] = Codec(
    "1-bit boolean array attribute",
    lambda a: isinstance(a, ArrayAttr) and all(map(BOOL.accepts, a.items)),
    lambda a: [bool(item.value) for item in a.items],
    lambda flags: ArrayAttr(IntegerAttr(flag, I1) for flag in flags),
)


_ARRAY = instance_of("memref or ranked tensor of any type values", MemRefType, TensorType)


def transfer_rank(buffer: ShapedType, type: VectorType) -> int:
    """The dimensions of the vector that run across elements; the others lie within an element that is a vector."""
    return type.rank - (buffer.element.rank if isinstance(buffer.element, VectorType) else 0)


def minor_identity(buffer: ShapedType, type: VectorType) -> AffineMap | None:
    """The default `permutation_map`: the vector runs along the innermost dimensions."""
    if not buffer.rank and type.shape == (1,) and buffer.element is type.element:
        return AffineMap.constant(0)
    rank = transfer_rank(buffer, type)
    return AffineMap(buffer.rank, 0, map(Dim, range(buffer.rank - rank, buffer.rank))) if rank <= buffer.rank else None


def _mask_axes(permutation: AffineMap) -> list[int]:
    """The vector's dimensions that the mask has, which are in the order of the buffer's."""
    along = {expr.position: axis for axis, expr in enumerate(permutation.results) if isinstance(expr, Dim)}
    return [along[dimension] for dimension in sorted(along)]


def _mask_type(type: VectorType, permutation: AffineMap) -> Type:
    axes = _mask_axes(permutation)
    return select_dimensions(type, axes).with_scalar(I1) if axes else VectorType((1,), I1)


class Transfer(VectorAccess, Maskable):
    """Dimension `i` of the vector runs along the buffer's dimension `axes[i]`, or is a broadcast if that is None.

    A lane past the end of such a dimension is skipped, unless `in_bounds[i]` promises that there is none.
    `memref` may be a tensor too: the op is then pure, and a write gives the new tensor.
    """

    __slots__ = ()
    permutation_map = Property(MAP)
    in_bounds = Property(_FLAGS)

    @classmethod
    def parsed(cls, parser: Parser, attrs: dict[str, Attribute], mask: Use | None, **fields: Any) -> Self:
        """The op from what was read, with the defaults of its properties, and the type of its mask, worked out."""
        buffer, type = fields["memref"].type, fields.get("vector") or fields["value"].type
        if not _ARRAY.accepts(buffer):
            raise parser.error("requires memref or ranked tensor type", parser.op_offset)
        if not isinstance(type, VectorType):
            raise parser.error("requires vector type", parser.op_offset)
        permutation = attrs.get("permutation_map") or minor_identity(buffer, type)
        if not isinstance(permutation, AffineMap):
            message = "expected a custom permutation_map when rank(source) != rank(destination)"
            raise parser.error(message, parser.op_offset)
        if mask and len(permutation.results) > type.rank:
            message = "expected the same rank for the vector and the results of the permutation map"
            raise parser.error(message, parser.op_offset)
        fields["mask"] = mask and parser.resolve(mask, _mask_type(type, permutation))
        op = make(cls, {**fields, "permutation_map": permutation, "in_bounds": [False] * len(permutation.results)})
        op.attrs.update(attrs)
        return op

    def print(self, printer: Printer) -> None:
        stored, position = self.operands[: self.fields["memref"].span(self)[0]], self.fields["indices"].span(self)
        elided = [] if any(self.in_bounds) else ["in_bounds"]
        rank, count = self.buffer_type.rank, len(self.axes)
        if self.axes == list(range(rank - count, rank)):
            elided.append("permutation_map")
        printer.write(f" {printer.values([*stored, self.buffer])}[{printer.values(self.operands[slice(*position)])}]")
        printer.write("".join(f", {printer.value(operand)}" for operand in self.operands[position[1] :]))
        typed = [*stored, self.buffer] if stored else [self.buffer, self.moved]
        printer.write(f"{printer.attributes(self, *elided)} : {printer.types_of(typed)}")

    @property
    def is_on_tensor(self) -> bool:
        return isinstance(self.buffer.type, TensorType)

    @property
    def buffer_type(self) -> MemRefType:
        type = self.buffer.type
        return MemRefType(type.shape, type.element) if isinstance(type, TensorType) else super().buffer_type

    def own_effects(self) -> int:
        return Effects.NONE if self.is_on_tensor else self.effects

    def touched(self) -> Sequence[tuple[int, Value]]:
        return () if self.is_on_tensor else super().touched()

    @property
    def axes(self) -> list[int | None]:
        return [expr.position if isinstance(expr, Dim) else None for expr in self.permutation_map.results]

    @property
    def is_masked(self) -> bool:
        return bool(self.fields["mask"].values(self)) or isinstance(self.parent_op, Mask)

    @property
    def stays_inside(self) -> bool:
        return all(safe or axis is None for safe, axis in zip(self.in_bounds, self.axes))

    @property
    def is_exact(self) -> bool:  # type: ignore[override]
        return self.stays_inside and not self.is_masked and not self.is_on_tensor

    @property
    def mask_type(self) -> Type:
        return _mask_type(vector_type(self.moved), self.permutation_map)

    def extents(self) -> Sequence[int] | None:
        type = vector_type(self.moved)
        sizes = dict(zip(self.axes, type.shape))
        return None if any(type.scalable) else [sizes.get(dimension, 1) for dimension in range(self.buffer_type.rank)]

    def elements(self) -> list[tuple[list[int], int]]:
        """For each element moved, in the vector's order: its offsets from `indices`, and its lane of the mask."""
        axes, mask_axes = self.axes, _mask_axes(self.permutation_map)
        shape = fixed_shape(self.moved)[: len(axes)]
        found = []
        for point in points(shape):
            offsets = dict(zip(axes, point))
            lane = lane_at([point[axis] for axis in mask_axes], [shape[axis] for axis in mask_axes])
            found.append(([offsets.get(dimension, 0) for dimension in range(self.buffer_type.rank)], lane))
        return found

    def verify(self) -> None:
        buffer, type, permutation = self.buffer_type, vector_type(self.moved), self.permutation_map
        self.verify_subscripts(buffer.rank)
        self._verify_element(buffer.element, type)
        if len(permutation.results) != transfer_rank(buffer, type):
            raise self.error("requires a permutation_map with result dims of the same rank as the vector type")
        if permutation.symbols:
            raise self.error("requires permutation_map without symbols")
        if permutation.dims != buffer.rank:
            raise self.error("requires a permutation_map with input dims of the same rank as the source type")
        if not all(isinstance(expr, Dim) or expr is Const(0) for expr in permutation.results):
            raise self.error(
                "requires a projected permutation_map (at most one dim or the zero constant can appear in each result)"
            )
        if len(_mask_axes(permutation)) + self.axes.count(None) != len(permutation.results):
            raise self.error("requires a permutation_map that is a permutation (found one dim used more than once)")
        for mask in self.fields["mask"].values(self):
            if mask.type is not self.mask_type:
                raise self.error(
                    f"inferred mask type ('{self.mask_type}') and mask operand type ('{mask.type}') don't match"
                )
        if len(self.in_bounds) != len(permutation.results):
            raise self.error(
                f"expects the in_bounds attr of same rank as permutation_map results: {permutation} "
                f"vs inBounds of size: {len(self.in_bounds)}"
            )

    def _verify_element(self, element: Type, type: VectorType) -> None:
        if isinstance(element, VectorType):
            if element.rank > type.rank or element.shape != type.shape[type.rank - element.rank :]:
                raise self.error("requires source vector element and vector result ranks to match.")
            if self.fields["mask"].values(self):
                raise self.error("does not support masks with vector element type")
        if element.scalar is not type.element:
            raise self.error("requires the vector and the source to have the same elemental type")

    def fold(self) -> bool:
        """Mark the dimensions that constant subscripts keep inside the buffer."""
        type, shape, indices = vector_type(self.moved), self.buffer_type.shape, self.fields["indices"].values(self)
        safe = self.in_bounds
        for position, axis in enumerate(self.axes):
            start = None if axis is None or type.scalable[position] else indices[axis].constant
            safe[position] |= axis is not None and start is not None and start + type.shape[position] <= shape[axis]
        along = [flag for flag, axis in zip(safe, self.axes) if axis is not None]
        if along and all(along):
            safe = [True] * len(safe)
        if safe == self.in_bounds:
            return super().fold()
        self.in_bounds = safe
        return True


def _parse_end(parser: Parser) -> tuple[Use | None, dict[str, Attribute], Type, Type]:
    """`, %mask {attributes} : type, type`"""
    mask = parser.operand() if parser.accept(",") else None
    attrs, types = parser.attributes(), parser.colon_types()
    if len(types) != 2:
        raise parser.error("requires two types", parser.op_offset)
    return mask, attrs, types[0], types[1]


class TransferRead(Transfer):
    """Skipped lanes are `padding`."""

    __slots__ = ()
    name = "vector.transfer_read"
    effects = READS
    memref = Operand(_ARRAY, effect=Effects.READ)
    indices = Operands(INDEX)
    padding = Operand()
    mask = OptionalOperand(MASK)
    vector = Result(ANY_VECTOR)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        use, indices = parser.operand(), parser.index_operands("[")
        parser.expect(",")
        padding = parser.operand()
        mask, attrs, buffer, type = _parse_end(parser)
        memref, pad = parser.resolve(use, buffer), parser.resolve(padding, getattr(buffer, "element", buffer))
        return cls.parsed(parser, attrs, mask, memref=memref, indices=indices, padding=pad, vector=type)

    def verify(self) -> None:
        super().verify()
        if self.padding.type is not self.buffer_type.element:
            raise self.error("requires formal padding and source of the same elemental type")


class TransferWrite(Transfer):
    __slots__ = ()
    name = "vector.transfer_write"
    effects = WRITES
    value = Operand(ANY_VECTOR)
    memref = Operand(_ARRAY, effect=Effects.WRITE)
    indices = Operands(INDEX)
    mask = OptionalOperand(MASK)
    result = Results()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        stored = parser.operand()
        parser.expect(",")
        use, indices = parser.operand(), parser.index_operands("[")
        mask, attrs, type, buffer = _parse_end(parser)
        value, memref = parser.resolve(stored, type), parser.resolve(use, buffer)
        return cls.parsed(
            parser,
            attrs,
            mask,
            value=value,
            memref=memref,
            indices=indices,
            result=[buffer] if isinstance(buffer, TensorType) else [],
        )

    def verify(self) -> None:
        super().verify()
        if None in self.axes:
            raise self.error("should not have broadcast dimensions")
        if [result.type for result in self.results] != [self.buffer.type] * self.is_on_tensor:
            raise self.error("expected one result of the tensor's type, or none for a memref")
