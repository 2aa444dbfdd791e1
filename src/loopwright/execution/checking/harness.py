"""Prepares a module for a native run.

Externals on scalars may be called millions of times, so they get bodies instead of Python stand-ins. Each mixes
its name and arguments into a hash, adds that to a running checksum, and takes its results from it.
"""

from __future__ import annotations

from zlib import crc32

from loopwright.dialects import arith, builtin, func, memref
from loopwright.dialects.arith.base import width_of
from loopwright.execution.checking.interpreted import variables
from loopwright.execution.checking.standins import is_printer
from loopwright.ir.builder import Builder
from loopwright.ir.constraints import is_signless_or_index
from loopwright.ir.core import Block, Value
from loopwright.ir.types import I64, INDEX, FloatType, FunctionType, IntegerType, MemRefType, Type
from loopwright.syntax.parser import parse_module

ENTRY, TRACE = "loopwright_check_entry", "loopwright_check_trace"
_MULTIPLIER = 0x9E3779B97F4A7C15
_RESULT_RANGE = 61


def harness(function: func.Func, tolerant: bool) -> builtin.Module:
    """A copy of the function's module with `ENTRY`, which calls it and returns the variable globals as well."""
    assert isinstance(function.parent_op, builtin.Module)
    module = function.parent_op.clone()
    build = Builder(module.regions[0].entry)
    build.insert(parse_module(f'memref.global "private" @{TRACE} : memref<i64> = dense<0>').children()[0])
    for declaration in module.children():
        if isinstance(declaration, func.Func) and declaration.is_declaration and _takes_scalars(declaration):
            _define(declaration, tolerant)
    type, kept = function.function_type, variables(module)
    returned = [*type.results, *(op.type for op in kept)]
    body = func.Func.build(build, ENTRY, FunctionType(type.inputs, returned)).body.entry
    inside = build.at(body)
    call = inside.op(func.Call, callee=function.symbol_name, arguments=body.args, outputs=type.results)
    views = [inside.value(memref.GetGlobal, global_name=op.symbol_name, result=op.type) for op in kept]
    inside.op(func.Return, values=[*call.results, *views])
    return module


def _takes_scalars(function: func.Func) -> bool:
    types = (*function.function_type.inputs, *function.function_type.results)
    are_scalars = all(is_signless_or_index(type) or isinstance(type, FloatType) for type in types)
    return are_scalars and not is_printer(function.symbol_name or "")


def _define(function: func.Func, tolerant: bool) -> None:
    body = function.body.append(Block(function.function_type.inputs))
    build = Builder(body)
    state = build.constant(crc32((function.symbol_name or "").encode()), I64)
    for argument in body.args:
        if not (tolerant and isinstance(argument.type, FloatType)):
            for word in _words(build, argument):
                state = _mix(build, state, word)
    trace = build.value(memref.GetGlobal, global_name=TRACE, result=MemRefType((), I64))
    build.op(memref.Store, value=_mix(build, build.value(memref.Load, trace), state), memref=trace)
    results = []
    for type in function.function_type.results:
        state = _mix(build, state, build.constant(1, I64))
        results.append(_convert(build, build.value(arith.RemUI, state, build.constant(_RESULT_RANGE, I64)), type))
    build.insert(func.Return(results))


def _mix(build: Builder, state: Value, word: Value) -> Value:
    product = build.value(arith.MulI, build.value(arith.XOrI, state, word), build.constant(_MULTIPLIER, I64))
    return build.value(arith.XOrI, product, build.value(arith.ShRUI, product, build.constant(29, I64)))


def _words(build: Builder, value: Value) -> list[Value]:
    """The bits of a scalar, 64 at a time. All NaNs count as one."""
    width = width_of(value.type)
    if isinstance(value.type, FloatType):
        bits = build.value(arith.Bitcast, value, out=IntegerType(width))
        is_nan = build.value(arith.CmpF, value, value, predicate="uno")
        value = build.value(arith.Select, is_nan, build.constant(-1, bits.type), bits)
    shifted = [build.value(arith.ShRUI, value, build.constant(start, value.type)) for start in range(0, width, 64)]
    return [_convert(build, word, I64) for word in shifted]


def _convert(build: Builder, integer: Value, type: Type) -> Value:
    if integer.type is type:
        return integer
    if isinstance(type, FloatType):
        return build.value(arith.UIToFP, integer, out=type)
    if INDEX in (integer.type, type):
        return build.value(arith.IndexCastUI, integer, out=type)
    return build.value(arith.ExtUI if width_of(type) > width_of(integer.type) else arith.TruncI, integer, out=type)
