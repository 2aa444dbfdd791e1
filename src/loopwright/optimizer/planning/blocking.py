"""Updates that work in place: cutting away the instances that wait on their neighbours frees all the others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import ceil, prod

from loopwright.analysis.linear import Linear, equal, variable, within
from loopwright.analysis.model import complement
from loopwright.analysis.ordering import keeps_order
from loopwright.analysis.polyhedra import implies, is_feasible, project
from loopwright.optimizer import costs
from loopwright.optimizer.planning.axes import (
    align,
    axis_extent,
    dim_of,
    is_forward,
    is_parallel,
    parallel_axes,
    tile_start,
)
from loopwright.optimizer.planning.context import Context, stack
from loopwright.optimizer.planning.coordinates import by_element
from loopwright.optimizer.planning.graph import Axis, Graph, along
from loopwright.optimizer.program import Nest, Node, Update

MOST_CASES = 4


def block_in_place(cx: Context, graph: Graph) -> list[Node] | None:
    """Finish the results block by block, when a reduction reads other results.

    The part of each reduction that reads only other blocks is then a plain contraction.
    """
    graph = by_element(graph) or graph
    heavy = graph.heavy
    outputs = [dim for dim in heavy.dims if dim in heavy.targets[0].variables]
    steps = [dim for dim in heavy.dims if dim not in outputs]
    if len(steps) != 1 or not 1 <= len(outputs) <= 2 or not any(steps[0] in read.variables for read in heavy.reads):
        return None
    axes = [
        axis for dim in outputs if (axis := align(graph, dim, is_forward) or align(graph, dim, is_forward, sign=-1))
    ]
    free = [bool(is_parallel(graph.dependences, axis)) for axis in axes]
    if all(free):
        return None
    size = _block_size(cx, graph, axes, len(outputs))
    if not cx.matters(graph):
        return None
    if any(axis_extent(axis) < 2 * size for axis, parallel in zip(axes, free) if not parallel):
        return None
    sizes = [size * 4 if parallel and axis_extent(axis) > 8 * size else size for axis, parallel in zip(axes, free)]
    nests = [Nest(cx.name(), [], trips=ceil(axis_extent(a) / n), independent=f) for a, n, f in zip(axes, sizes, free)]
    starts = [tile_start(axis, nest.counter, n) for axis, nest, n in zip(axes, nests, sizes)]
    pieces = [piece for update in graph.updates for piece in _cut(update, list(zip(axes, starts, sizes)))]
    private = Graph(pieces, graph.private, 1).local  # one kind of block may read what another has stored
    blocks = graph.repeats * prod(nest.trips for nest in nests)
    cases = [
        Graph(
            [piece.where(*case) for piece in pieces],
            private,
            1,
            blocks / (nests[0].trips if len(case) > 1 else 2),
        )
        for case in _cases(pieces, nests)
    ]
    if len(pieces) == len(graph.updates) or not any(map(_frees_most_work, cases)):
        return None
    cx.remarks.passed("tile", heavy.origin, "most of each block's reduction reads finished blocks", block=size)
    skew = {}
    ordered = all(keeps_order(graph.dependences, along(axis)) for axis in axes)  # threads may not even share a sum
    if (
        len(axes) == 2 and not any(free) and ordered and graph.threads > 1
    ):  # the blocks of one anti-diagonal are independent
        skew[nests[0].counter] = variable(nests[0].counter) - variable(nests[1].counter)
        nests[1].independent = True
    threads = 1 if any(nest.independent for nest in nests) else graph.threads
    body = [node for case in cases for node in cx.plan(case.mapped(lambda piece: piece.substituted(skew), threads))]
    return stack(nests[::-1] if free[-1] else nests, body)


def _frees_most_work(case: Graph) -> bool:
    case = case.part([piece for piece in case.updates if is_feasible(piece.constraints)])
    return any(case.heavy in group and bool(parallel_axes(case.part(group))) for group in case.components())


def _block_size(cx: Context, graph: Graph, axes: Sequence[Axis], outputs: int) -> int:
    """Larger blocks use their operands more often, but leave more work to the slower loops within a block."""
    lanes = costs.lane_count(graph.updates, cx.machine)
    if outputs == 1:
        return max(lanes, 8) * (4 if costs.latency(graph.heavy) >= costs.LONG_STEP else 1)
    if len(axes) == 1:
        return max(4 * lanes, 16)
    return 96 if min(map(axis_extent, axes)) > 1200 else 48


def _cut(update: Update, blocks: Sequence[tuple[Axis, Linear, int]]) -> Iterator[Update]:
    """The update within one block: first the instances that read nothing of the block but their own result."""
    inside = [limit for axis, start, size in blocks for limit in within(axis[update], start, size)]
    known = [*update.constraints, *inside]
    outside: list[Linear] = []
    for axis, start, size in blocks:
        for place in _coordinates_read(update, axis):
            sides = [side.negation for side in within(place, start, size) if is_feasible((*known, side.negation))]
            outside += sides if len(sides) == 1 and not implies(known, sides[0]) else []
    outside = list(dict.fromkeys(outside))
    for part in [outside, *complement(outside)]:
        if is_feasible((*known, *part)):
            yield update.where(*inside, *part)


def _coordinates_read(update: Update, axis: Axis) -> Iterator[Linear]:
    """Where on the axis the elements that `update` reads are computed, for those that move with its reduction."""
    steps = [dim for dim in update.dims if dim not in update.targets[0].variables]
    for writer, coordinate in axis.items():
        dim = dim_of(writer, coordinate)
        for target in writer.targets if dim else ():
            for read in (read for read in update.reads if read.array is target.array):
                for written, index in zip(target.linear, read.linear):
                    sign = written[dim] * coordinate[dim] if written and dim else 0
                    if written and index and abs(sign) == 1 and index.uses(steps):
                        place = (index - written + coordinate * sign) * sign
                        yield from [place][: not place.uses(set(writer.dims) - set(update.dims))]


def _cases(pieces: Sequence[Update], nests: Sequence[Nest]) -> list[list[Linear]]:
    """Kinds of block (below, on and above a diagonal), told apart by which pieces have instances in them."""
    counters = [nest.counter for nest in nests]
    cuts: dict[Linear, set[int]] = {}
    for piece in pieces:
        for limit in project(piece.constraints, piece.dims):
            if len(counters) == 2 and all(limit[counter] for counter in counters) and len(limit.terms) == 2:
                limit = limit if limit[counters[1]] > 0 else limit.negation
                cuts.setdefault(limit - limit.constant, set()).add(-limit.constant)
    own = [pair for pair in cuts.items() if len(pair[1]) > 1]
    if not own:
        return [[]]
    form, found = max(own, key=lambda pair: len(pair[1]))
    thresholds = sorted(found)[: MOST_CASES - 1]
    middle = [[form - low, (form - high).negation] for low, high in pairwise(thresholds)]
    return [[(form - thresholds[0]).negation], *middle, [form - thresholds[-1]]]


def split_at_pivot(cx: Context, graph: Graph) -> list[Node] | None:
    """Cut a loop at the one iteration that overwrites what all the others read."""
    heavy = graph.heavy
    target = heavy.targets[0]
    for read in (read for read in heavy.reads if read.array is target.array and len(graph.updates) == 1):
        for written, index in zip(target.linear, read.linear):
            dim = written and dim_of(heavy, written)
            if not (written and index and dim) or dim in read.variables or abs(written[dim]) != 1:
                continue
            gap = (written - index) * written[dim]
            if not gap.without(dim).uses(heavy.dims) and is_feasible((*heavy.constraints, *equal(gap, 0))):
                parts = heavy.where(-gap - 1), heavy.substituted({dim: variable(dim) - gap}), heavy.where(gap - 1)
                return cx.plan(Graph(parts, graph.private, graph.threads, graph.repeats))
    return None
