"""Counting how many ops a nest executes, exactly, for symbolic sizes too."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import islpy as isl

from loopwright.analysis.linear import Linear, variable
from loopwright.analysis.model import Model, Place
from loopwright.analysis.polyhedra import implies, integer, make_set
from loopwright.dialects import func
from loopwright.ir.core import Op
from loopwright.ir.interfaces import Loop
from loopwright.ir.traits import Traits

Work = Counter[tuple[str, ...]]
"""A polynomial: the factor of each product of unknowns. An unknown is a count, so it is never negative.

Equal unknowns have equal names, and the empty product is the constant term. One polynomial is at most another
for all sizes if each of its factors is.
"""


def count(dims: Sequence[str], constraints: Sequence[Linear]) -> Work:
    """The number of points of a set, as a product over its independent groups of dimensions."""
    kept = list(dict.fromkeys(constraints))
    for constraint in list(kept):
        if len(constraint.variables) != 1 or constraint.floors or not constraint.uses(dims):
            others = [other for other in kept if other != constraint]
            kept = others if implies(others, constraint) else kept
    total, unknowns = 1, []
    for group in [[], *_groups(dims, kept)]:
        names = {dim: variable(f"x{position}") for position, dim in enumerate(group)}
        own = [c.substitute(names) for c in kept if (c.uses(group) if group else not c.uses(dims))]
        points = make_set([f"x{position}" for position in range(len(group))], own)
        if points.dim(isl.dim_type.param) or not points.is_bounded():  # where isl's count would be wrong
            unknowns.append(" and ".join(sorted(map(str, own))))
        else:
            total *= integer(points.count_val()) or 0
    return Work({tuple(sorted(unknowns)): total})


def _groups(dims: Sequence[str], constraints: Sequence[Linear]) -> list[list[str]]:
    """The dimensions, grouped so that no constraint links two groups."""
    groups = [[dim] for dim in dims]
    for constraint in constraints:
        if linked := [dim for group in groups if constraint.uses(group) for dim in group]:
            groups = [*(group for group in groups if group[0] not in linked), [dim for dim in dims if dim in linked]]
    return groups


def weights(model: Model, nest: Op, free: Collection[Op] = ()) -> Iterator[tuple[Place, Work]]:
    """Each block of `nest`: where it runs, and what its own ops, other than those in `free`, cost each time.

    Constants, terminators and loop control cost nothing, and other ops one. What cannot be counted (a call, or a
    block that runs depending on data) is an unknown of its own.
    """
    for block in (block for op in nest.walk() for region in op.regions for block in region.blocks):
        if (place := model.places.get(block.terminator) if block.last else None) is None:
            continue
        weight = Work()
        for op in block:
            name = f"op {model.places[op].time[-1].constant}"
            if isinstance(op, func.Call) or (op.regions and not any(c in model.places for c in op.children())):
                weight[name,] += 1
            if not (op.traits & (Traits.CONSTANT | Traits.TERMINATOR) or isinstance(op, Loop) or op in free):
                weight[()] += 1
        yield place, weight if place.certain else times(weight, Work({(f"block {place.time[-1].constant}",): 1}))


def times(first: Work, second: Work) -> Work:
    product = Work()
    for mine, factor in first.items():
        for theirs, scale in second.items():
            product[tuple(sorted(mine + theirs))] += factor * scale
    return product


def work_of(model: Model, nest: Op, free: Collection[Op] = ()) -> Work:
    """The work of one run of `nest`, which is one of the model's ops."""
    context = model.places[nest].pieces[0]
    total = Work()
    for place, weight in weights(model, nest, free):
        for piece in place.pieces if weight else ():
            total.update(times(weight, count(place.dims, [c for c in piece if c not in context])))
    return total
