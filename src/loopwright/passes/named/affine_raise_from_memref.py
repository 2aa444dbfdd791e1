"""The pass `affine-raise-from-memref`."""

from __future__ import annotations

from functools import partial

from loopwright.dialects import memref
from loopwright.dialects.func import Func
from loopwright.passes.registry import Context, function_pass
from loopwright.transforms.conversion.raise_affine import raise_access


@function_pass("affine-raise-from-memref")
def raise_accesses(func: Func, cx: Context) -> None:
    """Turn memref.load and memref.store into affine ops where their subscripts are affine."""
    for op in func.walk_post():
        if isinstance(op, (memref.Load, memref.Store)):
            cx.remarks.attempt("raise", op, partial(raise_access, op), "its subscripts are affine")
