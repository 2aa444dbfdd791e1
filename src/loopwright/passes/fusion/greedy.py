"""The order in which the nests of one block are offered for fusion."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cmp_to_key
from heapq import nlargest

from loopwright.analysis.memory import Root
from loopwright.analysis.nests import Nest, Nests
from loopwright.analysis.verdicts import Obstacle, Unknown, describe
from loopwright.dialects import affine
from loopwright.ir.core import Block, Op, Value
from loopwright.passes.fusion.pairs import Fused, PairFuser
from loopwright.transforms.memory.privatize import Contraction, contraction

NEAREST = 8  # earlier nests that are considered at a time for each buffer
MOST_TRIES = 3  # of one pair in one phase

Users = dict[Root, dict[Op, None]]
Attempt = Callable[[Nest, Nest], Fused | Obstacle | None]
"""Fuses an earlier nest into a later one. None means that the pair is no candidate."""


def fuse_block(block: Block, pairs: PairFuser, *, producers: bool, siblings: bool) -> None:
    """Fuse the nests that are directly in `block`."""
    if len(loops := _loops(block)) > 1:
        _BlockFuser(loops, pairs).run(producers=producers, siblings=siblings)


def _loops(block: Block) -> list[Op]:
    return [op for op in block if isinstance(op, affine.For)]


def _compare(first: Op, second: Op) -> int:
    return -1 if first.is_before(second) else 1


_POSITION = cmp_to_key(_compare)


class _BlockFuser:
    """Pulls nests into later ones, the last consumer first, so that a small nest always moves into a large one."""

    def __init__(self, loops: Sequence[Op], pairs: PairFuser) -> None:
        self.block, self.pairs, self.remarks = loops[0].block, pairs, pairs.remarks
        self.nests = Nests(pairs.oracle.memory)
        self.readers: Users = {}  # these may also list nests that no longer do
        self.writers: Users = {}
        self.fusions = 0
        self.tried: dict[tuple[Op, Op], int] = {}  # `fusions` at the time
        self.declined: dict[tuple[Op, Op], Obstacle] = {}
        self.sliced: set[tuple[Op, Op]] = set()  # pairs that were fused while the producer stayed
        self.internal: dict[Value, Root] = {}  # buffers from removed producers to the current consumer
        for loop in loops:
            self._enter(self.nests[loop], loop)

    def run(self, *, producers: bool, siblings: bool) -> None:
        """Producers with one consumer go first, as fusing siblings may leave the others with only one too."""
        if producers and siblings:
            self._phase(self.writers, self._fuse_sole_producer)
        if siblings:
            self._phase(self.readers, self._fuse_sibling)
        if producers:
            self._phase(self.writers, self._fuse_producer)
        for (first, second), obstacle in self.declined.items():
            if first.parent and second.parent:
                self.remarks.missed("fuse", second, obstacle, source=_place(first))

    def _enter(self, nest: Nest, holder: Op) -> None:
        for table, roots in (self.readers, nest.loads), (self.writers, nest.stores):
            for root in roots:
                table.setdefault(root, {})[holder] = None

    def _phase(self, sources: Users, attempt: Attempt) -> None:
        for target in reversed(_loops(self.block)):
            if target.parent is not None:
                self._contract(self._pull_into(target, sources, attempt))

    def _pull_into(self, target: Op, sources: Users, attempt: Attempt) -> Op:
        """Fuse earlier nests into `target`, and then those that these depend on. Returns what became of it."""
        tries = Counter[Op]()
        pending = list(self.nests[target].loads)
        while pending:
            candidates, pending, failed = self._candidates(sources, pending, target), [], []
            for source, root in candidates.items():
                tries[source] += 1
                first = self.nests[source]
                if tries[source] <= MOST_TRIES and (fused := self._try(first, target, attempt)):
                    target = fused
                    pending += [root, *first.loads]
                elif tries[source] < MOST_TRIES:
                    failed.append(root)
            pending += failed if pending else ()
        return target

    def _contract(self, nest: Op) -> None:
        """Shrink the buffers between the producers and the consumer that have just become one nest."""
        for buffer, root in self.internal.items():
            plan = contraction(buffer, nest, self.pairs.oracle)
            if isinstance(plan, Contraction) and (private := self.pairs.privatize(plan)):
                self.nests[nest].rename(root, private)
        self.internal.clear()

    def _candidates(self, sources: Users, roots: Iterable[Root], target: Op) -> dict[Op, Root]:
        """The nests before `target` that use one of the buffers which it reads, last first."""
        found = {}
        for root in dict.fromkeys(roots):
            if root in self.nests[target].loads:
                earlier = [op for op in sources.get(root, ()) if op.parent and op.is_before(target)]
                found.update(dict.fromkeys(nlargest(NEAREST, earlier, key=_POSITION), root))
        return {op: found[op] for op in sorted(found, key=_POSITION, reverse=True)}

    def _try(self, first: Nest, target: Op, attempt: Attempt) -> Op | None:
        pair = first.op, target
        outcome = None if pair in self.sliced else attempt(first, self.nests[target])
        if isinstance(outcome, Obstacle):
            self.declined[pair] = outcome
        if not isinstance(outcome, Fused):
            return None
        self.declined.pop(pair, None)
        self.fusions += 1
        figures = {"source": _place(first.op), "depth": outcome.depth, **outcome.figures}
        self.remarks.passed("fuse", outcome.loop, outcome.how, **figures)
        self._enter(first if outcome.loop is target else self.nests[outcome.loop], outcome.loop)
        if first.op.parent is not None:
            self.sliced.add(pair)
        else:
            for table, roots in (self.readers, first.loads), (self.writers, first.stores):
                for root in roots:
                    table[root].pop(first.op, None)
        return outcome.loop

    def _fuse_sole_producer(self, producer: Nest, consumer: Nest) -> Fused | Obstacle | None:
        has_others = any(
            other is not consumer.op and other.parent and producer.op.is_before(other)
            for root in producer.stores
            if root in consumer.loads
            for table in (self.readers, self.writers)
            for other in reversed(table.get(root, {}))
        )
        return None if has_others else self._fuse_producer(producer, consumer)

    def _fuse_producer(self, producer: Nest, consumer: Nest) -> Fused | Obstacle | None:
        links = {store.buffer: root for root, store in producer.stores.items() if root in consumer.loads}
        if not links or self._is_known_to_fail(producer, consumer):
            return None
        outcome = self.pairs.fuse_producer(producer, consumer, list(links), self.nests)
        if producer.op.parent is None:
            self.internal |= links
        return outcome

    def _is_known_to_fail(self, first: Nest, second: Nest) -> bool:
        """Whether the pair was tried as producer and consumer, with nothing fused since."""
        key = first.op, second.op
        last, self.tried[key] = self.tried.get(key), self.fusions
        return last == self.fusions

    def _fuse_sibling(self, first: Nest, second: Nest) -> Fused | Obstacle | None:
        shared = [root for root, load in first.loads.items() if root in second.loads and load.subscripts()[1]]
        if not shared or any(mine == theirs for mine, theirs in first.conflicts(second, self.nests.memory)):
            return None
        if all(loop.trip_count != first.band[0].trip_count for loop in second.band):
            return Unknown(second.op, f"starts with no loop that is as long as {describe(first.op)}")
        outcome = self.pairs.fuse_siblings(first, second, shared, self.nests)
        if isinstance(outcome, Fused) and self.pairs.tolerance is None:
            fuse_block(outcome.body, self.pairs, producers=False, siblings=True)
        return outcome


def _place(op: Op) -> str:
    position = op.loc.position
    return f"{position[1]}:{position[2]}" if position else "unknown"
