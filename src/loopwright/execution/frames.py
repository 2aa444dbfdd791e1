"""Reading and writing Python values in the frames that `storage` lays out."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from struct import Struct
from typing import Any

import numpy as np

from loopwright.execution.arguments import ArgumentError, Array, dtype_of, lane_shape
from loopwright.execution.storage import MAX_RANK, WORD, storage_size
from loopwright.ir.floats import from_bits, to_bits
from loopwright.ir.layouts import has_identity_layout, row_major_strides, strides_and_offset
from loopwright.ir.types import (
    DYNAMIC,
    F32,
    F64,
    I1,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    Type,
    UnrankedMemRefType,
    VectorType,
)

Writer = Callable[[Any, int, Any], None]
"""Puts a checked value in a frame, at an offset."""

Keeper = Callable[[int, int], tuple[object, bool]]
"""For a memref's allocated pointer and first element: what keeps its memory alive, and whether it may be written."""

Reader = Callable[[Any, int, Keeper], Any]


def _is_signed(type: Type) -> bool:
    return type is not I1 and not (isinstance(type, IntegerType) and type.signedness == "u")


def _format(type: Type) -> Struct | None:
    if type in (F32, F64, I1):
        return Struct({F32: "f", F64: "d", I1: "?"}[type])
    if isinstance(type, (IntegerType, IndexType)) and type.width <= 64:
        letter = {1: "b", 2: "h", 4: "i", 8: "q"}[storage_size(type)]
        return Struct(letter if _is_signed(type) else letter.upper())
    return None


def _bytes(frame: Any, offset: int, size: int) -> memoryview:
    return memoryview(frame).cast("B")[offset : offset + size]


@cache
def writer(type: Type) -> Writer:
    if format := _format(type):
        return format.pack_into

    def write(frame: Any, offset: int, value: Any) -> None:
        data = _encode(value, type)
        _bytes(frame, offset, len(data))[:] = data

    return write


def _encode(value: Any, type: Type) -> bytes:
    if isinstance(type, ComplexType):
        return _encode(value.real, type.element) + _encode(value.imag, type.element)
    if isinstance(type, VectorType):
        return bytes(value.tobytes())
    if isinstance(type, (MemRefType, UnrankedMemRefType)):
        words = _describe(value, type)
        return Struct(f"{len(words)}q").pack(*words)
    size = storage_size(type)
    number: int = to_bits(value, type) if isinstance(type, FloatType) else value % 256**size
    return number.to_bytes(size, "little")


def _describe(array: Array, type: MemRefType | UnrankedMemRefType) -> list[int]:
    """The descriptor of an array. Its allocated pointer is null, so that freeing it does nothing."""
    size, rank = storage_size(type.element), array.ndim - len(lane_shape(type.element))
    sizes, strides = array.shape[:rank], [stride // size for stride in array.strides[:rank]]
    address = array.__array_interface__["data"][0]
    if isinstance(type, UnrankedMemRefType):
        if rank > MAX_RANK:
            raise ArgumentError(f"an unranked memref has at most {MAX_RANK} dimensions in native code")
        padding = [1] * (MAX_RANK - rank)
        return [rank, 0, address, 0, *sizes, *padding, *strides, *padding]
    layout = strides_and_offset(type)
    if layout is None or has_identity_layout(type):
        return [0, address, 0, *sizes, *(max(stride, 0) for stride in row_major_strides(sizes))]
    offset = 0 if layout[1] == DYNAMIC else layout[1]
    return [0, address - offset * size, offset, *sizes, *strides]


@cache
def reader(type: Type) -> Reader:
    if format := _format(type):
        unpack = format.unpack_from
        return lambda frame, offset, keeper: unpack(frame, offset)[0]
    size = storage_size(type)
    return lambda frame, offset, keeper: _decode(bytes(_bytes(frame, offset, size)), type, keeper)


def _decode(data: bytes, type: Type, keeper: Keeper) -> Any:
    if isinstance(type, ComplexType):
        half = len(data) // 2
        return complex(_decode(data[:half], type.element, keeper), _decode(data[half:], type.element, keeper))
    if isinstance(type, VectorType):
        return np.frombuffer(bytearray(data), dtype_of(type.element), type.size).reshape(type.shape)
    if isinstance(type, FloatType):
        return from_bits(int.from_bytes(data, "little") % 2**type.width, type)
    if isinstance(type, IntegerType):
        return int.from_bytes(data, "little", signed=_is_signed(type))
    if not isinstance(type, (MemRefType, UnrankedMemRefType)):
        raise ArgumentError(f"a value of type {type} cannot be passed to Python")
    words = list(Struct(f"{len(data) // WORD}q").unpack(data))
    rank, room = (type.rank, type.rank) if isinstance(type, MemRefType) else (words.pop(0), MAX_RANK)
    allocated, aligned, offset, *lists = words
    size, dtype, lanes = storage_size(type.element), dtype_of(type.element.scalar), lane_shape(type.element)
    shape, first = (*lists[:rank], *lanes), aligned + offset * size
    if not all(shape):
        return np.empty(shape, dtype)
    strides = [stride * size for stride in lists[room : room + rank]]
    strides += [stride * dtype.itemsize for stride in row_major_strides(lanes)]
    return np.asarray(_Exposed(first, shape, strides, dtype.itemsize, *keeper(allocated, first))).view(dtype)


class _Exposed:
    """Native memory as NumPy takes it. The array holds this object, and so the memory's owner."""

    def __init__(
        self, address: int, shape: tuple[int, ...], strides: list[int], size: int, owner: object, is_writeable: bool
    ) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, not is_writeable),
            "shape": shape,
            "strides": tuple(strides),
            "typestr": f"|V{size}",
        }
