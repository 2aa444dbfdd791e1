"""Putting distributed updates back together: into one kernel, or tile by tile so that data stays in the cache."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, lcm

from loopwright.analysis.linear import variables_of
from loopwright.analysis.polyhedra import project
from loopwright.analysis.polyhedral import Dependence
from loopwright.optimizer import costs
from loopwright.optimizer.costs import Stride
from loopwright.optimizer.expressions import Array, Element
from loopwright.optimizer.planning.axes import (
    align,
    axis_extent,
    dim_of,
    extend,
    is_dynamic,
    is_parallel,
    least_distances,
    shifted,
)
from loopwright.optimizer.planning.context import Context
from loopwright.optimizer.planning.graph import Axis, Graph, commutes
from loopwright.optimizer.planning.overlap import overlapped_tiles
from loopwright.optimizer.planning.shapes import (
    STRIP_ROWS,
    Shape,
    choose_shape,
    is_contraction,
    needs_deep_tiles,
    rows_of,
)
from loopwright.optimizer.program import Node, Update

Unit = list[Update]
LONGEST_DELAY = 32
NARROWEST_TILED = 8  # a contraction with no more along a loop gains less from a register tile than a temporary costs
MOST_MERGED = 12
PACKED_ROWS = 96  # that repay the packing of a contraction's operand
WIDEST_STRIP = 128  # rows of a temporary whose other size is dynamic


def _written(updates: Sequence[Update]) -> set[Array]:
    return {target.array for update in updates for target in update.targets}


def _touched(updates: Sequence[Update]) -> set[Array]:
    return {access.array for update in updates for access in update.accesses}


def merge_into_kernels(cx: Context, graph: Graph, units: list[Unit]) -> list[Unit]:
    """Grow a kernel around the heaviest unit, over the neighbours that have all its parallel loops; and so on."""
    if len(units) < 2:
        return units
    start = end = max(range(len(units)), key=lambda index: max(map(costs.weight, units[index])))
    merged = units[start]
    shape = choose_shape(graph.part(merged), cx.machine) if costs.heaviest(merged).dims else None
    for step in -1, 1, -1:
        while 0 <= (index := start - 1 if step < 0 else end + 1) < len(units):
            if not _joins(cx, graph, merged, shape, units[index]):
                break
            merged = units[index] + merged if step < 0 else merged + units[index]
            start, end = min(start, index), max(end, index)
    return [*merge_into_kernels(cx, graph, units[:start]), merged, *merge_into_kernels(cx, graph, units[end + 1 :])]


def _joins(cx: Context, graph: Graph, kernel: Unit, shape: Shape | None, unit: Unit) -> bool:
    heavy, other = costs.heaviest(kernel), costs.heaviest(unit)
    own = choose_shape(graph.part(unit), cx.machine) if other.dims else None
    if shape is None:  # two chains in one loop overlap in time, so they stay there
        return own is None and len(heavy.dims) == 1 and heavy.time[:-1] == other.time[:-1]
    related = bool(_written(kernel) & _touched(unit) or _written(unit) & _touched(kernel))
    related = related or costs.weight(other) * 100 < costs.weight(heavy) or shape.axes.keys() <= {*other.dims}
    if own is None or not related or shape.regroups or needs_deep_tiles(heavy, shape) or len(kernel) >= MOST_MERGED:
        return False
    if costs.lane_count([*kernel, *unit], cx.machine) < costs.lane_count(kernel, cx.machine):
        return False
    axes = {dim: extend(graph, axis, [*kernel, *unit], is_parallel) for dim, axis in shape.axes.items()}
    dims = {dim: [dim_of(update, axis[update]) for update in unit] for dim, axis in axes.items() if axis}
    if len(dims) < len(axes) or any(None in row or len(set(row)) < len(row) for row in zip(*dims.values())):
        return False
    if not shape.inner and len(other.dims) > len(axes):
        return False
    if (
        costs.weight(other) * 4 > costs.weight(heavy)
        and min(costs.instances(other, dims) for dims in (own.inner, [own.lane], [own.jam or own.lane]))
        > NARROWEST_TILED
        and is_contraction(other, own)
        and not is_contraction(heavy, shape)
    ):
        return False
    joint = graph.part([update for update in graph.updates if update in kernel or update in unit])
    together = choose_shape(joint, cx.machine)
    apart = (choose_shape(graph.part(kernel), cx.machine) or shape).cost * costs.runs(heavy) + own.cost * costs.runs(
        other
    )
    return together is not None and together.cost * costs.runs(joint.heavy) <= 1.15 * apart


@dataclass
class _Group:
    units: list[Unit]
    axis: Axis | None

    @property
    def updates(self) -> Unit:
        return [update for unit in self.units for update in unit]


def fuse_by_tiles(cx: Context, graph: Graph, units: list[Unit]) -> list[Node]:
    """Run neighbouring units tile by tile along the rows that they share, where their data outgrows the cache."""
    nodes: list[Node] = []
    sizes = costs.footprints(graph.updates)
    large = {array for array, size in sizes.items() if size > cx.machine.l2 // 4}
    large |= (unbounded := _unbounded(graph))
    worthwhile = sum(sizes.values()) > cx.machine.l2 or bool(unbounded)
    while units:
        if worthwhile and (overlapped := overlapped_tiles(cx, graph, units)):
            count, planned = overlapped
        else:
            groups = (_grow(cx, graph, units, dim, large) for dim in _row_dims(units[0]) if worthwhile)
            tilings = ((len(group.units), _tiled(cx, graph.part(group.updates), group)) for group in groups)
            count, planned = next((tiling for tiling in tilings if tiling[1]), (1, []))
            planned = planned or cx.plan(graph.part(units[0]))
        nodes += planned
        units = units[count:]
    return nodes


def _unbounded(graph: Graph) -> set[Array]:
    """The temporaries that we added and that grow with two dynamic sizes, as none of the program's arrays does."""
    added = [(u, t) for u in graph.updates for t in u.targets if t.array in graph.private and not t.array.shape]
    growing = [(target.array, growth) for update, target in added if (growth := _growth(update, target)).total() > 1]
    own = [_growth(u, access) for u in graph.updates for access in u.accesses if growing and access.array.shape]
    return {array for array, growth in growing if not any(growth <= other for other in own)}


def _growth(update: Update, access: Element) -> Counter[frozenset[str]]:
    """For each dim of an access that has no static extent, the parameters that bound it."""
    dims = [dim for dim, size in costs.static_extents(update).items() if size is None and dim in access.variables]
    shadows = (
        (dim, project(update.constraints, tuple(other for other in update.dims if other != dim))) for dim in dims
    )
    return Counter(frozenset(variables_of(c for c in shadow if c[dim] < 0)) - {dim} for dim, shadow in shadows)


def _row_dims(unit: Unit) -> list[str]:
    """The two dims that index the largest array of a unit outermost."""
    heavy = costs.heaviest(unit)
    largest = max(heavy.accesses, key=lambda access: costs.element_count(heavy, access))
    dims = [dim for index in largest.linear if index for dim in heavy.dims if abs(index[dim]) == 1]
    return [dim for dim in dims if costs.extent(heavy, dim) > 1][:2]


def _is_bounded(dependences: Sequence[Dependence], axis: Axis) -> bool:
    distances = least_distances((d for d in dependences if not commutes(d)), axis)
    return all(
        least is not None and least >= -LONGEST_DELAY * (source is not sink) for source, sink, least in distances
    )


def _grow(cx: Context, graph: Graph, units: list[Unit], dim: str, large: set[Array]) -> _Group:
    test = is_parallel if graph.threads > 1 else _is_bounded
    axis = align(graph.part(units[0]), dim, test)
    best = _Group(units[:1], None)
    for count, unit in enumerate(units, 1):
        if (
            axis is None
            or (axis := extend(graph, axis, unit, test)) is None
            or not _keeps_its_reuse(cx, graph, unit, axis)
        ):
            break
        if count > 1 and large & _touched(unit) & _touched([u for earlier in units[: count - 1] for u in earlier]):
            group = _Group(units[:count], None)
            if (legal := shifted(graph.part(group.updates).ordering, axis)) is None:
                break
            best = _Group(group.units, legal)
    return best


def _keeps_its_reuse(cx: Context, graph: Graph, unit: Unit, axis: Axis) -> bool:
    """Whether a unit runs as well on a tile: what every tile reads again must fit the cache, and not be the lanes."""
    heavy = costs.heaviest(unit)
    dim = dim_of(heavy, axis[heavy])
    if dim is None:
        return costs.footprint(unit) < cx.machine.l1
    again = [access for access in heavy.accesses if dim not in access.variables]
    if sum(costs.element_count(heavy, access) for access in again) * 8 > cx.machine.l2:
        sizes = (size for array, size in costs.footprints(unit).items() if array in graph.private)
        return bool(_unbounded(graph) & _touched(unit)) or any(size > 16 * cx.machine.l2 for size in sizes)
    rows = (target for target in heavy.targets if len(target.subscripts) > 1 and target.array not in graph.private)
    return all(costs.stride(target, dim) in (Stride.UNIFORM, Stride.LONG, Stride.IRREGULAR) for target in rows)


def _tile_size(cx: Context, graph: Graph, units: Sequence[Unit], axis: Axis) -> int:
    """Enough rows to fill a part of the second cache, in whole blocks of the kernels."""
    count = axis_extent(axis)
    varying = {a.array for u in graph.updates for a in u.accesses if dim_of(u, axis[u]) in a.variables}
    row_bytes = ceil(sum(size for array, size in costs.footprints(graph.updates).items() if array in varying) / count)
    block = lcm(*(_block_rows(cx, graph.part(unit), axis) for unit in units))
    rows = max(1, cx.machine.l2 // 8 // max(row_bytes, 1) // block) * block
    if _unbounded(graph):
        return min(rows, ceil(WIDEST_STRIP / block) * block)
    return min(rows, ceil(count / graph.threads / block) * block)


def _block_rows(cx: Context, unit: Graph, axis: Axis) -> int:
    """How many rows of a tile a unit's kernel takes at once."""
    heavy = unit.heavy
    dim = dim_of(heavy, axis[heavy])
    shape = choose_shape(unit, cx.machine) if dim else None
    if shape is None:
        return STRIP_ROWS if len(heavy.dims) == 2 else 1  # a wavefront, if anything
    if shape.lane == dim and is_contraction(heavy, shape):
        return 4 * shape.lanes
    if shape.lane == dim:
        accumulates = all(target.variables.isdisjoint(shape.inner) for target in heavy.targets)
        return shape.lanes if accumulates else max(STRIP_ROWS, shape.lanes)
    if is_contraction(heavy, shape):
        rows = rows_of(heavy, shape)
        return PACKED_ROWS if dim in rows and costs.instances(heavy, {*rows} - {dim}) < PACKED_ROWS else 1
    return 4 if dim in (shape.jam, *shape.inner) else 1


def _tiled(cx: Context, graph: Graph, group: _Group) -> list[Node]:
    """Nothing, if one tile would hold it all."""
    size = _tile_size(cx, graph, group.units, group.axis) if group.axis else 0
    if group.axis and (size < axis_extent(group.axis) or (is_dynamic(group.axis) and _unbounded(graph))):
        cx.report_fusion(graph, "its data is used again while in the cache", nests=len(group.units), tile=size)
        return cx.planned_loop(graph, group.axis, size, independent=bool(is_parallel(graph.dependences, group.axis)))
    return []
