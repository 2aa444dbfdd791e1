"""The text of the elements in `dense<...>` and `array<...>`."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.ir.attributes import DenseElementsAttr, DenseStringsAttr, element_size
from loopwright.ir.types import ComplexType, FloatType, IndexType, IntegerType, Type, signed, unsigned
from loopwright.syntax import packing
from loopwright.syntax.literals import float_text, hex_text, integer_text, quote
from loopwright.syntax.numbers import is_unsigned


def scalar_text(bits: int, type: Type) -> str:
    if isinstance(type, FloatType):
        return float_text(bits, type)
    assert isinstance(type, (IntegerType, IndexType))
    if type.width == 1:
        return "true" if bits & 1 else "false"
    return integer_text((unsigned if is_unsigned(type) else signed)(bits, type.width))


def elements_text(elements: DenseElementsAttr | DenseStringsAttr, hex_above: int = -1) -> str:
    """Nested lists, one element for a splat, or hexadecimal if there are more than `hex_above` numbers."""
    if isinstance(elements, DenseStringsAttr):
        return _nest([quote(value) for value in elements.values], elements.type.shape)
    if 0 <= hex_above < elements.type.size and not elements.is_splat:
        return hex_text(packing.to_raw(elements))
    element = elements.type.element
    scalar = element.element if isinstance(element, ComplexType) else element
    values = packing.unpack(elements.data, element_size(scalar))
    spelled = {bits: scalar_text(bits, scalar) for bits in set(values)}
    texts = [spelled[bits] for bits in values]
    if isinstance(element, ComplexType):
        texts = [f"({real},{imaginary})" for real, imaginary in zip(texts[::2], texts[1::2])]
    return _nest(texts, elements.type.shape)


def _nest(texts: list[str], shape: Sequence[int]) -> str:
    if len(texts) <= 1:
        return "".join(texts)
    for size in reversed(shape):
        texts = [f"[{', '.join(texts[start : start + size])}]" for start in range(0, len(texts), size)]
    return texts[0]
