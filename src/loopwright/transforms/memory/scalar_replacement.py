"""Replacing affine loads by the values last stored or loaded there, and erasing the stores that nothing reads."""

from __future__ import annotations

from collections.abc import Iterator

from loopwright.analysis.addresses import Address, Addresses, Table
from loopwright.analysis.legality import Oracle
from loopwright.analysis.trips import trip_count
from loopwright.analysis.verdicts import Unknown, describe
from loopwright.dialects import affine, memref
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.remarks import Remarks
from loopwright.ir.traits import Effects, Traits

_STORES = (affine.Store, affine.VectorStore)


def replace_scalars(root: Op, oracle: Oracle, remarks: Remarks) -> None:
    """Forward stores and loads to later loads, then erase overwritten stores and the buffers left unread."""
    forwarded = _forward_values(root, Addresses(oracle), remarks)
    _erase_overwritten_stores(root, Addresses(oracle), remarks)
    for buffer in forwarded:
        _erase_if_unread(buffer, remarks)


def _forward_values(root: Op, addresses: Addresses, remarks: Remarks) -> dict[Value, None]:
    """Returns the buffers of the stores that were forwarded."""
    forwarded: dict[Value, None] = {}
    lost: dict[Address, Op] = {}  # what last made each address unknown
    stack: list[tuple[Iterator[Op], Table]] = [(iter([root]), {})]
    while stack:
        ops, table = stack[-1]
        if (op := next(ops, None)) is None:
            stack.pop()
            continue
        if op.effects & ~(Effects.READ | Effects.MAY_TRAP):
            lost.update(addresses.forget(table, op, writes=True))
        if op.regions:
            outer = table if _inherits(op) else {}
            for block in (block for region in reversed(op.regions) for block in reversed(region.blocks)):
                if not _never_runs(op):
                    stack.append((iter(block), {family: dict(members) for family, members in outer.items()}))
        elif isinstance(op, affine.AffineAccess):
            address = addresses.of(op)
            source = table.get(address.family, {}).get(address.offsets) if op.results else None
            if source is None:
                if op.results and address in lost:
                    remarks.missed("forward", op, Unknown(lost[address], "may have overwritten the value known there"))
                addresses.remember(table, address, op)
                continue
            remarks.passed("forward", op, f"it reads the value of {describe(source)}")
            if not source.results:
                forwarded[source.buffer] = None
            Builder.before(op).replace(op, (source.results or source.operands)[:1])
    return forwarded


def _inherits(op: Op) -> bool:
    """Whether the op's regions run when it does, and may use values from before it."""
    return not op.effects & Effects.OPAQUE and bool(op.effects & Effects.NESTED) and not op.traits & Traits.ISOLATED


def _never_runs(op: Op) -> bool:
    """Whether the op's regions are dead code, in which there is nothing to gain."""
    if isinstance(op, affine.If) and op.else_block is None and not op.own_effects() & Effects.MAY_TRAP:
        known = [operand.constant for operand in op.operands if operand.constant is not None]
        return len(known) == len(op.operands) and not op.condition.contains(known)
    return isinstance(op, affine.For) and trip_count(op) == 0


def _erase_overwritten_stores(root: Op, addresses: Addresses, remarks: Remarks) -> None:
    for block in [block for op in root.walk() for region in op.regions for block in region.blocks]:
        if sum(isinstance(op, _STORES) for op in block) < 2:
            continue
        unread: Table = {}
        for op in block:
            if not isinstance(op, _STORES):
                if op.effects:
                    list(addresses.forget(unread, op, writes=False))
                continue
            address = addresses.of(op)
            if earlier := unread.get(address.family, {}).get(address.offsets):
                remarks.passed("erase-store", earlier, f"{describe(op)} overwrites it before it is read")
                earlier.erase()
            addresses.remember(unread, address, op)


def _erase_if_unread(buffer: Value, remarks: Remarks) -> None:
    def only_fills(user: Op) -> bool:
        return isinstance(user, memref.Dealloc) or (isinstance(user, _STORES) and user.value is not buffer)

    if isinstance(buffer.op, (memref.Alloc, memref.Alloca)) and all(map(only_fills, buffer.users)):
        remarks.passed("erase-buffer", buffer.op, "nothing reads it any more")
        for op in (*buffer.users, buffer.op):
            op.erase()
