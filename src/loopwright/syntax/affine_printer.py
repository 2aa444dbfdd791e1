"""The text of affine expressions, maps and sets."""

from __future__ import annotations

from collections.abc import Callable

from loopwright.ir.affine import ADD, MUL, AffineExpr, AffineMap, Binary, Const, Dim, IntegerSet, Sym

Namer = Callable[[int], str]


def expression_text(expr: AffineExpr, dim: Namer = "d{}".format, symbol: Namer = "s{}".format) -> str:
    """The text of an expression, given that of each dimension and symbol by position."""
    pieces: list[str] = []
    pending: list[str | AffineExpr] = [expr]
    while pending:
        item = pending.pop()
        if isinstance(item, Binary):
            pending += reversed(_spell(item))
        elif isinstance(item, Dim):
            pieces.append(dim(item.position))
        elif isinstance(item, Sym):
            pieces.append(symbol(item.position))
        else:
            pieces.append(str(item.value if isinstance(item, Const) else item))
    return "".join(pieces)


def _tight(expr: AffineExpr) -> list[str | AffineExpr]:
    return ["(", expr, ")"] if isinstance(expr, Binary) else [expr]


def _spell(expr: Binary) -> list[str | AffineExpr]:
    """One level of an expression. Negative coefficients are shown as subtraction."""
    lhs, rhs = expr.lhs, expr.rhs
    if expr.kind == MUL and rhs is Const(-1):
        return ["-", *_tight(lhs)]
    if expr.kind != ADD:
        return [*_tight(lhs), f" {expr.kind} ", *_tight(rhs)]
    if isinstance(rhs, Binary) and rhs.kind == MUL and isinstance(rhs.rhs, Const) and rhs.rhs.value < 0:
        if rhs.rhs.value < -1:
            return [lhs, " - ", *_tight(rhs.lhs), f" * {-rhs.rhs.value}"]
        is_sum = isinstance(rhs.lhs, Binary) and rhs.lhs.kind == ADD
        return [lhs, " - ", *(_tight(rhs.lhs) if is_sum else [rhs.lhs])]
    if isinstance(rhs, Const) and rhs.value < 0:
        return [lhs, f" - {-rhs.value}"]
    return [lhs, " + ", rhs]


def _names(dims: int, symbols: int) -> str:
    text = f"({', '.join(f'd{position}' for position in range(dims))})"
    return f"{text}[{', '.join(f's{position}' for position in range(symbols))}]" if symbols else text


def map_text(affine_map: AffineMap) -> str:
    return f"{_names(affine_map.dims, affine_map.symbols)} -> ({', '.join(map(expression_text, affine_map.results))})"


def set_text(points: IntegerSet) -> str:
    constraints = (
        f"{expression_text(side)} {'==' if equal else '>='} 0"
        for side, equal in zip(points.constraints, points.equalities)
    )
    return f"{_names(points.dims, points.symbols)} : ({', '.join(constraints)})"
