"""Canonicalization of casts. A round trip goes only if its middle type loses nothing."""

from __future__ import annotations

from loopwright.dialects import arith
from loopwright.dialects.arith.base import defined_by, width_of
from loopwright.dialects.arith.casts import Extension, IndexConversion, IntegerToFloat, element_of
from loopwright.dialects.arith.integers import IntegerBinary
from loopwright.dialects.values import uniform
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.rules import canonical


def unextended_operands(op: Op) -> tuple[type[Extension], Value, Value] | None:
    """The kind of extension that made both operands from one type, and what it extended."""
    lhs, rhs = (defined_by(operand, Extension) for operand in op.operands)
    if lhs and rhs and type(lhs) is type(rhs) and lhs.input.type is rhs.input.type:
        return type(lhs), lhs.input, rhs.input
    return None


@canonical.rule(arith.AndI, arith.OrI, arith.XOrI)
def extend_after_bitwise(op: IntegerBinary, build: Builder) -> Value | None:
    """ext(a) & ext(b) -> ext(a & b)"""
    found = unextended_operands(op)
    return found and build.value(found[0], build.value(type(op), *found[1:]), out=op.result.type)


@canonical.rule(arith.ExtSI)
def sign_extend_zero_extension(op: arith.ExtSI, build: Builder) -> Value | None:
    """extsi(extui(x)) -> extui(x)"""
    inner = defined_by(op.input, arith.ExtUI)
    return build.value(arith.ExtUI, inner.input, out=op.out.type) if inner else None


@canonical.rule(arith.TruncI)
def truncate_extension(op: arith.TruncI, build: Builder) -> Value | None:
    """trunci(ext(x)) -> ext(x), if that is still wider than x."""
    inner = defined_by(op.input, Extension)
    if inner is None or inner.width >= width_of(op.out.type):
        return None
    return build.value(type(inner), inner.input, out=op.out.type)


@canonical.rule(arith.TruncI)
def truncate_signed_shift(op: arith.TruncI, build: Builder) -> Value | None:
    """trunci(x >>s n) -> trunci(x >>u n), if exactly the n copies of the sign are cut off."""
    shift = defined_by(op.input, arith.ShRSI)
    if shift is None or uniform(shift.rhs) != op.width - width_of(op.out.type):
        return None
    return build.value(
        arith.TruncI, build.value(arith.ShRUI, *shift.operands, is_exact=shift.is_exact), out=op.out.type
    )


@canonical.rule(arith.TruncF)
def truncate_converted_integer(op: arith.TruncF, build: Builder) -> Value | None:
    """truncf(sitofp(x)) -> sitofp(x), if the first conversion is exact, as otherwise x is rounded twice."""
    inner = defined_by(op.input, IntegerToFloat)
    if inner is None or op.roundingmode is not None or not inner.is_exact:
        return None
    return build.value(type(inner), inner.input, out=op.out.type)


@canonical.rule(IndexConversion)
def cancel_index_casts(op: IndexConversion, build: Builder) -> Value | None:
    """index_cast(index_cast(x)) -> x"""
    inner = defined_by(op.input, type(op))
    if inner is None or inner.input.type is not op.out.type:
        return None
    return inner.input if width_of(element_of(op.input.type)) >= width_of(element_of(op.out.type)) else None


@canonical.rule(IndexConversion)
def index_cast_of_extension(op: IndexConversion, build: Builder) -> Value | None:
    """index_cast(extsi(x)) -> index_cast(x), and likewise for unsigned."""
    inner = defined_by(op.input, arith.ExtSI if isinstance(op, arith.IndexCast) else arith.ExtUI)
    return build.value(type(op), inner.operands[0], out=op.out.type) if inner else None


@canonical.rule(arith.Bitcast)
def merge_bitcasts(op: arith.Bitcast, build: Builder) -> Value | None:
    """bitcast(bitcast(x)) -> bitcast(x)"""
    inner = defined_by(op.input, arith.Bitcast)
    return build.value(arith.Bitcast, inner.input, out=op.out.type) if inner else None
