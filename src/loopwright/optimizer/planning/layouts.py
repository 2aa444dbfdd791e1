"""Giving an array a layout in which the lanes of a kernel are neighbours, with copies in and out if it needs them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce

import islpy as isl

from loopwright.analysis.linear import Linear, number, variable, variables_of
from loopwright.analysis.polyhedra import constraints_of, make_map, make_set
from loopwright.analysis.polyhedral import exposed_instances
from loopwright.optimizer import costs
from loopwright.optimizer.costs import Stride, is_storable, stride
from loopwright.optimizer.expressions import Array, Element, Expr
from loopwright.optimizer.planning.context import Context
from loopwright.optimizer.planning.graph import Graph
from loopwright.optimizer.planning.prefetching import fetch_next_block
from loopwright.optimizer.program import Nest, Node, Update, reference

MOST_COPIES = 5  # loop nests that fill or empty one buffer


class Layout:
    """New coordinates for an array, of which only the last changes along `direction`."""

    def __init__(self, array: Array, direction: Sequence[int]) -> None:
        self.array, self.direction = array, direction
        self.pivot = next(position for position, step in enumerate(direction) if abs(step) == 1)
        self.copy = Array(array.element, array.origin)

    def forward(self, subscripts: Sequence[Linear]) -> list[Linear]:
        lane = subscripts[self.pivot] * self.direction[self.pivot]
        rest = [index - lane * step for index, step in zip(subscripts, self.direction)]
        return [*rest[: self.pivot], *rest[self.pivot + 1 :], lane]

    def backward(self, coordinates: Sequence[Linear]) -> list[Linear]:
        *rest, lane = coordinates
        rest.insert(self.pivot, number(0))
        return [index + lane * step for index, step in zip(rest, self.direction)]

    def moved(self, element: Element) -> Element:
        return Element(self.copy, self.forward(element.affine or ()), element.guard)


def _layout(accesses: Sequence[Element], lane: str) -> Layout | None:
    if any(access.affine is None or stride(access, lane) is Stride.IRREGULAR or access.guard for access in accesses):
        return None
    directions = {tuple(index[lane] for index in access.affine or ()) for access in accesses}
    direction = directions.pop() if len(directions) == 1 else ()
    return Layout(accesses[0].array, direction) if 1 in direction or -1 in direction else None


def can_relay(graph: Graph, lane: str) -> bool:
    """Whether every array whose lanes are far apart has a layout in which they are neighbours."""
    far = (
        a.array
        for update in graph.updates
        for a in update.accesses
        if stride(a, lane) is Stride.LONG or (a in update.targets and stride(a, lane) is Stride.IRREGULAR)
    )
    return all(_layout([a for a in _accesses(graph.updates, array) if lane in a.variables], lane) for array in far)


def _accesses(updates: Sequence[Update], array: Array) -> list[Element]:
    return list(dict.fromkeys(access for update in updates for access in update.accesses if access.array is array))


def _apply(updates: Sequence[Update], layout: Layout, accesses: Sequence[Element]) -> list[Update]:
    table: dict[Expr, Expr] = {access: layout.moved(access) for access in accesses}
    return [update.replaced(table.get) for update in updates]


def relaid(updates: Sequence[Update], array: Array, lane: str) -> list[Update] | None:
    """The updates with a scratch array, whose values nothing else sees, laid out along the lanes."""
    accesses = _accesses(updates, array)
    layout = _layout(accesses, lane)
    return _apply(updates, layout, accesses) if layout else None


def with_lanes_last(
    cx: Context,
    graph: Graph,
    lane: Nest,
    inner: Callable[[Graph], list[Node]],
    all_arrays: bool = False,
    piece: int = 0,
) -> list[Node]:
    """One strip of a kernel, working on buffers in place of the arrays whose lanes are far apart.

    `graph` is that of one iteration of `lane`, an empty loop within the strip, and `inner` makes its body. `piece` is
    the number of steps, if a loop around the strip cuts these into pieces.
    """
    strip = graph.mapped(lambda update: update.changed(dims=[*update.dims, lane.counter]))
    moved = relay(cx, strip, lane.counter, all_arrays)
    inside = [update.changed(dims=update.dims[:-1]) for update in moved.updates]
    lane.body = inner(Graph(inside, graph.private, 1))
    if not all_arrays and costs.footprint(strip.updates) * graph.repeats > 4 * cx.machine.l2:
        for layout in (layout for layout in moved.copied if not layout.array.is_scratch):
            _fetch_next(lane, layout, piece)
    return moved.around(cx, [lane])


@dataclass
class Relaid:
    """Updates that work on buffers, and the copies that fill and empty these."""

    updates: list[Update]
    fills: list[Update] = field(default_factory=list)
    drains: list[Update] = field(default_factory=list)
    copied: list[Layout] = field(default_factory=list)

    def around(self, cx: Context, body: list[Node]) -> list[Node]:
        fills, drains = (
            [n for u in copies for n in cx.plan(Graph([u], (), 1))] for copies in (self.fills, self.drains)
        )
        return [*fills, *body, *drains]


def relay(cx: Context, graph: Graph, lane: str, all_arrays: bool = False) -> Relaid:
    """Give a layout along the dim `lane` to each array that lacks one, where that can be done."""
    result = Relaid(graph.updates)
    for array in dict.fromkeys(access.array for update in graph.updates for access in update.accesses):
        accesses = [access for access in _accesses(graph.updates, array) if lane in access.variables]
        wanted = all_arrays or any(stride(access, lane) is Stride.LONG for access in accesses)
        layout = _layout(accesses, lane) if wanted and is_storable(array.element) else None
        if layout is None or _others_interfere(graph, accesses):
            continue
        if array not in graph.local:
            fills, drains = _copies(cx, graph, layout, accesses, True), _copies(cx, graph, layout, accesses, False)
            if fills is None or drains is None:
                continue
            result.fills += fills
            result.drains += drains
            result.copied.append(layout)
        result.updates = _apply(result.updates, layout, accesses)
    return result


def _fetch_next(lane: Nest, layout: Layout, piece: int) -> None:
    for steps in (node for node in lane.body if isinstance(node, Nest)):
        for access in _accesses([node for node in steps.body if isinstance(node, Update)], layout.copy):
            if costs.is_contiguous(
                element := Element(layout.array, layout.backward(access.affine or ())), steps.counter
            ):
                fetch_next_block(lane, steps, element, piece)
                return


def _others_interfere(strip: Graph, accesses: Sequence[Element]) -> bool:
    moved = {reference(access, writes) for access in accesses for writes in (False, True)}
    return any((dependence.first in moved) != (dependence.second in moved) for dependence in strip.dependences)


def _touched(
    strip: Graph, layout: Layout, accesses: Sequence[Element], reading: bool
) -> Iterator[tuple[isl.Set, bool]]:
    """The new coordinates of what the strip reads from before it, or writes; and whether that is all of an access."""
    for update in strip.updates:
        for access in (a for a in (update.reads if reading else update.targets) if a in accesses):
            instances = exposed_instances(update, reference(access, False), strip.dependences if reading else ())
            yield instances.apply(update.map(layout.forward(access.affine or ()))), instances is update.domain


def _hull(cx: Context, strip: Graph, layout: Layout, accesses: Sequence[Element]) -> isl.Set | None:
    """One convex set around all that is touched, if none of its subscripts goes where no access ever does."""
    uses = [(update, access) for update in strip.updates for access in update.accesses if access in accesses]
    images = (update.map(layout.forward(access.affine or ())).range() for update, access in uses)
    dims = [f"b{position}" for position in range(len(layout.direction))]
    hull = constraints_of(reduce(isl.Set.union, images).simple_hull(), dims)
    counters = [name for name in variables_of(hull) if name in cx.counters]
    for position, index in enumerate(layout.backward(list(map(variable, dims)))):
        maps = (make_map([*u.dims, *set(counters) - {*u.dims}], [a.linear[position]], u.constraints) for u, a in uses)
        reached = reduce(isl.Set.union, (map.range() for map in maps))
        hull += [limit.substitute({"index": index}) for limit in constraints_of(reached.simple_hull(), ["index"])]
        hull += constraints_of(reached.remove_dims(isl.dim_type.set, 0, 1).simple_hull(), ())
        if not make_map([*dims, *counters], [index], hull).range() <= reached:
            return None
    return make_set(dims, hull)


def _copies(
    cx: Context, strip: Graph, layout: Layout, accesses: Sequence[Element], filling: bool
) -> list[Update] | None:
    touched = list(_touched(strip, layout, accesses, filling))
    if not touched:
        return []
    pieces = reduce(isl.Set.union, (elements for elements, _ in touched)).coalesce()
    if filling and any(whole for _, whole in touched):  # one nest that copies a little more is the quicker
        pieces = _hull(cx, strip, layout, accesses) or pieces
    parts = pieces.get_basic_sets()
    if len(parts) > MOST_COPIES or any(part.remove_divs() != part for part in parts):
        return None
    dims = [cx.name() for _ in layout.direction]
    coordinates = list(map(variable, dims))
    ends = Element(layout.copy, coordinates), Element(layout.array, layout.backward(coordinates))
    assignment = ends if filling else (ends[1], ends[0])
    return [
        Update(dims, constraints_of(part, dims), coordinates, [assignment], strip.heavy.origin, strip.heavy.hints)
        for part in parts
    ]
