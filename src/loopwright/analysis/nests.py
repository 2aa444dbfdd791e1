"""Summaries of the ops of one block: the cheap exact tests that spare most fusions the polyhedral model."""

from __future__ import annotations

from collections.abc import Iterator

from loopwright.analysis.indexing import is_injective
from loopwright.analysis.memory import EVERYTHING, FOREIGN, Memory, Root, is_allocation
from loopwright.dialects import affine
from loopwright.ir.affine import Dim
from loopwright.ir.core import Op, Value

Axes = tuple[Value, tuple[int, ...]]
"""A memref, and for each loop of a band the position of the subscript that is just its counter."""


def band_of(op: Op) -> list[affine.For]:
    """The perfectly nested `affine.for` loops that start at `op`. One with results stands alone."""
    band = [op] if isinstance(op, affine.For) else []
    while band and not op.results and isinstance(inner := band[-1].body.first, affine.For):
        if inner.results or inner.next is not band[-1].body.last:
            break
        band.append(inner)
    return band


def equal_depth(first: list[affine.For], second: list[affine.For]) -> int:
    """How many outer loops of two bands plainly have the same iterations."""
    twins: dict[Value, Value] = {}
    for mine, theirs in zip(first, second):
        for (map, operands), other in (mine.lower, theirs.lower), (mine.upper, theirs.upper):
            if map is not other[0] or [twins.get(value, value) for value in operands] != list(other[1]):
                return len(twins)
        if mine.step != theirs.step:
            break
        twins[mine.induction_variable] = theirs.induction_variable
    return len(twins)


class Nest:
    """What an op, with all that it holds, does to each root buffer."""

    def __init__(self, op: Op, memory: Memory) -> None:
        self.op, self.band = op, band_of(op)
        self.writes: dict[Root, bool] = {}  # for every root that it touches
        self.loads: dict[Root, affine.AffineAccess] = {}  # the first of each root
        self.stores: dict[Root, affine.AffineAccess] = {}
        self.axes: dict[Root, Axes | None] = {}  # None unless all accesses agree
        self.size = 0  # how many accesses and other effects it holds
        for inner, buffer, writes in memory.touches(op):
            self.size += 1
            axes = self._axes(inner)
            for root in memory.roots(buffer):
                self._note(root, writes, axes)
                if isinstance(inner, affine.AffineAccess):
                    (self.stores if writes else self.loads).setdefault(root, inner)
        self.borrowed = {root: None for root in self.writes if not is_allocation(root)}
        self.is_flat = bool(self.band) and not any(inner.regions for inner in self.band[-1].body)
        self.is_pointwise = all(self.axes[root] for root, writes in self.writes.items() if writes)

    def _axes(self, op: Op) -> Axes | None:
        if not isinstance(op, affine.AffineAccess) or op.is_vector or not is_injective(buffer := op.buffer):
            return None
        if buffer.op is not None and buffer.is_inside(self.op):
            return None
        map, operands = op.subscripts()
        found = {operands[result.position]: k for k, result in enumerate(map.results) if isinstance(result, Dim)}
        positions = tuple(found.get(loop.induction_variable, -1) for loop in self.band)
        return None if -1 in positions else (buffer, positions)

    def _note(self, root: Root, writes: bool, axes: Axes | None) -> None:
        self.writes[root] = self.writes.get(root, False) or writes
        self.axes[root] = axes if self.axes.get(root, axes) == axes else None

    def absorb(self, other: Nest) -> None:
        """Account for the body of `other`, an aligned nest, having been put at the start of this one's."""
        for root, writes in other.writes.items():
            self._note(root, writes, other.axes[root])
        self.loads.update(other.loads)
        self.stores.update(other.stores)
        self.borrowed.update(other.borrowed)
        self.size += other.size
        self.is_pointwise &= other.is_pointwise

    def rename(self, root: Root, private: Value) -> None:
        """Account for a private buffer having taken the place of `root`."""
        for table in self.writes, self.loads, self.stores, self.axes, self.borrowed:
            table.pop(root, None)
        self._note(private, True, None)

    def conflicts(self, other: Nest, memory: Memory) -> Iterator[tuple[Root, Root]]:
        """The pairs of roots that may be one buffer, which at least one of the two nests writes."""
        small, large = (self, other) if len(self.writes) < len(other.writes) else (other, self)
        for root, writes in small.writes.items():
            if root in large.writes and (writes or large.writes[root]):
                yield root, root
        for one, two in (small, large), (large, small):
            for root in one.borrowed:
                for rival in two.writes if root in (FOREIGN, EVERYTHING) else two.borrowed if one is small else ():
                    if rival != root and (one.writes[root] or two.writes[rival]) and memory.may_alias(root, rival):
                        yield root, rival

    def is_aligned(self, other: Nest, memory: Memory) -> bool:
        """Whether two flat nests have the same iterations, and only equal iterations may conflict."""
        return (
            self.is_flat
            and other.is_flat
            and len(self.band) == len(other.band) == equal_depth(self.band, other.band)
            and all(
                mine == theirs and self.axes[mine] is not None and self.axes[mine] == other.axes[mine]
                for mine, theirs in self.conflicts(other, memory)
            )
        )


class Nests(dict[Op, Nest]):
    """Summaries made on demand. Whoever changes an op updates or deletes its entry."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    def __missing__(self, op: Op) -> Nest:
        nest = self[op] = Nest(op, self.memory)
        return nest
