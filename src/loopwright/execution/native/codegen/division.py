"""Division by a number that a loop does not change, as a multiplication by its reciprocal (Barrett's method).

Processors divide slowly, and never a vector. LLVM does this itself only for some constants.
"""

from __future__ import annotations

from typing import NamedTuple

from loopwright.dialects import arith
from loopwright.dialects.values import uniform
from loopwright.execution.native.codegen.code import FALSE, Code, Reg
from loopwright.execution.native.codegen.emitter import Emitter
from loopwright.execution.native.codegen.values import kind_of
from loopwright.ir.core import Op, Value
from loopwright.ir.interfaces import Loop
from loopwright.ir.types import VectorType, signed

DIVISIONS = (arith.DivUI, arith.RemUI, arith.DivSI, arith.RemSI)
_SIGNED = (arith.DivSI, arith.RemSI)

UNDERESTIMATE = 1 - 2.0**-50  # outweighs the four roundings in a quotient of doubles, so that it is never too large
LEAST_IN_ONE_STEP = 2**15  # such a quotient leaves a rest that exceeds the divisor by less than this


class Divisor(NamedTuple):
    value: Reg
    size: Reg
    reciprocal: Reg  # the greatest unsigned number divided by `size`, or a little less than its real reciprocal
    steps: int = 1


def prepare_divisors(emitter: Emitter, loop: Loop) -> None:
    """Write, before the loop, the reciprocals that the ops of its body, inner loops aside, need."""
    code = emitter.code
    stack = list(loop.body)
    while stack:
        op = stack.pop()
        stack += op.children() if op.name in ("scf.if", "affine.if") else ()
        if isinstance(op, DIVISIONS) and _pays(op) and (value := _invariant(emitter, op.rhs)):
            size = code.intrinsic("abs", value, FALSE) if isinstance(op, _SIGNED) else value
            safe = code.intrinsic("umax", code.value(size.kind, f"freeze {size}"), size.kind.constant(1))
            kind = kind_of(op.results[0].type)
            if kind.width == 64 and kind.lanes and code.assembly.machine.has_wide_lanes:
                real = code.cast("uitofp", safe, safe.kind.of("double"))
                steps = 1 if abs(signed(uniform(op.rhs) or 0, 64)) >= LEAST_IN_ONE_STEP else 2
                emitter.divisors[op] = Divisor(
                    value, size, code.binary("fdiv", real.kind.constant(UNDERESTIMATE), real), steps
                )
            else:
                emitter.divisors[op] = Divisor(value, size, code.binary("udiv", size.kind.constant(-1), safe))


def _pays(op: Op) -> bool:
    kind, constant = kind_of(op.results[0].type), uniform(op.operands[1])
    if constant is None:
        return kind.width in (32, 64, 128)
    return abs(signed(constant, kind.width)).bit_count() > 1 and (
        kind.width == 128 or (kind.width == 64 and kind.lanes > 2)
    )


def _splat_source(value: Value) -> Value | None:
    op = value.op
    is_splat = op is not None and op.name == "vector.broadcast" and not isinstance(op.operands[0].type, VectorType)
    return op.operands[0] if op is not None and is_splat else None


def _invariant(emitter: Emitter, value: Value) -> Reg | None:
    """`value`, as a scalar if all its lanes are equal. None unless it is known before the loop's body."""
    extensions: list[arith.ExtUI | arith.ExtSI] = []
    while (constant := uniform(value)) is None and value not in emitter.values:
        if isinstance(op := value.op, (arith.ExtUI, arith.ExtSI)):
            extensions.append(op)
            value = op.input
        elif source := _splat_source(value):
            value = source
        else:
            return None
    kind = kind_of(value.type.scalar)
    found = emitter.one(value) if constant is None else kind.bits([signed(constant, kind.width)])
    if _splat_source(value):
        found = emitter.code.extract(found, 0)
    for op in reversed(extensions):
        found = emitter.code.resize(found, kind_of(op.out.type).width, isinstance(op, arith.ExtSI))
    return found


def divide(code: Code, op: Op, dividend: Reg, divisor: Divisor) -> Reg:
    value, size, reciprocal = (
        part if part.kind.lanes else code.splat(part, dividend.kind.lanes) for part in divisor[:3]
    )
    magnitude = code.intrinsic("abs", dividend, FALSE) if isinstance(op, _SIGNED) else dividend
    estimate, rest = magnitude.kind.zero, magnitude
    for _ in range(divisor.steps):  # then the estimate is the quotient, or one less
        part = _scaled(code, rest, reciprocal) if reciprocal.kind.is_float else high_product(code, rest, reciprocal)
        estimate, rest = code.binary("add", estimate, part), code.binary("sub", rest, code.binary("mul", part, size))
    if isinstance(op, (arith.RemUI, arith.RemSI)):
        result, sign = code.intrinsic("umin", rest, code.binary("sub", rest, size)), dividend
    else:
        result = code.binary("add", estimate, code.resize(code.compare("uge", rest, size), size.kind.width, False))
        sign = code.binary("xor", dividend, value)
    if not isinstance(op, _SIGNED):
        return result
    return code.select(code.compare("slt", sign, 0), code.binary("sub", result.kind.zero, result), result)


def _scaled(code: Code, number: Reg, factor: Reg) -> Reg:
    return code.cast("fptoui", code.binary("fmul", code.cast("uitofp", number, factor.kind), factor), number.kind)


def high_product(code: Code, lhs: Reg, rhs: Reg) -> Reg:
    """The upper half of the product of two unsigned numbers."""
    width = lhs.kind.width
    if width != 64 or not lhs.kind.lanes:
        product = code.binary("mul", code.resize(lhs, 2 * width, False), code.resize(rhs, 2 * width, False))
        return code.resize(code.binary("lshr", product, width), width)

    def halves(number: Reg) -> tuple[Reg, Reg]:
        return code.binary("and", number, 2**32 - 1), code.binary("lshr", number, 32)

    # Vector units multiply 32 bits by 32.
    (a, b), (c, d) = halves(lhs), halves(rhs)
    first = code.binary("add", code.binary("mul", b, c), halves(code.binary("mul", a, c))[1])
    low, carry = halves(code.value(first.kind, f"freeze {first}"))  # else LLVM sees the idiom, and goes lane by lane
    second = code.binary("add", code.binary("mul", a, d), low)
    return code.binary("add", code.binary("add", code.binary("mul", b, d), carry), halves(second)[1])
