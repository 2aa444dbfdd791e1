"""Applies an op's `evaluate` to whole values, for the folder and the interpreter alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

from loopwright.dialects.values import Poison, PoisonError, normalizer, spread
from loopwright.ir.core import Op
from loopwright.ir.locations import UNKNOWN
from loopwright.ir.traits import Traits
from loopwright.ir.types import Type

Evaluator = Callable[..., Any]


class Promising(Op):
    """An op with flags that make its result poison for some operands."""

    __slots__ = ()

    @property
    def makes_promises(self) -> bool:
        raise NotImplementedError

    def broken_promise(self, result: Any, *operands: Any) -> str | None:
        """The flag that one lane's operands and (wrapped or rounded) result violate, if any."""
        raise NotImplementedError


def can_evaluate(op: Op) -> bool:
    return type(op).evaluate is not Op.evaluate


def evaluator(op: Op, check_flags: bool = True) -> Evaluator:
    """The function from the op's operands to its result, or to a tuple of its results.

    For an elementwise op, an operand that is a single number stands for all lanes.
    """
    if not op.traits & Traits.ELEMENTWISE:
        return _whole_evaluator(op)
    lane = lane_evaluator(op, check_flags)
    if op.results[0].type.scalar is op.results[0].type:
        return lane
    count = len(op.results)

    def over_lanes(*operands: Any) -> Any:
        if not any(isinstance(operand, tuple) for operand in operands):
            return lane(*operands)
        lanes = tuple(map(lane, *[operand if isinstance(operand, tuple) else repeat(operand) for operand in operands]))
        return lanes if count == 1 else tuple(zip(*lanes)) or ((),) * count

    return over_lanes


def lane_evaluator(op: Op, check_flags: bool = True) -> Evaluator:
    """Like `evaluator`, for one lane of an elementwise op."""
    evaluate = op.evaluate
    normalizers = [normalizer(result.type.scalar) for result in op.results]
    normalize = normalizers[0]

    def single(*operands: Any) -> Any:
        try:
            return normalize(evaluate(*operands))
        except PoisonError as error:
            return located(error.poison, op)

    def several(*operands: Any) -> Any:
        try:
            return tuple(normalize(result) for normalize, result in zip(normalizers, evaluate(*operands)))
        except PoisonError as error:
            return (located(error.poison, op),) * len(normalizers)

    if len(normalizers) > 1:
        return several
    return _checking_flags(op, single) if check_flags and has_promises(op) else single


def has_promises(op: Op) -> bool:
    return isinstance(op, Promising) and op.makes_promises


def located(poison: Poison, op: Op) -> Poison:
    """Poison that has no origin yet arose in `op`."""
    return Poison(poison.reason, op.loc) if poison.loc is UNKNOWN else poison


def _checking_flags(op: Op, lane: Evaluator) -> Evaluator:
    assert isinstance(op, Promising)

    def checked(*operands: Any) -> Any:
        result = lane(*operands)
        try:
            flag = None if isinstance(result, Poison) else op.broken_promise(result, *operands)
        except PoisonError as error:
            return error.poison
        return result if flag is None else Poison(f"'{op.name}' breaks the promise of its '{flag}' flag", op.loc)

    return checked


def _whole_evaluator(op: Op) -> Evaluator:
    types = [result.type for result in op.results]

    def whole(*operands: Any, **options: Any) -> Any:
        try:
            outcome = op.evaluate(*operands, **options)
        except PoisonError as error:
            outcome = error.poison if len(types) == 1 else [error.poison] * len(types)
        results: Sequence[Any] = [outcome] if len(types) == 1 else outcome
        finished = tuple(_finish(result, type, op) for result, type in zip(results, types))
        return finished[0] if len(types) == 1 else finished

    return whole


def _finish(value: Any, type: Type, op: Op) -> Any:
    normalize = normalizer(type.scalar)
    if isinstance(value, Poison):
        return spread(located(value, op), type)
    if type.scalar is type:
        return normalize(value)
    return tuple([located(lane, op) if isinstance(lane, Poison) else normalize(lane) for lane in value])
