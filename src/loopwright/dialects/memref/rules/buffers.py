"""Canonicalization of allocations, their scopes, copies and `memref.dim`."""

from __future__ import annotations

from loopwright.dialects import arith
from loopwright.dialects.memref import (
    Alloca,
    AllocaScope,
    Allocation,
    Copy,
    Dealloc,
    Dim,
    Load,
    Realloc,
    Reshape,
    Store,
)
from loopwright.dialects.memref.casts import cast_to
from loopwright.dialects.memref.common import ranked, with_shape
from loopwright.dialects.memref.mixed import dynamic_part, folded, static_part
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.rules import canonical
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import INDEX, MemRefType


@canonical.rule(Allocation)
def allocate_constant_sizes(op: Allocation, build: Builder) -> Value | None:
    """alloc(4) : memref<?xT> -> cast(alloc() : memref<4xT>)"""
    sizes = folded(op.result_sizes, 0)
    exact = with_shape(ranked(op.memref), static_part(sizes))
    if exact is op.memref.type:
        return None
    buffer = build.value(
        type(op),
        dynamic_sizes=dynamic_part(sizes),
        symbol_operands=op.symbol_operands,
        alignment=op.alignment,
        memref=exact,
    )
    return cast_to(build, buffer, op.memref.type)


@canonical.rule(Allocation, Realloc)
def drop_unread_buffer(op: Op, build: Builder) -> bool:
    """A buffer that is only stored to and freed need not exist."""
    (buffer,) = op.results
    if not all(
        isinstance(user, Dealloc) or (isinstance(user, Store) and user.value is not buffer) for user in buffer.users
    ):
        return False
    for dead in (*buffer.users, op):
        build.erase(dead)
    return True


def _ends_region(op: Op) -> bool:
    """Whether nothing but the terminator of its region's only block follows `op`."""
    region = op.block.parent
    return op.next is not None and op.next.next is None and region is not None and len(region.blocks) == 1


def _stack_users(scope: AllocaScope) -> list[Op]:
    """The ops that may allocate in this scope, and not in an inner one."""
    found, stack = [], scope.children()[::-1]
    while stack:
        op = stack.pop()
        if isinstance(op, Alloca) or op.effects & Effects.OPAQUE:
            found.append(op)
        if not op.traits & Traits.ALLOCATION_SCOPE:
            stack += reversed(op.children())
    return found


@canonical.rule(AllocaScope)
def inline_needless_scope(op: AllocaScope, build: Builder) -> list[Value] | None:
    """A scope is needless if nothing in it allocates, or if the enclosing scope ends right after it."""
    parent = op.parent_op
    ends_with_parent = parent is not None and parent.traits & Traits.ALLOCATION_SCOPE and _ends_region(op)
    return build.inline(op.body_region.entry) if ends_with_parent or not _stack_users(op) else None


@canonical.rule(AllocaScope)
def hoist_out_of_scope(op: AllocaScope, build: Builder) -> bool:
    """Move stack buffers to the enclosing scope, if nothing runs between the ends of the two."""
    outermost: Op = op
    for parent in op.ancestors():
        if not _ends_region(outermost):
            return False
        if parent.traits & Traits.ALLOCATION_SCOPE:
            break
        outermost = parent
    if outermost is op:
        return False
    hoisted = [
        alloca
        for alloca in _stack_users(op)
        if isinstance(alloca, Alloca) and not any(size.is_inside(outermost) for size in alloca.operands)
    ]
    for alloca in hoisted:
        Builder.before(outermost, build.listener).insert(alloca)
    return bool(hoisted)


@canonical.rule(Copy)
def drop_idle_copy(op: Copy, build: Builder) -> bool:
    """A copy to itself, or of no elements."""
    is_empty = any(isinstance(buffer.type, MemRefType) and 0 in buffer.type.shape for buffer in op.operands)
    if is_empty or op.source is op.target:
        build.erase(op)
        return True
    return False


@canonical.rule(Dim)
def size_from_shape_buffer(op: Dim, build: Builder) -> Value | None:
    """dim(reshape(x, shape), i) -> shape[i], read where the reshape reads it"""
    reshape = op.source.op
    if not isinstance(reshape, Reshape) or not _precedes(op.index, reshape):
        return None
    (rank,), index = ranked(reshape.shape).shape, op.index.constant
    if op.block is not reshape.block and index not in range(rank):  # the load may run where the op did not
        return None
    build = Builder.after(reshape, build.listener)
    size = build.value(Load, reshape.shape, indices=[op.index])
    return size if size.type is INDEX else build.value(arith.IndexCast, size, out=INDEX)


def _precedes(value: Value, op: Op) -> bool:
    holder = value.block.ancestor_of(op)
    return holder is not None and (value.op is None or value.op.is_before(holder))
