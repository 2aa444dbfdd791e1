"""Elementwise arithmetic by the name of its op. Reductions and atomics use it too."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from loopwright.dialects.arith.flags import FASTMATH_FLAGS, fastmath_flags, overflow_flags
from loopwright.execution.elements import as_dense
from loopwright.execution.native.codegen import narrow
from loopwright.execution.native.codegen.code import FALSE, Code, Reg
from loopwright.execution.native.codegen.indexing import ceil_divide, floor_divide
from loopwright.execution.native.codegen.values import kind_of
from loopwright.ir.attributes import Attribute, FloatAttr, IntegerAttr
from loopwright.ir.core import Op
from loopwright.ir.floats import to_bits
from loopwright.ir.types import FloatType, Type, bit_width, signed

Operation = Callable[..., Reg]
INSTRUCTIONS = {
    "arith.addi": "add",
    "arith.subi": "sub",
    "arith.muli": "mul",
    "arith.divsi": "sdiv",
    "arith.divui": "udiv",
    "arith.remui": "urem",
    "arith.andi": "and",
    "arith.ori": "or",
    "arith.xori": "xor",
    "arith.shli": "shl",
    "arith.shrsi": "ashr",
    "arith.shrui": "lshr",
    "arith.addf": "fadd",
    "arith.subf": "fsub",
    "arith.mulf": "fmul",
    "arith.divf": "fdiv",
    "arith.remf": "frem",
}
INTRINSICS = {
    "arith.maxsi": "smax",
    "arith.minsi": "smin",
    "arith.maxui": "umax",
    "arith.minui": "umin",
    "arith.maximumf": "maximum",
    "arith.minimumf": "minimum",
    "arith.maxnumf": "maximumnum",
    "arith.minnumf": "minimumnum",
    "math.absf": "fabs",
    "math.ctpop": "ctpop",
    **{f"math.{name}": name for name in ("ceil", "copysign", "floor", "fma", "round", "roundeven", "sqrt", "trunc")},
}


def negate(code: Code, operand: Reg) -> Reg:
    return code.value(operand.kind, f"fneg{code.flags} {operand}")


def _ceil_divide_unsigned(code: Code, lhs: Reg, rhs: Reg) -> Reg:
    is_inexact = code.compare("ne", code.binary("urem", lhs, rhs), 0)
    return code.binary("add", code.binary("udiv", lhs, rhs), code.resize(is_inexact, lhs.kind.width, False))


def _remainder_signed(code: Code, lhs: Reg, rhs: Reg) -> Reg:
    """The least integer divided by -1 would trap, though its remainder is 0."""
    return code.binary("srem", lhs, code.select(code.compare("eq", rhs, -1), rhs.kind.constant(1), rhs))


def _clamp(code: Code, value: Reg, low: Reg, high: Reg) -> Reg:
    return code.intrinsic("maximum", code.intrinsic("minimum", value, high), low)


OPERATIONS: dict[str, Operation] = {
    "arith.negf": negate,
    "arith.remsi": _remainder_signed,
    "arith.ceildivsi": ceil_divide,
    "arith.ceildivui": _ceil_divide_unsigned,
    "arith.floordivsi": floor_divide,
    "math.absi": lambda code, operand: code.intrinsic("abs", operand, FALSE),
    "math.ctlz": lambda code, operand: code.intrinsic("ctlz", operand, FALSE),
    "math.cttz": lambda code, operand: code.intrinsic("cttz", operand, FALSE),
    "math.clampf": _clamp,
    "math.rsqrt": lambda code, operand: code.binary("fdiv", operand.kind.constant(1), code.intrinsic("sqrt", operand)),
}
NAMES = (*INSTRUCTIONS, *INTRINSICS, *OPERATIONS)


def flags_of(op: Op) -> str:
    """An op's fast-math, overflow and exactness flags, as they follow an opcode."""
    if not op.attrs:
        return ""
    flags = fastmath_flags(op) | overflow_flags(op) | ({"exact"} if "isExact" in op.attrs else set())
    return "".join(f" {flag}" for flag in (*FASTMATH_FLAGS, "nsw", "nuw", "exact") if flag in flags) if flags else ""


def compute(code: Code, name: str, scalar: Type, operands: Sequence[Reg], flags: str = "") -> Reg:
    """What the op of this name gives for operands whose lanes are `scalar`s."""
    if narrow.is_narrow(scalar):
        wide = [narrow.widen(code, operand, scalar) for operand in operands]
        exact = narrow.fused_multiply_add(code, *wide) if name == "math.fma" else _compute(code, name, wide, "")
        return narrow.narrow(code, exact, scalar)
    return _compute(code, name, operands, flags)


def _compute(code: Code, name: str, operands: Sequence[Reg], flags: str) -> Reg:
    is_float = operands[0].kind.is_float
    code.flags = flags * is_float
    if name in OPERATIONS:
        result = OPERATIONS[name](code, *operands)
    elif name in INSTRUCTIONS:
        result = code.binary(INSTRUCTIONS[name] + flags * (not is_float), *operands)
    else:
        result = code.intrinsic(INTRINSICS[name], *operands)
    code.flags = ""
    return result


def number(value: float, type: Type) -> Reg:
    """A constant of a scalar or vector type."""
    scalar = type.scalar
    bits = to_bits(float(value), scalar) if isinstance(scalar, FloatType) else signed(int(value), bit_width(scalar))
    return kind_of(type).bits([bits])


def constant(attribute: Attribute, type: Type) -> Reg:
    kind = kind_of(type)
    if isinstance(attribute, IntegerAttr):
        return kind.bits([signed(attribute.value, kind.width)])
    if isinstance(attribute, FloatAttr):
        return kind.bits([attribute.bits])
    data, size = as_dense(attribute).data, -(-kind.width // 8)
    lanes = [int.from_bytes(data[start : start + size], "little") for start in range(0, len(data), size)]
    return kind.bits([signed(lane, kind.width) for lane in lanes])
