"""A contraction of small integers takes two steps at once: x86 multiplies pairs of 16 bits and adds the products."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from loopwright.analysis.linear import variable
from loopwright.analysis.polyhedra import is_feasible
from loopwright.ir.types import I32, IntegerType
from loopwright.optimizer import costs
from loopwright.optimizer.expressions import Apply, Expr, PairProducts, apply, constant, constant_of, rewrite
from loopwright.optimizer.program import Update

FEWEST_USES = 8  # of each operand, to repay the pairing


def in_pairs(updates: Sequence[Update]) -> list[Update]:
    users = Counter(dim for update in updates for dim in update.dims)
    return [part for update in updates for part in _paired(update, [dim for dim in update.dims if users[dim] == 1])]


def _paired(update: Update, own_dims: Sequence[str]) -> list[Update]:
    """The update for the steps that have a partner and, if one may be left over, for that."""
    target, value = update.assignments[0]
    if (
        update.combiner != "arith.addi"
        or target.type is not I32
        or target not in value.operands
        or not _is(value, "addi")
    ):
        return [update]
    product = next(operand for operand in value.operands if operand is not target)
    if not _is(product, "muli") or not all(map(_fits_a_half, product.operands)):
        return [update]
    first, second = (factor.variables & {*update.dims} for factor in product.operands)
    uses = (costs.instances(update, own & target.variables) for own in (first - second, second - first))
    steps = [dim for dim in reversed(own_dims) if dim in first & second - target.variables]
    step = max(steps, key=lambda dim: costs.extent(update, dim), default="")
    bounds = sorted((bound for bound in update.constraints if bound.uses([step])), key=lambda bound: bound[step])
    if min(uses) < FEWEST_USES or any(read.array is target.array for read in update.reads if read is not target):
        return [update]
    if [bound[step] for bound in bounds] != [-1, 1] or any(bound.without(step).uses(update.dims) for bound in bounds):
        return [update]
    even, odd = ({step: variable(step) * 2 - bounds[1].without(step) + turn} for turn in range(2))
    pairs = (_pair(rewrite([factor], even)[0], rewrite([factor], odd)[0]) for factor in product.operands)
    total = apply("arith.addi", I32, target, Apply(PairProducts, pairs, [I32]))
    single, partnered = update.substituted(even).changed(dims=update.dims, time=update.time), bounds[0].substitute(odd)
    parts = single.where(partnered).changed(assignments=[(target, total)]), single.where(partnered.negation)
    return [part for part in parts if is_feasible(part.constraints)]


def _is(expr: Expr, name: str) -> bool:
    return isinstance(expr, Apply) and expr.kind.name == f"arith.{name}"


def _size(expr: Expr) -> int:
    """A limit `n` such that `-n <= value < n`."""
    if (value := constant_of(expr)) is not None:
        return abs(value) + 1
    if (_is(expr, "extsi") or _is(expr, "extui")) and isinstance(narrow := expr.operands[0].type, IntegerType):
        return 1 << narrow.width - _is(expr, "extsi")
    if (_is(expr, "addi") or _is(expr, "subi")) and expr.depth < 8:
        return sum(map(_size, expr.operands))
    return 1 << 31


def _fits_a_half(expr: Expr) -> bool:
    return _size(expr) <= 1 << 15


def _pair(low: Expr, high: Expr) -> Expr:
    shifted = apply("arith.shli", I32, high, constant(16, I32))
    return apply("arith.ori", I32, apply("arith.andi", I32, low, constant(0xFFFF, I32)), shifted)
