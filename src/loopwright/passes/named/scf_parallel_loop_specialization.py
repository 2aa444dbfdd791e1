from loopwright.dialects import scf
from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.loops.specialize import specialize


@any_pass("scf-parallel-loop-specialization")
def specialize_loops(root: Op, cx: Context) -> None:
    """Give each `scf.parallel` that ends at `affine.min`s a second version with constant bounds."""
    for op in root.walk_post():
        if isinstance(op, scf.Parallel):
            specialize(op, cx.remarks)
