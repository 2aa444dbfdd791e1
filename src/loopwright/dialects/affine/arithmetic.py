"""The ops that compute one index from a map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.affine.composition import simplified
from loopwright.dialects.affine.validity import can_apply
from loopwright.ir import codecs
from loopwright.ir.affine import AffineExpr, AffineMap, Const, Dim, Sym
from loopwright.ir.attributes import Attribute, IntegerAttr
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


def _plain_value(expr: AffineExpr, bound: Bound) -> Value | None:
    """The operand that the expression is, if it is a bare dimension or symbol."""
    if isinstance(expr, (Dim, Sym)):
        return bound[1][expr.position + (bound[0].dims if isinstance(expr, Sym) else 0)]
    return None


def _index(constant: Const) -> Attribute:
    return IntegerAttr(constant.value, INDEX)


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

    def _folded_results(self) -> list[AffineExpr]:
        """The map's results, with those that depend only on constants as constants."""
        known = {n: Const(v.constant) for n, v in zip(self.map.inputs, self.operands) if v.constant is not None}
        folded = (result.replace(known) if known else result for result in self.map.results)
        return [new if isinstance(new, Const) else old for new, old in zip(folded, self.map.results)]

    def _evaluate_map(self, operands: Sequence[int]) -> list[int]:
        try:
            return self.map.evaluate([signed(operand, INDEX.width) for operand in operands])
        except ZeroDivisionError:
            raise UndefinedBehavior("division by zero or by a negative number", self.loc) from None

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
        if not can_apply(self.bound):
            raise VerifyError("dimensional operand cannot be used as a symbol", self.loc)

    def evaluate(self, *operands: int) -> int:
        return self._evaluate_map(operands)[0]

    def fold(self) -> Value | Attribute | None:
        (result,) = self._folded_results()
        if not isinstance(result, Const) and result.may_trap and all(v.constant is not None for v in self.operands):
            from loopwright.dialects.values import POISON

            return POISON
        return _plain_value(self.map.results[0], self.bound) or (_index(result) if isinstance(result, Const) else None)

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
    is_max = False

    def verify(self) -> None:
        if len(self.operands) != self.map.dims + self.map.symbols:
            raise self.error(COUNT_MISMATCH)
        if not self.map.results:
            raise self.error("affine map expect at least one result")

    def fold(self) -> Value | Attribute | bool | None:
        results = self._folded_results()
        if all(isinstance(result, Const) for result in results):
            return _index(Const((max if self.is_max else min)(result.evaluate(()) for result in results)))
        if self.map.with_results(results) is not self.map:
            self.map = self.map.with_results(results)
            return True
        return _plain_value(results[0], self.bound) if len(results) == 1 else None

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
    is_max = True

    def evaluate(self, *operands: int) -> int:
        return max(self._evaluate_map(operands))


def materialize(build: Builder, bound: Bound, kind: type[Extreme] = Min) -> Value:
    """The value of a map, or the `kind` of its results, with the cheapest op that gives it, or with none."""
    map, operands = bound
    if len(map.results) > 1:
        if all(isinstance(result, Const) for result in map.results):
            return build.constant((max if kind.is_max else min)(map.evaluate(())))
        return kind.build(build, map, operands).result
    if map.single_constant is not None:
        return build.constant(map.single_constant)
    return _plain_value(map.results[0], bound) or Apply.build(build, map, operands).result


def composed_apply(build: Builder, map: AffineMap, operands: Sequence[Value]) -> Value:
    """`materialize`, after composing the map with its operands and simplifying it."""
    return materialize(build, simplified((map, operands)))
