"""Computing the operands of a contraction into buffers that it then reads in order."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from loopwright.analysis.linear import Linear, variable, within
from loopwright.analysis.polyhedra import project
from loopwright.ir.traits import Effects
from loopwright.ir.types import byte_size
from loopwright.optimizer import costs
from loopwright.optimizer.costs import Stride, stride
from loopwright.optimizer.expressions import Apply, Array, Element, Expr, elements_in, nodes
from loopwright.optimizer.planning.frames import Frame
from loopwright.optimizer.planning.graph import Graph
from loopwright.optimizer.program import Nest, Node, Update, reference

FEWEST_USES = 16  # of each packed element, for a copy that only improves locality to pay


def pack_vectors(frame: Frame, row_dims: Collection[str], panels: Nest, start: Linear, panel: int) -> list[Node]:
    """Pack what the lanes read, panel by panel. `start` is where the one that `panels` counts begins."""
    lane, fills = frame.shape.lane, list[Node]()
    for position in range(len(frame.graph.updates)):
        update = frame.graph.updates[position]  # as the operands that are packed already have left it
        for expr in _operands(frame, update, lane, row_dims) if {lane, *row_dims} <= {*update.dims} else ():
            if _is_worth_packing(frame, update, expr, row_dims, panel):
                steps = _steps(frame, update, expr)
                subscripts = [variable(panels.counter), *map(variable, steps), variable(lane) - start]
                dims, limits = [panels.counter, *steps, lane], within(variable(lane), start, panel)
                fill = _divert(frame, frame.graph.updates[position], expr, subscripts, dims, limits)
                loop, inside = frame.cx.loop(Graph([fill], (), 1), {fill: variable(panels.counter)}, independent=True)
                loop.body, loop.packs = frame.cx.plan(inside), True
                fills.append(loop)
    return fills


def _is_worth_packing(frame: Frame, update: Update, expr: Expr, row_dims: Collection[str], panel: int) -> bool:
    lane, loads = frame.shape.lane, elements_in([expr])
    if any(stride(load, lane) not in (Stride.UNIT, Stride.UNIFORM) for load in loads):
        return True
    sliding = any(len(index.variables & {*update.dims}) > 1 for load in loads for index in load.subscripts)
    next_to = any(
        load.moved({lane: variable(lane) + step}) in update.reads
        for load in loads
        if lane in load.variables
        for step in (-1, 1)
    )
    size = panel * byte_size(expr.type) * costs.instances(update, _steps(frame, update, expr))
    costly = expr not in loads or size > frame.cx.machine.l1 // 8
    return costly and not (sliding or next_to) and costs.instances(update, row_dims) >= FEWEST_USES


def pack_scalars(frame: Frame, row: str, panels: int) -> list[Node]:
    """Pack what one strip of rows broadcasts, unless it is read as it lies along the rows."""
    fills: list[Node] = []
    for expr in _operands(frame, frame.heavy, row, [frame.shape.lane]):
        steps = _steps(frame, frame.heavy, expr)
        work = sum(map(costs.operation_cost, nodes([expr])))
        far = isinstance(expr, Element) and len(frame.shape.inner) == 1 and not costs.is_contiguous(expr, steps[0])
        if (work + far) * panels >= 3 or work > 1:
            order = [*steps, row] if costs.is_contiguous(elements_in([expr])[0], row) else [row, *steps]
            fills += frame.cx.plan(
                Graph([_divert(frame, frame.heavy, expr, list(map(variable, order)), steps, ())], (), 1)
            )
    return fills


def _steps(frame: Frame, update: Update, expr: Expr) -> list[str]:
    return [dim for dim in update.dims if dim in expr.variables and dim not in frame.shape.axes]


def _hidden(update: Update, expr: Expr) -> tuple[str, ...]:
    return tuple(dim for dim in update.dims if dim not in expr.variables)


def _divert(
    frame: Frame,
    update: Update,
    expr: Expr,
    subscripts: Sequence[Linear],
    dims: Sequence[str],
    limits: Sequence[Linear],
) -> Update:
    """Make the kernel read `expr` from a new buffer, and return the update that fills that."""
    buffer = Element(Array(expr.type, update.origin), subscripts)
    frame.graph = frame.graph.mapped(
        lambda u: u.replaced({expr: buffer}.get) if (u.dims, u.constraints) == (update.dims, update.constraints) else u
    )
    frame.figures["packed_operands"] = frame.figures.get("packed_operands", 0) + 1
    constraints = [*project(update.constraints, _hidden(update, expr)), *limits]
    return Update(dims, constraints, list(map(variable, dims)), [(buffer, expr)], update.origin, update.hints)


def _operands(frame: Frame, update: Update, along: str, absent: Collection[str]) -> list[Expr]:
    """The largest expressions that vary along one loop and the reduction, but not along the `absent` ones."""
    changing = {side for d in frame.graph.dependences for side in (d.first, d.second)}

    def movable(expr: Expr) -> bool:
        return all(
            not (part.guard or part.affine is None or reference(part, False) in changing)
            if isinstance(part, Element)
            else not (isinstance(part, Apply) and part.kind.effects & Effects.MAY_TRAP)
            for part in nodes([expr])
        )

    def is_operand(expr: Expr) -> bool:
        varies = along in expr.variables and bool(_steps(frame, update, expr))
        fits = expr.variables.isdisjoint(absent) and costs.is_storable(expr.type)
        return varies and fits and bool(elements_in([expr])) and movable(expr)

    # Were the projection of the domain not exact, the copy might read out of bounds.
    found = filter(is_operand, nodes(update.inputs, stop=is_operand))
    return [expr for expr in found if update.projects_exactly(_hidden(update, expr))]
