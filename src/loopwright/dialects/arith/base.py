"""What the elementwise ops of `arith` and `math` have in common."""

from __future__ import annotations

from loopwright.dialects.values import to_attribute
from loopwright.ir.attributes import Attribute
from loopwright.ir.constraints import BOOL_LIKE
from loopwright.ir.core import Op, OpT, Value
from loopwright.ir.fields import Result
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import I1, Type

Folded = Value | Attribute | bool | None


def booleans_like(type: Type) -> Type:
    return type.with_scalar(I1)


def boolean_result(like: str) -> Result:
    """An `i1` for each lane of an operand."""
    mismatch = "failed to verify that result type has i1 element type and same shape as operands"
    return Result(BOOL_LIKE, like=like, via=booleans_like, mismatch=mismatch)


def same_types(*names: str) -> str:
    """The verifier's words for fields that must have one type."""
    return f"failed to verify that all of {{{', '.join(names)}}} have same type"


def width_of(type: Type) -> int:
    """The bits in one lane of an integer, index or float type."""
    width: int = type.scalar.width  # type: ignore[attr-defined]
    return width


def defined_by(value: Value, kind: type[OpT]) -> OpT | None:
    return value.owner if isinstance(value.owner, kind) else None


def other_operand(op: Op | None, known: Value) -> Value | None:
    """The second operand of a binary op if `known` is the first, and the reverse."""
    if op is None:
        return None
    lhs, rhs = op.operands
    return lhs if rhs is known else rhs if lhs is known else None


class Elementwise(Op):
    """A pure op that applies lane by lane."""

    __slots__ = ()
    traits = Traits.ELEMENTWISE
    effects = Effects.NONE

    @property
    def width(self) -> int:
        """The bits in one lane of the first operand."""
        return width_of(self.operands[0].type)

    def constant(self, number: float, position: int = 0) -> Attribute | None:
        """A number as a constant of a result's type, if that type has constants."""
        return to_attribute(number, self.results[position].type)
