"""Simplifying the ops whose outcome follows from the loops around them."""

from __future__ import annotations

from loopwright.analysis.ranges import Ranges
from loopwright.analysis.trips import trip_count
from loopwright.dialects import affine, memref, scf
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.interfaces import Bound
from loopwright.ir.remarks import Remarks
from loopwright.ir.rules import RuleSet


def simplify_extreme(op: affine.Extreme, build: Builder, facts: Bound | None = None) -> bool:
    """Replace a minimum or maximum by the result that always wins, given that no result of `facts` is negative."""
    ranges = Ranges(op)
    if facts is not None:
        ranges.assume(*ranges.results(facts))
    needed = ranges.needed_results(op.bound, op.is_max)
    if len(needed) == 1:
        winner = op.map.with_results([op.map.results[needed[0]]])
        build.replace(op, [affine.composed_apply(build, winner, op.operands)])
    return len(needed) == 1


def in_loops(remarks: Remarks) -> RuleSet:
    """The rules of `scf-for-loop-canonicalization`."""
    rules = RuleSet()

    @rules.rule(affine.Extreme)
    def decide_extreme(op: affine.Extreme, build: Builder) -> bool:
        loops = [loop for loop in op.ancestors() if isinstance(loop, scf.For | scf.Parallel | scf.Forall)]
        if not loops or any(loop.induction_variables and trip_count(loop) == 0 for loop in loops):
            return False
        if changed := simplify_extreme(op, build):
            remarks.passed("simplify", loops[0], f"its range decides an {op.name}")
        return changed

    @rules.rule(memref.Dim)
    def measure_initial_buffer(op: memref.Dim, build: Builder) -> bool:
        if (initial := _unchanged_since(op.operands[0])) is not None:
            op.set_operand(0, initial)
        return initial is not None

    return rules


def _unchanged_since(value: Value) -> Value | None:
    """The initial value, for an argument or result of an `scf.for` that each iteration hands on as it is."""
    loop = value.op or value.block.parent_op
    if not isinstance(loop, scf.For):
        return None
    position = value.index if value.op else value.index - 1
    return loop.initial_values[position] if loop.body.terminator.operands[position] is loop.carried[position] else None
