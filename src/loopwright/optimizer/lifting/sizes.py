"""Likely values of dynamic sizes. They steer decisions, never what is legal."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.linear import Linear, equal, variable
from loopwright.ir.types import DYNAMIC
from loopwright.optimizer.program import Update

_BY_RANK = (65536, 1024, 160, 48)  # an extent of an array with that many dimensions


def with_likely_sizes(updates: Sequence[Update]) -> list[Update]:
    """A parameter that bounds a loop is taken to be as large as the arrays that the loop indexes probably are."""
    likely: dict[str, int] = {}
    for update in updates:
        for limit in update.constraints:
            parameters = [name for name in limit.variables if name not in update.dims]
            dims = [dim for dim in update.dims if limit[dim] < 0]
            if len(parameters) == 1 and dims and (factor := limit[parameters[0]]) > 0:
                size = max(_likely_extent(update, dims[-1]) * -limit[dims[-1]] // factor, 1)
                likely[parameters[0]] = min(size, likely.get(parameters[0], size))
    hints: list[Linear] = [constraint for name, size in likely.items() for constraint in equal(variable(name), size)]
    return [Update(u.dims, u.constraints, u.time, u.assignments, u.origin, tuple(hints)) for u in updates]


def _likely_extent(update: Update, dim: str) -> int:
    nested = len(update.dims) > 1
    sizes = [
        max(size, 1) if size != DYNAMIC else _BY_RANK[min(max(len(access.array.shape), 1 + nested), len(_BY_RANK)) - 1]
        for access in update.accesses
        for index, size in zip(access.linear, access.array.shape)
        if index and index[dim] and not index.floors
    ]
    return min(sizes, default=_BY_RANK[nested])
