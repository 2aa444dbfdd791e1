"""What must hold of the dynamic sizes for a plan to run in the place of the original loops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce

from loopwright.analysis.linear import Linear, number
from loopwright.dialects import arith
from loopwright.dialects.memref.common import ranked
from loopwright.ir.core import Value
from loopwright.ir.types import I1, Type, byte_size
from loopwright.optimizer.emission.buffers import memref_sizes, sizes_of
from loopwright.optimizer.emission.scopes import Scope
from loopwright.optimizer.expressions import Hazard
from loopwright.optimizer.program import SCRATCH_FLOOR, SCRATCH_SHARE, Allocation


def avoids(scope: Scope, hazards: Sequence[Hazard]) -> Value | None:
    """Whether none of the hazards holds; None if plainly none does."""
    met = [scope.holds(hazard) for hazard in hazards if all(c.terms or c.constant >= 0 for c in hazard)]
    if not met:
        return None
    return scope.op(arith.XOrI, reduce(lambda a, b: scope.op(arith.OrI, a, b), met), scope.constant(1, I1))


def scratch_allowance(scope: Scope, buffers: Iterable[Value], threads: int) -> Linear:
    """The bytes that scratch may take, given the memrefs of the original loops."""
    total = sum((_bytes(scope, ranked(buffer).element, memref_sizes(scope, buffer)) for buffer in buffers), number(0))
    return scope.maximum(total * SCRATCH_SHARE, number(SCRATCH_FLOOR * threads))


def scratch_bytes(scope: Scope, scratch: Iterable[Allocation]) -> Linear:
    return sum((_bytes(scope, a.array.element, sizes_of(scope, a)) for a in scratch), number(0))


def _bytes(scope: Scope, element: Type, sizes: Iterable[Linear]) -> Linear:
    return reduce(scope.product, sizes, number(1)) * byte_size(element)
