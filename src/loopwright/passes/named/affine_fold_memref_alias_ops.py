"""-affine-fold-memref-alias-ops"""

from __future__ import annotations

from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.memory.fold_views import affine_accesses, fold_views


@any_pass("affine-fold-memref-alias-ops")
def fold_aliases(op: Op, cx: Context) -> None:
    """Make affine accesses reach through subviews and reshapes."""
    fold_views(op, affine_accesses, cx.remarks)
