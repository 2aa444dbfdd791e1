"""Likely values of dynamic sizes. They steer decisions, never what is legal."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.linear import Linear, equal, variable
from loopwright.ir.types import DYNAMIC, byte_size
from loopwright.optimizer.expressions import Array
from loopwright.optimizer.program import Update

_BY_RANK = (65536, 1024, 128, 64)  # an extent of an array with that many dimensions
LONGEST_SHORT_DIMENSION = 32  # such as channels, which do not count among them


def with_likely_sizes(updates: Sequence[Update]) -> list[Update]:
    """A parameter that bounds a loop is taken to be as large as the arrays that the loop indexes probably are."""
    likely: dict[str, int] = {}
    for update in updates:
        for limit in update.constraints:
            parameters = [name for name in limit.variables if name not in update.dims]
            dims = [dim for dim in update.dims if limit[dim] < 0]
            if len(parameters) == 1 and dims and (factor := limit[parameters[0]]) > 0:
                size = max(1, *(_likely_extent(update, dim) * -limit[dim] // factor for dim in dims))
                likely[parameters[0]] = min(size, likely.get(parameters[0], size))
    hints: list[Linear] = [constraint for name, size in likely.items() for constraint in equal(variable(name), size)]
    return [Update(u.dims, u.constraints, u.time, u.assignments, u.origin, tuple(hints)) for u in updates]


def _guess(array: Array, nested: bool) -> int:
    """Large rather than small: tiles cost a small array little, and a large one much if they are missing."""
    rank = sum(size == DYNAMIC or size > LONGEST_SHORT_DIMENSION for size in array.shape)
    return _BY_RANK[min(max(rank, 1 + nested), len(_BY_RANK)) - 1] * (2 if byte_size(array.element) <= 2 else 1)


def _likely_extent(update: Update, dim: str) -> int:
    nested = len(update.dims) > 1
    sizes = [
        max(size, 1) if size != DYNAMIC else _guess(access.array, nested)
        for access in update.accesses
        for index, size in zip(access.linear, access.array.shape)
        if index and index[dim] and not index.floors
    ]
    return min(sizes, default=_BY_RANK[nested])
