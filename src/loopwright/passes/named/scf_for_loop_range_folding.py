from loopwright.dialects import scf
from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.loops.range_folding import fold_into_range


@any_pass("scf-for-loop-range-folding")
def fold_ranges(root: Op, cx: Context) -> None:
    """Move additions and multiplications of an `scf.for`'s counter into its bounds, where they cannot wrap."""
    for op in root.walk_post():
        if isinstance(op, scf.For):
            fold_into_range(op, cx.remarks)
