"""A loop whose iterations depend on one another still runs in vectors, if none needs a result of the same vector."""

from __future__ import annotations

from functools import reduce

import islpy as isl

from loopwright.analysis.linear import variable
from loopwright.analysis.model import complement
from loopwright.analysis.polyhedra import constraints_of, implies, is_feasible, value_range
from loopwright.optimizer import costs
from loopwright.optimizer.planning.context import Context
from loopwright.optimizer.planning.graph import Graph
from loopwright.optimizer.planning.serial import in_order
from loopwright.optimizer.program import Node


def vectorize_in_order(cx: Context, graph: Graph) -> list[Node] | None:
    """Where a distance depends on parameters, the values that make it too short get a scalar loop."""
    update, lanes = graph.heavy, costs.lane_count(graph.updates, cx.machine)
    if len(graph.updates) > 1 or len(update.dims) > 1 or lanes == 1 or not all(d.exact for d in graph.dependences):
        return None
    dim = update.dims[0]
    forwards = next(moment for moment in update.time if moment.uses([dim]))
    if costs.extent(update, dim) < 4 * lanes or any(dim not in target.variables for target in update.targets):
        return None
    if abs(forwards[dim]) != 1 or costs.lane_cost(update, dim, lanes) >= costs.scalar_cost(update):
        return None
    short = isl.Set(f"{{ [distance] : -{lanes} < distance < {lanes} }}")
    clashes = [d.pairs.deltas().intersect(short).params() for d in graph.dependences if d.first.writes]
    hazard = reduce(isl.Set.union, clashes, isl.Set("{ : false }"))
    blocked = None if hazard.is_empty() else constraints_of(hazard.simple_hull(), ())
    if blocked is not None:
        # Only a few values of some parameter may be lost; the other constraints just say that the loop is long enough.
        reaches = {c: value_range(tuple(blocked), c)[1] for c in blocked if not implies(update.constraints, c)}
        blocked = [c for c, reach in reaches.items() if reach is not None and reach <= 2 * lanes]
        if not 0 < len(blocked) <= 2:
            return None
    nodes: list[Node] = []
    for case in [[]] if blocked is None else complement(blocked):
        if is_feasible((*update.constraints, *case)):
            nest, inner = cx.loop(Graph([part := update.where(*case)], (), 1), {part: variable(dim) * forwards[dim]})
            nest.width = nest.lanes = lanes
            nest.body = list(inner.updates)
            nodes.append(nest)
    cx.remarks.passed("vectorize", update.origin, "no iteration needs a result of the same vector", lanes=lanes)
    return nodes if blocked is None else [*nodes, *in_order(cx, Graph([update.where(*blocked)], (), 1))]
