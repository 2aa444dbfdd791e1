"""Simplifying a map from the constant bounds and steps of the loops whose counters are its operands."""

from __future__ import annotations

from math import gcd, inf
from typing import Any

from loopwright.dialects.affine.validity import loop_of
from loopwright.ir.affine import ADD, CEILDIV, FLOORDIV, MOD, MUL, AffineExpr, Binary, Const, apply, combine
from loopwright.ir.affine_simplify import simplify
from loopwright.ir.interfaces import Bound

Interval = tuple[float, float]
"""The least and the greatest value: integers, or infinite."""

_ANY: Interval = (-inf, inf)


class _Counters:
    """What is known of each input of a map."""

    def __init__(self, bound: Bound) -> None:
        self.intervals: dict[AffineExpr, Interval] = {}
        self.divisors: dict[AffineExpr, int] = {}
        for name, value in zip(bound[0].inputs, bound[1]):
            loop: Any = loop_of(value)
            if loop is None or loop.name != "affine.for":
                continue
            self.divisors[name] = gcd(loop.step, *(start.divisor for start in loop.lower_bound_map.results))
            first, end = loop.lower_bound_map.single_constant, loop.upper_bound_map.single_constant
            if first is not None and end is not None:
                end -= (end - first - 1) % loop.step
            if first is None or end is None or first < end:
                self.intervals[name] = (-inf if first is None else first, inf if end is None else end - 1)

    def interval(self, expr: AffineExpr) -> Interval:
        if isinstance(expr, Const):
            return expr.value, expr.value
        if not isinstance(expr, Binary):
            return self.intervals.get(expr, _ANY)
        low, high = self.interval(expr.lhs)
        if expr.kind == ADD:
            other = self.interval(expr.rhs)
            return low + other[0], high + other[1]
        if not isinstance(expr.rhs, Const) or not (number := expr.rhs.value):
            return _ANY
        if expr.kind == MUL:
            return min(low * number, high * number), max(low * number, high * number)
        if number < 0:
            return _ANY
        if expr.kind != MOD:
            return _divide(expr.kind, low, number), _divide(expr.kind, high, number)
        wraps = _divide(FLOORDIV, low, number) != _divide(FLOORDIV, high, number)
        return (0, number - 1) if wraps else (low % number, high % number)

    def divisor(self, expr: AffineExpr) -> int:
        return self.divisors.get(expr, expr.divisor)

    def tighten(self, expr: AffineExpr) -> AffineExpr:
        if not isinstance(expr, Binary):
            return expr
        expr = combine(expr.kind, self.tighten(expr.lhs), self.tighten(expr.rhs))
        if isinstance(expr, Binary) and expr.kind not in (ADD, MUL) and isinstance(expr.rhs, Const):
            return (self._tighten_division(expr.kind, expr.lhs, expr.rhs.value) if expr.rhs.value > 0 else None) or expr
        return expr

    def _tighten_division(self, kind: str, dividend: AffineExpr, divisor: int) -> AffineExpr | None:
        low, high = self.interval(simplify(dividend))
        if kind == MOD and low >= 0 and high < divisor:
            return dividend
        if kind == MOD and self.divisor(dividend) % divisor == 0:
            return Const(0)
        if kind != MOD and (quotient := _divide(kind, low, divisor)) == _divide(kind, high, divisor):
            return Const(int(quotient))
        if kind == CEILDIV or not isinstance(dividend, Binary) or dividend.kind != ADD:
            return None
        for multiple, rest in (dividend.lhs, dividend.rhs), (dividend.rhs, dividend.lhs):
            unit, (low, high) = self.divisor(multiple), self.interval(rest)
            if low < 0 or high >= unit:
                continue
            if kind == FLOORDIV and divisor % unit == 0:
                return multiple // divisor
            if kind == MOD and unit % divisor == 0:
                return rest % divisor
        return None


def _divide(kind: str, limit: float, divisor: int) -> float:
    return apply(kind, limit, divisor) if isinstance(limit, int) else limit


def tighten_divisions(bound: Bound) -> Bound:
    """Drop the divisions and remainders that the loops' ranges decide."""
    map, operands = bound
    if not operands:
        return bound
    counters = _Counters(bound)
    return map.with_results(counters.tighten(result) for result in map.results), operands


def prune_extremes(bound: Bound, is_max: bool) -> Bound:
    """Drop the results that can never be the only greatest (or least) one."""
    map, operands = bound
    counters, sign = _Counters(bound), 1 if is_max else -1
    intervals = [counters.interval(simplify(result * sign)) for result in map.results]
    kept = list(range(len(intervals)))
    for position in reversed(range(len(intervals))):
        if any(other != position and intervals[other][0] >= intervals[position][1] for other in kept):
            kept.remove(position)
    results = (Const(int(intervals[k][0]) * sign) if len(set(intervals[k])) == 1 else map.results[k] for k in kept)
    return map.with_results(results), operands
