"""How often a loop runs."""

from __future__ import annotations

from math import gcd

from loopwright.analysis.ranges import Ranges
from loopwright.dialects import affine, scf
from loopwright.dialects.affine.composition import simplified
from loopwright.dialects.affine.operands import Inputs
from loopwright.dialects.scf.bodies import count_trips
from loopwright.ir.affine import Const, IntegerSet
from loopwright.ir.core import Value
from loopwright.ir.interfaces import Bound, Loop
from loopwright.ir.types import INDEX


def _is_affine(loop: Loop) -> bool:
    return "unsignedCmp" not in loop.attrs and all(counter.type is INDEX for counter in loop.induction_variables)


def _extents(loop: Loop, dimension: int = 0, step: int = 1, less: int = 0) -> Bound:
    """`(upper - lower) ceildiv step - less` for each pair of bounds. The least of them counts."""
    inputs, (lower, upper, _) = Inputs(), loop.bounds(dimension)
    lowers, uppers = inputs.results(lower), inputs.results(upper)
    return simplified(inputs.bound((end - start).ceildiv(step) - less for end in uppers for start in lowers))


def trip_count(loop: Loop, dimension: int = 0) -> int | None:
    """The number of iterations, if it is a constant."""
    if isinstance(loop, scf.Parallel | scf.Forall):
        plain = count_trips(*loop.ranges[dimension])
    else:
        plain = loop.trip_count if isinstance(loop, scf.For | affine.For) else None
    step = loop.bounds(dimension)[2]
    if plain is not None or not _is_affine(loop) or not isinstance(step, int) or step <= 0:
        return plain
    counts = _extents(loop, dimension, step)[0].results
    known = [count.value for count in counts if isinstance(count, Const)]
    return max(min(known), 0) if known and (len(known) == len(counts) or min(known) <= 0) else None


def trip_multiple(loop: Loop) -> int:
    """The largest number that is known to divide the trip count; 0 if the loop never runs."""
    if (count := trip_count(loop)) is not None:
        return count
    step = loop.bounds()[2]
    if not _is_affine(loop) or not isinstance(step, int) or step <= 0:
        return 1
    return gcd(*(count.divisor for count in _extents(loop, step=step)[0].results))


def runs_at_least_once(loop: Loop) -> bool:
    return all(_spans(loop, dimension, 1) for dimension in range(len(loop.induction_variables)))


def is_never_negative(loop: Loop) -> bool:
    """Whether the upper bound is known not to be below the lower one."""
    return _spans(loop, 0, 0)


def _spans(loop: Loop, dimension: int, least: int) -> bool:
    if trip_count(loop, dimension):
        return True
    if not _is_affine(loop):
        return False
    ranges, (lower, upper, _) = Ranges(loop), loop.bounds(dimension)
    starts, ends = ranges.results(lower), ranges.results(upper)
    return all(ranges.is_non_negative(end - start - least) for end in ends for start in starts)


def entry_condition(loop: affine.For) -> tuple[IntegerSet, list[Value]]:
    """When the loop runs at least once."""
    map, operands = _extents(loop, less=1)
    return IntegerSet(map.dims, map.symbols, map.results, [False] * len(map.results)), list(operands)
