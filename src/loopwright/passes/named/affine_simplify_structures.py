"""The pass `affine-simplify-structures`."""

from __future__ import annotations

from loopwright.dialects import affine
from loopwright.dialects.func import Func
from loopwright.passes.registry import Context, function_pass
from loopwright.transforms.simplify.affine_maps import canonicalize_only, simplify_attributes


@function_pass("affine-simplify-structures")
def simplify_structures(func: Func, cx: Context) -> None:
    """Simplify affine maps and sets, and the affine.for, affine.if and affine.apply ops that hold them."""
    ops = func.walk_post()
    for op in ops:
        if simplify_attributes(op):
            cx.remarks.passed("simplify", op, "a map or set has a simpler form")
    canonicalize_only(op for op in ops if isinstance(op, (affine.For, affine.If, affine.Apply)))
