"""Which allocations get a slot in the function's frame, and when the others are freed."""

from __future__ import annotations

from loopwright.dialects import memref
from loopwright.execution.native.codegen.values import is_row_major
from loopwright.execution.storage import storage_size
from loopwright.ir.core import Op
from loopwright.ir.interfaces import Access, Loop
from loopwright.ir.traits import Traits
from loopwright.ir.types import MemRefType

MAX_SLOT_BYTES = 128 << 10
MAX_SHORT_LIVED = 2 << 10


def scope_of(alloca: Op) -> Op:
    return next(op for op in alloca.ancestors() if op.traits & Traits.ALLOCATION_SCOPE or isinstance(op, Loop))


def is_short_lived(op: Op | None) -> bool:
    """Whether this is a small `memref.alloc` that is only read, written and freed in its block, as a slot can be."""
    if not isinstance(op, memref.Alloc) or not isinstance(type := op.memref.type, MemRefType):
        return False
    others = [
        user
        for user in op.memref.users
        if not isinstance(user, Access) or user.operands[0] is op.memref is not user.buffer
    ]
    freed = len(others) == 1 and isinstance(others[0], memref.Dealloc) and others[0].block is op.block
    return freed and type.is_static and is_row_major(type) and type.size * storage_size(type.element) <= MAX_SHORT_LIVED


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
