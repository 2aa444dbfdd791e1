"""A loop that keeps a record, such as a minimum and its place, rarely changes it: vectors find the tiles that do."""

from __future__ import annotations

from functools import reduce

from loopwright.analysis.linear import number
from loopwright.analysis.polyhedra import project
from loopwright.ir.traits import Effects
from loopwright.ir.types import I1, I32, FloatType, IntegerType
from loopwright.optimizer import costs
from loopwright.optimizer.expressions import Apply, Array, Element, Expr, apply, constant, elements_in, nodes
from loopwright.optimizer.planning.context import Context
from loopwright.optimizer.planning.graph import Graph
from loopwright.optimizer.planning.serial import in_fused_order, outermost
from loopwright.optimizer.program import Nest, Node, Update

TILE = 128


def skip_quiet_tiles(cx: Context, graph: Graph) -> list[Node] | None:
    """A tile runs in order, as it was written, if one of its iterations would change the record that it starts with."""
    heavy, axis = graph.heavy, outermost(graph)
    pairs = [pair for update in graph.updates for pair in update.assignments]
    state = [target for target, _ in pairs]
    if len(heavy.dims) != 1 or costs.extent(heavy, heavy.dims[0]) < 4 * TILE or not axis or not cx.matters(graph):
        return None
    if any((u.dims, u.constraints, axis[u]) != (heavy.dims, heavy.constraints, axis[heavy]) for u in graph.updates):
        return None
    changes = [_change(target, value, state) for target, value in pairs if heavy.dims[0] not in target.variables]
    tests = [change for change in dict.fromkeys(changes) if change and _is_harmless(change)]
    if len(changes) < len(pairs) or len(tests) < len(set(changes)):
        return None
    flag = Element(Array(I32, heavy.origin), ())
    alarm = apply("arith.extui", I32, reduce(lambda a, b: apply("arith.ori", I1, a, b), tests))
    scan = heavy.changed(assignments=[(flag, apply("arith.ori", I32, flag, alarm))])
    if costs.lane_count([scan], cx.machine) == 1:
        return None
    tiles, tile = cx.loop(Graph([scan, *graph.updates], graph.private, 1), {scan: axis[heavy], **axis}, TILE)
    scan, *updates = tile.updates
    clear = Update(
        (), project(scan.constraints, scan.dims), [number(0)], [(flag, constant(0, I32))], heavy.origin, heavy.hints
    )
    in_order = in_fused_order(cx, tile.part(updates))
    for nest in in_order:
        assert isinstance(nest, Nest)
        nest.guard = flag
    cx.remarks.passed("tile", heavy.origin, "a tile that would not change the extremum is skipped", tile=TILE)
    tiles.body = [clear, *cx.plan(tile.part([scan])), *in_order]
    return [tiles]


def _change(target: Element, value: Expr, state: list[Element]) -> Expr | None:
    """A condition without which the assignment changes nothing, if it is one that compares with the record."""
    name = value.kind.name if isinstance(value, Apply) else ""
    test = value.operands[0] if name == "arith.select" and target in value.operands else target.guard
    if test is None and not (name.startswith(("arith.min", "arith.max")) and target in value.operands):
        return None
    if test is not None and not any(Element(t.array, t.subscripts) in elements_in([test]) for t in state):
        return None
    if test is not None and (target.guard or value.operands[2] is target):
        return target.guard or test
    if isinstance(target.type, FloatType):
        bits = [apply("arith.bitcast", IntegerType(target.type.width), side) for side in (value, target)]
        return apply("arith.cmpi", I1, *bits, predicate="ne")
    return apply("arith.cmpi", I1, value, target, predicate="ne")


def _is_harmless(test: Expr) -> bool:
    """Whether it may be evaluated with a record that is out of date."""
    return not any(
        (isinstance(expr, Element) and (expr.guard or expr.affine is None))
        or (isinstance(expr, Apply) and expr.kind.effects & Effects.MAY_TRAP)
        for expr in nodes([test])
    )
