"""The pass `lower-affine`."""

from __future__ import annotations

from loopwright.ir.builder import Builder
from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.conversion.lower_affine import lower_affine
from loopwright.transforms.simplify.affine_maps import fold


@any_pass("lower-affine")
def lower(op: Op, cx: Context) -> None:
    """Replace affine ops by arith, memref, scf and vector ops."""
    found = [inner for inner in op.walk() if inner.name.startswith("affine.")]
    if found:
        cx.remarks.passed("lower", op, "every affine op has a counterpart", ops=len(found))
    for inner in reversed(found):  # users first, so that as in mlir-opt one fold does not lead to another
        if inner.parent is not None:
            fold(inner, Builder.before(inner))
    lower_affine(op)
