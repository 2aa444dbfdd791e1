"""The `affine-loop-fusion` pass."""

from __future__ import annotations

from math import isnan
from typing import Annotated, Literal

from loopwright.ir.core import Op
from loopwright.ir.diagnostics import PassError
from loopwright.passes.fusion.greedy import fuse_block
from loopwright.passes.fusion.pairs import PairFuser
from loopwright.passes.registry import Context, Option, any_pass
from loopwright.transforms.memory.privatize import FastMemory


@any_pass("affine-loop-fusion")
def fuse_loops(
    op: Op,
    cx: Context,
    *,
    compute_tolerance: Annotated[float, Option("The most work that fusion may add, as a fraction.")] = 0.3,
    fast_mem_space: Annotated[int, Option("The memory space for small private buffers; -1 for none.")] = -1,
    local_buf_threshold: Annotated[int, Option("The largest private buffer, in KiB, that counts as small.")] = 0,
    maximal: Annotated[bool, Option("Fuse as deeply as is legal, whatever it costs.")] = False,
    mode: Annotated[
        Literal["greedy", "producer", "sibling"], Option("Fuse producers into consumers, siblings, or both.")
    ] = "greedy",
) -> None:
    """Fuse affine loop nests that pass values to each other or read the same buffer.

    A producer is merged with its consumer, if need be a few iterations ahead of it, or else the slice of it that each
    iteration of the consumer needs is copied there. It is removed once nothing else needs it, and the buffer between
    the two shrinks to the elements that are alive at one time.

    Work is the number of ops executed, other than constants and loop control. All fusions together add at most
    `compute-tolerance` times the work of the nests that they join, for every value of the symbolic sizes. Beside a
    producer that has to stay, a store that only hands one value on to the consumer counts as free.
    """
    if isnan(compute_tolerance):
        raise PassError("compute-tolerance must be a number", op.loc)
    fast = FastMemory(fast_mem_space, local_buf_threshold * 1024) if fast_mem_space >= 0 else None
    pairs = PairFuser(cx.oracle, cx.remarks, None if maximal else compute_tolerance, fast)
    # Inner blocks go first. Later blocks do too, which may end the life of a buffer in earlier ones.
    blocks = [block for holder in op.walk_post() for region in holder.regions for block in reversed(region.blocks)]
    for block in blocks:
        fuse_block(block, pairs, producers=mode != "sibling", siblings=mode != "producer")
    pairs.finish()
