"""The code for affine expressions, and for division that rounds up or down."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from loopwright.execution.native.codegen.code import Code, Reg, long
from loopwright.execution.native.codegen.emitter import Emitter
from loopwright.ir.affine import ADD, CEILDIV, FLOORDIV, MUL, AffineExpr, AffineMap, Binary, Const, Dim, Sym, apply
from loopwright.ir.interfaces import Access, Bound


def floor_divide(code: Code, lhs: Reg, rhs: Reg) -> Reg:
    divisor = rhs.known
    if divisor is None or divisor <= 0:
        return _rounded_quotient(code, lhs, rhs, upward=False)
    if divisor.bit_count() == 1:
        return code.binary("ashr", lhs, divisor.bit_length() - 1)
    sign = code.binary("ashr", lhs, lhs.kind.width - 1)
    return code.binary("xor", code.binary("udiv", code.binary("xor", lhs, sign), rhs), sign)


def ceil_divide(code: Code, lhs: Reg, rhs: Reg) -> Reg:
    return _rounded_quotient(code, lhs, rhs, upward=True)


def _rounded_quotient(code: Code, lhs: Reg, rhs: Reg, upward: bool) -> Reg:
    quotient, remainder = code.binary("sdiv", lhs, rhs), code.binary("srem", lhs, rhs)
    on_that_side = code.compare("sge" if upward else "slt", code.binary("xor", remainder, rhs), 0)
    moves = code.binary("and", code.compare("ne", remainder, 0), on_that_side)
    return code.binary("add" if upward else "sub", quotient, code.resize(moves, lhs.kind.width, False))


def combine(code: Code, kind: str, lhs: Reg, rhs: Reg) -> Reg:
    """One affine operation."""
    if kind == ADD:
        return code.add(lhs, rhs)
    if kind == MUL:
        return code.multiply(lhs, rhs)
    divisor = max(rhs.known or 0, 0)
    if divisor and lhs.known is not None:
        return long(apply(kind, lhs.known, divisor))
    if kind == CEILDIV:
        return floor_divide(code, code.add(lhs, divisor - 1), rhs) if divisor else ceil_divide(code, lhs, rhs)
    if kind == FLOORDIV:
        return floor_divide(code, lhs, rhs)
    if divisor.bit_count() == 1:
        return code.binary("and", lhs, divisor - 1)
    return code.binary("sub", lhs, code.binary("mul", floor_divide(code, lhs, rhs), rhs))


def apply_map(code: Code, map: AffineMap, operands: Sequence[Reg]) -> list[Reg]:
    done: dict[AffineExpr, Reg] = {}
    stack = list(map.results)
    while stack:
        expr = stack.pop()
        if expr in done:
            continue
        if isinstance(expr, Const):
            done[expr] = long(expr.value)
        elif isinstance(expr, (Dim, Sym)):
            done[expr] = operands[expr.position + map.dims * isinstance(expr, Sym)]
        else:
            assert isinstance(expr, Binary)
            if expr.lhs in done and expr.rhs in done:
                done[expr] = combine(code, expr.kind, done[expr.lhs], done[expr.rhs])
            else:
                stack += [expr, expr.rhs, expr.lhs]
    return [done[result] for result in map.results]


def evaluate(emitter: Emitter, bound: Bound) -> list[Reg]:
    return apply_map(emitter.code, bound[0], emitter.each(bound[1]))


def extreme(emitter: Emitter, intrinsic: str, bound: Bound) -> Reg:
    """The `smin` or `smax` of a map's results."""
    return reduce(lambda a, b: emitter.code.intrinsic(intrinsic, a, b), evaluate(emitter, bound))


def address_of(emitter: Emitter, op: Access, inside: bool = True) -> Reg:
    subscripts = evaluate(emitter, op.subscripts())
    return emitter.buffer(op.buffer).address(emitter.code, op.buffer_type.element, subscripts, inside)
