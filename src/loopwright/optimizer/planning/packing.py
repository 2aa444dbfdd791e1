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
    heavy, shape, nodes = frame.heavy, frame.shape, list[Node]()
    column = variable(shape.lane)
    for expr in _operands(frame, shape.lane, row_dims):
        loads = elements_in([expr])
        scattered = any(stride(load, shape.lane) not in (Stride.UNIT, Stride.UNIFORM) for load in loads)
        overlapping = any(len(index.variables & {*heavy.dims}) > 1 for load in loads for index in load.subscripts)
        size = panel * byte_size(expr.type) * costs.instances(heavy, _steps(frame, expr))
        costly = expr not in loads or size > frame.cx.machine.l1 // 8
        if scattered or (costly and not overlapping and costs.instances(heavy, row_dims) >= FEWEST_USES):
            subscripts = [variable(panels.counter), *map(variable, _steps(frame, expr)), column - start]
            dims = [panels.counter, *_steps(frame, expr), shape.lane]
            fill = _divert(frame, expr, subscripts, dims, within(column, start, panel))
            loop, inside = frame.cx.loop(Graph([fill], (), 1), {fill: variable(panels.counter)}, independent=True)
            loop.body, loop.packs = frame.cx.plan(inside), True
            nodes.append(loop)
    return nodes


def pack_scalars(frame: Frame, row: str, panels: int) -> list[Node]:
    """Pack what one strip of rows broadcasts, unless it is read as it lies along the rows."""
    fills: list[Node] = []
    for expr in _operands(frame, row, [frame.shape.lane]):
        steps = _steps(frame, expr)
        work = sum(map(costs.operation_cost, nodes([expr])))
        far = isinstance(expr, Element) and len(frame.shape.inner) == 1 and not costs.is_contiguous(expr, steps[0])
        if (work + far) * panels >= 3:
            order = [*steps, row] if costs.is_contiguous(elements_in([expr])[0], row) else [row, *steps]
            fills += frame.cx.plan(Graph([_divert(frame, expr, list(map(variable, order)), steps, ())], (), 1))
    return fills


def _steps(frame: Frame, expr: Expr) -> list[str]:
    return [dim for dim in frame.shape.inner if dim in expr.variables]


def _hidden(update: Update, expr: Expr) -> tuple[str, ...]:
    return tuple(dim for dim in update.dims if dim not in expr.variables)


def _divert(
    frame: Frame, expr: Expr, subscripts: Sequence[Linear], dims: Sequence[str], limits: Sequence[Linear]
) -> Update:
    """Make the kernel read `expr` from a new buffer, and return the update that fills that."""
    heavy = frame.heavy
    buffer = Element(Array(expr.type, heavy.origin), subscripts)
    frame.graph = frame.graph.mapped(lambda u: u.replaced({expr: buffer}.get) if u is heavy else u)
    frame.figures["packed_operands"] = frame.figures.get("packed_operands", 0) + 1
    constraints = [*project(heavy.constraints, _hidden(heavy, expr)), *limits]
    return Update(dims, constraints, list(map(variable, dims)), [(buffer, expr)], heavy.origin, heavy.hints)


def _operands(frame: Frame, along: str, absent: Collection[str]) -> list[Expr]:
    """The largest expressions that vary along one loop and the reduction, but not along the `absent` ones."""
    heavy = frame.heavy
    changing = {side for d in frame.graph.dependences for side in (d.first, d.second)}

    def movable(expr: Expr) -> bool:
        return all(
            not (part.guard or part.affine is None or reference(part, False) in changing)
            if isinstance(part, Element)
            else not (isinstance(part, Apply) and part.kind.effects & Effects.MAY_TRAP)
            for part in nodes([expr])
        )

    def is_operand(expr: Expr) -> bool:
        varies = along in expr.variables and not expr.variables.isdisjoint(frame.shape.inner)
        fits = expr.variables.isdisjoint(absent) and costs.is_storable(expr.type)
        return varies and fits and bool(elements_in([expr])) and movable(expr)

    # Were the projection of the domain not exact, the copy might read out of bounds.
    found = filter(is_operand, nodes(heavy.inputs, stop=is_operand))
    return [expr for expr in found if heavy.projects_exactly(_hidden(heavy, expr))]
