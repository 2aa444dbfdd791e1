"""The common kinds of property."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, TypeVar

from loopwright.ir.affine import AffineMap, IntegerSet
from loopwright.ir.attributes import (
    FALSE,
    TRUE,
    UNIT,
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    DialectAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
)
from loopwright.ir.fields import Codec
from loopwright.ir.types import I1, I32, I64, INDEX, IntegerType, Type

A = TypeVar("A", bound=Attribute)
_value = attrgetter("value")


def _same(attribute: Any) -> Any:
    return attribute


def raw(kind: type[A], description: str) -> Codec[A]:
    """A property that reads as the attribute itself."""
    return Codec(description, lambda a: isinstance(a, kind), _same, _same)


class Integer(Codec[int]):
    """An integer of one type, for which `valid` holds. A custom form leaves the type out."""

    def __init__(self, type: Type, description: str, valid: Callable[[int], bool] = lambda value: True) -> None:
        self.type = type
        super().__init__(
            description,
            lambda a: isinstance(a, IntegerAttr) and a.type is type and valid(a.value),
            _value,
            lambda value: IntegerAttr(value, type),
        )


class Integers(Codec[tuple[int, ...]]):
    """`array<type: 1, 2>`. A custom form shows it as `[1, 2]`."""

    def __init__(self, type: Type, description: str) -> None:
        self.type = type
        super().__init__(
            description,
            lambda a: isinstance(a, DenseArrayAttr) and a.element is type,
            attrgetter("values"),
            lambda values: DenseArrayAttr(values, type),
        )


class Enum(Codec[str]):
    """One of `cases`, written as a keyword and stored as its position, counted from `first`."""

    def __init__(self, cases: Sequence[str], type: IntegerType = I64, first: int = 0) -> None:
        self.cases = cases
        super().__init__(
            f"allowed {type.width}-bit signless integer cases: {', '.join(map(str, range(first, first + len(cases))))}",
            lambda a: isinstance(a, IntegerAttr) and a.type is type and 0 <= a.value - first < len(cases),
            lambda a: cases[a.value - first],
            lambda case: IntegerAttr(first + cases.index(case), type),
        )


class Keywords(Codec[str]):
    """A dialect's enum or flag set, `#name<body>`. Reads as the body; a custom form shows only `<body>`."""

    def __init__(self, name: str, description: str) -> None:
        self.name = name
        super().__init__(
            description,
            lambda a: isinstance(a, DialectAttr) and a.name == name,
            attrgetter("body"),
            lambda body: DialectAttr(name, body),
        )


ANY = raw(Attribute, "any attribute")
ARRAY = raw(ArrayAttr, "array attribute")
MAP = raw(AffineMap, "AffineMap attribute")
SET = raw(IntegerSet, "IntegerSet attribute")
BOOL = Integer(I1, "bool attribute")
INT64 = Integer(I64, "64-bit signless integer attribute")
INDEX_VALUE = Integer(INDEX, "index attribute")
INT32S = Integers(I32, "i32 dense array attribute")
INT64S = Integers(I64, "i64 dense array attribute")
FLAG: Codec[bool] = Codec("unit attribute", lambda a: a is UNIT, bool, lambda on: UNIT if on else None)
STRING: Codec[str] = Codec("string attribute", lambda a: isinstance(a, StringAttr), _value, StringAttr)
TYPE: Codec[Type] = Codec("any type attribute", lambda a: isinstance(a, TypeAttr), _value, TypeAttr)
SYMBOL: Codec[str] = Codec(
    "flat symbol reference attribute",
    lambda a: isinstance(a, SymbolRefAttr) and not a.nested,
    attrgetter("name"),
    SymbolRefAttr,
)
SWITCH: Codec[bool] = Codec(  # a flag that the generic form shows as `false` when it is off
    "unit attribute", lambda a: a in (UNIT, TRUE, FALSE), lambda a: a is not FALSE, lambda on: UNIT if on else FALSE
)
