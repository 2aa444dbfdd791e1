"""Fusing a producer nest into a consumer by copying, to each iteration there, the slice of it that is needed."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from loopwright.analysis.linear import Linear
from loopwright.analysis.slices import LegalSlice, Slice
from loopwright.analysis.windows import to_affine
from loopwright.dialects import affine
from loopwright.dialects.affine.operands import Inputs, join
from loopwright.ir.core import Op, Value
from loopwright.ir.interfaces import Bound
from loopwright.transforms.loops.common import run_once


def insert_slice(proof: LegalSlice) -> list[Op]:
    """Insert the copy, and erase the producer unless it is kept. Returns the new ops.

    The proof takes the two nests to be neighbours: the caller makes them meet.
    """
    plan = proof.slice
    body = plan.loops[-1].body
    old_start = body.first
    values: dict[Value, Value] = {}
    body.insert(plan.producer.clone(values), old_start)
    for loop, window in plan.windows.items():
        copy = values[loop.induction_variable].block.parent_op
        assert isinstance(copy, affine.For)
        lower, upper = _bound(window.start, plan), _bound(window.start + window.size, plan)
        if loop in plan.clipped:
            copy.lower, copy.upper = join([lower, copy.lower]), join([upper, copy.upper])
        else:
            copy.lower, copy.upper = lower, upper
            if window.size == 1:
                run_once(copy)
    if not proof.keep_producer:
        plan.producer.erase()
    return list(takewhile(lambda op: op is not old_start, body))


def remove_slice(ops: Sequence[Op]) -> None:
    """Undo `insert_slice`, if that kept the producer."""
    used = dict.fromkeys(operand for top in ops for op in top.walk() for operand in op.operands)
    for op in reversed(ops):
        op.erase()
    for value in used:
        if value.op is not None and value.constant is not None and not value.users:  # it stood for a counter
            value.op.erase()


def _bound(expression: Linear, plan: Slice) -> Bound:
    inputs = Inputs()
    return inputs.bound([to_affine(expression, plan.operands, inputs)])
