"""The pass `affine-simplify-min-max`."""

from __future__ import annotations

from functools import partial

from loopwright.dialects import affine
from loopwright.dialects.func import Func
from loopwright.ir.builder import Builder
from loopwright.passes.registry import Context, function_pass
from loopwright.transforms.simplify.affine_maps import canonicalize_only, decide_quotients
from loopwright.transforms.simplify.extremes import simplify_extreme


@function_pass("affine-simplify-min-max")
def simplify_min_max(func: Func, cx: Context) -> None:
    """Simplify affine.min, affine.max and affine.apply from the ranges of their operands."""
    for op in list(func.walk()):
        if isinstance(op, affine.Apply) and decide_quotients(op):
            cx.remarks.passed("simplify", op, "the ranges of its operands decide a quotient")
        elif isinstance(op, affine.Extreme):
            decide, declined = partial(simplify_extreme, op, Builder.before(op)), "no result is known always to win"
            cx.remarks.attempt("simplify", op, decide, "one of its results always wins", otherwise=declined)
    canonicalize_only(op for op in func.walk_post() if isinstance(op, (affine.Apply, affine.Extreme)))
