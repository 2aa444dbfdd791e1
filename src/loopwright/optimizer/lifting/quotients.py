"""A loop whose counter the subscripts divide by a constant becomes two, over the quotient and the remainder."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from loopwright.analysis.linear import Floor, Linear, number, variable, within
from loopwright.optimizer.expressions import Array, Element, Expr, Index, rewrite
from loopwright.optimizer.lifting.piecewise import LARGEST_DIVISOR
from loopwright.optimizer.program import Update

MOST_QUOTIENTS = 32
DEEPEST_SPLIT = 8  # loops


def split_quotients(updates: list[Update]) -> list[Update]:
    for count in range(MOST_QUOTIENTS):
        wanted = (pair for pair in dict.fromkeys(_divisions(updates)) if _is_worth_splitting(updates, *pair))
        if (found := next(wanted, None)) is None:
            break
        (dim, divisor), cells = found, _cells(updates, found[0])
        updates = [_in_two(u, dim, f"rest{count}", divisor, cells) if dim in u.dims else u for u in updates]
    return updates


def _divisions(updates: Sequence[Update]) -> Iterator[tuple[str, int]]:
    for update in updates:
        for floor in (f for access in update.accesses for index in access.linear if index for f in index.floors):
            yield from ((dim, floor.divisor) for dim in update.dims if floor.numerator == variable(dim))


def _is_worth_splitting(updates: Sequence[Update], dim: str, divisor: int) -> bool:
    """A small divisor is left to `split_residues`, unless a store uses both the quotient and the remainder."""
    inside = [update for update in updates if dim in update.dims]
    floor = (variable(dim) // divisor).floors[0]
    indices = (index for update in inside for target in update.targets for index in target.linear if index)
    regroups = any(index[dim] and index.terms.get(floor, 0) not in (0, -divisor * index[dim]) for index in indices)
    return (
        (divisor > LARGEST_DIVISOR or regroups)
        and all(variable(dim) in u.time and len(u.dims) < DEEPEST_SPLIT for u in inside)
        and all(c[dim] in (-1, 0, 1) and not c.floors for u in inside for c in u.constraints)
    )


def _cells(updates: Sequence[Update], dim: str) -> dict[Array, int]:
    """The temporaries with an element for each iteration of a loop, and which of their subscripts counts these."""
    places: dict[Array, set[int]] = {}
    for access in (a for update in updates for a in update.accesses if a.array.is_scratch and not a.array.shape):
        found = {position for position, index in enumerate(access.linear) if index == variable(dim)}
        places[access.array] = places.get(access.array, found) & found
    return {array: min(found) for array, found in places.items() if found}


def _without(index: Linear, zero: Floor) -> Linear:
    """An expression less a floor that is zero, within its other floors too."""
    plain = Linear({atom: factor for atom, factor in index.terms.items() if isinstance(atom, str)}, index.constant)
    floors = (floor for floor in index.floors if floor != zero)
    return sum((_without(floor.numerator, zero) // floor.divisor * index.terms[floor] for floor in floors), plain)


def _in_two(update: Update, dim: str, rest: str, divisor: int, cells: Mapping[Array, int]) -> Update:
    moved = update.substituted({dim: variable(dim) * divisor + variable(rest)})
    zero = (variable(rest) // divisor).floors[0]

    def simplify(expr: Expr) -> Expr | None:
        if isinstance(expr, Element) and expr.array in cells:
            operands = rewrite(expr.operands, {}, simplify)
            subscripts: list[Expr | Linear] = [*operands[: len(expr.subscripts)]]
            subscripts[cells[expr.array] : cells[expr.array] + 1] = variable(dim), variable(rest)
            return Element(expr.array, subscripts, expr.guard and operands[-1])
        return Index(_without(expr.linear, zero)) if isinstance(expr, Index) else None

    place, moment = update.dims.index(dim) + 1, update.time.index(variable(dim))
    moved = moved.replaced(simplify).changed(
        dims=[*update.dims[:place], rest, *update.dims[place:]],
        time=[*moved.time[:moment], variable(dim), number(0), variable(rest), *moved.time[moment + 1 :]],
    )
    return moved.where(*within(variable(rest), number(0), divisor)).tightened(dim)
