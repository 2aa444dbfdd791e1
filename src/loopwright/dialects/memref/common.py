"""Constraints and checks that the ops on memrefs share."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.codecs import Integer
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.diagnostics import VerifyError
from loopwright.ir.fields import Constraint
from loopwright.ir.layouts import strides_and_offset
from loopwright.ir.types import DYNAMIC, I64, MemRefType, Type, UnrankedMemRefType

UNVERIFIED = "failed to verify that"
STRIDED = Constraint(
    "strided memref of any type values",
    lambda type: isinstance(type, MemRefType) and strides_and_offset(type) is not None,
)
STATIC = Constraint(
    "statically shaped memref of any type values", lambda type: isinstance(type, MemRefType) and type.is_static
)
ALIGNMENT = Integer(
    I64,
    "64-bit signless integer attribute whose value is positive and whose value is a power of two > 0",
    lambda value: value > 0 and value.bit_count() == 1,
)


def ranked(value: Value) -> MemRefType:
    """The type of a value that is known to be a ranked memref."""
    assert isinstance(value.type, MemRefType)
    return value.type


def memref_type(value: Value) -> MemRefType | UnrankedMemRefType:
    assert isinstance(value.type, (MemRefType, UnrankedMemRefType))
    return value.type


def element_of(type: Type) -> Type:
    """The element type of a memref. Any other type is left for the verifier to reject."""
    return type.element if isinstance(type, (MemRefType, UnrankedMemRefType)) else type


def layout_of(type: MemRefType) -> tuple[tuple[int, ...], int]:
    """The strides and offset of a type that is known to be strided."""
    layout = strides_and_offset(type)
    assert layout is not None
    return layout


def has_static_layout(type: MemRefType) -> bool:
    """Whether the type alone says where each element lies."""
    layout = strides_and_offset(type)
    return type.is_static and layout is not None and DYNAMIC not in (*layout[0], layout[1])


def with_shape(type: MemRefType, shape: Sequence[int]) -> MemRefType:
    return MemRefType(shape, type.element, type.layout, type.space)


def require(op: Op, holds: bool, claim: str) -> None:
    if not holds:
        raise op.error(f"{UNVERIFIED} {claim}")


def require_dynamic_sizes(op: Op, type: MemRefType, sizes: Sequence[Value]) -> None:
    expected = type.shape.count(DYNAMIC)
    if len(sizes) != expected:
        raise op.error(f"incorrect number of dynamic sizes, has {len(sizes)}, expected {expected}")


def require_same_space(op: Op, source_role: str, result_role: str) -> None:
    """The first operand and the first result are in one memory space."""
    source, result = memref_type(op.operands[0]), memref_type(op.results[0])
    if source.space is not result.space:
        raise mismatch(op, "memory spaces", source_role, result_role)


def require_same_element(op: Op, source_role: str, result_role: str) -> None:
    if element_of(op.operands[0].type) is not element_of(op.results[0].type):
        raise mismatch(op, "element types", source_role, result_role)


def mismatch(op: Op, what: str, source_role: str, result_role: str) -> VerifyError:
    source, result = op.operands[0].type, op.results[0].type
    return VerifyError(
        f"different {what} specified for {source_role} type '{source}' and {result_role} type '{result}'", op.loc
    )


def plain_body(op: Op, field: str) -> Block:
    """The only block of the op's region, which must have no arguments."""
    region = op.regions[0]
    if len(region.blocks) != 1:
        raise op.error(f"region #0 ('{field}') failed to verify constraint: region with 1 blocks")
    if region.entry.args:
        raise op.error("region should have no arguments")
    return region.entry


def space_number(type: MemRefType) -> int | None:
    """The memory space, if it is a number. The default one is 0."""
    return type.space.value if isinstance(type.space, IntegerAttr) else None if type.space else 0
