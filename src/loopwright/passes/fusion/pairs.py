"""The ways to fuse two nests, cheapest test first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from loopwright.analysis.legality import Oracle
from loopwright.analysis.memory import Root
from loopwright.analysis.nests import Nest, Nests
from loopwright.analysis.verdicts import Obstacle, Unknown
from loopwright.dialects import affine
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.remarks import Remarks
from loopwright.ir.types import DYNAMIC
from loopwright.transforms.loops.fuse import Meeting, meet, merge
from loopwright.transforms.memory.privatize import Contraction, FastMemory, plug_leak, privatize

if TYPE_CHECKING:
    from loopwright.passes.fusion.slicing import Slicer

MOST_ACCESSES = 160  # in two nests together, unless they are aligned


class Fused(NamedTuple):
    """What was done to a pair of nests."""

    loop: affine.For
    body: Block  # where the two meet
    depth: int
    how: str
    figures: dict[str, object]


class PairFuser:
    """Fuses pairs of nests, adding at most `tolerance` to their work. With None, cost does not count."""

    def __init__(self, oracle: Oracle, remarks: Remarks, tolerance: float | None, fast: FastMemory | None) -> None:
        self.oracle, self.remarks, self.tolerance, self.fast = oracle, remarks, tolerance, fast
        self.guarded: set[Op] = set()  # nests whose conditions came from fusion
        self._originals: dict[Value, Value] = {}  # of the private buffers
        self._slicer: Slicer | None = None

    @property
    def slicer(self) -> Slicer:
        if self._slicer is None:
            from loopwright.passes.fusion.slicing import Slicer  # loads isl

            self._slicer = Slicer(self)
        return self._slicer

    def fuse_producer(self, producer: Nest, consumer: Nest, buffers: Sequence[Value], nests: Nests) -> Fused | Obstacle:
        """`buffers` are those that the producer writes and the consumer reads."""
        return self._fuse(
            producer, consumer, nests, True, lambda at: self.slicer.fuse_producer(producer, consumer, buffers, at)
        )

    def fuse_siblings(self, first: Nest, second: Nest, shared: Sequence[Root], nests: Nests) -> Fused | Obstacle:
        """`shared` are the buffers that both nests read."""
        in_step = any(first.axes[root] and first.axes[root] == second.axes[root] for root in shared)
        reads = [first.loads[root] for root in shared]
        return self._fuse(
            first,
            second,
            nests,
            in_step and (first.is_pointwise or len(first.band) == 1 or self.tolerance is None),
            lambda at: self.slicer.fuse_siblings(first, second, reads, at),
        )

    def _fuse(
        self,
        first: Nest,
        second: Nest,
        nests: Nests,
        merges_well: bool,
        otherwise: Callable[[Meeting], Fused | Obstacle],
    ) -> Fused | Obstacle:
        is_aligned = merges_well and first.is_aligned(second, self.oracle.memory)
        if not is_aligned and (obstacle := self._not_worth_modelling(first, second)) is not None:
            return obstacle
        meeting = meet(first.op, second.op, nests, self.oracle)
        if isinstance(meeting, Obstacle):
            return meeting
        outcome = self.merge(first, second, [0] * len(first.band), meeting) if is_aligned else otherwise(meeting)
        if isinstance(outcome, Obstacle):
            return outcome
        if is_aligned and outcome.loop is second.op:
            second.absorb(first)
        else:
            del nests[second.op]
        if self._slicer and self._slicer.account and first.op.parent is None:
            self._slicer.account.pool(first.op, second.op, outcome.loop)
        return outcome

    def _not_worth_modelling(self, first: Nest, second: Nest) -> Obstacle | None:
        if first.size + second.size > MOST_ACCESSES:
            return Unknown(second.op, f"would hold more than {MOST_ACCESSES} accesses, too many to analyse again")
        for nest in first, second:
            if self.tolerance is not None and nest.op not in self.guarded and (found := nest.op.find(affine.If)):
                return Unknown(found[0], "would put a branch into the other nest's loops", "use `maximal`")
        return None

    def merge(self, first: Nest, second: Nest, delays: Sequence[int], meeting: Meeting) -> Fused | Obstacle:
        body = second.band[len(delays) - 1].body
        loop = merge(first, second, delays, meeting, self.oracle)
        if isinstance(loop, Obstacle):
            return loop
        if first.op in self.guarded or any(isinstance(op, affine.If) for op in (body.first, body.terminator.prev)):
            self.guarded.add(loop)
        figures: dict[str, object] = {"added_work": 0}
        if any(delays):
            figures["delays"] = list(delays)
        return Fused(loop, body, len(delays), "merged the earlier nest into this one", figures)

    def privatize(self, plan: Contraction) -> Value | None:
        if private := privatize(plan, self.fast):
            self._originals[private] = self._originals.get(plan.buffer, plan.buffer)
            shape = "x".join("?" if size == DYNAMIC else str(size) for size in plan.shape)
            self.remarks.passed(
                "privatize", plan.nest, "keeps its live values in a buffer of its own", shape=shape or "1"
            )
        return private

    def finish(self) -> None:
        """Only now is it known which of the old buffers are gone."""
        for private, original in self._originals.items():
            if original.op is None or original.op.parent is not None:
                plug_leak(private)
