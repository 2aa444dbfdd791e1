"""Giving a nest its own, smaller buffer in place of one whose values live for only a few iterations."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from loopwright.analysis.legality import Oracle
from loopwright.analysis.lifetimes import lifetime
from loopwright.analysis.verdicts import Obstacle, Unknown
from loopwright.dialects import affine, memref
from loopwright.dialects.memref.common import ranked
from loopwright.ir.affine import AffineMap
from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.interfaces import Bound
from loopwright.ir.types import DYNAMIC, MemRefType, byte_size

LARGEST_ON_STACK = 4096  # bytes
_SEQUENTIAL = ("affine.for", "affine.if", "scf.for", "scf.if", "scf.while")


class FastMemory(NamedTuple):
    """The memory space for private buffers of at most `capacity` bytes."""

    space: int
    capacity: int


class Contraction(NamedTuple):
    """A checked new shape for `buffer` within `nest`, with the new subscripts of each access there."""

    buffer: Value
    nest: Op
    shape: Sequence[int]
    subscripts: dict[affine.AffineAccess, Bound]


def contraction(buffer: Value, nest: Op, oracle: Oracle, *, is_redundant: bool = False) -> Contraction | Obstacle:
    """The smallest storage for what `nest` keeps in `buffer`.

    `is_redundant` is the caller's word that the nest leaves in the buffer only what it found there.
    """
    users = [user for user in buffer.users if nest.contains(user)]
    accesses = [user for user in users if isinstance(user, affine.AffineAccess) and user.buffer is buffer]
    if not accesses or len(accesses) < len(users) or buffer.is_inside(nest):
        return Unknown(nest, "does not use the buffer through affine loads and stores alone")
    life = lifetime(buffer, [nest], oracle.memory)
    if life.read_after and not is_redundant:
        return Unknown(nest, "leaves values in the buffer that later code may read")
    if not is_redundant and _is_one_cell(buffer, accesses):
        rank = accesses[0].buffer_type.rank
        return Contraction(buffer, nest, [1] * rank, dict.fromkeys(accesses, (AffineMap.constant(*[0] * rank), ())))

    from loopwright.analysis.footprints import Footprint, smallest_footprint  # loads isl

    life = life._replace(read_after=False)
    verdict = oracle.ask([nest], lambda model: smallest_footprint(model, nest, accesses, life))
    if isinstance(verdict, Obstacle):
        return verdict
    assert isinstance(verdict, Footprint)
    return Contraction(buffer, nest, verdict.shape, verdict.subscripts)


def _is_one_cell(buffer: Value, accesses: Sequence[affine.AffineAccess]) -> bool:
    """Whether an allocation without aliases is written and then used at one element, in one block."""
    first = accesses[0]
    place = first.block, first.subscripts()
    if any(access.is_vector or (access.block, access.subscripts()) != place for access in accesses):
        return False
    for access in accesses:
        first = access if access.is_before(first) else first
    return not first.results and all(isinstance(user, (affine.AffineAccess, memref.Dealloc)) for user in buffer.users)


def privatize(plan: Contraction, fast: FastMemory | None = None) -> Value | None:
    """Allocate the private buffer and use it; None if it would be the same. An unused old buffer is erased."""
    old, old_type = plan.buffer, next(iter(plan.subscripts)).buffer_type
    size = _bytes(plan.shape, old_type)
    is_fast = fast is not None and size is not None and size <= fast.capacity
    type = MemRefType(
        plan.shape, old_type.element, None, IntegerAttr(fast.space) if fast and is_fast else old_type.space
    )
    if type.shape == old_type.shape and type.space is old_type.space and not _is_shared(plan):
        return None
    private = _allocate(type, old, plan.nest, size)
    for access, subscripts in plan.subscripts.items():
        _spell_out(access)
        access.set_operand(access.operands.index(old), private)
        access.set_subscripts(subscripts)
    _discard_if_unused(old)
    return private


def _is_shared(plan: Contraction) -> bool:
    """Whether the old buffer would outlive the change."""
    return any(user not in plan.subscripts and not isinstance(user, memref.Dealloc) for user in plan.buffer.users)


def _discard_if_unused(buffer: Value) -> None:
    """Erase an allocation that is at most freed."""
    origin = buffer.op
    if isinstance(origin, (memref.Alloc, memref.Alloca)) and all(isinstance(u, memref.Dealloc) for u in buffer.users):
        for op in *buffer.users, origin:
            op.erase()


def _bytes(shape: Sequence[int], like: MemRefType) -> int | None:
    try:
        return None if DYNAMIC in shape else prod(shape) * byte_size(like.element)
    except TypeError:  # an element type without a size
        return None


def _allocate(type: MemRefType, old: Value, nest: Op, size: int | None) -> Value:
    """A buffer that is freed, unless it may replace one that never is: see `plug_leak`."""
    origin, home = old.op, _home(nest, old)
    build = Builder(home, home.first, nest.loc)
    sizes = []
    if DYNAMIC in type.shape:
        assert isinstance(origin, (memref.Alloc, memref.Alloca))
        sizes = [given for given, extent in zip(origin.result_sizes, type.shape) if extent == DYNAMIC]
        build = Builder.after(origin) if origin.block is home else build
    if isinstance(origin, memref.Alloca) or (_suits_stack(size, home) and not isinstance(origin, memref.Alloc)):
        return build.value(memref.Alloca, dynamic_sizes=sizes, memref=type)
    private = build.value(memref.Alloc, dynamic_sizes=sizes, memref=type)
    if not _is_never_freed(old) or home is not old.block or home.terminator.contains(nest):
        build.at(home, None if home.terminator.contains(nest) else home.terminator).op(memref.Dealloc, memref=private)
    return private


def plug_leak(private: Value) -> None:
    """Free a private buffer, or move it to the stack, as it has not come to replace the buffer that it stands for."""
    origin, home = private.op, private.block
    if origin is None or origin.parent is None or not _is_never_freed(private):
        return
    type, build = ranked(private), Builder.before(origin)
    if _suits_stack(_bytes(type.shape, type), home):
        build.replace(origin, [build.value(memref.Alloca, dynamic_sizes=[], memref=type)])
    else:
        build.at(home, home.terminator).op(memref.Dealloc, memref=private)


def _is_never_freed(buffer: Value) -> bool:
    """Whether it is a heap buffer that its own function does not plainly free."""
    return isinstance(buffer.op, memref.Alloc) and not any(isinstance(user, memref.Dealloc) for user in buffer.users)


def _suits_stack(size: int | None, home: Block) -> bool:
    return size is not None and size <= LARGEST_ON_STACK and _runs_once(home)


def _home(nest: Op, old: Value) -> Block:
    """The outermost block around the nest, short of the old allocation's, in which one buffer serves all runs."""
    block = nest.block
    while block is not old.block and (parent := block.parent_op) is not None and parent.name in _SEQUENTIAL:
        block = parent.block
    return block


def _runs_once(block: Block) -> bool:
    parent = block.parent_op
    return parent is not None and parent.name == "func.func" and block is parent.regions[0].entry


def _spell_out(access: affine.AffineAccess) -> None:
    """Leave the old subscripts behind as unused ops: mlir-opt does, and checks written for it expect them."""
    map, operands = access.subscripts()
    if not map.is_identity:
        build = Builder.before(access)
        for result in map.results:
            build.value(affine.Apply, map_operands=operands, map=map.with_results([result]))
