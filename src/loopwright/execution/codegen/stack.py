"""Which `memref.alloca`s get a slot in the function's frame, and when the others are freed."""

from __future__ import annotations

from loopwright.dialects import memref
from loopwright.execution.codegen.values import is_row_major
from loopwright.execution.storage import storage_size
from loopwright.ir.core import Op
from loopwright.ir.interfaces import Loop
from loopwright.ir.traits import Traits
from loopwright.ir.types import MemRefType

MAX_SLOT_BYTES = 128 << 10


def scope_of(alloca: Op) -> Op:
    return next(op for op in alloca.ancestors() if op.traits & Traits.ALLOCATION_SCOPE or isinstance(op, Loop))


def needs_heap(alloca: memref.Alloca) -> bool:
    """Whether it might overflow the stack, or may run several times before its scope ends."""
    type = alloca.memref.type
    assert isinstance(type, MemRefType)
    if not type.is_static or not is_row_major(type) or type.size * storage_size(type.element) > MAX_SLOT_BYTES:
        return True
    scope: Op = scope_of(alloca)
    op: Op | None = alloca
    while op is not None and op is not scope:
        if op.block.branches or op.name == "scf.while":
            return True
        op = op.parent_op
    return False
