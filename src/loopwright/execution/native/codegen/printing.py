"""`vector.print`, as calls of the helpers that mlir-runner's programs are linked with."""

from __future__ import annotations

from math import prod

from loopwright.dialects import vector
from loopwright.execution.native.codegen.code import INT, LONG, Assembly, Code, Kind, Reg
from loopwright.execution.native.codegen.emitter import Emitter
from loopwright.execution.native.codegen.narrow import widen
from loopwright.execution.native.codegen.values import all_kinds
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.types import F32, F64, I64, FloatType, FunctionType, IndexType, IntegerType, Type, VectorType

_PUNCTUATION = {"newline": "printNewline", "comma": "printComma", "open": "printOpen", "close": "printClose"}
C_FORMATS = {
    "printF32": "%g",
    "printF64": "%g",
    "printI64": "%lld",
    "printU64": "%llu",
    "printString": "%s",
    "printNewline": "\n",
    "printComma": ", ",
    "printOpen": "( ",
    "printClose": " )",
}
"""What `printf` needs to do the work of each helper."""


def define_with_printf(assembly: Assembly, helper: str, type: FunctionType) -> None:
    """A helper for an object file. It is weak, so that the C program may have its own."""
    code = Code(assembly)
    parameters = [code.fresh(kind) for kind in all_kinds(type.inputs)]
    promoted = [code.cast("fpext", value, Kind("double")) if value.kind.is_float else value for value in parameters]
    assembly.declarations["printf"] = "declare i32 @printf(ptr, ...)"
    code.invoke(INT, "(ptr, ...) @printf", [assembly.string(C_FORMATS[helper]), *promoted])
    code.define(helper, code.give_back(()), parameters, "weak")


def print_op(e: Emitter, op: vector.Print) -> None:
    def call(helper: str, type: Type | None = None, *argument: Reg) -> None:
        stub = e.unit.external(helper, FunctionType([type] if type else [], []), op.loc)
        e.call(f"@{stub}", argument, ())

    def print_scalar(value: Reg, type: Type) -> None:
        if isinstance(type, FloatType) and type.width <= 64:
            call("printF64" if type is F64 else "printF32", F64 if type is F64 else F32, widen(e.code, value, type))
        elif isinstance(type, (IntegerType, IndexType)) and type.width <= 64:
            is_signed = isinstance(type, IntegerType) and type.signedness != "u" and type.width > 1
            call("printI64" if is_signed else "printU64", I64, e.code.resize(value, 64, is_signed))
        else:
            raise ExecutionError(f"a value of type {type} cannot be printed")

    if op.string_literal is not None:
        call("printString", I64, e.code.cast("ptrtoint", e.unit.assembly.string(op.string_literal), LONG))
        return
    if op.source and isinstance(type := op.source.type, VectorType):
        shape = type.shape or (1,)
        spans = [prod(shape[dimension:]) for dimension in range(len(shape))]
        for lane in range(type.size):
            opened, closed = (sum(position % span == 0 for span in spans) for position in (lane, lane + 1))
            for helper in ["printComma"] * (lane > 0) + ["printOpen"] * opened:
                call(helper)
            print_scalar(e.code.extract(e.one(op.source), lane), type.element)
            for _ in range(closed):
                call("printClose")
    elif op.source:
        print_scalar(e.one(op.source), op.source.type)
    if op.punctuation in _PUNCTUATION:
        call(_PUNCTUATION[op.punctuation])
