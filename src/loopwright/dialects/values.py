"""Values as `evaluate` sees them, and their encoding in attributes and in memory.

An integer is an unsigned int, a float a float, a complex number a complex, and a vector or tensor a flat tuple in
row-major order. Any scalar, and so any lane, may be a `Poison` instead.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

from loopwright.ir.attributes import (
    ArrayAttr,
    Attribute,
    DenseElementsAttr,
    DialectAttr,
    FloatAttr,
    IntegerAttr,
    element_size,
)
from loopwright.ir.core import Value
from loopwright.ir.diagnostics import UndefinedBehavior
from loopwright.ir.floats import fits_double, from_bits, rounder, to_bits
from loopwright.ir.locations import UNKNOWN, Location
from loopwright.ir.types import (
    F64,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    ShapedType,
    TensorType,
    Type,
    VectorType,
    unsigned,
)

POISON = DialectAttr("ub.poison", None)


class Poison:
    """A value without meaning. It may be moved about, but computing with it raises `PoisonError`."""

    __slots__ = ("reason", "loc")

    def __init__(self, reason: str, loc: Location = UNKNOWN) -> None:
        self.reason, self.loc = reason, loc

    def __repr__(self) -> str:
        return "poison"

    def use(self, *operands: object) -> NoReturn:
        raise PoisonError(self)

    __bool__ = __index__ = __int__ = __float__ = __complex__ = __neg__ = __abs__ = __invert__ = __getattr__ = use
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = use
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __divmod__ = __pow__ = use
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rdivmod__ = __rpow__ = use
    __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = use
    __rand__ = __ror__ = __rxor__ = __rlshift__ = __rrshift__ = use


class PoisonError(UndefinedBehavior):
    """Poison was used. The error stands where the poison arose."""

    def __init__(self, poison: Poison) -> None:
        super().__init__(poison.reason, poison.loc)
        self.poison = poison


def is_number(type: Type) -> bool:
    """Whether a Python number stands for each value of `type`."""
    if isinstance(type, ComplexType):
        return isinstance(type.element, FloatType)
    return isinstance(type, (IntegerType, IndexType, FloatType))


@cache
def normalizer(type: Type) -> Callable[[Any], Any]:
    """The function that wraps or rounds a number to a scalar type. It raises `PoisonError` on poison."""
    if isinstance(type, (IntegerType, IndexType)):
        mask = (1 << type.width) - 1
        return lambda value: value & mask
    if type is F64:
        return lambda value: value if value.__class__ is float else rounder(F64)(value)
    if isinstance(type, FloatType) and fits_double(type):
        return rounder(type)
    if isinstance(type, ComplexType) and isinstance(type.element, FloatType):
        part = normalizer(type.element)
        return lambda value: complex(part(value.real), part(value.imag))
    return lambda value: value


def bits_of(value: Any, type: Type) -> int:
    """The bits of a number. The real part of a complex number is the low half."""
    if isinstance(type, FloatType):
        return to_bits(value, type)
    if isinstance(type, ComplexType):
        assert isinstance(type.element, FloatType)
        return to_bits(value.real, type.element) | to_bits(value.imag, type.element) << type.element.width
    assert isinstance(type, (IntegerType, IndexType))
    return unsigned(value, type.width)


def number_of(bits: int, type: Type) -> Any:
    """The inverse of `bits_of`."""
    if isinstance(type, FloatType):
        return from_bits(unsigned(bits, type.width), type)
    if isinstance(type, ComplexType):
        assert isinstance(type.element, FloatType)
        return complex(number_of(bits, type.element), number_of(bits >> type.element.width, type.element))
    assert isinstance(type, (IntegerType, IndexType))
    return unsigned(bits, type.width)


def from_attribute(attribute: Attribute | None) -> Any:
    """The value of a constant, where one lane stands for all lanes of a splat. None if Python has no such value."""
    if isinstance(attribute, IntegerAttr):
        return unsigned(attribute.value, attribute.type.width)
    if isinstance(attribute, FloatAttr):
        return _without_loss(attribute.bits, attribute.type)
    if isinstance(attribute, ArrayAttr) and len(attribute.items) == 2:
        parts = [from_attribute(part) if isinstance(part, FloatAttr) else None for part in attribute.items]
        return None if None in parts else complex(parts[0], parts[1])  # type: ignore[arg-type]
    if not isinstance(attribute, DenseElementsAttr) or not is_number(attribute.type.element):
        return None
    data, element = attribute.data, attribute.type.element
    size = element_size(element)
    lanes = tuple(
        _without_loss(int.from_bytes(data[start : start + size], "little"), element)
        for start in range(0, len(data), size)
    )
    return None if None in lanes else lanes[0] if len(lanes) == 1 else lanes


def to_attribute(value: Any, type: Type) -> Attribute | None:
    """The constant of `type` with this value; a number fills all lanes. None if there is no such attribute."""
    if isinstance(type, (IntegerType, IndexType)):
        return IntegerAttr(value, type)
    if isinstance(type, FloatType):
        return FloatAttr(to_bits(value, type), type)
    if isinstance(type, ComplexType) and isinstance(type.element, FloatType):
        return ArrayAttr(FloatAttr(to_bits(part, type.element), type.element) for part in (value.real, value.imag))
    if not isinstance(type, (VectorType, TensorType)) or not type.is_static or not is_number(type.element):
        return None
    size = element_size(type.element)
    chunks = [bits_of(lane, type.element).to_bytes(size, "little") for lane in lanes_of(value)]
    return DenseElementsAttr(chunks[0] if len(set(chunks)) == 1 else b"".join(chunks), type)


def uniform(value: Value) -> Any:
    """The number that a constant scalar or splat holds; None for any other value."""
    attribute = value.attribute
    if attribute is None or lane_count(attribute) != 1:
        return None
    return from_attribute(attribute)


def lane_count(attribute: Attribute) -> int:
    """How many numbers a constant spells out."""
    if isinstance(attribute, DenseElementsAttr) and is_number(attribute.type.element):
        return len(attribute.data) // element_size(attribute.type.element)
    return 1


def lanes_of(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def spread(value: Any, type: Type) -> Any:
    """A value of `type` from one that may be a single lane of a splat."""
    if isinstance(type, ShapedType) and type.scalar is not type and not isinstance(value, tuple):
        return (value,) * type.size
    return value


def _without_loss(bits: int, type: Type) -> Any:
    number = number_of(bits, type)
    part = type.element if isinstance(type, ComplexType) else type
    if isinstance(part, FloatType) and not fits_double(part) and bits_of(number, type) != bits:
        return None
    return number
