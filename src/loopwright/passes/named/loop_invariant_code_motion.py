from loopwright.ir.core import Op
from loopwright.ir.effects import total_effects
from loopwright.ir.interfaces import Loop
from loopwright.ir.traits import Effects
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.loops.hoist import hoist_invariants, inside_out


@any_pass("loop-invariant-code-motion")
def hoist_from_all_loops(root: Op, cx: Context) -> None:
    """Move invariant ops out of loops of any kind. Those with effects leave only a loop that is certain to run."""
    for loop in inside_out(root, lambda op: isinstance(op, Loop) or op.name == "scf.while", cx.remarks):
        hoist_invariants(loop, cx.oracle, cx.remarks, policy=_reason_to_stay)


def _reason_to_stay(op: Op) -> str | None:
    if not total_effects(op) & Effects.WRITE:
        return "nothing uses it" if op.is_unused else None
    if op.parent_op is not None and op.parent_op.name == "affine.for":
        return "stores leave an affine.for in affine-loop-invariant-code-motion"
    return None
