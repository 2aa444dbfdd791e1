"""The code for `math`. The ops that are single instructions are in `scalars`."""

from __future__ import annotations

import math as constants

from loopwright.dialects import math
from loopwright.execution.native.codegen import libm
from loopwright.execution.native.codegen.code import FALSE, CountedLoop, Kind, Reg, long
from loopwright.execution.native.codegen.emitter import Emitter, Parts, emits
from loopwright.execution.native.codegen.narrow import narrow, widen
from loopwright.execution.native.codegen.ops.arith import convert
from loopwright.execution.native.codegen.scalars import negate
from loopwright.ir.core import Op
from loopwright.ir.floats import format_of
from loopwright.ir.types import FloatType

_FUNCTIONS = (
    "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp2 expm1"
    " log log10 log1p log2 sin sinh tan tanh"
)
_LIBRARY = {"math.powf": ["pow"], "math.sincos": ["sin", "cos"]} | {f"math.{f}": [f] for f in _FUNCTIONS.split()}


@emits(*_LIBRARY)
def elementary(e: Emitter, op: Op) -> Parts:
    scalar = op.results[0].type.scalar
    operands = [widen(e.code, operand, scalar) for operand in e.each(op.operands)]
    return [narrow(e.code, libm.call(e.code, function, *operands), scalar) for function in _LIBRARY[op.name]]


@emits(math.IsFinite, math.IsInf, math.IsNaN, math.IsNormal)
def classify(e: Emitter, op: Op) -> Reg:
    code, scalar = e.code, op.operands[0].type.scalar
    assert isinstance(scalar, FloatType)
    size = code.intrinsic("fabs", widen(code, e.one(op.operands[0]), scalar))
    result = code.compare({"math.isinf": "oeq", "math.isnan": "uno"}.get(op.name, "olt"), size, constants.inf)
    if not isinstance(op, math.IsNormal):
        return result
    if scalar.width > 64:
        least = size.kind.bits([(3 if scalar.width == 80 else 1) << format_of(scalar).fraction])
    else:
        least = size.kind.constant(2.0 ** format_of(scalar).min_exponent)
    return code.binary("and", result, code.compare("oge", size, least))


@emits(math.FPowI)
def float_power(e: Emitter, op: math.FPowI) -> Reg:
    """In double precision, with the sign apart, since a float may not hold the exponent's parity."""
    code, scalar = e.code, op.result.type.scalar
    base, exponent = widen(code, e.one(op.lhs), scalar), e.one(op.rhs)
    if base.kind.width < 64:
        base = code.cast("fpext", base, base.kind.of("double"))
    size = libm.call(code, "pow", code.intrinsic("fabs", base), code.cast("sitofp", exponent, base.kind))
    is_negative = code.compare("slt", code.cast("bitcast", base, base.kind.integers()), 0)
    flips = code.binary("and", is_negative, code.resize(exponent, 1))
    return convert(code, code.select(flips, negate(code, size), size), scalar)


@emits(math.IPowI)
def integer_power(e: Emitter, op: math.IPowI) -> Reg:
    """By squaring. A negative exponent gives 0, unless the base is 1 or -1."""
    code, (base, exponent) = e.code, e.each(op.operands)
    kind, remaining = base.kind, code.intrinsic("abs", exponent, FALSE)
    widest = (
        code.call(Kind(kind.scalar), f"llvm.vector.reduce.or.{kind.suffix}", remaining) if kind.lanes else remaining
    )
    zeros = code.resize(code.intrinsic("ctlz", widest, FALSE), 64, False)
    rounds = code.binary("sub", long(kind.width), zeros)
    loop = CountedLoop(code, long(0), rounds, long(1), [kind.constant(1), base, remaining])
    product, square, remaining = loop.carried
    product = code.select(code.resize(remaining, 1), code.binary("mul", product, square), product)
    halved = code.binary("lshr", remaining, 1) if kind.width > 1 else kind.zero
    power = loop.end([product, code.binary("mul", square, square), halved])[0]
    is_large = code.compare("ugt", code.intrinsic("abs", base, FALSE), 1)
    return code.select(code.binary("and", code.compare("slt", exponent, 0), is_large), kind.zero, power)
