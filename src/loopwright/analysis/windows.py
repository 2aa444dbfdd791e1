"""Ranges of constant length that move with some loops: the bounds of slices, and the extents of private buffers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from loopwright.analysis.linear import Floor, Linear, number
from loopwright.analysis.model import Model, OpStatement, Place
from loopwright.analysis.polyhedra import value_range
from loopwright.dialects import affine
from loopwright.dialects.affine.operands import Inputs
from loopwright.ir.affine import AffineExpr, Const
from loopwright.ir.core import Value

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


def affine_operands(model: Model, place: Place) -> dict[str, Value]:
    """The variables that an affine map may use at a place, outermost first, with their values."""
    counters = [counter for loop in dict.fromkeys(place.loops) for counter in loop.induction_variables]
    values = model.indexing.parameters | dict(zip(place.dims, counters))
    return {name: value for name, value in values.items() if affine.is_valid_dim(value)}


def to_affine(expression: Linear, values: Mapping[str, Value], inputs: Inputs) -> AffineExpr:
    """`expression` over `inputs`, with remainders written as `mod`."""
    for name, value in values.items():
        if expression.uses([name]):
            (inputs.symbol if affine.is_valid_symbol(value) else inputs.dim)(value)
    parts: list[AffineExpr] = []
    while remainder := _remainder_in(expression):
        floor, divisor, factor = remainder
        part = to_affine(floor.numerator, values, inputs) % floor.divisor // divisor
        parts.append(part * factor)
        expression -= floor.numerator % floor.divisor // divisor * factor
    result: AffineExpr = Const(0)
    for name, value in values.items():
        if expression[name]:
            result += (inputs.dims.get(value) or inputs.symbols[value]) * expression[name]
    for floor in expression.floors:
        result += to_affine(floor.numerator, values, inputs) // floor.divisor * expression.terms[floor]
    return sum(parts, result) + expression.constant


def _remainder_in(expression: Linear) -> tuple[Floor, int, int] | None:
    """A floor `n / m`, a divisor and a factor, such that `(n mod m) floordiv divisor * factor` is part of the sum."""
    for floor in expression.floors:
        finer = (other.divisor for other in expression.floors if other.divisor < floor.divisor)
        for divisor in (1, *finer):
            factor, rest = divmod(-expression.terms[floor] * divisor, floor.divisor)
            if factor and not rest and floor.divisor % divisor == 0:
                part = floor.numerator % floor.divisor // divisor * factor
                if floor in part.terms and part.terms.items() <= expression.terms.items():
                    return floor, divisor, factor
    return None
