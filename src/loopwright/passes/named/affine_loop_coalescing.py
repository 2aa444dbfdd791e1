from loopwright.dialects.func import Func
from loopwright.ir.core import Op
from loopwright.passes.registry import Context, function_pass
from loopwright.transforms.loops.coalesce import coalesce
from loopwright.transforms.loops.common import Counted, perfect_nest


@function_pass("affine-loop-coalescing")
def coalesce_loops(func: Func, cx: Context) -> None:
    """Turn perfectly nested `affine.for` or `scf.for` loops with independent bounds into one loop."""
    seen: set[Op] = set()
    for loop in list(func.walk()):
        if isinstance(loop, Counted) and loop not in seen:
            nest = perfect_nest(loop)
            seen.update(nest)
            if len(nest) > 1:
                coalesce(loop, cx.remarks)
