"""Folding ops, and making the constant ops that stand for what they fold to."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects.evaluation import can_evaluate, evaluator
from loopwright.dialects.values import POISON, Poison, from_attribute, lane_count, lanes_of, spread, to_attribute
from loopwright.ir.attributes import ArrayAttr, Attribute, IntegerAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.diagnostics import UndefinedBehavior
from loopwright.ir.locations import UNKNOWN, Location
from loopwright.ir.registry import lookup
from loopwright.ir.traits import Traits
from loopwright.ir.types import I1, INDEX, ShapedType, Type, VectorType

MAX_FOLDED_LANES = 1 << 16
"""Larger constants are left for run time, unless they are splats."""


def constant_op(attribute: Attribute, type: Type, origin: Op | None = None, loc: Location = UNKNOWN) -> Op:
    """A detached constant op. If it replaces a result of `origin`, it is in that op's dialect where that has one."""
    name = "arith.constant"
    if attribute is POISON:
        name = "ub.poison"
    elif isinstance(attribute, ArrayAttr):
        name = "complex.constant"
    elif origin is not None and origin.name.startswith("index.") and isinstance(attribute, IntegerAttr):
        name = {INDEX: "index.constant", I1: "index.bool.constant"}.get(type, name)
    kind = lookup(name)
    assert kind is not None
    return kind((), (type,), {"value": attribute}, loc=loc)


def materialize(build: Builder, value: complex | Attribute, type: Type, origin: Op | None = None) -> Value:
    """Insert a constant, given as an attribute or as a number. A number fills all lanes of a vector."""
    attribute = value if isinstance(value, Attribute) else to_attribute(value, type)
    assert attribute is not None, f"no constant has type {type}"
    return build.insert(constant_op(attribute, type, origin, build.loc)).results[0]


def fold(op: Op) -> Sequence[Value | Attribute] | bool | None:
    """What each result equals; True if the op was changed in place; None if nothing is known.

    An op's own `fold` may return False to keep its constant operands from being evaluated.
    """
    if op.traits & Traits.CONSTANT:
        return None
    folded = op.fold()
    if folded is True:
        return True
    if isinstance(folded, (Value, Attribute)):
        return (folded,)
    if folded:
        return folded
    attributes = [operand.attribute for operand in op.operands]
    if not any(attributes):
        return None
    if folded is None and can_evaluate(op) and (results := _fold_constants(op, attributes)):
        return results
    if op.traits & Traits.COMMUTATIVE and attributes[0] and not attributes[1]:
        op.set_operands([op.operands[1], op.operands[0], *op.operands[2:]])
        return True
    return None


def _fold_constants(op: Op, attributes: Sequence[Attribute | None]) -> list[Attribute] | None:
    if op.traits & Traits.ELEMENTWISE and POISON in attributes:
        return [POISON] * len(op.results)
    if any(attribute is None or lane_count(attribute) > MAX_FOLDED_LANES for attribute in attributes):
        return None
    operands = [from_attribute(attribute) for attribute in attributes]
    if None in operands:
        return None
    if not op.traits & Traits.ELEMENTWISE:
        if not all(_has_few_lanes(value.type) for value in (*op.operands, *op.results)):
            return None
        operands = [spread(value, operand.type) for value, operand in zip(operands, op.operands)]
    try:
        outcome = evaluator(op, check_flags=False)(*operands)
    except UndefinedBehavior:
        return None
    results = []
    for value, result in zip([outcome] if len(op.results) == 1 else outcome, op.results):
        attribute = None if any(isinstance(x, Poison) for x in lanes_of(value)) else to_attribute(value, result.type)
        if attribute is None:
            return None
        results.append(attribute)
    return results


def _has_few_lanes(type: Type) -> bool:
    if isinstance(type, VectorType) and any(type.scalable):
        return False
    return not isinstance(type, ShapedType) or (type.is_static and type.size <= MAX_FOLDED_LANES)
