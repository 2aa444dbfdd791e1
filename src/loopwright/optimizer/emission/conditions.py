"""What must hold of the dynamic sizes for a plan to run in the place of the original loops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce

from loopwright.analysis.linear import Linear, number
from loopwright.dialects import arith
from loopwright.ir.core import Value
from loopwright.ir.types import I1, byte_size
from loopwright.optimizer.emission.buffers import Buffers, sizes_of
from loopwright.optimizer.emission.scopes import Scope
from loopwright.optimizer.expressions import Array, Hazard
from loopwright.optimizer.program import SCRATCH_FLOOR, SCRATCH_SHARE, Allocation


def avoids(scope: Scope, hazards: Sequence[Hazard]) -> Value | None:
    """Whether none of the hazards holds; None if plainly none does."""
    met = [scope.holds(hazard) for hazard in hazards if all(c.terms or c.constant >= 0 for c in hazard)]
    if not met:
        return None
    return scope.op(arith.XOrI, reduce(lambda a, b: scope.op(arith.OrI, a, b), met), scope.constant(1, I1))


def scratch_allowance(
    scope: Scope, buffers: Buffers, arrays: Iterable[Array], scratch: Sequence[Allocation], threads: int
) -> Linear:
    """The bytes that new scratch may take, given the program's own arrays and temporaries."""
    own = [_bytes(scope, a.array, sizes_of(scope, a)) for a in scratch if a.array.shape]
    for array in (array for array in arrays if array.buffer):
        own.append(_bytes(scope, array, [buffers.size(scope, array, k) for k in range(len(buffers.shape(array)))]))
    return scope.maximum(sum(own, number(0)) * SCRATCH_SHARE, number(SCRATCH_FLOOR * threads))


def added_bytes(scope: Scope, scratch: Iterable[Allocation]) -> Linear:
    return sum((_bytes(scope, a.array, sizes_of(scope, a)) for a in scratch if not a.array.shape), number(0))


def _bytes(scope: Scope, array: Array, sizes: Iterable[Linear]) -> Linear:
    return reduce(scope.product, sizes, number(1)) * byte_size(array.element)
