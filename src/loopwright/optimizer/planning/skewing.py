"""Loops that all carry dependences become tileable, or parallel along a diagonal, once they are skewed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import ceil

from loopwright.analysis.linear import Linear, variable, within
from loopwright.analysis.ordering import keeps_order, keeps_together, left_open
from loopwright.analysis.polyhedral import Dependence
from loopwright.optimizer import costs
from loopwright.optimizer.planning.axes import align, axis_extent, dim_of, least_distances, shifted, tile_start
from loopwright.optimizer.planning.context import Context, stack
from loopwright.optimizer.planning.graph import Axis, Graph, along
from loopwright.optimizer.planning.layouts import can_relay, with_lanes_last
from loopwright.optimizer.planning.serial import in_order, outermost, peel
from loopwright.optimizer.program import Nest, Node, Update

STEEPEST_SKEW = 12
STRIP_ROWS = 32  # of a wavefront: enough vectors to hide the latency of one step


def _is_short(dependences: Sequence[Dependence], axis: Axis) -> bool:
    return all(least is not None and least >= -STEEPEST_SKEW for _, _, least in least_distances(dependences, axis))


def _skewed(graph: Graph, dim: str, time: Axis) -> tuple[Axis, int] | None:
    """An axis along `dim` that moves with time just fast enough for all dependences to run forwards, and that speed."""
    if (axis := align(graph, dim, _is_short)) is not None:
        for speed in range(STEEPEST_SKEW + 1):
            if legal := shifted(graph.ordering, {update: c + time[update] * speed for update, c in axis.items()}):
                return legal, speed
    return None


def tile_time(cx: Context, graph: Graph) -> list[Node] | None:
    """Take several steps of an outer loop on one piece of the data, when each step sweeps more than the cache holds."""
    heavy, time = graph.heavy, outermost(graph)
    step = time and dim_of(heavy, time[heavy])
    if not time or not step or any(index and index[step] for index in heavy.targets[0].linear):
        return None
    space = [dim for index in heavy.targets[0].linear if index for dim in heavy.dims if index[dim]]
    total = costs.footprint(graph.updates)
    if len(space) != len(heavy.dims) - 1 or total <= cx.machine.l2 * graph.threads or costs.extent(heavy, step) < 4:
        return None
    tiled = space[:-1][:2] or space
    found = [skew for dim in tiled if (skew := _skewed(graph, dim, time))]
    if len(found) < len(tiled) or not any(speed for _, speed in found):
        return None
    cell_bytes = total / costs.instances(heavy, tiled)
    steps, sizes = _time_tile(cx, graph, cell_bytes, [speed for _, speed in found], space)
    steps = ceil(axis_extent(time) / ceil(axis_extent(time) / steps / graph.threads) / graph.threads)
    axes, sizes = [time, *(axis for axis, _ in found)], [steps, *sizes]
    if steps < 2 or not all(keeps_order(graph.ordering, along(axis)) for axis in axes):
        return None
    trips = [axis_extent(time), *(costs.extent(heavy, dim) for dim in tiled)]
    nests = [Nest(cx.name(), [], trips=ceil(count / size)) for count, size in zip(trips, sizes)]
    starts = [tile_start(axis, nest.counter, size) for axis, nest, size in zip(axes, nests, sizes)]
    limits: list[Linear] = []
    if graph.threads > 1:  # each thread takes its own steps, one tile behind the thread before it
        worker = Nest(cx.name(), [], independent=True, trips=graph.threads)
        mine, first, second = variable(worker.counter), nests[0].counter, nests[1].counter
        starts[0] = starts[0].substitute({first: variable(first) * graph.threads + mine})
        starts[1] = starts[1].substitute({second: variable(second) - mine})
        limits += within(mine, mine * 0, graph.threads)
        nests.insert(2, worker)

    def in_tile(update: Update) -> Update:
        return update.where(
            *limits, *(c for a, start, n in zip(axes, starts, sizes) for c in within(a[update], start, n))
        )

    cx.remarks.passed(
        "tile", heavy.origin, "skewed, so that several steps share the cache", steps=steps, tile=sizes[1:]
    )
    tile = graph.mapped(in_tile, threads=1)
    return stack(nests, cx.planned_loop(tile, dict(zip(tile.updates, (time[update] for update in graph.updates)))))


def _time_tile(
    cx: Context, graph: Graph, cell_bytes: float, speeds: list[int], space: list[str]
) -> tuple[int, list[int]]:
    """The steps in a tile and its sizes in space, such that what the next tile uses again is still in the cache."""
    cells = 0.6 * cx.machine.l2 / cell_bytes
    if len(space) == 1:
        return 64, [max(256, int(0.6 * cx.machine.l1 / cell_bytes) // 64 * 64)]
    if len(speeds) == 2:
        steps = max(2, int((cells / 2) ** 0.5 / max(speeds)))
        return steps, [max(4, int(cells / (speeds[1] * steps + 4)) // 4 * 4), 4]
    heavy = graph.heavy
    within_step = left_open(graph.between(heavy, heavy), along({heavy: variable(heavy.dims[0])}))
    rows = 8 if keeps_together(within_step, along({heavy: variable(space[0])})) else STRIP_ROWS
    return max(4, int((cells - min(rows, 8)) / speeds[0])), [rows]


def vectorize_wavefront(cx: Context, graph: Graph) -> list[Node] | None:
    """Two loops that both carry dependences: the lanes take neighbouring rows, each a little behind the one above."""
    heavy = graph.heavy
    if len(heavy.dims) != 2 or any(update.dims != heavy.dims for update in graph.updates):
        return None
    row, column = heavy.dims
    rows, columns = (dict.fromkeys(graph.updates, variable(dim)) for dim in heavy.dims)
    lanes = costs.lane_count(graph.updates, cx.machine)
    small = min(costs.extent(heavy, row) * 2, costs.extent(heavy, column) // 2) < STRIP_ROWS
    shared = all(
        variable(column) in u.time
        and u.time[: u.time.index(variable(column))] == heavy.time[: u.time.index(variable(column))]
        for u in graph.updates
    )
    if (
        small
        or not shared
        or outermost(graph) != rows
        or keeps_together(left_open(graph.dependences, along(rows)), along(columns))
    ):
        return None
    for lag in 1, 2, 3:
        front = dict.fromkeys(graph.updates, variable(column) + variable(row) * lag)
        if keeps_order(graph.dependences, along(front)) and keeps_together(
            left_open(graph.dependences, along(front)), along(rows)
        ):
            break
    else:
        return None
    diagonal = cx.name()

    def skew(update: Update) -> Update:
        """The lanes wait on one another, so they must step along the diagonal, not along the column."""
        moved = update.substituted({column: variable(diagonal) - variable(row) * lag}, [diagonal])
        return moved.changed(time=[variable(diagonal), *moved.time[update.time.index(variable(column)) + 1 :]])

    def step_by_step(strip: Graph) -> list[Node]:
        return peel(cx, strip, partial(in_order, cx))

    skewed = graph.mapped(skew)
    lanes = lanes if can_relay(skewed, row) else 1
    height = max(STRIP_ROWS, lanes) if lanes > 1 else 4
    strips, skewed = cx.loop(skewed, dict.fromkeys(skewed.updates, variable(row)), height)
    pieces, skewed = cx.loop(skewed, dict.fromkeys(skewed.updates, variable(diagonal)), 256)
    lane, skewed = cx.loop(skewed, dict.fromkeys(skewed.updates, variable(row)))
    lane.width, lane.lanes = height, lanes if lanes > 1 else 0
    cx.remarks.passed("vectorize", heavy.origin, "along a diagonal", lanes=lanes, rows=height, lag=lag)
    if lanes == 1:
        return stack([strips, pieces, lane], step_by_step(skewed))
    return stack([strips, pieces], with_lanes_last(cx, skewed, lane, step_by_step))
