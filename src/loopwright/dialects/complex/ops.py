"""The ops on complex numbers."""

from __future__ import annotations

import cmath
from functools import partial
from typing import Any

from loopwright.dialects import numerics
from loopwright.dialects.arith.base import Elementwise, Folded, defined_by
from loopwright.dialects.arith.flags import FASTMATH, FastMath, fastmath_flags
from loopwright.dialects.complex import arithmetic
from loopwright.dialects.values import bits_of, normalizer, number_of, uniform
from loopwright.ir.attributes import FloatAttr, IntegerAttr
from loopwright.ir.codecs import ARRAY
from loopwright.ir.constraints import COMPLEX, FLOAT, SIGNLESS_INTEGER
from loopwright.ir.core import Op, Value
from loopwright.ir.fields import Constraint, Operand, OptionalProperty, Property, Result
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import F64, I1, ComplexType, FloatType, IntegerType, Type, bit_width, signed

ANY_COMPLEX = Constraint("complex-type", lambda type: isinstance(type, ComplexType))


def part_type(type: Type) -> Type:
    return type.element if isinstance(type, ComplexType) else type


class Constant(Op):
    __slots__ = ()
    name = "complex.constant"
    syntax = "{value} {attrs} : {complex.type}"
    traits = Traits.CONSTANT
    effects = Effects.NONE
    value = Property(ARRAY)
    complex = Result(ANY_COMPLEX)

    def verify(self) -> None:
        parts, element = self.value.items, part_type(self.complex.type)
        if len(parts) != 2:
            raise self.error("requires 'value' to be a complex constant, represented as array of two values")
        types = [part.type for part in parts if isinstance(part, (FloatAttr, IntegerAttr))]
        if len(types) != 2:
            raise self.error("requires attribute's elements to be float or integer attributes")
        if types != [element, element]:
            raise self.error(
                f"requires attribute's element types ('{types[0]}', '{types[1]}') "
                f"to match the element type of the op's return type ('{element}')"
            )

    def result_names(self) -> tuple[str]:
        return ("cst",)


class Create(Elementwise):
    __slots__ = ()
    name = "complex.create"
    syntax = "{real}, {imaginary} {attrs} : {complex.type}"
    real, imaginary = Operand(FLOAT, like="complex", via=part_type), Operand(FLOAT, like="complex", via=part_type)
    complex = Result(COMPLEX)

    def evaluate(self, real: float, imaginary: float) -> Any:
        return complex(float(real), float(imaginary))

    def fold(self) -> Folded:
        real, imaginary = defined_by(self.real, Re), defined_by(self.imaginary, Im)
        return real.complex if real and imaginary and real.complex is imaginary.complex else False


class Bitcast(Elementwise):
    __slots__ = ()
    name = "complex.bitcast"
    syntax = "{operand} {attrs} : {operand.type} to {result.type}"
    operand, result = Operand(), Result()

    def evaluate(self, operand: Any) -> Any:
        return number_of(bits_of(operand, self.operand.type), self.result.type)

    def fold(self) -> Folded:
        return self.operand if self.operand.type is self.result.type else False

    def verify(self) -> None:
        source, target = self.operand.type, self.result.type
        if source is target:
            return
        for role, type in ("operand", source), ("result", target):
            if not isinstance(type, (IntegerType, FloatType, ComplexType)):
                raise self.error(f"{role} must be int/float/complex")
        if isinstance(source, ComplexType) == isinstance(target, ComplexType):
            raise self.error("requires that either input or output has a complex type")
        if bit_width(source) != bit_width(target):
            raise self.error("casting bitwidths do not match")


class Computation(Elementwise):
    """An op on complex operands."""

    __slots__ = ()

    @property
    def round(self) -> arithmetic.Round:
        return normalizer(part_type(self.operands[0].type))

    def fold(self) -> Folded:
        is_wide = bit_width(self.operands[0].type) > 128  # `evaluate` computes in double precision
        return self.cancel() or (False if is_wide else None)

    def cancel(self) -> Value | None:
        """The folds that are this op's own."""
        return None


class Unary(Computation, FastMath):
    __slots__ = ()
    syntax = "{complex} (?fastmath{fastmath}?) {attrs} : {complex.type}"
    complex = Operand(COMPLEX)

    def undoes(self, kind: type[Unary]) -> Value | None:
        inner = defined_by(self.complex, kind)
        return inner.complex if inner else None


class ToReal(Unary):
    __slots__ = ()
    result = Result(FLOAT, like="complex", via=part_type)


class ToComplex(Unary):
    __slots__ = ()
    result = Result(COMPLEX, like="complex")


class Re(ToReal):
    __slots__ = ()
    name = "complex.re"

    def evaluate(self, number: Any) -> Any:
        return number.real

    def cancel(self) -> Value | None:
        made = defined_by(self.complex, Create)
        return made.real if made else None


class Im(ToReal):
    __slots__ = ()
    name = "complex.im"

    def evaluate(self, number: Any) -> Any:
        return number.imag

    def cancel(self) -> Value | None:
        made = defined_by(self.complex, Create)
        return made.imaginary if made else None


class Abs(ToReal):
    __slots__ = ()
    name = "complex.abs"
    evaluate = staticmethod(arithmetic.magnitude)


class Angle(ToReal):
    __slots__ = ()
    name = "complex.angle"
    evaluate = staticmethod(arithmetic.angle)


class Neg(ToComplex):
    __slots__ = ()
    name = "complex.neg"

    def evaluate(self, number: Any) -> Any:
        return -number

    def cancel(self) -> Value | None:
        return self.undoes(Neg)


class Conj(ToComplex):
    __slots__ = ()
    name = "complex.conj"

    def evaluate(self, number: Any) -> Any:
        return number.conjugate()

    def cancel(self) -> Value | None:
        return self.undoes(Conj)


class Exp(ToComplex):
    __slots__ = ()
    name = "complex.exp"
    evaluate = staticmethod(arithmetic.exp)

    def cancel(self) -> Value | None:
        return self.undoes(Log) if fastmath_flags(self) >= {"reassoc", "afn"} else None


class Expm1(ToComplex):
    __slots__ = ()
    name = "complex.expm1"
    evaluate = staticmethod(arithmetic.expm1)


class Log(ToComplex):
    __slots__ = ()
    name = "complex.log"
    evaluate = staticmethod(arithmetic.log)


class Log1p(ToComplex):
    __slots__ = ()
    name = "complex.log1p"
    evaluate = staticmethod(arithmetic.log1p)


class Sqrt(ToComplex):
    __slots__ = ()
    name = "complex.sqrt"
    evaluate = staticmethod(cmath.sqrt)


class Rsqrt(ToComplex):
    __slots__ = ()
    name = "complex.rsqrt"

    def evaluate(self, number: Any) -> Any:
        return arithmetic.divide(1, cmath.sqrt(number), float)


class Sign(ToComplex):
    __slots__ = ()
    name = "complex.sign"

    def evaluate(self, number: Any) -> Any:
        size = arithmetic.magnitude(number)
        return complex(numerics.divide(number.real, size), numerics.divide(number.imag, size)) if size else number


class Sin(ToComplex):
    __slots__ = ()
    name = "complex.sin"
    evaluate = staticmethod(partial(arithmetic.guarded, cmath.sin))


class Cos(ToComplex):
    __slots__ = ()
    name = "complex.cos"
    evaluate = staticmethod(partial(arithmetic.guarded, cmath.cos))


class Tan(ToComplex):
    __slots__ = ()
    name = "complex.tan"
    evaluate = staticmethod(partial(arithmetic.guarded, cmath.tan))


class Tanh(ToComplex):
    __slots__ = ()
    name = "complex.tanh"
    evaluate = staticmethod(partial(arithmetic.guarded, cmath.tanh))


class Binary(Computation, FastMath):
    __slots__ = ()
    syntax = "{lhs}, {rhs} (?fastmath{fastmath}?) {attrs} : {result.type}"
    lhs, rhs = Operand(COMPLEX, like="result"), Operand(COMPLEX, like="result")
    result = Result(COMPLEX)

    def rhs_is(self, number: complex) -> bool:
        """Whether the second operand is this constant, with the same signs of zero unless those do not count."""
        constant = uniform(self.rhs)
        return bool(constant == number) and (repr(constant) == repr(number) or "nsz" in fastmath_flags(self))

    def undoes(self, value: Value, kind: type[Binary], term: Value) -> Value | None:
        """x, if `value` is `x kind term` and the two ops may be reassociated."""
        inner = defined_by(value, kind)
        if inner and inner.rhs is term and fastmath_flags(self) & fastmath_flags(inner) >= {"reassoc", "nsz"}:
            return inner.lhs
        return None


class Add(Binary):
    __slots__ = ()
    name = "complex.add"

    def evaluate(self, lhs: complex, rhs: complex) -> complex:
        return lhs + rhs

    def cancel(self) -> Value | None:
        if self.rhs_is(complex(-0.0, -0.0)):
            return self.lhs
        return self.undoes(self.lhs, Sub, self.rhs) or self.undoes(self.rhs, Sub, self.lhs)


class Sub(Binary):
    __slots__ = ()
    name = "complex.sub"

    def evaluate(self, lhs: complex, rhs: complex) -> complex:
        return lhs - rhs

    def cancel(self) -> Value | None:
        return self.lhs if self.rhs_is(0j) else self.undoes(self.lhs, Add, self.rhs)


class Scaling(Binary):
    __slots__ = ()

    def cancel(self) -> Value | None:
        """By 1 + 0i, an infinite part makes the other NaN, and a zero may change its sign."""
        return self.lhs if fastmath_flags(self) >= {"nnan", "nsz"} and self.rhs_is(1 + 0j) else None


class Mul(Scaling):
    __slots__ = ()
    name = "complex.mul"

    def evaluate(self, lhs: complex, rhs: complex) -> complex:
        return arithmetic.multiply(lhs, rhs, self.round)


class Div(Scaling):
    __slots__ = ()
    name = "complex.div"

    def evaluate(self, lhs: complex, rhs: complex) -> complex:
        return arithmetic.divide(lhs, rhs, self.round)


class Pow(Binary):
    __slots__ = ()
    name = "complex.pow"
    evaluate = staticmethod(arithmetic.power)


class Atan2(Binary):
    __slots__ = ()
    name = "complex.atan2"

    def evaluate(self, lhs: complex, rhs: complex) -> complex:
        return -1j * arithmetic.log(arithmetic.divide(rhs + 1j * lhs, cmath.sqrt(rhs * rhs + lhs * lhs), float))


class Powi(Computation):
    __slots__ = ()
    name = "complex.powi"
    syntax = "{lhs}, {rhs} (?fastmath{fastmath}?) {attrs} : {result.type}, {rhs.type}"
    lhs, rhs = Operand(COMPLEX, like="result"), Operand(SIGNLESS_INTEGER)
    result = Result(COMPLEX)
    fastmath = OptionalProperty(FASTMATH)

    def evaluate(self, lhs: complex, rhs: int) -> complex:
        return arithmetic.power(lhs, normalizer(F64)(signed(rhs, bit_width(self.rhs.type))))


class Comparison(Computation):
    __slots__ = ()
    syntax = "{lhs}, {rhs} {attrs} : {lhs.type}"
    lhs, rhs = Operand(COMPLEX), Operand(COMPLEX, like="lhs")
    result = Result(I1)


class Equal(Comparison):
    __slots__ = ()
    name = "complex.eq"

    def evaluate(self, lhs: complex, rhs: complex) -> bool:
        return lhs == rhs


class NotEqual(Comparison):
    __slots__ = ()
    name = "complex.neq"

    def evaluate(self, lhs: complex, rhs: complex) -> bool:
        return lhs != rhs
