"""The builtin types. All are interned: compare them with `is`."""

from __future__ import annotations

from collections.abc import Iterable
from math import prod
from typing import TYPE_CHECKING, Self

from loopwright.ir.interned import Interned
from loopwright.ir.text import Printable

if TYPE_CHECKING:
    from loopwright.ir.attributes import Attribute

DYNAMIC = -(2**63)
"""The `?` in a shape, a stride or an offset."""


class Type(Interned, Printable):
    __slots__: tuple[str, ...] = ()

    @property
    def scalar(self) -> Type:
        """The element type of a vector or tensor; any other type itself."""
        return self

    def with_scalar(self, scalar: Type) -> Type:
        """The type of this shape whose `scalar` is the given one."""
        return scalar


class IntegerType(Type):
    __slots__ = ("width", "signedness")
    width: int
    signedness: str  # "" for signless, "s" or "u"

    def __new__(cls, width: int, signedness: str = "") -> Self:
        return cls.intern(width, signedness)


class IndexType(Type):
    __slots__ = ()
    width = 64

    def __new__(cls) -> Self:
        return cls.intern()


class FloatType(Type):
    __slots__ = ("name", "width")
    name: str
    width: int

    def __new__(cls, name: str, width: int) -> Self:
        return cls.intern(name, width)


class NoneType(Type):
    __slots__ = ()

    def __new__(cls) -> Self:
        return cls.intern()


class ComplexType(Type):
    __slots__ = ("element",)
    element: Type

    def __new__(cls, element: Type) -> Self:
        return cls.intern(element)


class TupleType(Type):
    __slots__ = ("members",)
    members: tuple[Type, ...]

    def __new__(cls, members: Iterable[Type]) -> Self:
        return cls.intern(tuple(members))


class FunctionType(Type):
    __slots__ = ("inputs", "results")
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def __new__(cls, inputs: Iterable[Type], results: Iterable[Type]) -> Self:
        return cls.intern(tuple(inputs), tuple(results))


class OpaqueType(Type):
    """A type of a dialect that we do not know, kept as its text after the `!`."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        return cls.intern(text)


class ShapedType(Type):
    """A type with a known rank."""

    __slots__: tuple[str, ...] = ()
    shape: tuple[int, ...]
    element: Type

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_static(self) -> bool:
        return DYNAMIC not in self.shape

    @property
    def size(self) -> int:
        """The number of elements of a static shape."""
        return prod(self.shape)


class VectorType(ShapedType):
    __slots__ = ("shape", "element", "scalable")
    scalable: tuple[bool, ...]

    def __new__(cls, shape: Iterable[int], element: Type, scalable: Iterable[bool] = ()) -> Self:
        shape = tuple(shape)
        return cls.intern(shape, element, tuple(scalable) or (False,) * len(shape))

    @property
    def scalar(self) -> Type:
        return self.element

    def with_scalar(self, scalar: Type) -> Type:
        return VectorType(self.shape, scalar, self.scalable)


class TensorType(ShapedType):
    __slots__ = ("shape", "element", "encoding")
    encoding: Attribute | None

    def __new__(cls, shape: Iterable[int], element: Type, encoding: Attribute | None = None) -> Self:
        return cls.intern(tuple(shape), element, encoding)

    @property
    def scalar(self) -> Type:
        return self.element

    def with_scalar(self, scalar: Type) -> Type:
        return TensorType(self.shape, scalar, self.encoding)


class UnrankedTensorType(Type):
    __slots__ = ("element",)
    element: Type

    def __new__(cls, element: Type) -> Self:
        return cls.intern(element)

    @property
    def scalar(self) -> Type:
        return self.element

    def with_scalar(self, scalar: Type) -> Type:
        return UnrankedTensorType(scalar)


class MemRefType(ShapedType):
    __slots__ = ("shape", "element", "layout", "space")
    layout: Attribute | None  # a StridedLayout or an AffineMap; None is the identity
    space: Attribute | None  # None is the default memory space

    def __new__(
        cls, shape: Iterable[int], element: Type, layout: Attribute | None = None, space: Attribute | None = None
    ) -> Self:
        return cls.intern(tuple(shape), element, layout, space)


class UnrankedMemRefType(Type):
    __slots__ = ("element", "space")
    element: Type
    space: Attribute | None

    def __new__(cls, element: Type, space: Attribute | None = None) -> Self:
        return cls.intern(element, space)


INDEX, NONE = IndexType(), NoneType()
I1, I8, I16, I32, I64 = (IntegerType(width) for width in (1, 8, 16, 32, 64))
F16, BF16, F32, F64 = FloatType("f16", 16), FloatType("bf16", 16), FloatType("f32", 32), FloatType("f64", 64)


def is_memref(type: Type) -> bool:
    return isinstance(type, (MemRefType, UnrankedMemRefType))


def holds_memrefs(type: Type) -> bool:
    return isinstance(type, (MemRefType, UnrankedMemRefType)) and is_memref(type.element)


def compatible_shapes(first: Type, second: Type) -> bool:
    """Whether two types may have the same shape at run time. One without a rank may have any."""
    if isinstance(first, VectorType) and isinstance(second, VectorType) and first.scalable != second.scalable:
        return False
    if not isinstance(first, ShapedType) or not isinstance(second, ShapedType):
        return True
    return first.rank == second.rank and all(a == b or DYNAMIC in (a, b) for a, b in zip(first.shape, second.shape))


def bit_width(type: Type) -> int:
    """The bits in a value of an integer, index, float, complex or vector type."""
    if isinstance(type, ComplexType):
        return 2 * bit_width(type.element)
    if isinstance(type, VectorType):
        return type.size * bit_width(type.element)
    if isinstance(type, (IntegerType, IndexType, FloatType)):
        return type.width
    raise TypeError(f"{type} has no width")


def byte_size(type: Type) -> int:
    """The distance in bytes between neighbouring elements of a memref of `type`."""
    return 1 << ((bit_width(type) + 7) // 8 - 1).bit_length()


def signed(value: int, width: int) -> int:
    """The low `width` bits of `value`, read as two's complement."""
    value &= (1 << width) - 1
    return value - (1 << width) if width and value >> (width - 1) else value


def unsigned(value: int, width: int) -> int:
    return value & ((1 << width) - 1)
