"""Masks, and the op that applies one to another op."""

from __future__ import annotations

from collections.abc import Sequence
from operator import lt
from typing import TYPE_CHECKING, Self

from loopwright.dialects.memref.common import plain_body
from loopwright.dialects.vector.common import ANY_MASK, MASK, Lanes, Maskable, PureOp, fixed_shape, points, vector_type
from loopwright.ir.codecs import INT64S
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.fields import Body, Operand, Operands, OptionalOperand, Property, Result, Results
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import INDEX, signed

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer


def _corner(mask: Value, sizes: Sequence[int]) -> Lanes:
    return tuple(int(all(map(lt, point, sizes))) for point in points(fixed_shape(mask) or (1,)))


class CreateMask(PureOp):
    """Sets the lanes whose subscripts are all below the operands."""

    __slots__ = ()
    name = "vector.create_mask"
    syntax = "{sizes} {attrs} : {result.type}"
    sizes = Operands(INDEX)
    result = Result(ANY_MASK)

    def verify(self) -> None:
        rank = vector_type(self.result).rank
        if not rank and len(self.operands) != 1:
            raise self.error("must specify exactly one operand for 0-D create_mask")
        if rank and len(self.operands) != rank:
            raise self.error("must specify an operand for each result vector dimension")

    def evaluate(self, *sizes: int) -> Lanes:
        return _corner(self.result, [signed(size, INDEX.width) for size in sizes])


class ConstantMask(PureOp):
    """Sets the lanes whose subscripts are all below `mask_dim_sizes`."""

    __slots__ = ()
    name = "vector.constant_mask"
    syntax = "{mask_dim_sizes} {attrs} : {result.type}"
    mask_dim_sizes = Property(INT64S)
    result = Result(ANY_MASK)

    def verify(self) -> None:
        type, sizes = vector_type(self.result), self.mask_dim_sizes
        if not type.rank and len(sizes) != 1:
            raise self.error("array attr must have length 1 for 0-D vectors")
        if not type.rank and sizes[0] not in (0, 1):
            raise self.error("mask dim size must be either 0 or 1 for 0-D vectors")
        if type.rank and len(sizes) != type.rank:
            raise self.error("must specify array attr of size equal vector result rank")
        for size, extent, scalable in zip(sizes, type.shape, type.scalable):
            if not 0 <= size <= extent:
                raise self.error("array attr of size out of bounds of vector result dimension size")
            if scalable and size not in (0, extent):
                raise self.error("only supports 'none set' or 'all set' scalable dimensions")
        if any(sizes) and not all(sizes):
            raise self.error("expected all mask dim sizes to be zeros, as a result of conjunction with zero mask dim")

    def evaluate(self) -> Lanes:
        return _corner(self.result, self.mask_dim_sizes)


class Yield(PureOp):
    __slots__ = ()
    name = "vector.yield"
    syntax = "{attrs} (?{values} : {values.type}?)"
    traits = Traits.TERMINATOR
    values = Operands()


class Mask(Op):
    """Runs the one op of its body on the set lanes only. `passthru` gives the result's other lanes."""

    __slots__ = ()
    name = "vector.mask"
    traits = Traits.SINGLE_BLOCK
    effects = Effects.NESTED
    implicit_terminator = Yield.name
    mask = Operand(MASK)
    passthru = OptionalOperand()
    outputs = Results()
    mask_region = Body()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        uses, body = parser.operands(), parser.region()
        block = body.entry if body.blocks else body.append(Block())
        if not isinstance(block.last, Yield):
            block.insert(Yield(block.last.results if block.last else (), loc=parser.loc(parser.op_offset)))
        attrs, mask_type, types = parser.attributes(), parser.colon_type(), parser.arrow_types()
        if len(uses) > 1 and not types:
            raise parser.error("expects a result if passthru operand is provided", parser.op_offset)
        return cls(parser.resolve_all(uses, [mask_type, *types][: max(len(uses), 1)]), types, attrs, [body])

    def print(self, printer: Printer) -> None:
        printer.write(f" {printer.values(self.operands)} {{ ")
        printer.operation_body(self.masked or self.mask_region.entry.terminator)
        printer.write(f" }}{printer.attributes(self)} : {printer.type(self.mask.type)}")
        printer.write(f" -> {printer.types_of(self.results)}" if self.results else "")

    @property
    def masked(self) -> Op | None:
        """The op that is masked; None if the body only yields."""
        return self.mask_region.entry.terminator.prev

    def verify(self) -> None:
        yielded, masked = plain_body(self, "maskRegion").terminator.operands, self.masked
        if masked and masked.prev:
            raise self.error("expects only one operation to mask")
        if [value.type for value in yielded] != [value.type for value in self.results]:
            raise self.error("expects number of results to match mask region yielded values")
        if self.passthru and len(self.results) != 1:
            raise self.error("expects result when passthru argument is provided")
        if self.passthru and self.passthru.type is not self.results[0].type:
            raise self.error("expects passthru type to match result type")

    def verify_regions(self) -> None:
        masked = self.masked
        if masked is None:
            return
        if not isinstance(masked, Maskable):
            raise self.error("expects a MaskableOpInterface within the mask region")
        if masked.results != self.mask_region.entry.terminator.operands:
            raise self.error(
                "expects all the results from the MaskableOpInterface to match "
                "all the values returned by the terminator"
            )
        if masked.mask_type is not self.mask.type:
            raise self.error(f"expects a '{masked.mask_type}' mask for the maskable operation")
        if self.passthru and "pass_thru" not in masked.fields:
            raise self.error("doesn't expect a passthru argument for this maskable operation")
