"""Complex arithmetic that gives infinities and NaNs where Python's would raise.

`round` rounds an intermediate result to the element type.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable

from loopwright.dialects import numerics

Round = Callable[[float], float]
NAN = complex(math.nan, math.nan)


def multiply(lhs: complex, rhs: complex, round: Round) -> complex:
    real = round(lhs.real * rhs.real) - round(lhs.imag * rhs.imag)
    return complex(real, round(lhs.imag * rhs.real) + round(lhs.real * rhs.imag))


def divide(lhs: complex, rhs: complex, round: Round) -> complex:
    """Smith's algorithm, with C's rules for zeros and infinities."""
    a, b, c, d = lhs.real, lhs.imag, rhs.real, rhs.imag
    if abs(c) < abs(d):
        ratio = round(numerics.divide(c, d))
        real, imaginary, scale = round(a * ratio) + b, round(b * ratio) - a, d + round(ratio * c)
    else:
        ratio = round(numerics.divide(d, c))
        real, imaginary, scale = a + round(b * ratio), b - round(a * ratio), c + round(ratio * d)
    real, imaginary = (numerics.divide(round(part), round(scale)) for part in (real, imaginary))
    if not (math.isnan(real) and math.isnan(imaginary)):
        return complex(real, imaginary)
    if rhs == 0:
        return _scaled(lhs, math.copysign(math.inf, c))
    if cmath.isinf(lhs) and cmath.isfinite(rhs):
        return _scaled(multiply(_direction(lhs), rhs.conjugate(), round), math.inf)
    if cmath.isfinite(lhs) and cmath.isinf(rhs):
        return _scaled(multiply(lhs, _direction(rhs).conjugate(), round), 0.0)
    return NAN


def _scaled(number: complex, factor: float) -> complex:
    return complex(number.real * factor, number.imag * factor)


def _direction(number: complex) -> complex:
    """1 for each infinite part and 0 for the other, with their signs."""
    return complex(*(math.copysign(math.isinf(part), part) for part in (number.real, number.imag)))


def magnitude(number: complex) -> float:
    return math.hypot(number.real, number.imag)


def angle(number: complex) -> float:
    return math.atan2(number.imag, number.real)


def guarded(function: Callable[[complex], complex], number: complex) -> complex:
    """An exponential or trigonometric function of `cmath`."""
    try:
        return function(number)
    except ValueError:
        return NAN
    except OverflowError:  # the signs are those of a smaller argument at the same angle
        parts = [math.copysign(1, part) if abs(part) > 700 else part for part in (number.real, number.imag)]
        direction = function(complex(*parts))
        return complex(*(part and part * math.inf for part in (direction.real, direction.imag)))


def exp(number: complex) -> complex:
    return guarded(cmath.exp, number)


def log(number: complex) -> complex:
    return complex(-math.inf, angle(number)) if number == 0 else cmath.log(number)


def expm1(number: complex) -> complex:
    x, y = number.real, number.imag
    if not magnitude(number) < 1:
        return exp(number) - 1
    return complex(math.expm1(x) * math.cos(y) - 2 * math.sin(y / 2) ** 2, math.exp(x) * math.sin(y))


def log1p(number: complex) -> complex:
    x, y = number.real, number.imag
    if not magnitude(number) < 0.5:
        return log(complex(x + 1, y))
    return complex(math.log1p(x * (2 + x) + y * y) / 2, math.atan2(y, x + 1))


def power(base: complex, exponent: complex) -> complex:
    if exponent == 0 or base == 1:
        return 1 + 0j
    if base == 0 and exponent.imag == 0 and exponent.real > 0:
        return 0j
    return exp(exponent * log(base))
