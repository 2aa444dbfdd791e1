"""Spellings of one computation brought to one form."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.ir.affine import ADD, MUL, AffineExpr, AffineMap, Binary, Const, Dim, Sym
from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.types import INDEX
from loopwright.optimizer.expressions import Apply, Expr, apply, constant

# What `select(cmpi(a, b), a, b)` is, by the number of the predicate; with its arms swapped it is the other one.
_SIGNED, _UNSIGNED = ("arith.minsi", "arith.maxsi"), ("arith.minui", "arith.maxui")
_EXTREMA = {2: _SIGNED, 3: _SIGNED, 4: _SIGNED[::-1], 5: _SIGNED[::-1]}
_EXTREMA |= {6: _UNSIGNED, 7: _UNSIGNED, 8: _UNSIGNED[::-1], 9: _UNSIGNED[::-1]}


def normal_form(expr: Expr) -> Expr:
    """An integer select between the two sides of its comparison is a minimum or a maximum, which may be regrouped."""
    if isinstance(expr, Apply) and expr.kind.name == "arith.select":
        test, *arms = expr.operands
        if isinstance(test, Apply) and test.kind.name == "arith.cmpi" and set(arms) == set(test.operands):
            predicate = dict(test.attrs)["predicate"]
            if isinstance(predicate, IntegerAttr) and predicate.value in _EXTREMA:
                return apply(_EXTREMA[predicate.value][arms[0] is not test.operands[0]], expr.type, *test.operands)
    if isinstance(expr, Apply) and expr.kind.name in ("arith.addi", "arith.subi", "arith.muli"):
        return apply(expr.kind.name, expr.type, *expr.operands)  # without overflow flags: regrouped, it may wrap
    if isinstance(expr, Apply) and expr.kind.name == "affine.apply":
        map = dict(expr.attrs)["map"]
        return (arithmetic(map, map.results[0], expr.operands) if isinstance(map, AffineMap) else None) or expr
    return expr


def arithmetic(map: AffineMap, result: AffineExpr, operands: Sequence[Expr]) -> Expr | None:
    """A result of a map as `arith` ops, if it only adds and multiplies."""
    if isinstance(result, Const):
        return constant(result.value, INDEX)
    if isinstance(result, (Dim, Sym)):
        return operands[result.position + (map.dims if isinstance(result, Sym) else 0)]
    assert isinstance(result, Binary)
    name = {ADD: "arith.addi", MUL: "arith.muli"}.get(result.kind)
    lhs, rhs = (arithmetic(map, side, operands) for side in (result.lhs, result.rhs))
    return apply(name, INDEX, lhs, rhs) if name and lhs and rhs else None
