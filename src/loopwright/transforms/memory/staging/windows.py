"""The box of a buffer that some accesses stay in: constant sizes, at offsets that may depend on outer values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import islpy as isl

from loopwright.analysis.linear import Linear, number, variable, variables_of
from loopwright.analysis.model import Model
from loopwright.analysis.polyhedra import implies, is_feasible, make_map, make_set, project, value_range
from loopwright.ir.core import Value
from loopwright.ir.interfaces import Access
from loopwright.ir.types import DYNAMIC, byte_size

_X = "x"  # the subscript whose bounds are sought


@dataclass(frozen=True)
class _Visit:
    """One piece of the iterations of one access."""

    dims: tuple[str, ...]
    constraints: tuple[Linear, ...]
    subscripts: tuple[Linear | None, ...]
    certain: bool
    writes: bool


@dataclass
class Extent:
    """One dimension of a window. What is copied lies from the greatest of `lowers` up to the least of `uppers`."""

    offset: Linear
    size: int
    lowers: list[Linear]
    uppers: list[Linear]

    def constraints(self, subscript: Linear) -> list[Linear]:
        return [*(subscript - lower for lower in self.lowers), *(upper - 1 - subscript for upper in self.uppers)]


class Window:
    """The window of some accesses to one memref. `extents` is None if it has no constant size.

    Its expressions use only the model's parameters whose values are `usable`.
    """

    def __init__(self, model: Model, accesses: Sequence[Access], usable: Callable[[Value], bool]) -> None:
        self.type = accesses[0].buffer_type
        self._context = next(iter(model.places.values())).pieces[0]
        self._visits = [visit for access in accesses for visit in _visits(model, access)]
        self.values = {name: value for name, value in model.indexing.parameters.items() if usable(value)}
        self._limits = [
            variable(f"n{d}") if size == DYNAMIC else number(size) for d, size in enumerate(self.type.shape)
        ]
        extents = [self._extent(dimension) for dimension in range(self.type.rank)] if self._visits else []
        self.extents = None if None in extents else [extent for extent in extents if extent]

    @property
    def is_empty(self) -> bool:
        return not self._visits

    @property
    def shape(self) -> list[int]:
        return [extent.size for extent in self.extents or ()]

    @property
    def inputs(self) -> list[Value]:
        """The values that the bounds of the accesses depend on."""
        bounds = (bound for dimension in range(self.type.rank) for _, bound in self._bounds(dimension))
        return [self.values[name] for name in variables_of(bounds)]

    @property
    def bytes(self) -> int:
        return prod(self.shape) * byte_size(self.type.element)

    def _bounds(self, dimension: int) -> Iterator[tuple[bool, Linear]]:
        """Lower (True) and exclusive upper (False) bounds, each of which holds for some visit."""
        for visit in self._visits:
            if (subscript := visit.subscripts[dimension]) is not None:
                tied = (*visit.constraints, variable(_X) - subscript, subscript - variable(_X))
                for constraint in project(tied, visit.dims):
                    factor, rest = constraint[_X], constraint.without(_X)
                    if factor and self.values.keys() >= set(rest.variables):
                        yield factor > 0, -(rest // factor) if factor > 0 else rest // -factor + 1

    def _extent(self, dimension: int) -> Extent | None:
        """The smallest extent; of equal ones, that whose offset follows the accesses without dividing."""
        lowers = list(dict.fromkeys(bound for is_lower, bound in self._bounds(dimension) if is_lower and bound.terms))
        plain = [lower for lower in lowers if not lower.floors]
        choices = (self._extent_from(start, dimension) for start in (*plain, number(0), *lowers))
        return min(filter(None, choices), key=lambda extent: extent.size, default=None)

    def _extent_from(self, start: Linear, dimension: int) -> Extent | None:
        ends: list[int | None] = []
        for visit in self._visits:
            subscript = visit.subscripts[dimension] or variable(_X)
            constraints = (*visit.constraints, subscript, self._limits[dimension] - 1 - subscript)
            if is_feasible(constraints):
                ends += value_range(constraints, subscript - start)
        known = [end for end in ends if end is not None]
        if not known or None in ends:
            return None
        offset, size = start + min(known), max(known) - min(known) + 1
        return Extent(offset, size, [offset], [offset + size])

    def trim(self) -> bool:
        """Copy no more than the accesses' bounds ask for. Returns whether that is known to lie inside the buffer."""
        for dimension, extent in enumerate(self.extents or ()):
            for is_lower, bound in dict.fromkeys(self._bounds(dimension)):
                if self._holds(dimension, is_lower, bound):
                    self._tighten(extent, is_lower, bound)
            if not self._stays_inside(dimension):
                self._tighten(extent, True, number(0))
                if self.type.shape[dimension] != DYNAMIC:
                    self._tighten(extent, False, self._limits[dimension])
        return self.is_inside

    def _holds(self, dimension: int, is_lower: bool, bound: Linear) -> bool:
        return all(
            subscript is not None and implies(visit.constraints, _respects(subscript, is_lower, bound))
            for visit in self._visits
            for subscript in [visit.subscripts[dimension]]
        )

    def _tighten(self, extent: Extent, is_lower: bool, bound: Linear) -> None:
        known = [*self._context, *extent.constraints(variable(_X))]
        if not implies(known, _respects(variable(_X), is_lower, bound)):
            bounds = extent.lowers if is_lower else extent.uppers
            bounds.append(bound)
            bounds.sort(key=lambda each: (not each.terms, each.variables))

    @cached_property
    def _valid(self) -> isl.Set:
        """The values of the parameters for which no access is sure to leave the buffer."""
        valid = make_set((), self._context).params()
        for visit in self._visits:
            for subscript, limit in zip(visit.subscripts, self._limits) if visit.certain else ():
                for outside in (subscript.negation, subscript - limit) if subscript else ():
                    valid = valid.subtract(make_set(visit.dims, (*visit.constraints, outside)).params())
        return valid

    def _stays_inside(self, dimension: int) -> bool:
        assert self.extents is not None
        x = variable(_X)
        copied = make_set([_X], self.extents[dimension].constraints(x)).intersect_params(self._valid)
        return bool(copied.is_subset(make_set([_X], [x, self._limits[dimension] - 1 - x])))

    @property
    def is_inside(self) -> bool:
        return all(map(self._stays_inside, range(self.type.rank)))

    @property
    def is_overwritten(self) -> bool:
        """Whether every element that is copied is sure to be written."""
        names = [f"x{dimension}" for dimension in range(self.type.rank)]
        box = [c for name, extent in zip(names, self.extents or ()) for c in extent.constraints(variable(name))]
        unwritten = make_set(names, box).intersect_params(self._valid)
        for visit in self._visits:
            if visit.writes and visit.certain and None not in visit.subscripts:
                unwritten = unwritten.subtract(make_map(visit.dims, visit.subscripts, visit.constraints).range())
        return bool(unwritten.is_empty())


def _respects(subscript: Linear, is_lower: bool, bound: Linear) -> Linear:
    return subscript - bound if is_lower else bound - 1 - subscript


def _visits(model: Model, access: Access) -> Iterator[_Visit]:
    place, subscripts = model.places[access], tuple(model.indexing.results(access.subscripts()))
    for piece in filter(is_feasible, place.pieces):
        yield _Visit(place.dims, piece, subscripts, place.certain, not access.results)
