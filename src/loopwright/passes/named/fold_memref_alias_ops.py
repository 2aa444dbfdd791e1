"""-fold-memref-alias-ops"""

from __future__ import annotations

from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.memory.fold_views import fold_views, plain_accesses


@any_pass("fold-memref-alias-ops")
def fold_aliases(op: Op, cx: Context) -> None:
    """Make memref and vector accesses reach through subviews and reshapes, and merge subviews of subviews."""
    fold_views(op, plain_accesses, cx.remarks)
