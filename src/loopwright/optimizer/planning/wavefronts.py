"""Two loops that both carry dependences are parallel along a diagonal."""

from __future__ import annotations

from functools import partial
from math import ceil

from loopwright.analysis.linear import Linear, variable, within
from loopwright.analysis.ordering import keeps_order, keeps_together, left_open
from loopwright.optimizer import costs
from loopwright.optimizer.planning.axes import tile_start
from loopwright.optimizer.planning.context import Context, stack
from loopwright.optimizer.planning.graph import Axis, Graph, along
from loopwright.optimizer.planning.layouts import can_relay, with_lanes_last
from loopwright.optimizer.planning.serial import in_order, outermost, peel
from loopwright.optimizer.planning.shapes import STRIP_ROWS
from loopwright.optimizer.program import Nest, Node, Update

LONGEST_LAG = 3
PIECE_STEPS = 256  # along the diagonal: the buffers of a piece stay in the cache
SCALAR_ROWS = 4


def vectorize_wavefront(cx: Context, graph: Graph) -> list[Node] | None:
    """The lanes take neighbouring rows, each a little behind the one above."""
    heavy, lag = graph.heavy, _lag(graph)
    if lag is None:
        return None
    (row, column), diagonal = heavy.dims, cx.name()

    def skew(update: Update) -> Update:
        """The lanes wait on one another, so they must step along the diagonal, not along the column."""
        moved = update.substituted({column: variable(diagonal) - variable(row) * lag}, [diagonal])
        return moved.changed(time=[variable(diagonal), *moved.time[update.time.index(variable(column)) + 1 :]])

    def step_by_step(strip: Graph) -> list[Node]:
        return peel(cx, strip, partial(in_order, cx))

    skewed = graph.mapped(skew)
    lanes = costs.lane_count(graph.updates, cx.machine) if can_relay(skewed, row) else 1
    height = max(STRIP_ROWS, lanes) if lanes > 1 else SCALAR_ROWS
    tiles, skewed = _tiles(cx, skewed, row, diagonal, height)
    lane, skewed = cx.loop(skewed, _along(skewed, variable(row)))
    lane.width, lane.lanes = height, lanes if lanes > 1 else 0
    if lanes == 1:
        cx.remarks.passed("unroll-and-jam", heavy.origin, "along a diagonal", rows=height, lag=lag)
        return stack([*tiles, lane], step_by_step(skewed))
    cx.remarks.passed("vectorize", heavy.origin, "along a diagonal", lanes=lanes, rows=height, lag=lag)
    return stack(tiles, with_lanes_last(cx, skewed, lane, step_by_step))


def _along(graph: Graph, coordinate: Linear) -> Axis:
    return dict.fromkeys(graph.updates, coordinate)


def _lag(graph: Graph) -> int | None:
    """By how many columns a row must trail the one above; None unless the graph is one such loop nest."""
    heavy = graph.heavy
    if len(heavy.dims) != 2 or variable(heavy.dims[1]) not in heavy.time:
        return None
    row, column = map(variable, heavy.dims)
    shared = heavy.time.index(column) + 1
    if any(update.dims != heavy.dims or update.time[:shared] != heavy.time[:shared] for update in graph.updates):
        return None
    if min(costs.extent(heavy, heavy.dims[0]) * 2, costs.extent(heavy, heavy.dims[1]) // 2) < STRIP_ROWS:
        return None
    rows, found = along(_along(graph, row)), graph.dependences
    if outermost(graph) != _along(graph, row) or keeps_together(left_open(found, rows), along(_along(graph, column))):
        return None
    for lag in range(1, LONGEST_LAG + 1):
        front = along(_along(graph, column + row * lag))
        if keeps_order(found, front) and keeps_together(left_open(found, front), rows):
            return lag
    return None


def _tiles(cx: Context, graph: Graph, row: str, diagonal: str, height: int) -> tuple[list[Nest], Graph]:
    """Loops over strips of rows and pieces of them, and the graph of one piece. Threads take diagonals of blocks."""
    outer: list[Nest] = []
    rows, columns = costs.extent(graph.heavy, row), costs.extent(graph.heavy, diagonal)
    block = height * max(1, rows // (16 * graph.threads * height)), 2 * PIECE_STEPS
    if graph.threads > 1 and rows >= 4 * block[0] and columns >= 4 * block[1]:
        front = Nest(cx.name(), [], trips=ceil(rows / block[0] + columns / block[1]) // 2)
        across = Nest(cx.name(), [], trips=ceil(min(rows / block[0], columns / block[1])), independent=True)
        first = tile_start(_along(graph, variable(row)), across.counter, block[0])
        lower = (variable(front.counter) - variable(across.counter)) * block[1]
        limits = (*within(variable(row), first, block[0]), *within(variable(diagonal), lower, block[1]))
        outer, graph = [front, across], graph.mapped(lambda update: update.where(*limits), threads=1)
    strips, graph = cx.loop(graph, _along(graph, variable(row)), height)
    pieces, graph = cx.loop(graph, _along(graph, variable(diagonal)), PIECE_STEPS)
    return [*outer, strips, pieces], graph
