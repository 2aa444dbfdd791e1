"""A loop over the steps of a stencil is tiled together with space, once that is skewed against it."""

from __future__ import annotations

from math import ceil, prod

from loopwright.analysis.linear import Linear, number, variable, within
from loopwright.analysis.ordering import keeps_order, keeps_together, left_open
from loopwright.analysis.polyhedra import value_range
from loopwright.optimizer import costs
from loopwright.optimizer.planning.axes import STEEPEST_SKEW, align, axis_extent, dim_of, is_short, shifted, tile_start
from loopwright.optimizer.planning.context import Context, stack
from loopwright.optimizer.planning.graph import Axis, Graph, along
from loopwright.optimizer.planning.serial import outermost
from loopwright.optimizer.planning.shapes import STRIP_ROWS, evened
from loopwright.optimizer.program import Nest, Node, Update

NARROWEST_DIAMOND = 32  # rows, where their number is dynamic
LEAST_SHARED_WORK = 4_000_000  # scalar operations, for steps that fit the cache to be worth sharing among threads
MOST_STEPS_IN_3D = 24
Skew = tuple[Axis, int]
"""An axis that moves with time just fast enough for all dependences to run forwards, and that speed."""


def _skewed(graph: Graph, axis: Axis | None, time: Axis) -> Skew | None:
    for speed in range(STEEPEST_SKEW + 1) if axis else ():
        if axis and (legal := shifted(graph.dependences, {u: c + time[u] * speed for u, c in axis.items()})):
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
        assert keeps_order(self.graph.dependences, along(axis))
        for update, limits in self.limits.items():
            limits += within(axis[update], start, size)

    def tile(self, axis: Axis, extent: int, size: int) -> Linear:
        start = self.loop(ceil(extent / size)) * size + _first(axis)
        self.cut(axis, start, size)
        return start

    def diamonds(self, time: Axis, steps: int, right: Skew, left: Skew, extent: int, width: int, origin: int) -> None:
        """The threads take trapezoids that narrow with time, and then the gaps between them."""
        began = self.tile(time, axis_extent(time), steps)
        phase, piece = self.loop(2), self.loop(ceil(extent / width), independent=True)
        self.cut(right[0], began * right[1] + piece * width + origin, width)
        self.cut(left[0], began * left[1] + (phase - piece - 1) * width + (1 - origin), width)

    def pipeline(self, time: Axis, steps: int, space: Axis, extent: int, size: int) -> None:
        """Each thread takes its own steps, one tile behind the thread before it."""
        threads = self.graph.threads
        group, stage = self.loop(ceil(axis_extent(time) / steps / threads)), self.loop(ceil(extent / size))
        worker = self.loop(threads, independent=True)
        self.cut(time, (group * threads + worker) * steps + _first(time), steps)
        self.cut(space, (stage - worker) * size + _first(space), size)
        for limits in self.limits.values():
            limits += within(worker, number(0), threads)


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
    if len(space) == 1 and not _is_parallel_in_step(graph, space[0]):
        return None  # the steps are the rows of a table, for a wavefront
    plain = [align(graph, dim, is_short) for dim in tiled]
    skews = [skew for axis in plain if (skew := _skewed(graph, axis, time))]
    if len(skews) < len(tiled) or not any(speed for _, speed in skews):
        return None
    extents = [costs.extent(heavy, dim) for dim in tiled]
    steps, sizes = _time_tile(cx, graph, total / prod(extents), [speed for _, speed in skews], space)
    tiling = _Tiling(cx, graph)
    backwards = plain[0] and {update: -coordinate for update, coordinate in plain[0].items()}
    if threads == 1:
        tiling.tile(time, axis_extent(time), steps := evened(axis_extent(time), steps))
    elif mirrored := _skewed(graph, backwards, time):
        width = (
            ceil(extents[0] / threads)
            if costs.static_extents(heavy)[tiled[0]]
            else max(extents[0] // 8, NARROWEST_DIAMOND)
        )
        longest = max(1, width // max(skews[0][1] + mirrored[1], 1))
        steps = evened(axis_extent(time), min(steps, longest) if outgrows else longest)
        tiling.diamonds(time, steps, skews[0], mirrored, extents[0], width, _first(plain[0] or time))
        extents[0] = width // 2
    else:
        steps = evened(ceil(axis_extent(time) / threads), steps)
        tiling.pipeline(time, steps, skews.pop(0)[0], extents.pop(0), sizes.pop(0))
    for (axis, _), extent, size in zip(skews, extents, sizes) if outgrows else ():
        tiling.tile(axis, extent, size)
    figures = {"tile": "x".join(map(str, sizes))} if outgrows and sizes else {}
    cx.report("tile", graph, "skewed, so that several steps share the cache", steps=steps, **figures)
    tile = graph.mapped(lambda u: u.where(*tiling.limits[u]), threads=1, trips=prod(n.trips for n in tiling.nests))
    return stack(tiling.nests, cx.planned_loop(tile, dict(zip(tile.updates, map(time.__getitem__, graph.updates)))))


def _is_parallel_in_step(graph: Graph, dim: str) -> bool:
    heavy = graph.heavy
    within_step = left_open(graph.between(heavy, heavy), along({heavy: variable(heavy.dims[0])}))
    return bool(keeps_together(within_step, along({heavy: variable(dim)})))


def _time_tile(
    cx: Context, graph: Graph, cell_bytes: float, speeds: list[int], space: list[str]
) -> tuple[int, list[int]]:
    """The steps in a tile and its sizes in space, such that what the next tile uses again is still in the cache."""
    cells = 0.6 * cx.machine.l2 / cell_bytes
    if len(space) == 1:
        return 64, [max(256, int(0.6 * cx.machine.l1 / cell_bytes) // 64 * 64)]
    independent = _is_parallel_in_step(graph, space[len(speeds) - 1])
    if len(speeds) == 2:
        return min(max(int(cells / 8 / max(speeds)), 4), MOST_STEPS_IN_3D), [4, 4 if independent else STRIP_ROWS]
    return max(4, int((cells - 8) / speeds[0])), [4 if independent else STRIP_ROWS]
