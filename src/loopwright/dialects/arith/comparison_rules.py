"""Canonicalization of comparisons and selections."""

from __future__ import annotations

import math

from loopwright.dialects import arith, numerics
from loopwright.dialects.arith.base import defined_by
from loopwright.dialects.arith.cast_rules import unextended_operands
from loopwright.dialects.arith.casts import IntegerToFloat
from loopwright.dialects.arith.comparisons import inverted
from loopwright.dialects.arith.integers import fits, negated
from loopwright.dialects.values import uniform
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.rules import canonical
from loopwright.ir.types import I1, IntegerType


@canonical.rule(arith.XOrI)
def negate_comparison(op: arith.XOrI, build: Builder) -> Value | None:
    """not (a < b) -> a >= b"""
    comparison = defined_by(op.lhs, arith.CmpI)
    if comparison is None or op.rhs.constant != 1:
        return None
    return build.value(arith.CmpI, *comparison.operands, predicate=inverted(comparison.predicate))


@canonical.rule(arith.CmpI)
def compare_before_extending(op: arith.CmpI, build: Builder) -> Value | None:
    """ext(a) == ext(b) -> a == b"""
    found = unextended_operands(op) if op.predicate in ("eq", "ne") else None
    return found and build.value(arith.CmpI, *found[1:], predicate=op.predicate)


@canonical.rule(arith.CmpF)
def compare_before_converting(op: arith.CmpF, build: Builder) -> Value | None:
    """sitofp(x) < 4.5 -> x <= 4"""
    cast, bound, relation = defined_by(op.lhs, IntegerToFloat), uniform(op.rhs), op.predicate[1:]
    if cast is None or bound is None or op.result.type is not I1 or math.isnan(bound) or not cast.keeps_order(bound):
        return None
    if relation not in numerics.RELATIONS:
        return build.constant(op.evaluate(0, 0), I1)
    if math.isinf(bound) or not fits(whole := int(bound), cast.width, cast.is_signed):
        return build.constant(op.evaluate(0, bound), I1)
    if whole != bound:
        if relation in ("eq", "ne") or (bound < 0 and not cast.is_signed):
            return build.constant(op.evaluate(0, bound), I1)
        relation = relation[0] + ("e" if op.evaluate(whole, bound) else "t")
    predicate = relation if relation in ("eq", "ne") else "us"[cast.is_signed] + relation
    return build.value(arith.CmpI, cast.input, build.constant(whole, cast.input.type), predicate=predicate)


@canonical.rule(arith.Select)
def skip_repeated_test(op: arith.Select, build: Builder) -> Value | None:
    """c ? (c ? a : b) : d -> c ? a : d"""
    for position in 2, 1:
        inner = defined_by(op.operands[position], arith.Select)
        if inner and inner is not op and inner.condition is op.condition:
            operands = list(op.operands)
            operands[position] = inner.operands[position]
            return build.value(arith.Select, *operands)
    return None


@canonical.rule(arith.Select)
def select_on_negation(op: arith.Select, build: Builder) -> Value | None:
    """!c ? a : b -> c ? b : a"""
    condition = negated(op.condition)
    return condition and build.value(arith.Select, condition, op.false_value, op.true_value)


@canonical.rule(arith.Select)
def select_zero_or_one(op: arith.Select, build: Builder) -> Value | None:
    """c ? 1 : 0 -> extui(c), and c ? 0 : 1 -> extui(!c)"""
    type, choices = op.result.type, (uniform(op.true_value), uniform(op.false_value))
    if choices not in ((1, 0), (0, 1)) or not (isinstance(type, IntegerType) or type is op.condition.type):
        return None
    condition = op.condition
    if choices == (0, 1):
        condition = build.value(arith.XOrI, condition, build.constant(1, condition.type))
    return condition if type is condition.type else build.value(arith.ExtUI, condition, out=type)
