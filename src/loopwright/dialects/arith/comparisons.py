"""Comparisons and selection."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Self

from loopwright.dialects import numerics
from loopwright.dialects.arith.base import (
    Elementwise,
    Folded,
    boolean_result,
    booleans_like,
    defined_by,
    other_operand,
    same_types,
)
from loopwright.dialects.arith.casts import Extension
from loopwright.dialects.arith.flags import FastMath
from loopwright.dialects.values import POISON, uniform
from loopwright.ir.codecs import Enum
from loopwright.ir.constraints import BOOL_LIKE, FLOAT_LIKE, INTEGER_LIKE
from loopwright.ir.fields import Operand, Property, Result
from loopwright.ir.types import I1, Type

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

_FLOAT_RELATIONS = ("eq", "gt", "ge", "lt", "le", "ne")
_ORDERED, _UNORDERED = ([prefix + relation for relation in _FLOAT_RELATIONS] for prefix in "ou")
FLOAT_PREDICATES = ("false", *_ORDERED, "ord", *_UNORDERED, "uno", "true")
_MIXED_OPERANDS = "requires all operands to have the same type"
_MIXED_CHOICES = same_types("true_value", "false_value", "result")
_MIRRORED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}
_INVERTED = {"lt": "ge", "ge": "lt", "le": "gt", "gt": "le", "eq": "ne", "ne": "eq"}


def mirrored(predicate: str) -> str:
    """The integer predicate that gives the same answer for swapped operands."""
    return predicate[:-2] + _MIRRORED[predicate[-2:]]


def inverted(predicate: str) -> str:
    """The integer predicate that gives the opposite answer."""
    return predicate[:-2] + _INVERTED[predicate[-2:]]


class CmpI(Elementwise):
    __slots__ = ()
    name = "arith.cmpi"
    syntax = "{predicate}, {lhs}, {rhs} {attrs} : {lhs.type}"
    predicate = Property(Enum(numerics.INTEGER_PREDICATES))
    lhs, rhs = Operand(INTEGER_LIKE), Operand(INTEGER_LIKE, like="lhs", mismatch=_MIXED_OPERANDS)
    result = boolean_result(like="lhs")

    def evaluate(self, lhs: int, rhs: int) -> bool:
        return numerics.compare(self.predicate, lhs, rhs, self.width)

    def fold(self) -> Folded:
        lhs, rhs = self.operands
        if lhs is rhs:
            return self.constant(self.evaluate(0, 0))
        if lhs.attribute is not None and rhs.attribute is None:
            self.predicate = mirrored(self.predicate)
            self.set_operands((rhs, lhs))
            return True
        test = self.predicate, uniform(rhs)
        extension = defined_by(lhs, Extension)
        if test == ("ne", 0) and extension and extension.width == 1:
            return extension.input
        return lhs if test in (("ne", 0), ("eq", 1)) and lhs.type.scalar is I1 else None


class CmpF(Elementwise, FastMath):
    """With a NaN operand, an ordered predicate is false and an unordered one true."""

    __slots__ = ()
    name = "arith.cmpf"
    syntax = "{predicate}, {lhs}, {rhs} (?fastmath{fastmath}?) {attrs} : {lhs.type}"
    predicate = Property(Enum(FLOAT_PREDICATES))
    lhs, rhs = Operand(FLOAT_LIKE), Operand(FLOAT_LIKE, like="lhs", mismatch=_MIXED_OPERANDS)
    result = boolean_result(like="lhs")

    def evaluate(self, lhs: float, rhs: float) -> bool:
        predicate = self.predicate
        if math.isnan(lhs) or math.isnan(rhs):
            return predicate[0] == "u" or predicate == "true"
        relation = numerics.RELATIONS.get(predicate[1:])
        return relation(lhs, rhs) if relation else predicate in ("ord", "true")

    def fold(self) -> Folded:
        if any(math.isnan(uniform(operand) or 0) for operand in self.operands):
            return self.constant(self.evaluate(math.nan, math.nan))
        return None


class Select(Elementwise):
    __slots__ = ()
    name = "arith.select"
    condition = Operand(BOOL_LIKE)
    true_value, false_value = (Operand(like="result", mismatch=_MIXED_CHOICES) for _ in range(2))
    result = Result()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        offset, uses = parser.offset, parser.operands()
        if len(uses) != 3:
            raise parser.error("expected 3 operands", offset)
        attrs = parser.attributes()
        condition: Type = I1
        type = parser.colon_type()
        if parser.accept(","):
            condition, type = type, parser.type()
        return cls(parser.resolve_all(uses, (condition, type, type)), (type,), attrs)

    def print(self, printer: Printer) -> None:
        types = [self.result.type] if self.condition.type is I1 else [self.condition.type, self.result.type]
        printer.write(f" {printer.values(self.operands)}{printer.attributes(self)} : {printer.types(types)}")

    def evaluate(self, condition: int, true_value: Any, false_value: Any) -> Any:
        return true_value if condition else false_value

    def fold(self) -> Folded:
        condition, true_value, false_value = self.operands
        decided = uniform(condition)
        if true_value is false_value or decided is not None:
            return true_value if decided else false_value
        if true_value.attribute is POISON or false_value.attribute is POISON:
            return false_value if true_value.attribute is POISON else true_value
        if condition.type is true_value.type and (uniform(true_value), uniform(false_value)) == (1, 0):
            return condition
        comparison = defined_by(condition, CmpI)
        if comparison and other_operand(comparison, true_value) is false_value:
            return {"eq": false_value, "ne": true_value}.get(comparison.predicate)
        return None

    def verify(self) -> None:
        condition, result = self.condition.type, self.result.type
        if condition is I1:
            return
        if getattr(condition, "shape", None) != getattr(result, "shape", None):
            raise self.error("failed to verify that condition is signless i1 or has matching shape")
        if condition is not booleans_like(result):
            raise self.error(
                f"expected condition type to have the same shape as the result type, "
                f"expected '{booleans_like(result)}', but got '{condition}'"
            )
