"""-affine-pipeline-data-transfer"""

from __future__ import annotations

from loopwright.dialects import affine
from loopwright.dialects.func import Func
from loopwright.passes.registry import Context, function_pass
from loopwright.transforms.memory.staging.pipelining import pipeline_transfers


@function_pass("affine-pipeline-data-transfer")
def pipeline_data_transfers(func: Func, cx: Context) -> None:
    """Overlap the DMAs into fast memory with the previous iteration's work, by double buffering."""
    for op in func.walk_post():
        if isinstance(op, affine.For):
            pipeline_transfers(op, cx.oracle, cx.remarks)
