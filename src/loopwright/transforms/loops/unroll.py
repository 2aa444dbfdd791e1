"""Unrolling an `affine.for` or an `scf.for`. Iterations keep their order, so there is nothing to ask the oracle."""

from __future__ import annotations

from loopwright.analysis import trips
from loopwright.dialects import affine, arith, scf
from loopwright.dialects.affine.composition import simplified
from loopwright.dialects.affine.operands import Inputs, join
from loopwright.ir.affine import AffineMap, Dim
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.remarks import Remarks
from loopwright.ir.types import INDEX
from loopwright.transforms.loops import counters
from loopwright.transforms.loops.common import Counted, continue_in_copy, copy_ops, promote, require_room, run_once

_SEVERAL_BOUNDS = "a bound is a minimum or maximum, so the copies would have no affine start"


def unroll_fully(loop: Counted, remarks: Remarks) -> bool:
    """Replace a loop with a constant trip count by that many copies of its body."""
    count = trips.trip_count(loop)
    if count is None or len(loop.bounds()[0][0].results) != 1:
        remarks.missed("unroll", loop, "its trip count is not a constant" if count is None else _SEVERAL_BOUNDS)
        return False
    if count == 0 or (count > 1 and loop.body.first is loop.body.last):
        remarks.missed("unroll", loop, "it has nothing to repeat")
        return True
    require_room(loop, count)
    remarks.passed("unroll", loop, "in full", copies=count)
    _repeat_body(loop, count)
    run_once(loop)
    return True


def unroll(loop: Counted, factor: int, remarks: Remarks) -> bool:
    """Run `factor` iterations in each, and those left over in a second loop. False if the loop cannot be unrolled."""
    count = trips.trip_count(loop)
    if count == factor:
        return unroll_fully(loop, remarks)
    if factor == 1 or loop.body.first is loop.body.last:
        remarks.missed("unroll", loop, "it has nothing to repeat")
        return True
    if count is not None and count < factor and isinstance(loop, affine.For):
        remarks.missed("unroll", loop, "it has fewer iterations than the factor", iterations=count, factor=factor)
        return False
    require_room(loop, factor)
    if reason := split_remainder(loop, factor):
        remarks.missed("unroll", loop, reason, factor=factor)
        return False
    remarks.passed("unroll", loop, "the copies run in the old order", factor=factor)
    _repeat_body(loop, factor)
    widen_step(loop, factor)
    promote(loop)
    return True


def split_remainder(loop: Counted, factor: int) -> str | None:
    """Leave the loop with whole groups of `factor` iterations, and run the others after it.

    Returns why that cannot be done, if so. Afterwards `widen_step` is safe.
    """
    if isinstance(loop, scf.For):
        return _split_scf(loop, factor)
    if loop.step * factor >= 1 << INDEX.width - 1:
        return "the new step would not fit in an index"
    if trips.trip_multiple(loop) % factor == 0:
        return None
    if len(loop.lower_bound_map.results) != 1 or len(loop.upper_bound_map.results) != 1:
        return _SEVERAL_BOUNDS
    inputs = Inputs()
    (lower,), (upper,) = inputs.results(loop.lower), inputs.results(loop.upper)
    split = simplified(inputs.bound([lower + (upper - lower).ceildiv(loop.step) // factor * (factor * loop.step)]))
    rest = continue_in_copy(loop)
    # If the upper bound is below the lower one, so is `split`, and maybe below the upper bound too.
    rest.lower = split if trips.is_never_negative(loop) else simplified(join([split, loop.lower]))
    loop.upper = split
    promote(rest)
    return None


def _split_scf(loop: scf.For, factor: int) -> str | None:
    build, type = Builder.before(loop), loop.step.type
    start, step = counters.constant_of(loop.lower_bound, loop), counters.constant_of(loop.step, loop)
    if not (counters.fits(step * factor, loop) if step is not None else type is INDEX):
        return "the new step might not fit in the counter's type"
    count = trips.trip_count(loop)
    if count is not None and count % factor == 0:
        return None
    if count is not None and start is not None and step is not None:
        split = build.constant(start + (count - count % factor) * step, type)
    else:
        split = counters.last_multiple(build, loop, _times(build, loop, factor))
    rest = continue_in_copy(loop)
    loop.upper_bound = rest.lower_bound = split
    promote(rest)
    return None


def _times(build: Builder, loop: scf.For, factor: int) -> Value:
    """A multiple of the step."""
    if (step := loop.step.constant) is not None:
        return build.constant(step * factor, loop.step.type)
    return build.value(arith.MulI, loop.step, build.constant(factor, loop.step.type))


def widen_step(loop: Counted, factor: int) -> None:
    if isinstance(loop, affine.For):
        loop.step *= factor
    else:
        build = Builder.before(loop)
        build.constant(factor, loop.step.type)  # mlir-opt leaves this behind, and lit tests look for it
        loop.step = _times(build, loop, factor)


def later_counter(build: Builder, loop: Counted, iterations: int) -> Value:
    """What the induction variable will be some iterations on."""
    counter = loop.induction_variable
    if isinstance(loop, affine.For):
        return affine.Apply.build(build, AffineMap(1, 0, [Dim(0) + iterations * loop.step]), [counter]).result
    return build.value(arith.AddI, counter, _times(build, loop, iterations))


def _repeat_body(loop: Counted, factor: int) -> None:
    """Make each iteration do the work of the next `factor - 1` too."""
    counter, carried, end = loop.induction_variable, loop.carried, loop.body.terminator
    ops, is_counter_used = loop.body.without_terminator(), bool(counter.users)
    build, yielded = Builder(loop.body, end, loop.loc), end.operands
    for copy in range(1, factor):
        mapping = dict(zip(carried, yielded))
        if is_counter_used:
            mapping[counter] = later_counter(build, loop, copy)
        copy_ops(build, ops, mapping)
        yielded = [mapping.get(value, value) for value in end.operands]
    end.set_operands(yielded)
