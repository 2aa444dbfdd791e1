"""The code for `arith`."""

from __future__ import annotations

import math

from loopwright.dialects import arith
from loopwright.execution.native.codegen import scalars
from loopwright.execution.native.codegen.code import FALSE, Code, Reg
from loopwright.execution.native.codegen.data import global_buffer
from loopwright.execution.native.codegen.division import divide, high_product
from loopwright.execution.native.codegen.emitter import Emitter, Parts, emits
from loopwright.execution.native.codegen.narrow import from_integer, is_narrow, narrow, widen
from loopwright.execution.native.codegen.values import kind_of
from loopwright.ir.core import Op
from loopwright.ir.floats import FLOAT_TYPES
from loopwright.ir.types import F32, F64, Type, is_memref


@emits(*scalars.NAMES)
def elementwise(e: Emitter, op: Op) -> Reg:
    if op in e.divisors:
        return divide(e.code, op, e.one(op.operands[0]), e.divisors[op])
    return scalars.compute(e.code, op.name, op.results[0].type.scalar, e.each(op.operands), scalars.flags_of(op))


@emits("arith.constant", "index.constant", "index.bool.constant")
def constant(e: Emitter, op: Op) -> Reg | Parts:
    type = op.results[0].type
    return global_buffer(e, op, type) if is_memref(type) else scalars.constant(op.attrs["value"], type)


@emits(arith.CmpI)
def compare_integers(e: Emitter, op: arith.CmpI) -> Reg:
    return e.code.compare(op.predicate, *e.each(op.operands))


@emits(arith.CmpF)
def compare_floats(e: Emitter, op: arith.CmpF) -> Reg:
    lhs, rhs = (widen(e.code, e.one(operand), operand.type.scalar) for operand in op.operands)
    return e.code.value(lhs.kind.of("i1"), f"fcmp{scalars.flags_of(op)} {op.predicate} {lhs}, {rhs.name}")


@emits(arith.Select)
def select(e: Emitter, op: arith.Select) -> Parts:
    condition, chosen, other = (e.values[operand] for operand in op.operands)
    return [e.code.select(condition[0], first, second) for first, second in zip(chosen, other)]


@emits(arith.AddUIExtended)
def add_with_carry(e: Emitter, op: arith.AddUIExtended) -> Parts:
    lhs, rhs = e.each(op.operands)
    total = e.code.binary("add", lhs, rhs)
    return [total, e.code.compare("ult", total, lhs)]


@emits(arith.MulSIExtended, arith.MulUIExtended)
def multiply_extended(e: Emitter, op: Op) -> Parts:
    code, width = e.code, e.one(op.operands[0]).kind.width
    if isinstance(op, arith.MulUIExtended):
        return [code.binary("mul", *e.each(op.operands)), high_product(code, *e.each(op.operands))]
    lhs, rhs = (code.resize(part, 2 * width, True) for part in e.each(op.operands))
    product = code.binary("mul", lhs, rhs)
    return [code.resize(product, width), code.resize(code.binary("lshr", product, width), width)]


@emits(arith.ExtSI, arith.ExtUI, arith.TruncI, arith.IndexCast, arith.IndexCastUI, "index.casts", "index.castu")
def resize(e: Emitter, op: Op) -> Reg:
    is_signed = op.name in ("arith.extsi", "arith.index_cast", "index.casts")
    return e.code.resize(e.one(op.operands[0]), kind_of(op.results[0].type).width, is_signed)


@emits(arith.Bitcast)
def bitcast(e: Emitter, op: arith.Bitcast) -> Parts:
    if is_memref(op.out.type):
        return e.values[op.input]
    return [e.code.cast("bitcast", e.one(op.input), kind_of(op.out.type))]


@emits(arith.SIToFP, arith.UIToFP)
def integer_to_float(e: Emitter, op: arith.SIToFP | arith.UIToFP) -> Reg:
    code, value, scalar, is_signed = e.code, e.one(op.input), op.out.type.scalar, isinstance(op, arith.SIToFP)
    if is_narrow(scalar) or (scalar is F32 and value.kind.width > 128):
        return convert(code, from_integer(code, value, is_signed), scalar)
    result = code.cast("sitofp" if is_signed else "uitofp", value, kind_of(op.out.type))
    if scalar is F64 and value.kind.width > 1024:  # LLVM's expansion knows no overflow
        size = code.intrinsic("abs", value, FALSE) if is_signed else value
        infinity = code.binary("fmul", from_integer(code, value, is_signed), math.inf)
        return code.select(code.compare("uge", size, 2**1024 - 2**970), infinity, result)
    return result


@emits(arith.FPToSI, arith.FPToUI)
def float_to_integer(e: Emitter, op: arith.FPToSI | arith.FPToUI) -> Reg:
    value = widen(e.code, e.one(op.input), op.input.type.scalar)
    return e.code.cast(op.name.removeprefix("arith."), value, kind_of(op.out.type))


@emits(arith.ExtF, arith.TruncF, arith.ScalingExtF, arith.ScalingTruncF)
def float_to_float(e: Emitter, op: Op) -> Reg:
    code, target = e.code, op.results[0].type.scalar
    value = widen(code, e.one(op.operands[0]), op.operands[0].type.scalar)
    if len(op.operands) == 2:
        scale = convert(code, widen(code, e.one(op.operands[1]), op.operands[1].type.scalar), F32)
        exponent = code.resize(code.binary("lshr", code.cast("bitcast", scale, scale.kind.integers()), 23), 8)
        power = widen(code, exponent, FLOAT_TYPES["f8E8M0FNU"])
        if value.kind.width < 64:
            value = code.cast("fpext", value, value.kind.of("double"))
        opcode = "fmul" if isinstance(op, arith.ScalingExtF) else "fdiv"
        value = code.binary(opcode, value, code.cast("fpext", power, value.kind))
    mode = op.roundingmode if isinstance(op, (arith.TruncF, arith.ScalingTruncF)) else None
    return convert(code, value, target) if mode in (None, "to_nearest_even") else _round(code, value, target, mode)


def convert(code: Code, value: Reg, target: Type) -> Reg:
    """A native float as the nearest float of any type."""
    if is_narrow(target):
        return narrow(code, value, target)
    kind = value.kind.of(kind_of(target).scalar)
    return code.cast("fpext" if kind.width > value.kind.width else "fptrunc", value, kind)


def _round(code: Code, value: Reg, target: Type, mode: str | None) -> Reg:
    """Truncation in a directed mode: the nearest result, or the encoding next to it."""
    nearest = convert(code, value, target)

    def size_of(bits: Reg) -> Reg:
        number = widen(code, code.cast("bitcast", bits, nearest.kind), target)
        return code.intrinsic("fabs", code.cast("fpext", number, value.kind))

    bits, size = code.cast("bitcast", nearest, nearest.kind.integers()), code.intrinsic("fabs", value)
    went_up = code.compare("ugt", size_of(bits), size)
    small = code.binary("sub", bits, code.resize(went_up, bits.kind.width, False))
    large = code.binary("add", small, 1)
    if mode == "to_nearest_away":
        gaps = code.binary("fsub", size, size_of(small)), code.binary("fsub", size_of(large), size)
        away = code.binary("or", went_up, code.compare("oeq", *gaps))
    else:
        away = code.compare({"upward": "ogt", "downward": "olt"}.get(mode or "", "false"), value, 0.0)
    is_inexact = code.binary("and", code.compare("une", size_of(bits), size), code.compare("olt", size, math.inf))
    return code.cast("bitcast", code.select(is_inexact, code.select(away, large, small), bits), nearest.kind)
