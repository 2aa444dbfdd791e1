"""Which loop bounds the optimizer takes, and which loops it unrolls instead."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import islice

from loopwright.analysis.indexing import Indexing
from loopwright.analysis.linear import Linear
from loopwright.ir.core import Op, Value
from loopwright.ir.interfaces import Access, Loop
from loopwright.ir.traits import Effects

LONGEST_TINY_LOOP = 7
MOST_COPIES = 50


def without_floors(constraints: Iterable[Linear], dims: Collection[str]) -> list[Linear] | None:
    """Equivalent constraints in which no floor holds a dim; None if there are none such."""
    plain = []
    for constraint in constraints:
        while floors := [floor for floor in constraint.floors if floor.numerator.uses(dims)]:
            floor, factor = floors[0], constraint.terms[floors[0]]
            if len(floors) > 1 or abs(factor) != 1:
                return None
            rest = constraint.without(floor) * floor.divisor
            constraint = rest + floor.numerator if factor > 0 else rest + (floor.divisor - 1) - floor.numerator
        plain.append(constraint)
    return plain


def _tiny_trips(loop: Loop, indexing: Indexing) -> int | None:
    start, end, _ = loop.bounds()
    if loop.is_parallel or any(operand.constant is None for operand in (*start[1], *end[1])):
        return None
    (lower, *more_lowers), (upper, *more_uppers), step = indexing.bounds(loop)
    if not lower or not upper or not step or more_lowers or more_uppers:
        return None
    trips = len(range(lower.constant, min(upper.constant, lower.constant + step * (LONGEST_TINY_LOOP + 1)), step))
    return trips if 0 < trips <= LONGEST_TINY_LOOP else None


def _depends_on(value: Value, counter: Value) -> bool:
    stack, seen = [value], set()
    while stack:
        if (top := stack.pop()) is counter:
            return True
        if top.op is not None and top not in seen:
            seen.add(top)
            stack += top.op.operands
    return False


def _stores(loop: Op) -> list[Access]:
    return [access for access in loop.find(Access) if access.effects & Effects.WRITE]


def _is_reduction(loop: Loop, stores: Iterable[Access]) -> bool:
    """Whether all its iterations store to the same elements."""
    counter = loop.induction_variables[0]
    return not any(_depends_on(index, counter) for store in stores for index in (store.buffer, *store.subscripts()[1]))


def _is_cascade(loop: Loop) -> bool:
    """Whether it hands a value from stage to stage, each of which has one element of an array as its state."""
    accesses, written = loop.find(Access), {store.buffer for store in _stores(loop)}
    states = {(a.buffer, a.subscripts()[0], *a.subscripts()[1]) for a in accesses if a.buffer in written}
    return bool(loop.results) and len(states) == len(written) and all(loop.induction_variables[0] in s for s in states)


def is_tiny_reduction(loop: Loop, indexing: Indexing) -> bool:
    """Whether `loop` and all loops in it are short reductions or cascades, and not just part of a long one."""
    copies, loops = 1, []
    for inner in (op for op in loop.walk() if isinstance(op, Loop)):
        loops.append(inner)
        if (copies := copies * (_tiny_trips(inner, indexing) or MOST_COPIES + 1)) > MOST_COPIES or len(loops) > 8:
            return False
    stores = _stores(loop)
    for outer in islice(loop.ancestors(), 8):
        if not isinstance(outer, Loop) or len(outer.body.without_terminator()) > 1 or not _is_reduction(outer, stores):
            break
        copies *= _tiny_trips(outer, indexing) or MOST_COPIES + 1
    return copies <= MOST_COPIES and all(_is_reduction(inner, stores) or _is_cascade(inner) for inner in loops)
