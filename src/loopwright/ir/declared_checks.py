"""The checks that follow from an op's fields and traits. Each raises a `VerifyError`."""

from __future__ import annotations

from typing import Any

from loopwright.ir.attributes import DenseArrayAttr, StringAttr
from loopwright.ir.core import Op
from loopwright.ir.fields import SEGMENTS, Constraint, Typed, fields_of, has_segments, per_kind
from loopwright.ir.traits import Traits
from loopwright.ir.types import (
    I32,
    FloatType,
    IntegerType,
    TensorType,
    Type,
    UnrankedTensorType,
    VectorType,
    compatible_shapes,
)

_VISIBILITIES = ("public", "private", "nested")
_SHAPED_VALUES = (VectorType, TensorType, UnrankedTensorType)


@per_kind
def _counts(kind: type[Op]) -> list[tuple[str, int, bool]]:
    """For each role, the fewest items that an op may have, and whether that is also the most."""
    roles = {role: fields_of(kind, role) for role in ("regions", "results", "successors", "operands")}
    required = {role: sum(not (field.variadic or field.optional) for field in roles[role]) for role in roles}
    return [(role, required[role], required[role] == len(roles[role])) for role in roles]


def check_counts(op: Op) -> None:
    for role, required, is_exact in _counts(type(op)):
        found = len(getattr(op, role))
        if found < required or (is_exact and found > required):
            raise op.error(_count_message(role, required, found, is_exact))
    if has_segments(type(op)):
        _check_segments(op)


def _count_message(role: str, required: int, found: int, is_exact: bool) -> str:
    if role == "successors":
        noun = "successor" if required == 1 and is_exact else role
        return f"requires {'' if is_exact else 'at least '}{required} {noun} but found {found}"
    if is_exact and required < 2:
        return (
            f"requires zero {role}"
            if not required
            else f"requires {'a single' if role == 'operands' else 'one'} {role[:-1]}"
        )
    message = f"expected {required} {'' if is_exact else 'or more '}{role}"
    return f"{message}, but found {found}" if role == "operands" else message


def _check_segments(op: Op) -> None:
    sizes, fields = op.attrs.get(SEGMENTS), fields_of(type(op), "operands")
    if sizes is None:
        sizes = op.attrs[SEGMENTS] = DenseArrayAttr([0] * len(fields), I32)
    if not isinstance(sizes, DenseArrayAttr) or sizes.element is not I32:
        raise op.error(f"requires dense i32 array attribute '{SEGMENTS}'")
    if any(size < 0 for size in sizes.values):
        raise op.error(f"'{SEGMENTS}' attribute cannot have negative elements")
    if sum(sizes.values) != len(op.operands):
        total = f"the total size ({sum(sizes.values)}) specified in attribute '{SEGMENTS}'"
        raise op.error(f"operand count ({len(op.operands)}) does not match with {total}")
    if len(sizes.values) != len(fields):
        counts = f"must have {len(fields)} elements, but got {len(sizes.values)}"
        raise op.error(f"'{SEGMENTS}' attribute for specifying operand segments {counts}")
    for field, size in zip(fields, sizes.values):
        if size != 1 and not field.variadic and not field.optional:
            raise op.error(f"'{SEGMENTS}' must give '{field.name}' one operand, but gives it {size}")


def check_placement(op: Op) -> None:
    """The op's parent, and how many blocks its regions have."""
    if op.parents and (op.parent_op is None or op.parent_op.name not in op.parents):
        raise op.error(f"expects parent op {'to be one of ' * (len(op.parents) > 1)}'{', '.join(op.parents)}'")
    if op.traits & Traits.SINGLE_BLOCK or op.implicit_terminator:
        for position, region in enumerate(op.regions):
            if len(region.blocks) > 1:
                raise op.error(f"expects region #{position} to have 0 or 1 blocks")
            if region.blocks and region.entry.first is None and not op.traits & Traits.NO_TERMINATOR:
                raise op.error("expects a non-empty block")


@per_kind
def _properties(kind: type[Op]) -> list[Any]:
    return sorted(fields_of(kind, "attrs"), key=lambda field: field.key)


def check_properties(op: Op) -> None:
    properties = _properties(type(op))
    for field in properties:
        if field.key not in op.attrs and not field.optional:
            raise op.error(f"requires attribute '{field.key}'")
    for field in properties:
        if field.key in op.attrs and not field.codec.accepts(op.attrs[field.key]):
            raise op.error(f"attribute '{field.key}' failed to satisfy constraint: {field.codec.description}")


def check_types(op: Op) -> None:
    """Those of the operands and results. The counts are right."""
    typed = fields_of(type(op), "operands") + fields_of(type(op), "results")
    known = {field.name: types for field in typed if (types := _checked_types(op, field))}
    for field in typed:
        if field.like in known and field.name in known:
            expected = field.infer({field.like: known[field.like][0]})
            if any(type is not expected for type in known[field.name]):
                raise op.error(field.mismatch or _mismatch_message(field))


def _checked_types(op: Op, field: Typed) -> list[Type]:
    start, end = field.span(op)
    what, allowed = field.role[:-1], field.type
    if field.optional and end - start > 1:
        raise op.error(f"{what} group starting at #{start} requires 0 or 1 element, but found {end - start}")
    types = [value.type for value in getattr(op, field.role)[start:end]]
    for position, type in enumerate(types if allowed else (), start):
        if not (allowed.accepts(type) if isinstance(allowed, Constraint) else type is allowed):
            description = f"{'variadic of ' * field.variadic}{_describe(allowed)}"
            raise op.error(f"{what} #{position} must be {description}, but got '{type}'")
    return types


def _describe(allowed: Type | Constraint | None) -> str:
    if isinstance(allowed, IntegerType):
        return f"{allowed.width}-bit signless integer"
    if isinstance(allowed, FloatType):
        return f"{allowed.width}-bit float"
    return allowed.description if isinstance(allowed, Constraint) else str(allowed)


def _mismatch_message(field: Typed) -> str:
    if field.via is None:
        return "requires the same type for all operands and results"
    return f"failed to verify that the type of '{field.name}' matches that of '{field.like}'"


def check_elementwise(op: Op) -> None:
    operands = [value.type for value in op.operands if isinstance(value.type, _SHAPED_VALUES)]
    results = [value.type for value in op.results if isinstance(value.type, _SHAPED_VALUES)]
    if results and not operands:
        raise op.error("if a result is non-scalar, then at least one operand must be non-scalar")
    if operands and not results:
        raise op.error("if an operand is non-scalar, then there must be at least one non-scalar result")
    if operands and len(results) != len(op.results):
        raise op.error("if an operand is non-scalar, then all results must be non-scalar")
    shaped = operands + results
    if any(type(other) is not type(shaped[0]) or not compatible_shapes(other, shaped[0]) for other in shaped):
        raise op.error("all non-scalar operands/results must have the same shape and base type")


def check_symbol(op: Op) -> None:
    if op.symbol_name is None:
        return
    visibility = op.attrs.get("sym_visibility")
    if isinstance(visibility, StringAttr) and visibility.value not in _VISIBILITIES:
        raise op.error(f'visibility expected to be one of ["public", "private", "nested"], but got {visibility}')
    parent = op.parent_op
    if parent is not None and not parent.traits & (Traits.SYMBOL_TABLE | Traits.UNREGISTERED):
        raise op.error("symbol's parent must have the SymbolTable trait")
