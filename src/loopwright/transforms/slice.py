"""Fusing a producer nest into a consumer by copying, to each iteration there, the slice of it that is needed."""

from __future__ import annotations

from itertools import takewhile

from loopwright.analysis.linear import Linear
from loopwright.analysis.slices import LegalSlice, Slice
from loopwright.analysis.windows import to_affine
from loopwright.dialects import affine
from loopwright.dialects.affine.operands import Inputs, join
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.interfaces import Bound
from loopwright.ir.traits import Traits


def insert_slice(proof: LegalSlice) -> list[Op]:
    """Insert the copy, and erase the producer unless it is kept. Returns the new ops, each after those it uses.

    The proof takes the two nests to be neighbours: the caller makes them meet.
    """
    plan = proof.slice
    body = plan.loops[-1].body
    old_start = body.first
    values: dict[Value, Value] = {}
    body.insert(plan.producer.clone(values), old_start)
    constants = []
    for loop, window in plan.windows.items():
        copy = values[loop.induction_variable].block.parent_op
        assert isinstance(copy, affine.For)
        lower, upper = _bound(window.start, plan), _bound(window.start + window.size, plan)
        if loop in plan.clipped:
            copy.lower, copy.upper = join([lower, copy.lower]), join([upper, copy.upper])
        elif window.size > 1:
            copy.lower, copy.upper = lower, upper
        else:
            constants += _run_once(copy, lower)
    if not proof.keep_producer:
        plan.producer.erase()
    return [*constants, *takewhile(lambda op: op is not old_start, body)]


def _bound(expression: Linear, plan: Slice) -> Bound:
    inputs = Inputs()
    return inputs.bound([to_affine(expression, plan.operands, inputs)])


def _run_once(loop: affine.For, bound: Bound) -> list[Op]:
    """Replace a loop by its body at one value of the counter. Returns the constant that this took, if any."""
    (map, operands), counter = bound, loop.induction_variable
    build, constants = Builder.before(loop), []
    if map.single_constant is not None and counter.users:
        entry = next(op for op in loop.ancestors() if op.traits & Traits.AFFINE_SCOPE).regions[0].entry
        counter = build.at(entry, entry.first).constant(map.single_constant)
        constants = [counter.op] if counter.op else []
    elif map.results == tuple(map.inputs):
        counter = operands[0]
    elif counter.users:
        counter = build.value(affine.Apply, map_operands=operands, map=map)
    build.inline(loop.body, [counter])
    loop.erase()
    return constants
