from typing import Annotated

from loopwright.analysis.trips import trip_count
from loopwright.dialects import affine
from loopwright.dialects.func import Func
from loopwright.ir.diagnostics import PassError
from loopwright.passes.registry import Context, Option, function_pass
from loopwright.transforms.loops.common import innermost
from loopwright.transforms.loops.unroll import unroll, unroll_fully

_FULLY = -1


@function_pass("affine-loop-unroll")
def unroll_loops(
    func: Func,
    cx: Context,
    *,
    unroll_factor: Annotated[int, Option("Copies of the body; -1 unrolls in full.")] = 4,
    unroll_up_to_factor: Annotated[bool, Option("Unroll in full the loops that are shorter than the factor.")] = False,
    unroll_num_reps: Annotated[int, Option("How many times to unroll the loops that are then innermost.")] = 1,
    unroll_full_threshold: Annotated[
        int, Option("With a factor of -1: unroll the loops, at any depth, with at most this many iterations.")
    ] = -1,
    cleanup_unroll: Annotated[bool, Option("Unroll in full the loops that would need a clean-up loop.")] = False,
) -> None:
    """Unroll the innermost `affine.for` loops."""
    if unroll_factor <= 0 and unroll_factor != _FULLY:
        raise PassError("Invalid option: 'unroll-factor' should be greater than 0 or equal to -1")
    if unroll_factor == _FULLY and unroll_full_threshold >= 0:
        _unroll_short_loops(func, unroll_full_threshold, cx)
        return
    for _ in range(unroll_num_reps):
        before = len(cx.remarks)
        for loop in innermost(func, affine.For):
            count = trip_count(loop) or 0
            is_short, is_ragged = 0 < count < unroll_factor, count % unroll_factor != 0
            if unroll_factor == _FULLY or (unroll_up_to_factor and is_short) or (cleanup_unroll and is_ragged):
                unroll_fully(loop, cx.remarks)
            else:
                unroll(loop, unroll_factor, cx.remarks)
        if not any(remark.kind == "passed" for remark in cx.remarks[before:]):
            break


def _unroll_short_loops(func: Func, threshold: int, cx: Context) -> None:
    for loop in func.walk_post():
        if isinstance(loop, affine.For):
            count = trip_count(loop)
            if count is not None and count > threshold:
                cx.remarks.missed("unroll", loop, "it is too long", iterations=count, threshold=threshold)
            else:
                unroll_fully(loop, cx.remarks)
