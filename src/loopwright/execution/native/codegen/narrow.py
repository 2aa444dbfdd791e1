"""Floats narrower than `f32`, which are held as their bits and computed in `f32`.

LLVM's own conversions need helpers that many systems lack, and some flush subnormals to zero.
"""

from __future__ import annotations

import math
from typing import TypeGuard

from loopwright.execution.native.codegen.code import FALSE, Code, Reg
from loopwright.ir.floats import FINITE, FORMATS, IEEE, NAN_ONLY, POWERS, UNSIGNED_ZERO, Format, format_of
from loopwright.ir.types import F16, FloatType, Type

_SINGLE = FORMATS["f32"]


def is_narrow(type: Type) -> TypeGuard[FloatType]:
    return isinstance(type, FloatType) and type.width < 32


def _converts_halves(code: Code) -> bool:
    machine = code.assembly.machine
    return machine.vector_bytes >= 32 or not machine.triple.startswith("x86")


def widen(code: Code, value: Reg, type: Type) -> Reg:
    """A narrow float as an `f32`; anything else as it is."""
    if not is_narrow(type):
        return value
    format, single = format_of(type), value.kind.of("float")
    if type is F16 and _converts_halves(code):
        return code.cast("fpext", code.cast("bitcast", value, value.kind.of("half")), single)
    bits, shift = code.resize(value, 32, False), _SINGLE.fraction - format.fraction
    if format.specials == IEEE and format.exponent == _SINGLE.exponent:
        return code.cast("bitcast", code.binary("shl", bits, shift), single)
    magnitude = code.binary("and", bits, format.sign - 1)
    placed = code.binary("shl", magnitude, shift)
    if format.specials == POWERS:
        placed = code.intrinsic("umax", placed, placed.kind.constant(1 << 22))
    number = code.binary("fmul", code.cast("bitcast", placed, single), 2.0 ** (_SINGLE.bias - format.bias))
    special = single.constant(math.nan)
    if format.specials == IEEE:
        special = code.cast("bitcast", code.binary("or", placed, _SINGLE.largest + 1), single)
    if format.specials == UNSIGNED_ZERO:
        is_special = code.compare("eq", bits, format.sign)
    else:
        is_special = code.compare("ugt", magnitude, format.largest)
    number = code.select(is_special, special, number)
    return code.select(code.compare("uge", bits, format.sign), code.value(single, f"fneg {number}"), number)


def narrow(code: Code, value: Reg, type: Type) -> Reg:
    """A float of any native type rounded to a narrow one; for other types, `value` as it is."""
    if not is_narrow(type):
        return value
    format = format_of(type)
    if type is F16 and value.kind.scalar == "float" and _converts_halves(code):
        return code.cast("bitcast", code.cast("fptrunc", value, value.kind.of("half")), value.kind.integers(16))
    if value.kind.scalar == "x86_fp80" or (format.specials == POWERS and value.kind.width == 32):
        value = code.cast("fpext", value, value.kind.of("double" if value.kind.width == 32 else "fp128"))
    source = FORMATS[f"f{value.kind.width}"]
    bits = code.cast("bitcast", value, value.kind.integers())
    constant = bits.kind.constant
    sign = code.select(code.compare("slt", bits, 0), constant(format.sign), constant(0))
    magnitude = _nearest(code, value, source, format)
    overflow = format.sign if format.specials == UNSIGNED_ZERO else format.largest + format.has_nan
    magnitude = code.select(code.compare("sgt", magnitude, format.largest), constant(overflow), magnitude)
    result = code.binary("or", magnitude, sign)
    if format.specials == UNSIGNED_ZERO:
        result = code.select(code.compare("eq", magnitude, 0), magnitude, result)
    is_nan = code.compare("ult" if format.specials == POWERS else "uno", value, 0.0)
    return code.resize(code.select(is_nan, _nan(code, bits, sign, source, format), result), type.width)


def _nearest(code: Code, value: Reg, source: Format, format: Format) -> Reg:
    """The encoding nearest to `|value|`, ties to even, as if the exponent had no upper limit."""
    size = code.intrinsic("fabs", value)
    bits, shift = code.cast("bitcast", size, size.kind.integers()), source.fraction - format.fraction
    odd = code.binary("and", code.binary("lshr", bits, shift), 1) if format.fraction else bits.kind.constant(1)
    rounded = code.binary("lshr", code.binary("add", code.binary("add", bits, (1 << shift - 1) - 1), odd), shift)
    normal = code.binary("sub", rounded, source.bias - format.bias << format.fraction)
    if source.bias == format.bias:
        return normal
    if format.specials == POWERS:
        return code.intrinsic("smax", normal, normal.kind.constant(0))
    # Adding a number whose last place is the smallest subnormal leaves the rounded result in the low bits.
    anchor = size.kind.constant(2.0 ** (format.min_exponent + shift))
    anchored = code.cast("bitcast", code.binary("fadd", size, anchor), bits.kind)
    subnormal = code.binary("sub", anchored, code.cast("bitcast", anchor, bits.kind))
    return code.select(code.compare("olt", size, 2.0**format.min_exponent), subnormal, normal)


def _nan(code: Code, bits: Reg, sign: Reg, source: Format, format: Format) -> Reg:
    if format.specials == IEEE:
        payload = code.binary("lshr", bits, source.fraction - format.fraction)
        payload = code.binary("and", payload, (1 << format.fraction) - 1)
        return code.binary("or", code.binary("or", sign, payload), format.largest + 1 | 1 << format.fraction - 1)
    if format.specials == NAN_ONLY:
        return code.binary("or", sign, format.sign - 1)
    return bits.kind.constant({POWERS: format.sign - 1, UNSIGNED_ZERO: format.sign, FINITE: 0}[format.specials])


def from_integer(code: Code, value: Reg, is_signed: bool) -> Reg:
    """An integer as a float or a double that rounds to any narrower type as the integer itself would."""
    double = value.kind.of("double")
    if value.kind.width <= 53:
        exact = value.kind.of("float") if value.kind.width <= 24 else double
        return code.cast("sitofp" if is_signed else "uitofp", value, exact)
    size = code.intrinsic("abs", value, FALSE) if is_signed else value
    if size.kind.width > 256:  # all such numbers overflow alike
        size = code.resize(code.intrinsic("umin", size, size.kind.constant(2**255)), 256)
    # Bits that a double has no room for are folded into its last place, where they still break ties.
    excess = code.intrinsic("usub.sat", size.kind.constant(size.kind.width - 53), code.intrinsic("ctlz", size, FALSE))
    low = code.binary("sub", code.binary("shl", size.kind.constant(1), excess), 1)
    sticky = code.binary("or", size, code.binary("add", code.binary("and", size, low), low))
    number = code.cast("uitofp", code.binary("and", sticky, code.binary("xor", low, -1)), double)
    if not is_signed:
        return number
    return code.select(code.compare("slt", value, 0), code.value(double, f"fneg {number}"), number)


def fused_multiply_add(code: Code, lhs: Reg, rhs: Reg, addend: Reg) -> Reg:
    """`lhs * rhs + addend` of widened narrow floats, as a double rounded to odd, so that it narrows correctly."""
    double = lhs.kind.of("double")
    lhs, rhs, addend = (code.cast("fpext", operand, double) for operand in (lhs, rhs, addend))
    product = code.binary("fmul", lhs, rhs)
    total = code.binary("fadd", product, addend)
    kept = code.binary("fsub", total, product)
    lost = code.binary("fsub", product, code.binary("fsub", total, kept))
    error = code.binary("fadd", lost, code.binary("fsub", addend, kept))
    bits = code.cast("bitcast", total, double.integers())
    is_above = code.compare("slt", code.binary("xor", bits, code.cast("bitcast", error, bits.kind)), 0)
    odd = code.binary("or", code.binary("sub", bits, code.resize(is_above, 64, False)), 1)
    return code.select(code.compare("one", error, 0.0), code.cast("bitcast", odd, double), total)
