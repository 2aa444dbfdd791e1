"""-affine-data-copy-generate"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import Annotated

from loopwright.dialects import affine
from loopwright.dialects.func import Func
from loopwright.ir.core import Block, Op
from loopwright.ir.diagnostics import Diagnostic
from loopwright.passes.registry import Context, Option, function_pass
from loopwright.transforms.memory.staging.copies import ScalarAccess, Stager
from loopwright.transforms.memory.staging.transfers import Spaces

UNLIMITED = 2**64 - 1


@function_pass("affine-data-copy-generate")
def generate_copies(
    func: Func,
    cx: Context,
    *,
    fast_mem_capacity: Annotated[int, Option("The size of the fast memory, in KiB.")] = UNLIMITED,
    fast_mem_space: Annotated[int, Option("The memory space to copy into.")] = 1,
    generate_dma: Annotated[bool, Option("Copy by DMA instead of loops.")] = False,
    min_dma_transfer: Annotated[int, Option("Copy by loops the windows of fewer bytes than this.")] = 0,
    skip_non_unit_stride_loops: Annotated[bool, Option("Copy inside the loops whose step is not 1.")] = False,
    slow_mem_space: Annotated[int, Option("The memory space to copy from.")] = 0,
    tag_mem_space: Annotated[int, Option("The memory space of the DMA tags.")] = 0,
) -> None:
    """Copy the data of affine loops to fast memory and back, around the outermost loops whose data fits there."""
    spaces = Spaces(slow_mem_space, fast_mem_space, tag_mem_space)
    stager = Stager(spaces, generate_dma, cx.oracle, cx.remarks, min_dma_transfer)
    capacity = fast_mem_capacity * 1024

    def copies_inside(loop: affine.For) -> bool:
        if skip_non_unit_stride_loops:
            return loop.step != 1
        return fast_mem_capacity != UNLIMITED and (stager.footprint([loop]) or 0) > capacity

    pending = [run for block in func.body.blocks for run in _runs(block)][::-1]
    while pending:
        ops = pending.pop()
        if isinstance(loop := ops[0], affine.For) and copies_inside(loop):
            pending += reversed(list(_runs(loop.body)))
        elif stager.stage(ops) > capacity:
            message = "total size of all copy buffers' for this block exceeds fast memory capacity"
            cx.diagnostics.append(Diagnostic("warning", message, (ops[0].parent_op or func).loc))


def _runs(block: Block) -> Iterator[list[Op]]:
    """Each loop alone, and the ops between loops from the first access to the last."""
    for is_loop, group in groupby(block, lambda op: isinstance(op, affine.For)):
        ops = list(group)
        accesses = [position for position, op in enumerate(ops) if isinstance(op, ScalarAccess)]
        if is_loop:
            yield from ([loop] for loop in ops)
        elif accesses:
            yield ops[accesses[0] : accesses[-1] + 1]
