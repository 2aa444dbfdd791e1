"""Unrolling a short loop over stages, as of an FFT, whose strides double or halve: each copy is then affine."""

from __future__ import annotations

from itertools import islice

from loopwright.analysis.indexing import Indexing
from loopwright.analysis.linear import variable
from loopwright.analysis.trips import trip_count
from loopwright.dialects import affine, scf
from loopwright.ir.core import Op, Value
from loopwright.ir.interfaces import Access, Loop
from loopwright.ir.remarks import Remarks
from loopwright.ir.rules import RuleSet

MOST_STAGES = 24
LARGEST_STAGE = 150  # ops


def unroll_stages(function: Op, remarks: Remarks) -> None:
    unrolled = False
    for loop in [op for op in function.walk_post() if isinstance(op, (affine.For, scf.For))]:
        ops = list(islice(loop.walk(), LARGEST_STAGE + 1))
        nested = len(ops) <= LARGEST_STAGE and any(isinstance(op, Loop) for op in ops[1:])
        if nested and _steers(_strides(loop, ops), ops) and 1 < (count := trip_count(loop) or 0) <= MOST_STAGES:
            from loopwright.transforms.loops.unroll import unroll_fully

            if unroll_fully(loop, Remarks()):
                remarks.passed("unroll", loop, "each stage has constant strides", copies=count)
                unrolled = True
    if unrolled:
        from loopwright.transforms.simplify.greedy import apply_rules

        apply_rules(function, RuleSet())


def _strides(loop: affine.For | scf.For, ops: list[Op]) -> set[Value]:
    """The values that would be constants in each copy of the body, and are not linear in the counter."""
    inside = set(ops)
    indexing = Indexing(lambda value: (value.op or value.block.parent_op) in inside)
    indexing.define(loop.induction_variable, variable("stage"))
    following = dict(zip(loop.carried, loop.body.terminator.operands))
    carried = {value for value, start in zip(loop.carried, loop.initial_values) if start.constant is not None}
    while True:
        known = {loop.induction_variable, *carried}
        for op in ops[1:]:
            if op.operands and not op.regions and all(v in known or v.constant is not None for v in op.operands):
                known.update(op.results)
        if all(following[value] in known for value in carried):
            return {value for value in known if indexing.value(value) is None}
        carried = {value for value in carried if following[value] in known}


def _steers(values: set[Value], ops: list[Op]) -> bool:
    """Whether one of the values goes into the bounds of an inner loop or into a subscript."""
    for op in ops[1:] if values else ():
        if isinstance(op, Loop):
            used = [operand for operand in op.operands if operand not in op.initial_values]
        else:
            used = list(op.subscripts()[1] if isinstance(op, Access) else op.operands)
        if not values.isdisjoint(used):
            if isinstance(op, (Loop, Access)):
                return True
            values = values | {*op.results}
    return False
