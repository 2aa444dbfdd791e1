"""The numbers in an attribute of elements, however it spells them."""

from __future__ import annotations

from math import prod

from loopwright.ir.attributes import Attribute, DenseElementsAttr, DenseResourceAttr, SparseElementsAttr
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.types import ComplexType, ShapedType, bit_width

_INDEX_BYTES = 8


def as_dense(attribute: Attribute | None) -> DenseElementsAttr:
    if isinstance(attribute, DenseElementsAttr):
        return attribute
    if isinstance(attribute, SparseElementsAttr) and isinstance(attribute.values, DenseElementsAttr):
        return _filled_in(attribute.indices, attribute.values, attribute.type)
    if not isinstance(attribute, DenseResourceAttr):
        raise ExecutionError("this constant does not hold numbers")
    resource, size = attribute.resource, attribute.type.size * _element_bytes(attribute.type)
    if resource.data is None:
        raise ExecutionError(f"the data of the resource '{resource.name}' is not in the file")
    if len(resource.data) != size:
        raise ExecutionError(
            f"the resource '{resource.name}' has {len(resource.data)} bytes, but its type needs {size}"
        )
    return DenseElementsAttr(resource.data, attribute.type)


def _element_bytes(type: ShapedType) -> int:
    parts = 2 if isinstance(type.element, ComplexType) else 1
    return parts * -(-bit_width(type.element) // (8 * parts))


def _items(attribute: DenseElementsAttr, size: int) -> list[bytes]:
    items = [attribute.data[start : start + size] for start in range(0, len(attribute.data), size)]
    return items * attribute.type.size if len(items) == 1 else items


def _filled_in(indices: DenseElementsAttr, values: DenseElementsAttr, type: ShapedType) -> DenseElementsAttr:
    size, subscripts = _element_bytes(type), iter(_items(indices, _INDEX_BYTES))
    strides = [size * prod(type.shape[dimension + 1 :]) for dimension in range(type.rank)]
    data = bytearray(size * type.size)
    for value in _items(values, size):
        start = sum(stride * int.from_bytes(next(subscripts), "little") for stride in strides)
        data[start : start + size] = value
    return DenseElementsAttr(bytes(data), type)
