from loopwright.dialects import scf
from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.conversion.restructure import to_parallel


@any_pass("scf-forall-to-parallel")
def rewrite_as_parallel(root: Op, cx: Context) -> None:
    """Rewrite each `scf.forall` as an `scf.parallel`."""
    for op in root.walk_post():
        if isinstance(op, scf.Forall):
            to_parallel(op, cx.remarks)
