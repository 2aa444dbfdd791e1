"""-fold-memref-alias-ops"""

from __future__ import annotations

from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.fold_views import plain_accesses
from loopwright.transforms.greedy import apply_rules


@any_pass("fold-memref-alias-ops")
def fold_views(op: Op, cx: Context) -> None:
    """Make memref and vector accesses reach through subviews and reshapes, and merge subviews of subviews."""
    apply_rules(op, plain_accesses)
