"""Freeing updates from the way their temporaries were stored: expansion, and forward substitution."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.linear import Linear, number, variable
from loopwright.analysis.polyhedra import constraints_of
from loopwright.analysis.polyhedral import dependences_between, exposed_instances
from loopwright.ir.remarks import Remarks
from loopwright.optimizer.costs import footprints, operation_cost
from loopwright.optimizer.expressions import Array, Element, Expr, elements_in, nodes, rewrite
from loopwright.optimizer.program import Update, only, reads_only_own_writes, reference, source_of

CHEAP = 2  # operations that may be recomputed any number of times


def expand_arrays(updates: list[Update], kept: Sequence[Array], largest: int) -> list[Update]:
    """Give each iteration of a loop its own copy of the arrays that it fills before it reads them.

    A copy has at most `largest` bytes. Values that anything else may read, as it may those of the `kept` arrays,
    are still stored.
    """
    for array in dict.fromkeys(target.array for update in updates for target in update.targets):
        users = [update for update in updates if any(access.array is array for access in update.accesses)]
        if any(access.affine is None for user in users for access in user.accesses if access.array is array):
            continue
        webs = [(web, depth) for web, depth in _webs(users, array, 0) if _size(web, array, depth) <= largest]
        covered = sum(len(web) for web, _ in webs) == len(users)
        renamed: dict[Update, list[Update]] = {}
        for web, depth in webs:
            if covered and array.is_scratch and array not in kept:
                renamed |= _expand(web, array, range(depth), None)
            elif covered:  # only what is there at the very end matters
                renamed |= _expand(web, array, range(depth), users)
            else:
                renamed |= _expand(web, array, range(depth - 1, depth), web)
        updates = [new for update in updates for new in renamed.get(update, [update])]
    return updates


def _size(web: Sequence[Update], array: Array, depth: int) -> int:
    return footprints(update.changed(dims=update.dims[depth:]) for update in web)[array]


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


def _expand(
    web: Sequence[Update], array: Array, depths: range, rivals: Sequence[Update] | None
) -> dict[Update, list[Update]]:
    """Copies along the loops at `depths`. A store that no rival overwrites within them also goes to the array."""
    accesses = [access for update in web for access in update.accesses if access.array is array]
    missing = [web[0].dims[k] for k in depths if not any(web[0].dims[k] in access.variables for access in accesses)]
    if not missing and rivals is not None:
        return {}
    copy = Array(array.element, array.origin)
    outer = web[0].dims[: depths.start]

    def rename(expr: Expr) -> Expr | None:
        if isinstance(expr, Element) and expr.array is array:
            guard = expr.guard and rewrite([expr.guard], {}, rename)[0]
            return Element(copy, [*map(variable, (*outer, *missing)), *expr.subscripts], guard)
        return None

    renamed: dict[Update, list[Update]] = {}
    for update in web:
        targets = [target for target in update.targets if target.array is array and rivals is not None]
        finals = _final_instances(update, targets, rivals or (), depths.start)
        if finals is None:
            return {}
        new = update.replaced(rename)
        saved = [(target, rename(target) or target) for target in targets]
        renamed[update] = [
            new.changed(time=[*update.time, number(0)]) if finals else new,
            *(
                Update(update.dims, final, [*update.time, number(1)], saved, update.origin, update.hints)
                for final in finals
            ),
        ]
    return renamed


def _final_instances(
    update: Update, targets: Sequence[Element], rivals: Sequence[Update], depth: int
) -> list[list[Linear]] | None:
    """Where a store is the last to its element, in one iteration of the outer loops; None if that is not simple."""
    if not targets:
        return []
    if len(targets) > 1 or any(t.guard for rival in rivals for t in rival.targets if t.array is targets[0].array):
        return None
    writer, *others = (only(u.changed(dims=u.dims[depth:]), targets[0].array, writes=True) for u in (update, *rivals))
    final = writer.domain
    for dependence in (found for other in others for found in dependences_between(writer, other)):
        final = final.subtract(dependence.pairs.domain())
    pieces = final.coalesce().make_disjoint().get_basic_sets()
    if any(piece.remove_divs() != piece for piece in pieces):
        return None
    return [constraints_of(piece, writer.dims) for piece in pieces]


def substitute_temporaries(updates: list[Update], kept: Sequence[Array], remarks: Remarks) -> list[Update]:
    """Compute scratch values where they are used, if that adds next to no work; drop those that are never used."""
    for array in dict.fromkeys(target.array for update in updates for target in update.targets):
        if not array.is_scratch or array in kept:
            continue
        writes = [(update, pair) for update in updates for pair in update.assignments if pair[0].array is array]
        readers = [update for update in updates if any(read.array is array for read in update.reads)]
        changed = _substitute(*writes[0], readers, updates) if len(writes) == 1 else None
        if changed is None and readers:
            continue
        for reader in changed or ():
            if reader.origin is not writes[0][0].origin:
                remarks.passed(
                    "fuse", reader.origin, "values are computed where they are used", **source_of(writes[0][0])
                )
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


def _reads_once(reader: Update, read: Element) -> bool:
    plain = all(index and len(index.variables) <= 1 and not index.floors for index in read.linear)
    return plain and set(reader.dims) <= read.variables


def _substitute(
    writer: Update, assignment: tuple[Element, Expr], readers: Sequence[Update], updates: Sequence[Update]
) -> dict[Update, Update] | None:
    target, value = assignment
    uses = [(reader, read) for reader in readers for read in reader.reads if read.array is target.array]
    loads = elements_in([value])
    cheap = sum(map(operation_cost, nodes([value]))) <= CHEAP
    if len(uses) == 1:
        free = len(writer.assignments) == 1 and _reads_once(*uses[0])
    else:  # in the branches of a condition, say
        free = cheap and all(
            len(reader.constraints) > len(writer.constraints) and _reads_once(reader, read) for reader, read in uses
        )
    if target.guard or target.affine is None or writer in readers or value.depth > 60:
        return None
    if not free and not (cheap and len(loads) <= 1):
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
