"""Canonicalization of `complex` ops."""

from __future__ import annotations

from loopwright.dialects import arith
from loopwright.dialects.arith.base import defined_by
from loopwright.dialects.complex.ops import Bitcast, Create, Im, Neg, Re
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.rules import canonical
from loopwright.ir.types import ComplexType


@canonical.rule(Bitcast, arith.Bitcast)
def merge_bitcasts(op: Op, build: Builder) -> Value | None:
    """Two bitcasts, of which one is complex, are one."""
    inner, target = op.operands[0].op, op.results[0].type
    if not isinstance(inner, (Bitcast, arith.Bitcast)) or Bitcast not in (type(op), type(inner)):
        return None
    source = inner.operands[0]
    if source.type is target:
        return source
    complex_ends = isinstance(source.type, ComplexType) + isinstance(target, ComplexType)
    if complex_ends == 1:
        return build.value(Bitcast, source, result=target)
    return None if complex_ends else build.value(arith.Bitcast, source, out=target)


@canonical.rule(Re, Im)
def part_of_negation(op: Re | Im, build: Builder) -> Value | None:
    """re(-create(a, b)) -> -a"""
    negation = defined_by(op.complex, Neg)
    made = defined_by(negation.complex, Create) if negation else None
    return build.value(arith.NegF, made.real if isinstance(op, Re) else made.imaginary) if made else None
