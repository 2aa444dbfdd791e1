"""Vector kernels: updates that share parallel loops, run for a block of those loops' iterations at once."""

from __future__ import annotations

from dataclasses import replace
from math import ceil

from loopwright.analysis.polyhedral import Reference
from loopwright.ir.core import Op
from loopwright.optimizer import costs
from loopwright.optimizer.expressions import Apply, Array
from loopwright.optimizer.planning.axes import align, axis_extent, is_parallel
from loopwright.optimizer.planning.context import Context, stack
from loopwright.optimizer.planning.contractions import contraction
from loopwright.optimizer.planning.frames import Frame
from loopwright.optimizer.planning.graph import Graph
from loopwright.optimizer.planning.serial import in_order, outermost
from loopwright.optimizer.planning.shapes import Shape, choose_shape, copies, is_contraction
from loopwright.optimizer.planning.streams import elementwise, row_by_row, streams_rows
from loopwright.optimizer.planning.strips import strip_by_strip
from loopwright.optimizer.program import Node, origins


def vectorize(cx: Context, graph: Graph) -> list[Node] | None:
    heavy, shape = graph.heavy, choose_shape(graph, cx.machine)
    if shape is None:
        _explain_scalar(cx, graph)
        return None
    if not is_contraction(heavy, shape) and _repeats_contraction(cx, graph, shape):
        axis = next(iter(shape.axes.values()), None)
        if axis and graph.threads > 1 and axis_extent(axis) >= 8 * graph.threads:
            return cx.planned_loop(graph, axis, ceil(axis_extent(axis) / graph.threads), independent=True)
        return None
    if _better_inside(cx, graph, shape):
        outer = next(iter(shape.axes.values()), None)
        return cx.planned_loop(graph, outer, independent=True) if outer else None
    frame = Frame(cx, graph, shape)
    if shape.regroups:
        nodes = _regrouped_reduction(frame)
    elif is_contraction(heavy, shape):
        nodes = contraction(frame)
    elif not shape.inner:
        nodes = elementwise(frame)
    elif streams_rows(cx, graph, shape):
        nodes = row_by_row(frame)
    else:
        nodes = strip_by_strip(frame)
    if heavy.operations or all(
        access.array.shape or access.array.buffer for access in heavy.accesses
    ):  # else a copy of our own
        _explain(cx, graph, frame)
    return nodes


def _explain(cx: Context, graph: Graph, frame: Frame) -> None:
    origin, lanes = graph.heavy.origin, frame.shape.lanes
    if lanes > 1:
        cx.report("vectorize", graph, frame.description, lanes=lanes, **frame.figures)
        if len(origins(graph.updates)) > 1:
            cx.report_fusion(graph, "they share their parallel loops")
    elif scalar := costs.without_lanes(graph.updates):
        what = f"{scalar.kind.name} on {scalar.type}" if isinstance(scalar, Apply) else scalar.type
        cx.remarks.missed("vectorize", origin, f"{what} has no vector form")
    elif cx.matters(graph):
        cx.remarks.missed("vectorize", origin, "its accesses are too scattered for vectors to pay")


def _explain_scalar(cx: Context, graph: Graph) -> None:
    axis, nest = outermost(graph), graph.heavy.origin
    found = [replace(d, first=_at_site(d.first, nest), second=_at_site(d.second, nest)) for d in graph.dependences]
    if axis and len(graph.heavy.dims) == 1 and not (verdict := is_parallel(found, axis)):
        cx.remarks.missed("vectorize", graph.heavy.origin, verdict)


def _at_site(touch: Reference, nest: Op) -> Reference:
    return replace(touch, op=touch.buffer.site(touch.writes, nest)) if isinstance(touch.buffer, Array) else touch


def _better_inside(cx: Context, graph: Graph, shape: Shape) -> bool:
    """Whether a loop that is parallel only within one iteration of the outer loops makes far better lanes."""
    heavy, lanes = graph.heavy, costs.lane_count([graph.heavy], cx.machine)
    for depth, dim in enumerate(heavy.dims):
        if dim not in shape.axes and lanes > 1 and 1.4 * costs.lane_cost(heavy, dim, lanes, graph.local) < shape.cost:
            inside = {
                u: u.changed(dims=u.dims[depth:])
                for u in graph.updates
                if u.dims[: depth + 1] == heavy.dims[: depth + 1]
            }
            inner = Graph(inside.values(), (), 1)
            cycle = next(group for group in inner.components() if inside[heavy] in group)
            if align(inner.part(cycle), dim, is_parallel, inside[heavy]):
                others = [group for group in inner.components() if inside[heavy] not in group]
                rest = sum(_cost(cx, inner.part(group)) for group in others) / costs.runs(inside[heavy])
                if 1.4 * costs.lane_cost(heavy, dim, lanes, graph.local) + rest < shape.cost:
                    return True
    return False


def _cost(cx: Context, graph: Graph) -> float:
    """Of all its instances, if it is one kernel."""
    shape = choose_shape(graph, cx.machine) if graph.heavy.dims else None
    return shape.cost * costs.runs(graph.heavy) if shape else sum(map(costs.weight, graph.updates))


def _repeats_contraction(cx: Context, graph: Graph, shape: Shape) -> bool:
    """Whether the outermost loop is sequential, and each of its steps is mostly a contraction."""
    heavy = graph.heavy
    if len(shape.inner) < 2 or shape.inner[0] != heavy.dims[0]:
        return False
    step = graph.mapped(lambda update: update.changed(dims=[dim for dim in update.dims if dim != heavy.dims[0]]))
    own = choose_shape(step.part([step.heavy]), cx.machine) if [step.heavy] in step.components() else None
    return own is not None and len(own.axes) > len(shape.axes) and is_contraction(step.heavy, own)


def _regrouped_reduction(frame: Frame) -> list[Node]:
    shape, heavy = frame.shape, frame.graph.heavy
    frame.description = "its reduction may be regrouped"
    outer = frame.outer_loops([shape.jam])
    if shape.jam:
        outer.append(frame.loop(shape.jam, width=copies(frame.graph, 4)))
    outer += [frame.loop(dim) for dim in shape.inner if dim != shape.lane]
    vectors = min(copies(frame.graph, 2 if shape.jam else 4), ceil(costs.extent(heavy, shape.lane) / shape.lanes / 2))
    lane = frame.loop(shape.lane, width=vectors * shape.lanes)
    lane.lanes, lane.regroups = shape.lanes, True
    return stack([*outer, lane], in_order(frame.cx, frame.graph))
