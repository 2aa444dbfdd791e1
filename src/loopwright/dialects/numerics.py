"""Arithmetic that several ops share, where Python's own would raise or differ from the machine's.

Integers arrive unsigned; results are yet to be wrapped or rounded.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from loopwright.dialects.values import Poison
from loopwright.ir.diagnostics import UndefinedBehavior
from loopwright.ir.types import signed

INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}


def compare(predicate: str, lhs: int, rhs: int, width: int) -> bool:
    if predicate[0] == "s":
        lhs, rhs = signed(lhs, width), signed(rhs, width)
    return RELATIONS[predicate[-2:]](lhs, rhs)


def _divisor(rhs: int) -> int:
    if rhs == 0:
        raise UndefinedBehavior("division by zero")
    return rhs


def _signed_division(lhs: int, rhs: int, width: int) -> tuple[int, int]:
    rhs = signed(_divisor(rhs), width)
    if rhs == -1 and lhs == 1 << width - 1:
        raise UndefinedBehavior("signed division overflows")
    return signed(lhs, width), rhs


def divide_unsigned(lhs: int, rhs: int, width: int) -> int:
    return lhs // _divisor(rhs)


def ceil_divide_unsigned(lhs: int, rhs: int, width: int) -> int:
    return -(lhs // -_divisor(rhs))


def remainder_unsigned(lhs: int, rhs: int, width: int) -> int:
    return lhs % _divisor(rhs)


def divide_signed(lhs: int, rhs: int, width: int) -> int:
    lhs, rhs = _signed_division(lhs, rhs, width)
    return lhs // rhs if (lhs < 0) == (rhs < 0) else -(-lhs // rhs)


def ceil_divide_signed(lhs: int, rhs: int, width: int) -> int:
    lhs, rhs = _signed_division(lhs, rhs, width)
    return -(-lhs // rhs)


def floor_divide_signed(lhs: int, rhs: int, width: int) -> int:
    lhs, rhs = _signed_division(lhs, rhs, width)
    return lhs // rhs


def remainder_signed(lhs: int, rhs: int, width: int) -> int:
    modulus = abs(signed(_divisor(rhs), width))
    lhs = signed(lhs, width)
    return lhs % modulus if lhs >= 0 else -(-lhs % modulus)


def max_signed(lhs: int, rhs: int, width: int) -> int:
    return max(signed(lhs, width), signed(rhs, width))


def min_signed(lhs: int, rhs: int, width: int) -> int:
    return min(signed(lhs, width), signed(rhs, width))


def _shift_amount(amount: int, width: int) -> int:
    if amount >= width:
        Poison(f"a {width}-bit value is shifted by {width} bits or more").use()
    return amount


def shift_left(lhs: int, rhs: int, width: int) -> int:
    return lhs << _shift_amount(rhs, width)


def shift_right_unsigned(lhs: int, rhs: int, width: int) -> int:
    return lhs >> _shift_amount(rhs, width)


def shift_right_signed(lhs: int, rhs: int, width: int) -> int:
    return signed(lhs, width) >> _shift_amount(rhs, width)


def divide(lhs: float, rhs: float) -> float:
    if rhs != 0:
        return lhs / rhs
    return math.nan if lhs == 0 else lhs * math.copysign(math.inf, rhs)


def _ordered(lhs: float, rhs: float) -> tuple[float, float]:
    """The smaller and the larger of two numbers, where -0.0 is below 0.0."""
    return (lhs, rhs) if lhs < rhs or (lhs == rhs and math.copysign(1, lhs) < 0) else (rhs, lhs)


def minimum(lhs: float, rhs: float) -> float:
    """NaN if either is."""
    return lhs + rhs if lhs != lhs or rhs != rhs else _ordered(lhs, rhs)[0]


def maximum(lhs: float, rhs: float) -> float:
    """NaN if either is."""
    return lhs + rhs if lhs != lhs or rhs != rhs else _ordered(lhs, rhs)[1]


def min_number(lhs: float, rhs: float) -> float:
    """NaN only if both are."""
    return rhs if lhs != lhs else lhs if rhs != rhs else _ordered(lhs, rhs)[0]


def max_number(lhs: float, rhs: float) -> float:
    """NaN only if both are."""
    return rhs if lhs != lhs else lhs if rhs != rhs else _ordered(lhs, rhs)[1]


def fused_multiply_add(a: float, b: float, c: float) -> Any:
    """a * b + c without rounding: a fraction, or a float where that is exact."""
    from fractions import Fraction  # slow to import, and rarely needed

    if a == 0 or b == 0 or not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    return (Fraction(a) * Fraction(b) + Fraction(c) or 0.0) if math.isfinite(c) else c
