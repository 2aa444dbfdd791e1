from loopwright.dialects import scf
from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.loops.specialize import specialize


@any_pass("scf-for-loop-specialization")
def specialize_loops(root: Op, cx: Context) -> None:
    """Give each `scf.for` that ends at an `affine.min` a second version with a constant bound."""
    for op in root.walk_post():
        if isinstance(op, scf.For):
            specialize(op, cx.remarks)
