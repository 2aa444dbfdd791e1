"""Choosing how to fuse nests that are not aligned: by slices at the greatest depth that pays, or with a delay."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cached_property

from loopwright.analysis.dataflow import StillNeeded
from loopwright.analysis.lifetimes import Lifetime, lifetime
from loopwright.analysis.model import Model
from loopwright.analysis.nests import Nest, equal_depth
from loopwright.analysis.ordering import obstacle
from loopwright.analysis.polyhedral import Dependence
from loopwright.analysis.slices import LegalSlice, Slice, common_loops, delays, flows, reuses
from loopwright.analysis.verdicts import Legal, Obstacle, Unknown, Verdict, describe
from loopwright.analysis.work import Work, work_of
from loopwright.dialects import affine
from loopwright.ir.core import Op, Value
from loopwright.passes.fusion.pairs import Fused, PairFuser
from loopwright.passes.fusion.tolerance import Account, TooCostly, describe_work
from loopwright.transforms.loops.fuse import Meeting, overhangs
from loopwright.transforms.loops.interchange import interchange
from loopwright.transforms.loops.siblings import between
from loopwright.transforms.loops.slice import insert_slice, remove_slice
from loopwright.transforms.memory.privatize import Contraction, contraction

MOST_SHARED_READS = 4  # that two siblings are lined up on, in turn


class _Offer(Legal):
    """A legal slice that pays."""

    def __init__(self, proof: LegalSlice, added: Work, text: str, allowances: tuple[Work, Work] | None) -> None:
        self.proof, self.added, self.text, self.allowances = proof, added, text, allowances


class _Delays(Legal):
    def __init__(self, amounts: list[int]) -> None:
        self.amounts = amounts


class _Search:
    """The slices of one producer in one consumer."""

    def __init__(self, model: Model, producer: Nest, consumer: Nest, account: Account | None) -> None:
        self.model, self.producer, self.consumer, self.account = model, producer, consumer, account
        self.ops = producer.op, consumer.op

    def deepest(
        self, links: Sequence[Dependence], judge: Callable[[Slice], Verdict], whole: Collection[Op] = ()
    ) -> Verdict:
        """The deepest slice that `judge` accepts, or its objection to the shallowest."""
        loops = common_loops(self.model, [link.sink for link in links], self.consumer.op)
        if not loops:
            return self._unlinked()
        for depth in range(len(loops), 0, -1):
            if verdict := judge(Slice(self.model, self.producer.band[0], loops[:depth], links, whole)):
                break
        return verdict

    def _unlinked(self) -> Verdict:
        found = self.model.dependences(*map(self.model.within, self.ops))
        why = f"uses no element that {describe(self.producer.op)} is known to use in loops with affine bounds"
        return next((obstacle(link) for link in found if not link.exact), Unknown(self.consumer.op, why))

    def as_producer(self, plan: Slice, buffers: Sequence[Value], allows_guards: bool) -> Verdict:
        if not allows_guards and any(plan.windows[loop].size == 1 for loop in plan.clipped):
            why = f"reads elements that {describe(self.producer.op)} does not write, so the slice would need a guard"
            return Unknown(self.consumer.op, why, "use `maximal`")
        verdict = self._offer(plan, False, ())
        written = any(root in self.consumer.stores for root in self.producer.stores if root in self.consumer.loads)
        if not isinstance(verdict, StillNeeded) or written or self.consumer.op.results:
            return verdict
        stores = [op for op in self.producer.op.find(affine.Store) if op.buffer in buffers and plan.is_point(op)]
        return self._offer(plan, True, stores)

    def as_sibling(self, plan: Slice) -> Verdict:
        if plan.repeats or plan.clipped or not plan.windows:
            why = f"does not read the shared buffer in step with {describe(self.producer.op)}"
            return Unknown(self.consumer.op, why)
        proof = plan.check(False, lambda _: Lifetime())
        return _Offer(proof, Work(), "0", None) if isinstance(proof, LegalSlice) else proof

    def _offer(self, plan: Slice, keep_producer: bool, forwarded: Collection[Op]) -> Verdict:
        added = plan.added_work(keep_producer, forwarded)
        text = describe_work(added, self._work) if added else "0"
        allowances = self._allowances if added else None
        if self.account and allowances and not added <= allowances[0] + allowances[1]:
            return TooCostly(*self.ops, len(plan.loops), text, self.account.tolerance)
        proof = plan.check(keep_producer, lambda buffer: lifetime(buffer, self.ops, self.model.memory))
        return _Offer(proof, added, text, allowances) if isinstance(proof, LegalSlice) else proof

    @cached_property
    def _work(self) -> Work:
        return work_of(self.model, self.producer.op) + work_of(self.model, self.consumer.op)

    @cached_property
    def _allowances(self) -> tuple[Work, Work] | None:
        if self.account is None:
            return None
        return self.account.allowance(self.model, self.producer.op), self.account.allowance(
            self.model, self.consumer.op
        )


class Slicer:
    """The part of a `PairFuser` that needs the polyhedral model."""

    def __init__(self, pairs: PairFuser) -> None:
        self.pairs, self.oracle = pairs, pairs.oracle
        self.account = None if pairs.tolerance is None else Account(pairs.tolerance)

    def fuse_producer(self, first: Nest, second: Nest, buffers: Sequence[Value], meeting: Meeting) -> Fused | Obstacle:
        """Try slices, then slices with the consumer's parallel loops outermost, then merging with a delay.

        Merging also beats a slice that repeats work.
        """
        # Where the ranges differ by constants, merging needs no more guards than a slice, and repeats nothing.
        allows_guards = self.account is None or not overhangs(first, second, [0])

        def question(model: Model) -> Verdict:
            search = _Search(model, first, second, self.account)
            links = flows(model, first.op, second.op)
            return search.deepest(links, lambda plan: search.as_producer(plan, buffers, allows_guards))

        def attempt() -> Fused | Obstacle:
            offer = self.oracle.ask([first.op, second.op], question)
            repeats = isinstance(offer, _Offer) and offer.added and not offer.proof.keep_producer
            merged = self._merge(first, second, meeting) if repeats and self.account else None
            return merged or self._take(offer, first, second, meeting, buffers)

        if first.op.results:
            merged = self._merge(first, second, meeting)
            return self.pairs.merge(first, second, [0], meeting) if merged is None else merged
        outcome = attempt()
        return (
            outcome
            or self._with_parallel_loops_outermost([second], attempt)
            or self._merge(first, second, meeting)
            or outcome
        )

    def fuse_siblings(self, first: Nest, second: Nest, reads: Sequence[Op], meeting: Meeting) -> Fused | Obstacle:
        """Slice the first nest so that one of its `reads` is in step with the second nest; or else merge them."""
        reads = reads[:MOST_SHARED_READS]

        def question(model: Model) -> Verdict:
            search = _Search(model, first, second, self.account)
            loops = first.op.find(affine.For) if self.account else []
            sequential = [loop for loop in loops if not self.oracle.parallel(loop)]  # these keep their locality
            for read in reads:
                if verdict := search.deepest(reuses(model, second.op, read), search.as_sibling, sequential):
                    break
            return verdict

        def attempt() -> Fused | Obstacle:
            return self._take(self.oracle.ask([first.op, second.op], question), first, second, meeting)

        def in_step(model: Model) -> Verdict:
            depth = equal_depth(first.band, second.band)
            found = (delays(reuses(model, second.op, read), depth) for read in reads)
            return _Delays([0] * max(map(len, found)))

        outcome: Fused | Obstacle = Unknown(first.op, f"has results, and is not in step with {describe(second.op)}")
        if not first.op.results:
            outcome = attempt()
            if fused := outcome or self._with_parallel_loops_outermost([first, second], attempt):
                return fused
        found = self.oracle.ask([first.op, second.op], in_step)
        if isinstance(found, _Delays) and found.amounts:
            return self.pairs.merge(first, second, found.amounts, meeting)
        return outcome

    def _take(
        self, offer: Verdict, first: Nest, second: Nest, meeting: Meeting, buffers: Sequence[Value] = ()
    ) -> Fused | Obstacle:
        if isinstance(offer, Obstacle):
            return offer
        assert isinstance(offer, _Offer)
        loops, keeps = offer.proof.slice.loops, offer.proof.keep_producer
        how = "copied slices of the earlier nest here, and " + ("kept it" if keeps else "removed it")
        fused = Fused(loops[0], loops[-1].body, len(loops), how, {"added_work": offer.text})
        if not keeps:
            meeting.hold(second.op)
        inserted = insert_slice(offer.proof)
        if keeps and (objection := self._make_independent(second.op, inserted, buffers)) is not None:
            return objection
        if keeps and self._is_overwritten(first, second):
            meeting.hold(second.op)
        if self.account and offer.allowances:
            self.account.spend(offer.added, offer.allowances, first.op, second.op)
        return fused

    def _make_independent(self, nest: Op, inserted: Sequence[Op], buffers: Sequence[Value]) -> Obstacle | None:
        """Beside a kept producer, a slice pays only with private buffers. Without them, it is taken out again."""
        plans = []
        for buffer in buffers:
            plan = contraction(buffer, nest, self.oracle, is_redundant=True)
            if not isinstance(plan, Contraction):
                remove_slice(inserted)
                return plan
            plans.append(plan)
        for plan in plans:
            self.pairs.privatize(plan)
        return None

    def _is_overwritten(self, first: Nest, second: Nest) -> bool:
        """Whether an op between the nests may change a buffer that the first uses."""
        memory = self.oracle.memory
        written = (buffer for op in between(first.op, second.op) for _, buffer, writes in memory.touches(op) if writes)
        return any(memory.may_alias(buffer, root) for buffer in written for root in first.writes)

    def _with_parallel_loops_outermost(
        self, nests: Sequence[Nest], attempt: Callable[[], Fused | Obstacle]
    ) -> Fused | None:
        """Try again after sinking the loops that carry dependences, and put them back if that does not help."""
        undo = []
        for band in (nest.band for nest in nests if len(nest.band) > 1):
            order = sorted(range(len(band)), key=lambda position: not self.oracle.parallel(band[position]))
            if order != sorted(order) and interchange(band, order, self.oracle):
                undo.append((band, [order.index(position) for position in range(len(band))]))
        if undo and isinstance(fused := attempt(), Fused):
            fused.figures["interchanged"] = "parallel loops outward"
            return fused
        for band, order in undo:
            interchange(band, order, self.oracle)
        return None

    def _merge(self, first: Nest, second: Nest, meeting: Meeting) -> Fused | Obstacle | None:
        """Merge the nests with the producer just far enough ahead, as a stencil needs; None if no delay fits."""

        def question(model: Model) -> Verdict:
            links = list(model.dependences(model.within(first.op), model.within(second.op)))
            return _Delays(delays(links, min(len(first.band), len(second.band))))

        found = self.oracle.ask([first.op, second.op], question)
        amounts = found.amounts if isinstance(found, _Delays) else []
        amounts = amounts[: len(overhangs(first, second, amounts))]
        if not amounts or amounts < [0] * len(amounts):  # the consumer would start with elements from elsewhere
            return None
        return self.pairs.merge(first, second, amounts, meeting)
