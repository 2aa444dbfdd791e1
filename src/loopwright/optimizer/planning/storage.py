"""Placing each scratch array in the innermost loop that its values do not outlive, at the size needed there."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from math import prod

from loopwright.analysis.linear import Linear, equal, number, variable, within
from loopwright.analysis.polyhedra import project, value_range
from loopwright.analysis.polyhedral import Statement
from loopwright.ir.types import byte_size
from loopwright.optimizer import costs
from loopwright.optimizer.expressions import Array
from loopwright.optimizer.machine import LINE
from loopwright.optimizer.planning.folding import folded, rows_in_use
from loopwright.optimizer.program import (
    Allocation,
    Nest,
    Node,
    Plan,
    Unbounded,
    Update,
    nests_in,
    reads_only_own_writes,
    updates_in,
)

_PLACE = "place"
LONGEST_UNCAPPED = 16  # a window up to this long keeps its static size
Use = tuple[tuple[Nest, ...], tuple[int, ...], Update]
"""An update, with the loops around it and its position in each of their bodies."""
Subscript = tuple[tuple[Linear, ...], Linear, tuple[str, ...]]
"""The constraints of an access, one of its subscripts, and the counters that move while the array lives."""


def place_scratch(body: Sequence[Node], kept: Collection[Array], largest: int) -> list[Allocation]:
    """Give the loops their allocations, and return those that no loop holds. One over `largest` bytes may be folded."""
    outermost: list[Allocation] = []
    arrays = (access.array for update in updates_in(body) for access in update.accesses if access.array.is_scratch)
    for array in dict.fromkeys(arrays):
        users = _users(body, array)
        shared = [nests[0] for nests in zip(*(loops for loops, _, _ in users)) if len(set(nests)) == 1]
        while shared and (array in kept or not reads_only_own_writes(_statements(users, len(shared)), array)):
            shared.pop()
        allocation = _allocation(array, users, shared)
        if _likely_bytes(allocation, users[0][2].hints) > largest and _fold(users, array, len(shared)):
            allocation = _allocation(array, _users(body, array), shared)
        (shared[-1].scratch if shared else outermost).append(allocation)
    return outermost


def _users(body: Sequence[Node], array: Array) -> list[Use]:
    return [use for use in _uses(body, (), ()) if any(access.array is array for access in use[2].accesses)]


def _fold(users: Sequence[Use], array: Array, depth: int) -> bool:
    """Only where the loops inside the `depth` outer ones run one iteration at a time, as their model says."""
    inner = [nest for loops, _, _ in users for nest in loops[depth:]]
    accesses = [access for _, _, update in users for access in update.accesses if access.array is array]
    if any(nest.width > 1 or nest.chunks for nest in inner) or any(access.guard for access in accesses):
        return False
    wide = [nest.counter for nest in users[0][0][:depth] if nest.width > 1]
    for position in range(len(accesses[0].subscripts) - 1):
        names = {name for access in accesses for name in access.subscripts[position].variables}
        moves = not names.isdisjoint(nest.counter for nest in inner) and names.isdisjoint(wide)
        if (
            moves
            and all(loops for loops, _, _ in users)
            and (rows := rows_in_use(_statements(users, depth), array, position))
        ):
            for loops, positions, update in users:
                loops[-1].body[positions[-1]] = folded(update, array, position, rows)
            return True
    return False


def _likely_bytes(allocation: Allocation, hints: tuple[Linear, ...]) -> int:
    def likely(size: Linear) -> int:
        return (value_range(hints, size)[1] or costs.UNKNOWN_EXTENT) if size.terms else size.constant

    return prod(max(map(likely, options)) for options in allocation.sizes) * byte_size(allocation.array.element)


def likely_scratch(plan: Plan) -> int:
    """Its bytes for one thread, at the likely sizes. The real ones are tested at run time."""
    hints = tuple(dict.fromkeys(hint for update in updates_in(plan.body) for hint in update.hints))
    allocations = [*plan.scratch, *(allocation for nest in nests_in(plan.body) for allocation in nest.scratch)]
    return sum(_likely_bytes(allocation, hints) for allocation in allocations)


def _uses(body: Sequence[Node], loops: tuple[Nest, ...], positions: tuple[int, ...]) -> Iterator[Use]:
    for position, node in enumerate(body):
        if isinstance(node, Nest):
            yield from _uses(node.body, (*loops, node), (*positions, position))
        else:
            yield loops, (*positions, position), node


def _statements(users: Sequence[Use], depth: int) -> list[Statement]:
    """The updates in the order of the plan, in one iteration of the `depth` outer loops."""
    statements = []
    for loops, positions, update in users:
        counters = [nest.counter for nest in loops[depth:]]
        time = [part for pair in zip(map(number, positions[depth:]), map(variable, counters)) for part in pair]
        statements.append(Statement(counters, update.constraints, [*time, number(positions[-1])], update.references))
    return statements


def _allocation(array: Array, users: Sequence[Use], outer: Sequence[Nest]) -> Allocation:
    blocks = [limit for n in outer if n.width > 1 for limit in within(variable(n.counter), variable(n.origin), n.width)]
    fixed = {nest.counter for nest in outer if nest.width == 1}
    dimensions: dict[int, list[Subscript]] = {}
    for loops, _, update in users:
        moving = tuple(nest.counter for nest in loops if nest.counter not in fixed)
        for access in (access for access in update.accesses if access.array is array):
            for position, index in enumerate(access.affine or ()):
                dimensions.setdefault(position, []).append(((*update.constraints, *blocks), index, moving))
    everything = tuple(name for nest in outer for name in (nest.counter, nest.origin))
    allocation = Allocation(array, [], [])
    for position, indices in dimensions.items():
        start, sizes = _window(list(dict.fromkeys(indices)), [n.origin for n in outer], everything)
        allocation.starts.append(start)
        allocation.sizes.append(sizes)
        fixed_size = 0 if sizes[0].terms or position == len(dimensions) - 1 else sizes[0].constant
        if fixed_size > (LONGEST_UNCAPPED if position else 1) and (caps := _caps(indices, start, everything)):
            allocation.caps[position] = caps
    if dimensions:
        _align(allocation, users)
    return allocation


def _caps(indices: Sequence[Subscript], start: Linear, outer: tuple[str, ...]) -> list[Linear]:
    """Sizes, in terms of the parameters, of which the greatest holds all the subscripts; none if there are no such."""
    caps = []
    for constraints, index, moving in dict.fromkeys(indices):
        uppers = _limits(constraints, index - start, tuple(dict.fromkeys((*moving, *outer))), -1)
        if not (upper := next((upper for upper in uppers if upper.terms), None) or next(iter(uppers), None)):
            return []
        caps.append(upper + 1)
    return list(dict.fromkeys(caps)) if any(cap.terms for cap in caps) else []


def _align(allocation: Allocation, users: Sequence[Use]) -> None:
    """Widen a halo before the rows, so that the update that computes them starts on a cache line."""
    targets = [(u, t) for _, _, u in users for t in u.targets if t.array is allocation.array]
    for update, target in sorted(targets, key=lambda pair: len(pair[0].operations))[-1:]:
        halo = value_range(update.constraints, (target.affine or ())[-1] - allocation.starts[-1])[0]
        extra = -halo % max(LINE // byte_size(target.type), 1) if halo and len(allocation.starts) > 1 else 0
        allocation.starts[-1] -= extra
        allocation.sizes[-1] = [size + extra for size in allocation.sizes[-1]]


def _limits(constraints: Sequence[Linear], index: Linear, hidden: tuple[str, ...], sign: int) -> list[Linear]:
    """Lower (sign 1) or upper (sign -1) bounds of a subscript that do not depend on the hidden variables."""
    if not index.uses(hidden):
        return [index]
    shadow = project((*constraints, *equal(variable(_PLACE), index)), hidden)
    found = [(limit.without(_PLACE), abs(limit[_PLACE])) for limit in shadow if limit[_PLACE] * sign > 0]
    return [(rest // factor) * -sign for rest, factor in found]


def _window(
    indices: Sequence[Subscript],
    origins: Sequence[str],
    outer: tuple[str, ...],
) -> tuple[Linear, list[Linear]]:
    """The start and size of the smallest window of a fixed size over some subscripts, or else of all their values."""
    candidates = [
        lower for constraints, index, moving in indices[:4] for lower in _limits(constraints, index, moving, 1)
    ]
    windows = []
    for start in dict.fromkeys([*(lower - lower.constant for lower in candidates), number(0)]):
        spans = [value_range(constraints, index - start) for constraints, index, _ in indices]
        ends = [end for span in spans for end in span if end is not None]
        if len(ends) == 2 * len(spans):
            windows.append((max(ends) - min(ends) + 1, not start.uses(origins), start + min(ends)))
    if windows:
        size, _, start = min(windows, key=lambda window: window[:2])
        return start, [number(size)]
    bounds = [
        [_limits(c, index, tuple(dict.fromkeys((*moving, *outer))), sign) for c, index, moving in indices]
        for sign in (1, -1)
    ]
    lowest = [value_range(constraints, index)[0] for constraints, index, _ in indices]
    common = [lower for lower in bounds[0][0] if all(lower in lowers for lowers in bounds[0])]
    if not all(bounds[1]) or (None in lowest and not common):
        raise Unbounded("would need scratch memory of a size that cannot be told")
    start = common[0] if None in lowest else number(min(low for low in lowest if low is not None))
    return start, list(dict.fromkeys(uppers[0] + 1 - start for uppers in bounds[1]))
