"""The part of the `vector` dialect that loop code uses.

In `evaluate`, a vector is a flat row-major tuple of scalars. The ops that only move lanes never look at
them, so evaluating one on lane numbers gives its shuffle mask. The buffer of an access is called `memref`
and what it stores `value`, as in the other dialects.
"""

from loopwright.dialects.vector.accesses import (
    CompressStore,
    ExpandLoad,
    Gather,
    Load,
    MaskedLoad,
    MaskedStore,
    Print,
    Scatter,
    Store,
    TypeCast,
)
from loopwright.dialects.vector.arithmetic import FMA, Contraction, MultiDimReduction, OuterProduct, Reduction
from loopwright.dialects.vector.elements import (
    Extract,
    ExtractStridedSlice,
    FromElements,
    Insert,
    InsertStridedSlice,
    Step,
    ToElements,
)
from loopwright.dialects.vector.masks import ConstantMask, CreateMask, Mask, Yield
from loopwright.dialects.vector.shapes import (
    BitCast,
    Broadcast,
    Deinterleave,
    Interleave,
    ShapeCast,
    Shuffle,
    Transpose,
)
from loopwright.dialects.vector.transfers import Transfer, TransferRead, TransferWrite

__all__ = [
    "FMA",
    "BitCast",
    "Broadcast",
    "CompressStore",
    "ConstantMask",
    "Contraction",
    "CreateMask",
    "Deinterleave",
    "ExpandLoad",
    "Extract",
    "ExtractStridedSlice",
    "FromElements",
    "Gather",
    "Insert",
    "InsertStridedSlice",
    "Interleave",
    "Load",
    "Mask",
    "MaskedLoad",
    "MaskedStore",
    "MultiDimReduction",
    "OuterProduct",
    "Print",
    "Reduction",
    "Scatter",
    "ShapeCast",
    "Shuffle",
    "Step",
    "Store",
    "ToElements",
    "Transfer",
    "TransferRead",
    "TransferWrite",
    "Transpose",
    "TypeCast",
    "Yield",
]
