"""Floating-point arithmetic. Every fold keeps the result's bits, unless a fast-math flag allows otherwise."""

from __future__ import annotations

import math
from typing import ClassVar

from loopwright.dialects import numerics
from loopwright.dialects.arith.base import Elementwise, Folded, defined_by
from loopwright.dialects.arith.flags import FastMath, fastmath_flags
from loopwright.dialects.arith.integers import COMMUTATIVE
from loopwright.dialects.values import uniform
from loopwright.ir.constraints import FLOAT_LIKE
from loopwright.ir.fields import Operand, Result


class FloatUnary(Elementwise, FastMath):
    __slots__ = ()
    syntax = "{operand} (?fastmath{fastmath}?) {attrs} : {result.type}"
    operand = Operand(FLOAT_LIKE, like="result")
    result = Result(FLOAT_LIKE)


class FloatBinary(Elementwise, FastMath):
    """Two floats to one. `x op identity` is x."""

    __slots__ = ()
    syntax = "{lhs}, {rhs} (?fastmath{fastmath}?) {attrs} : {result.type}"
    lhs, rhs = Operand(FLOAT_LIKE, like="result"), Operand(FLOAT_LIKE, like="result")
    result = Result(FLOAT_LIKE)
    identity: ClassVar[float | None] = None

    def fold(self) -> Folded:
        lhs, rhs = self.operands
        if rhs.attribute is None:
            return None
        number = uniform(rhs)
        if number is not None and repr(number) == repr(self.identity):  # tells the zeros apart, and not the NaNs
            return lhs
        if self.width > 64:
            return False  # `evaluate` computes in double precision
        numbers = uniform(lhs), number
        if None not in numbers and not any(map(math.isnan, numbers)) and math.isnan(self.evaluate(*numbers)):
            return self.constant(math.nan)  # the sign of a new NaN would otherwise depend on this machine
        return None


class NegF(FloatUnary):
    __slots__ = ()
    name = "arith.negf"

    def evaluate(self, operand: float) -> float:
        return -operand

    def fold(self) -> Folded:
        inner = defined_by(self.operand, NegF)
        return inner.operand if inner else None


class AddF(FloatBinary):
    __slots__ = ()
    name = "arith.addf"
    traits = COMMUTATIVE
    identity = -0.0

    def evaluate(self, lhs: float, rhs: float) -> float:
        return lhs + rhs


class SubF(FloatBinary):
    __slots__ = ()
    name = "arith.subf"
    identity = 0.0

    def evaluate(self, lhs: float, rhs: float) -> float:
        return lhs - rhs


class MulF(FloatBinary):
    __slots__ = ()
    name = "arith.mulf"
    traits = COMMUTATIVE
    identity = 1.0

    def evaluate(self, lhs: float, rhs: float) -> float:
        return lhs * rhs

    def fold(self) -> Folded:
        if uniform(self.operands[1]) == 0 and fastmath_flags(self) >= {"nnan", "nsz"}:
            return self.rhs
        return super().fold()


class DivF(FloatBinary):
    __slots__ = ()
    name = "arith.divf"
    identity = 1.0

    def evaluate(self, lhs: float, rhs: float) -> float:
        return numerics.divide(lhs, rhs)


class RemF(FloatBinary):
    """The remainder that has the sign of the dividend."""

    __slots__ = ()
    name = "arith.remf"

    def evaluate(self, lhs: float, rhs: float) -> float:
        return math.nan if rhs == 0 or math.isinf(lhs) else math.fmod(lhs, rhs)


class Extremum(FloatBinary):
    __slots__ = ()
    traits = COMMUTATIVE

    def fold(self) -> Folded:
        return self.lhs if self.lhs is self.rhs else super().fold()


class MaximumF(Extremum):
    __slots__ = ()
    name = "arith.maximumf"
    identity = -math.inf

    def evaluate(self, lhs: float, rhs: float) -> float:
        return numerics.maximum(lhs, rhs)


class MinimumF(Extremum):
    __slots__ = ()
    name = "arith.minimumf"
    identity = math.inf

    def evaluate(self, lhs: float, rhs: float) -> float:
        return numerics.minimum(lhs, rhs)


class MaxNumF(Extremum):
    __slots__ = ()
    name = "arith.maxnumf"
    identity = -math.nan

    def evaluate(self, lhs: float, rhs: float) -> float:
        return numerics.max_number(lhs, rhs)


class MinNumF(Extremum):
    __slots__ = ()
    name = "arith.minnumf"
    identity = math.nan

    def evaluate(self, lhs: float, rhs: float) -> float:
        return numerics.min_number(lhs, rhs)
