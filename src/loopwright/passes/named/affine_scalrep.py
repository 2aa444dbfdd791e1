"""The pass `affine-scalrep`."""

from __future__ import annotations

from loopwright.dialects.func import Func
from loopwright.passes.registry import Context, function_pass
from loopwright.transforms.memory.scalar_replacement import replace_scalars


@function_pass("affine-scalrep")
def forward_stores(func: Func, cx: Context) -> None:
    """Forward affine stores to loads, and erase repeated loads, overwritten stores and unread buffers."""
    replace_scalars(func, cx.oracle, cx.remarks)
