"""Canonicalization of calls."""

from __future__ import annotations

from loopwright.dialects.func.calls import Call, CallIndirect, Constant
from loopwright.ir.builder import Builder
from loopwright.ir.rules import canonical


@canonical.rule(CallIndirect)
def call_known_function(op: CallIndirect, build: Builder) -> bool | None:
    """call_indirect(constant @f) -> call @f"""
    constant = op.callee.op
    if not isinstance(constant, Constant):
        return None
    types = [result.type for result in op.results]
    build.replace(op, build.op(Call, callee=constant.value, arguments=op.callee_operands, outputs=types).results)
    return True
