"""The `memref` dialect: buffers, views of them, and accesses to them."""

from loopwright.dialects.memref.accesses import AtomicRMW, AtomicYield, Copy, GenericAtomicRMW, Load, Prefetch, Store
from loopwright.dialects.memref.allocation import (
    Alloc,
    Alloca,
    AllocaScope,
    AllocaScopeReturn,
    Allocation,
    Dealloc,
    GetGlobal,
    Global,
    Realloc,
)
from loopwright.dialects.memref.casts import AssumeAlignment, Cast, DistinctObjects, MemorySpaceCast, Transpose, View
from loopwright.dialects.memref.dma import DmaStart, DmaWait
from loopwright.dialects.memref.metadata import Dim, ExtractAlignedPointerAsIndex, ExtractStridedMetadata, Rank
from loopwright.dialects.memref.reshapes import CollapseShape, ExpandShape, Reshape
from loopwright.dialects.memref.slices import ReinterpretCast, SubView

__all__ = [
    "Alloc",
    "Alloca",
    "AllocaScope",
    "AllocaScopeReturn",
    "Allocation",
    "AssumeAlignment",
    "AtomicRMW",
    "AtomicYield",
    "Cast",
    "CollapseShape",
    "Copy",
    "Dealloc",
    "Dim",
    "DistinctObjects",
    "DmaStart",
    "DmaWait",
    "ExpandShape",
    "ExtractAlignedPointerAsIndex",
    "ExtractStridedMetadata",
    "GenericAtomicRMW",
    "GetGlobal",
    "Global",
    "Load",
    "MemorySpaceCast",
    "Prefetch",
    "Rank",
    "Realloc",
    "ReinterpretCast",
    "Reshape",
    "Store",
    "SubView",
    "Transpose",
    "View",
]
