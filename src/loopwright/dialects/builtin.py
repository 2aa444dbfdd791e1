"""The builtin dialect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.ir import codecs
from loopwright.ir.attributes import StringAttr
from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.fields import Body, Operands, OptionalProperty, Results
from loopwright.ir.traits import Effects, Traits

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer


class Module(Op):
    """A table of symbols, and the top of every file."""

    __slots__ = ()
    name = "builtin.module"
    traits = (
        Traits.ISOLATED
        | Traits.SYMBOL
        | Traits.SYMBOL_TABLE
        | Traits.NO_TERMINATOR
        | Traits.GRAPH_REGIONS
        | Traits.AFFINE_SCOPE
        | Traits.SINGLE_BLOCK
    )
    default_dialect = "builtin"
    sym_name = OptionalProperty(codecs.STRING)
    sym_visibility = OptionalProperty(codecs.STRING)
    body_region = Body()

    @property
    def body(self) -> Block:
        return self.regions[0].entry

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, attrs = parser.optional_symbol_name(), parser.attributes(keyword=True)
        if name is not None:
            attrs["sym_name"] = StringAttr(name)
        region = parser.region()
        return cls(attrs=attrs, regions=[region if region.blocks else Region([Block()])])

    def print(self, printer: Printer) -> None:
        name = "" if self.sym_name is None else f" {printer.symbol(self.sym_name)}"
        printer.write(f"{name}{printer.attributes(self, 'sym_name', keyword=True)} ")
        printer.region(self.body_region)

    def verify(self) -> None:
        if not self.body_region.blocks:
            raise self.error("region #0 ('bodyRegion') failed to verify constraint: region with 1 blocks")
        if self.body.args:
            raise self.error("region should have no arguments")
        for key in sorted(self.attrs):
            if "." not in key and key not in ("sym_name", "sym_visibility"):
                raise self.error(f"can only contain attributes with dialect-prefixed names, found: '{key}'")


class UnrealizedConversionCast(Op):
    """A placeholder for a change of types that a later conversion will remove."""

    __slots__ = ()
    name = "builtin.unrealized_conversion_cast"
    syntax = "(?{inputs} : {inputs.type}?) to {outputs.type} {attrs}"
    effects = Effects.NONE
    inputs = Operands()
    outputs = Results()

    def verify(self) -> None:
        if not self.results:
            raise self.error("expected at least one result for cast operation")

    def fold(self) -> Sequence[Value] | None:
        types = [result.type for result in self.results]
        if [operand.type for operand in self.operands] == types:
            return list(self.operands)
        earlier = self.operands[0].op if self.operands else None
        if isinstance(earlier, UnrealizedConversionCast) and earlier.results == self.operands:
            return list(earlier.operands) if [operand.type for operand in earlier.operands] == types else None
        return None
