"""Kernels in which a few vectors of independent iterations go through their sequential loops together."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import product
from math import ceil

from loopwright.analysis.linear import variable
from loopwright.optimizer import costs
from loopwright.optimizer.costs import Stride, stride
from loopwright.optimizer.expressions import Element, rewrite
from loopwright.optimizer.planning.axes import as_one_loop
from loopwright.optimizer.planning.context import stack
from loopwright.optimizer.planning.frames import Frame
from loopwright.optimizer.planning.graph import Graph
from loopwright.optimizer.planning.layouts import with_lanes_last
from loopwright.optimizer.planning.prefetching import fetch_ahead
from loopwright.optimizer.planning.serial import in_order, loop_groups
from loopwright.optimizer.planning.shapes import (
    PIECE_STEPS,
    STRIP_ROWS,
    Shape,
    awkward,
    copies,
    evened,
    has_wide_edge,
)
from loopwright.optimizer.program import Nest, Node, Update, nests_in

WINDOW_ROWS, WINDOW_VECTORS = 4, 4
REVISITED_STEPS = 1 << 13  # from here on, a strip that is swept again and again is worth a dense copy


def strip_by_strip(frame: Frame) -> list[Node]:
    """Arrays whose lanes are far apart are transposed: in registers if they are only read, else in buffers."""
    cx, shape, graph = frame.cx, frame.shape, frame.graph
    vectors = shape.lanes > 1
    moving = [far for far in awkward(graph, shape) if vectors and not far[1].variables.isdisjoint(far[2])]
    in_registers = all(_transposes_in_registers(graph, *far) for far in moving)
    revisited = vectors and _is_revisited(graph.heavy, shape)
    buffered = revisited or not in_registers
    width = _width(graph, shape, transposes=bool(moving) and in_registers, revisited=revisited)
    frame.description = "independent iterations run their inner loops together"
    if vectors and not moving and not buffered and (sliding := _sliding_window(graph.heavy, shape)):
        outer, width = _share_window_rows(frame, *sliding), min(width, WINDOW_VECTORS * shape.lanes)
    else:
        outer = frame.outer_loops([shape.lane])
    frame.figures["iterations"] = width
    outer += frame.tiles(shape.lane, width, always=True) if buffered else []
    lane = frame.loop(shape.lane, width=width)
    lane.lanes = shape.lanes if vectors else 0
    lane.wide_edge = not (moving and in_registers) and has_wide_edge(graph.heavy, shape, width)
    if buffered:
        lane.trips = width
        pieces = [] if revisited else _pieces(frame, lane)
        body = with_lanes_last(cx, frame.graph, lane, partial(in_order, cx), revisited, PIECE_STEPS * len(pieces))
        outer += pieces
    else:
        body, lane.body = [lane], frame.body(lane)
        _unroll_for_transposes(lane)
    if vectors and costs.footprint([graph.heavy]) * graph.repeats > 4 * cx.machine.l2:
        fetch_ahead(lane)
    return stack(outer, body)


def _pieces(frame: Frame, lane: Nest) -> list[Nest]:
    """A loop over pieces of a strip that is swept once, if its buffers would outgrow the cache."""
    cx = frame.cx
    if costs.footprint(frame.graph.updates) * lane.width <= cx.machine.l2 // 4 or not as_one_loop(frame.graph):
        return []
    frame.lay_temporaries_along(lane)
    pieces, frame.graph = cx.loop(frame.graph, as_one_loop(frame.graph) or {}, PIECE_STEPS)
    return [pieces]


def _sliding_window(update: Update, shape: Shape) -> tuple[str, str] | None:
    """A parallel dim and a reduction, if the vectors that are loaded depend only on the sum of the two."""
    for row, step in product((dim for dim in shape.axes if dim != shape.lane), shape.inner):
        loads = [read for read in update.reads if {shape.lane, step} <= read.variables]
        shifted = rewrite(loads, {row: variable(row) + 1, step: variable(step) - 1})
        long_enough = min(costs.extent(update, row), costs.extent(update, step) // 2) >= WINDOW_ROWS
        if loads and shifted == loads and long_enough and all(step not in t.variables for t in update.targets):
            return row, step
    return None


def _share_window_rows(frame: Frame, row: str, step: str) -> list[Nest]:
    """The loops around the lanes. A few rows of results take each row of their windows together."""
    outer = frame.outer_loops([frame.shape.lane, row])
    rows = frame.loop(row, width=WINDOW_ROWS * frame.cx.machine.registers // 32)
    frame.figures["rows"] = rows.width
    shift = {step: variable(step) - variable(rows.counter)}
    frame.graph = frame.graph.mapped(lambda u: u.substituted(shift).changed(dims=u.dims) if step in u.dims else u)
    return [*outer, rows]


def _is_revisited(update: Update, shape: Shape) -> bool:
    swept = (a for a in update.accesses if shape.lane in a.variables and len(a.variables & {*shape.inner}) == 1)
    return len(shape.inner) > 1 and costs.instances(update, shape.inner) > REVISITED_STEPS and any(swept)


def _width(graph: Graph, shape: Shape, transposes: bool, revisited: bool) -> int:
    """Enough iterations to hide the latency of a step, within the registers, and evened out over the strips."""
    heavy, lanes = graph.heavy, shape.lanes
    accumulates = all(target.variables.isdisjoint(shape.inner[-1:]) for target in heavy.targets)
    most = 8 if accumulates and lanes > 1 and not revisited else 4
    if transposes:  # a block of rows takes a register for each
        most = 1 if accumulates else 2
    vectors = min(copies(graph, most), max(1, 16 // len(heavy.targets)))
    if not accumulates:  # a recurrence waits on each step, however long its body is
        vectors = max(vectors, min(most, STRIP_ROWS // lanes))
    elif costs.latency(heavy) >= costs.LONG_STEP:
        vectors = max(vectors, min(4, STRIP_ROWS // lanes))
    return evened(ceil(costs.extent(heavy, shape.lane) / lanes), vectors) * lanes


def _unroll_for_transposes(lane: Nest) -> None:
    for nest in nests_in(lane.body) if lane.lanes else ():
        if len(nest.body) == 1 and isinstance(update := nest.body[0], Update):
            far = [read for read in update.reads if stride(read, lane.counter) is Stride.LONG]
            if (
                any(costs.is_contiguous(read, nest.counter) for read in far)
                and nest.trips >= costs.NARROWEST_TRANSPOSED
            ):
                nest.width = min(lane.lanes, 1 << nest.trips.bit_length() - 1)
                if nest.guessed or (
                    nest.trips % nest.width >= costs.NARROWEST_TRANSPOSED and nest.trips < 16 * nest.width
                ):
                    nest.halves = (nest.width // costs.NARROWEST_TRANSPOSED).bit_length() - 1


def _transposes_in_registers(graph: Graph, update: Update, access: Element, inner: Sequence[str]) -> bool:
    """Whether the access only reads, each element once and along the rows, in a loop that has no other update."""
    alone = [update] in loop_groups(graph, {*update.dims} - {*inner}) and all(
        target.array is not access.array for target in update.targets
    )
    return alone and access.variables.issuperset(inner) and costs.is_contiguous(access, inner[-1])
