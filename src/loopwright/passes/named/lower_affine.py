"""The pass `lower-affine`."""

from __future__ import annotations

from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.lower_affine import lower_affine


@any_pass("lower-affine")
def lower(op: Op, cx: Context) -> None:
    """Replace affine ops by arith, memref, scf and vector ops."""
    lower_affine(op)
