"""The order in which strategies are tried. Each makes the outer loops, and the rest is planned afresh inside them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from loopwright.analysis.polyhedra import constraints_of, is_feasible
from loopwright.ir.remarks import Remarks
from loopwright.optimizer import costs
from loopwright.optimizer.expressions import Array
from loopwright.optimizer.machine import Machine
from loopwright.optimizer.planning.axes import is_parallel
from loopwright.optimizer.planning.blocking import block_in_place, split_at_pivot
from loopwright.optimizer.planning.context import Context
from loopwright.optimizer.planning.coordinates import gathering
from loopwright.optimizer.planning.diagonals import relay_once
from loopwright.optimizer.planning.distances import vectorize_in_order
from loopwright.optimizer.planning.fusion import fuse_by_tiles, merge_into_kernels
from loopwright.optimizer.planning.graph import Graph
from loopwright.optimizer.planning.hoisting import hoist_packing
from loopwright.optimizer.planning.kernels import vectorize
from loopwright.optimizer.planning.records import skip_quiet_tiles
from loopwright.optimizer.planning.serial import first_varying, outermost, peel
from loopwright.optimizer.planning.skewing import tile_time
from loopwright.optimizer.planning.storage import likely_scratch, place_scratch
from loopwright.optimizer.planning.threads import assign_threads
from loopwright.optimizer.planning.wavefronts import vectorize_wavefront
from loopwright.optimizer.program import SCRATCH_SHARE, Node, Plan, Unbounded, Update

# The iterations of the outermost loops that stay together (0 is any number), and the part of the cache that is used.
_ATTEMPTS = ((0, 1), (32, 1), (1, 1), (1, 16))
_STRATEGIES = (
    block_in_place,
    tile_time,
    split_at_pivot,
    relay_once,
    vectorize,
    vectorize_in_order,
    vectorize_wavefront,
    skip_quiet_tiles,
)


def make_plan(updates: list[Update], kept: Sequence[Array], room: int, machine: Machine, remarks: Remarks) -> Plan:
    """The first plan whose scratch likely fits `room` bytes. Each attempt keeps more of the original order."""
    scratch = {target.array for update in updates for target in update.targets if target.array.is_scratch}
    graph = Graph(updates, scratch - set(kept), machine.threads)
    for rows, part in _ATTEMPTS:
        decisions = Remarks()
        decisions.category = remarks.category
        smaller = replace(machine, l2=machine.l2 // part)
        cx = Context(smaller, _plan, sum(map(costs.weight, updates)), decisions)
        body = hoist_packing(_plan_in_strips(cx, graph, rows) if rows else _plan(cx, graph)) if updates else []
        assign_threads(body, machine.threads, decisions)
        plan = Plan(body, [], machine.threads)
        with suppress(Unbounded):
            plan.scratch = place_scratch(body, kept, machine.l1) if plan.gains else []
            if likely_scratch(plan) <= room:
                remarks += decisions
                return plan
    raise Unbounded("would need too much scratch memory")


def _plan(cx: Context, graph: Graph) -> list[Node]:
    graph = graph.part([update for update in graph.updates if is_feasible(update.constraints)]).mapped(
        lambda update: gathering(_without_fixed_dims(update))
    )
    components = graph.components()
    if ties := list(_temporaries_of_cycles(cx, graph, components)):
        components = graph.components(ties)
    units = merge_into_kernels(cx, graph, components)
    if len(units) != 1:
        return fuse_by_tiles(cx, graph, units)
    graph = graph.part(units[0])
    if graph.heavy.dims:
        for strategy in _STRATEGIES:
            if (nodes := strategy(cx, graph)) is not None:
                return nodes
    return peel(cx, graph, cx.plan)


def _plan_in_strips(cx: Context, graph: Graph, rows: int) -> list[Node]:
    """Keep the outermost loops, by tiles of so many iterations. That bounds what their temporaries grow to."""
    axis = outermost(graph)
    if axis is None or not all(moment.uses(update.dims) for update, moment in axis.items()):
        return peel(cx, graph, lambda part: _plan_in_strips(cx, part, rows))
    return cx.planned_loop(graph, axis, rows, independent=bool(is_parallel(graph.dependences, axis)))


def _without_fixed_dims(update: Update) -> Update:
    """A dim that an equality ties to the other variables needs no loop."""
    if 1 in costs.static_extents(update).values():
        for equality in constraints_of(update.domain.affine_hull(), update.dims):
            if dim := next((dim for dim in reversed(update.dims) if abs(equality[dim]) == 1), None):
                return _without_fixed_dims(update.substituted({dim: equality.without(dim) * -equality[dim]}))
    return update


def _temporaries_of_cycles(
    cx: Context, graph: Graph, components: list[list[Update]]
) -> Iterator[tuple[Update, Update]]:
    """Keep an update in the loop of a cycle that it shares a temporary with, where parting them makes that large."""
    cycles = [component for component in components if len(component) > 1]
    sizes = costs.footprints(graph.updates) if cycles else {}
    largest = min(cx.machine.l2, SCRATCH_SHARE * sum(size for array, size in sizes.items() if array.shape))
    for cycle in cycles:
        shared = {access.array for update in cycle for access in update.accesses if access.array in graph.private}
        depth = first_varying(graph.part(cycle))
        for update in graph.updates:
            large = any(access.array in shared and sizes[access.array] > largest for access in update.accesses)
            if large and update not in cycle and update.time[:depth] == cycle[0].time[:depth]:
                yield from ((update, cycle[0]), (cycle[0], update))
