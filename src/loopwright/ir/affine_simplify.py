"""Simplifying an expression to a sum with each term once, in the order in which MLIR prints it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from math import gcd

from loopwright.ir.affine import (
    ADD,
    FLOORDIV,
    MOD,
    MUL,
    AffineExpr,
    AffineMap,
    Binary,
    Const,
    Dim,
    Sym,
    combine,
    fits,
)
from loopwright.ir.affine_polynomials import Variables

Terms = dict[AffineExpr, int]
"""The nonzero coefficient of each dimension, symbol, quotient or product, and of `ONE`."""

ONE = Const(1)


class _CannotFlatten(Exception):
    """The expression divides by a constant that is not positive, or a coefficient overflows."""


class _Flattener:
    def __init__(self) -> None:
        self.compounds: dict[AffineExpr, int] = {}  # the quotients and products, numbered as they are met

    def flatten(self, expr: AffineExpr) -> Terms:
        if isinstance(expr, Const):
            return {ONE: expr.value} if expr.value else {}
        if not isinstance(expr, Binary):
            return {expr: 1}
        lhs, rhs = self.flatten(expr.lhs), self.flatten(expr.rhs)
        if expr.kind == ADD:
            return _add_terms(lhs, rhs)
        if not rhs.keys() <= {ONE}:
            return self._compound(combine(expr.kind, self.rebuild(lhs), self.rebuild(rhs)))
        number = rhs.get(ONE, 0)
        if expr.kind == MUL:
            return _add_terms({}, lhs, number)
        if number <= 0:
            raise _CannotFlatten
        if expr.kind == MOD:
            return _add_terms(lhs, self._quotient(FLOORDIV, lhs, number), -number)
        return self._quotient(expr.kind, lhs, number)

    def _quotient(self, kind: str, dividend: Terms, divisor: int) -> Terms:
        common = gcd(divisor, *dividend.values())
        reduced = {term: coefficient // common for term, coefficient in dividend.items()}
        return reduced if common == divisor else self._compound(combine(kind, self.rebuild(reduced), divisor // common))

    def _compound(self, expr: AffineExpr) -> Terms:
        if isinstance(expr, Const):
            return self.flatten(expr)
        self.compounds.setdefault(expr, len(self.compounds))
        return {expr: 1}

    def _rank(self, term: AffineExpr) -> tuple[int, int]:
        if isinstance(term, (Dim, Sym)):
            return isinstance(term, Sym), term.position
        return (3, 0) if term is ONE else (2, self.compounds[term])

    def rebuild(self, terms: Terms) -> AffineExpr:
        """Dimensions, symbols, compound terms and last the constant."""
        return _sum(sorted(terms, key=self._rank), terms)

    def rebuild_semi_affine(self, terms: Terms) -> AffineExpr:
        """Each dimension or symbol, with the simple products and quotients that start with it; then the rest."""

        def rank(term: AffineExpr) -> tuple[int, ...]:
            first, second = (term.lhs, term.rhs) if isinstance(term, Binary) else (term, None)
            kind, number = self._rank(term)
            if not isinstance(first, (Dim, Sym)) or isinstance(second, Binary):
                return 1, kind, number
            if isinstance(first, Sym):
                return 0, first.position, 3, kind, number
            if isinstance(second, Sym):
                return 0, first.position, 2, second.position, number
            return 0, first.position, second is not None, -number

        return _sum(sorted(terms, key=rank), terms)


def _add_terms(total: Terms, terms: Terms, factor: int = 1) -> Terms:
    """Add to `total` in place."""
    for term, coefficient in terms.items():
        total[term] = total.get(term, 0) + coefficient * factor
        if not fits(total[term]):
            raise _CannotFlatten
        if not total[term]:
            del total[term]
    return total


def _sum(order: Iterable[AffineExpr], terms: Terms) -> AffineExpr:
    return sum((term * terms[term] for term in order), Const(0))


def _without_factor(expr: AffineExpr, symbol: AffineExpr, rounding: str | None) -> AffineExpr | None:
    """The expression divided by a symbol, if that shows in its form. The quotient may be rounded as given."""
    if not isinstance(expr, Binary):
        return ONE if expr is symbol else expr if expr is Const(0) else None
    if expr.kind == MUL:
        if lhs := _without_factor(expr.lhs, symbol, None):
            return lhs * expr.rhs
        rhs = _without_factor(expr.rhs, symbol, None)
        return rhs and expr.lhs * rhs
    if expr.kind in (ADD, MOD):
        lhs, rhs = _without_factor(expr.lhs, symbol, None), _without_factor(expr.rhs, symbol, None)
        return lhs and rhs and combine(expr.kind, lhs, rhs)
    lhs = _without_factor(expr.lhs, symbol, rounding) if expr.kind == rounding else None
    return lhs and combine(expr.kind, lhs, expr.rhs)


def _cancel_divisors(expr: AffineExpr) -> AffineExpr:
    """Carry out the divisions by non-constants that leave no remainder."""
    if not isinstance(expr, Binary):
        return expr
    kind, lhs, rhs = expr.kind, _cancel_divisors(expr.lhs), _cancel_divisors(expr.rhs)
    expr = combine(kind, lhs, rhs)
    if kind == MOD and Variables().read(expr).constant == 0:
        return Const(0)
    if kind not in (ADD, MUL, MOD) and isinstance(rhs, Sym):
        return _without_factor(lhs, rhs, kind) or expr
    return expr


@lru_cache(maxsize=4096)
def simplify(expr: AffineExpr) -> AffineExpr:
    """An expression with the same value wherever this one is defined."""
    is_pure = expr.is_pure
    if not is_pure:
        constant = Variables().read(expr).constant
        if constant is not None and fits(constant):
            return Const(constant)
        expr = _cancel_divisors(expr)
    flattener = _Flattener()
    try:
        terms = flattener.flatten(expr)
    except _CannotFlatten:
        return expr
    plain = flattener.rebuild(terms)
    return plain if is_pure or plain is expr or expr.is_pure else flattener.rebuild_semi_affine(terms)


def simplify_map(map: AffineMap) -> AffineMap:
    return map.with_results(simplify(result) for result in map.results)


def linear_terms(expr: AffineExpr) -> Terms | None:
    """The coefficients, if the expression is a plain sum of multiples of dimensions, symbols and `ONE`."""
    try:
        terms = _Flattener().flatten(expr)
    except _CannotFlatten:
        return None
    return None if any(isinstance(term, Binary) for term in terms) else terms
