"""Lining several updates up along one loop, by following the subscripts that they share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from loopwright.analysis.linear import Linear, variable
from loopwright.analysis.ordering import keeps_order, keeps_together
from loopwright.analysis.polyhedra import value_range
from loopwright.analysis.polyhedral import Dependence
from loopwright.optimizer import costs
from loopwright.optimizer.planning.graph import Axis, Graph, along, commutes
from loopwright.optimizer.program import Update

WIDEST_WINDOW = 32
STEEPEST_SKEW = 12

Test = Callable[[Sequence[Dependence], Axis], object]


def is_parallel(dependences: Sequence[Dependence], axis: Axis) -> object:
    return keeps_together(dependences, along(axis))


def is_forward(dependences: Sequence[Dependence], axis: Axis) -> object:
    return keeps_order((dependence for dependence in dependences if not commutes(dependence)), along(axis))


def is_short(dependences: Sequence[Dependence], axis: Axis) -> object:
    return all(least is not None and least >= -STEEPEST_SKEW for _, _, least in least_distances(dependences, axis))


def dim_of(update: Update, coordinate: Linear) -> str | None:
    return next((dim for dim in update.dims if coordinate[dim]), None)


def _without_window(update: Update, index: Linear, kept: str = "") -> Linear:
    """A subscript less the short reductions that slide it along another dim."""
    moving = [dim for dim in update.dims if index[dim]]
    for dim in moving if len(moving) > 1 else ():
        if dim != kept and dim not in update.targets[0].variables and costs.extent(update, dim) <= WIDEST_WINDOW:
            index = index.without(dim)
    return index


def _candidates(update: Update, axis: Axis) -> list[Linear]:
    """Coordinates for `update` at which it touches what the aligned updates do. Stores are trusted most."""
    ranked: list[tuple[float, Linear]] = []
    for other, coordinate in axis.items():
        if (dim := dim_of(other, coordinate)) is None:
            continue
        if dim in update.dims:
            ranked.append((1.5, coordinate))
        for theirs in other.accesses:
            for mine in (access for access in update.accesses if access.array is theirs.array):
                rank = (theirs in other.targets) + (mine in update.targets)
                for known, index in zip(theirs.linear, mine.linear):
                    sign = known[dim] * coordinate[dim] if known else 0
                    if known and index and abs(sign) == 1:
                        offset = _without_window(other, known, dim) - coordinate * sign
                        if not offset.uses(other.dims):
                            ranked.append((rank, (_without_window(update, index) - offset) * sign))
    ranked.sort(key=lambda pair: -pair[0])
    simple = (c for _, c in ranked if not c.floors and sum(abs(c[dim]) for dim in update.dims) <= 1)
    return list(dict.fromkeys(simple))


def extend(graph: Graph, axis: Axis, updates: Iterable[Update], test: Test) -> Axis | None:
    """The axis with more updates on it, each at the first coordinate where its dependences pass the test."""
    axis, waiting = dict(axis), [update for update in updates if update not in axis]
    while waiting:
        options = ((update, _candidates(update, axis)) for update in waiting)
        update, candidates = next((option for option in options if option[1]), (waiting[0], []))
        found = [d for other in axis for d in (*graph.between(other, update), *graph.between(update, other))]
        found += graph.between(update, update)
        chosen = next((c for c in candidates[:6] if test(found, {**axis, update: c})), None)
        if chosen is None:
            return None
        axis[update] = chosen
        waiting.remove(update)
    return axis


def align(graph: Graph, dim: str, test: Test, seed: Update | None = None, sign: int = 1) -> Axis | None:
    """An axis for the whole graph, along one dim of `seed` (by default, the heaviest update)."""
    seed = seed or graph.heavy
    axis = {seed: variable(dim) * sign}
    return extend(graph, axis, graph.updates, test) if test(graph.between(seed, seed), axis) else None


def parallel_axes(graph: Graph) -> dict[str, Axis]:
    return {dim: axis for dim in graph.heavy.dims if (axis := align(graph, dim, is_parallel))}


def least_distances(dependences: Iterable[Dependence], axis: Axis) -> Iterator[tuple[Update, Update, int | None]]:
    for dependence in dependences:
        source, sink = dependence.source, dependence.sink
        assert isinstance(source, Update) and isinstance(sink, Update)
        yield source, sink, dependence.distance(axis[source], axis[sink])[0]


def shifted(dependences: Iterable[Dependence], axis: Axis, longest: int = 64) -> Axis | None:
    """The axis with each update delayed just enough that no dependence runs backwards; None if no short delays do."""
    distances = list(least_distances(dependences, axis))
    delays = dict.fromkeys(axis, 0)
    for _ in range(len(axis) + 1):
        settled = True
        for source, sink, least in distances:
            if least is None or delays[source] - least > longest:
                return None
            if delays[sink] < delays[source] - least:
                delays[sink], settled = delays[source] - least, False
        if settled:
            return {update: coordinate + delays[update] for update, coordinate in axis.items()}
    return None


def as_one_loop(graph: Graph) -> Axis | None:
    """An axis along which loops that follow one another, and the single updates between them, may all run together."""
    heavy, updates = graph.heavy, graph.updates
    if len(heavy.dims) != 1 or any(len(update.dims) > 1 for update in updates):
        return None
    dim = heavy.dims[0]
    seeds = {update: variable(dim) for update in updates if update.dims == heavy.dims}
    for position, update in enumerate(updates):
        side = 1 if any(later.dims for later in updates[position:]) else -1
        edges = [variable(dim) - c * side - side for c in heavy.constraints if c[dim] == side and not c.floors]
        if not update.dims and edges:
            seeds[update] = edges[0]
    axis = extend(graph, seeds, updates, is_short)
    axis = axis and shifted(graph.dependences, axis)
    return axis if axis and all(abs(axis[update][dim]) == 1 for update in updates for dim in update.dims) else None


def axis_extent(axis: Axis) -> int:
    return max(costs.extent(update, dim) if (dim := dim_of(update, c)) else 1 for update, c in axis.items())


def is_dynamic(axis: Axis) -> bool:
    """Whether its extent is a guess."""
    return any(costs.static_extents(update).get(dim_of(update, c) or "", 1) is None for update, c in axis.items())


def tile_start(axis: Axis, counter: str, size: int) -> Linear:
    """Where tile number `counter` begins. The first begins with an outer tile, or else with the first instance."""
    heavy = costs.heaviest(axis)
    least, most = value_range(heavy.constraints, axis[heavy])
    for lower in (axis[heavy] - constraint for constraint in heavy.constraints):
        reach = (
            value_range(heavy.constraints, axis[heavy] - lower)[1]
            if lower.terms and not lower.uses(heavy.dims)
            else None
        )
        if reach is not None and (least is None or most is None or 2 * reach < most - least):
            return variable(counter) * size + lower
    return variable(counter) * size + min(value_range(update.constraints, c)[0] or 0 for update, c in axis.items())
