"""An access under a condition is made without it, where it is in bounds either way."""

from __future__ import annotations

from collections.abc import Callable

from loopwright.analysis.linear import Linear, number, variable
from loopwright.analysis.polyhedra import implies, project
from loopwright.ir.types import DYNAMIC
from loopwright.optimizer.expressions import Array, Element, Expr, Hazard, Holds, nodes, select
from loopwright.optimizer.lifting.segments import plainly_apart
from loopwright.optimizer.program import Update

Sizes = Callable[[Array, int], Linear | None]
"""The parameter for a dynamic size of an array, if there can be one."""


def speculate_loads(update: Update, sizes: Sizes) -> Update:
    safe: dict[Expr, Expr] = {
        read: Element(read.array, read.subscripts)
        for read in update.reads
        if read.guard and read not in update.targets and not read.array.is_scratch and _secure(update, read, sizes)
    }
    return update.replaced(safe.get) if safe else update


def select_stores(update: Update, sizes: Sizes) -> Update:
    """What is updated under a condition is stored in every iteration, so that it can stay in a register or a buffer."""
    plain = {target: Element(target.array, target.subscripts) for target in update.targets if target.guard}
    updated = [target for target, old in plain.items() if target in update.reads or old in update.reads]
    guards = {target.guard for target in updated}
    assignments = []
    for target, value in update.assignments:
        alone = sum(not plainly_apart(target, other) for other in update.targets) == 1
        held = target.guard in guards and plain[target].variables.isdisjoint(update.dims[-1:])
        if target.guard and alone and (held or target in updated) and _secure(update, target, sizes):
            assignments.append((plain[target], select(target.guard, value, plain[target])))
        else:
            assignments.append((target, value))
    unguarded: dict[Expr, Expr] = {old: new for old, (new, _) in zip(update.targets, assignments) if old is not new}
    return update.changed(assignments=assignments).replaced(unguarded.get) if unguarded else update


def with_subscripts_in_bounds(update: Update) -> Update:
    """In a local buffer, a subscript that only parameters make up is not negative, or the program is undefined."""
    certain = (a for a in update.accesses if a.array.shape and a.array.is_scratch and not a.guard)
    facts = [index for access in certain for index in access.linear if index and index.terms and not index.floors]
    facts = [index for index in facts if not index.uses(update.dims) and not implies(update.constraints, index)]
    return update.where(*facts) if facts else update


def _secure(update: Update, access: Element, sizes: Sizes) -> bool:
    """Whether it is in bounds without its guard, if need be after a test of the dynamic sizes that this arranges.

    Each subscript must stay below a static size, or at most that of an access that is always made.
    """
    array, hazards = access.array, list[Hazard]()
    certain = [other for other in update.accesses if other.array is array and not other.guard]
    tested = {name for test in nodes(access.operands) if isinstance(test, Holds) for name in test.variables}
    for position, index in enumerate(access.linear):
        size = array.shape[position] if array.shape else DYNAMIC
        limits = [None if size == DYNAMIC else number(size - 1), *(other.linear[position] for other in certain)]
        if index is None or not implies(update.constraints, index):
            return False
        if any(limit and implies(update.constraints, limit - index) for limit in limits):
            continue
        likely = size == DYNAMIC and any(index == variable(dim) for dim in update.dims if dim not in tested)
        if not likely or (limit := sizes(array, position)) is None:
            return False
        if not implies(update.constraints, limit - 1 - index):
            hazards.append(project((*update.constraints, index - limit), update.dims))
    array.hazards += tuple(hazards)
    return True
