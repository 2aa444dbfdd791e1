"""The pass `affine-parallelize`."""

from __future__ import annotations

from typing import Annotated

from loopwright.dialects import affine
from loopwright.dialects.func import Func
from loopwright.passes.registry import Context, Option, function_pass
from loopwright.transforms.loops.parallelize import Parallelized, parallelize


@function_pass("affine-parallelize")
def parallelize_loops(
    func: Func,
    cx: Context,
    *,
    max_nested: Annotated[int, Option("The most parallel loops to nest in one another.")] = 2**32 - 1,
    parallel_reductions: Annotated[bool, Option("Also reductions, which reorders float sums and products.")] = False,
) -> None:
    """Turn each affine.for whose iterations are independent into an affine.parallel."""
    for loop in func.find(affine.For):
        if sum(isinstance(outer, affine.Parallel) for outer in loop.ancestors()) >= max_nested:
            cx.remarks.missed("parallelize", loop, "enough loops around it are parallel", max_nested=max_nested)
        elif isinstance(verdict := parallelize(loop, cx.oracle, reductions=parallel_reductions), Parallelized):
            cx.remarks.passed("parallelize", verdict.loop, "its iterations are independent")
        else:
            cx.remarks.missed("parallelize", loop, verdict)
