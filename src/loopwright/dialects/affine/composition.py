"""The canonical form of a map with its operands, and composing it with the ops that compute those."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from loopwright.dialects.affine.operands import Inputs
from loopwright.dialects.affine.validity import is_valid_dim, is_valid_symbol
from loopwright.ir.affine import ADD, MUL, AffineExpr, AffineMap, Binary, Const, Dim, Sym, combine, summands
from loopwright.ir.affine_simplify import simplify_map
from loopwright.ir.core import Value
from loopwright.ir.interfaces import Bound

MAX_COMPOSED_SIZE = 400
"""The nodes that composing may give one result. A chain of ops that each use a value twice doubles at every link."""

MAX_COMPOSED_OPS = 256
"""The ops that one call looks through."""


def same_bound(first: Bound, second: Bound) -> bool:
    return first[0] is second[0] and list(first[1]) == list(second[1])


def is_well_formed(expr: AffineExpr) -> bool:
    """Whether no dimension multiplies another or is part of a divisor."""
    return all(
        part.kind == ADD or part.rhs.is_symbolic or (part.kind == MUL and part.lhs.is_symbolic)
        for part in expr.walk()
        if isinstance(part, Binary)
    )


def canonical(bound: Bound) -> Bound:
    """Each operand once, as a symbol if it can be one; constants folded in, and unused operands dropped."""
    map, operands = bound
    if not operands:
        return bound
    used = map.used
    named = [(name, value) for name, value in zip(map.inputs, operands) if name in used]
    is_symbol = {value: is_valid_symbol(value) for _, value in named}
    promoted = [(name, value) for name, value in named if isinstance(name, Dim) and is_symbol[value]]
    demoted = [(n, value) for n, value in named if isinstance(n, Sym) and not is_symbol[value] and is_valid_dim(value)]
    result = _renumber(map, named, promoted, demoted)
    if demoted and not all(is_well_formed(expr) for expr in result[0].results):
        result = _renumber(map, named, promoted, [])
    return result


Named = Sequence[tuple[AffineExpr, Value]]


def _renumber(map: AffineMap, named: Named, promoted: Named, demoted: Named) -> Bound:
    inputs, moved = Inputs(), dict([*promoted, *demoted])
    staying = [(name, value) for name, value in named if name not in moved]
    renamed: dict[AffineExpr, AffineExpr] = {}
    for name, value in (*staying, *promoted, *demoted):
        if value.constant is not None:
            renamed[name] = Const(value.constant)
        else:
            renamed[name] = inputs.dim(value) if isinstance(name, Dim) != (name in moved) else inputs.symbol(value)
    return inputs.bound(result.replace(renamed) for result in map.results)


def compose(bound: Bound) -> Bound:
    """The canonical, simplified map in terms of the values that its `affine.apply` operands are computed from."""
    map, operands = bound
    for _ in range(MAX_COMPOSED_OPS):
        if (inlined := _inline_one(map, operands)) is None:
            break
        map, operands = inlined
    map, operands = canonical((map, operands))
    return simplify_map(map), operands


def simplified(bound: Bound) -> Bound:
    """`compose`, less the operands that cancel."""
    return canonical(compose(bound))


def _inline_one(map: AffineMap, operands: Sequence[Value]) -> Bound | None:
    for position, value in enumerate(operands):
        producer: Any = value.op
        if producer is None:
            continue
        inlined = None
        if producer.name == "affine.apply":
            inlined = _inline_apply(map, operands, position, canonical(producer.bound))
        elif producer.name == "affine.delinearize_index" and value is producer.results[-1]:
            inlined = _undo_delinearization(map, operands, producer)
        if inlined:
            return inlined
    return None


def _inline_apply(map: AffineMap, operands: Sequence[Value], position: int, inner: Bound) -> Bound | None:
    """The map with the operand at `position` replaced by the inner map, whose operands come last of their kind."""
    kept = [value for index, value in enumerate(operands) if index != position]
    dims = map.dims - (position < map.dims)
    shifted = inner[0].shifted(dims, len(kept) - dims)
    names = AffineMap(dims, len(kept) - dims, ()).inputs
    names.insert(position, shifted.results[0])
    results = [result.substitute(names[: map.dims], names[map.dims :]) for result in map.results]
    if any(new.size > max(old.size, MAX_COMPOSED_SIZE) for new, old in zip(results, map.results)):
        return None
    if position >= map.dims and not all(is_well_formed(result) for result in results):
        return None
    inner_dims, inner_symbols = inner[1][: inner[0].dims], inner[1][inner[0].dims :]
    return shifted.with_results(results), [*kept[:dims], *inner_dims, *kept[dims:], *inner_symbols]


def _undo_delinearization(map: AffineMap, operands: Sequence[Value], producer: Any) -> Bound | None:
    """Use the linear index for a sum that multiplies each of its digits by that digit's stride."""
    if producer.dynamic_basis or not set(producer.results) <= set(operands):
        return None
    inputs = Inputs()
    results = inputs.results((map, operands))
    wanted, stride = [], 1
    for digit, extent in zip(reversed(producer.results), reversed(producer.padded_basis)):
        wanted.append((inputs.dims.get(digit) or inputs.symbols[digit]) * stride)
        stride *= extent or 1
    whole = (inputs.symbol if all(term.is_symbolic for term in wanted) else inputs.dim)(producer.linear_index)
    merged = [_merge_summands(result, wanted, whole) for result in results]
    return None if merged == results else canonical(inputs.bound(merged))


def _merge_summands(expr: AffineExpr, wanted: Sequence[AffineExpr], whole: AffineExpr) -> AffineExpr:
    if not isinstance(expr, Binary):
        return expr
    terms = summands(expr)
    if len(terms) > 1 and all(term in terms for term in wanted):
        for term in wanted:
            terms.remove(term)
        return sum(terms, whole)
    lhs, rhs = _merge_summands(expr.lhs, wanted, whole), _merge_summands(expr.rhs, wanted, whole)
    return expr if (lhs, rhs) == (expr.lhs, expr.rhs) else combine(expr.kind, lhs, rhs)


def without_duplicates(bound: Bound) -> Bound:
    return bound[0].with_results(dict.fromkeys(bound[0].results)), bound[1]
