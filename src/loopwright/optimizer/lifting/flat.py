"""A flat array that is indexed as `i * n + j` is read as one with rows of length `n`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import gcd, prod

from loopwright.analysis.indexing import Indexing
from loopwright.analysis.linear import Linear, number, variable
from loopwright.analysis.polyhedra import implies, is_feasible, project, value_range
from loopwright.dialects.memref.common import ranked
from loopwright.ir.core import Value
from loopwright.ir.types import DYNAMIC, IndexType, IntegerType, Type
from loopwright.optimizer.expressions import (
    Apply,
    Array,
    Element,
    Expr,
    Hazard,
    Holds,
    Index,
    Invariant,
    constant_of,
    nodes,
    rewrite,
)
from loopwright.optimizer.program import LONGEST_FLAT_ARRAY, Update

SHORTEST_ROW = 16  # of a constant length
MOST_TERMS = 16
_CASTS = ("arith.index_cast", "arith.extsi", "arith.trunci")

Polynomial = dict[tuple[Linear, ...], Linear]
"""A sum of terms, each the product of some expressions of the parameters (the key) and one of the loop counters."""
Use = tuple[Update, Element]


def split_flat_arrays(updates: list[Update], indexing: Indexing) -> list[Update]:
    flat = dict.fromkeys(a.array for update in updates for a in update.accesses if len(a.array.shape) == 1)
    for position, array in enumerate(flat):
        uses = [(update, access) for update in updates for access in update.accesses if access.array is array]
        dense = not array.buffer or ranked(array.buffer).layout is None
        if not dense or array.shape[0] >= LONGEST_FLAT_ARRAY or (rows := _rows(uses, indexing)) is None:
            continue
        lengths, subscripts = rows
        static = array.shape[0] != DYNAMIC and not any(length.terms for length in lengths)
        count = number(array.shape[0] // prod(n.constant for n in lengths)) if static else variable(f"rows{position}")
        sizes = (count, *lengths)
        first = 0 if array.buffer else 1  # scratch gets as many rows as it needs
        found = [hazard for use in uses for hazard in _hazards(use, subscripts[use][first:], sizes[first:])]
        if not found or (all(found) and any(length.terms for length in lengths)):  # linear subscripts do without rows
            shape = tuple(DYNAMIC if size.terms else size.constant for size in sizes)
            view = replace(array, sizes=sizes, shape=shape, hazards=tuple(found))
            updates = [_reindexed(update, view, subscripts) for update in updates]
    return updates


def _reindexed(update: Update, view: Array, subscripts: dict[Use, list[Linear]]) -> Update:
    def change(expr: Expr) -> Expr | None:
        if isinstance(expr, Element) and (update, expr) in subscripts:
            return Element(view, subscripts[update, expr], expr.guard and rewrite([expr.guard], {}, change)[0])
        return None

    return update.replaced(change)


def _rows(uses: Sequence[Use], indexing: Indexing) -> tuple[list[Linear], dict[Use, list[Linear]]] | None:
    """The sizes of all dimensions but the first, and each access's subscripts; None if there is just one."""
    rests = {use: rest for use in uses if (rest := _polynomial(use[1].subscripts[0], use[0], indexing))}
    if len(rests) < len(uses):
        return None
    lengths: list[Linear] = []
    subscripts: dict[Use, list[Linear]] = {use: [] for use in uses}
    while length := _row_length(rests):
        lengths.insert(0, length)
        for use in uses:
            if (parts := _divided(rests[use], length, _domain(use))) is None:
                return None
            rests[use] = parts[0]
            subscripts[use].insert(0, parts[1])
    for use in uses:
        if (first := _linear(rests[use])) is None:
            return None
        subscripts[use].insert(0, first)
    return (lengths, subscripts) if lengths else None


def _is_wide(type: Type) -> bool:
    return isinstance(type, (IntegerType, IndexType)) and type.width >= 32


def _polynomial(index: Expr, update: Update, indexing: Indexing) -> Polynomial | None:
    known: dict[Expr, Polynomial] = {}
    for expr in nodes([index]):
        operands = [known[operand] for operand in expr.operands]
        name = expr.kind.name if isinstance(expr, Apply) and _is_wide(expr.type) else ""
        if isinstance(expr, Index):
            known[expr] = {(): expr.linear} if expr.linear.uses(update.dims) else _monomial([expr.linear])
        elif isinstance(expr, Invariant) and (factors := _factors(expr.value, indexing)):
            known[expr] = _monomial(factors)
        elif name and (value := constant_of(expr)) is not None:
            known[expr] = {(): number(value)}
        elif name in _CASTS:
            known[expr] = operands[0]
        elif name in ("arith.addi", "arith.subi"):
            sign = 1 if name == "arith.addi" else -1
            known[expr] = _sum([*operands[0].items(), *((key, term * sign) for key, term in operands[1].items())])
        elif name == "arith.muli" and (product := _product(*operands) or _product(*operands[::-1])):
            known[expr] = product
        if len(known.get(expr, ())) not in range(1, MOST_TERMS):
            return None
    return known[index]


def _factors(value: Value, indexing: Indexing, depth: int = 0) -> list[Linear]:
    """A value from before the loops as a product; empty if it is no integer of at least 32 bits."""
    op = value.op
    if op and depth < 6 and op.name in ("arith.muli", *_CASTS) and _is_wide(op.operands[0].type):
        return [factor for operand in op.operands for factor in _factors(operand, indexing, depth + 1)]
    return [linear] if _is_wide(value.type) and (linear := indexing.value(value)) else []


def _monomial(factors: Sequence[Linear]) -> Polynomial:
    scale = prod(factor.constant for factor in factors if not factor.terms)
    return {tuple(sorted((factor for factor in factors if factor.terms), key=str)): number(scale)}


def _sum(terms: Sequence[tuple[tuple[Linear, ...], Linear]]) -> Polynomial:
    total: Polynomial = {}
    for key, term in terms:
        total[key] = total.get(key, number(0)) + term
    return total


def _product(moving: Polynomial, fixed: Polynomial) -> Polynomial | None:
    if any(scale.terms for scale in fixed.values()):
        return None
    pairs = ((key + more, term * scale.constant) for key, term in moving.items() for more, scale in fixed.items())
    return _sum([(tuple(sorted(key, key=str)), term) for key, term in pairs])


def _linear(polynomial: Polynomial) -> Linear | None:
    total = number(0)
    for key, term in polynomial.items():
        if len(key) > 1 or (key and term.terms):
            return None
        total += key[0] * term.constant if key else term
    return total


def _content(terms: Sequence[Linear]) -> int:
    return gcd(*(factor for term in terms for factor in (*term.terms.values(), term.constant)))


def _row_length(rests: dict[Use, Polynomial]) -> Linear | None:
    """The least stride of a loop counter, apart from small constants."""
    plain = [(use[0], rest[()]) for use, rest in rests.items() if () in rest]
    strides = {abs(term[dim]) for update, term in plain for dim in update.dims}
    if (least := min((stride for stride in strides if stride >= SHORTEST_ROW), default=0)) and strides & {1, 2, 3, 4}:
        return number(least)
    moving = [(key, term) for rest in rests.values() for key, term in rest.items() if key and term.terms]
    if not moving:
        return None
    factor = min((key for key, _ in moving), key=len)[0]
    return factor * _content([term for key, term in moving if factor in key])


def _divided(polynomial: Polynomial, length: Linear, domain: tuple[Linear, ...]) -> tuple[Polynomial, Linear] | None:
    """A quotient, and a remainder that stays within a row if that can be shown."""
    quotient, left = [], []
    for key, term in polynomial.items():
        scale = next(
            (s for factor in key if (s := _content([length]) // _content([factor])) and factor * s == length), 0
        )
        if scale and _content([term]) % scale == 0:
            factors = list(key)
            factors.remove(length // scale)
            quotient.append((tuple(factors), term // scale))
        elif not length.terms:
            whole = {atom: factor for atom, factor in term.terms.items() if factor % length.constant == 0}
            part = Linear(whole, term.constant * (term.constant % length.constant == 0))
            quotient.append((key, part // length.constant))
            left += [(key, term - part)] * (term != part)
        else:
            left.append((key, term))
    if (rest := _linear(_sum(left))) is None:
        return None
    least = None if length.terms else value_range(domain, rest)[0]
    shifts = (0, 1, -1, 2, -2) if least is None else (least // length.constant,)
    fitting = (k for k in shifts if implies(domain, rest - length * k) and implies(domain, length * (k + 1) - rest - 1))
    shift = next(fitting, 0)
    return _sum([*quotient, ((), number(shift))]), rest - length * shift


def _domain(use: Use) -> tuple[Linear, ...]:
    update, access = use
    return (*update.constraints, *(access.guard.constraints if isinstance(access.guard, Holds) else ()))


def _hazards(use: Use, subscripts: Sequence[Linear], sizes: Sequence[Linear]) -> list[Hazard]:
    faults = [(*_domain(use), fault) for index, size in zip(subscripts, sizes) for fault in (-index - 1, index - size)]
    return [project(fault, use[0].dims) for fault in faults if is_feasible(fault)]
