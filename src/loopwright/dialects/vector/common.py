"""Constraints and lane arithmetic that the vector ops share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from loopwright.dialects.memref.common import require
from loopwright.ir.core import Op, Value
from loopwright.ir.diagnostics import UndefinedBehavior
from loopwright.ir.fields import Constraint
from loopwright.ir.traits import Effects
from loopwright.ir.types import I1, Type, VectorType

Lanes = tuple[Any, ...]
POISON = -1
"""A position that selects no lane. The result may be anything."""

ANY_VECTOR = Constraint("vector of any type values", lambda type: isinstance(type, VectorType))
VECTOR = Constraint("vector of any type values", lambda type: isinstance(type, VectorType) and type.rank > 0)
FIXED_VECTOR = Constraint(
    "fixed-length vector of any type values", lambda type: isinstance(type, VectorType) and not any(type.scalable)
)
ANY_MASK = Constraint(
    "vector of 1-bit signless integer values", lambda type: isinstance(type, VectorType) and type.element is I1
)
MASK = Constraint(ANY_MASK.description, lambda type: ANY_MASK.accepts(type) and VECTOR.accepts(type))


class PureOp(Op):
    __slots__ = ()
    effects = Effects.NONE

    def require_same_element(self, operand: Value, role: str) -> None:
        require(self, operand.type.scalar is self.results[0].type.scalar, f"{role} and result have same element type")

    def require_result_type(self, expected: Type) -> None:
        found = self.results[0].type
        if found is not expected:
            raise self.error(
                f"inferred type(s) '{expected}' are incompatible with return type(s) of operation '{found}'"
            )


class Maskable(Op):
    """An op that `vector.mask` may wrap."""

    __slots__ = ()

    @property
    def mask_type(self) -> Type:
        raise NotImplementedError


def vector_type(value: Value) -> VectorType:
    assert isinstance(value.type, VectorType)
    return value.type


def fixed_shape(value: Value) -> tuple[int, ...]:
    """The shape of a vector whose lanes are to be computed, or `()` for a scalar."""
    type = value.type
    if isinstance(type, VectorType) and any(type.scalable):
        raise UndefinedBehavior(f"the length of '{type}' depends on the machine", value.loc)
    return type.shape if isinstance(type, VectorType) else ()


def select_dimensions(type: VectorType, dimensions: Sequence[int]) -> VectorType:
    return VectorType([type.shape[d] for d in dimensions], type.element, [type.scalable[d] for d in dimensions])


def or_scalar(type: VectorType) -> Type:
    return type if type.rank else type.element


def points(shape: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """The subscripts of each lane, in order."""
    return product(*map(range, shape))


def lane_at(point: Sequence[int], shape: Sequence[int]) -> int:
    lane = 0
    for subscript, size in zip(point, shape):
        lane = lane * size + subscript
    return lane


def as_lanes(given: Any, value: Value) -> Lanes:
    """What `evaluate` was given for `value`, with a scalar as one lane."""
    return given if isinstance(value.type, VectorType) else (given,)


def from_lanes(lanes: Sequence[Any], value: Value) -> Any:
    return tuple(lanes) if isinstance(value.type, VectorType) else lanes[0]
