"""The ops that compute one index from a map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.affine.validity import is_valid_dim, is_valid_symbol
from loopwright.ir import codecs
from loopwright.ir.affine import AffineMap
from loopwright.ir.core import Op, Value
from loopwright.ir.diagnostics import UndefinedBehavior, VerifyError
from loopwright.ir.fields import Operands, Property, Result
from loopwright.ir.interfaces import Bound
from loopwright.ir.traits import Effects
from loopwright.ir.types import INDEX, signed

if TYPE_CHECKING:
    from loopwright.ir.builder import Builder
    from loopwright.syntax.op_parser import OpParser
    from loopwright.syntax.op_printer import OpPrinter

COUNT_MISMATCH = "operand count and affine map dimension and symbol count must match"


def division_effects(*maps: AffineMap) -> int:
    """What evaluating the maps may do."""
    return Effects.MAY_TRAP if any(result.may_trap for map in maps for result in map.results) else Effects.NONE


def parse_map(parser: OpParser) -> AffineMap:
    map = parser.attribute()
    if not isinstance(map, AffineMap):
        raise parser.error("invalid kind of attribute specified", parser.op_offset)
    return map


def parse_inputs(parser: OpParser, map: AffineMap, kind: str = "affine map") -> list[Value]:
    """`(%i)[%n]`, which must suit the map."""
    operands, dims = parser.dims_and_symbols()
    if dims != map.dims:
        raise parser.error(f"dim operand count and {kind} dim count must match", parser.op_offset)
    if len(operands) != dims + map.symbols:
        raise parser.error(f"symbol operand count and {kind} symbol count must match", parser.op_offset)
    return operands


class MapOp(Op):
    __slots__ = ()
    effects = Effects.MAY_TRAP
    map = Property(codecs.MAP)
    map_operands = Operands(INDEX)
    result = Result(INDEX)

    @classmethod
    def build(cls, build: Builder, map: AffineMap, operands: Sequence[Value]) -> Self:
        return build.insert(cls(operands, [INDEX], {"map": map}, loc=build.loc))

    @property
    def bound(self) -> Bound:
        return self.map, self.operands

    def own_effects(self) -> int:
        return division_effects(self.map)

    def _evaluate_map(self, operands: Sequence[int]) -> list[int]:
        try:
            return self.map.evaluate([signed(operand, INDEX.width) for operand in operands])
        except ZeroDivisionError:
            raise UndefinedBehavior("division by zero", self.loc) from None

    def print(self, printer: OpPrinter) -> None:
        inputs = printer.dims_and_symbols(self.operands, self.map.dims)
        printer.write(f" {printer.attribute(self.map)}{inputs}{printer.attributes(self, 'map')}")


class Apply(MapOp):
    """The one result of a map."""

    __slots__ = ()
    name = "affine.apply"

    def verify(self) -> None:
        if len(self.operands) != self.map.dims + self.map.symbols:
            raise self.error(COUNT_MISMATCH)
        if len(self.map.results) != 1:
            raise self.error("mapping must produce one value")
        if any(not is_valid_symbol(value) and is_valid_dim(value) for value in self.operands[self.map.dims :]):
            raise VerifyError("dimensional operand cannot be used as a symbol", self.loc)

    def evaluate(self, *operands: int) -> int:
        return self._evaluate_map(operands)[0]

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        map = parse_map(parser)
        operands, dims = parser.dims_and_symbols()
        attrs = parser.attributes()
        if (dims, len(operands) - dims) != (map.dims, map.symbols):
            raise parser.error("dimension or symbol index mismatch", parser.op_offset)
        return cls(operands, [INDEX] * len(map.results), {**attrs, "map": map})


class Extreme(MapOp):
    """The least or the greatest result of a map."""

    __slots__ = ()

    def verify(self) -> None:
        if len(self.operands) != self.map.dims + self.map.symbols:
            raise self.error(COUNT_MISMATCH)
        if not self.map.results:
            raise self.error("affine map expect at least one result")

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        map = parse_map(parser)
        return cls(parser.dims_and_symbols()[0], [INDEX], {**parser.attributes(), "map": map})


class Min(Extreme):
    __slots__ = ()
    name = "affine.min"

    def evaluate(self, *operands: int) -> int:
        return min(self._evaluate_map(operands))


class Max(Extreme):
    __slots__ = ()
    name = "affine.max"

    def evaluate(self, *operands: int) -> int:
        return max(self._evaluate_map(operands))
