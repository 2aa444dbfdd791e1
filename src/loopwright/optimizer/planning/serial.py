"""The strategy that always applies: keep the original order."""

from __future__ import annotations

from collections.abc import Callable, Collection
from itertools import permutations

from loopwright.analysis.linear import number, variable
from loopwright.optimizer import costs
from loopwright.optimizer.planning.axes import align, dim_of, is_forward, is_parallel
from loopwright.optimizer.planning.context import Context
from loopwright.optimizer.planning.graph import Axis, Graph
from loopwright.optimizer.program import Node, Update

LONGEST_APART = 128  # elements, for each lane, of a temporary that goes from one loop to another


def _moments(graph: Graph, position: int) -> Axis:
    return {update: update.time[position] if position < len(update.time) else number(0) for update in graph.updates}


def first_varying(graph: Graph) -> int | None:
    for position in range(max(len(update.time) for update in graph.updates)):
        axis = _moments(graph, position)
        if len(set(axis.values())) > 1 or any(moment.uses(update.dims) for update, moment in axis.items()):
            return position
    return None


def outermost(graph: Graph) -> Axis | None:
    """The first coordinate of the original order that still varies."""
    position = first_varying(graph)
    return None if position is None else _moments(graph, position)


def peel(cx: Context, graph: Graph, inner: Callable[[Graph], list[Node]]) -> list[Node]:
    """Make the outermost level of the original order, and leave the rest to `inner`."""
    if (position := first_varying(graph)) is None:
        return list(graph.updates)
    axis = _moments(graph, position)
    if not any(moment.uses(update.dims) or (moment - axis[graph.heavy]).terms for update, moment in axis.items()):
        groups: dict[int, list[Update]] = {}
        for update, moment in axis.items():
            groups.setdefault(moment.constant, []).append(update)
        return [node for key in sorted(groups) for node in inner(graph.part(groups[key]))]
    offset = axis[graph.heavy].substitute(dict.fromkeys(graph.heavy.dims, number(0)))
    if offset.terms and not axis[graph.heavy].floors:  # so that the iterations of a block around it share the loop
        axis = {update: moment - offset for update, moment in axis.items()}
    nest, rest = cx.loop(graph, axis, independent=bool(is_parallel(graph.dependences, axis)))
    zeros = [number(0)] * (position + 1)  # the loop has taken this coordinate, and those before it were equal

    def remaining(update: Update) -> Update:
        later = update.time[position + 1 :]
        unordered = [variable(dim) for dim in update.dims if not any(moment.uses([dim]) for moment in later)]
        return update.changed(time=[*zeros, *later, *unordered])  # a dim that only an equality pins still needs a loop

    nest.body = inner(rest.mapped(remaining))
    return [nest]


def loop_groups(graph: Graph, parallel: Collection[str] = ()) -> list[list[Update]]:
    """As few updates in each as the dependences allow, and as keep a long temporary of a sequential loop short."""
    ties = [
        tie
        for writer, reader in permutations(graph.updates, 2)
        for target in writer.targets
        if target.array.is_scratch
        and not target.array.shape
        and any(read.array is target.array for read in reader.reads)
        if costs.instances(writer, target.variables.intersection(writer.dims, reader.dims).difference(parallel))
        > LONGEST_APART
        for tie in ((writer, reader), (reader, writer))
    ]
    return graph.components(ties)


def in_order(cx: Context, graph: Graph) -> list[Node]:
    """Plain loops in the original order."""
    return [node for group in loop_groups(graph) for node in peel(cx, graph.part(group), lambda g: in_order(cx, g))]


def in_fused_order(cx: Context, graph: Graph) -> list[Node]:
    """Like `in_order`, except that neighbours share their one loop where they can."""
    nodes: list[Node] = []
    groups = graph.components()
    while groups:
        count, axis = 1, None
        for length in range(2, len(groups) + 1):
            joint = graph.part([update for group in groups[:length] for update in group])
            seeds = (update for update in joint.updates if all(len(other.dims) == 1 for other in joint.updates))
            found = next(filter(None, (align(joint, seed.dims[0], is_forward, seed) for seed in seeds)), None)
            if found is None or not all(dim_of(update, coordinate) for update, coordinate in found.items()):
                break
            count, axis = length, found
        joint, groups = graph.part([update for group in groups[:count] for update in group]), groups[count:]
        if axis is None:
            nodes += in_order(cx, joint)
        else:
            nest, inner = cx.loop(joint, axis)
            nest.body = in_order(cx, inner)
            nodes.append(nest)
    return nodes
