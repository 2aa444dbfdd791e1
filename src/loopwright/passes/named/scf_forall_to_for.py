from loopwright.dialects import scf
from loopwright.ir.core import Op
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.conversion.restructure import to_sequential


@any_pass("scf-forall-to-for")
def rewrite_as_for(root: Op, cx: Context) -> None:
    """Rewrite each `scf.forall` as a nest of `scf.for`."""
    for op in root.walk_post():
        if isinstance(op, scf.Forall):
            to_sequential(op, cx.remarks)
