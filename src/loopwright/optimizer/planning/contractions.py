"""Kernels that reuse operands along two loops: cache tiles, packed operands and a tile of results in registers."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from math import ceil

from loopwright.analysis.linear import Linear, variable, within
from loopwright.analysis.polyhedra import project
from loopwright.ir.traits import Effects
from loopwright.ir.types import byte_size
from loopwright.optimizer import costs
from loopwright.optimizer.costs import Stride, stride
from loopwright.optimizer.expressions import Apply, Array, Element, Expr, elements_in, nodes, rewrite
from loopwright.optimizer.planning.axes import tile_start
from loopwright.optimizer.planning.context import stack
from loopwright.optimizer.planning.frames import Frame
from loopwright.optimizer.planning.graph import Graph
from loopwright.optimizer.planning.shapes import (
    DEEPEST_PANEL,
    needs_deep_tiles,
    panel_depth,
    register_tile,
    streamed_operands,
)
from loopwright.optimizer.program import Nest, Node, Update, nests_in, reference

FEWEST_USES = 16  # of each packed element, for a copy that only improves locality to pay


def contraction(frame: Frame) -> list[Node]:
    """Loops from the outside in: batches, column tiles, reduction tiles, rows, panels, and the reduction."""
    cx, shape, heavy = frame.cx, frame.shape, frame.heavy
    assert shape.jam is not None
    rows, vectors = register_tile(heavy, shape, cx.machine)
    panel = vectors * shape.lanes
    operands = [read for read in streamed_operands(heavy, shape, shape.lane) if shape.jam not in read.variables]
    row_dims = [dim for dim in shape.axes if not any(dim in read.variables for read in operands)]
    uses = costs.instances(heavy, row_dims)
    large = costs.footprint([heavy]) > cx.machine.l2 and len(shape.inner) == 1
    frame.description = "a tile of results stays in registers"
    frame.figures.update(rows=rows, columns=panel)

    outer = frame.outer_loops([shape.lane, *row_dims])
    depth = panel_depth(heavy, shape)
    pieces = ceil(depth / DEEPEST_PANEL) if needs_deep_tiles(heavy, shape) and len(frame.graph.updates) == 1 else 1
    panel_bytes = panel * sum(byte_size(read.type) for read in operands) * ceil(depth / pieces)
    unknown = costs.static_extents(heavy)[shape.lane] is None  # there may be one tile only, so threads share the rows
    outer += frame.tiles(shape.lane, panel * _panels_per_tile(frame, panel, panel_bytes), serial=unknown)
    if pieces > 1:
        outer += frame.tiles(shape.inner[0], ceil(costs.extent(heavy, shape.inner[0]) / pieces))

    def pays_for_vectors(expr: Expr) -> bool:
        loads = elements_in([expr])
        if any(stride(load, shape.lane) not in (Stride.UNIT, Stride.UNIFORM) for load in loads):
            return True
        overlapping = any(len(index.variables & {*heavy.dims}) > 1 for load in loads for index in load.subscripts)
        return uses >= FEWEST_USES and not overlapping and (expr not in loads or panel_bytes > cx.machine.l1 // 8)

    panels = Nest(cx.name(), [], trips=ceil(costs.extent(frame.heavy, shape.lane) / panel))
    start = tile_start({frame.heavy: variable(shape.lane)}, panels.counter, panel)
    place = [variable(panels.counter)], [variable(shape.lane) - start]
    packs = _pack(frame, shape.lane, row_dims, pays_for_vectors, place, within(variable(shape.lane), start, panel))

    inner = frame.outer_loops([dim for dim in shape.axes if dim not in row_dims or dim == shape.jam])
    scalars = [read for read in streamed_operands(frame.heavy, shape, shape.jam) if shape.lane not in read.variables]
    scalars = [read for read in scalars if read.affine is not None and not read.guard and not read.array.is_scratch]
    inner.append(jam := frame.loop(shape.jam, width=rows))

    jam.halves = rows >= 6 and (costs.static_extents(heavy)[shape.jam] or rows - 1) % rows >= rows // 2

    def pays_for_scalars(expr: Expr) -> bool:
        direct = isinstance(expr, Element) and costs.is_contiguous(expr, shape.inner[-1])
        return panels.trips >= 3 and not direct and (not isinstance(expr, Element) or len(shape.inner) == 1)

    jam.body = _pack(frame, jam.counter, [shape.lane], pays_for_scalars, None, ())
    lane = frame.loop(shape.lane, width=panel)
    lane.lanes, lane.independent = shape.lanes if shape.lanes > 1 else 0, False
    if packs:
        lane.trips = panel
        frame.graph = frame.graph.mapped(lambda update: update.where(*within(variable(lane.counter), start, panel)))
    body = frame.body(lane)
    if packs and large and len(steps := list(nests_in(body))) == 1:
        # While the panels go past one strip of rows, each fetches one row of the next strip.
        ahead = {
            shape.jam: variable(jam.origin) + rows + variable(panels.counter) % rows,
            shape.inner[0]: variable(steps[0].counter),
        }
        steps[0].upcoming = [read.rebuilt(rewrite(read.operands, ahead), {}) for read in scalars]
    return stack(outer, [*packs, *stack([*inner, *[panels][: bool(packs)], lane], body)])


def _panels_per_tile(frame: Frame, panel: int, panel_bytes: int) -> int:
    """As many as fill half the second cache, evened out over the tiles and the threads."""
    count = ceil(costs.extent(frame.heavy, frame.shape.lane) / panel)
    tiles = ceil(count / max(1, frame.cx.machine.l2 // 2 // panel_bytes))
    if (threads := frame.graph.threads) > 1 and count >= 2 * threads:
        tiles = ceil(tiles / threads) * threads
    return ceil(count / tiles)


def _operands(frame: Frame, along: str, absent: Collection[str]) -> list[Expr]:
    """The largest expressions that vary along one loop and the reduction, but not along the `absent` ones."""
    heavy = frame.heavy
    changing = {side for d in frame.graph.dependences for side in (d.first, d.second)}

    def movable(expr: Expr) -> bool:
        return all(
            not (part.guard or part.affine is None or reference(part, False) in changing)
            if isinstance(part, Element)
            else not (isinstance(part, Apply) and part.kind.effects & Effects.MAY_TRAP)
            for part in nodes([expr])
        )

    def is_operand(expr: Expr) -> bool:
        varies = along in expr.variables and not expr.variables.isdisjoint(frame.shape.inner)
        fits = expr.variables.isdisjoint(absent) and costs.is_storable(expr.type)
        return varies and fits and bool(elements_in([expr])) and movable(expr)

    return [expr for expr in nodes(heavy.inputs, stop=is_operand) if is_operand(expr)]


def _pack(
    frame: Frame,
    along: str,
    absent: Collection[str],
    pays: Callable[[Expr], bool],
    place: tuple[list[Linear], list[Linear]] | None,
    panel: Sequence[Linear],
) -> list[Node]:
    """Compute operands into buffers that the kernel then reads in order. Returns the loops that fill them.

    `place` has the subscripts before and after those of the reduction; by default `along` goes where it is in
    the source. `panel` are the constraints on the first of them.
    """
    heavy, fills = frame.heavy, []
    table: dict[Expr, Expr] = {}
    for expr in filter(pays, _operands(frame, along, absent)):
        steps = [dim for dim in frame.shape.inner if dim in expr.variables]
        hidden = tuple(dim for dim in heavy.dims if dim not in expr.variables)
        if not heavy.projects_exactly(hidden):
            continue  # the copy might read out of bounds
        source_last = costs.is_contiguous(elements_in([expr])[0], along)
        first, last = place or ([variable(along)][source_last:], [variable(along)][:source_last])
        buffer = table[expr] = Element(Array(expr.type, heavy.origin), [*first, *map(variable, steps), *last])
        dims = [*(first[0].variables if place else ()), *steps, *(dim for dim in heavy.dims if dim == along)]
        constraints = [*project(heavy.constraints, hidden), *panel]
        fills.append(Update(dims, constraints, list(map(variable, dims)), [(buffer, expr)], heavy.origin, heavy.hints))
    if table:
        frame.figures["packed_operands"] = len(table) + int(str(frame.figures.get("packed_operands", 0)))
        frame.graph = frame.graph.mapped(lambda update: update.replaced(table.get) if update is heavy else update)
    return [node for fill in fills for node in _fill(frame, fill, has_panels=place is not None)]


def _fill(frame: Frame, fill: Update, has_panels: bool) -> list[Node]:
    graph = Graph([fill], (), 1)
    if not has_panels:
        return frame.cx.plan(graph)
    panels, inside = frame.cx.loop(graph, {fill: variable(fill.dims[0])}, independent=True)
    panels.body, panels.packs = frame.cx.plan(inside), True
    return [panels]
