"""Changes of variables that make the element being stored a coordinate of its own."""

from __future__ import annotations

from loopwright.analysis.linear import Linear, number, variable, within
from loopwright.optimizer import costs
from loopwright.optimizer.expressions import Element, Expr
from loopwright.optimizer.planning.graph import Graph
from loopwright.optimizer.program import Update


def _summed(update: Update, target: Element) -> tuple[str, Linear] | None:
    """A subscript that adds or subtracts two dims, with the one of them that the other subscripts do not use."""
    for index in target.affine or ():
        dims = [dim for dim in update.dims if index[dim]]
        own = [dim for dim in dims if sum(dim in other.variables for other in target.subscripts) == 1]
        if len(dims) == 2 and own and all(abs(index[dim]) == 1 for dim in dims) and not index.floors:
            return max(reversed(own), key=lambda dim: costs.extent(update, dim)), index
    return None


def _solved(update: Update, dim: str, index: Linear) -> Update:
    """The update with `dim` standing for the value of `index`."""
    moved = update.substituted({dim: (variable(dim) - index.without(dim)) * index[dim]})
    return moved.changed(dims=update.dims)


def gathering(update: Update) -> Update:
    """`c[i + j] += ...` as a reduction for each element of `c`, which may then run in parallel."""
    target = update.targets[0]
    if update.targets != [target] or target not in update.reads:
        return update
    if phased := _by_phase(update, target):
        return gathering(phased)
    found = _summed(update, target)
    if found is None or len(target.variables & {*update.dims}) <= len(target.subscripts):
        return update
    return gathering(_solved(update, *found))


def _by_phase(update: Update, target: Element) -> Update | None:
    """`c[2 * i + j]`, where `j` spans several strides, with `j` as whole strides, which are a reduction, and a rest."""
    for index in target.affine or ():
        dims = sorted((dim for dim in update.dims if index[dim]), key=lambda dim: index[dim])
        if len(dims) == 2 and index[dims[0]] == 1 < (size := index[dims[1]]) < (
            costs.static_extents(update)[dims[0]] or 0
        ):
            (window, place), strides = dims, f"{dims[0]}_strides"
            if all(sum(dim in other.variables for other in target.subscripts) == 1 for dim in dims):
                values = {
                    window: variable(window) + variable(strides) * size,
                    place: variable(place) - variable(strides),
                }
                moved = update.substituted(values).where(*within(variable(window), number(0), size))
                return moved.changed(dims=[*update.dims, strides]).tightened(strides)
    return None


def by_element(graph: Graph) -> Graph | None:
    """A table that is filled diagonal by diagonal, with its row and column as the dims of every update."""
    writes = ((u, target) for u in graph.updates for target in u.targets if not target.array.is_scratch)
    found = next(filter(None, (_summed(update, target) for update, target in writes)), None)
    if found is None or not all({*found[1].variables} & {*graph.heavy.dims} <= {*u.dims} for u in graph.updates):
        return None
    dim, index = found
    accesses = [access for update in graph.updates for access in update.accesses]
    cells = {a for a in accesses if a.array in graph.local and sum(b.array is a.array for b in set(accesses)) == 1}

    def relabel(expr: Expr) -> Expr | None:
        """A carried value's cell is named by the new coordinates too, the column last."""
        if not isinstance(expr, Element) or expr not in cells or variable(dim) not in expr.linear or expr.guard:
            return None
        return Element(expr.array, [*(i for i, k in zip(expr.subscripts, expr.linear) if k != variable(dim)), index])

    return graph.mapped(lambda update: _solved(update.replaced(relabel), dim, index))
