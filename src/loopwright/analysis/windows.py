"""Ranges of constant length that move with some loops: the bounds of slices, and the extents of private buffers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from loopwright.analysis.linear import Linear, number
from loopwright.analysis.model import Model, OpStatement
from loopwright.analysis.polyhedra import value_range
from loopwright.dialects import affine
from loopwright.ir.core import Op, Value
from loopwright.ir.interfaces import Loop

MOST_GUESSES = 6

Span = tuple[int | None, int | None]


class Window(NamedTuple):
    """The integers from `start` up to, but not including, `start + size`."""

    start: Linear
    size: int


def tightest(guesses: Iterable[Linear], spans: Callable[[Linear], Iterable[Span]]) -> Window | None:
    """The shortest window that moves as one of the guesses does, or stands still; None if none is finite.

    `spans` gives the least and greatest distances from a guess to the values that the window must hold.
    """
    best = None
    for guess in list(dict.fromkeys([number(0), *(guess - guess.constant for guess in guesses)]))[:MOST_GUESSES]:
        found = [end for span in spans(guess) for end in span]
        ends = [end for end in found if end is not None]
        if ends and len(ends) == len(found) and (best is None or max(ends) - min(ends) + 1 < best.size):
            best = Window(guess + min(ends), max(ends) - min(ends) + 1)
    return best


def at_start(expression: Linear, statement: OpStatement, depth: int, model: Model) -> Linear:
    """`expression` in the first iteration of each of the statement's loops that is deeper than `depth`."""
    for position in reversed(range(depth, len(statement.dims))):
        if expression.uses(statement.dims[position : position + 1]):
            loop = statement.loops[position]
            lowers = model.indexing.bounds(loop, position - statement.loops.index(loop))[0]
            first = max(filter(None, lowers), key=lambda lower: len(lower.terms), default=number(0))
            expression = expression.substitute({statement.dims[position]: first})
    return expression


def settle_floors(expression: Linear, constraints: Sequence[Linear]) -> Linear:
    """`expression` with each floor replaced by its value if the constraints leave it only one."""
    for floor in expression.floors:
        low, high = value_range(tuple(constraints), Linear({floor: 1}))
        if low is not None and low == high:
            expression = expression.without(floor) + low * expression.terms[floor]
    return expression


def affine_operands(model: Model, loops: Sequence[Loop]) -> Mapping[str, Value]:
    """The variables that an affine map may use inside these nested loops, with their values."""
    inside: Op = loops[-1].body.terminator
    parameters = {
        name: value
        for name, value in model.indexing.parameters.items()
        if affine.is_valid_dim(value, affine.scope_of(inside))
    }
    return parameters | {dim: loop.induction_variables[0] for dim, loop in zip(model.places[inside].dims, loops)}
