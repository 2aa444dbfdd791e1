"""Freeing updates from the way their temporaries were stored: expansion, and forward substitution."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.linear import Linear, variable
from loopwright.analysis.polyhedra import constraints_of
from loopwright.analysis.polyhedral import dependences, dependences_between, exposed_instances
from loopwright.optimizer.costs import operation_cost
from loopwright.optimizer.expressions import Array, Element, Expr, elements_in, nodes, rewrite
from loopwright.optimizer.program import Update, only, reads_only_own_writes, reference

CHEAP = 2  # operations that may be recomputed any number of times


def expand_arrays(updates: list[Update], kept: Sequence[Array]) -> list[Update]:
    """Give each iteration of a loop its own copy of the arrays that it fills before it reads them.

    Values that something after the loop may read, which for the `kept` arrays is always so, are still stored.
    """
    for array in dict.fromkeys(target.array for update in updates for target in update.targets):
        users = [update for update in updates if any(access.array is array for access in update.accesses)]
        if any(access.affine is None for user in users for access in user.accesses if access.array is array):
            continue
        webs = _webs(users, array, 0)
        complete = sum(len(web) for web, _ in webs) == len(users) and array.is_scratch and array not in kept
        for web, depth in webs:
            if renamed := _expand(web, array, depth, complete):
                updates = [new for update in updates for new in renamed.get(update, [update])]
    return updates


def _webs(users: Sequence[Update], array: Array, depth: int) -> list[tuple[list[Update], int]]:
    """The deepest loops whose iterations each read only their own writes: their updates, and their depth."""
    loops: dict[Linear, list[Update]] = {}
    for user in users:
        if len(user.dims) > depth:
            loops.setdefault(user.time[2 * depth], []).append(user)
    found = []
    for group in loops.values():
        inner = _webs(group, array, depth + 1)
        if sum(len(web) for web, _ in inner) == len(group):
            found += inner
        elif any(read.array is array for user in group for read in user.reads) and reads_only_own_writes(
            [user.changed(dims=user.dims[depth + 1 :]) for user in group], array
        ):
            found.append((group, depth + 1))
        else:
            found += inner
    return found


def _expand(web: Sequence[Update], array: Array, depth: int, complete: bool) -> dict[Update, list[Update]]:
    accesses = [access for update in web for access in update.accesses if access.array is array]
    missing = [dim for dim in web[0].dims[:depth] if not any(dim in access.variables for access in accesses)]
    if not missing and not complete:
        return {}
    copy = Array(array.element, array.origin)

    def rename(expr: Expr) -> Expr | None:
        if isinstance(expr, Element) and expr.array is array:
            guard = expr.guard and rewrite([expr.guard], {}, rename)[0]
            return Element(copy, [*map(variable, missing), *expr.subscripts], guard)
        return None

    renamed = {update: [update.replaced(rename)] for update in web}
    writers = {update: only(update, array, writes=True) for update in web}
    overwrites = [] if complete else dependences(list(writers.values()))
    for update in () if complete else web:
        targets = [target for target in update.targets if target.array is array]
        if len(targets) > 1 or any(target.guard for target in targets):
            return {}
        final = update.domain
        for dependence in overwrites:
            final = final.subtract(dependence.pairs.domain()) if dependence.source is writers[update] else final
        for piece in final.coalesce().make_disjoint().get_basic_sets() if targets else ():
            if piece.remove_divs() != piece or any(c.floors for c in update.constraints):
                return {}
            after = [*update.time, update.time[-1]]
            saved = [(targets[0], rename(targets[0]) or targets[0])]
            renamed[update].append(Update(update.dims, constraints_of(piece, update.dims), after, saved, update.origin))
    for update, (new, *saves) in renamed.items():
        if saves:  # the store comes just after the update
            renamed[update][0] = new.changed(time=[*new.time, new.time[-1] - 1])
    return renamed


def substitute_temporaries(updates: list[Update], kept: Sequence[Array]) -> list[Update]:
    """Compute scratch values where they are used, if that adds next to no work; drop those that are never used."""
    for array in dict.fromkeys(target.array for update in updates for target in update.targets):
        if not array.is_scratch or array in kept:
            continue
        writes = [(update, pair) for update in updates for pair in update.assignments if pair[0].array is array]
        readers = [update for update in updates if any(read.array is array for read in update.reads)]
        changed = _substitute(*writes[0], readers, updates) if len(writes) == 1 else None
        if changed is None and readers:
            continue
        updates = [(changed or {}).get(update, update) for update in updates]
        remaining = [
            (update, [pair for pair in update.assignments if pair[0].array is not array]) for update in updates
        ]
        updates = [
            u if len(rest) == len(u.assignments) else u.changed(assignments=rest) for u, rest in remaining if rest
        ]
    return updates


def _solve(dims: Sequence[str], written: Sequence[Linear], read: Sequence[Linear]) -> dict[str, Linear] | None:
    """The instance of a writer that stores the element read, if each of its dims is one of its subscripts."""
    values: dict[str, Linear] = {}
    for mine, theirs in zip(written, read):
        used = [dim for dim in dims if mine.uses([dim])]
        if len(used) == 1 and abs(mine[used[0]]) == 1 and not mine.floors:
            values.setdefault(used[0], (theirs - mine.without(used[0])) * mine[used[0]])
    return values if len(values) == len(dims) else None


def _substitute(
    writer: Update, assignment: tuple[Element, Expr], readers: Sequence[Update], updates: Sequence[Update]
) -> dict[Update, Update] | None:
    target, value = assignment
    uses = [(reader, read) for reader in readers for read in reader.reads if read.array is target.array]
    loads = elements_in([value])
    once = len(uses) == 1 and len(writer.assignments) == 1 and set(uses[0][0].dims) <= uses[0][1].variables
    once = once and all(len(index.variables) <= 1 for index in uses[0][1].subscripts)
    if target.guard or target.affine is None or writer in readers or value.depth > 60:
        return None
    if not once and (sum(map(operation_cost, nodes([value]))) > CHEAP or len(loads) > 1):
        return None
    replacements: dict[Update, dict[Expr, Expr]] = {reader: {} for reader in readers}
    for reader, read in uses:
        instance = (
            _solve(writer.dims, target.affine, read.affine) if read.affine is not None and not read.guard else None
        )
        if instance is None or reader.assignments[0][1].depth > 60:
            return None
        if not exposed_instances(reader, reference(read, False), list(dependences_between(writer, reader))).is_empty():
            return None
        if any(_overwritten(load, writer, instance, reader, updates) for load in loads):
            return None
        replacements[reader][read] = rewrite([value], instance)[0]
    return {reader: reader.replaced(table.get) for reader, table in replacements.items()}


def _overwritten(
    load: Element, writer: Update, instance: dict[str, Linear], reader: Update, updates: Sequence[Update]
) -> bool:
    """Whether what `writer` loads may change before the instance of `reader` that needs its result."""
    early, late = only(writer, load.array, writes=False), only(reader, load.array, writes=False)
    early.references = [reference(load, False)]
    late.references = [reference(moved, False) for moved in elements_in(rewrite([load], instance))[-1:]]
    source = reader.map([instance[dim] for dim in writer.dims]).reverse()
    for other in updates:
        if any(target.array is load.array for target in other.targets):
            if other is writer:
                return True
            for before in dependences_between(early, other):
                for after in dependences_between(other, late):
                    if not before.pairs.apply_range(after.pairs).intersect(source).is_empty():
                        return True
    return False
