"""Pipelines of stages: each tile of the last stage computes the parts of the temporaries that it needs."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil

from loopwright.analysis.linear import Linear, variable
from loopwright.analysis.ordering import keeps_together
from loopwright.analysis.polyhedral import Dependence
from loopwright.optimizer import costs
from loopwright.optimizer.planning.axes import align, axis_extent, dim_of, tile_start
from loopwright.optimizer.planning.context import Context
from loopwright.optimizer.planning.graph import Axis, Graph, along
from loopwright.optimizer.program import Nest, Node, Update

WIDEST_HALO = 24
MOST_STAGES = 16


def overlapped_tiles(cx: Context, graph: Graph, units: Sequence[list[Update]]) -> tuple[int, list[Node]] | None:
    """Plan the first units together, if all but the last only fill temporaries that the others read with a halo.

    Tiles recompute the halo, so they are independent and the temporaries shrink to one tile. Returns how many
    units that took.
    """
    for count in range(min(len(units), MOST_STAGES), 1, -1):
        stages = graph.part([update for unit in units[:count] for update in unit])
        producers = [update for unit in units[: count - 1] for update in unit]
        written = {target.array for update in producers for target in update.targets}
        if written <= stages.private and written <= stages.local and (nodes := _tiles(cx, stages, units[:count])):
            return count, nodes
    return None


def _is_near(dependences: Sequence[Dependence], axis: Axis) -> bool:
    schedule = along(axis)
    spans = (d.distance(schedule(d.source)[0], schedule(d.sink)[0]) for d in dependences)
    return all(end is not None and abs(end) <= WIDEST_HALO for span in spans for end in span)


def _halos(graph: Graph, units: Sequence[list[Update]], axis: Axis) -> dict[Update, tuple[int, int]] | None:
    """How far each update must run before and after a tile."""
    halos: dict[Update, tuple[int, int]] = {}
    for unit in reversed(units):
        if not keeps_together(graph.part(unit).dependences, along(axis)):
            return None
        reaches = [(0, 0)] if not halos else []
        for source in unit:
            for sink, (before, after) in halos.items():
                for dependence in graph.between(source, sink):
                    least, most = dependence.distance(axis[source], axis[sink])
                    if least is None or most is None or not dependence.first.writes:
                        return None
                    reaches.append((before + most, after - least))
        if not reaches:
            return None
        halos |= dict.fromkeys(unit, (max(reach[0] for reach in reaches), max(reach[1] for reach in reaches)))
    return halos


def _tiles(cx: Context, graph: Graph, units: Sequence[list[Update]]) -> list[Node] | None:
    last = costs.heaviest(units[-1])
    rows = [
        dim for index in last.targets[0].linear if index for dim in last.dims if index == variable(dim) + index.constant
    ]
    dim = next((dim for dim in rows if costs.extent(last, dim) > 1), None)
    axis = dim and align(graph, dim, _is_near, last)
    halos = axis and all(dim_of(update, c) for update, c in axis.items()) and _halos(graph, units, axis)
    if not axis or not halos or not (halo := max(before + after for before, after in halos.values())):
        return None
    row_bytes = ceil(costs.footprint(graph.updates) / axis_extent(axis))
    size = ceil(max(cx.machine.l2 // 2 // row_bytes - halo, 6 * halo) / 4) * 4
    if 2 * size > axis_extent(axis):
        return None
    nest = Nest(cx.name(), [], independent=True, trips=ceil(axis_extent(axis) / size))
    start = tile_start({last: axis[last]}, nest.counter, size)

    def in_tile(update: Update) -> Update:
        before, after = halos[update]
        limits: list[Linear] = [axis[update] - start + before, start + (size - 1 + after) - axis[update]]
        return update.where(*limits)

    tile = graph.mapped(in_tile, threads=1)
    by_original = dict(zip(graph.updates, tile.updates))
    nest.body = [node for unit in units for node in cx.plan(tile.part([by_original[update] for update in unit]))]
    cx.report_fusion(graph, "temporaries are computed tile by tile", nests=len(units), tile=size, halo=halo)
    return [nest]
