"""The order in which the nests of one block are offered for fusion."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cmp_to_key
from heapq import nlargest

from loopwright.analysis.memory import Root
from loopwright.analysis.nests import Nest, Nests
from loopwright.analysis.verdicts import Obstacle
from loopwright.dialects import affine
from loopwright.ir.core import Block, Op
from loopwright.ir.remarks import Remarks
from loopwright.passes.fusion.pairs import Fused, PairFuser

NEAREST = 8  # earlier nests that are considered at a time for each buffer
MOST_TRIES = 3  # of one pair in one phase

Attempt = Callable[[Nest, Nest], Fused | Obstacle | None]
"""Fuses an earlier nest into a later one. None means that the pair is no candidate."""


def fuse_block(block: Block, pairs: PairFuser, remarks: Remarks, *, producers: bool, siblings: bool) -> None:
    """Fuse the nests that are directly in `block`."""
    if len(loops := _loops(block)) > 1:
        _BlockFuser(loops, pairs, remarks).run(producers=producers, siblings=siblings)


def _loops(block: Block) -> list[Op]:
    return [op for op in block if isinstance(op, affine.For)]


def _compare(first: Op, second: Op) -> int:
    return -1 if first.is_before(second) else 1


_POSITION = cmp_to_key(_compare)


class _BlockFuser:
    """Pulls nests into later ones, the last consumer first, so that a small nest always moves into a large one."""

    def __init__(self, loops: Sequence[Op], pairs: PairFuser, remarks: Remarks) -> None:
        self.block, self.pairs, self.remarks = loops[0].block, pairs, remarks
        self.nests = Nests(pairs.oracle.memory)
        self.readers: dict[Root, dict[Op, None]] = {}  # these may also list nests that no longer do
        self.writers: dict[Root, dict[Op, None]] = {}
        self.fusions = 0
        self.declined: dict[tuple[Op, Op], tuple[Obstacle, Attempt, int]] = {}  # and `fusions` at the time
        for loop in loops:
            self._enter(self.nests[loop], loop)

    def run(self, *, producers: bool, siblings: bool) -> None:
        """Producers with one consumer go first, as fusing siblings may leave the others with only one too."""
        if producers and siblings:
            self._phase(self.writers, self._fuse_producer, self._has_one_consumer)
        if siblings:
            self._phase(self.readers, self._fuse_sibling)
        if producers:
            self._phase(self.writers, self._fuse_producer)
        for (first, second), (obstacle, _, _) in self.declined.items():
            if first.parent and second.parent:
                self.remarks.missed("fuse", second, obstacle, source=_place(first))

    def _enter(self, nest: Nest, holder: Op) -> None:
        for table, roots in (self.readers, nest.loads), (self.writers, nest.stores):
            for root in roots:
                table.setdefault(root, {})[holder] = None

    def _phase(
        self,
        sources: dict[Root, dict[Op, None]],
        attempt: Attempt,
        is_ready: Callable[[Nest, Nest], bool] | None = None,
    ) -> None:
        for target in reversed(_loops(self.block)):
            tries = Counter[Op]()
            pending = list(self.nests[target].loads) if target.parent else []
            while pending:
                candidates, pending, failed = self._candidates(sources, pending, target), [], []
                for source, root in candidates.items():
                    tries[source] += 1
                    first = self.nests[source]
                    is_open = tries[source] <= MOST_TRIES and (not is_ready or is_ready(first, self.nests[target]))
                    if is_open and (fused := self._try(first, target, attempt)):
                        target = fused
                        pending += [root, *first.loads]
                    elif tries[source] < MOST_TRIES:
                        failed.append(root)
                pending += failed if pending else ()

    def _candidates(self, sources: dict[Root, dict[Op, None]], roots: Iterable[Root], target: Op) -> dict[Op, Root]:
        """The nests before `target` that use one of the buffers which it reads, last first."""
        found = {}
        for root in dict.fromkeys(roots):
            if root in self.nests[target].loads:
                earlier = [op for op in sources.get(root, ()) if op.parent and op.is_before(target)]
                found.update(dict.fromkeys(nlargest(NEAREST, earlier, key=_POSITION), root))
        return {op: found[op] for op in sorted(found, key=_POSITION, reverse=True)}

    def _try(self, first: Nest, target: Op, attempt: Attempt) -> Op | None:
        pair = first.op, target
        if self.declined.get(pair, ())[1:] == (attempt, self.fusions):
            return None
        outcome = attempt(first, self.nests[target])
        if isinstance(outcome, Obstacle):
            self.declined[pair] = outcome, attempt, self.fusions
        if not isinstance(outcome, Fused):
            return None
        self.declined.pop(pair, None)
        self.fusions += 1
        figures = {"source": _place(first.op), "depth": outcome.depth, **outcome.figures}
        self.remarks.passed("fuse", outcome.loop, outcome.how, **figures)
        self._enter(first if outcome.loop is target else self.nests[outcome.loop], outcome.loop)
        if first.op.parent is None:
            for table, roots in (self.readers, first.loads), (self.writers, first.stores):
                for root in roots:
                    table[root].pop(first.op, None)
        return outcome.loop

    def _has_one_consumer(self, producer: Nest, consumer: Nest) -> bool:
        return not any(
            other is not consumer.op and other.parent and producer.op.is_before(other)
            for root in producer.stores
            if root in consumer.loads
            for table in (self.readers, self.writers)
            for other in reversed(table.get(root, {}))
        )

    def _fuse_producer(self, producer: Nest, consumer: Nest) -> Fused | Obstacle | None:
        links = [root for root in producer.stores if root in consumer.loads]
        return self.pairs.fuse_producer(producer, consumer, links, self.nests) if links else None

    def _fuse_sibling(self, first: Nest, second: Nest) -> Fused | Obstacle | None:
        shared = [root for root in first.loads if root in second.loads]
        if not shared or any(mine == theirs for mine, theirs in first.conflicts(second, self.nests.memory)):
            return None
        outcome = self.pairs.fuse_siblings(first, second, shared, self.nests)
        if isinstance(outcome, Fused) and self.pairs.tolerance is None:
            fuse_block(outcome.body, self.pairs, self.remarks, producers=False, siblings=True)
        return outcome


def _place(op: Op) -> str:
    position = op.loc.position
    return f"{position[1]}:{position[2]}" if position else "unknown"
