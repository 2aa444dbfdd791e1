"""The ops on `index`. It has 64 bits here, but they fold only to what holds on a 32-bit target too."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Self

from loopwright.dialects import numerics
from loopwright.dialects.arith.base import Folded, width_of
from loopwright.dialects.values import uniform
from loopwright.ir.attributes import DialectAttr, IntegerAttr
from loopwright.ir.codecs import BOOL, INDEX_VALUE
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import UndefinedBehavior
from loopwright.ir.fields import Codec, Constraint, Operand, Property, Result
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import I1, INDEX, IndexType, IntegerType, signed, unsigned
from loopwright.syntax.dialect_syntax import declare_attribute, one_of

if TYPE_CHECKING:
    from loopwright.syntax.attribute_parser import AttributeParser
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

NARROW = 32
PREDICATE: Codec[str] = Codec(
    "index comparison predicate kind",
    lambda attribute: isinstance(attribute, DialectAttr) and attribute.name == "index",
    lambda attribute: attribute.body.split()[1],
    lambda predicate: DialectAttr("index", f"cmp_predicate {predicate}"),
)
INTEGER_OR_INDEX = Constraint("integer or index", lambda type: isinstance(type, (IntegerType, IndexType)))
_read_predicate = one_of(numerics.INTEGER_PREDICATES, "::mlir::index::IndexCmpPredicate")


def _read_attribute(parser: AttributeParser) -> str:
    parser.expect("cmp_predicate")
    return f"cmp_predicate {_read_predicate(parser)}"


declare_attribute("index", _read_attribute)


class Constant(Op):
    __slots__ = ()
    name = "index.constant"
    syntax = "{attrs} {value}"
    traits = Traits.CONSTANT
    effects = Effects.NONE
    value = Property(INDEX_VALUE)
    result = Result(INDEX)

    def result_names(self) -> tuple[str]:
        return (f"idx{self.value}",)


class BoolConstant(Op):
    __slots__ = ()
    name = "index.bool.constant"
    syntax = "{attrs} {value}"
    traits = Traits.CONSTANT
    effects = Effects.NONE
    value = Property(BOOL)
    result = Result(I1)

    def result_names(self) -> tuple[str]:
        return ("true" if self.value else "false",)


class SizeOf(Op):
    __slots__ = ()
    name = "index.sizeof"
    syntax = "{attrs}"
    effects = Effects.NONE
    result = Result(INDEX)

    def evaluate(self) -> int:
        return INDEX.width


class Portable(Op):
    """An op on two indices. `compute` takes them and their width."""

    __slots__ = ()
    effects = Effects.NONE
    lhs, rhs = Operand(INDEX), Operand(INDEX)
    compute: ClassVar[Callable[..., int]]

    def evaluate(self, lhs: int, rhs: int) -> int:
        return self.compute(lhs, rhs, INDEX.width)

    def portable_result(self, lhs: int, rhs: int) -> int | None:
        """The result, if its low bits are those that a 32-bit target computes."""
        try:
            wide, narrow = self.evaluate(lhs, rhs), self.compute(unsigned(lhs, NARROW), unsigned(rhs, NARROW), NARROW)
        except UndefinedBehavior:
            return None
        return wide if unsigned(wide - narrow, NARROW) == 0 else None

    def fold(self) -> Folded:
        lhs, rhs = uniform(self.lhs), uniform(self.rhs)
        return False if None not in (lhs, rhs) and self.portable_result(lhs, rhs) is None else None


class Binary(Portable):
    """`x op identity` is x."""

    __slots__ = ()
    syntax = "{lhs}, {rhs} {attrs}"
    result = Result(INDEX)
    identity: ClassVar[int | None] = None

    def fold(self) -> Folded:
        return self.lhs if self.identity is not None and self.rhs.constant == self.identity else super().fold()


class Associative(Binary):
    __slots__ = ()
    traits = Traits.COMMUTATIVE


class Division(Binary):
    __slots__ = ()
    effects = Effects.MAY_TRAP

    def own_effects(self) -> int:
        return Effects.MAY_TRAP if self.rhs.constant in (None, 0, -1) else Effects.NONE

    def portable_result(self, lhs: int, rhs: int) -> int | None:
        """A quotient that overflows on a 32-bit target may be anything there."""
        overflows = (signed(lhs, INDEX.width), signed(rhs, INDEX.width)) == (-(1 << NARROW - 1), -1)
        return self.evaluate(lhs, rhs) if overflows else super().portable_result(lhs, rhs)


class Add(Associative):
    __slots__ = ()
    name = "index.add"
    compute = staticmethod(lambda lhs, rhs, width: lhs + rhs)
    identity = 0


class Sub(Binary):
    __slots__ = ()
    name = "index.sub"
    compute = staticmethod(lambda lhs, rhs, width: lhs - rhs)
    identity = 0


class Mul(Associative):
    __slots__ = ()
    name = "index.mul"
    compute = staticmethod(lambda lhs, rhs, width: lhs * rhs)
    identity = 1

    def fold(self) -> Folded:
        return self.rhs if self.rhs.constant == 0 else super().fold()


class DivS(Division):
    __slots__ = ()
    name = "index.divs"
    compute = staticmethod(numerics.divide_signed)


class DivU(Division):
    __slots__ = ()
    name = "index.divu"
    compute = staticmethod(numerics.divide_unsigned)


class CeilDivS(Division):
    __slots__ = ()
    name = "index.ceildivs"
    compute = staticmethod(numerics.ceil_divide_signed)


class CeilDivU(Division):
    __slots__ = ()
    name = "index.ceildivu"
    compute = staticmethod(numerics.ceil_divide_unsigned)


class FloorDivS(Division):
    __slots__ = ()
    name = "index.floordivs"
    compute = staticmethod(numerics.floor_divide_signed)


class RemS(Division):
    __slots__ = ()
    name = "index.rems"
    compute = staticmethod(numerics.remainder_signed)


class RemU(Division):
    __slots__ = ()
    name = "index.remu"
    compute = staticmethod(numerics.remainder_unsigned)


class Shl(Binary):
    __slots__ = ()
    name = "index.shl"
    compute = staticmethod(numerics.shift_left)


class ShrS(Binary):
    __slots__ = ()
    name = "index.shrs"
    compute = staticmethod(numerics.shift_right_signed)


class ShrU(Binary):
    __slots__ = ()
    name = "index.shru"
    compute = staticmethod(numerics.shift_right_unsigned)


class MaxS(Associative):
    __slots__ = ()
    name = "index.maxs"
    compute = staticmethod(numerics.max_signed)


class MinS(Associative):
    __slots__ = ()
    name = "index.mins"
    compute = staticmethod(numerics.min_signed)


class MaxU(Associative):
    __slots__ = ()
    name = "index.maxu"
    compute = staticmethod(lambda lhs, rhs, width: max(lhs, rhs))


class MinU(Associative):
    __slots__ = ()
    name = "index.minu"
    compute = staticmethod(lambda lhs, rhs, width: min(lhs, rhs))


class And(Associative):
    __slots__ = ()
    name = "index.and"
    compute = staticmethod(lambda lhs, rhs, width: lhs & rhs)


class Or(Associative):
    __slots__ = ()
    name = "index.or"
    compute = staticmethod(lambda lhs, rhs, width: lhs | rhs)


class XOr(Associative):
    __slots__ = ()
    name = "index.xor"
    compute = staticmethod(lambda lhs, rhs, width: lhs ^ rhs)


class Cmp(Portable):
    __slots__ = ()
    name = "index.cmp"
    pred = Property(PREDICATE)
    result = Result(I1)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        predicate, offset = _read_predicate(parser), parser.offset
        operands = parser.resolve_all(parser.operands("("), (INDEX, INDEX), offset)
        op = cls(operands, (I1,), parser.attributes())
        op.pred = predicate
        return op

    def print(self, printer: Printer) -> None:
        printer.write(f" {self.pred}({printer.values(self.operands)}){printer.attributes(self, 'pred')}")

    def compute(self, lhs: int, rhs: int, width: int) -> int:
        return numerics.compare(self.pred, lhs, rhs, width)

    def fold(self) -> Folded:
        if self.lhs is self.rhs:
            return IntegerAttr(self.evaluate(0, 0), I1)
        answers = self._answers(INDEX.width) | self._answers(NARROW)
        return IntegerAttr(answers.pop(), I1) if len(answers) == 1 else super().fold()

    def _answers(self, width: int) -> set[int]:
        """What it may give when it compares a constant with a minimum or maximum that has a constant bound."""
        extremum, constant = self.lhs.op, self.rhs.constant
        if constant is None or not isinstance(extremum, (MaxS, MinS, MaxU, MinU)) or extremum.rhs.constant is None:
            return {False, True}
        # The answer does not change between these points.
        bound = extremum.rhs.constant
        points = [
            unsigned(point + step, width) for point in (0, 1 << width - 1, bound, constant) for step in (-1, 0, 1)
        ]
        clamped = [unsigned(extremum.compute(point, unsigned(bound, width), width), width) for point in points]
        return {self.compute(value, unsigned(constant, width), width) for value in clamped}


class Cast(Op):
    __slots__ = ()
    syntax = "{input} {attrs} : {input.type} to {output.type}"
    effects = Effects.NONE
    input, output = Operand(INTEGER_OR_INDEX), Result(INTEGER_OR_INDEX)
    extend: ClassVar[Callable[[int, int], int]]

    def evaluate(self, value: int) -> int:
        return type(self).extend(value, width_of(self.input.type))

    def fold(self) -> Folded:
        value, target = uniform(self.input), self.output.type
        if isinstance(target, IntegerType) and value is not None:
            is_portable = unsigned(self.evaluate(value) - type(self).extend(value, NARROW), target.width) == 0
            return None if is_portable and not target.signedness else False
        return None

    def verify(self) -> None:
        source, target = self.input.type, self.output.type
        if (source is INDEX) == (target is INDEX):
            raise self.error(f"operand type '{source}' and result type '{target}' are cast incompatible")


class CastS(Cast):
    __slots__ = ()
    name = "index.casts"
    extend = signed


class CastU(Cast):
    __slots__ = ()
    name = "index.castu"
    extend = unsigned
