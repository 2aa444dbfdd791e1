from typing import Annotated

from loopwright.dialects import scf
from loopwright.ir import limits
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import LimitError
from loopwright.ir.rules import RuleSet
from loopwright.passes.registry import Context, Option, any_pass
from loopwright.transforms.loops.peel import is_partial, peel_first, peel_last
from loopwright.transforms.simplify.greedy import apply_rules


@any_pass("scf-for-loop-peeling")
def peel_loops(
    root: Op,
    cx: Context,
    *,
    peel_front: Annotated[bool, Option("Peel the first iteration instead of the last.")] = False,
    skip_partial: Annotated[bool, Option("Leave alone the loops inside a peeled, partial iteration.")] = True,
) -> None:
    """Split the last, partial iteration off each `scf.for`, so that the loop has only whole steps."""
    apply_rules(root, RuleSet())  # folding shows which bounds are constants
    stack, copied = [(root, False)], 0
    while stack:
        op, in_partial = stack.pop()
        if isinstance(op, scf.For):
            rest = None
            if peel_front:
                rest = peel_first(op, cx.remarks)
            elif in_partial and skip_partial:
                cx.remarks.missed("peel", op, "it is inside a partial iteration")
            elif in_partial := is_partial(op):
                cx.remarks.missed("peel", op, "it is a partial iteration already")
            else:
                rest = peel_last(op, cx.remarks)
            if rest is not None:
                copied += len(rest.walk_post())
                stack += [(inner, True) for inner in reversed(rest.children())]
            if copied > limits.MAX_UNROLLED_OPS:
                raise LimitError(f"peeling would copy more than {limits.MAX_UNROLLED_OPS} ops, the limit", op.loc)
        stack += [(inner, in_partial) for inner in reversed(op.children()) if inner.regions]
    apply_rules(root, RuleSet())
