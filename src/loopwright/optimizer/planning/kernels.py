"""Vector kernels: updates that share parallel loops, run for a block of those loops' iterations at once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import ceil

from loopwright.analysis.linear import variable
from loopwright.ir.types import byte_size
from loopwright.optimizer import costs
from loopwright.optimizer.costs import Stride, stride
from loopwright.optimizer.expressions import Element, rewrite
from loopwright.optimizer.planning.axes import align, axis_extent, is_parallel
from loopwright.optimizer.planning.context import Context, stack
from loopwright.optimizer.planning.contractions import contraction
from loopwright.optimizer.planning.frames import Frame
from loopwright.optimizer.planning.graph import Graph
from loopwright.optimizer.planning.layouts import with_lanes_last
from loopwright.optimizer.planning.serial import in_order, outermost
from loopwright.optimizer.planning.shapes import Shape, awkward, choose_shape, copies, is_contraction
from loopwright.optimizer.program import Nest, Node, Update, nests_in, updates_in

PREFETCH_BYTES = 384
PREFETCH_ROWS = 12
SHORTEST_ALIGNED_ROW = 10  # vectors; in a shorter row, the extra masked vector costs more than alignment gains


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
        nodes = _elementwise(frame)
    elif _streams(cx, graph, shape):
        nodes = _row_by_row(frame)
    else:
        nodes = _strip_by_strip(frame)
    if not heavy.operations and any(access.array.is_scratch for access in heavy.accesses):
        return nodes  # the user did not write this copy
    if shape.lanes > 1:
        cx.remarks.passed("vectorize", heavy.origin, frame.description, lanes=shape.lanes, **frame.figures)
    elif graph.repeats * costs.weight(heavy) > cx.total / 50:
        scalar = costs.lane_count(graph.updates, cx.machine) == 1
        why = (
            "its types or operations have no vector form"
            if scalar
            else "its accesses are too scattered for vectors to pay"
        )
        cx.remarks.missed("vectorize", heavy.origin, why)
    return nodes


def _explain_scalar(cx: Context, graph: Graph) -> None:
    axis = outermost(graph)
    if axis and len(graph.heavy.dims) == 1 and not (verdict := is_parallel(graph.dependences, axis)):
        cx.remarks.missed("vectorize", graph.heavy.origin, verdict)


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
                return True
    return False


def _repeats_contraction(cx: Context, graph: Graph, shape: Shape) -> bool:
    """Whether the outermost loop is sequential, and each of its steps is mostly a contraction."""
    heavy = graph.heavy
    if len(shape.inner) < 2 or shape.inner[0] != heavy.dims[0]:
        return False
    step = Graph([heavy.changed(dims=heavy.dims[1:])], (), 1)
    own = choose_shape(step, cx.machine)
    return (
        own is not None
        and len(own.axes) > len(shape.axes)
        and is_contraction(step.heavy, own)
        and _is_whole_step(graph)
    )


def _is_whole_step(graph: Graph) -> bool:
    step = graph.mapped(lambda update: update.changed(dims=[dim for dim in update.dims if dim != graph.heavy.dims[0]]))
    return [step.heavy] in step.components()


def _streams(cx: Context, graph: Graph, shape: Shape) -> bool:
    """Whether the kernel reads, once and along its rows, more than the cache holds."""
    heavy = graph.heavy
    once = [a for a in heavy.accesses if a.variables.issuperset([shape.lane, *shape.inner])]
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
        stores = [t for update in updates for t in update.targets if stride(t, nest.counter) is Stride.UNIT]
        if stores and nest.trips >= SHORTEST_ALIGNED_ROW * lanes and not stores[0].array.is_scratch:
            nest.aligned = stores[0] if stores[0].affine is not None else None
    return nest


def _fetch_ahead(lane: Nest) -> None:
    """Prefetch where a strip goes down columns, or along more rows at once than the hardware follows."""
    for nest in nests_in(lane.body):
        accesses = (access for node in nest.body if isinstance(node, Update) for access in node.accesses)
        rows: dict[tuple[object, ...], Element] = {}
        for access in (a for a in accesses if a.affine is not None and not a.guard and not a.array.is_scratch):
            if (
                stride(access, lane.counter) is Stride.LONG
                and nest.width > 1
                and costs.is_contiguous(access, nest.counter)
            ):
                ahead = variable(nest.origin) + PREFETCH_BYTES // byte_size(access.type)
            elif costs.is_contiguous(access, lane.counter) and stride(access, nest.counter) is Stride.LONG:
                ahead = variable(nest.counter) + PREFETCH_ROWS
            else:
                continue
            key = access.array, *(index - index.constant for index in access.affine or ())
            rows[key] = access.rebuilt(rewrite(access.operands, {nest.counter: ahead}), {})
        nest.upcoming = list(rows.values())


def _elementwise(frame: Frame) -> list[Node]:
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
        outer.append(frame.loop(shape.jam, width=copies(frame.graph, 4)))
    lane = frame.loop(shape.lane)
    body = frame.body(lane)
    _stream(frame, lane, list(updates_in(body)))
    if shape.jam and shape.lanes > 1:
        lane.width = min(lane.width, shape.lanes * (2 if frame.cx.machine.registers > 16 else 1))
    return stack([*outer, lane], body)


def _row_by_row(frame: Frame) -> list[Node]:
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
        for node in body:
            if isinstance(node, Update):
                result.append(_stream(frame, Nest(template.counter, [node], trips=template.trips), [node]))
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


def _transposes_in_registers(graph: Graph, update: Update, access: Element, inner: Sequence[str]) -> bool:
    """Whether the access only reads, each element once and along the rows, in a loop that has no other update."""
    alone = [update] in graph.components() and all(target.array is not access.array for target in update.targets)
    return alone and access.variables.issuperset(inner) and costs.is_contiguous(access, inner[-1])


def _strip_by_strip(frame: Frame) -> list[Node]:
    """A few vectors of independent iterations go through the sequential loops together, hiding their latency."""
    cx, shape, graph = frame.cx, frame.shape, frame.graph
    heavy, lanes = graph.heavy, shape.lanes
    frame.description = "independent iterations run their inner loops together"
    large = costs.footprint([heavy]) * graph.repeats > 4 * cx.machine.l2
    moving = [far for far in awkward(graph, shape) if lanes > 1 and not far[1].variables.isdisjoint(far[2])]
    in_registers = all(_transposes_in_registers(graph, *far) for far in moving)
    held = all(target.variables.isdisjoint(shape.inner[-1:]) for target in heavy.targets)
    reused = [a for a in heavy.accesses if shape.lane in a.variables and len(a.variables & {*shape.inner}) == 1]
    revisited = lanes > 1 and len(shape.inner) > 1 and costs.instances(heavy, shape.inner) > 1 << 15 and bool(reused)
    most = (1 if held else 2) if moving and in_registers else 8 if held and lanes > 1 and not revisited else 4
    vectors = min(copies(graph, most), max(1, 16 // len(heavy.targets)), ceil(costs.extent(heavy, shape.lane) / lanes))
    if not held:  # a recurrence waits on each step
        vectors = max(vectors, min(most, 32 // lanes, ceil(costs.extent(heavy, shape.lane) / lanes)))
    vectors = ceil(costs.extent(heavy, shape.lane) / lanes / ceil(costs.extent(heavy, shape.lane) / lanes / vectors))
    width = frame.figures["iterations"] = vectors * lanes
    outer = frame.outer_loops([shape.lane])
    buffered = (moving and not in_registers) or revisited
    outer += frame.tiles(shape.lane, width, always=True) if buffered else []
    lane = frame.loop(shape.lane, width=width)
    lane.lanes = lanes if lanes > 1 else 0
    if buffered:
        lane.trips = width
        body = with_lanes_last(cx, frame.graph, lane, partial(in_order, cx), all_arrays=revisited)
    else:
        body, lane.body = [lane], frame.body(lane)
    for nest in nests_in(lane.body) if lanes > 1 and not buffered else ():
        if len(nest.body) == 1 and isinstance(update := nest.body[0], Update):
            far = [read for read in update.reads if stride(read, lane.counter) is Stride.LONG]
            nest.width = lanes if any(costs.is_contiguous(read, nest.counter) for read in far) else 1
    if large and lanes > 1:
        _fetch_ahead(lane)
    return stack(outer, body)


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
