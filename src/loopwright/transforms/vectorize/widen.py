"""Scalar ops rewritten, one by one, as ops on vectors. Loops and memory accesses are the caller's business."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects import arith, vector
from loopwright.dialects.values import uniform
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import FloatType, IndexType, IntegerType, Type, VectorType


def is_lane_type(type: Type) -> bool:
    return isinstance(type, (IntegerType, IndexType, FloatType))


def can_widen(op: Op) -> bool:
    """Whether `op` is on scalars, and means the same lane by lane."""
    return bool(op.traits & Traits.ELEMENTWISE) and all(is_lane_type(v.type) for v in (*op.operands, *op.results))


class Widener:
    """Builds the vector form of some scalar code, which it leaves as it is.

    A value of the old code either differs between lanes, and is in `vectors`, or is uniform: then `scalars` has
    its copy, if it needs one. The caller enters what its loads give in one or the other.
    """

    def __init__(self, shape: Sequence[int], scalars: dict[Value, Value] | None = None) -> None:
        self.shape = tuple(shape)
        self.vectors: dict[Value, Value] = {}
        self.scalars = {} if scalars is None else scalars
        self._broadcasts: dict[tuple[Value, Block], Value] = {}

    def type(self, scalar: Type) -> VectorType:
        return VectorType(self.shape, scalar)

    def scalar(self, value: Value) -> Value:
        """The new form of a uniform value."""
        return self.scalars.get(value, value)

    def vector(self, value: Value, build: Builder) -> Value:
        """The vector for any value, to be used at `build`. A uniform one is broadcast once."""
        if value in self.vectors:
            return self.vectors[value]
        scalar = self.scalar(value)
        place = self.broadcast_place(scalar, build)
        if (scalar, place.block) not in self._broadcasts:
            type, number = self.type(scalar.type), uniform(scalar)
            self._broadcasts[scalar, place.block] = (
                place.value(vector.Broadcast, scalar, vector=type) if number is None else place.constant(number, type)
            )
        return self._broadcasts[scalar, place.block]

    def broadcast_place(self, scalar: Value, build: Builder) -> Builder:
        """Right after the definition, so that it serves every use and stays out of inner loops."""
        return build.at(scalar.block, scalar.op.next if scalar.op else scalar.block.first)

    def emit(self, op: Op, build: Builder, mask: Value | None = None) -> Op:
        """Widen `op` if some operand differs between lanes, and copy it otherwise."""
        if any(operand in self.vectors for operand in op.operands):
            return self.widen(op, build, mask)
        return build.clone(op, self.scalars)

    def widen(self, op: Op, build: Builder, mask: Value | None = None) -> Op:
        """The vector form of an op that `can_widen`. It does not trap on the lanes that `mask` leaves out."""
        operands = [self.vector(operand, build) for operand in op.operands]
        if mask is not None and op.own_effects() & Effects.MAY_TRAP:
            harmless_divisor = build.constant(1, operands[-1].type)
            operands[-1] = build.value(arith.Select, mask, operands[-1], harmless_divisor)
        types = [self.type(result.type) for result in op.results]
        wide = build.insert(type(op)(operands, types, dict(op.attrs), loc=op.loc))
        self.vectors.update(zip(op.results, wide.results))
        return wide
