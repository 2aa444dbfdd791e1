"""A table that is filled diagonal by diagonal, each from many earlier ones, is stored by diagonals for the while."""

from __future__ import annotations

from loopwright.analysis.linear import variable
from loopwright.optimizer import costs
from loopwright.optimizer.planning.axes import align, is_parallel
from loopwright.optimizer.planning.context import Context
from loopwright.optimizer.planning.graph import Graph
from loopwright.optimizer.planning.layouts import relay
from loopwright.optimizer.planning.serial import outermost, peel
from loopwright.optimizer.program import Node, Update

FEWEST_USES = 16  # of each element, to repay the copies


def relay_once(cx: Context, graph: Graph) -> list[Node] | None:
    """Where the outermost loop is sequential and the next one parallel, but with its lanes far apart."""
    heavy, steps = graph.heavy, outermost(graph)
    target = heavy.targets[0]
    if len(heavy.dims) != 3 or not steps or any(u.dims[:2] != heavy.dims[:2] for u in graph.updates):
        return None
    step, lane, inner = heavy.dims
    if inner in target.variables or costs.extent(heavy, inner) < FEWEST_USES or set(steps.values()) != {variable(step)}:
        return None
    if sum(lane in index.variables for index in target.subscripts) < 2 and not target.array.is_scratch:
        return None
    if costs.lane_count(graph.updates, cx.machine) == 1 or not cx.matters(graph) or align(graph, step, is_parallel):
        return None
    graph = graph.mapped(lambda update: _from_zero(update, lane))
    one_step = graph.mapped(lambda update: update.changed(dims=update.dims[1:]))
    if not align(one_step, lane, is_parallel) or not (moved := relay(cx, graph, lane)).copied:
        return None
    cx.remarks.passed("relayout", heavy.origin, "each step then reads rows", arrays=len(moved.copied))
    return moved.around(cx, peel(cx, Graph(moved.updates, graph.private, graph.threads, graph.repeats), cx.plan))


def _from_zero(update: Update, lane: str) -> Update:
    """A reduction that starts at the lanes' counter is counted from there."""
    for dim in update.dims[2:]:
        if any(bound[dim] == 1 and bound[lane] == -1 for bound in update.constraints):
            update = update.substituted({dim: variable(dim) + variable(lane)}).changed(dims=update.dims)
    return update
