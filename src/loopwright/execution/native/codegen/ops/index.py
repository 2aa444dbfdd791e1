"""The code for `index`, whose ops are those of `arith` on 64 bits."""

from __future__ import annotations

import loopwright.execution.native.codegen.ops.arith  # noqa: F401 (it has the constants and casts)
from loopwright.dialects import index
from loopwright.execution.native.codegen.code import LONG, Reg, long
from loopwright.execution.native.codegen.emitter import Emitter, emits
from loopwright.execution.native.codegen.scalars import NAMES, compute
from loopwright.ir.core import Op
from loopwright.ir.types import INDEX

_TWINS = {name.replace("arith", "index")[:-1]: name for name in NAMES if name.startswith("arith") and name[-1] == "i"}


@emits(*_TWINS)
def binary(e: Emitter, op: Op) -> Reg:
    return compute(e.code, _TWINS[op.name], INDEX, e.each(op.operands))


@emits(index.Cmp)
def compare(e: Emitter, op: index.Cmp) -> Reg:
    return e.code.compare(op.pred, *e.each(op.operands))


@emits(index.SizeOf)
def size_of(e: Emitter, op: index.SizeOf) -> Reg:
    return long(LONG.width)
