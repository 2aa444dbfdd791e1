"""The ops of `math` whose results are exactly specified."""

from __future__ import annotations

import math
from typing import Any

from loopwright.dialects import numerics
from loopwright.dialects.arith.base import Elementwise, Folded, boolean_result
from loopwright.dialects.arith.flags import FastMath
from loopwright.dialects.arith.floats import FloatBinary, FloatUnary
from loopwright.dialects.arith.integers import IntegerBinary
from loopwright.dialects.values import uniform
from loopwright.ir.constraints import FLOAT_LIKE, INTEGER_LIKE
from loopwright.ir.diagnostics import UndefinedBehavior
from loopwright.ir.fields import Operand, Result
from loopwright.ir.floats import format_of
from loopwright.ir.traits import Effects
from loopwright.ir.types import FloatType, signed


class AbsF(FloatUnary):
    __slots__ = ()
    name = "math.absf"

    def evaluate(self, operand: float) -> float:
        return abs(operand)


class CopySign(FloatBinary):
    __slots__ = ()
    name = "math.copysign"

    def evaluate(self, lhs: float, rhs: float) -> float:
        return math.copysign(lhs, rhs)


class Rounding(FloatUnary):
    """Rounds to a whole number, keeping the sign of a zero."""

    __slots__ = ()

    def evaluate(self, operand: float) -> float:
        return math.copysign(self.whole(operand), operand) if math.isfinite(operand) else operand

    def whole(self, number: float) -> int:
        raise NotImplementedError


class Ceil(Rounding):
    __slots__ = ()
    name = "math.ceil"

    def whole(self, number: float) -> int:
        return math.ceil(number)


class Floor(Rounding):
    __slots__ = ()
    name = "math.floor"

    def whole(self, number: float) -> int:
        return math.floor(number)


class Trunc(Rounding):
    __slots__ = ()
    name = "math.trunc"

    def whole(self, number: float) -> int:
        return math.trunc(number)


class RoundEven(Rounding):
    __slots__ = ()
    name = "math.roundeven"

    def whole(self, number: float) -> int:
        return round(number)


class Round(Rounding):
    """Ties go away from zero."""

    __slots__ = ()
    name = "math.round"

    def whole(self, number: float) -> int:
        return math.trunc(number) + math.trunc(2 * math.modf(number)[0])


class FloatTernary(Elementwise, FastMath):
    """Never folded, as in MLIR."""

    __slots__ = ()
    result = Result(FLOAT_LIKE)

    def fold(self) -> Folded:
        return False


class Fma(FloatTernary):
    __slots__ = ()
    name = "math.fma"
    syntax = "{a}, {b}, {c} (?fastmath{fastmath}?) {attrs} : {result.type}"
    a, b, c = (Operand(FLOAT_LIKE, like="result") for _ in range(3))

    def evaluate(self, a: float, b: float, c: float) -> Any:
        return numerics.fused_multiply_add(a, b, c)


class ClampF(FloatTernary):
    __slots__ = ()
    name = "math.clampf"
    syntax = "{value} to [{min}, {max}] (?fastmath{fastmath}?) {attrs} : {result.type}"
    value, min, max = (Operand(FLOAT_LIKE, like="result") for _ in range(3))

    def evaluate(self, value: float, low: float, high: float) -> float:
        return numerics.maximum(numerics.minimum(value, high), low)


class Classification(Elementwise, FastMath):
    __slots__ = ()
    syntax = "{operand} {attrs} : {operand.type}"
    operand = Operand(FLOAT_LIKE)
    result = boolean_result(like="operand")


class IsFinite(Classification):
    __slots__ = ()
    name = "math.isfinite"

    def evaluate(self, operand: float) -> bool:
        return math.isfinite(operand)


class IsInf(Classification):
    __slots__ = ()
    name = "math.isinf"

    def evaluate(self, operand: float) -> bool:
        return math.isinf(operand)


class IsNaN(Classification):
    __slots__ = ()
    name = "math.isnan"

    def evaluate(self, operand: float) -> bool:
        return math.isnan(operand)


class IsNormal(Classification):
    __slots__ = ()
    name = "math.isnormal"

    def evaluate(self, operand: float) -> bool:
        type = self.operand.type.scalar
        assert isinstance(type, FloatType)
        return math.isfinite(operand) and operand != 0 and math.frexp(operand)[1] > format_of(type).min_exponent


class IntegerUnary(Elementwise):
    __slots__ = ()
    syntax = "{operand} {attrs} : {result.type}"
    operand = Operand(INTEGER_LIKE, like="result")
    result = Result(INTEGER_LIKE)


class AbsI(IntegerUnary):
    __slots__ = ()
    name = "math.absi"

    def evaluate(self, operand: int) -> int:
        return abs(signed(operand, self.width))


class CountLeadingZeros(IntegerUnary):
    __slots__ = ()
    name = "math.ctlz"

    def evaluate(self, operand: int) -> int:
        return self.width - operand.bit_length()


class CountTrailingZeros(IntegerUnary):
    __slots__ = ()
    name = "math.cttz"

    def evaluate(self, operand: int) -> int:
        return (operand & -operand).bit_length() - 1 if operand else self.width


class CtPop(IntegerUnary):
    __slots__ = ()
    name = "math.ctpop"

    def evaluate(self, operand: int) -> int:
        return operand.bit_count()


class IPowI(IntegerBinary):
    """A signed power. A negative exponent divides, rounding toward zero."""

    __slots__ = ()
    name = "math.ipowi"
    effects = Effects.MAY_TRAP

    def own_effects(self) -> int:
        exponent = uniform(self.rhs)
        return Effects.MAY_TRAP if exponent is None or signed(exponent, self.width) < 0 else Effects.NONE

    def evaluate(self, lhs: int, rhs: int) -> int:
        base, exponent = signed(lhs, self.width), signed(rhs, self.width)
        if exponent < 0 and base == 0:
            raise UndefinedBehavior("division by zero")
        return 0 if exponent < 0 and abs(base) > 1 else pow(base, abs(exponent), 1 << self.width)

    def fold(self) -> Folded:
        return None
