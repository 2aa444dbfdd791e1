"""-affine-super-vectorize"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from loopwright.dialects import affine
from loopwright.dialects.func import Func
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import PassError
from loopwright.passes.registry import Context, Option, function_pass
from loopwright.transforms.vectorize import vectorize
from loopwright.transforms.vectorize.plan import ACCESSES, Subscripts

ANY_DIMENSION = -1


@function_pass("affine-super-vectorize")
def super_vectorize(
    func: Func,
    cx: Context,
    *,
    virtual_vector_size: Annotated[tuple[int, ...], Option("The shape of the vectors, one size per loop.")] = (),
    test_fastest_varying: Annotated[
        tuple[int, ...], Option("For each loop, the dimension that its accesses must move along; 0 is the innermost.")
    ] = (),
    vectorize_reductions: Annotated[bool, Option("Also vectorize reductions, which reorders their terms.")] = False,
) -> None:
    """Vectorize parallel affine loops, innermost first, with vectors of any shape."""
    shape = virtual_vector_size
    if test_fastest_varying and len(test_fastest_varying) != len(shape):
        raise PassError("Fastest varying pattern specified with different size than the vector size.", func.loc)
    if vectorize_reductions and len(shape) != 1:
        raise PassError("Vectorizing reductions is supported only for 1-D vectors.", func.loc)
    if any(size <= 0 for size in shape):
        raise PassError("Vectorization factor must be greater than zero.", func.loc)
    pattern = test_fastest_varying or (ANY_DIMENSION,) * len(shape)
    holds_vectors: set[Op] = set()
    for loop in func.walk_post() if shape else ():
        if not isinstance(loop, affine.For) or loop in holds_vectors:
            continue
        axes = _match(loop, pattern, cx)
        if isinstance(axes, str):
            cx.remarks.missed("vectorize", loop, axes)
        elif vectorized := vectorize(axes, shape, cx.oracle, cx.remarks, reassociate=vectorize_reductions):
            holds_vectors.update(vectorized.ancestors())


def _match(root: affine.For, pattern: Sequence[int], cx: Context) -> dict[affine.For, int] | str:
    """The loop for each axis, with `root` for the first, or the reason why there are none."""
    subscripts = Subscripts(root)
    if not _moves_along(root, pattern[0], subscripts):
        which = "one dimension" if pattern[0] == ANY_DIMENSION else f"dimension {pattern[0]} from the innermost"
        return f"its accesses do not all move along {which}"
    inner: dict[affine.For, int] = {}
    for axis in reversed(range(1, len(pattern))):
        for loop in root.walk_post()[:-1]:
            if not isinstance(loop, affine.For) or loop in inner:
                continue
            next_axis = min((found for other, found in inner.items() if loop.contains(other)), default=len(pattern))
            if next_axis == axis + 1 and _moves_along(loop, pattern[axis], subscripts) and cx.oracle.parallel(loop):
                inner[loop] = axis
    if len(pattern) > 1 and 1 not in inner.values():
        return f"it holds no nest of {len(pattern) - 1} parallel loops for the other dimensions of the vectors"
    return {root: 0} | {loop: axis for loop, axis in inner.items() if _is_anchored(loop, axis, inner)}


def _is_anchored(loop: affine.For, axis: int, axes: dict[affine.For, int]) -> bool:
    """Whether each earlier axis but the first has a loop around this one."""
    return sum(outer in axes for outer in loop.ancestors()) == axis - 1


def _moves_along(loop: affine.For, wanted: int, subscripts: Subscripts) -> bool:
    """Whether the accesses that move with the loop all move along one dimension, which is the wanted one."""
    dimensions = {
        op.buffer_type.rank - 1 - dimension
        for op in loop.walk()
        if isinstance(op, ACCESSES)
        for dimension in subscripts.varying(op, loop)
    }
    return len(dimensions) <= 1 and (wanted == ANY_DIMENSION or dimensions <= {wanted})
