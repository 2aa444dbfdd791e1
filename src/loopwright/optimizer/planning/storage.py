"""Placing each scratch array in the innermost loop that its values do not outlive, at the size needed there."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from math import prod

from loopwright.analysis.linear import Linear, equal, number, variable, within
from loopwright.analysis.polyhedra import project, value_range
from loopwright.analysis.polyhedral import Statement
from loopwright.ir.types import byte_size
from loopwright.optimizer.expressions import Array
from loopwright.optimizer.machine import LINE
from loopwright.optimizer.program import Allocation, Nest, Node, Unbounded, Update, nests_in, reads_only_own_writes

_PLACE = "place"
STRIP_BYTES = 4096  # per element of one dynamic size: a strip of rows, which is taken to be small
Use = tuple[tuple[Nest, ...], tuple[int, ...], Update]
"""An update, with the loops around it and its position in each of their bodies."""


def place_scratch(body: Sequence[Node], kept: Collection[Array]) -> list[Allocation]:
    """Give the loops their allocations, and return those that no loop holds."""
    uses: dict[Array, list[Use]] = {}
    for use in _uses(body, (), ()):
        for array in dict.fromkeys(access.array for access in use[2].accesses if access.array.is_scratch):
            uses.setdefault(array, []).append(use)
    outermost: list[Allocation] = []
    for array, users in uses.items():
        shared = [nests[0] for nests in zip(*(loops for loops, _, _ in users)) if len(set(nests)) == 1]
        while shared and (array in kept or not _lives_within(users, array, len(shared))):
            shared.pop()
        allocation = _allocation(array, users, shared)
        (shared[-1].scratch if shared else outermost).append(allocation)
    return outermost


def require_modest(body: Sequence[Node], outermost: Sequence[Allocation], allowance: int) -> None:
    """New scratch may take twice what the program's own arrays do, whatever the dynamic sizes are, or the allowance."""
    users: dict[Array, list[Use]] = {}
    for use in _uses(body, (), ()):
        for access in use[2].accesses:
            if access.array.shape and all(a.affine is not None for a in use[2].accesses if a.array is access.array):
                users.setdefault(access.array, []).append(use)
    added = [a for a in (*outermost, *(a for nest in nests_in(body) for a in nest.scratch)) if not a.array.shape]
    if sum(size for size, growth in map(_measure, added) if not growth) <= allowance and not any(
        len(growth) > 1 or (growth and size > STRIP_BYTES) for size, growth in map(_measure, added)
    ):
        return
    own = [_measure(_allocation(array, uses[:2], ())) for array, uses in users.items()]
    load = 0.0
    for size, growth in map(_measure, added):
        peers = sum(other for other, factors in own if Counter(factors) == Counter(growth))
        if not any(Counter(factors) > Counter(growth) for _, factors in own) and (
            len(growth) != 1 or size > STRIP_BYTES
        ):
            load += size / max(peers, 1 if growth else allowance)
    if load > 2:
        raise Unbounded("would need too much scratch memory")


def _measure(allocation: Allocation) -> tuple[int, list[str]]:
    """A size as so many bytes times some parameters."""
    sizes = [options[0] for options in allocation.sizes]
    fixed = prod(max(size.terms.values()) if size.terms else size.constant for size in sizes)
    return fixed * byte_size(allocation.array.element), [" ".join(size.variables) for size in sizes if size.terms]


def _uses(body: Sequence[Node], loops: tuple[Nest, ...], positions: tuple[int, ...]) -> Iterator[Use]:
    for position, node in enumerate(body):
        if isinstance(node, Nest):
            yield from _uses(node.body, (*loops, node), (*positions, position))
        else:
            yield loops, (*positions, position), node


def _lives_within(users: Sequence[Use], array: Array, depth: int) -> bool:
    statements = []
    for loops, positions, update in users:
        counters = [nest.counter for nest in loops[depth:]]
        time = [part for pair in zip(map(number, positions[depth:]), map(variable, counters)) for part in pair]
        statements.append(Statement(counters, update.constraints, [*time, number(positions[-1])], update.references))
    return reads_only_own_writes(statements, array)


def _allocation(array: Array, users: Sequence[Use], outer: Sequence[Nest]) -> Allocation:
    blocks = [limit for n in outer if n.width > 1 for limit in within(variable(n.counter), variable(n.origin), n.width)]
    fixed = {nest.counter for nest in outer if nest.width == 1}
    dimensions: dict[int, list[tuple[tuple[Linear, ...], Linear, tuple[str, ...]]]] = {}
    for loops, _, update in users:
        moving = tuple(nest.counter for nest in loops if nest.counter not in fixed)
        for access in (access for access in update.accesses if access.array is array):
            for position, index in enumerate(access.affine or ()):
                dimensions.setdefault(position, []).append(((*update.constraints, *blocks), index, moving))
    everything = tuple(name for nest in outer for name in (nest.counter, nest.origin))
    allocation = Allocation(array, [], [])
    for indices in dimensions.values():
        start, sizes = _window(list(dict.fromkeys(indices)), [n.origin for n in outer], everything)
        allocation.starts.append(start)
        allocation.sizes.append(sizes)
    if dimensions:
        _align(allocation, users)
    return allocation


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
    indices: Sequence[tuple[tuple[Linear, ...], Linear, tuple[str, ...]]],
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
