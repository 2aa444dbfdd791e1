"""Remembering affine accesses by the elements that they touch, until something else may touch those.

Subscripts are hashed, so that a block of thousands of accesses costs linear time. Only the pairs that this does not
settle go to the oracle's model.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from loopwright.analysis.indexing import Indexing, is_injective
from loopwright.analysis.legality import Oracle
from loopwright.analysis.verdicts import Legal, Unknown, Verdict
from loopwright.dialects import affine
from loopwright.ir.core import Op, Value
from loopwright.ir.interfaces import Access
from loopwright.ir.traits import Effects
from loopwright.ir.types import Type

if TYPE_CHECKING:
    from loopwright.analysis.model import Model

BUDGET, QUESTION_COST = 20_000, 50
"""What one `Addresses` may spend on the model: each question costs that, and 1 for each op. Then all pairs conflict."""

MAX_FAMILIES = 128
"""The families that one table holds. The oldest are forgotten."""


class Family(NamedTuple):
    """The accesses of one type whose subscripts differ only by constants."""

    buffer: Value
    varying: tuple[Hashable, ...]
    extents: tuple[int, ...]
    type: Type


class Address(NamedTuple):
    family: Family
    offsets: tuple[int, ...]


Table = dict[Family, dict[tuple[int, ...], affine.AffineAccess]]


class Addresses:
    """Compares accesses that run with the same values of everything that both use."""

    def __init__(self, oracle: Oracle) -> None:
        self._oracle, self._indexing = oracle, Indexing(lambda value: False)
        self._aliases: dict[tuple[Value, Value | str], bool] = {}
        self._budget = BUDGET

    def of(self, op: affine.AffineAccess) -> Address:
        map, operands = op.subscripts()
        subscripts = self._indexing.results((map, operands))
        varying = tuple(
            (map.results[position], map.dims, *operands) if subscript is None else subscript - subscript.constant
            for position, subscript in enumerate(subscripts)
        )
        offsets = tuple(subscript.constant if subscript else 0 for subscript in subscripts)
        return Address(Family(op.buffer, varying, tuple(op.extents() or ()), op.moved_type), offsets)

    def remember(self, table: Table, address: Address, op: affine.AffineAccess) -> None:
        table.setdefault(address.family, {})[address.offsets] = op
        if len(table) > MAX_FAMILIES:
            del table[next(iter(table))]

    def forget(self, table: Table, op: Op, *, writes: bool) -> Iterator[tuple[Address, Op]]:
        """Drop the accesses whose elements `op` may write (or else read). Gives each with the op that does so."""
        answered: set[Op] = set()
        for inner, buffer, may_write in self._oracle.memory.touches(op) if table else ():
            if (not may_write) if writes else _only_writes(inner):
                continue
            address = self.of(inner) if isinstance(inner, affine.AffineAccess) else None
            for family in [family for family in table if self._may_alias(family.buffer, buffer)]:
                members = table[family]
                for offsets in _overlapping(family, members, address):
                    is_certain = address is not None and address.family == family
                    if (
                        not is_certain
                        and isinstance(inner, Access)
                        and self._spares(members[offsets], op, writes, answered)
                    ):
                        continue
                    del members[offsets]
                    yield Address(family, offsets), inner
                if not members:
                    del table[family]

    def _may_alias(self, first: Value, second: Value | str) -> bool:
        if (first, second) not in self._aliases:
            self._aliases[first, second] = self._oracle.memory.may_alias(first, second)
        return self._aliases[first, second]

    def _spares(self, access: Op, op: Op, writes: bool, spared: set[Op]) -> bool:
        """Whether the model shows that nothing in `op` writes (or else reads) the elements of an earlier access."""

        def question(model: Model) -> Verdict:
            for dependence in model.dependences(model.within(access), model.within(op)):
                other = dependence.second
                if other.writes if writes else not _only_writes(other.op):
                    return Unknown(other.op, "may touch the same element")
            return Legal()

        if access not in spared and self._budget > 0:
            self._budget -= QUESTION_COST + len(op.walk_post())
            if self._oracle.ask([access, op], question):
                spared.add(access)
        return access in spared


def _only_writes(op: Op) -> bool:
    return isinstance(op, Access) and not op.effects & Effects.READ


def _overlapping(
    family: Family, members: dict[tuple[int, ...], affine.AffineAccess], address: Address | None
) -> list[tuple[int, ...]]:
    """The offsets of the members that constants alone do not keep apart from an address."""
    if address is None or address.family.buffer is not family.buffer or not is_injective(family.buffer):
        return list(members)
    other = address.family
    if other == family and family.extents.count(1) == len(family.varying):
        return [address.offsets] if address.offsets in members else []
    sizes = enumerate(zip(family.extents, other.extents))
    alike = [(k, ours, theirs) for k, (ours, theirs) in sizes if family.varying[k] == other.varying[k]]
    return [
        offsets
        for offsets in members
        if all(-ours < offsets[k] - address.offsets[k] < theirs for k, ours, theirs in alike)
    ]
