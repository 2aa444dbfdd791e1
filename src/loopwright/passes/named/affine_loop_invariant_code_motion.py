from loopwright.analysis.verdicts import describe
from loopwright.dialects import affine
from loopwright.dialects.func import Func
from loopwright.ir.core import Op
from loopwright.ir.interfaces import Loop
from loopwright.passes.registry import Context, function_pass
from loopwright.transforms.loops.hoist import hoist_invariants, inside_out


@function_pass("affine-loop-invariant-code-motion")
def hoist_from_affine_loops(func: Func, cx: Context) -> None:
    """Move invariant ops, loads, stores, branches and inner loops out of each `affine.for`.

    If the loop may be empty, those that touch memory or may trap go with it under an `affine.if`.
    """
    for loop in inside_out(func, lambda op: isinstance(op, affine.For), cx.remarks):
        hoist_invariants(loop, cx.oracle, cx.remarks, guard=True, policy=_reason_to_stay)


def _reason_to_stay(op: Op) -> str | None:
    foreign = next((loop for loop in op.find(Loop) if not loop.name.startswith("affine.")), None)
    return f"{describe(foreign)} is not an affine loop" if foreign else None
