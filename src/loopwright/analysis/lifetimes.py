"""Whether the contents of a buffer matter before and after a stretch of code."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from loopwright.analysis.memory import Memory
from loopwright.dialects import memref
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.interfaces import Access, View
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import is_memref


class Lifetime(NamedTuple):
    """What other code may do with a buffer. The default assumes the worst."""

    written_before: bool = True
    read_after: bool = True
    recurs: bool = True  # the stretch may run again and find its own writes


def lifetime(buffer: Hashable, ops: Sequence[Op], memory: Memory) -> Lifetime:
    """The uses of `buffer` outside `ops`, which are ops of one block in their order."""
    if not isinstance(buffer, Value) or not isinstance(buffer.op, (memref.Alloc, memref.Alloca)):
        return Lifetime()
    users = _users(buffer, memory)
    if users is None:
        return Lifetime()
    home = buffer.block
    written_before = read_after = False
    for user in users:
        if ops[0].block.ancestor_of(user) not in ops:
            before, after = _order(user, ops, home)
            effects = user.effects
            written_before |= before and bool(effects & Effects.WRITE)
            read_after |= after and bool(effects & Effects.READ)
    return Lifetime(written_before, read_after, ops[0].block is not home)


def _users(allocation: Value, memory: Memory) -> list[Op] | None:
    """The ops that may read or write the buffer, through views too; None if it may be reached in other ways."""
    found, stack, is_plain = [], [allocation], True
    while stack:
        value = stack.pop()
        for user in value.users:
            if isinstance(user, View) and user.operands[0] is value:
                stack.append(user.results[0])
            elif user.regions or user.traits & Traits.TERMINATOR or any(is_memref(r.type) for r in user.results):
                return None
            elif not isinstance(user, memref.Dealloc):
                is_plain &= isinstance(user, Access) and user.buffer is value
                found.append(user)
    return found if is_plain or not memory.escapes(allocation) else None


def _order(user: Op, ops: Sequence[Op], home: Block) -> tuple[bool, bool]:
    """Whether `user` may run before the last of `ops`, and after the first, on one buffer allocated in `home`."""
    other, first, last = (home.ancestor_of(op) for op in (user, ops[0], ops[-1]))
    if other is None or first is None or last is None:  # the other blocks of a region run after `home`
        return other is not None or first is None, first is not None or other is None
    if other is first:
        return True, True
    return other.is_before(last), first.is_before(other)
