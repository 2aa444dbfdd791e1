"""Prefetches for the orders of access that the hardware does not foresee."""

from __future__ import annotations

from loopwright.analysis.linear import variable
from loopwright.ir.types import byte_size
from loopwright.optimizer import costs
from loopwright.optimizer.costs import Stride, stride
from loopwright.optimizer.expressions import Element
from loopwright.optimizer.machine import LINE
from loopwright.optimizer.program import Nest, Update, nests_in

PREFETCH_BYTES = 384
PREFETCH_ROWS = 12


def fetch_ahead(lane: Nest) -> None:
    """Prefetch where a strip goes down columns, or along more rows at once than the hardware follows."""
    for nest in nests_in(lane.body):
        accesses = (access for node in nest.body if isinstance(node, Update) for access in node.accesses)
        rows: dict[tuple[object, ...], Element] = {}
        for access in (a for a in accesses if a.is_plain):
            if (
                stride(access, lane.counter) is Stride.LONG
                and nest.width > 1
                and costs.is_contiguous(access, nest.counter)
            ):
                ahead = variable(nest.origin) + PREFETCH_BYTES // byte_size(access.type)
            elif costs.is_contiguous(access, lane.counter) and stride(access, nest.counter) is Stride.LONG:
                ahead = variable(nest.counter) + PREFETCH_ROWS
            else:
                continue
            key = access.array, *(index - index.constant for index in access.affine or ())
            rows[key] = access.moved({nest.counter: ahead})
        nest.upcoming = list(rows.values())


def fetch_next_block(lane: Nest, steps: Nest, element: Element, piece: int) -> None:
    """While a strip works on its buffers, prefetch what will be copied next: a row in each step, a few lines of it.

    That is the strip's next `piece` of steps or, if it is not cut into pieces, the next strip.
    """
    step, line = variable(steps.counter), LINE // byte_size(element.type)
    row = variable(lane.origin) + step % lane.width + (0 if piece else lane.width)
    first = step // lane.width * lane.width + piece
    steps.upcoming += [element.moved({lane.counter: row, steps.counter: first + k}) for k in range(0, lane.width, line)]
