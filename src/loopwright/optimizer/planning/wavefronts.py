"""Two loops that both carry dependences are parallel along a diagonal."""

from __future__ import annotations

from functools import partial
from itertools import product
from math import ceil

from loopwright.analysis.linear import Linear, number, variable, within
from loopwright.analysis.ordering import keeps_order, keeps_together, left_open
from loopwright.optimizer import costs
from loopwright.optimizer.expressions import Array, Element, Expr
from loopwright.optimizer.planning.axes import as_one_loop, tile_start
from loopwright.optimizer.planning.context import Context, stack
from loopwright.optimizer.planning.graph import Axis, Graph, along
from loopwright.optimizer.planning.layouts import can_relay, with_lanes_last
from loopwright.optimizer.planning.serial import in_order, outermost, peel
from loopwright.optimizer.planning.shapes import PIECE_STEPS, STRIP_ROWS, copies
from loopwright.optimizer.program import Nest, Node, Update

LONGEST_LAG = 4
PIECE_BYTES = 512  # of each row that is transposed at once: the buffers of several tables stay in the first cache
SHORTEST_TRANSPOSED_ROW = 192  # along a shorter one, copies of wide elements or of several planes do not pay


def vectorize_wavefront(cx: Context, graph: Graph) -> list[Node] | None:
    """The lanes take neighbouring rows, each a little behind the one above."""
    if not _is_table(graph):
        return None
    heavy, row, diagonal = graph.heavy, graph.heavy.dims[0], cx.name()
    graph = _with_rolling_rows(_with_paired_rows(graph, row), row)
    columns = _columns(graph)
    if columns is None or (lag := _lag(graph, row, columns)) is None:
        return None

    def skew(update: Update) -> Update:
        """The lanes wait on one another, so they must step along the diagonal, not along the column."""
        moved = update.changed(dims=update.dims[1:]).fixed(columns[update] + variable(row) * lag, diagonal)
        return moved.changed(dims=[row, diagonal], time=[variable(diagonal), *moved.time])

    def step_by_step(strip: Graph) -> list[Node]:
        return peel(cx, strip, partial(in_order, cx))

    skewed = graph.mapped(skew)
    lanes, height, piece = _strip(cx, skewed, costs.extent(heavy, heavy.dims[1]))
    tiles, skewed = _tiles(cx, skewed, variable(row), diagonal, height, piece)
    lane, skewed = cx.loop(skewed, _along(skewed, variable(row)))
    lane.width, lane.lanes = height, lanes if lanes > 1 else 0
    if lanes == 1:
        cx.remarks.passed("unroll-and-jam", heavy.origin, "along a diagonal", rows=height, lag=lag)
        return stack([*tiles, lane], step_by_step(skewed))
    cx.remarks.passed("vectorize", heavy.origin, "along a diagonal", lanes=lanes, rows=height, lag=lag)
    return stack(tiles, with_lanes_last(cx, skewed, lane, step_by_step, piece=piece))


def _strip(cx: Context, skewed: Graph, columns: int) -> tuple[int, int, int]:
    """The lanes, the rows that run together, and the steps in one piece."""
    row, diagonal = skewed.heavy.dims
    targets = [target for update in skewed.updates for target in update.targets]
    lanes = costs.lane_count(skewed.updates, cx.machine) if can_relay(skewed, row) else 1
    copies_much = lanes <= 8 or any(len(target.subscripts) > 2 for target in targets)
    if lanes == 1 or (copies_much and columns < SHORTEST_TRANSPOSED_ROW):
        return 1, max(copies(skewed, 8), 4), PIECE_STEPS
    if any(target.subscripts and {row, diagonal} <= target.subscripts[0].variables for target in targets):
        return lanes, max(STRIP_ROWS, 4 * lanes), PIECE_STEPS  # a step of a rolling row waits for the last one's stores
    return lanes, max(STRIP_ROWS, lanes), PIECE_BYTES * lanes // cx.machine.vector_bytes


def _along(graph: Graph, coordinate: Linear) -> Axis:
    return dict.fromkeys(graph.updates, coordinate)


def _is_table(graph: Graph) -> bool:
    """Whether the graph is one loop over enough rows, with loops along each of which the main one is sequential."""
    heavy = graph.heavy
    if len(heavy.dims) != 2 or variable(heavy.dims[1]) not in heavy.time:
        return False
    row, column = heavy.dims
    if any(update.dims[:1] != (row,) or len(update.dims) > 2 for update in graph.updates):
        return False
    if min(costs.extent(heavy, row) * 2, costs.extent(heavy, column) // 2) < STRIP_ROWS:
        return False
    rows = _along(graph, variable(row))
    loop = graph.part([update for update in graph.updates if update.dims == heavy.dims])
    within_rows = left_open(loop.dependences, along(rows))
    return outermost(graph) == rows and not keeps_together(within_rows, along(_along(loop, variable(column))))


def _with_paired_rows(graph: Graph, row: str) -> Graph:
    """Where the rows take turns in two buffers, a pair of them counts as one."""
    indices = (index for update in graph.updates for target in update.targets for index in target.linear if index)
    if {floor.divisor for index in indices for floor in index.floors if floor.numerator.uses([row])} != {2}:
        return graph
    updates = []
    for turn, update in product(range(2), graph.updates):
        names = {dim: f"{dim}_{turn}" for dim in update.dims[1:]}
        values = {row: variable(row) * 2 + turn} | {dim: variable(name) for dim, name in names.items()}
        moved, position = update.substituted(values), update.time.index(variable(row))
        time = [*moved.time[:position], variable(row), number(turn), *moved.time[position + 1 :]]
        updates.append(moved.changed(dims=[row, *names.values()], time=time))
    return Graph(updates, graph.private, graph.threads, graph.repeats)


def _with_rolling_rows(graph: Graph, row: str) -> Graph:
    """A temporary that is filled anew for each row needs no copy for each: the rows pass over it one after another."""
    one_row = graph.mapped(lambda update: update.changed(dims=update.dims[1:]))
    accesses = [access for update in graph.updates for access in update.accesses if access.array in one_row.local]
    table: dict[Expr, Expr] = {}
    for array in dict.fromkeys(access.array for access in accesses):
        own = [access for access in accesses if access.array is array]
        users = {update.dims for update in graph.updates if any(access.array is array for access in update.accesses)}
        rolling = Array(array.element, array.origin)
        if len(users) > 1 and all(a.linear[-2:-1] == (variable(row),) and not a.guard for a in own):
            table |= {access: Element(rolling, [*access.subscripts[:-2], access.subscripts[-1]]) for access in own}
    return graph.mapped(lambda update: update.replaced(table.get)) if table else graph


def _columns(graph: Graph) -> Axis | None:
    """Where along its row each instance runs."""
    one_row = graph.mapped(lambda update: update.changed(dims=update.dims[1:]))
    axis = as_one_loop(one_row)
    return axis and {update: axis[inside] for update, inside in zip(graph.updates, one_row.updates)}


def _lag(graph: Graph, row: str, columns: Axis) -> int | None:
    """By how many columns a row must trail the one above."""
    rows = along(_along(graph, variable(row)))
    for lag in range(1, LONGEST_LAG + 1):
        front = along({update: column + variable(row) * lag for update, column in columns.items()})
        if keeps_order(graph.dependences, front) and keeps_together(left_open(graph.dependences, front), rows):
            return lag
    return None


def _tiles(cx: Context, graph: Graph, row: Linear, diagonal: str, height: int, piece: int) -> tuple[list[Nest], Graph]:
    """Loops over strips of rows and pieces of them, and the graph of one piece. Threads take diagonals of blocks."""
    outer: list[Nest] = []
    rows, columns = (costs.extent(graph.heavy, dim) for dim in graph.heavy.dims)
    block = height * max(1, rows // (16 * graph.threads * height)), 2 * PIECE_STEPS
    if graph.threads > 1 and rows >= 4 * block[0] and columns >= 4 * block[1]:
        front = Nest(cx.name(), [], trips=ceil(rows / block[0] + columns / block[1]) // 2)
        across = Nest(cx.name(), [], trips=ceil(min(rows / block[0], columns / block[1])), independent=True)
        first = tile_start(_along(graph, row), across.counter, block[0])
        lower = (variable(front.counter) - variable(across.counter)) * block[1]
        limits = (*within(row, first, block[0]), *within(variable(diagonal), lower, block[1]))
        outer, graph = [front, across], graph.mapped(lambda update: update.where(*limits), threads=1)
    strips, graph = cx.loop(graph, _along(graph, row), height)
    pieces, graph = cx.loop(graph, _along(graph, variable(diagonal)), piece)
    return [*outer, strips, pieces], graph
