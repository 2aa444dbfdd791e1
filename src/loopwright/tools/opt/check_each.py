"""`--check-each`: running the program after each pass, to find the first that changes a result."""

from __future__ import annotations

from loopwright.dialects import builtin
from loopwright.execution.checking import require_same
from loopwright.ir.core import Op
from loopwright.passes.manager import PassManager
from loopwright.passes.pipeline import Pipeline
from loopwright.tools.process import UsageError


def run_checked(manager: PassManager, pipeline: Pipeline, root: Op) -> None:
    """Each pass finishes with all functions before the next starts, so that one comparison per pass is enough."""
    if not isinstance(root, builtin.Module):
        raise UsageError("--check-each needs a module")
    for step, alone in pipeline.one_by_one():
        before = root.clone()
        manager.run(alone, root)
        require_same(before, root, step.definition.name, fast_math=bool(step.options.get("fast_math")))
