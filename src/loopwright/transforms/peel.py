"""Splitting the first iteration, or a last partial one, off an `scf.for`."""

from __future__ import annotations

from loopwright.analysis import trips
from loopwright.dialects import affine, arith, scf
from loopwright.dialects.affine.composition import composed, folded_apply
from loopwright.dialects.affine.operands import Inputs
from loopwright.dialects.scf.bodies import types_of
from loopwright.ir.affine import AffineExpr, Const
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.remarks import Remarks
from loopwright.transforms import counters
from loopwright.transforms.extremes import simplify_extreme
from loopwright.transforms.loops import continue_in_copy


class _Range(Inputs):
    """The bounds and step of a loop as affine expressions."""

    def __init__(self, loop: scf.For) -> None:
        super().__init__()
        self.lower, self.upper, self.step = map(self.any, loop.operands[:3])
        self.left_over = (self.upper - self.lower) % self.step

    def is_zero(self, expression: AffineExpr) -> bool:
        return composed(self.bound([expression]))[0].results == (Const(0),)

    def value(self, build: Builder, expression: AffineExpr) -> Value:
        return folded_apply(build, self.bound([expression]))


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
    return _is_affine(loop) and (bounds := _Range(loop)).is_zero(bounds.left_over)


def is_partial(loop: scf.For) -> bool:
    """Whether the loop is known to cover less than one step, as the remainder of an earlier peeling does."""
    if known := _constants(loop):
        return 0 < known[1] - known[0] < known[2]
    if split := counters.ends_whole_steps(loop.lower_bound, loop.step):
        end = split[0]
        return end is loop.upper_bound or (isinstance(end.op, arith.MaxSI | arith.MaxUI) and loop.upper_bound in end.op.operands)
    if not _is_affine(loop) or has_whole_steps(loop):
        return False
    bounds = _Range(loop)
    return bounds.is_zero(bounds.upper - bounds.lower - bounds.left_over)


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
        bounds = _Range(loop)
        split, needs_guard = bounds.value(build, bounds.upper - bounds.left_over), not trips.is_never_negative(loop)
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
        bounds = _Range(loop)
        split, needs_guard = bounds.value(build, bounds.lower + bounds.step), not trips.runs_at_least_once(loop)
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
    inputs = Inputs()
    slack = inputs.any(upper) - inputs.dim(loop.induction_variable) - inputs.any(loop.step)
    facts = inputs.bound([slack if is_whole else -slack - 1])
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
