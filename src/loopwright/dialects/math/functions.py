"""Elementary functions, computed in double precision and rounded to the result's type."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import ClassVar

from loopwright.dialects import numerics
from loopwright.dialects.arith.base import Elementwise, Folded, width_of
from loopwright.dialects.arith.flags import FastMath
from loopwright.dialects.arith.floats import FloatBinary, FloatUnary
from loopwright.dialects.values import from_attribute, lanes_of, normalizer
from loopwright.ir.constraints import FLOAT_LIKE, INTEGER_LIKE
from loopwright.ir.fields import Operand, Result
from loopwright.ir.types import F32, F64, signed


def power(base: float, exponent: float) -> float:
    """C's `pow`."""
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        if base < 0 and exponent % 1:
            return math.nan
        return math.copysign(math.inf, base) if exponent % 2 == 1 else math.inf


class Approximated(Elementwise):
    """An op whose accuracy is left to its lowering. As in MLIR, only f32 and f64 are folded."""

    __slots__ = ()
    is_folded: ClassVar[bool] = True

    def fold(self) -> Folded:
        return None if self.is_folded and self.results[0].type.scalar in (F32, F64) else False


class Function(Approximated, FloatUnary):
    """A function of the C library. `poles` has the values for which Python raises instead."""

    __slots__ = ()
    function: ClassVar[Callable[[float], float]]
    poles: ClassVar[Mapping[float, float]] = {}

    def evaluate(self, operand: float) -> float:
        function = type(self).function
        try:
            return function(operand)
        except OverflowError:
            return math.copysign(math.inf, function(math.copysign(1, operand)))
        except ValueError:
            return self.poles.get(operand, math.nan)

    def fold(self) -> Folded:
        """Operands outside the function's domain are left for run time."""
        constant = from_attribute(self.operand.attribute)
        if constant is not None and any(x == x and math.isnan(self.evaluate(x)) for x in lanes_of(constant)):
            return False
        return super().fold()


class Acos(Function):
    __slots__ = ()
    name = "math.acos"
    function = math.acos


class Acosh(Function):
    __slots__ = ()
    name = "math.acosh"
    function = math.acosh


class Asin(Function):
    __slots__ = ()
    name = "math.asin"
    function = math.asin


class Asinh(Function):
    __slots__ = ()
    name = "math.asinh"
    function = math.asinh


class Atan(Function):
    __slots__ = ()
    name = "math.atan"
    function = math.atan


class Atanh(Function):
    __slots__ = ()
    name = "math.atanh"
    function = math.atanh
    poles = {-1: -math.inf, 1: math.inf}


class Cos(Function):
    __slots__ = ()
    name = "math.cos"
    function = math.cos


class Cosh(Function):
    __slots__ = ()
    name = "math.cosh"
    function = math.cosh


class Erf(Function):
    __slots__ = ()
    name = "math.erf"
    function = math.erf


class Erfc(Function):
    __slots__ = ()
    name = "math.erfc"
    function = math.erfc


class Exp(Function):
    __slots__ = ()
    name = "math.exp"
    function = math.exp


class Exp2(Function):
    __slots__ = ()
    name = "math.exp2"
    function = math.exp2


class ExpM1(Function):
    __slots__ = ()
    name = "math.expm1"
    function = math.expm1


class Log(Function):
    __slots__ = ()
    name = "math.log"
    function = math.log
    poles = {0: -math.inf}


class Log10(Function):
    __slots__ = ()
    name = "math.log10"
    function = math.log10
    poles = {0: -math.inf}


class Log1p(Function):
    __slots__ = ()
    name = "math.log1p"
    function = math.log1p
    poles = {-1: -math.inf}


class Log2(Function):
    __slots__ = ()
    name = "math.log2"
    function = math.log2
    poles = {0: -math.inf}


class Sin(Function):
    __slots__ = ()
    name = "math.sin"
    function = math.sin


class Sinh(Function):
    __slots__ = ()
    name = "math.sinh"
    function = math.sinh


class Sqrt(Function):
    __slots__ = ()
    name = "math.sqrt"
    function = math.sqrt


class Tan(Function):
    __slots__ = ()
    name = "math.tan"
    function = math.tan


class Tanh(Function):
    __slots__ = ()
    name = "math.tanh"
    function = math.tanh


class Cbrt(Function):
    __slots__ = ()
    name = "math.cbrt"
    function = math.cbrt
    is_folded = False


class Rsqrt(Approximated, FloatUnary):
    __slots__ = ()
    name = "math.rsqrt"
    is_folded = False

    def evaluate(self, operand: float) -> float:
        round_root = normalizer(F64 if self.width > 32 else F32)  # as the lowering does
        return math.nan if operand < 0 else numerics.divide(1, round_root(math.sqrt(operand)))


class Atan2(Approximated, FloatBinary):
    __slots__ = ()
    name = "math.atan2"

    def evaluate(self, lhs: float, rhs: float) -> float:
        return math.atan2(lhs, rhs)


class PowF(Approximated, FloatBinary):
    __slots__ = ()
    name = "math.powf"

    def evaluate(self, lhs: float, rhs: float) -> float:
        return power(lhs, rhs)


class FPowI(Approximated, FastMath):
    __slots__ = ()
    name = "math.fpowi"
    syntax = "{lhs}, {rhs} (?fastmath{fastmath}?) {attrs} : {lhs.type}, {rhs.type}"
    lhs, rhs = Operand(FLOAT_LIKE), Operand(INTEGER_LIKE)
    result = Result(FLOAT_LIKE, like="lhs")
    is_folded = False

    def evaluate(self, lhs: float, rhs: int) -> float:
        exponent = signed(rhs, width_of(self.rhs.type))
        magnitude = power(abs(lhs), max(-(2**1000), min(exponent, 2**1000)))
        return math.copysign(magnitude, lhs) if exponent % 2 else magnitude  # a float may not hold the parity


class Sincos(Approximated, FastMath):
    __slots__ = ()
    name = "math.sincos"
    syntax = "{operand} (?fastmath{fastmath}?) {attrs} : {operand.type}"
    operand = Operand(FLOAT_LIKE)
    sin, cos = Result(FLOAT_LIKE, like="operand"), Result(FLOAT_LIKE, like="operand")
    is_folded = False

    def evaluate(self, operand: float) -> tuple[float, float]:
        return (math.nan, math.nan) if math.isinf(operand) else (math.sin(operand), math.cos(operand))

    def result_names(self) -> tuple[str, str]:
        return "sin", "cos"
