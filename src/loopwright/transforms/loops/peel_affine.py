"""Splitting the first iteration, or a last partial one, off an `affine.for`."""

from __future__ import annotations

from loopwright.analysis import trips
from loopwright.analysis.verdicts import Unknown
from loopwright.dialects import affine
from loopwright.dialects.affine.composition import simplified
from loopwright.dialects.affine.operands import Inputs, join
from loopwright.ir.interfaces import Bound
from loopwright.transforms.loops.common import continue_in_copy


def peel_affine(loop: affine.For, *, front: bool) -> affine.For | Unknown:
    """Cut the loop in two and return the second part, or say why not and change nothing."""
    inputs = Inputs()
    lowers, uppers = inputs.results(loop.lower), inputs.results(loop.upper)
    if len(lowers) > 1 or (len(uppers) > 1 and not front):
        return Unknown(loop, "has a bound that is a minimum or maximum, so the cut has no affine place")
    if front:
        if loop.trip_count in (0, 1):
            return Unknown(loop, "has no second iteration")
        return _cut(loop, inputs.bound([lowers[0] + loop.step]))
    left_over = (uppers[0] - lowers[0]) % loop.step
    if simplified(inputs.bound([left_over]))[0].single_constant == 0:
        return Unknown(loop, "has a step that divides its range, so no iteration is partial")
    return _cut(loop, inputs.bound([uppers[0] - left_over]))


def _cut(loop: affine.For, place: Bound) -> affine.For:
    """Where the loop may be empty, `place` may lie outside its bounds, so both parts keep those too."""
    is_inside = trips.runs_at_least_once(loop)
    rest = continue_in_copy(loop)
    rest.lower = simplified(place if is_inside else join([place, loop.lower]))
    loop.upper = simplified(place if is_inside else join([place, loop.upper]))
    return rest
