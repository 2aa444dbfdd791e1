"""Ops that run one of their regions, at most once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.arith.integers import negated
from loopwright.dialects.scf import checks
from loopwright.dialects.scf.bodies import new_region, types_of
from loopwright.dialects.scf.terminators import Yield
from loopwright.ir import codecs
from loopwright.ir.constraints import BOOL
from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.fields import Bodies, Body, Operand, OptionalProperty, Property, Results
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import I1, INDEX, Type

if TYPE_CHECKING:
    from loopwright.ir.builder import Builder
    from loopwright.syntax.op_parser import OpParser
    from loopwright.syntax.op_printer import OpPrinter


def yields(op: Op) -> list[Yield]:
    """The terminators through which `op` gets its results."""
    return [block.last for region in op.regions for block in region.blocks if isinstance(block.last, Yield)]


class If(Op):
    """A two-way branch. The `else` region may be empty if there are no results."""

    __slots__ = ()
    name = "scf.if"
    traits = Traits.SINGLE_BLOCK
    effects = Effects.NESTED
    implicit_terminator = "scf.yield"
    condition = Operand(BOOL)
    values = Results()
    then_region, else_region = Body(), Body()

    @classmethod
    def build(
        cls, build: Builder, condition: Value, result_types: Sequence[Type] = (), with_else: bool = False
    ) -> Self:
        """Insert a branch whose blocks yield nothing yet. One with results always has an `else`."""
        otherwise = new_region((), build.loc) if with_else or result_types else Region()
        return build.insert(cls([condition], result_types, {}, [new_region((), build.loc), otherwise], (), build.loc))

    @property
    def then_block(self) -> Block:
        return self.regions[0].entry

    @property
    def else_block(self) -> Block | None:
        return self.regions[1].entry if self.regions[1].blocks else None

    def verify(self) -> None:
        for position, region in enumerate(self.regions):
            if region.blocks and region.entry.args:
                raise self.error(f"region #{position} should have no arguments")
        checks.require_one_block(self, 0, "thenRegion")
        if self.results and self.else_block is None:
            raise self.error("must have an else block if defining values")

    def verify_regions(self) -> None:
        for terminator in yields(self):
            checks.require_edge(self, terminator, terminator.operands)

    def fold(self) -> bool | None:
        """if (not c) A else B -> if c B else A"""
        if self.else_block is None or (condition := negated(self.condition)) is None:
            return None
        self.condition = condition
        self.regions = self.regions[::-1]
        return True

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        condition, types = parser.resolve(parser.operand(), I1), parser.arrow_types()
        regions = [parser.region((), Yield), parser.region((), Yield) if parser.accept("else") else Region()]
        return cls([condition], types, parser.attributes(), regions)

    def print(self, printer: OpPrinter) -> None:
        types = f" -> ({printer.types_of(self.results)})" if self.results else ""
        printer.write(f" {printer.value(self.condition)}{types} ")
        printer.region(self.then_region, terminators=bool(types))
        if self.else_block is not None:
            printer.write(" else ")
            printer.region(self.else_region, terminators=bool(types))
        printer.write(printer.attributes(self))


class IndexSwitch(Op):
    """Runs the region of the case that equals `arg`, or else the default region."""

    __slots__ = ()
    name = "scf.index_switch"
    traits = Traits.SINGLE_BLOCK
    effects = Effects.NESTED
    arg = Operand(INDEX)
    cases = Property(codecs.INT64S)
    values = Results()
    default_region, case_regions = Body(), Bodies()

    def region_for(self, value: int) -> Region:
        """The region that runs for a (signed) argument."""
        return self.regions[self.cases.index(value) + 1 if value in self.cases else 0]

    def verify(self) -> None:
        for position in range(len(self.regions)):
            checks.require_one_block(self, position, "caseRegions" if position else "defaultRegion")
        if len(self.case_regions) != len(self.cases):
            raise self.error(f"has {len(self.case_regions)} case regions but {len(self.cases)} case values")
        seen = set()
        for case in self.cases:
            if case in seen:
                raise self.error(f"has duplicate case value: {case}")
            seen.add(case)
        for position, region in enumerate(self.regions):
            self._verify_case(region.entry, f"case region #{position - 1}" if position else "default region")

    def _verify_case(self, block: Block, name: str) -> None:
        last = block.last
        if not isinstance(last, Yield):
            raise self.error(f"expected region to end with scf.yield, but got {last.name if last else 'nothing'}")
        if block.args:
            raise self.error(f"expected {name} to have no arguments")
        if len(last.operands) != len(self.results):
            raise self.error(
                f"expected each region to return {len(self.results)} values, but {name} returns {len(last.operands)}"
            ).note("see yield operation here", last.loc)
        for result, value in zip(self.results, last.operands):
            if result.type is not value.type:
                raise self.error(f"expected result #{result.index} of each region to be '{result.type}'").note(
                    f"{name} returns '{value.type}' here", last.loc
                )

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        arg, attrs = parser.resolve(parser.operand(), INDEX), parser.attributes()
        types = parser.types() if parser.accept("->") else []
        cases, regions = [], []
        while parser.accept("case"):
            cases.append(parser.integer())
            regions.append(parser.region())
        parser.expect("default")
        switch = cls([arg], types, attrs, [parser.region((), Yield), *regions])
        switch.cases = tuple(cases)
        return switch

    def print(self, printer: OpPrinter) -> None:
        printer.write(f" {printer.value(self.arg)}{printer.attributes(self, 'cases')}")
        printer.write(f" -> {printer.types_of(self.results)} " if self.results else " ")
        for case, region in zip(self.cases, self.case_regions):
            printer.newline()
            printer.write(f"case {case} ")
            printer.region(region)
        printer.newline()
        printer.write("default ")
        end = self.default_region.entry.terminator
        printer.region(self.default_region, terminators=bool(end.operands or end.attrs))


class ExecuteRegion(Op):
    """Runs a region of any number of blocks once."""

    __slots__ = ()
    name = "scf.execute_region"
    effects = Effects.NESTED | Effects.MAY_TRAP  # its branches may loop forever
    no_inline = OptionalProperty(codecs.FLAG)
    values = Results()
    region = Body()

    def verify(self) -> None:
        if not self.region.blocks:
            raise self.error("region needs to have at least one block")
        if self.region.entry.args:
            raise self.error("region cannot have any arguments")

    def verify_regions(self) -> None:
        for terminator in yields(self):
            checks.require_edge(self, terminator, terminator.operands)

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        types, no_inline, region = parser.arrow_types(), parser.accept("no_inline"), parser.region()
        op = cls((), types, parser.attributes(), [region])
        op.no_inline = no_inline or op.no_inline
        return op

    def print(self, printer: OpPrinter) -> None:
        printer.write(f"{printer.arrow_types(types_of(self.results))} {'no_inline ' if self.no_inline else ''}")
        printer.region(self.region)
        printer.write(printer.attributes(self, "no_inline"))
