from typing import Annotated

from loopwright.ir.core import Op
from loopwright.passes.registry import Context, Option, any_pass
from loopwright.transforms.conversion.unstructure import lower_to_branches


@any_pass("convert-scf-to-cf")
def convert_scf_to_cf(
    root: Op,
    cx: Context,
    *,
    allow_pattern_rollback: Annotated[bool, Option("Has no effect: this lowering never has to undo a step.")] = True,
) -> None:
    """Replace structured control flow by blocks and branches."""
    lower_to_branches(root, cx.remarks)
