"""Where the accumulator of a reduction lives."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.linear import number, variable
from loopwright.analysis.polyhedra import implies, project
from loopwright.analysis.polyhedral import Statement, dependences_between
from loopwright.optimizer import costs
from loopwright.optimizer.expressions import Array, Element, Expr, apply, constant
from loopwright.optimizer.program import Assignment, Update, identity, only, reference

LONG_REDUCTION = 768  # steps: a shorter one stays in registers from start to end
LATEST = 1 << 20  # a moment after all that the lifter gives out


def accumulate_in_place(updates: list[Update], kept: Sequence[Array]) -> list[Update]:
    """That of a long or in-place reduction moves to the array element that it ends up in."""
    for array in dict.fromkeys(target.array for update in updates for target in update.targets):
        users = [update for update in updates if any(access.array is array for access in update.accesses)]
        cells = {access for user in users for access in user.accesses if access.array is array}
        if not array.is_scratch or array in kept or len(cells) > 1 or len(users) < 3:
            continue
        cell, (*writers, last) = cells.pop(), users
        home = last.targets[0]
        if _may_move(cell, writers, last) and _pays(cell, writers, home) and not _is_occupied(writers, last, updates):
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


def _is_occupied(writers: Sequence[Update], last: Update, updates: Sequence[Update]) -> bool:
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


def with_partial_results(updates: list[Update]) -> list[Update]:
    """A total that an update keeps beside its other stores is kept for each row, so that it ties no rows together."""
    for update in [update for update in updates if len(update.assignments) > 1 and len(update.dims) > 1]:
        pair = next((pair for pair in update.assignments if _is_total(update, pair, updates)), None)
        if pair and update.projects_exactly(update.dims[-1:]):
            position = updates.index(update)
            updates = [*updates[:position], *_row_by_row(update, pair), *updates[position + 1 :]]
    return updates


def _is_total(update: Update, assignment: Assignment, updates: Sequence[Update]) -> bool:
    total, row = assignment[0], update.dims[-2]
    rest = update.changed(assignments=[pair for pair in update.assignments if pair is not assignment])
    neighbours = [rest, *(other for other in updates if other is not update and row in other.dims)]
    return (
        total.affine is not None
        and total.variables.isdisjoint(update.dims[-2:])
        and variable(row) in update.time
        and identity(update.changed(assignments=[assignment]).combiner, total.type) is not None
        and not any(access.array is total.array for other in neighbours for access in other.accesses)
    )


def _row_by_row(update: Update, assignment: Assignment) -> list[Update]:
    total, rows = assignment[0], update.dims[:-1]
    combiner = update.changed(assignments=[assignment]).combiner
    start = identity(combiner, total.type)
    assert combiner and start is not None
    part = Element(Array(total.type, update.origin), map(variable, rows))
    shadow, time = (
        project(update.constraints, update.dims[-1:]),
        update.time[: update.time.index(variable(rows[-1])) + 1],
    )
    first = constant(start, total.type)
    before, after = (
        update.changed(dims=rows, constraints=shadow, time=[*time, number(moment)], assignments=[pair])
        for moment, pair in ((-1, (part, first)), (LATEST, (total, apply(combiner, total.type, total, part))))
    )
    return [before, update.replaced(lambda expr: part if expr is total else None), after]
