"""Turning perfectly nested loops with independent bounds into one. Iterations keep their order."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from math import prod
from operator import mul

from loopwright.analysis import trips
from loopwright.analysis.verdicts import describe
from loopwright.dialects import affine, arith, scf
from loopwright.dialects.affine.operands import Inputs
from loopwright.dialects.scf.bodies import types_of
from loopwright.ir.affine import AffineMap, Const, Dim, Sym
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.interfaces import Bound
from loopwright.ir.remarks import Remarks
from loopwright.transforms.loops import counters
from loopwright.transforms.loops.common import Counted, control_operands, move_under, perfect_nest

LONGEST_BAND = 32
_PRODUCT, _REMAINDER, _QUOTIENT = (AffineMap(1, 1, [e]) for e in (Dim(0) * Sym(0), Dim(0) % Sym(0), Dim(0) // Sym(0)))
_AT_LEAST_ZERO = AffineMap(0, 1, [Sym(0), Const(0)])
_SYMBOL = AffineMap(0, 1, [Sym(0)])


def coalesce(loop: Counted, remarks: Remarks) -> bool:
    """Coalesce the longest bands of the perfect nest at `loop`, from the inside out. False if there is none."""
    nest: Sequence[Counted] = perfect_nest(loop)
    if len(nest) == 1:
        remarks.missed("coalesce", loop, "no loop of its kind is alone in its body")
    changed, end = False, len(nest)
    while end > 1:
        start = end - 1
        while start > 0 and not (reason := _obstacle(nest[start - 1 : end])):
            start -= 1
        if start > 0:
            remarks.missed("coalesce", nest[start - 1], reason)
        if end - start > 1:
            remarks.passed(
                "coalesce", nest[start], "the inner bounds do not depend on the outer counters", loops=end - start
            )
            _coalesce_band(nest[start:end])
            changed = True
        end = start
    return changed


def _obstacle(band: Sequence[Counted]) -> str | None:
    """Why the first loop cannot join the others."""
    outer, inner = band[:2]
    if len(band) > LONGEST_BAND:
        return f"at most {LONGEST_BAND} loops are coalesced into one"
    if not _hands_values_through(outer, inner):
        return f"its carried values do not pass straight through {describe(inner)}"
    for loop in band[1:]:
        if any(value.block is outer.body for value in control_operands(loop)):
            return f"the bounds of {describe(loop)} depend on it"
    counts = [trips.trip_count(loop) for loop in band]
    if 0 in counts:
        return "the nest is empty"
    total = prod(count or 1 for count in counts)
    if isinstance(outer, affine.For):
        if any(len(loop.bounds()[0][0].results) != 1 for loop in band):
            return "a lower bound is a maximum"
        if len(outer.upper_bound_map.results) > 1 and not all(map(affine.is_valid_symbol, control_operands(outer))):
            return "its extent is a minimum over outer counters, which no map can take as an operand"
        if not all(affine.is_valid_symbol(value) for loop in band[1:] for value in control_operands(loop)):
            return "an inner extent is not an affine symbol, so no map can divide by it"
        return None if total < 1 << 63 else "the number of iterations does not fit in an index"
    loops = [loop for loop in band if isinstance(loop, scf.For)]
    if any(loop.step.type is not outer.step.type for loop in loops):
        return "the counters have different types"
    if not counters.fits(total, outer) or (None in counts and not all(map(counters.is_plain, loops))):
        return "the number of iterations might not fit in the counter's type"
    if None in counts and not all(map(_is_symbolic, loops)):
        return "a bound is an affine dimension, so no map can divide by the extents"
    return None


def _is_symbolic(loop: scf.For) -> bool:
    return counters.is_plain(loop) and all(
        affine.is_valid_symbol(v) or not affine.is_valid_dim(v) for v in control_operands(loop)
    )


def _hands_values_through(outer: Counted, inner: Counted) -> bool:
    if not outer.results:
        return inner.body.terminator.operands == list(inner.carried)
    return (
        list(inner.initial_values) == list(outer.carried)
        and outer.body.terminator.operands == inner.results
        and all(value.users == {inner: 1} for value in outer.carried)
    )


def _coalesce_band(band: Sequence[Counted]) -> None:
    outer = band[0]
    for loop in band:  # the counters get their new values last, so that they may be computed from the outer one
        loop.induction_variable.replace_uses(loop.body.add_arg(loop.induction_variable.type))
    if isinstance(outer, affine.For):
        values = _recount_affine([loop for loop in band if isinstance(loop, affine.For)])
    else:
        values = _recount_scf([loop for loop in band if isinstance(loop, scf.For)])
    for loop, value in zip(band, values):
        loop.body.args[-1].replace_uses(value)
        loop.body.erase_args([len(loop.body.args) - 1])
    for loop in band[1:]:
        build = Builder.before(loop)
        build.replace(loop, build.inline(loop.body, [loop.induction_variable, *loop.initial_values]))


def _doubtful(band: Sequence[Counted]) -> list[int]:
    """The loops to test for emptiness: if two extents are negative, their product is not. One alone does no harm."""
    return [position for position, loop in enumerate(band) if not trips.is_never_negative(loop)][1:]


def _recount_affine(band: Sequence[affine.For]) -> list[Value]:
    """Make the first loop count all iterations. Returns the old induction variables, computed from its own."""
    outer, build = band[0], Builder.before(band[0])
    doubtful, lowers = _doubtful(band), [loop.lower for loop in band]
    extents, total = [], None
    for position, loop in enumerate(band):
        map, operands = _iterations(loop)
        extent = (affine.Apply if len(map.results) == 1 else affine.Min).build(build, map, operands).result
        if position in doubtful:
            extent = affine.Max.build(build, _AT_LEAST_ZERO, [extent]).result
        extents.append(extent)
        total = affine.Apply.build(build, _PRODUCT, [total, extent]).result if total else extent
    assert total is not None

    build, rest, digits = build.at(outer.body, outer.body.first), outer.induction_variable, []
    for extent in reversed(extents[1:]):
        digits.append(affine.Apply.build(build, _REMAINDER, [rest, extent]).result)
        rest = affine.Apply.build(build, _QUOTIENT, [rest, extent]).result
    digits = [rest, *reversed(digits)]
    values = [_rescaled(build, digit, lower, loop.step) for digit, lower, loop in zip(digits, lowers, band)]
    outer.lower, outer.step = (AffineMap.constant(0), ()), 1
    outer.upper = _SYMBOL if affine.is_valid_symbol(total) else AffineMap.identity(1), [total]
    return values


def _iterations(loop: affine.For) -> Bound:
    inputs = Inputs()
    uppers, (lower,) = inputs.results(loop.upper), inputs.results(loop.lower)
    return inputs.bound([(upper - lower).ceildiv(loop.step) for upper in uppers])


def _rescaled(build: Builder, digit: Value, lower: Bound, step: Value | int) -> Value:
    """`lower + digit * step`"""
    inputs = Inputs()
    position, (start,) = inputs.dim(digit), inputs.results(lower)
    value = position * (step if isinstance(step, int) else inputs.symbol(step)) + start
    return digit if value is position else affine.Apply.build(build, *inputs.bound([value])).result


def _recount_scf(band: Sequence[scf.For]) -> list[Value]:
    outer, build = band[0], Builder.before(band[0])
    if doubtful := [band[position] for position in _doubtful(band)]:
        tests = [counters.is_below(build, loop, loop.lower_bound, loop.upper_bound) for loop in doubtful]
        all_run = reduce(lambda lhs, rhs: build.value(arith.AndI, lhs, rhs), tests)
        move_under(scf.If.build(build, all_run, types_of(outer.results)), outer)
        build = Builder.before(outer)
    ranges = [_normalized(build, loop) for loop in band]
    extents, inside = [upper for _, upper, _ in ranges], build.at(outer.body, outer.body.first)
    if all(map(_is_symbolic, band)):
        inputs = Inputs()
        total = affine.composed_apply(
            build, *inputs.bound([reduce(mul, [inputs.symbol(extent) for extent in extents])])
        )
        basis = [extent if (extent.constant or 0) <= 0 else extent.constant for extent in extents]
        digits = affine.DelinearizeIndex.build(inside, outer.induction_variable, basis).results
        pairs = zip(digits[::-1], band[::-1])  # innermost first, as mlir-opt writes them
        values = [_rescaled(inside, digit, *_start_and_step(loop)) for digit, loop in pairs][::-1]
    else:
        total = reduce(lambda lhs, rhs: build.value(arith.MulI, lhs, rhs), extents)
        values = _split_counter(inside, outer.induction_variable, extents, band)
    outer.lower_bound, outer.upper_bound, outer.step = ranges[0][0], total, ranges[0][2]
    return values


def _start_and_step(loop: scf.For) -> tuple[Bound, Value | int]:
    lower, _, step = loop.bounds()
    start = loop.lower_bound.constant
    return lower if start is None else (AffineMap.constant(start), ()), step


def _normalized(build: Builder, loop: scf.For) -> tuple[Value, Value, Value]:
    """The range of the loop if it counted from 0 by 1."""
    if loop.lower_bound.constant == 0 and loop.step.constant == 1:
        return loop.lower_bound, loop.upper_bound, loop.step
    type, count = loop.step.type, trips.trip_count(loop)
    if count is not None:
        extent = build.constant(count, type)
    else:
        inputs = Inputs()
        lower, upper, step = map(inputs.symbol, loop.operands[:3])
        extent = affine.composed_apply(build, *inputs.bound([(upper - lower).ceildiv(step)]))
    return build.constant(0, type), extent, build.constant(1, type)


def _split_counter(build: Builder, rest: Value, extents: Sequence[Value], band: Sequence[scf.For]) -> list[Value]:
    values = []
    for extent, loop in zip(extents[::-1], band[::-1]):
        digit = rest
        if loop is not band[0]:
            digit, rest = build.value(arith.RemUI, rest, extent), build.value(arith.DivUI, rest, extent)
        values.append(build.value(arith.AddI, build.value(arith.MulI, digit, loop.step), loop.lower_bound))
    return values[::-1]
