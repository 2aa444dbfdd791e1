from loopwright.dialects import scf
from loopwright.ir.core import Op
from loopwright.ir.rules import RuleSet
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.conversion.restructure import to_while
from loopwright.transforms.simplify.greedy import apply_rules


@any_pass("scf-for-to-while")
def rewrite_as_while(root: Op, cx: Context) -> None:
    """Rewrite each `scf.for` as an `scf.while`."""
    for op in root.walk_post():
        if isinstance(op, scf.For):
            to_while(op, cx.remarks)
    apply_rules(root, RuleSet())  # folds and gathers constants, which checks written for mlir-opt expect
