"""Computing maps, sets and mixed-radix indices with `arith` ops."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

from loopwright.dialects import arith
from loopwright.dialects.affine.indices import DelinearizeIndex, Extent, LinearizeIndex
from loopwright.ir.affine import ADD, CEILDIV, FLOORDIV, MOD, MUL, AffineExpr, Binary, Const, Dim, IntegerSet, Sym
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.diagnostics import PassError
from loopwright.ir.interfaces import Bound, Loop
from loopwright.ir.types import I1


def expand(build: Builder, expr: AffineExpr, dims: Sequence[Value], symbols: Sequence[Value] = ()) -> Value:
    """The value of an expression. Quotients and remainders round as in mathematics, not towards zero."""
    if isinstance(expr, Const):
        return build.constant(expr.value)
    if isinstance(expr, (Dim, Sym)):
        return (dims if isinstance(expr, Dim) else symbols)[expr.position]
    assert isinstance(expr, Binary)
    if expr.kind not in (ADD, MUL) and isinstance(expr.rhs, Const) and expr.rhs.value <= 0:
        operation = "modulo" if expr.kind == MOD else "division"
        raise PassError(f"{operation} by non-positive value is not supported", build.loc)
    lhs, rhs = expand(build, expr.lhs, dims, symbols), expand(build, expr.rhs, dims, symbols)
    if expr.kind == ADD:
        return build.value(arith.AddI, lhs, rhs)
    if expr.kind == MUL:
        return build.value(arith.MulI, lhs, rhs, overflow_flags="nsw")
    return {MOD: _modulo, FLOORDIV: _floor_divide, CEILDIV: _ceil_divide}[expr.kind](build, lhs, rhs)


def _modulo(build: Builder, lhs: Value, rhs: Value, zero: Value | None = None, flags: str = "none") -> Value:
    remainder = build.value(arith.RemSI, lhs, rhs)
    is_negative = build.value(arith.CmpI, remainder, zero or build.constant(0), predicate="slt")
    corrected = build.value(arith.AddI, remainder, rhs, overflow_flags=flags)
    return build.value(arith.Select, is_negative, corrected, remainder)


def _floor_divide(build: Builder, lhs: Value, rhs: Value) -> Value:
    """-1 - (-1 - a) / b for a negative `a`"""
    zero, minus_one = build.constant(0), build.constant(-1)
    is_negative = build.value(arith.CmpI, lhs, zero, predicate="slt")
    dividend = build.value(arith.Select, is_negative, build.value(arith.SubI, minus_one, lhs), lhs)
    quotient = build.value(arith.DivSI, dividend, rhs)
    return build.value(arith.Select, is_negative, build.value(arith.SubI, minus_one, quotient), quotient)


def _ceil_divide(build: Builder, lhs: Value, rhs: Value) -> Value:
    """(a - 1) / b + 1 for a positive `a`, and else -(-a / b)"""
    zero, one = build.constant(0), build.constant(1)
    is_small = build.value(arith.CmpI, lhs, zero, predicate="sle")
    negated, decremented = build.value(arith.SubI, zero, lhs), build.value(arith.SubI, lhs, one)
    quotient = build.value(arith.DivSI, build.value(arith.Select, is_small, negated, decremented), rhs)
    negated, incremented = build.value(arith.SubI, zero, quotient), build.value(arith.AddI, quotient, one)
    return build.value(arith.Select, is_small, negated, incremented)


def expand_map(build: Builder, bound: Bound) -> list[Value]:
    map, operands = bound
    return [expand(build, result, operands[: map.dims], operands[map.dims :]) for result in map.results]


def expand_extreme(build: Builder, bound: Bound, is_max: bool) -> Value:
    """The greatest or the least result of a map."""
    kind = arith.MaxSI if is_max else arith.MinSI
    return reduce(lambda best, value: build.value(kind, best, value), expand_map(build, bound))


def expand_condition(build: Builder, condition: IntegerSet, operands: Sequence[Value]) -> Value:
    """Whether the operands are in the set, as an `i1`."""
    zero, holds = build.constant(0), None
    for constraint, is_equality in zip(condition.constraints, condition.equalities):
        value = expand(build, constraint, operands[: condition.dims], operands[condition.dims :])
        test = build.value(arith.CmpI, value, zero, predicate="eq" if is_equality else "sge")
        holds = build.value(arith.AndI, holds, test) if holds else test
    return holds or build.constant(1, I1)


def _strides(build: Builder, basis: Sequence[Extent], flags: str) -> list[Value]:
    """The product of each suffix of the basis, longest first."""
    strides, static, dynamic = [], 1, None
    for extent in reversed(basis):
        if isinstance(extent, int):
            static *= extent
        else:
            dynamic = build.value(arith.MulI, dynamic, extent, overflow_flags=flags) if dynamic else extent
        if dynamic is None:
            strides.append(build.constant(static))
        elif static == 1:
            strides.append(dynamic)
        else:
            strides.append(build.value(arith.MulI, dynamic, build.constant(static), overflow_flags=flags))
    return strides[::-1]


def expand_delinearize(build: Builder, op: DelinearizeIndex) -> list[Value]:
    index = op.linear_index
    if len(op.results) <= 1:
        return [index] * len(op.results)
    strides, zero = _strides(build, op.effective_basis, "nsw, nuw"), build.constant(0)
    digits = [build.value(arith.FloorDivSI, index, strides[0])]
    for outer, inner in pairwise(strides):
        digits.append(build.value(arith.DivSI, _modulo(build, index, outer, zero, "nsw"), inner))
    return [*digits, _modulo(build, index, strides[-1], zero, "nsw")]


def expand_linearize(build: Builder, op: LinearizeIndex) -> Value:
    """The terms that vary in fewer loops are summed first, so that their sum can be hoisted."""
    digits = op.multi_index
    if not digits:
        return build.constant(0)
    strides = _strides(build, op.effective_basis, "nsw, nuw" if op.disjoint else "nsw")
    scaled = [build.value(arith.MulI, digit, stride, overflow_flags="nsw") for digit, stride in zip(digits, strides)]
    terms = sorted(zip(digits, [*scaled, digits[-1]]), key=lambda pair: -_invariant_loops(op, pair[0]))
    return reduce(lambda total, term: build.value(arith.AddI, total, term, overflow_flags="nsw"), (t for _, t in terms))


def _invariant_loops(user: Op, value: Value) -> int:
    return sum(isinstance(loop, Loop) and not value.is_inside(loop) for loop in user.ancestors())
