"""Undoing a tiling that the program came with, whose tile counters would otherwise look like reductions."""

from __future__ import annotations

from loopwright.analysis.linear import number, variable
from loopwright.analysis.ordering import keeps_order
from loopwright.analysis.polyhedra import constraints_of, make_set
from loopwright.analysis.polyhedral import Statement, dependences
from loopwright.optimizer.program import Update


def untile(updates: list[Update]) -> list[Update]:
    """The updates without their tile counters, if the order that this leaves keeps every dependence."""
    plain = {update: _without_tile_counters(update) for update in updates}
    if all(new is old for old, new in plain.items()):
        return updates
    times: dict[Statement, Update] = dict(plain.items())
    return list(plain.values()) if keeps_order(dependences(updates), lambda old: times[old].time) else updates


def tile_counters(update: Update) -> list[str]:
    """The dims that nothing computed depends on, if their values follow from the other dims."""
    used = frozenset().union(*(expr.variables for expr in (*update.inputs, *update.targets)))
    counters = [dim for dim in update.dims if dim not in used and any(abs(c[dim]) > 1 for c in update.constraints)]
    rest = [variable(dim) for dim in update.dims if dim not in counters]
    return counters if counters and update.map(rest).is_injective() else []


def _without_tile_counters(update: Update) -> Update:
    if not (counters := tile_counters(update)):
        return update
    rest = [dim for dim in update.dims if dim not in counters]
    points = update.map(list(map(variable, rest)))
    hull = constraints_of(points.range().remove_divs().simple_hull(), rest)
    if not make_set(rest, hull).is_subset(points.range()):
        return update
    zeros = dict.fromkeys(counters, number(0))
    return update.changed(dims=rest, constraints=hull, time=[moment.substitute(zeros) for moment in update.time])
