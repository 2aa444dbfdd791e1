"""How values lie in memory: as elements of memrefs, and in the frames that pass between Python and native code.

A number takes a power of two of bytes, and a vector is its lanes in row-major order. A ranked memref is MLIR's
descriptor: the allocated and the aligned pointer, the offset, the sizes and the strides. An unranked one is its
rank, then such a descriptor with room for `MAX_RANK` sizes and strides.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from loopwright.execution.native.runtime import CONTEXT_BYTES
from loopwright.ir.types import ComplexType, FunctionType, MemRefType, Type, UnrankedMemRefType, VectorType, byte_size

WORD = 8
MAX_RANK = 16
"""Of an unranked memref."""


def storage_size(type: Type) -> int:
    """The distance in bytes between neighbouring values of `type`."""
    if isinstance(type, MemRefType):
        return WORD * (3 + 2 * type.rank)
    if isinstance(type, UnrankedMemRefType):
        return WORD * (4 + 2 * MAX_RANK)
    if isinstance(type, VectorType):
        return 1 << (type.size * byte_size(type.element) - 1).bit_length()
    if isinstance(type, ComplexType):
        return 2 * byte_size(type.element)
    return WORD if isinstance(type, FunctionType) else byte_size(type)


def frame_offsets(types: Sequence[Type]) -> list[int]:
    """Where each value starts in a frame, after the context, and then the frame's size."""
    return list(accumulate((-(-storage_size(type) // WORD) * WORD for type in types), initial=CONTEXT_BYTES))
