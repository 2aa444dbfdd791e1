"""Short last dimensions (a pixel's channels, a small image's rows) merge with the one before, and so do their loops."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from loopwright.analysis.linear import Linear, number, variable
from loopwright.ir.core import Value
from loopwright.ir.layouts import times
from loopwright.ir.types import MemRefType
from loopwright.optimizer.expressions import Array, Element, Expr, Holds, Index, nodes, rewrite
from loopwright.optimizer.program import Update

MOST_CHANNELS = 4  # merged whatever the loops are like, as vectors can be shuffled over such strides
LONGEST_ROW = 64  # merged only if the loops merge too


def merge_channels(updates: list[Update], arrays: Mapping[Value | str, Array]) -> list[Update]:
    dense = [
        array
        for key, array in arrays.items()
        if isinstance(type := getattr(array.buffer or key, "type", None), MemRefType) and type.layout is None
        if len(array.shape) > 1 and all(None not in access.linear[-2:] for access in _accesses(updates, array))
    ]
    updates = _flattened(updates, [array for array in dense if 1 < array.shape[-1] <= MOST_CHANNELS])
    rows = [array for array in dense if MOST_CHANNELS < array.shape[-1] <= LONGEST_ROW and array.shape[-1] % 16]
    rows = [array for array in rows if all(_is_swept(a, updates) for a in _accesses(updates, array))]
    attempt = _merge_loops(_flattened(updates, rows))
    fused = all(
        len(a.subscripts[-1].variables) <= 1 for u in attempt for a in u.accesses if a.array.channels > MOST_CHANNELS
    )
    return attempt if fused else _merge_loops(updates)


def _accesses(updates: Iterable[Update], array: Array) -> list[Element]:
    return [access for update in updates for access in update.accesses if access.array is array]


def _is_swept(access: Element, updates: Iterable[Update]) -> bool:
    """Whether its last two subscripts are the counters of two loops, one directly in the other."""
    pairs = (pair for update in updates for pair in pairwise(map(variable, update.dims)))
    return any(access.linear[-2:] == pair for pair in pairs)


def _flattened(updates: Sequence[Update], arrays: Sequence[Array]) -> list[Update]:
    flat = {a: replace(a, channels=a.shape[-1], shape=(*a.shape[:-2], times(*a.shape[-2:]))) for a in arrays}

    def change(expr: Expr) -> Expr | None:
        if not isinstance(expr, Element) or expr.array not in flat:
            return None
        *_, pixel, channel = expr.linear
        assert pixel and channel
        *outer, guard = rewrite([*expr.subscripts[:-2], expr.guard or expr.subscripts[-1]], {}, change)
        return Element(flat[expr.array], [*outer, pixel * expr.array.shape[-1] + channel], expr.guard and guard)

    return [update.replaced(change) for update in updates] if flat else list(updates)


def _merge_loops(updates: list[Update]) -> list[Update]:
    if not any(access.array.channels for update in updates for access in update.accesses):
        return updates
    for pixel, channel in dict.fromkeys(pair for update in updates for pair in pairwise(update.dims)):
        inside = [update for update in updates if pixel in update.dims]
        cells = Counter(access.array for access in {access for update in updates for access in update.accesses})
        outside = {array for array, count in cells.items() if count > 1}
        outside |= {access.array for update in updates if update not in inside for access in update.accesses}
        merged = {update: _one_loop(update, pixel, channel, outside) for update in inside}
        if all(merged.values()):
            updates = [merged.get(update) or update for update in updates]
    return updates


def _expressions(update: Update) -> Iterable[Linear]:
    for expr in nodes([*update.inputs, *update.targets]):
        yield from [expr.linear] if isinstance(expr, Index) else expr.constraints if isinstance(expr, Holds) else ()


def _one_loop(update: Update, pixel: str, channel: str, shared: set[Array]) -> Update | None:
    """The update with two dims as one, if they only ever appear as `count * pixel + channel`."""
    limits = [constraint for constraint in update.constraints if constraint[channel]]
    count = max((constraint.constant + 1 for constraint in limits), default=0)
    if (pixel, channel) not in pairwise(update.dims) or any(abs(c[pixel]) > 1 for c in update.constraints):
        return None
    if set(limits) != {variable(channel), number(count - 1) - variable(channel)}:
        return None

    def renumber(expr: Expr) -> Expr | None:
        """The cell of a value that is carried inside these loops."""
        if not isinstance(expr, Element) or expr.array.shape or expr.array in shared or not expr.array.is_scratch:
            return None
        one = {variable(pixel): number(0), variable(channel): variable(pixel) * count + variable(channel)}
        own = expr.affine is not None and one.keys() <= set(expr.affine) and not expr.guard
        return Element(expr.array, [one.get(index, index) for index in expr.affine or ()]) if own else None

    update = update.replaced(renumber)
    if any(e[pixel] != count * e[channel] or e.floors for e in _expressions(update) if e.uses([pixel, channel])):
        return None
    constraints = [
        c.without(pixel) * count + variable(channel) * c[pixel] + (count - 1) * (c[pixel] < 0) if c[pixel] else c
        for c in update.constraints
        if c not in limits
    ]
    time = [moment.substitute({pixel: variable(channel), channel: number(0)}) for moment in update.time]
    return update.substituted({pixel: number(0)}).changed(constraints=constraints, time=time)
