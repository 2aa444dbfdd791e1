from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.simplify.extremes import in_loops
from loopwright.transforms.simplify.greedy import apply_rules


@any_pass("scf-for-loop-canonicalization")
def simplify_in_loops(root: Op, cx: Context) -> None:
    """Simplify the `affine.min`, `affine.max` and `memref.dim` ops that the scf loops around them decide."""
    apply_rules(root, in_loops(cx.remarks))
