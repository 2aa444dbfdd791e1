"""The ops that get in the way of keeping a second copy of a buffer."""

from __future__ import annotations

from collections.abc import Container, Sequence

from loopwright.analysis.memory import Memory
from loopwright.dialects import affine
from loopwright.ir.core import Op, Value


def find_conflict(
    ops: Sequence[Op], buffer: Value, memory: Memory, *, reads_too: bool, ignore: Container[Op] = ()
) -> Op | None:
    """An op in `ops` that may write `buffer` or, with `reads_too`, read it.

    Waiting for a transfer that starts within `ops` adds nothing to what the start does.
    """
    tags = {start.tag[0] for op in ops for start in op.find(affine.DmaStart)}
    for op in ops:
        for inner, touched, writes in memory.touches(op):
            is_settled = isinstance(inner, affine.DmaWait) and inner.tag[0] in tags
            if (writes or reads_too) and inner not in ignore and not is_settled and memory.may_alias(touched, buffer):
                return inner
    return None
