from __future__ import annotations

from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.simplify.cse import eliminate_common


@any_pass("cse")
def cse(op: Op, cx: Context) -> None:
    """Replace each op by an equal one that dominates it, and erase unused ops.

    Two loads are equal only in one block, with nothing between them that may write to any memory.
    """
    if erased := eliminate_common(op):
        cx.remarks.passed("cse", op, "they repeat earlier ops or are unused", erased_ops=erased)
