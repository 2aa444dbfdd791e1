"""The pass `affine-loop-unroll-jam`."""

from __future__ import annotations

from typing import Annotated

from loopwright.dialects import affine
from loopwright.dialects.func import Func
from loopwright.passes.registry import Context, Option, function_pass
from loopwright.transforms.loops.unroll_jam import unroll_and_jam


@function_pass("affine-loop-unroll-jam")
def unroll_and_jam_first_nest(
    func: Func, cx: Context, *, unroll_jam_factor: Annotated[int, Option("Iterations that share the inner loops.")] = 4
) -> None:
    """Unroll the outermost loop of a function's first affine nest, and merge the copies of its inner loops."""
    loops = [op for op in func.body.entry if isinstance(op, affine.For)]
    for loop in loops[:1]:
        unroll_and_jam(loop, unroll_jam_factor, cx.oracle, cx.remarks)
    for loop in loops[1:]:
        cx.remarks.missed("unroll-jam", loop, "as in mlir-opt, the pass takes only the first nest of a function")
