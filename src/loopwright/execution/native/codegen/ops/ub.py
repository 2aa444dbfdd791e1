"""The code for `ub`."""

from __future__ import annotations

from loopwright.dialects import ub
from loopwright.execution.native.codegen.code import TRUE
from loopwright.execution.native.codegen.emitter import Emitter, Parts, emits
from loopwright.execution.native.codegen.values import kinds_of


@emits(ub.Poison)
def poison(e: Emitter, op: ub.Poison) -> Parts:
    return [kind.poison for kind in kinds_of(op.result.type)]


@emits(ub.Unreachable)
def unreachable(e: Emitter, op: ub.Unreachable) -> None:
    e.fail_if(TRUE, "reached 'ub.unreachable'", op)
    e.code.do("unreachable")
