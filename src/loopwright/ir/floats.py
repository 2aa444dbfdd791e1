"""The encodings of MLIR's float types, with rounding to nearest, ties to even.

A Python float holds every value of every type but f80 and f128, NaN payloads included. `exact` reads those two
without loss, and `to_bits` takes integers and fractions, so that nothing is ever rounded twice.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from struct import Struct
from typing import TYPE_CHECKING

from loopwright.ir.types import F64, FloatType

if TYPE_CHECKING:
    from fractions import Fraction

_DOUBLE = Struct("<d")
_NATIVE = {"f16": Struct("<e"), "f32": Struct("<f"), "f64": _DOUBLE}

# How a format spends its special encodings.
IEEE = "ieee"  # the top exponent is for infinities and NaNs
NAN_ONLY = "nan"  # all ones is NaN
UNSIGNED_ZERO = "unsigned zero"  # what would be -0.0 is NaN
FINITE = "finite"  # every encoding is a number
POWERS = "powers"  # an exponent alone: no sign, no zero, and all ones is NaN


class Format:
    """The layout of one float type. `fraction` counts the significand's bits after the leading one."""

    __slots__ = ("exponent", "fraction", "specials", "bias", "stores_leading_bit", "width", "sign", "largest")

    def __init__(
        self, exponent: int, fraction: int, specials: str = IEEE, bias: int = 0, stores_leading_bit: bool = False
    ) -> None:
        self.exponent, self.fraction, self.specials = exponent, fraction, specials
        self.bias = bias or (1 << exponent - 1) - 1
        self.stores_leading_bit = stores_leading_bit
        self.width = exponent + fraction + stores_leading_bit + (specials != POWERS)
        self.sign = 1 << exponent + fraction  # here and below, an encoding lacks a stored leading bit
        reserved = {IEEE: 1 << fraction, NAN_ONLY: 1, POWERS: 1}.get(specials, 0)
        self.largest = self.sign - 1 - reserved

    @property
    def precision(self) -> int:
        return self.fraction + 1

    @property
    def min_exponent(self) -> int:
        """Of the smallest normal number."""
        return (self.specials != POWERS) - self.bias

    @property
    def max_exponent(self) -> int:
        return (self.largest >> self.fraction) - self.bias

    @property
    def has_infinity(self) -> bool:
        return self.specials == IEEE

    @property
    def has_nan(self) -> bool:
        return self.specials != FINITE


FORMATS = {
    "f16": Format(5, 10),
    "bf16": Format(8, 7),
    "tf32": Format(8, 10),
    "f32": Format(8, 23),
    "f64": Format(11, 52),
    "f80": Format(15, 63, stores_leading_bit=True),
    "f128": Format(15, 112),
    "f8E5M2": Format(5, 2),
    "f8E4M3": Format(4, 3),
    "f8E3M4": Format(3, 4),
    "f8E4M3FN": Format(4, 3, NAN_ONLY),
    "f8E5M2FNUZ": Format(5, 2, UNSIGNED_ZERO, bias=16),
    "f8E4M3FNUZ": Format(4, 3, UNSIGNED_ZERO, bias=8),
    "f8E4M3B11FNUZ": Format(4, 3, UNSIGNED_ZERO, bias=11),
    "f8E8M0FNU": Format(8, 0, POWERS),
    "f6E2M3FN": Format(2, 3, FINITE),
    "f6E3M2FN": Format(3, 2, FINITE),
    "f4E2M1FN": Format(2, 1, FINITE),
}
FLOAT_TYPES = {name: FloatType(name, format.width) for name, format in FORMATS.items()}
"""Every float type, by its spelling."""


def format_of(type: FloatType) -> Format:
    return FORMATS[type.name]


def fits_double(type: FloatType) -> bool:
    """Whether a Python float holds every value of `type`."""
    return type.width <= 64


def to_bits(value: float | Fraction, type: FloatType) -> int:
    """The encoding of the value of `type` that is nearest to a float, an integer or a fraction.

    Overflow gives an infinity; in a type without one, NaN; in a type without that, the largest number.
    """
    if isinstance(value, float) and not math.isnan(value) and (native := _NATIVE.get(type.name)):
        try:
            return int.from_bytes(native.pack(value), "little")
        except OverflowError:
            pass
    format = FORMATS[type.name]
    code = _encode(value, format)
    if not format.stores_leading_bit:
        return code
    high, low = divmod(code, 1 << format.fraction)
    is_normal = bool(high & (1 << format.exponent) - 1)
    return (high << 1 | is_normal) << format.fraction | low


def from_bits(bits: int, type: FloatType) -> float:
    """The value of an encoding; for f80 and f128, the nearest Python float."""
    if native := _NATIVE.get(type.name):
        value: float = native.unpack(bits.to_bytes(native.size, "little"))[0]
        if type is F64 or not math.isnan(value):  # widening would quieten a NaN or drop its payload
            return value
    decoded = _decode(bits, FORMATS[type.name])
    if isinstance(decoded, float):
        return decoded
    return math.ldexp(*decoded) if fits_double(type) else round_to(exact(bits, type), F64)


def exact(bits: int, type: FloatType) -> float | Fraction:
    """The value of an encoding without loss: a fraction, or a float if it is a zero, an infinity or NaN."""
    from fractions import Fraction  # slow to import, and rarely needed

    decoded = _decode(bits, FORMATS[type.name])
    return decoded if isinstance(decoded, float) else decoded[0] * Fraction(2) ** decoded[1]


def round_to(value: float | Fraction, type: FloatType) -> float:
    """The value of `type` that is nearest to a float, an integer or a fraction."""
    return from_bits(to_bits(value, type), type)


@cache
def rounder(type: FloatType) -> Callable[[float], float]:
    """`round_to` for one type, quicker where the machine knows it."""
    native = _NATIVE.get(type.name)
    if native is None:
        return lambda value: round_to(value, type)
    pack, unpack = native.pack, native.unpack

    def round_natively(value: float) -> float:
        if value.__class__ is float and value == value:
            try:
                rounded: float = unpack(pack(value))[0]
                return rounded
            except OverflowError:
                pass
        return round_to(value, type)

    return round_natively


def _encode(value: float | Fraction, format: Format) -> int:
    is_float = isinstance(value, float)
    negative = math.copysign(1, value) < 0 if is_float else value < 0
    sign = format.sign * negative
    if is_float and math.isnan(value):
        return _encode_nan(value, sign, format)
    if format.specials == POWERS and value < 0:
        return format.sign - 1
    infinite = is_float and math.isinf(value)
    magnitude = format.sign if infinite else _nearest(*value.as_integer_ratio(), format)
    if magnitude > format.largest:
        if format.specials == UNSIGNED_ZERO:
            return format.sign
        magnitude = format.largest + format.has_nan
    return magnitude if magnitude == 0 and format.specials in (UNSIGNED_ZERO, POWERS) else sign | magnitude


def _encode_nan(value: float | Fraction, sign: int, format: Format) -> int:
    if format.specials == IEEE:
        payload = int.from_bytes(_DOUBLE.pack(value), "little") & (1 << 52) - 1
        return sign | format.largest + 1 | (payload << format.fraction >> 52 or 1 << format.fraction - 1)
    all_ones = format.sign - 1
    return {NAN_ONLY: sign | all_ones, POWERS: all_ones, UNSIGNED_ZERO: format.sign, FINITE: 0}[format.specials]


def _nearest(numerator: int, denominator: int, format: Format) -> int:
    """The unsigned encoding nearest to the size of a ratio, as if the exponent had no upper limit."""
    numerator = abs(numerator)
    if numerator == 0:
        return 0
    exponent = numerator.bit_length() - denominator.bit_length()
    if numerator << max(-exponent, 0) < denominator << max(exponent, 0):
        exponent -= 1
    exponent = max(exponent, format.min_exponent)
    shift = format.fraction - exponent
    denominator <<= max(-shift, 0)
    significand, rest = divmod(numerator << max(shift, 0), denominator)
    significand += 2 * rest + (significand & 1) > denominator
    # The leading bit adds one to the exponent field, and so does a carry out of the significand.
    return max((exponent + format.bias - 1 << format.fraction) + significand, 0)


def _decode(bits: int, format: Format) -> float | tuple[int, int]:
    """A zero, an infinity or NaN; or else a signed significand and its power of two."""
    unit = 1 << format.fraction
    if format.stores_leading_bit:
        bits = (bits >> format.fraction + 1) * unit + bits % unit
    negative, magnitude = divmod(bits, format.sign)
    direction = -1 if negative else 1
    field, fraction = divmod(magnitude, unit)
    if magnitude > format.largest:
        if format.specials != IEEE:
            return math.copysign(math.nan, direction)
        payload = fraction and (fraction << 52 >> format.fraction or 1 << 51)
        special: float = _DOUBLE.unpack((negative << 63 | 0x7FF << 52 | payload).to_bytes(8, "little"))[0]
        return special
    if field or format.specials == POWERS:
        return direction * (unit + fraction), field - format.bias - format.fraction
    if fraction:
        return direction * fraction, format.min_exponent - format.fraction
    return math.nan if negative and format.specials == UNSIGNED_ZERO else direction * 0.0
