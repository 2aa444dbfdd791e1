"""Kernels that reuse operands along two loops: cache tiles, packed operands and a tile of results in registers."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil

from loopwright.analysis.linear import variable, within
from loopwright.analysis.ordering import keeps_order
from loopwright.ir.types import byte_size
from loopwright.optimizer import costs
from loopwright.optimizer.expressions import Element
from loopwright.optimizer.planning.axes import tile_start
from loopwright.optimizer.planning.context import stack
from loopwright.optimizer.planning.frames import Frame
from loopwright.optimizer.planning.graph import along
from loopwright.optimizer.planning.packing import pack_scalars, pack_vectors
from loopwright.optimizer.planning.shapes import (
    DEEPEST_PANEL,
    has_wide_edge,
    needs_deep_tiles,
    panel_depth,
    register_tile,
    rows_of,
    streamed_operands,
)
from loopwright.optimizer.program import Nest, Node, nests_in


def contraction(frame: Frame) -> list[Node]:
    """Loops from the outside in: batches, column tiles, reduction tiles, rows, panels, and the reduction."""
    cx, shape, heavy = frame.cx, frame.shape, frame.heavy
    assert shape.jam is not None
    rows, vectors = register_tile(heavy, shape, cx.machine)
    panel = vectors * shape.lanes
    operands = [read for read in streamed_operands(heavy, shape, shape.lane) if shape.jam not in read.variables]
    row_dims = rows_of(heavy, shape)
    frame.description = "a tile of results stays in registers"
    frame.figures.update(rows=rows, columns=panel)

    outer = [*frame.outer_loops([shape.lane, *row_dims]), *_cache_tiles(frame, operands, panel)]
    panels = Nest(cx.name(), [], trips=ceil(costs.extent(frame.heavy, shape.lane) / panel))
    start = tile_start({frame.heavy: variable(shape.lane)}, panels.counter, panel)
    packs = pack_vectors(frame, row_dims, panels, start, panel)

    inner = frame.outer_loops([dim for dim in shape.axes if dim not in row_dims or dim == shape.jam])
    scalars = [read for read in streamed_operands(frame.heavy, shape, shape.jam) if shape.lane not in read.variables]
    strip = frame.loop(shape.jam, width=rows)
    strip.halves = int(rows >= 6 and (costs.static_extents(heavy)[shape.jam] or rows - 1) % rows >= rows // 2)
    strip.body = pack_scalars(frame, strip.counter, panels.trips)
    lane = frame.loop(shape.lane, width=panel)
    lane.lanes, lane.independent = shape.lanes if shape.lanes > 1 else 0, False
    lane.wide_edge = has_wide_edge(heavy, shape, panel)
    if not packs:
        return stack([*outer, *inner, strip, lane], frame.body(lane))

    lane.trips = panel
    frame.graph = frame.graph.mapped(lambda update: update.where(*within(variable(lane.counter), start, panel)))
    body = frame.body(lane)
    steps = list(nests_in(body))
    if len(steps) == len(shape.inner) == 1 and costs.footprint([heavy]) > cx.machine.l2:
        # While the panels go past one strip of rows, each fetches one row of the next strip.
        next_row = variable(strip.origin) + rows + variable(panels.counter) % rows
        ahead = {shape.jam: next_row, shape.inner[0]: variable(steps[0].counter)}
        steps[0].upcoming = [read.moved(ahead) for read in scalars if read.is_plain]
    return stack(outer, [*packs, *stack([*inner, strip, panels, lane], body)])


def _cache_tiles(frame: Frame, operands: Sequence[Element], panel: int) -> list[Nest]:
    """Tiles of the columns and of the outermost reduction, such that their operands stay in the second cache."""
    shape, heavy, graph = frame.shape, frame.heavy, frame.graph
    step, depth = shape.inner[0], panel_depth(heavy, shape)
    divisible = len(graph.updates) == 1 and keeps_order(graph.ordering, along({heavy: variable(step)}))
    pieces = ceil(depth / DEEPEST_PANEL) if divisible and needs_deep_tiles(heavy, shape) else 1
    panel_bytes = panel * sum(byte_size(read.type) for read in operands) * ceil(depth / pieces)
    unknown = costs.static_extents(heavy)[shape.lane] is None  # there may be one tile only, so threads share the rows
    columns, steps = panel * _panels_per_tile(frame, panel, panel_bytes), ceil(costs.extent(heavy, step) / pieces)
    tiles = [*frame.tiles(shape.lane, columns, serial=unknown), *frame.tiles(step, steps if pieces > 1 else 0)]
    if tiles:
        why = "so that an operand stays in the second cache"
        frame.cx.remarks.passed("tile", heavy.origin, why, columns=columns, steps=steps)
    return tiles


def _panels_per_tile(frame: Frame, panel: int, panel_bytes: int) -> int:
    """As many as fill half the second cache, evened out over the tiles and the threads."""
    count = ceil(costs.extent(frame.heavy, frame.shape.lane) / panel)
    tiles = ceil(count / max(1, frame.cx.machine.l2 // 2 // panel_bytes))
    if (threads := frame.graph.threads) > 1 and count >= 2 * threads:
        tiles = ceil(tiles / threads) * threads
    return ceil(count / tiles)
