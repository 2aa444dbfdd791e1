"""Loops that all carry dependences become tileable, or parallel along a diagonal, once they are skewed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import ceil, prod

from loopwright.analysis.linear import Linear, number, variable, within
from loopwright.analysis.ordering import keeps_order, keeps_together, left_open
from loopwright.analysis.polyhedra import value_range
from loopwright.analysis.polyhedral import Dependence
from loopwright.optimizer import costs
from loopwright.optimizer.planning.axes import align, axis_extent, dim_of, least_distances, shifted, tile_start
from loopwright.optimizer.planning.context import Context, stack
from loopwright.optimizer.planning.graph import Axis, Graph, along
from loopwright.optimizer.planning.layouts import can_relay, with_lanes_last
from loopwright.optimizer.planning.serial import in_order, outermost, peel
from loopwright.optimizer.program import Nest, Node, Update

STEEPEST_SKEW = 12
DYNAMIC_DIAMOND = 128  # rows
LEAST_SHARED_WORK = 4_000_000  # scalar operations, for steps that fit the cache to be worth sharing among threads
STRIP_ROWS = 32  # of a wavefront: enough vectors to hide the latency of one step


def _is_short(dependences: Sequence[Dependence], axis: Axis) -> bool:
    return all(least is not None and least >= -STEEPEST_SKEW for _, _, least in least_distances(dependences, axis))


def _skewed(graph: Graph, axis: Axis | None, time: Axis) -> tuple[Axis, int] | None:
    """The axis moving with time just fast enough for all dependences to run forwards, and that speed."""
    for speed in range(STEEPEST_SKEW + 1) if axis else ():
        if axis and (legal := shifted(graph.ordering, {u: c + time[u] * speed for u, c in axis.items()})):
            return legal, speed
    return None


class _Tiling:
    """Loops over tiles, outermost first. Each is along an axis on which no dependence runs backwards."""

    def __init__(self, cx: Context, graph: Graph) -> None:
        self.cx, self.graph = cx, graph
        self.nests: list[Nest] = []
        self.limits: dict[Update, list[Linear]] = {update: [] for update in graph.updates}

    def loop(self, trips: int, independent: bool = False) -> Linear:
        self.nests.append(Nest(self.cx.name(), [], trips=trips, independent=independent))
        return variable(self.nests[-1].counter)

    def cut(self, axis: Axis, start: Linear, size: int) -> None:
        assert keeps_order(self.graph.ordering, along(axis))
        for update, limits in self.limits.items():
            limits += within(axis[update], start, size)

    def tile(self, axis: Axis, extent: int, size: int) -> Linear:
        start = self.loop(ceil(extent / size)) * size + _first(axis)
        self.cut(axis, start, size)
        return start


def _alternates(update: Update, index: Linear) -> bool:
    """Whether a subscript only picks one of a few buffers."""
    least, most = value_range(update.constraints, index)
    return least is not None and most is not None and most - least < 4


def _first(axis: Axis) -> int:
    return tile_start(axis, "tile", 0).constant


def tile_time(cx: Context, graph: Graph) -> list[Node] | None:
    """Take several steps of an outer loop on one piece of the data, so that it stays in one core's cache."""
    heavy, time, threads = graph.heavy, outermost(graph), graph.threads
    step = time and dim_of(heavy, time[heavy])
    indices = [index for index in heavy.targets[0].linear if index]
    if not time or not step or not all(_alternates(heavy, index) for index in indices if index[step]):
        return None
    space = list(dict.fromkeys(dim for index in indices for dim in heavy.dims if index[dim] and dim != step))
    total = costs.footprint(graph.updates)
    if len(space) != len(heavy.dims) - 1 or not space or costs.extent(heavy, step) < 4:
        return None
    outgrows = total > cx.machine.l2 * threads
    if not outgrows and (threads == 1 or costs.weight(heavy) < LEAST_SHARED_WORK or total < cx.machine.l1):
        return None
    tiled = space[:-1][:2] or space
    plain = [align(graph, dim, _is_short) for dim in tiled]
    skews = [skew for axis in plain if (skew := _skewed(graph, axis, time))]
    if len(skews) < len(tiled) or not any(speed for _, speed in skews):
        return None
    extents = [costs.extent(heavy, dim) for dim in tiled]
    steps, sizes = _time_tile(cx, graph, total / prod(extents), [speed for _, speed in skews], space)
    mirrored = (
        _skewed(graph, plain[0] and {update: -c for update, c in plain[0].items()}, time) if threads > 1 else None
    )
    tiling, (forwards, speed) = _Tiling(cx, graph), skews[0]
    if mirrored:
        # Diamonds: the threads take trapezoids that narrow with time, and then the gaps between them.
        width = ceil(extents[0] / threads) if costs.static_extents(heavy)[tiled[0]] else DYNAMIC_DIAMOND
        steps = max(1, min(steps if outgrows else width, width // max(speed + mirrored[1], 1)))
        steps = _evened(axis_extent(time), steps)
        began = tiling.tile(time, axis_extent(time), steps)
        phase, piece = tiling.loop(2), tiling.loop(ceil(extents[0] / width), independent=True)
        origin = _first(plain[0] or forwards)
        tiling.cut(forwards, began * speed + piece * width + origin, width)
        tiling.cut(mirrored[0], began * mirrored[1] + (phase - piece - 1) * width + (1 - origin), width)
        extents[0] = width // 2
    elif threads > 1:
        # Each thread takes its own steps, one tile behind the thread before it.
        steps = _evened(ceil(axis_extent(time) / threads), steps)
        group, stage = tiling.loop(ceil(axis_extent(time) / steps / threads)), tiling.loop(ceil(extents[0] / sizes[0]))
        worker = tiling.loop(threads, independent=True)
        tiling.cut(time, (group * threads + worker) * steps + _first(time), steps)
        tiling.cut(forwards, (stage - worker) * sizes[0] + _first(forwards), sizes[0])
        tiling.limits = {u: [*limits, *within(worker, number(0), threads)] for u, limits in tiling.limits.items()}
        skews, extents, sizes = skews[1:], extents[1:], sizes[1:]
    else:
        steps = _evened(axis_extent(time), steps)
        tiling.tile(time, axis_extent(time), steps)
    for (axis, _), extent, size in zip(skews, extents, sizes) if outgrows else ():
        tiling.tile(axis, extent, size)
    cx.remarks.passed("tile", heavy.origin, "skewed, so that several steps share the cache", steps=steps)
    tile = graph.mapped(lambda u: u.where(*tiling.limits[u]), threads=1, trips=prod(n.trips for n in tiling.nests))
    return stack(tiling.nests, cx.planned_loop(tile, dict(zip(tile.updates, map(time.__getitem__, graph.updates)))))


def _evened(extent: int, size: int) -> int:
    return ceil(extent / ceil(extent / size))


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
