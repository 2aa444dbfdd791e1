"""Canonicalization of arithmetic. A rule that makes an op keeps only the flags that still hold."""

from __future__ import annotations

from loopwright.dialects import arith
from loopwright.dialects.arith import cast_rules, comparison_rules  # noqa: F401 (they register)
from loopwright.dialects.arith.base import defined_by
from loopwright.dialects.arith.flags import overflow_flags, overflow_text
from loopwright.dialects.arith.integers import ExtendedProduct, IntegerBinary, fits
from loopwright.dialects.values import uniform
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.rules import canonical
from loopwright.ir.types import signed, unsigned


def _shared_flags(outer: Op, inner: Op) -> frozenset[str]:
    return overflow_flags(outer) & overflow_flags(inner)


def _with_constant(op: Op | None) -> tuple[Value, int, int, int] | None:
    """An addition or subtraction of x and a constant c as (x, sign of x, c, sign of c)."""
    if not isinstance(op, (arith.AddI, arith.SubI)):
        return None
    lhs, rhs = op.operands
    sign = 1 if isinstance(op, arith.AddI) else -1
    if rhs.constant is not None:
        return lhs, 1, rhs.constant, sign
    return None if lhs.constant is None else (rhs, sign, lhs.constant, 1)


@canonical.rule(arith.AddI, arith.SubI)
def merge_offsets(op: IntegerBinary, build: Builder) -> Value | None:
    """(x + a) - b -> x + (a - b), and likewise for every other mix of + and -."""
    outer = _with_constant(op)
    inner = outer and _with_constant(outer[0].op)
    if not outer or not inner or outer[0].op is None:
        return None
    (middle, middle_sign, b, b_sign), (x, x_sign, a, a_sign) = outer, inner
    x_sign, a_sign = x_sign * middle_sign, a_sign * middle_sign
    is_subtracted = x_sign > 0 and a_sign < 0 and b_sign < 0
    totals = {
        flag: (a_sign * read(a, op.width) + b_sign * read(b, op.width)) * (-1 if is_subtracted else 1)
        for flag, read in (("nsw", signed), ("nuw", unsigned))
    }
    # The flags survive if the new constant fits, or if they were broken whatever x is.
    always_wraps = totals["nuw"] < 0 if x_sign < 0 else totals["nuw"] >> op.width > 0
    holds = {"nsw": fits(totals["nsw"], op.width, True), "nuw": fits(totals["nuw"], op.width, False) or always_wraps}
    shared = _shared_flags(op, outer[0].op)
    flags = overflow_text(shared if all(holds[flag] for flag in shared) else ())
    total = build.constant(totals["nsw"], middle.type)
    if x_sign < 0:
        return build.value(arith.SubI, total, x, overflow_flags=flags)
    return build.value(arith.SubI if is_subtracted else arith.AddI, x, total, overflow_flags=flags)


@canonical.rule(arith.AddI)
def add_negation(op: arith.AddI, build: Builder) -> Value | None:
    """x + y * -1 -> x - y"""
    for x, term in op.operands, op.operands[::-1]:
        if (product := defined_by(term, arith.MulI)) and product.rhs_is(-1):
            return build.value(arith.SubI, x, product.lhs)
    return None


@canonical.rule(arith.SubI)
def subtract_minuend(op: arith.SubI, build: Builder) -> Value | None:
    """(a - b) - a -> 0 - b"""
    inner = defined_by(op.lhs, arith.SubI)
    if inner is None or inner.lhs is not op.rhs or (zero := op.constant(0)) is None:
        return None
    flags = overflow_text(_shared_flags(op, inner))
    return build.value(arith.SubI, build.constant(zero, op.result.type), inner.rhs, overflow_flags=flags)


@canonical.rule(arith.MulI)
def merge_factors(op: arith.MulI, build: Builder) -> Value | None:
    """(x * a) * b -> x * (a * b)"""
    inner, b = defined_by(op.lhs, arith.MulI), op.rhs.constant
    if inner is None or b is None or (a := inner.rhs.constant) is None:
        return None
    factors = unsigned(a, op.width), unsigned(b, op.width)
    flags = overflow_text(flag for flag in _shared_flags(op, inner) if not op.wraps(flag == "nsw", *factors))
    return build.value(arith.MulI, inner.lhs, build.constant(a * b, op.result.type), overflow_flags=flags)


@canonical.rule(arith.AddUIExtended, ExtendedProduct)
def drop_unused_half(op: Op, build: Builder) -> bool:
    """Without its carry or high half, it is a plain sum or product."""
    low, high = op.results
    if high.users:
        return False
    build.replace_values(
        {low: build.value(arith.MulI if isinstance(op, ExtendedProduct) else arith.AddI, *op.operands)}
    )
    build.erase(op)
    return True


@canonical.rule(arith.MulSIExtended)
def extended_product_with_one(op: arith.MulSIExtended, build: Builder) -> list[Value] | None:
    """x * 1 has the halves x and its sign."""
    if op.width == 1 or uniform(op.rhs) != 1:
        return None
    is_negative = build.value(arith.CmpI, op.lhs, build.constant(0, op.lhs.type), predicate="slt")
    return [op.lhs, build.value(arith.ExtSI, is_negative, out=op.lhs.type)]


@canonical.rule(arith.MulF, arith.DivF)
def cancel_negations(op: arith.MulF | arith.DivF, build: Builder) -> Value | None:
    """-x * -y -> x * y"""
    lhs, rhs = defined_by(op.lhs, arith.NegF), defined_by(op.rhs, arith.NegF)
    return build.value(type(op), lhs.operand, rhs.operand, fastmath=op.fastmath) if lhs and rhs else None
