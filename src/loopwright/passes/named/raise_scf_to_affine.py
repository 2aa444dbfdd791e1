"""The pass `raise-scf-to-affine`."""

from __future__ import annotations

from functools import partial

from loopwright.dialects import scf
from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.conversion.raise_affine import raise_loop


@any_pass("raise-scf-to-affine")
def raise_loops(op: Op, cx: Context) -> None:
    """Turn scf.for into affine.for where its bounds and step are affine."""
    for loop in op.find(scf.For):
        cx.remarks.attempt("raise", loop, partial(raise_loop, loop), "its bounds and step are affine")
