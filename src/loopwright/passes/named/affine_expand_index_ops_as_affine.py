"""The pass `affine-expand-index-ops-as-affine`."""

from __future__ import annotations

from loopwright.dialects import affine
from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.conversion.expand_indices import to_affine
from loopwright.transforms.simplify.greedy import apply_rules


@any_pass("affine-expand-index-ops-as-affine")
def expand_index_ops_as_affine(op: Op, cx: Context) -> None:
    """Replace affine.linearize_index and affine.delinearize_index by affine.apply ops."""
    apply_rules(op, to_affine.reporting(cx.remarks, "expand", lambda _: "its extents are constants or symbols"))
    for left in op.walk():
        if isinstance(left, (affine.LinearizeIndex, affine.DelinearizeIndex)):
            cx.remarks.missed("expand", left, "an extent depends on a loop counter, so no affine map computes it")
