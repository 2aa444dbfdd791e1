"""Splitting the first iteration, or a last partial one, off an `scf.for`."""

from __future__ import annotations

from loopwright.analysis import trips
from loopwright.analysis.indexing import Indexing
from loopwright.analysis.linear import number
from loopwright.analysis.ranges import Ranges
from loopwright.dialects import affine, arith, scf
from loopwright.dialects.scf.bodies import types_of
from loopwright.ir.affine import AffineMap, Dim, Sym
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.remarks import Remarks
from loopwright.transforms.loops import counters
from loopwright.transforms.loops.common import continue_in_copy
from loopwright.transforms.simplify.extremes import simplify_extreme

_LOWER, _UPPER, _STEP = Sym(0), Sym(1), Sym(2)
_LAST_START = AffineMap(0, 3, [_UPPER - (_UPPER - _LOWER) % _STEP])
_SECOND_START = AffineMap(0, 3, [_LOWER + _STEP])


def _is_affine(loop: scf.For) -> bool:
    """Whether a map can compute with the loop's range. It may divide only by a symbol."""
    return counters.is_plain(loop) and (affine.is_valid_symbol(loop.step) or not affine.is_valid_dim(loop.step))


def _constants(loop: scf.For) -> tuple[int, int, int] | None:
    lower, upper, step = (counters.constant_of(value, loop) for value in loop.operands[:3])
    return None if lower is None or upper is None or step is None else (lower, upper, step)


def has_whole_steps(loop: scf.For) -> bool:
    """Whether the step is known to divide the range."""
    if loop.step.constant == 1 or loop.trip_count == 0:
        return True
    if known := _constants(loop):
        return (known[1] - known[0]) % known[2] == 0
    if split := counters.ends_whole_steps(loop.upper_bound, loop.step):
        return loop.lower_bound.constant == 0 if split[1] is None else counters.is_same(split[1], loop.lower_bound)
    if not counters.is_plain(loop):
        return False
    lower, upper, step = map(Ranges().value, loop.operands[:3])
    return (upper - lower).divide(step) is not None or _is_multiple_if_nothing_wraps(loop)


def _is_multiple_if_nothing_wraps(loop: scf.For) -> bool:
    """Look through `arith` ops too. Should they wrap around, the loop is only left unpeeled."""
    product = loop.upper_bound.op
    if loop.lower_bound.constant == 0 and isinstance(product, arith.MulI) and loop.step in product.operands:
        return True
    indexing, step = Indexing(lambda value: False), loop.step.constant
    lower, upper = indexing.value(loop.lower_bound), indexing.value(loop.upper_bound)
    return bool(lower and upper and step and step > 0 and (upper - lower) % step == number(0))


def is_partial(loop: scf.For) -> bool:
    """Whether the loop is known to cover less than one step, as the remainder of an earlier peeling does."""
    if known := _constants(loop):
        return 0 < known[1] - known[0] < known[2]
    if split := counters.ends_whole_steps(loop.lower_bound, loop.step):
        end = split[0]
        return end is loop.upper_bound or (
            isinstance(end.op, arith.MaxSI | arith.MaxUI) and loop.upper_bound in end.op.operands
        )
    if not counters.is_plain(loop) or has_whole_steps(loop):
        return False
    ranges = Ranges()
    lower, upper, step = map(ranges.value, loop.operands[:3])
    ranges.assume(step - 1)
    return ranges.is_non_negative(step - (upper - lower) - 1)


def peel_last(loop: scf.For, remarks: Remarks) -> scf.For | None:
    """Leave the loop with the iterations that have a whole step before the bound. Returns a loop for the other one.

    In both, each `affine.min` and `affine.max` that this decides is simplified.
    """
    step = counters.constant_of(loop.step, loop)
    if step is not None and step <= 0:
        remarks.missed("peel", loop, "its step is not positive")
        return None
    if has_whole_steps(loop):
        remarks.missed("peel", loop, "its step divides its range, so no iteration is partial")
        return None
    remarks.passed("peel", loop, "the last, partial iteration")
    build, lower, upper = Builder.before(loop), loop.lower_bound, loop.upper_bound
    needs_guard = False
    if known := _constants(loop):
        split = build.constant(known[1] - (known[1] - known[0]) % known[2], upper.type)
    elif _is_affine(loop):
        split = affine.composed_apply(build, _LAST_START, loop.operands[:3])
        needs_guard = not trips.is_never_negative(loop)
    else:
        split = counters.last_multiple(build, loop, loop.step)
    partial = continue_in_copy(loop)
    loop.upper_bound = partial.lower_bound = split
    if counters.is_plain(loop):
        _simplify_extremes(loop, upper, is_whole=True)
        _simplify_extremes(partial, upper, is_whole=False)
    if needs_guard:
        _guard_body(partial, lower, upper)
    return partial


def peel_first(loop: scf.For, remarks: Remarks) -> scf.For | None:
    """Leave the loop with its first iteration. Returns a loop for the others."""
    count, step = trips.trip_count(loop), counters.constant_of(loop.step, loop)
    if (count is not None and count <= 1) or (step is not None and step <= 0):
        remarks.missed("peel", loop, "it has no second iteration")
        return None
    remarks.passed("peel", loop, "the first iteration")
    build, lower, upper = Builder.before(loop), loop.lower_bound, loop.upper_bound
    needs_guard = False
    if known := _constants(loop):
        split = build.constant(known[0] + known[2], upper.type)
    elif _is_affine(loop):
        split = affine.composed_apply(build, _SECOND_START, loop.operands[:3])
        needs_guard = not trips.runs_at_least_once(loop)
    else:
        extent = build.value(arith.SubI, counters.end_of(build, loop), lower)
        split = build.value(arith.AddI, lower, build.value(arith.MinUI, extent, loop.step))
    rest = continue_in_copy(loop)
    loop.upper_bound = rest.lower_bound = split
    if needs_guard:
        _guard_body(loop, lower, upper)
    return rest


def _simplify_extremes(loop: scf.For, upper: Value, is_whole: bool) -> None:
    """Use that `upper` is at least a step away from the counter, or else that it is less."""
    slack = _UPPER - Dim(0) - _STEP
    facts = (
        AffineMap(1, 3, [slack if is_whole else -slack - 1]),
        [loop.induction_variable, loop.lower_bound, upper, loop.step],
    )
    for op in loop.find(affine.Extreme):
        simplify_extreme(op, Builder.before(op), facts)


def _guard_body(loop: scf.For, lower: Value, upper: Value) -> None:
    """Skip the one peeled iteration if the original loop was empty, which its new bounds alone do not ensure."""
    end, ops = loop.body.terminator, loop.body.without_terminator()
    was_entered = counters.is_below(Builder.before(loop), loop, lower, upper)
    guard = scf.If.build(Builder.before(end), was_entered, types_of(loop.results))
    for op in ops:
        op.move_before(guard.then_block.terminator)
    guard.then_block.terminator.set_operands(end.operands)
    if guard.else_block is not None:
        guard.else_block.terminator.set_operands(loop.carried)
    end.set_operands(guard.results)
