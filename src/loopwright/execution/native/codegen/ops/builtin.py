"""The code for `builtin`."""

from __future__ import annotations

from loopwright.execution.native.codegen.emitter import Emitter, Parts, emits
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import ExecutionError


@emits("builtin.unrealized_conversion_cast")
def unrealized_cast(e: Emitter, op: Op) -> Parts:
    if [operand.type for operand in op.operands] != [result.type for result in op.results]:
        raise ExecutionError(f"'{op.name}' has no meaning between different types")
    return e.each(op.operands)
