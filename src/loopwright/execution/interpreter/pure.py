"""The ops that touch no memory: constants, and all that have an `evaluate`."""

from __future__ import annotations

from typing import Any

from loopwright.dialects.evaluation import Evaluator, can_evaluate, evaluator, has_promises, located
from loopwright.dialects.values import POISON, Poison, PoisonError, from_attribute, normalizer, spread
from loopwright.execution.elements import as_dense
from loopwright.execution.interpreter.buffers import constant_buffer
from loopwright.execution.interpreter.machine import Frame, Machine, Step, UnsupportedOp, step_for
from loopwright.execution.interpreter.operands import map_reader
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import LimitError
from loopwright.ir.floats import fits_double
from loopwright.ir.traits import Traits
from loopwright.ir.types import (
    INDEX,
    ComplexType,
    FloatType,
    TensorType,
    Type,
    UnrankedTensorType,
    VectorType,
    is_memref,
    unsigned,
)

MAX_LANES = 1 << 22


@step_for("")
def pure_step(op: Op, machine: Machine) -> Step:
    for result in op.results:
        _require_supported(result.type)
    if op.traits & Traits.CONSTANT:
        is_buffer = is_memref(op.results[0].type) and op.attrs["value"] is not POISON
        return constant_buffer(op, machine) if is_buffer else _constant(op)
    if not can_evaluate(op) or (is_memref(op.results[0].type) and op.name != "arith.select"):
        raise UnsupportedOp(f"the interpreter cannot run '{op.name}'")
    if op.parent_op is not None and op.parent_op.name == "vector.mask":
        return _masked(op, op.parent_op)
    type = op.results[0].type
    is_plain = op.traits & Traits.ELEMENTWISE and type.scalar is type and not has_promises(op)
    return _binary(op) if is_plain and (len(op.operands), len(op.results)) == (2, 1) else _general(op, evaluator(op))


def _require_supported(type: Type) -> None:
    part = type.scalar.element if isinstance(type.scalar, ComplexType) else type.scalar
    if (
        (isinstance(part, FloatType) and not fits_double(part))
        or (isinstance(type, VectorType) and any(type.scalable))
        or (isinstance(type, TensorType) and not type.is_static)
        or isinstance(type, UnrankedTensorType)
    ):
        raise UnsupportedOp(f"the interpreter cannot compute with values of type {type}")
    if isinstance(type, (VectorType, TensorType)) and type.size > MAX_LANES:
        raise LimitError(f"{type} passes the interpreter's limit of {MAX_LANES} lanes")


def _constant(op: Op) -> Step:
    result, attribute = op.results[0], op.attrs["value"]
    if attribute is not POISON and result.type.scalar is not result.type:
        attribute = as_dense(attribute)
    value = Poison("use of a poison value", op.loc) if attribute is POISON else from_attribute(attribute)
    if value is None:
        raise UnsupportedOp(f"the interpreter cannot read this constant of type {result.type}")
    value = spread(value, result.type)

    def constant(frame: Frame) -> None:
        frame[result] = value

    return constant


def _binary(op: Op) -> Step:
    """Most ops that run are of this kind, so it saves the calls that `evaluator` would make."""
    (lhs, rhs), result = op.operands, op.results[0]
    evaluate, normalize = op.evaluate, normalizer(result.type)

    def binary(frame: Frame) -> None:
        try:
            frame[result] = normalize(evaluate(frame[lhs], frame[rhs]))
        except PoisonError as error:
            frame[result] = located(error.poison, op)

    return binary


def _general(op: Op, evaluate: Evaluator) -> Step:
    operands, results = op.operands, op.results

    def general(frame: Frame) -> None:
        outcome = evaluate(*[frame[operand] for operand in operands])
        if len(results) == 1:
            frame[results[0]] = outcome
        else:
            frame.update(zip(results, outcome))

    return general


def _masked(op: Op, holder: Any) -> Step:
    evaluate = evaluator(op)

    def masked(frame: Frame) -> None:
        frame[op.results[0]] = evaluate(*[frame[operand] for operand in op.operands], mask=frame[holder.mask])

    return masked


@step_for("affine.apply", "affine.min", "affine.max")
def affine_arithmetic(op: Any, machine: Machine) -> Step:
    """As `evaluate`, with the map prepared once."""
    read, result, pick = map_reader(op.bound), op.result, max if op.name == "affine.max" else min

    def run(frame: Frame) -> None:
        try:
            frame[result] = unsigned(pick(read(frame)), INDEX.width)
        except PoisonError as error:
            frame[result] = error.poison

    return run


@step_for("builtin.unrealized_conversion_cast", "memref.memory_space_cast", "memref.distinct_objects")
def forward(op: Op, machine: Machine) -> Step:
    if op.name.startswith("builtin") and [value.type for value in op.operands] != [value.type for value in op.results]:
        raise UnsupportedOp("the interpreter cannot run a conversion that was never realized")
    return lambda frame: frame.update(zip(op.results, [frame[operand] for operand in op.operands]))
