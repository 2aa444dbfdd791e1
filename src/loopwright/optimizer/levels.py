"""What each optimization level does."""

from __future__ import annotations

from dataclasses import replace

from loopwright.analysis.legality import Oracle
from loopwright.dialects import func
from loopwright.ir.core import Op
from loopwright.ir.remarks import Remarks
from loopwright.optimizer.machine import Machine
from loopwright.optimizer.normalize import allow_fast_math, hoist_pure_ops, inline_into_loops, remove_dead_code
from loopwright.transforms.simplify.cse import eliminate_common


def optimize(module: Op, level: int, machine: Machine, fast_math: bool, remarks: Remarks) -> None:
    """-O1 inlines, hoists and cleans up; -O2 also rebuilds the loops; -O3 also runs them on several threads."""
    if fast_math:
        allow_fast_math(module)
    if level == 0:
        return
    remarks.category = f"O{level}"
    inline_into_loops(module)
    oracle = Oracle()
    for function in module.find(func.Func):
        hoist_pure_ops(function, oracle)
        eliminate_common(function)
        if level >= 2:
            from loopwright.optimizer.regions import optimize_loops
            from loopwright.optimizer.stages import unroll_stages

            unroll_stages(function, remarks)
            optimize_loops(function, machine if level >= 3 else replace(machine, threads=1), oracle, remarks)
        remove_dead_code(function)
