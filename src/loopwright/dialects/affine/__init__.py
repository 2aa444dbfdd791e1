"""Loops, conditions and accesses whose bounds and subscripts are affine maps."""

from loopwright.dialects.affine.accesses import AffineAccess, Load, Prefetch, Store, VectorLoad, VectorStore
from loopwright.dialects.affine.arithmetic import Apply, Extreme, Max, Min, composed_apply, materialize
from loopwright.dialects.affine.control import For, If, Yield
from loopwright.dialects.affine.dma import DmaStart, DmaWait
from loopwright.dialects.affine.indices import DelinearizeIndex, LinearizeIndex
from loopwright.dialects.affine.parallel import Parallel
from loopwright.dialects.affine.validity import is_valid_dim, is_valid_symbol

__all__ = [
    "AffineAccess",
    "Apply",
    "DelinearizeIndex",
    "DmaStart",
    "DmaWait",
    "Extreme",
    "For",
    "If",
    "LinearizeIndex",
    "Load",
    "Max",
    "Min",
    "Parallel",
    "Prefetch",
    "Store",
    "VectorLoad",
    "VectorStore",
    "Yield",
    "composed_apply",
    "is_valid_dim",
    "is_valid_symbol",
    "materialize",
]
