from loopwright.dialects import scf
from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.memory.subsets import hoist_subsets


@any_pass("loop-invariant-subset-hoisting")
def hoist_all_subsets(root: Op, cx: Context) -> None:
    """Move pairs of vector transfers on one part of a carried tensor out of each `scf.for`."""
    for op in root.walk_post():
        if isinstance(op, scf.For):
            hoist_subsets(op, cx.remarks)
