"""Kernels whose lanes are the innermost loop, so that they go through memory in order."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from math import ceil

from loopwright.optimizer import costs
from loopwright.optimizer.costs import Stride, stride
from loopwright.optimizer.planning.context import Context, stack
from loopwright.optimizer.planning.frames import Frame
from loopwright.optimizer.planning.graph import Graph
from loopwright.optimizer.planning.shapes import Shape, awkward, copies
from loopwright.optimizer.program import Nest, Node, Update, updates_in

LARGEST_JAMMED = 900  # ops in the rows that share their loads
SHARED_COLUMNS = 2048  # that a thread takes at once, where there are too few rows for all
SHORTEST_ALIGNED_ROW = 10  # vectors; in a shorter row, the extra masked vector costs more than alignment gains


def streams_rows(cx: Context, graph: Graph, shape: Shape) -> bool:
    """Whether the kernel reads, once and along its rows, more than the cache holds."""
    heavy = graph.heavy
    once = [a for a in heavy.accesses if a.variables.issuperset([shape.lane, *shape.inner])]
    once = [a for a in once if 2 * costs.element_count(heavy, a) > costs.instances(heavy, a.variables & {*heavy.dims})]
    long_rows = costs.extent(heavy, shape.lane) > 8 * shape.lanes
    return (
        long_rows
        and len(shape.inner) == 1
        and any(costs.is_contiguous(access, shape.lane) for access in once)
        and not any(awkward(graph, shape))
        and not any(access.array in graph.local for access in once)
        and costs.footprint(graph.updates) * (graph.repeats if len(graph.updates) == 1 else 1) > cx.machine.l2 // 4
    )


def _stream(frame: Frame, nest: Nest, updates: Sequence[Update]) -> Nest:
    """Make `nest` an innermost vector loop."""
    lanes = frame.shape.lanes
    if lanes > 1:
        nest.lanes, nest.width = lanes, lanes * copies(frame.graph, 4 if nest.trips > 4 * lanes else 1)
        if nest.trips >= 4 * lanes and any(map(costs.is_long_chain, updates)):
            nest.width = 4 * lanes
        stores = [t for update in updates for t in update.targets if stride(t, nest.counter) is Stride.UNIT]
        if stores and nest.trips >= SHORTEST_ALIGNED_ROW * lanes and not stores[0].array.is_scratch:
            nest.aligned = stores[0] if stores[0].affine is not None else None
    return nest


def elementwise(frame: Frame) -> list[Node]:
    shape, heavy = frame.shape, frame.graph.heavy
    frame.description = "its iterations are independent"
    crossing = [a for update, a, _ in awkward(frame.graph, shape) if update is heavy and a not in heavy.targets]
    across = next((dim for dim in shape.axes for a in crossing if costs.is_contiguous(a, dim)), None)
    if across and shape.lanes > 1 and costs.extent(heavy, across) >= shape.lanes:
        # Blocks of lanes by lanes are transposed in registers. The longer side goes inside, in cache-sized pieces.
        pair = sorted([shape.lane, across], key=lambda dim: costs.extent(heavy, dim))
        outer = [*frame.outer_loops(pair), *frame.tiles(pair[1], 512 if costs.extent(heavy, pair[0]) > 128 else 0)]
        nests = {dim: frame.loop(dim) for dim in pair}
        nests[shape.lane].lanes = nests[shape.lane].width = nests[across].width = shape.lanes
        return stack([*outer, *nests.values()], frame.body(nests[shape.lane]))
    outer = frame.outer_loops([shape.lane, shape.jam])
    if shape.jam:
        if frame.graph.threads > 1 and costs.extent(heavy, shape.jam) < 8 * frame.graph.threads:
            outer += frame.tiles(shape.lane, SHARED_COLUMNS)
        outer.append(frame.loop(shape.jam, width=copies(frame.graph, 4, LARGEST_JAMMED)))
    lane = frame.loop(shape.lane)
    body = frame.body(lane)
    _stream(frame, lane, list(updates_in(body)))
    if shape.jam and shape.lanes > 1:
        vectors = 2 if frame.cx.machine.registers > 16 and copies(frame.graph, 2) == 2 else 1
        lane.width = min(lane.width, shape.lanes * vectors)
    return stack([*outer, lane], body)


def row_by_row(frame: Frame) -> list[Node]:
    """The lanes' loop goes innermost, so memory is read in order; the running state of a wide strip stays in cache."""
    cx, shape = frame.cx, frame.shape
    frame.description = "independent columns advance together, row by row"
    outer = frame.outer_loops([shape.lane])
    columns = costs.extent(frame.graph.heavy, shape.lane)
    state = sum(len(update.targets) for update in frame.graph.updates) * cx.machine.vector_bytes
    pieces = ceil(columns / shape.lanes * state / (2 * cx.machine.l1) / frame.graph.threads) * frame.graph.threads
    outer += frame.tiles(shape.lane, ceil(columns / pieces / shape.lanes) * shape.lanes)
    template = frame.loop(shape.lane)
    template.trips = ceil(columns / pieces)

    def sink(body: list[Node]) -> list[Node]:
        result: list[Node] = []
        for position, node in enumerate(body):
            if isinstance(node, Update):
                if not position or isinstance(body[position - 1], Nest):
                    run = list(updates_in(takewhile(lambda other: isinstance(other, Update), body[position:])))
                    result.append(_stream(frame, Nest(template.counter, [*run], trips=template.trips), run))
                continue
            if len(node.body) == 1 and isinstance(update := node.body[0], Update):
                held = all(node.counter not in target.variables for target in update.targets)
                node.width = copies(frame.graph, 8) if held else 1
            node.body = sink(node.body)
            for inner in node.body if node.width > 1 else ():
                if isinstance(inner, Nest):
                    inner.width = max(inner.lanes, 1)
            result.append(node)
        return result

    return stack(outer, sink(frame.body(template, fused=True)))
