"""The code for `complex`. It follows `dialects.complex.arithmetic` step by step, so that the bits agree."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

from loopwright.execution.native.codegen import libm, scalars
from loopwright.execution.native.codegen.code import Code, Join, Reg, record
from loopwright.execution.native.codegen.emitter import Emitter, Parts, emits
from loopwright.execution.native.codegen.narrow import widen
from loopwright.execution.native.codegen.ops.arith import convert
from loopwright.execution.native.codegen.values import kind_of, kinds_of
from loopwright.ir.attributes import ArrayAttr
from loopwright.ir.core import Op
from loopwright.ir.types import F64, ComplexType, Type


class Real:
    """A float of any type, with operators that write its code."""

    def __init__(self, code: Code, type: Type, register: Reg, flags: str = "") -> None:
        self.code, self.type, self.register, self.flags = code, type, register, flags

    def like(self, value: Real | Reg | float) -> Real:
        if isinstance(value, Real):
            return value
        register = value if isinstance(value, Reg) else scalars.number(value, self.type)
        return Real(self.code, self.type, register, self.flags)

    def apply(self, name: str, *others: Real | float) -> Real:
        operands = [self.register, *(self.like(other).register for other in others)]
        return self.like(scalars.compute(self.code, name, self.type, operands, self.flags))

    def call(self, function: str, *others: Real) -> Real:
        return self.like(libm.call(self.code, function, self.register, *(other.register for other in others)))

    def test(self, predicate: str, other: Real | float) -> Reg:
        lhs, rhs = (widen(self.code, side.register, self.type) for side in (self, self.like(other)))
        return self.code.compare(predicate, lhs, rhs)

    def to(self, type: Type) -> Real:
        return Real(self.code, type, convert(self.code, widen(self.code, self.register, self.type), type))

    def __add__(self, other: Real | float) -> Real:
        return self.apply("arith.addf", other)

    def __sub__(self, other: Real | float) -> Real:
        return self.apply("arith.subf", other)

    def __mul__(self, other: Real | float) -> Real:
        return self.apply("arith.mulf", other)

    def __truediv__(self, other: Real | float) -> Real:
        return self.apply("arith.divf", other)

    def __neg__(self) -> Real:
        return self.apply("arith.negf")

    def __abs__(self) -> Real:
        return self.apply("math.absf")


class Number(NamedTuple):
    real: Real
    imag: Real

    def like(self, real: Real | Reg | float, imag: Real | Reg | float) -> Number:
        return Number(self.real.like(real), self.real.like(imag))

    @property
    def parts(self) -> list[Reg]:
        return [self.real.register, self.imag.register]

    def both(self, predicate: str, other: Number) -> Reg:
        return _all(self.real.code, self.real.test(predicate, other.real), self.imag.test(predicate, other.imag))

    def equals(self, real: float) -> Reg:
        return self.both("oeq", self.like(real, 0))

    def call(self, function: str) -> Number:
        """One of C's functions of a `double complex`, which is passed as its two parts."""
        code, kinds = self.real.code, [part.kind for part in self.parts]
        return self.like(*code.unpack(code.call(record(kinds), function, *self.parts, traits=libm.PURE), kinds))


def _all(code: Code, *conditions: Reg) -> Reg:
    return reduce(partial(code.binary, "and"), conditions)


def _choose(condition: Reg, chosen: Number, other: Number) -> Number:
    return chosen.like(*(chosen.real.code.select(condition, *pair) for pair in zip(chosen.parts, other.parts)))


def _add(lhs: Number, rhs: Number) -> Number:
    return Number(lhs.real + rhs.real, lhs.imag + rhs.imag)


def _conjugate(number: Number) -> Number:
    return Number(number.real, -number.imag)


def _multiply(lhs: Number, rhs: Number) -> Number:
    return Number(lhs.real * rhs.real - lhs.imag * rhs.imag, lhs.imag * rhs.real + lhs.real * rhs.imag)


def _divide(lhs: Number, rhs: Number) -> Number:
    (a, b), (c, d), code = lhs, rhs, lhs.real.code
    is_steep = abs(c).test("olt", abs(d))
    small, large = _choose(is_steep, rhs, Number(d, c))
    ratio = small / large
    scale = large + ratio * small
    real, imag = _choose(is_steep, Number(a * ratio + b, b * ratio - a), Number(a + b * ratio, b - a * ratio))
    quotient = Number(real / scale, imag / scale)
    join, special = Join(code, [part.kind for part in quotient.parts]), code.new_label()
    code.leave_if(quotient.both("uno", quotient), special)
    join.jump(quotient.parts)
    code.start(special)
    join.jump(_divide_specially(lhs, rhs).parts)
    return lhs.like(*join.start())


def _divide_specially(lhs: Number, rhs: Number) -> Number:
    """C's rules for zeros and infinities."""
    code, infinity = lhs.real.code, lhs.real.like(math.inf)

    def scaled(number: Number, factor: Real | float) -> Number:
        return Number(number.real * factor, number.imag * factor)

    def direction(number: Number) -> Number:
        one, zero = number.like(1, 0).parts
        sizes = (part.like(code.select(abs(part).test("oeq", infinity), one, zero)) for part in number)
        return Number(*(size.apply("math.copysign", part) for size, part in zip(sizes, number)))

    def only_first_is_infinite(first: Number, second: Number) -> Reg:
        is_infinite = code.binary("or", *(abs(part).test("oeq", infinity) for part in first))
        return _all(code, is_infinite, *(abs(part).test("olt", infinity) for part in second))

    result = lhs.like(math.nan, math.nan)
    result = _choose(only_first_is_infinite(rhs, lhs), scaled(_multiply(lhs, _conjugate(direction(rhs))), 0), result)
    huge = scaled(_multiply(direction(lhs), _conjugate(rhs)), infinity)
    result = _choose(only_first_is_infinite(lhs, rhs), huge, result)
    return _choose(rhs.equals(0), scaled(lhs, infinity.apply("math.copysign", rhs.real)), result)


def _magnitude(number: Number) -> Real:
    return number.real.call("hypot", number.imag)


def _sign(number: Number) -> Number:
    size = _magnitude(number)
    return _choose(size.test("oeq", 0), number, Number(number.real / size, number.imag / size))


def _expm1(number: Number) -> Number:
    (x, y), far = number, number.call("cexp")
    half = (y / 2).call("sin")
    near = Number(x.call("expm1") * y.call("cos") - half * half * 2, x.call("exp") * y.call("sin"))
    return _choose(_magnitude(number).test("olt", 1), near, Number(far.real - 1, far.imag))


def _log1p(number: Number) -> Number:
    x, y = number
    near = Number((x * (x + 2) + y * y).call("log1p") / 2, y.call("atan2", x + 1))
    return _choose(_magnitude(number).test("olt", 0.5), near, Number(x + 1, y).call("clog"))


def _power(base: Number, exponent: Number) -> Number:
    code = base.real.code
    vanishes = _all(code, base.equals(0), exponent.imag.test("oeq", 0), exponent.real.test("ogt", 0))
    result = _choose(vanishes, base.like(0, 0), _multiply(exponent, base.call("clog")).call("cexp"))
    return _choose(code.binary("or", exponent.equals(0), base.equals(1)), base.like(1, 0), result)


def _atan2(lhs: Number, rhs: Number) -> Number:
    norm = _add(_multiply(rhs, rhs), _multiply(lhs, lhs)).call("csqrt")
    return _multiply(lhs.like(-0.0, -1), _divide(_add(rhs, _multiply(lhs.like(0, 1), lhs)), norm).call("clog"))


_EXACT: dict[str, Callable[..., Number]] = {
    "complex.add": _add,
    "complex.sub": lambda lhs, rhs: Number(lhs.real - rhs.real, lhs.imag - rhs.imag),
    "complex.mul": _multiply,
    "complex.div": _divide,
    "complex.neg": lambda number: Number(-number.real, -number.imag),
    "complex.conj": _conjugate,
}
_APPROXIMATE: dict[str, Callable[..., Number | tuple[Real]]] = {
    "complex.abs": lambda number: (_magnitude(number),),
    "complex.angle": lambda number: (number.imag.call("atan2", number.real),),
    "complex.sign": _sign,
    "complex.rsqrt": lambda number: _divide(number.like(1, 0), number.call("csqrt")),
    "complex.expm1": _expm1,
    "complex.log1p": _log1p,
    "complex.pow": _power,
    "complex.powi": _power,
    "complex.atan2": _atan2,
    **{
        f"complex.{name}": partial(Number.call, function=f"c{name}")
        for name in ("exp", "log", "sqrt", "sin", "cos", "tan", "tanh")
    },
}


def _element(op: Op) -> Type:
    type = op.operands[0].type
    assert isinstance(type, ComplexType)
    return type.element


def _numbers(e: Emitter, op: Op) -> list[Number]:
    part = partial(Real, e.code, _element(op), flags=scalars.flags_of(op))
    return [Number(*map(part, e.values[value])) for value in op.operands if isinstance(value.type, ComplexType)]


@emits(*_EXACT)
def exact(e: Emitter, op: Op) -> Parts:
    return _EXACT[op.name](*_numbers(e, op)).parts


@emits(*_APPROXIMATE)
def approximate(e: Emitter, op: Op) -> Parts:
    """In double precision, whatever the type."""
    numbers = [Number(real.to(F64), imag.to(F64)) for real, imag in _numbers(e, op)]
    if op.name == "complex.powi":
        numbers.append(numbers[0].like(e.code.cast("sitofp", e.one(op.operands[1]), kind_of(F64)), 0))
    return [part.to(_element(op)).register for part in _APPROXIMATE[op.name](*numbers)]


@emits("complex.eq", "complex.neq")
def compare(e: Emitter, op: Op) -> Reg:
    lhs, rhs = _numbers(e, op)
    return e.code.binary("xor", lhs.both("oeq", rhs), op.name == "complex.neq")


@emits("complex.create")
def create(e: Emitter, op: Op) -> Parts:
    return e.each(op.operands)


@emits("complex.re", "complex.im")
def part(e: Emitter, op: Op) -> Reg:
    return e.values[op.operands[0]][op.name == "complex.im"]


@emits("complex.constant")
def constant(e: Emitter, op: Op) -> Parts:
    value, type = op.attrs["value"], op.results[0].type
    assert isinstance(value, ArrayAttr) and isinstance(type, ComplexType)
    return [scalars.constant(item, type.element) for item in value.items]


@emits("complex.bitcast")
def bitcast(e: Emitter, op: Op) -> Parts:
    code, source, kinds = e.code, e.values[op.operands[0]], kinds_of(op.results[0].type)
    whole = code.gather_lanes(source) if len(source) == 2 else source[0]
    if len(kinds) == 1:
        return [code.cast("bitcast", whole, kinds[0])]
    pair = code.cast("bitcast", whole, kinds[0]._replace(lanes=2))
    return [code.extract(pair, 0), code.extract(pair, 1)]
