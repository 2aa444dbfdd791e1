"""Making affine loops count from 0 in steps of 1. Iterations keep their order."""

from __future__ import annotations

from loopwright.analysis.verdicts import Legal, Unknown, Verdict
from loopwright.dialects import affine
from loopwright.dialects.affine.composition import compose, simplified
from loopwright.dialects.affine.operands import Inputs
from loopwright.ir.affine import AffineMap, Dim
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.interfaces import Bound

_ZERO: Bound = AffineMap.constant(0), ()


def is_normalized(loop: affine.For | affine.Parallel) -> bool:
    ranges = map(loop.bounds, range(len(loop.induction_variables)))
    return all(lower[0].single_constant == 0 and step == 1 for lower, _, step in ranges)


def normalize(loop: affine.For | affine.Parallel) -> Verdict:
    """Compute the old counters from new ones at the start of the body; or say why not and change nothing."""
    ranges = [loop.bounds(dimension) for dimension in range(len(loop.induction_variables))]
    if any(len(lower[0].results) != 1 for lower, _, _ in ranges):
        return Unknown(loop, "starts at a maximum, which no affine map can subtract from its upper bound")
    counts = [_trip_counts(*limits) for limits in ranges]
    build = Builder(loop.body, loop.body.first, loop.loc)
    for counter, (lower, _, step) in zip(loop.induction_variables, ranges):
        old = _old_counter(counter, lower, step)
        users = list(counter.users)
        value = affine.Apply.build(build, *(simplified(old) if isinstance(loop, affine.For) else old)).result
        for user in users:
            user.set_operands([value if operand is counter else operand for operand in user.operands])
    if isinstance(loop, affine.For):
        loop.lower, loop.upper, loop.step = _ZERO, counts[0], 1
    else:
        loop.set_dimensions([_ZERO] * len(counts), counts, [1] * len(counts))
    return Legal()


def _trip_counts(lower: Bound, upper: Bound, step: int) -> Bound:
    inputs = Inputs()
    ends, (start,) = inputs.results(compose(upper)), inputs.results(compose(lower))
    map, operands = simplified(inputs.bound([end - start for end in ends]))
    return map.with_results(extent.ceildiv(step) for extent in map.results), operands


def _old_counter(counter: Value, lower: Bound, step: int) -> Bound:
    map, operands = lower
    result = map.results[0] + Dim(map.dims) * step
    return AffineMap(map.dims + 1, map.symbols, [result]), [*operands[: map.dims], counter, *operands[map.dims :]]
