"""The pass `affine-expand-index-ops`."""

from __future__ import annotations

from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.conversion.expand_indices import to_arith
from loopwright.transforms.simplify.greedy import apply_rules


@any_pass("affine-expand-index-ops")
def expand_index_ops(op: Op, cx: Context) -> None:
    """Replace affine.linearize_index and affine.delinearize_index by arith ops."""
    apply_rules(op, to_arith.reporting(cx.remarks, "expand", lambda _: "arith ops compute any basis"))
