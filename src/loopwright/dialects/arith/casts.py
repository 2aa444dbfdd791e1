"""Conversions between number types."""

from __future__ import annotations

import math
from typing import Any, ClassVar

from loopwright.dialects import numerics
from loopwright.dialects.arith.base import Elementwise, Folded, defined_by, width_of
from loopwright.dialects.arith.flags import FASTMATH, Wrapping, fastmath_flags, overflow_flags, overflow_text
from loopwright.dialects.arith.integers import fits
from loopwright.dialects.values import Poison, bits_of, from_attribute, lanes_of, normalizer, number_of
from loopwright.ir.codecs import Enum
from loopwright.ir.constraints import FIXED_WIDTH_INTEGER_LIKE, FLOAT_LIKE, INTEGER_LIKE, is_signless
from loopwright.ir.fields import Constraint, Operand, OptionalProperty, Result
from loopwright.ir.floats import FLOAT_TYPES, Format, format_of
from loopwright.ir.types import (
    I32,
    INDEX,
    FloatType,
    MemRefType,
    TensorType,
    Type,
    compatible_shapes,
    is_memref,
    signed,
)

ROUNDING_MODE = Enum(("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"), I32)


def element_of(type: Type) -> Type:
    return type.element if isinstance(type, MemRefType) else type.scalar


INDEX_CASTABLE = Constraint(
    "signless-integer-like or memref of signless-integer", lambda type: INTEGER_LIKE.accepts(element_of(type))
)
BIT_CASTABLE = Constraint(
    "signless-integer-or-float-like or memref of signless-integer or float",
    lambda type: is_signless(element_of(type)) or isinstance(element_of(type), FloatType),
)


def holds_every_value(wide: Type, narrow: Type) -> bool:
    """Whether every value of one float type is a value of another."""
    assert isinstance(wide, FloatType) and isinstance(narrow, FloatType)
    outer, inner = format_of(wide), format_of(narrow)
    covers = outer.max_exponent >= inner.max_exponent and outer.min_exponent <= inner.min_exponent
    return wide is narrow or (covers and outer.has_infinity and outer.precision >= inner.precision)


def _dimensions(type: Type) -> tuple[int, ...]:
    return type.shape if isinstance(type, TensorType) else ()


def _encoding(type: Type) -> object:
    return type.encoding if isinstance(type, TensorType) else None


class Cast(Elementwise):
    """A conversion of `input` (MLIR's `in`) to the type of `out`."""

    __slots__ = ()
    syntax = "{input} {attrs} : {input.type} to {out.type}"
    input, out = Operand(), Result()

    def converts(self, source: Type, target: Type) -> bool:
        """Whether this cast exists between two element types."""
        return True

    def verify(self) -> None:
        source, target = self.input.type, self.out.type
        if _dimensions(source) != _dimensions(target):
            raise self.error("failed to verify that input and output have the same tensor dimensions")
        if (element_of(source) is source) != (element_of(target) is target) or not compatible_shapes(source, target):
            raise self.error("requires the same shape for all operands and results")
        same_container = is_memref(source) == is_memref(target) and _encoding(source) is _encoding(target)
        if not same_container or not self.converts(element_of(source), element_of(target)):
            raise self.error(f"operand type '{source}' and result type '{target}' are cast incompatible")


class Widening(Cast):
    __slots__ = ()

    def converts(self, source: Type, target: Type) -> bool:
        return width_of(source) < width_of(target)


class Narrowing(Cast):
    __slots__ = ()

    def converts(self, source: Type, target: Type) -> bool:
        return width_of(source) > width_of(target)


class Extension(Widening):
    __slots__ = ()
    input, out = Operand(FIXED_WIDTH_INTEGER_LIKE), Result(FIXED_WIDTH_INTEGER_LIKE)

    def fold(self) -> Folded:
        """Two extensions of one kind are one."""
        if inner := defined_by(self.input, type(self)):
            self.input = inner.input
            return True
        return None


class ExtUI(Extension):
    __slots__ = ()
    name = "arith.extui"

    def evaluate(self, value: int) -> int:
        return value


class ExtSI(Extension):
    __slots__ = ()
    name = "arith.extsi"

    def evaluate(self, value: int) -> int:
        return signed(value, self.width)


class TruncI(Narrowing, Wrapping):
    __slots__ = ()
    name = "arith.trunci"
    syntax = "{input} (?overflow{overflow_flags}?) {attrs} : {input.type} to {out.type}"
    input, out = Operand(FIXED_WIDTH_INTEGER_LIKE), Result(FIXED_WIDTH_INTEGER_LIKE)

    def evaluate(self, value: int) -> int:
        return value

    def wraps(self, is_signed: bool, *operands: int) -> bool:
        return not fits(
            signed(operands[0], self.width) if is_signed else operands[0], width_of(self.out.type), is_signed
        )

    def fold(self) -> Folded:
        """Look through an extension or another truncation."""
        inner = self.input.op
        if not isinstance(inner, (Extension, TruncI)) or inner.width < width_of(self.out.type):
            return None
        if inner.input.type is self.out.type:
            return inner.input
        kept = overflow_flags(inner) if isinstance(inner, TruncI) else {"nsw", "nuw"}
        self.input, self.overflow_flags = inner.input, overflow_text(overflow_flags(self) & kept)
        return True


class FloatCast(Cast):
    """A change of float type. Constants are folded only if they keep their value."""

    __slots__ = ()
    input, out = Operand(FLOAT_LIKE), Result(FLOAT_LIKE)
    fastmath = OptionalProperty(FASTMATH)

    def evaluate(self, value: float) -> Any:
        return value

    def fold(self) -> Folded:
        constant, convert = from_attribute(self.input.attribute), normalizer(self.out.type.scalar)
        if constant is not None and any(repr(convert(lane)) != repr(lane) for lane in lanes_of(constant)):
            return False
        return self.cancel()

    def cancel(self) -> Folded:
        return None


class ExtF(FloatCast, Widening):
    __slots__ = ()
    name = "arith.extf"
    syntax = "{input} (?fastmath{fastmath}?) {attrs} : {input.type} to {out.type}"

    def cancel(self) -> Folded:
        """A truncation and its extension may be contracted away."""
        inner = defined_by(self.input, TruncF)
        if inner and inner.input.type is self.out.type and "contract" in fastmath_flags(self) & fastmath_flags(inner):
            return inner.input
        return None


def round_in_mode(value: float, mode: str | None, type: Type) -> float:
    """`value` as a `type`, under one of the rounding modes."""
    nearest: float = normalizer(type)(value)
    if mode in (None, "to_nearest_even") or nearest == value or not math.isfinite(value):
        return nearest
    below = bits_of(abs(nearest), type) - (not abs(nearest) <= abs(value))
    small, large = number_of(below, type), number_of(below + 1, type)
    if mode == "to_nearest_away":
        away = abs(nearest) > abs(value) or abs(value) - small == large - abs(value)
    else:
        away = mode == ("upward" if value > 0 else "downward")
    return math.copysign(large if away else small, value)


class TruncF(FloatCast, Narrowing):
    __slots__ = ()
    name = "arith.truncf"
    syntax = "{input} (?{roundingmode}?) (?fastmath{fastmath}?) {attrs} : {input.type} to {out.type}"
    roundingmode = OptionalProperty(ROUNDING_MODE)

    def evaluate(self, value: float) -> float:
        return round_in_mode(value, self.roundingmode, self.out.type.scalar)

    def cancel(self) -> Folded:
        """Look through an extension that lost nothing."""
        inner = defined_by(self.input, ExtF)
        if inner is None or not holds_every_value(inner.out.type.scalar, inner.input.type.scalar):
            return None
        if inner.width > width_of(self.out.type):
            self.input = inner.input
            return True
        return inner.input if inner.input.type is self.out.type else None


class ScalingCast(Cast):
    """A change of float type together with a scale, of which only the exponent counts."""

    __slots__ = ()
    input, scale, out = Operand(FLOAT_LIKE), Operand(FLOAT_LIKE), Result(FLOAT_LIKE)
    fastmath = OptionalProperty(FASTMATH)

    def fold(self) -> Folded:
        return False

    def power_of_two(self, scale: float) -> float:
        """The exponent field of `scale` as an f32, read as an f8E8M0FNU."""
        power: float = number_of(bits_of(scale, FLOAT_TYPES["f32"]) >> 23, FLOAT_TYPES["f8E8M0FNU"])
        return power


class ScalingExtF(ScalingCast, Widening):
    __slots__ = ()
    name = "arith.scaling_extf"
    syntax = "{input}, {scale} (?fastmath{fastmath}?) {attrs} : {input.type}, {scale.type} to {out.type}"

    def evaluate(self, value: float, scale: float) -> float:
        return value * self.power_of_two(scale)


class ScalingTruncF(ScalingCast, Narrowing):
    __slots__ = ()
    name = "arith.scaling_truncf"
    syntax = (
        "{input}, {scale} (?{roundingmode}?) (?fastmath{fastmath}?) {attrs} : {input.type}, {scale.type} to {out.type}"
    )
    roundingmode = OptionalProperty(ROUNDING_MODE)

    def evaluate(self, value: float, scale: float) -> float:
        scaled = numerics.divide(value, self.power_of_two(scale))
        return round_in_mode(scaled, self.roundingmode, self.out.type.scalar)


class IntegerToFloat(Cast):
    __slots__ = ()
    input, out = Operand(FIXED_WIDTH_INTEGER_LIKE), Result(FLOAT_LIKE)
    is_signed: ClassVar[bool]

    def evaluate(self, value: int) -> int:
        return signed(value, self.width) if self.is_signed else value

    @property
    def format(self) -> Format:
        type = self.out.type.scalar
        assert isinstance(type, FloatType)
        return format_of(type)

    @property
    def is_exact(self) -> bool:
        return (
            self.format.has_infinity
            and self.width - self.is_signed <= self.format.precision <= self.format.max_exponent
        )

    def keeps_order(self, bound: float) -> bool:
        """Whether every integer compares with `bound` after its conversion as it did before."""
        is_beyond = self.width <= self.format.max_exponent and abs(bound) > 2**self.width
        return self.is_exact or (self.format.has_infinity and (is_beyond or abs(bound) < 2**self.format.precision))


class UIToFP(IntegerToFloat):
    __slots__ = ()
    name = "arith.uitofp"
    is_signed = False


class SIToFP(IntegerToFloat):
    __slots__ = ()
    name = "arith.sitofp"
    is_signed = True


class FloatToInteger(Cast):
    """Rounds toward zero. Poison if the result does not fit."""

    __slots__ = ()
    input, out = Operand(FLOAT_LIKE), Result(FIXED_WIDTH_INTEGER_LIKE)
    is_signed: ClassVar[bool]

    def evaluate(self, value: float) -> int | Poison:
        if math.isfinite(value) and fits(int(value), width_of(self.out.type), self.is_signed):
            return int(value)
        return Poison(f"{value} is out of range for '{self.name}' to {self.out.type.scalar}")


class FPToUI(FloatToInteger):
    __slots__ = ()
    name = "arith.fptoui"
    is_signed = False


class FPToSI(FloatToInteger):
    __slots__ = ()
    name = "arith.fptosi"
    is_signed = True


class IndexConversion(Cast):
    __slots__ = ()
    input, out = Operand(INDEX_CASTABLE), Result(INDEX_CASTABLE)

    def converts(self, source: Type, target: Type) -> bool:
        return (source is INDEX) != (target is INDEX)


class IndexCast(IndexConversion):
    __slots__ = ()
    name = "arith.index_cast"

    def evaluate(self, value: int) -> int:
        return signed(value, self.width)


class IndexCastUI(IndexConversion):
    __slots__ = ()
    name = "arith.index_castui"

    def evaluate(self, value: int) -> int:
        return value


class Bitcast(Cast):
    __slots__ = ()
    name = "arith.bitcast"
    input, out = Operand(BIT_CASTABLE), Result(BIT_CASTABLE)

    def converts(self, source: Type, target: Type) -> bool:
        return width_of(source) == width_of(target)

    def evaluate(self, value: float) -> Any:
        return number_of(bits_of(value, self.input.type.scalar), self.out.type.scalar)

    def fold(self) -> Folded:
        if self.input.type is self.out.type:
            return self.input
        return False if self.width > 64 and self.input.attribute else None  # no Python float holds these bits
