"""The code for `cf`."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects import cf
from loopwright.execution.native.codegen.emitter import Emitter, emits
from loopwright.ir.interfaces import Branch


@emits(cf.Assert)
def check(e: Emitter, op: cf.Assert) -> None:
    e.fail_if(e.code.binary("xor", e.one(op.arg), 1), f"assertion failed: {op.msg}", op)


def _edges(e: Emitter, op: Branch, labels: Sequence[str]) -> None:
    """Each edge has a block of its own, as two may pass different values to one successor."""
    for position, label in enumerate(labels):
        e.code.start(label)
        e.joins[op.successors[position]].jump(e.each(op.successor_operands(position)))


@emits(cf.Branch)
def jump(e: Emitter, op: cf.Branch) -> None:
    e.joins[op.dest].jump(e.each(op.operands))


@emits(cf.CondBranch)
def branch(e: Emitter, op: cf.CondBranch) -> None:
    _edges(e, op, e.code.fork(e.one(op.condition)))


@emits(cf.Switch)
def switch(e: Emitter, op: cf.Switch) -> None:
    _edges(e, op, e.code.switch(e.one(op.flag), op.cases))
