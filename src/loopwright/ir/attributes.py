"""The builtin attributes. All but the element containers are interned."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Self

from loopwright.ir.interned import Interned
from loopwright.ir.text import Printable
from loopwright.ir.types import (
    I1,
    I64,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    ShapedType,
    Type,
    bit_width,
    signed,
    unsigned,
)


class Attribute(Interned, Printable):
    __slots__: tuple[str, ...] = ()


class UnitAttr(Attribute):
    __slots__ = ()

    def __new__(cls) -> Self:
        return cls.intern()


class IntegerAttr(Attribute):
    """An integer or a boolean. `value` is signed, except for `i1` (0 or 1) and unsigned types."""

    __slots__ = ("value", "type")
    value: int
    type: IntegerType | IndexType

    def __new__(cls, value: int, type: Type = I64) -> Self:
        assert isinstance(type, (IntegerType, IndexType))
        never_negative = type is I1 or (isinstance(type, IntegerType) and type.signedness == "u")
        return cls.intern((unsigned if never_negative else signed)(value, type.width), type)


class FloatAttr(Attribute):
    """A float, kept as its bits so that -0.0 and every NaN stay what they are."""

    __slots__ = ("bits", "type")
    bits: int
    type: FloatType

    def __new__(cls, bits: int, type: FloatType) -> Self:
        return cls.intern(bits, type)


class StringAttr(Attribute):
    """Text. Bytes that are not UTF-8 are held as surrogate escapes."""

    __slots__ = ("value", "type")
    value: str
    type: Type | None

    def __new__(cls, value: str, type: Type | None = None) -> Self:
        return cls.intern(value, type)


class TypeAttr(Attribute):
    __slots__ = ("value",)
    value: Type

    def __new__(cls, value: Type) -> Self:
        return cls.intern(value)


class ArrayAttr(Attribute):
    __slots__ = ("items",)
    items: tuple[Attribute, ...]

    def __new__(cls, items: Iterable[Attribute]) -> Self:
        return cls.intern(tuple(items))


class DictionaryAttr(Attribute):
    __slots__ = ("entries",)
    entries: tuple[tuple[str, Attribute], ...]  # sorted by name

    def __new__(cls, entries: Mapping[str, Attribute]) -> Self:
        return cls.intern(tuple(sorted(entries.items())))

    def get(self, name: str) -> Attribute | None:
        return next((value for key, value in self.entries if key == name), None)


class SymbolRefAttr(Attribute):
    """`@name`, or `@name::@nested`."""

    __slots__ = ("name", "nested")
    name: str
    nested: tuple[str, ...]

    def __new__(cls, name: str, nested: Iterable[str] = ()) -> Self:
        return cls.intern(name, tuple(nested))


class DenseArrayAttr(Attribute):
    """`array<i64: 1, 2>`. Floats are held as their bits."""

    __slots__ = ("values", "element")
    values: tuple[int, ...]
    element: Type

    def __new__(cls, values: Iterable[int], element: Type = I64) -> Self:
        return cls.intern(tuple(values), element)


class DenseElementsAttr(Attribute):
    """`dense<...>`: little-endian elements in row-major order, each padded to whole bytes.

    A splat holds one element; equal elements become one. Not interned, as it may be huge: compare with `==`.
    """

    __slots__ = ("data", "type")
    data: bytes
    type: ShapedType

    def __new__(cls, data: bytes, type: ShapedType) -> Self:
        made = object.__new__(cls)
        size = element_size(type.element)
        is_splat = data.startswith(memoryview(data)[size:])
        made.data, made.type = data[:size] if is_splat else data, type
        return made

    @property
    def is_splat(self) -> bool:
        return len(self.data) == element_size(self.type.element)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DenseElementsAttr) and self.type is other.type and self.data == other.data

    def __hash__(self) -> int:
        return hash((self.data, self.type))


class DenseStringsAttr(Attribute):
    """`dense<["a", "b"]>`, for elements that are not numbers. A splat holds one string."""

    __slots__ = ("values", "type")
    values: tuple[str, ...]
    type: ShapedType

    def __new__(cls, values: Iterable[str], type: ShapedType) -> Self:
        values = tuple(values)
        return cls.intern(values[:1] if len(set(values)) == 1 else values, type)

    @property
    def is_splat(self) -> bool:
        return len(self.values) == 1


class SparseElementsAttr(Attribute):
    """`sparse<indices, values>`: zero but for the listed elements."""

    __slots__ = ("indices", "values", "type")
    indices: DenseElementsAttr
    values: DenseElementsAttr | DenseStringsAttr
    type: ShapedType

    def __new__(
        cls, indices: DenseElementsAttr, values: DenseElementsAttr | DenseStringsAttr, type: ShapedType
    ) -> Self:
        return cls.intern(indices, values, type)


class Resource:
    """A named blob from the `{-# ... #-}` section of a file. `data` is None if the file left it out."""

    __slots__ = ("name", "alignment", "data")

    def __init__(self, name: str, data: bytes | None = None, alignment: int = 1) -> None:
        self.name, self.data, self.alignment = name, data, alignment


class DenseResourceAttr(Attribute):
    """`dense_resource<name>`. Not interned, as that would keep the blob alive: compare with `==`."""

    __slots__ = ("resource", "type")
    resource: Resource
    type: ShapedType

    def __new__(cls, resource: Resource, type: ShapedType) -> Self:
        made = object.__new__(cls)
        made.resource, made.type = resource, type
        return made

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DenseResourceAttr) and self.type is other.type and self.resource is other.resource

    def __hash__(self) -> int:
        return hash((self.resource, self.type))


class DistinctAttr(Attribute):
    """`distinct[0]<value>`: equal to nothing but itself."""

    __slots__ = ("value",)
    value: Attribute

    def __new__(cls, value: Attribute) -> Self:
        made = object.__new__(cls)
        made.value = value
        return made


class StridedLayout(Attribute):
    __slots__ = ("strides", "offset")
    strides: tuple[int, ...]
    offset: int

    def __new__(cls, strides: Iterable[int], offset: int = 0) -> Self:
        return cls.intern(tuple(strides), offset)


class DialectAttr(Attribute):
    """`#name<body>`, such as `#arith.fastmath<nnan,ninf>`. A known dialect normalizes the body."""

    __slots__ = ("name", "body", "type")
    name: str
    body: str | None
    type: Type | None

    def __new__(cls, name: str, body: str | None, type: Type | None = None) -> Self:
        return cls.intern(name, body, type)


UNIT, FALSE, TRUE = UnitAttr(), IntegerAttr(0, I1), IntegerAttr(1, I1)


def element_size(element: Type) -> int:
    """The bytes that one element takes in a `DenseElementsAttr`."""
    if isinstance(element, ComplexType):
        return 2 * element_size(element.element)
    return max((bit_width(element) + 7) // 8, 1)


def parts(item: Attribute | Type) -> list[Attribute | Type]:
    """The attributes and types directly inside one, in order."""
    found: list[Attribute | Type] = []
    pending = [getattr(item, name) for name in reversed(item.__slots__)]
    while pending:
        part = pending.pop()
        if isinstance(part, (Attribute, Type)):
            found.append(part)
        elif isinstance(part, tuple):
            pending += reversed(part)
    return found
