"""The accumulator of a long or in-place reduction lives in the array element that it ends up in."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.linear import variable
from loopwright.analysis.polyhedra import implies, project
from loopwright.analysis.polyhedral import Statement, dependences_between
from loopwright.optimizer import costs
from loopwright.optimizer.expressions import Array, Element, Expr
from loopwright.optimizer.program import Update, only, reference

LONG_REDUCTION = 768  # steps: a shorter one stays in registers from start to end


def accumulate_in_place(updates: list[Update], kept: Sequence[Array]) -> list[Update]:
    for array in dict.fromkeys(target.array for update in updates for target in update.targets):
        users = [update for update in updates if any(access.array is array for access in update.accesses)]
        cells = {access for user in users for access in user.accesses if access.array is array}
        if not array.is_scratch or array in kept or len(cells) > 1 or len(users) < 3:
            continue
        cell, (*writers, last) = cells.pop(), users
        home = last.targets[0]
        if (
            _may_move(cell, writers, last)
            and _pays(cell, writers, home)
            and not _is_occupied(cell, writers, last, updates)
        ):
            table: dict[Expr, Expr] = {cell: home}
            updates = [update.replaced(table.get) if update in users else update for update in updates]
            updates = [update for update in updates if any(target is not value for target, value in update.assignments)]
    return updates


def _may_move(cell: Element, writers: Sequence[Update], last: Update) -> bool:
    """Whether each cell is finally stored, by `last` alone, to an element of its own."""
    home = last.targets[0]
    if len(last.targets) > 1 or home.guard or cell.guard or home.affine is None or home in last.reads:
        return False
    if home.array is cell.array or home.type is not cell.type or cell.linear != tuple(map(variable, last.dims)):
        return False
    for writer in writers:
        if writer.targets != [cell] or writer.dims[: len(last.dims)] != last.dims:
            return False
        shadow = project(writer.constraints, writer.dims[len(last.dims) :])
        if not all(implies(shadow, constraint) for constraint in last.constraints):
            return False
    return bool(last.map(home.affine).is_injective())


def _pays(cell: Element, writers: Sequence[Update], home: Element) -> bool:
    steps = max(costs.instances(writer, set(writer.dims) - cell.variables) for writer in writers)
    return steps > LONG_REDUCTION or any(
        read.array is home.array and read is not home for w in writers for read in w.reads
    )


def _is_occupied(cell: Element, writers: Sequence[Update], last: Update, updates: Sequence[Update]) -> bool:
    """Whether anything touches the element between the accumulator's first store and its last use."""
    home = last.targets[0]
    *begun, ended = (Statement(u.dims, u.constraints, u.time, [reference(home, True)]) for u in (*writers, last))
    for other in updates:
        for touch in only(other, home.array).references:
            rival = Statement(other.dims, other.constraints, other.time, [touch])
            for before in (found for writer in begun for found in dependences_between(writer, rival)):
                if any(
                    not before.pairs.apply_range(after.pairs).is_empty() for after in dependences_between(rival, ended)
                ):
                    return True
    return False
