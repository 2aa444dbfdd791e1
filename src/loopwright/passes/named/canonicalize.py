from __future__ import annotations

from typing import Annotated

from loopwright.ir.core import Op
from loopwright.ir.diagnostics import PassError
from loopwright.ir.rules import Rule
from loopwright.passes.registry import Context, Option, any_pass
from loopwright.transforms.simplify import greedy


@any_pass("canonicalize")
def canonicalize(
    op: Op,
    cx: Context,
    *,
    top_down: Annotated[bool, Option("Visit ops from the first to the last.")] = True,
    region_simplify: Annotated[
        greedy.RegionLevel,
        Option("`normal` erases dead blocks and block arguments; `aggressive` also merges similar blocks."),
    ] = "normal",
    max_iterations: Annotated[int, Option("The most sweeps over the IR; -1 for no limit.")] = 10,
    max_num_rewrites: Annotated[int, Option("The most rules applied in one sweep; -1 for no limit.")] = -1,
    test_convergence: Annotated[bool, Option("Fail if the last sweep still changed something.")] = False,
    disable_patterns: Annotated[tuple[str, ...], Option("Rules not to apply, by the name of their function.")] = (),
    enable_patterns: Annotated[tuple[str, ...], Option("If given, the only rules to apply.")] = (),
) -> None:
    """Fold constants, erase dead ops and apply each dialect's simplification rules until nothing changes.

    Equal constants are merged and moved to the start of their function. Merging blocks never takes a block past
    16 arguments.
    """

    def is_wanted(rule: Rule) -> bool:
        return rule.__name__ not in disable_patterns and (not enable_patterns or rule.__name__ in enable_patterns)

    converged = greedy.canonicalize(
        op,
        top_down=top_down,
        regions=region_simplify,
        max_iterations=max_iterations,
        max_rewrites=max_num_rewrites,
        wanted=is_wanted if disable_patterns or enable_patterns else None,
        remarks=cx.remarks,
    )
    if converged:
        return
    reason = f"canonicalization did not converge within max-iterations={max_iterations}"
    if test_convergence:
        raise PassError(reason, op.loc)
    cx.remarks.missed("converge", op, reason)
