"""The pass `affine-loop-normalize`."""

from __future__ import annotations

from functools import partial
from typing import Annotated

from loopwright.analysis.trips import trip_count
from loopwright.dialects import affine
from loopwright.dialects.func import Func
from loopwright.passes.registry import Context, Option, function_pass
from loopwright.transforms.loops.common import promote_loop
from loopwright.transforms.loops.normalize import is_normalized, normalize


@function_pass("affine-loop-normalize")
def normalize_loops(
    func: Func,
    cx: Context,
    *,
    promote_single_iter: Annotated[bool, Option("Replace a loop that runs once by its body.")] = False,
) -> None:
    """Make affine loops count from 0 in steps of 1."""
    for loop in func.walk_post():
        if not isinstance(loop, (affine.For, affine.Parallel)):
            continue
        if promote_single_iter and isinstance(loop, affine.For) and trip_count(loop) == 1:
            promote_loop(loop, cx.remarks)
        if loop.parent is not None and not is_normalized(loop):
            cx.remarks.attempt("normalize", loop, partial(normalize, loop), "it did not count from 0 in steps of 1")
