"""Canonicalization of `index` ops."""

from __future__ import annotations

from loopwright.dialects.arith.base import defined_by
from loopwright.dialects.index.ops import Associative, Cmp, Constant, Sub
from loopwright.dialects.values import uniform
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.rules import canonical


@canonical.rule(Associative)
def merge_constants(op: Associative, build: Builder) -> Value | None:
    """(x op a) op b -> x op (a op b)"""
    inner, b = defined_by(op.lhs, type(op)), uniform(op.rhs)
    if inner is None or b is None or (a := uniform(inner.rhs)) is None:
        return None
    merged = op.portable_result(a, b)
    return None if merged is None else build.value(type(op), inner.lhs, build.value(Constant, value=merged))


@canonical.rule(Cmp)
def compare_difference(op: Cmp, build: Builder) -> Value | None:
    """x - y == 0 -> x == y. No order can be tested so, as the difference may wrap."""
    for side, zero in op.operands, op.operands[::-1]:
        if op.pred in ("eq", "ne") and zero.constant == 0 and (difference := defined_by(side, Sub)):
            return build.value(Cmp, *difference.operands[:: 1 if side is op.lhs else -1], pred=op.pred)
    return None
