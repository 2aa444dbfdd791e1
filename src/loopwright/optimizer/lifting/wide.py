"""Arithmetic on 128-bit integers as arithmetic on their 64-bit halves, for which there are vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from loopwright.dialects import arith
from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.types import F64, I1, I64, IntegerType, Type
from loopwright.optimizer import costs
from loopwright.optimizer.expressions import Apply, Array, Element, Expr, apply, constant, constant_of, nodes, select
from loopwright.optimizer.program import Assignment, Update

_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_EXTREMA = {"arith.minsi": "slt", "arith.maxsi": "sgt", "arith.minui": "ult", "arith.maxui": "ugt"}
_BITWISE = ("arith.andi", "arith.ori", "arith.xori")
_SHIFTS = ("arith.shli", "arith.shrui", "arith.shrsi")
UNDERESTIMATE = 1 - 2.0**-49  # outweighs the roundings in an estimate of a quotient


class Halves(NamedTuple):
    low: Expr
    high: Expr


class _Unsplittable(Exception):
    """An op has no form on halves."""


def split_wide_integers(updates: list[Update], kept: Sequence[Array]) -> list[Update]:
    """All of them or, if one op has no such form or one update no loop for the lanes, none."""
    wide = [update for update in updates if any(_is_wide(e.type) for e in nodes([*update.inputs, *update.targets]))]
    spread = (any(costs.extent(u, dim) >= 8 for dim in u.dims if dim in u.targets[0].variables) for u in wide)
    if not wide or not all(spread):
        return updates
    splitter = _Splitter(kept)
    try:
        return [
            update.changed(assignments=splitter.assignments(update)) if update in wide else update for update in updates
        ]
    except _Unsplittable:
        return updates


def _is_wide(type: Type) -> bool:
    return isinstance(type, IntegerType) and type.width == 128


class _Splitter:
    def __init__(self, kept: Sequence[Array]) -> None:
        self._kept = kept
        self._arrays: dict[Array, list[Array]] = {}

    def assignments(self, update: Update) -> list[Assignment]:
        new: dict[Expr, tuple[Expr, ...]] = {}
        for expr in nodes([*update.inputs, *update.targets]):
            new[expr] = self._parts(expr, [new[operand] for operand in expr.operands])
        pairs = (pair for target, value in update.assignments for pair in zip(new[target], new[value]))
        return [(target, value) for target, value in pairs if isinstance(target, Element)]

    def _parts(self, expr: Expr, operands: Sequence[tuple[Expr, ...]]) -> tuple[Expr, ...]:
        """The halves of a wide value, or the new form of another."""
        if not _is_wide(expr.type) and all(len(operand) == 1 for operand in operands):
            return (expr.rebuilt([operand[0] for operand in operands], {}),)
        if isinstance(expr, Element) and expr.array.is_scratch and expr.array not in self._kept:
            arrays = self._arrays.setdefault(expr.array, [Array(I64, expr.array.origin) for _ in range(2)])
            moved = expr.rebuilt([operand[0] for operand in operands], {})
            return tuple(Element(array, moved.subscripts, moved.guard) for array in arrays)
        if (value := constant_of(expr)) is not None:
            return constant(value, I64), constant(value >> 64, I64)
        if not expr.operands and not isinstance(expr, Element):
            high = apply("arith.shrui", expr.type, expr, constant(64, expr.type))
            return tuple(apply("arith.trunci", I64, part) for part in (expr, high))
        if not isinstance(expr, Apply):
            raise _Unsplittable
        return _operate(expr, operands)


def _operate(expr: Apply, operands: Sequence[tuple[Expr, ...]]) -> tuple[Expr, ...]:
    name, first = expr.kind.name, operands[0][0]
    if (
        name in ("arith.extui", "arith.extsi")
        and _is_wide(expr.type)
        and isinstance(first.type, IntegerType)
        and first.type.width <= 64
    ):
        low = first if first.type is I64 else apply(name, I64, first)
        return low, _sign(low) if name == "arith.extsi" else constant(0, I64)
    if name == "arith.trunci" and isinstance(expr.type, IntegerType) and expr.type.width <= 64:
        return (first if expr.type is I64 else apply(name, expr.type, first),)
    if name == "arith.select":
        return tuple(select(first, *arms) for arms in zip(*operands[1:]))
    if len(operands) != 2 or any(len(operand) != 2 for operand in operands):
        raise _Unsplittable
    lhs, rhs = (Halves(*operand) for operand in operands)
    if name in _BITWISE:
        return tuple(apply(name, I64, a, b) for a, b in zip(lhs, rhs))
    if name in _SHIFTS and (amount := constant_of(expr.operands[1])) is not None and 0 < amount < 128:
        return _shift(name, lhs, amount)
    if isinstance(predicate := dict(expr.attrs).get("predicate"), IntegerAttr):
        return (_compare(_PREDICATES[predicate.value], lhs, rhs),)
    if name in _EXTREMA:
        return tuple(select(_compare(_EXTREMA[name], lhs, rhs), *arms) for arms in zip(lhs, rhs))
    if name == "arith.remui" and constant_of(rhs.high) == 0:
        return _remainder(lhs, rhs.low), rhs.high
    if name == "arith.remsi" and (rhs.high is _sign(rhs.low) or constant_of(rhs.high) == 0):
        size = apply("math.absi", I64, rhs.low) if constant_of(rhs.high) is None else rhs.low
        negative = _test("slt", lhs.high, constant(0, I64))
        return _negated(negative, Halves(_remainder(_negated(negative, lhs), size), constant(0, I64)))
    if name not in _ARITHMETIC:
        raise _Unsplittable
    return _ARITHMETIC[name](lhs, rhs)


def _op(name: str, lhs: Expr, rhs: Expr | int) -> Expr:
    rhs = constant(rhs, I64) if isinstance(rhs, int) else rhs
    if constant_of(rhs) == 0 and name != "andi":
        return rhs if name == "muli" else lhs
    return apply(f"arith.{name}", I64, lhs, rhs)


def _sign(value: Expr) -> Expr:
    return _op("shrsi", value, 63)


def _test(predicate: str, lhs: Expr, rhs: Expr) -> Expr:
    return apply("arith.cmpi", I1, lhs, rhs, predicate=predicate)


def _carry(lhs: Expr, rhs: Expr) -> Expr:
    return apply("arith.extui", I64, _test("ult", lhs, rhs))


def _add(lhs: Halves, rhs: Halves) -> Halves:
    low = _op("addi", lhs.low, rhs.low)
    return Halves(low, _op("addi", _op("addi", lhs.high, rhs.high), _carry(low, rhs.low)))


def _subtract(lhs: Halves, rhs: Halves) -> Halves:
    return Halves(_op("subi", lhs.low, rhs.low), _op("subi", _op("subi", lhs.high, rhs.high), _carry(lhs.low, rhs.low)))


def _multiply(lhs: Halves, rhs: Halves) -> Halves:
    low, high = (Apply(arith.MulUIExtended, (lhs.low, rhs.low), (I64, I64), (), position) for position in range(2))
    return Halves(low, _op("addi", _op("addi", high, _op("muli", lhs.low, rhs.high)), _op("muli", rhs.low, lhs.high)))


_ARITHMETIC = {"arith.addi": _add, "arith.subi": _subtract, "arith.muli": _multiply}


def _negated(condition: Expr, value: Halves) -> Halves:
    negative = _subtract(Halves(constant(0, I64), constant(0, I64)), value)
    return Halves(*(select(condition, *arms) for arms in zip(negative, value)))


def _shift(name: str, value: Halves, amount: int) -> Halves:
    kind, zero = name.removeprefix("arith."), constant(0, I64)
    if amount >= 64 and kind == "shli":
        return Halves(zero, _op(kind, value.low, amount - 64))
    if amount >= 64:
        return Halves(_op(kind, value.high, amount - 64), _sign(value.high) if kind == "shrsi" else zero)
    if kind == "shli":
        high = _op("ori", _op(kind, value.high, amount), _op("shrui", value.low, 64 - amount))
        return Halves(_op(kind, value.low, amount), high)
    low = _op("ori", _op("shrui", value.low, amount), _op("shli", value.high, 64 - amount))
    return Halves(low, _op(kind, value.high, amount))


def _compare(predicate: str, lhs: Halves, rhs: Halves) -> Expr:
    """The high halves decide unless they are equal; then the low ones do, as unsigned numbers."""
    unsigned = predicate.replace("s", "u")
    return select(
        _test("eq", lhs.high, rhs.high), _test(unsigned, lhs.low, rhs.low), _test(predicate, lhs.high, rhs.high)
    )


def _remainder(dividend: Halves, divisor: Expr) -> Expr:
    """Each step takes off a quotient that is estimated in floating point, and is never too large.

    One step leaves 17 bits of a 64-bit quotient, and two leave one. The high half goes first, so that it has no more.
    """

    def real(number: Expr) -> Expr:
        return apply("arith.uitofp", F64, number)

    def quotient(number: Expr) -> Expr:
        reciprocal = apply("arith.divf", F64, constant(UNDERESTIMATE, F64), real(_op("maxui", divisor, 1)))
        return apply("arith.fptoui", I64, apply("arith.mulf", F64, number, reciprocal))

    high, zero = dividend.high, constant(0, I64)
    for _ in range(2):
        high = _op("subi", high, _op("muli", quotient(real(high)), divisor))
    rest = Halves(dividend.low, _op("minui", high, _op("subi", high, divisor)))
    for bits in 64, 32:
        whole = apply(
            "arith.addf", F64, apply("arith.mulf", F64, real(rest.high), constant(2.0**64, F64)), real(rest.low)
        )
        part = Halves(_op("andi", quotient(whole), (1 << bits) - 1), zero)
        rest = _subtract(rest, _multiply(part, Halves(divisor, zero)))
    return select(_compare("uge", rest, Halves(divisor, zero)), _op("subi", rest.low, divisor), rest.low)
