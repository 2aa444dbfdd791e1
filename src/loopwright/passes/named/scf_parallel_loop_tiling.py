from typing import Annotated

from loopwright.dialects import scf
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import PassError
from loopwright.passes.registry import Context, Option, any_pass
from loopwright.transforms.loops.common import innermost
from loopwright.transforms.loops.parallel_tiles import tile_parallel


@any_pass("scf-parallel-loop-tiling")
def tile_parallel_loops(
    root: Op,
    cx: Context,
    *,
    parallel_loop_tile_sizes: Annotated[tuple[int, ...], Option("Iterations in a tile, for each dimension.")] = (),
    no_min_max_bounds: Annotated[bool, Option("Keep edge tiles whole, and test each iteration instead.")] = False,
) -> None:
    """Tile the innermost `scf.parallel` loops."""
    if (smallest := min(parallel_loop_tile_sizes, default=1)) <= 0:
        raise PassError(f"tile size cannot be {smallest}")
    for loop in innermost(root, scf.Parallel):
        tile_parallel(loop, parallel_loop_tile_sizes, cx.remarks, guarded=no_min_max_bounds)
