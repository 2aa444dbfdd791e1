"""Integer arithmetic."""

from __future__ import annotations

from typing import Any, ClassVar

from loopwright.dialects import numerics
from loopwright.dialects.arith.base import Elementwise, Folded, defined_by, other_operand, same_types
from loopwright.dialects.arith.flags import Wrapping, overflow_flags
from loopwright.dialects.evaluation import Promising
from loopwright.dialects.values import uniform
from loopwright.ir.attributes import Attribute, IntegerAttr
from loopwright.ir.codecs import FLAG
from loopwright.ir.constraints import BOOL_LIKE, INTEGER_LIKE
from loopwright.ir.core import Value
from loopwright.ir.diagnostics import UndefinedBehavior
from loopwright.ir.fields import Operand, OptionalProperty, Result
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import signed, unsigned

COMMUTATIVE = Traits.ELEMENTWISE | Traits.COMMUTATIVE
_MIXED_HALVES = same_types("lhs", "rhs", "low", "high")


def fits(number: int, width: int, is_signed: bool) -> bool:
    return number == (signed if is_signed else unsigned)(number, width)


def negated(value: Value) -> Value | None:
    """x, if `value` is x ^ -1."""
    xor = defined_by(value, XOrI)
    return xor.lhs if xor and xor.rhs_is(-1) else None


class IntegerBinary(Elementwise):
    """Two integers to one. `x op identity` is x, and `x op absorbing` is the latter."""

    __slots__ = ()
    syntax = "{lhs}, {rhs} {attrs} : {result.type}"
    lhs, rhs = Operand(INTEGER_LIKE, like="result"), Operand(INTEGER_LIKE, like="result")
    result = Result(INTEGER_LIKE)
    is_idempotent: ClassVar[bool] = False

    def identity(self) -> int | None:
        return 0

    def absorbing(self) -> int | None:
        return None

    def rhs_is(self, number: int | None) -> bool:
        constant = uniform(self.operands[1])
        return constant is not None and number is not None and constant == unsigned(number, self.width)

    def fold(self) -> Folded:
        lhs, rhs = self.operands
        if (right := rhs.attribute) is not None:
            if isinstance(right, IntegerAttr) and isinstance(left := lhs.attribute, IntegerAttr):
                return self._fold_scalars(left, right)
            if self.rhs_is(self.identity()):
                return lhs
            if self.rhs_is(self.absorbing()):
                return rhs
        return lhs if lhs is rhs and self.is_idempotent else self.cancel(lhs, rhs)

    def _fold_scalars(self, lhs: IntegerAttr, rhs: IntegerAttr) -> Folded:
        """By far the commonest fold, so it saves the steps of the general one."""
        mask = (1 << lhs.type.width) - 1
        try:
            return IntegerAttr(self.evaluate(lhs.value & mask, rhs.value & mask), lhs.type)
        except UndefinedBehavior:
            return False

    def cancel(self, lhs: Value, rhs: Value) -> Folded:
        """The folds that are this op's own."""
        return None


class WrappingBinary(IntegerBinary, Wrapping):
    __slots__ = ()
    syntax = "{lhs}, {rhs} (?overflow{overflow_flags}?) {attrs} : {result.type}"

    def wraps(self, is_signed: bool, *operands: int) -> bool:
        numbers = [signed(operand, self.width) for operand in operands] if is_signed else operands
        return not fits(self.evaluate(*numbers), self.width, is_signed)


class AddI(WrappingBinary):
    __slots__ = ()
    name = "arith.addi"
    traits = COMMUTATIVE

    def evaluate(self, lhs: int, rhs: int) -> int:
        return lhs + rhs

    def cancel(self, lhs: Value, rhs: Value) -> Folded:
        """(a - b) + b -> a"""
        for first, second in (lhs, rhs), (rhs, lhs):
            if (difference := defined_by(first, SubI)) and difference.rhs is second:
                return difference.lhs
        return None


class SubI(WrappingBinary):
    __slots__ = ()
    name = "arith.subi"

    def evaluate(self, lhs: int, rhs: int) -> int:
        return lhs - rhs

    def cancel(self, lhs: Value, rhs: Value) -> Folded:
        """a - a -> 0; (a + b) - b -> a"""
        return self.constant(0) if lhs is rhs else other_operand(defined_by(lhs, AddI), rhs)


class MulI(WrappingBinary):
    __slots__ = ()
    name = "arith.muli"
    traits = COMMUTATIVE

    def evaluate(self, lhs: int, rhs: int) -> int:
        return lhs * rhs

    def identity(self) -> int:
        return 1

    def absorbing(self) -> int:
        return 0

    def result_names(self) -> list[str]:
        for factor, scale in self.operands, self.operands[::-1]:
            if scale.op is not None and scale.op.name == "vector.vscale" and factor.constant is not None:
                return [f"c{factor.constant}_vscale"]
        return []


class ShLI(WrappingBinary):
    __slots__ = ()
    name = "arith.shli"

    def evaluate(self, lhs: int, rhs: int) -> int:
        return numerics.shift_left(lhs, rhs, self.width)


class Exact(IntegerBinary, Promising):
    """A division or shift that may promise to discard only zeros."""

    __slots__ = ()
    syntax = "{lhs}, {rhs} (?exact{is_exact}?) {attrs} : {result.type}"
    is_exact = OptionalProperty(FLAG, "isExact")

    @property
    def makes_promises(self) -> bool:
        return "isExact" in self.attrs

    def broken_promise(self, result: Any, *operands: Any) -> str | None:
        lhs, rhs = operands
        restored = result * rhs if isinstance(self, Division) else result << rhs
        return None if unsigned(restored, self.width) == lhs else "exact"


class ShRUI(Exact):
    __slots__ = ()
    name = "arith.shrui"

    def evaluate(self, lhs: int, rhs: int) -> int:
        return numerics.shift_right_unsigned(lhs, rhs, self.width)


class ShRSI(Exact):
    __slots__ = ()
    name = "arith.shrsi"

    def evaluate(self, lhs: int, rhs: int) -> int:
        return numerics.shift_right_signed(lhs, rhs, self.width)


class Division(IntegerBinary):
    """Undefined if the divisor is zero, or if a signed quotient overflows."""

    __slots__ = ()
    effects = Effects.MAY_TRAP
    is_signed: ClassVar[bool] = False

    def own_effects(self) -> int:
        may_trap = not uniform(self.rhs) or (self.is_signed and self.rhs_is(-1))
        return Effects.MAY_TRAP if may_trap else Effects.NONE

    def identity(self) -> int | None:
        return 1


class TruncatingDivision(Division, Exact):
    __slots__ = ()

    def cancel(self, lhs: Value, rhs: Value) -> Folded:
        """(a * b) / b -> a, if the product does not wrap."""
        product = defined_by(lhs, MulI)
        if product and ("nsw" if self.is_signed else "nuw") in overflow_flags(product):
            return other_operand(product, rhs)
        return None


class DivUI(TruncatingDivision):
    __slots__ = ()
    name = "arith.divui"

    def evaluate(self, lhs: int, rhs: int) -> int:
        return numerics.divide_unsigned(lhs, rhs, self.width)


class DivSI(TruncatingDivision):
    __slots__ = ()
    name = "arith.divsi"
    is_signed = True

    def evaluate(self, lhs: int, rhs: int) -> int:
        return numerics.divide_signed(lhs, rhs, self.width)


class CeilDivUI(Division):
    __slots__ = ()
    name = "arith.ceildivui"

    def evaluate(self, lhs: int, rhs: int) -> int:
        return numerics.ceil_divide_unsigned(lhs, rhs, self.width)


class CeilDivSI(Division):
    __slots__ = ()
    name = "arith.ceildivsi"
    is_signed = True

    def evaluate(self, lhs: int, rhs: int) -> int:
        return numerics.ceil_divide_signed(lhs, rhs, self.width)

    def fold(self) -> Folded:
        """MLIR does not fold it on the most negative number, and its users' tests expect to find it still there."""
        is_kept = 1 << self.width >> 1 in map(uniform, self.operands) and not self.rhs_is(1)
        return False if is_kept else super().fold()


class FloorDivSI(Division):
    __slots__ = ()
    name = "arith.floordivsi"
    is_signed = True

    def evaluate(self, lhs: int, rhs: int) -> int:
        return numerics.floor_divide_signed(lhs, rhs, self.width)


class Remainder(Division):
    __slots__ = ()

    def fold(self) -> Folded:
        return self.constant(0) if self.rhs_is(1) else None


class RemUI(Remainder):
    __slots__ = ()
    name = "arith.remui"

    def evaluate(self, lhs: int, rhs: int) -> int:
        return numerics.remainder_unsigned(lhs, rhs, self.width)


class RemSI(Remainder):
    __slots__ = ()
    name = "arith.remsi"
    is_signed = True

    def evaluate(self, lhs: int, rhs: int) -> int:
        return numerics.remainder_signed(lhs, rhs, self.width)


class Lattice(IntegerBinary):
    """The meet or join of an order: commutative, associative and idempotent."""

    __slots__ = ()
    traits = COMMUTATIVE
    is_idempotent = True

    def identity(self) -> int:
        return 0

    def absorbing(self) -> int:
        return ~self.identity()


class AndI(Lattice):
    __slots__ = ()
    name = "arith.andi"

    def evaluate(self, lhs: int, rhs: int) -> int:
        return lhs & rhs

    def identity(self) -> int:
        return -1

    def cancel(self, lhs: Value, rhs: Value) -> Folded:
        """a & ~a -> 0; a & (a & b) -> a & b"""
        for first, second in (lhs, rhs), (rhs, lhs):
            if negated(first) is second:
                return self.constant(0)
            if other_operand(defined_by(first, AndI), second):
                return first
        return None


class OrI(Lattice):
    __slots__ = ()
    name = "arith.ori"

    def evaluate(self, lhs: int, rhs: int) -> int:
        return lhs | rhs

    def cancel(self, lhs: Value, rhs: Value) -> Folded:
        """a | (a ^ -1) -> -1"""
        for first, second in (lhs, rhs), (rhs, lhs):
            if negated(first) is second and first.op is not None:
                return first.op.operands[1]
        return None


class XOrI(IntegerBinary):
    __slots__ = ()
    name = "arith.xori"
    traits = COMMUTATIVE

    def evaluate(self, lhs: int, rhs: int) -> int:
        return lhs ^ rhs

    def cancel(self, lhs: Value, rhs: Value) -> Folded:
        """a ^ a -> 0; (a ^ b) ^ b -> a"""
        if lhs is rhs:
            return self.constant(0)
        return other_operand(defined_by(lhs, XOrI), rhs) or other_operand(defined_by(rhs, XOrI), lhs)


class MaxUI(Lattice):
    __slots__ = ()
    name = "arith.maxui"

    def evaluate(self, lhs: int, rhs: int) -> int:
        return max(lhs, rhs)


class MinUI(Lattice):
    __slots__ = ()
    name = "arith.minui"

    def evaluate(self, lhs: int, rhs: int) -> int:
        return min(lhs, rhs)

    def identity(self) -> int:
        return -1


class MaxSI(Lattice):
    __slots__ = ()
    name = "arith.maxsi"

    def evaluate(self, lhs: int, rhs: int) -> int:
        return numerics.max_signed(lhs, rhs, self.width)

    def identity(self) -> int:
        return 1 << self.width >> 1


class MinSI(Lattice):
    __slots__ = ()
    name = "arith.minsi"

    def evaluate(self, lhs: int, rhs: int) -> int:
        return numerics.min_signed(lhs, rhs, self.width)

    def identity(self) -> int:
        return ~(1 << self.width >> 1)


class AddUIExtended(Elementwise):
    """A sum and its carry."""

    __slots__ = ()
    name = "arith.addui_extended"
    syntax = "{lhs}, {rhs} {attrs} : {sum.type}, {overflow.type}"
    traits = COMMUTATIVE
    lhs, rhs = (Operand(INTEGER_LIKE, like="sum", mismatch=same_types("lhs", "rhs", "sum")) for _ in range(2))
    sum, overflow = Result(INTEGER_LIKE), Result(BOOL_LIKE)

    def evaluate(self, lhs: int, rhs: int) -> tuple[int, int]:
        return lhs + rhs, lhs + rhs >> self.width

    def fold(self) -> list[Value | Attribute] | None:
        no_carry = self.constant(0, position=1) if uniform(self.rhs) == 0 else None
        return [self.lhs, no_carry] if no_carry else None

    def result_names(self) -> tuple[str, str]:
        return "sum", "overflow"


class ExtendedProduct(Elementwise):
    """The low and high halves of a product."""

    __slots__ = ()
    syntax = "{lhs}, {rhs} {attrs} : {lhs.type}"
    traits = COMMUTATIVE
    lhs, rhs = Operand(INTEGER_LIKE), Operand(INTEGER_LIKE, like="lhs", mismatch=_MIXED_HALVES)
    low, high = (Result(INTEGER_LIKE, like="lhs", mismatch=_MIXED_HALVES) for _ in range(2))

    def fold(self) -> list[Value | Attribute] | None:
        return [self.rhs, self.rhs] if uniform(self.rhs) == 0 else None

    def result_names(self) -> tuple[str, str]:
        return "low", "high"


class MulSIExtended(ExtendedProduct):
    __slots__ = ()
    name = "arith.mulsi_extended"

    def evaluate(self, lhs: int, rhs: int) -> tuple[int, int]:
        product = signed(lhs, self.width) * signed(rhs, self.width)
        return product, product >> self.width


class MulUIExtended(ExtendedProduct):
    __slots__ = ()
    name = "arith.mului_extended"

    def evaluate(self, lhs: int, rhs: int) -> tuple[int, int]:
        return lhs * rhs, lhs * rhs >> self.width

    def fold(self) -> list[Value | Attribute] | None:
        zero = self.constant(0) if uniform(self.rhs) == 1 else None
        return [self.lhs, zero] if zero else super().fold()
