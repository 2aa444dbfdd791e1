from __future__ import annotations

from typing import Annotated

from loopwright.dialects import builtin
from loopwright.ir.diagnostics import PassError
from loopwright.optimizer import levels
from loopwright.optimizer.machine import Machine
from loopwright.passes.registry import Context, Option, module_pass


@module_pass("optimize")
def optimize(
    module: builtin.Module,
    cx: Context,
    *,
    level: Annotated[int, Option("The level, from 0 to 3.")] = 3,
    fast_math: Annotated[bool, Option("Allow fused multiply-add and reassociation.")] = False,
    cpu: Annotated[str, Option("The processor to tune for.")] = "native",
    threads: Annotated[int, Option("The threads to plan for; 0 means every usable core.")] = 0,
) -> None:
    """Run the automatic optimizer. `-O0` to `-O3` stand for this pass."""
    if not 0 <= level <= 3:
        raise PassError(f"the optimization level must be 0, 1, 2 or 3, not {level}")
    if threads < 0:
        raise PassError(f"the number of threads cannot be {threads}")
    machine = Machine.host(threads or None) if cpu == "native" else Machine.named(cpu, threads or None)
    levels.optimize(module, level, machine, fast_math, cx.remarks)
