from loopwright.dialects import scf
from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.conversion.restructure import to_sequential


@any_pass("scf-parallel-for-to-nested-fors")
def rewrite_as_for(root: Op, cx: Context) -> None:
    """Rewrite each `scf.parallel` without reductions as a nest of `scf.for`."""
    for loop in root.find(scf.Parallel):
        if loop.results:
            cx.remarks.missed("serialize", loop, "it has reductions, whose order this pass leaves open")
        else:
            to_sequential(loop, cx.remarks)
