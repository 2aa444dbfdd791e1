"""The sets of types that several dialects share, described in the words of MLIR's diagnostics."""

from __future__ import annotations

from loopwright.ir.fields import Constraint
from loopwright.ir.types import (
    I1,
    INDEX,
    ComplexType,
    FloatType,
    IntegerType,
    MemRefType,
    Type,
    VectorType,
    is_memref,
)


def is_signless(type: Type) -> bool:
    return isinstance(type, IntegerType) and not type.signedness


def is_signless_or_index(type: Type) -> bool:
    return type is INDEX or is_signless(type)


def instance_of(description: str, *kinds: type[Type]) -> Constraint:
    return Constraint(description, lambda type: isinstance(type, kinds), kinds[0] if len(kinds) == 1 else Type)


def any_of(*choices: Constraint) -> Constraint:
    description = " or ".join(choice.description for choice in choices)
    return Constraint(description, lambda type: any(choice.accepts(type) for choice in choices))


def like(description: str, element: Constraint) -> Constraint:
    """The types of `element`, and vectors and tensors of them."""
    return Constraint(description, lambda type: element.accepts(type.scalar))


def vector_of(element: Constraint) -> Constraint:
    return Constraint(
        f"vector of {element.description} values",
        lambda type: isinstance(type, VectorType) and element.accepts(type.element),
        VectorType,
    )


ANY_TYPE = Constraint("any type", lambda type: True)
BOOL = I1  # one type and not a set, so that formats can leave it out
INTEGER = instance_of("integer", IntegerType)
SIGNLESS_INTEGER = Constraint("signless integer", is_signless)
SIGNLESS_INTEGER_OR_INDEX = Constraint("signless integer or index", is_signless_or_index)
FLOAT = instance_of("floating-point", FloatType)
COMPLEX = Constraint(
    "complex type with floating-point elements",
    lambda type: isinstance(type, ComplexType) and isinstance(type.element, FloatType),
    ComplexType,
)

BOOL_LIKE = like("bool-like", Constraint("1-bit signless integer", lambda type: type is I1))
INTEGER_LIKE = like("signless-integer-like", SIGNLESS_INTEGER_OR_INDEX)
FIXED_WIDTH_INTEGER_LIKE = like("signless-fixed-width-integer-like", SIGNLESS_INTEGER)
FLOAT_LIKE = like("floating-point-like", FLOAT)

MEMREF = instance_of("memref of any type values", MemRefType)
ANY_MEMREF = Constraint("ranked or unranked memref of any type values", is_memref)
VECTOR = vector_of(ANY_TYPE)
