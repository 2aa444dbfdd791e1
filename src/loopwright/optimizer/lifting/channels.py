"""Short last dimensions, such as the channels of a pixel, are merged into the one before, and so are their loops."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from loopwright.analysis.linear import Linear, number, variable
from loopwright.ir.core import Value
from loopwright.ir.layouts import times
from loopwright.ir.types import MemRefType
from loopwright.optimizer.expressions import Array, Element, Expr, Holds, Index, nodes, rewrite
from loopwright.optimizer.program import Update

MOST_CHANNELS = 4


def merge_channels(updates: list[Update], arrays: Mapping[Value | str, Array]) -> list[Update]:
    for key, array in arrays.items():
        type = getattr(array.buffer or key, "type", None)
        if (
            isinstance(type, MemRefType)
            and type.layout is None
            and type.rank > 1
            and 1 < type.shape[-1] <= MOST_CHANNELS
        ):
            accesses = [access for update in updates for access in update.accesses if access.array is array]
            if all(None not in access.linear[-2:] for access in accesses):
                array.channels, array.shape = type.shape[-1], (*type.shape[:-2], times(*type.shape[-2:]))
    if not any(array.channels for array in arrays.values()):
        return updates
    updates = [update.replaced(_flattened) for update in updates]
    for pixel in dict.fromkeys(update.dims[-2] for update in updates if len(update.dims) > 1):
        merged = {update: _one_loop(update, pixel) for update in updates if pixel in update.dims}
        if len({update.dims for update in merged}) == 1 and all(merged.values()):
            updates = [merged.get(update) or update for update in updates]
    return updates


def _flattened(expr: Expr) -> Expr | None:
    if not isinstance(expr, Element) or not expr.array.channels:
        return None
    *_, pixel, channel = expr.linear
    assert pixel and channel
    *outer, guard = rewrite([*expr.subscripts[:-2], expr.guard or expr.subscripts[-1]], {}, _flattened)
    return Element(expr.array, [*outer, pixel * expr.array.channels + channel], expr.guard and guard)


def _expressions(update: Update) -> Iterable[Linear]:
    for expr in nodes([*update.inputs, *update.targets]):
        yield from [expr.linear] if isinstance(expr, Index) else expr.constraints if isinstance(expr, Holds) else ()


def _one_loop(update: Update, pixel: str) -> Update | None:
    """The update with its last two dims as one, if they only ever appear as `count * pixel + channel`."""
    channel = update.dims[-1]
    limits = [constraint for constraint in update.constraints if constraint[channel]]
    count = max((constraint.constant + 1 for constraint in limits), default=0)
    if update.dims[-2:-1] != (pixel,) or set(limits) != {variable(channel), number(count - 1) - variable(channel)}:
        return None
    if any(e[pixel] != count * e[channel] or e.floors for e in _expressions(update) if e.uses([pixel, channel])):
        return None
    if any(abs(constraint[pixel]) > 1 for constraint in update.constraints):
        return None
    constraints = [
        c.without(pixel) * count + variable(channel) * c[pixel] + (count - 1) * (c[pixel] < 0) if c[pixel] else c
        for c in update.constraints
        if c not in limits
    ]
    time = [moment.substitute({pixel: variable(channel), channel: number(0)}) for moment in update.time]
    return update.substituted({pixel: number(0)}).changed(constraints=constraints, time=time)
