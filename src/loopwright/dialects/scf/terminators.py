"""The ops that end the regions of the others."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from loopwright.dialects.scf.checks import require_one_block
from loopwright.ir.core import Block, Op
from loopwright.ir.fields import Bodies, Body, Operand, Operands
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import I1

if TYPE_CHECKING:
    from loopwright.syntax.op_parser import OpParser
    from loopwright.syntax.op_printer import OpPrinter


class Yield(Op):
    """Hands values to the enclosing op."""

    __slots__ = ()
    name = "scf.yield"
    syntax = "{attrs} (?{values} : {values.type}?)"
    traits = Traits.TERMINATOR
    effects = Effects.NONE
    parents = ("scf.execute_region", "scf.for", "scf.if", "scf.index_switch", "scf.while")
    values = Operands()


class Condition(Op):
    """Passes `args` on to the body of an `scf.while` if the condition holds, else to its results."""

    __slots__ = ()
    name = "scf.condition"
    syntax = "({condition}) {attrs} (?{args} : {args.type}?)"
    traits = Traits.TERMINATOR
    effects = Effects.NONE
    parents = ("scf.while",)
    condition, args = Operand(I1), Operands()


class Reduce(Op):
    """Ends an iteration of `scf.parallel`. Each value is combined into a result by the region of its position."""

    __slots__ = ()
    name = "scf.reduce"
    traits = Traits.TERMINATOR
    effects = Effects.NESTED
    parents = ("scf.parallel",)
    values = Operands()
    reductions = Bodies()

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        values = []
        if parser.accept("("):
            values = parser.typed_operands()
            parser.expect(")")
        regions = parser.comma_separated(parser.region) if parser.token == "{" else []
        return cls(values, (), parser.attributes(), regions)

    def print(self, printer: OpPrinter) -> None:
        printer.write(f"({printer.typed_values(self.operands)}) " if self.operands else " ")
        for position, region in enumerate(self.regions):
            printer.write(", " if position else "")
            printer.region(region)
        printer.write(printer.attributes(self))

    def verify(self) -> None:
        for position in range(len(self.regions)):
            require_one_block(self, position, "reductions")

    def verify_regions(self) -> None:
        if len(self.regions) != len(self.operands):
            raise self.error(
                f"expects number of reduction regions: {len(self.regions)} "
                f"to be the same as number of reduction operands: {len(self.operands)}"
            )
        for position, (region, value) in enumerate(zip(self.regions, self.operands)):
            if [argument.type for argument in region.entry.args] != [value.type] * 2:
                raise self.error(
                    f"expected two block arguments with type '{value.type}' in the {position}-th reduction region"
                )
            if not isinstance(region.entry.last, ReduceReturn):
                raise self.error("reduction bodies must be terminated with an 'scf.reduce.return' op")


class ReduceReturn(Op):
    """The combination of a reduction region's two arguments."""

    __slots__ = ()
    name = "scf.reduce.return"
    syntax = "{value} {attrs} : {value.type}"
    traits = Traits.TERMINATOR
    effects = Effects.NONE
    parents = ("scf.reduce",)
    value = Operand()

    def verify(self) -> None:
        inputs = self.block.args
        if inputs and inputs[0].type is not self.value.type:
            raise self.error(f"must have type '{inputs[0].type}' (the type of the reduction inputs)")


class InParallel(Op):
    """Ends an iteration of `scf.forall`, and holds its updates to the shared tensors."""

    __slots__ = ()
    name = "scf.forall.in_parallel"
    traits = Traits.TERMINATOR | Traits.NO_TERMINATOR | Traits.GRAPH_REGIONS | Traits.SINGLE_BLOCK
    effects = Effects.NESTED
    parents = ("scf.forall",)
    region = Body()

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        region = parser.region()
        region.set_blocks(region.blocks or [Block()])
        return cls((), (), parser.attributes(), [region])

    def print(self, printer: OpPrinter) -> None:
        printer.write(" ")
        printer.region(self.region)
        printer.write(printer.attributes(self))

    def verify(self) -> None:
        require_one_block(self, 0, "region")
        if any(op.name != "tensor.parallel_insert_slice" for op in self.region.entry):
            raise self.error("expected only ParallelCombiningOpInterface ops")
