"""The code for `func`."""

from __future__ import annotations

from loopwright.dialects import func
from loopwright.execution.native.codegen.code import Reg
from loopwright.execution.native.codegen.emitter import Emitter, Parts, emits
from loopwright.execution.native.codegen.values import all_kinds
from loopwright.ir.attributes import SymbolRefAttr
from loopwright.ir.core import Op


def _referenced(e: Emitter, op: Op, key: str) -> tuple[Reg, bool]:
    reference = op.attrs[key]
    assert isinstance(reference, SymbolRefAttr)
    function = e.unit.symbols.lookup(op, reference)
    assert isinstance(function, func.Func)
    return e.unit.function(function)


@emits("func.call")
def call(e: Emitter, op: Op) -> Parts:
    callee, may_fail = _referenced(e, op, "callee")
    return e.call(callee.name, e.each(op.operands), all_kinds(result.type for result in op.results), may_fail)


@emits("func.constant")
def address(e: Emitter, op: Op) -> Reg:
    return _referenced(e, op, "value")[0]


@emits("func.call_indirect")
def call_indirect(e: Emitter, op: Op) -> Parts:
    callee, *arguments = e.each(op.operands)
    return e.call(callee.name, arguments, all_kinds(result.type for result in op.results))
