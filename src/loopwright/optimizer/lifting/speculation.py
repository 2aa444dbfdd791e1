"""An access under a condition is made without it, where it is in bounds either way."""

from __future__ import annotations

from loopwright.analysis.linear import Linear, number
from loopwright.analysis.polyhedra import implies
from loopwright.ir.types import DYNAMIC
from loopwright.optimizer.expressions import Element, Expr, elements_in, select
from loopwright.optimizer.lifting.segments import plainly_apart
from loopwright.optimizer.program import Update


def speculate_loads(update: Update) -> Update:
    safe: dict[Expr, Expr] = {
        read: Element(read.array, read.subscripts)
        for read in update.reads
        if read.guard and read not in update.targets and not read.array.is_scratch and _is_in_bounds(update, read)
    }
    return update.replaced(safe.get) if safe else update


def select_records(update: Update) -> Update:
    """`if x < best: best = x; place = i` stores in every iteration, so that both can stay in registers."""
    plain = {target: Element(target.array, target.subscripts) for target in update.targets if target.guard}
    records = {target.guard for target, old in plain.items() if target.guard and old in elements_in([target.guard])}
    assignments = []
    for target, value in update.assignments:
        alone = sum(not plainly_apart(target, other) for other in update.targets) == 1
        held = target.guard in records and plain[target].variables.isdisjoint(update.dims[-1:])
        if target.guard and alone and held and _is_in_bounds(update, target):
            assignments.append((plain[target], select(target.guard, value, plain[target])))
        else:
            assignments.append((target, value))
    return update.changed(assignments=assignments) if records else update


def _is_in_bounds(update: Update, read: Element) -> bool:
    """Each subscript must stay below a static size, or at most that of an access that is always made."""
    certain = [access for access in update.accesses if access.array is read.array and not access.guard]
    for position, index in enumerate(read.linear):
        size = read.array.shape[position] if read.array.shape else DYNAMIC
        limits: list[Linear | None] = [
            None if size == DYNAMIC else number(size - 1),
            *(a.linear[position] for a in certain),
        ]
        if index is None or not implies(update.constraints, index):
            return False
        if not any(limit and implies(update.constraints, limit - index) for limit in limits):
            return False
    return True
