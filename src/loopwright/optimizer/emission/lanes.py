"""Operations across the lanes of vectors: masks, index sequences and shuffles."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce

from loopwright.analysis.linear import Linear, variable
from loopwright.dialects import arith, vector
from loopwright.ir.core import Op, Value
from loopwright.ir.types import I1, I16, I32, INDEX, Type, VectorType
from loopwright.optimizer.emission.scopes import Scope


def is_vector(value: Value) -> bool:
    return isinstance(value.type, VectorType)


def vector_type(scope: Scope, element: Type) -> VectorType:
    return VectorType([scope.lanes], element)


def spread(scope: Scope, value: Value) -> Value:
    """A vector as it is, and a scalar in every lane."""
    if is_vector(value):
        return value
    return scope.op(vector.Broadcast, value, vector=vector_type(scope, value.type))


def in_lane(scope: Scope, linear: Linear, lane: int) -> Linear:
    return linear.substitute({scope.lane: variable(scope.lane) + lane})


def gathered(scope: Scope, scalars: Sequence[Value]) -> Value:
    return scope.op(vector.FromElements, elements=tuple(scalars), dest=vector_type(scope, scalars[0].type))


def extract(scope: Scope, value: Value, lane: int) -> Value:
    if not is_vector(value):
        return value
    return scope.shared((value, lane), lambda: vector.Extract.build(scope.build, value, [lane]).result)


def index_value(scope: Scope, linear: Linear) -> Value:
    """A vector if `linear` differs between the lanes."""
    if not linear.uses([scope.lane]):
        return scope.index(linear)
    if any(floor.numerator.uses([scope.lane]) for floor in linear.floors):
        return gathered(scope, [scope.index(in_lane(scope, linear, lane)) for lane in range(scope.lanes)])
    type = vector_type(scope, INDEX)
    steps = scope.op(arith.MulI, scope.op(vector.Step, result=type), scope.constant(linear[scope.lane], type))
    return scope.op(arith.AddI, spread(scope, scope.index(linear)), steps)


def both(scope: Scope, first: Value | None, second: Value | None) -> Value | None:
    """The conjunction of two conditions, where None stands for true."""
    if first is None or second is None:
        return first or second
    return binary(scope, arith.AndI, first, second)


def binary(scope: Scope, kind: type[Op], first: Value, second: Value) -> Value:
    if is_vector(first) or is_vector(second):
        first, second = spread(scope, first), spread(scope, second)
    return scope.op(kind, first, second)


def mask(scope: Scope, constraints: Iterable[Linear]) -> Value | None:
    """Where all the constraints hold; None if there are none."""
    return reduce(lambda a, b: both(scope, a, b), (_holds(scope, constraint) for constraint in constraints), None)


def _holds(scope: Scope, constraint: Linear) -> Value | None:
    if not constraint.uses([scope.lane]):
        return scope.holds([constraint])
    slope, type = constraint[scope.lane], vector_type(scope, I1)
    if any(floor.numerator.uses([scope.lane]) for floor in constraint.floors):
        zero = scope.constant(0, vector_type(scope, INDEX))
        return scope.op(arith.CmpI, index_value(scope, constraint), zero, predicate="sge")
    if slope < 0:
        return scope.op(vector.CreateMask, scope.index(constraint // -slope + 1), result=type)
    failing = scope.op(vector.CreateMask, scope.index(-(constraint // slope)), result=type)
    return scope.op(arith.XOrI, failing, scope.constant(1, type))


def shuffle(scope: Scope, first: Value, second: Value, lanes: Iterable[int]) -> Value:
    picks = tuple(lanes)
    return scope.op(vector.Shuffle, first, second, mask=picks, vector=VectorType([len(picks)], first.type.scalar))


def pick(scope: Scope, parts: Sequence[Value], lanes: Iterable[int]) -> Value:
    """Lanes of two to four vectors, numbered as if those were one."""
    if len(parts) > 2:
        parts = [shuffle(scope, a, b, range(2 * scope.lanes)) for a, b in (parts[:2], (parts[2], parts[-1]))]
    return shuffle(scope, parts[0], parts[1], lanes)


def reverse(scope: Scope, value: Value) -> Value:
    return shuffle(scope, value, value, reversed(range(scope.lanes)))


def pair_products(scope: Scope, first: Value, second: Value) -> Value:
    """Written in the way in which LLVM recognizes its instruction."""
    count, in_lanes = scope.lanes, is_vector(first) or is_vector(second)
    halves = (scope.op(vector.BitCast, spread(scope, v), result=VectorType([2 * count], I16)) for v in (first, second))
    products = scope.op(arith.MulI, *(scope.op(arith.ExtSI, v, out=VectorType([2 * count], I32)) for v in halves))
    sums = scope.op(arith.AddI, *(shuffle(scope, products, products, range(odd, 2 * count, 2)) for odd in range(2)))
    return sums if in_lanes else extract(scope, sums, 0)


def _length(value: Value) -> int:
    assert isinstance(value.type, VectorType)
    return value.type.size


def _partners(rows: Sequence[Value], distance: int) -> list[tuple[Value, Value]]:
    return [(rows[row], rows[row + distance]) for row in range(len(rows)) if not row & distance]


def transpose(scope: Scope, rows: Sequence[Value]) -> list[Value]:
    """Each round exchanges one bit of the row's number with the same bit of the lane's. Short rows are joined first."""
    rows, count = list(rows), len(rows)
    length = _length(rows[0])
    while (width := _length(rows[0])) < count:
        rows = [shuffle(scope, first, second, range(2 * width)) for first, second in _partners(rows, length)]
    for bit in (1 << power for power in range(len(rows).bit_length() - 1)):
        for low in (row for row in range(len(rows)) if not row & bit):
            first, second = rows[low], rows[low + bit]
            rows[low] = shuffle(scope, first, second, (count + k - bit if k & bit else k for k in range(count)))
            rows[low + bit] = shuffle(scope, first, second, (count + k if k & bit else k + bit for k in range(count)))
    return rows
