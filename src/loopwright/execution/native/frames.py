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
    is_memref,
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


@cache
def writer(type: Type) -> Writer:
    if format := _format(type):
        return format.pack_into

    def write(frame: Any, offset: int, value: Any) -> None:
        data = _encode(value, type)
        memoryview(frame).cast("B")[offset : offset + len(data)] = data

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
    if isinstance(type, (MemRefType, UnrankedMemRefType)) and not is_memref(type.element):
        return _array_reader(type)
    unpack = Struct(f"{storage_size(type)}s").unpack_from
    if isinstance(type, IntegerType):
        is_signed = _is_signed(type)
        return lambda frame, offset, keeper: int.from_bytes(unpack(frame, offset)[0], "little", signed=is_signed)
    return lambda frame, offset, keeper: _decode(unpack(frame, offset)[0], type)


def _decode(data: bytes, type: Type) -> Any:
    if isinstance(type, ComplexType):
        half = len(data) // 2
        return complex(_decode(data[:half], type.element), _decode(data[half:], type.element))
    if isinstance(type, VectorType):
        return np.frombuffer(bytearray(data), dtype_of(type.element), type.size).reshape(type.shape)
    if isinstance(type, FloatType):
        return from_bits(int.from_bytes(data, "little") % 2**type.width, type)
    raise ArgumentError(f"a value of type {type} cannot be passed to Python")


class _Exposed:
    """Native memory as NumPy takes it. The array holds this object, and so the memory's owner."""

    __slots__ = ("owner", "__array_interface__")
    owner: object
    __array_interface__: dict[str, Any]


def _array_reader(type: MemRefType | UnrankedMemRefType) -> Reader:
    size, dtype, lanes = storage_size(type.element), dtype_of(type.element.scalar), lane_shape(type.element)
    unpack, typestr = Struct(f"{storage_size(type) // WORD}q").unpack_from, f"|V{dtype.itemsize}"
    lane_strides = [stride * dtype.itemsize for stride in row_major_strides(lanes)]
    room = type.rank if isinstance(type, MemRefType) else MAX_RANK

    def read(frame: Any, offset: int, keeper: Keeper) -> Array:
        words = unpack(frame, offset)
        rank, words = (room, words) if isinstance(type, MemRefType) else (words[0], words[1:])
        shape, first = words[3 : 3 + rank] + lanes, words[1] + words[2] * size
        if 0 in shape:
            return np.empty(shape, dtype)
        exposed, strides = _Exposed(), [stride * size for stride in words[3 + room : 3 + room + rank]]
        exposed.owner, is_writeable = keeper(words[0], first)
        exposed.__array_interface__ = {
            "version": 3,
            "data": (first, not is_writeable),
            "shape": shape,
            "strides": (*strides, *lane_strides),
            "typestr": typestr,
        }
        return np.asarray(exposed).view(dtype)

    return read
