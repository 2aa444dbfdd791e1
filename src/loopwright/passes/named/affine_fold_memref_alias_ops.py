"""-affine-fold-memref-alias-ops"""

from __future__ import annotations

from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.fold_views import affine_accesses
from loopwright.transforms.greedy import apply_rules


@any_pass("affine-fold-memref-alias-ops")
def fold_views(op: Op, cx: Context) -> None:
    """Make affine accesses reach through subviews and reshapes."""
    apply_rules(op, affine_accesses)
