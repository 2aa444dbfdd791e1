"""Seeded inputs for a function whose caller gave none."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from loopwright.execution.arguments import ArgumentError, Array, Signature, dtype_of, lane_shape
from loopwright.ir.layouts import has_identity_layout, strides_and_offset
from loopwright.ir.types import (
    DYNAMIC,
    I1,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    Type,
    UnrankedMemRefType,
    VectorType,
    is_memref,
)

DEFAULT_EXTENT = 64


def default_extent(signature: Signature) -> int:
    """An extent that is safe to use as a loop bound or a subscript limit in all of the function's arrays."""
    static = [n for type in signature.inputs if isinstance(type, MemRefType) for n in type.shape if n > 1]
    ranks = [type.shape.count(DYNAMIC) for type in signature.inputs if isinstance(type, MemRefType)]
    return min([DEFAULT_EXTENT if max(ranks, default=0) <= 3 else 8, *static] if any(ranks) or not static else static)


def draw(type: Type, extent: int, generator: np.random.Generator) -> Any:
    """A value of `type`. Dynamic sizes and integer arguments are `extent`; integers in arrays lie below it."""
    if isinstance(type, (IntegerType, IndexType)):
        return min(extent, max(2 ** (type.width - 1) - 1, 1))
    if isinstance(type, (FloatType, ComplexType)):
        real, imaginary = generator.uniform(0.5, 1.5, 2).tolist()
        return real if isinstance(type, FloatType) else complex(real, imaginary)
    if isinstance(type, VectorType):
        return _numbers(type.element, type.shape, extent, generator)
    if not isinstance(type, (MemRefType, UnrankedMemRefType)) or is_memref(type.element):
        raise ArgumentError(f"cannot make up a value of type {type}")
    shape = tuple(extent if n == DYNAMIC else n for n in type.shape) if isinstance(type, MemRefType) else (extent,)
    array = _numbers(type.element.scalar, shape + lane_shape(type.element), extent, generator)
    return laid_out(array, type) if isinstance(type, MemRefType) else array


def _numbers(element: Type, shape: tuple[int, ...], extent: int, generator: np.random.Generator) -> Array:
    dtype = dtype_of(element)
    try:
        if isinstance(element, (IntegerType, IndexType)):
            limit = 2 if element is I1 else max(min(extent, 2 ** (element.width - 1)), 1)
            words = np.zeros((*shape, max(dtype.itemsize // 8, 1)), np.int64)
            words[..., 0] = generator.integers(0, limit, shape)
            return words.view(dtype).reshape(shape) if dtype.kind == "V" else words[..., 0].astype(dtype)
        if dtype.type is np.void:
            return np.zeros(shape, dtype)
        numbers = generator.uniform(-1, 1, shape)
        return np.array(numbers + 1j * generator.uniform(-1, 1, shape) if dtype.kind == "c" else numbers, dtype)
    except (MemoryError, ValueError):
        raise ArgumentError(f"an array of {prod(shape)} elements does not fit in memory") from None


def laid_out(array: Array, type: MemRefType) -> Array:
    """The same elements, with the strides that the type demands."""
    layout = None if has_identity_layout(type) or not array.size else strides_and_offset(type)
    if layout is None or array.ndim != type.rank:
        return np.ascontiguousarray(array).reshape(array.shape)
    strides, span = list(layout[0]), 1 + sum((n - 1) * abs(s) for n, s in zip(array.shape, layout[0]) if s != DYNAMIC)
    for dimension in reversed(range(type.rank)):
        if strides[dimension] == DYNAMIC:
            strides[dimension], span = span, span * array.shape[dimension]
    start = sum((1 - n) * stride for n, stride in zip(array.shape, strides) if stride < 0)
    size, room = array.itemsize, np.zeros(span, array.dtype)
    placed: Array = np.ndarray(array.shape, array.dtype, room, start * size, [stride * size for stride in strides])
    placed[...] = array
    return placed
