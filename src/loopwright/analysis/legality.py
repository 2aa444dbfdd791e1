"""The legality oracle, as passes see it: questions about ops and loops, answered on the polyhedral model.

Each answer covers memory, visible effects and loop-carried values. That operands still dominate their uses,
and that an op which may trap is not made to run when it did not, is the asking transform's business.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from loopwright.analysis.linear import Linear
from loopwright.analysis.memory import Memory
from loopwright.analysis.verdicts import Legal, Unknown, Verdict, Violated
from loopwright.ir.core import Op
from loopwright.ir.interfaces import Loop

if TYPE_CHECKING:
    from loopwright.analysis.model import Model, OpStatement
    from loopwright.analysis.polyhedral import Dependence, Statement

Order = Callable[["Statement"], Sequence[Linear]]
_STORE_FOR = {"affine.load": "affine.store", "memref.load": "memref.store"}


class Oracle:
    """One instance serves a whole run of passes. isl is loaded only when the buffers alone do not settle a question."""

    def __init__(self) -> None:
        self.memory = Memory()

    def ask(self, ops: Sequence[Op], question: Callable[[Model], Verdict]) -> Verdict:
        """Put any question to the model of some ops of one block, within the budget."""
        from loopwright.analysis.model import Model
        from loopwright.analysis.polyhedra import OutOfBudget, budget

        try:
            with budget():
                return question(Model(ops, self.memory))
        except OutOfBudget as error:
            return Unknown(ops[0], str(error), "split it into smaller nests")

    def reorder(self, ops: Sequence[Op], order: Order) -> Verdict:
        """Whether the statements of `ops` may run in a new order; see `OpStatement` for the old one."""
        from loopwright.analysis.ordering import keeps_order

        return self.ask(ops, lambda model: keeps_order(model.dependences(), order))

    def commute(self, earlier: Sequence[Op], later: Sequence[Op]) -> Verdict:
        """Whether all of `later` may run before all of `earlier`. They are ops of one block, in order."""
        if not self._share_memory(earlier, later):
            return Legal()
        return self.ask(
            [*earlier, *later], lambda model: _none(model.dependences(model.within(*earlier), model.within(*later)))
        )

    def parallel(self, loop: Loop, dimension: int = 0, *, ignore: Collection[Op] = ()) -> Verdict:
        """Whether the iterations may run in any order, or at once.

        Conflicts among the ops in `ignore` do not count: pass the terminator to leave out the carried values.
        """
        from loopwright.analysis.ordering import keeps_together, left_open

        def question(model: Model) -> Verdict:
            found = (d for d in model.dependences() if d.first.op not in ignore or d.second.op not in ignore)
            inner = left_open(found, lambda statement: _counters(statement)[:dimension]) if dimension else found
            return keeps_together(inner, lambda statement: _counters(statement)[dimension : dimension + 1])

        return self.ask([loop], question)

    def tile(self, band: Sequence[Loop]) -> Verdict:
        """Whether perfectly nested loops, outermost first, may be tiled by any sizes and permuted at will."""
        from loopwright.analysis.ordering import keeps_order

        def question(model: Model) -> Verdict:
            found = list(model.dependences())
            verdicts = (keeps_order(found, _permuted([depth])) for depth in range(1, len(band)))
            return next((verdict for verdict in verdicts if not verdict), Legal())

        return self.ask(band[:1], question)

    def interchange(self, band: Sequence[Loop], order: Sequence[int]) -> Verdict:
        """Whether perfectly nested loops may be permuted so that `band[order[0]]` is outermost, and so on."""
        return self.reorder(band[:1], _permuted(order))

    def jam(self, loop: Loop, factor: int, *, lanes: bool = False, ignore: Collection[Op] = ()) -> Verdict:
        """Whether `factor` consecutive iterations may share the loops inside them.

        Between those loops, each iteration's ops run in one piece (unroll-and-jam); with `lanes`, each op runs
        for all the iterations at once (vectorization). `ignore` is as for `parallel`.
        """
        from loopwright.analysis.model import OpStatement
        from loopwright.analysis.ordering import keeps_order, keeps_together, left_open

        def question(model: Model) -> Verdict:
            lowers, _, step = model.indexing.bounds(loop)
            start = lowers[0] if len(lowers) == 1 else None

            def order(statement: Statement) -> list[Linear]:
                assert isinstance(statement, OpStatement)
                group = [(statement.time[1] - start) // (factor * step)] if start and step else []
                last = statement.time[-1] if lanes else _run_start(model, statement)
                return [*group, *statement.time[2:-1], last]

            found = [d for d in model.dependences() if d.first.op not in ignore or d.second.op not in ignore]
            verdict = keeps_order(found, order)
            if lanes and verdict:
                return keeps_together(left_open((d for d in found if d.source is d.sink), order), _permuted([0]))
            return verdict

        return self.ask([loop], question)

    def fuse(self, first: Sequence[Loop], second: Sequence[Loop], shifts: Sequence[int] = ()) -> Verdict:
        """Whether the bodies of two equally deep bands may be merged, iteration by equal iteration.

        `shifts` delays the second band along each dimension. The ops between the bands are not looked at: one of
        the bands must `commute` with them.
        """
        from loopwright.analysis.ordering import keeps_order

        def question(model: Model) -> Verdict:
            depth = sum(len(loop.induction_variables) for loop in first)
            early, late = model.within(first[0]), model.within(second[0])
            delayed: set[Statement] = set(late)

            def order(statement: Statement) -> list[Linear]:
                delay = [*(shifts if statement in delayed else ()), *[0] * depth]
                return [counter + shift for counter, shift in zip(_counters(statement)[:depth], delay)]

            return keeps_order(model.dependences(early, late), order)

        return self.ask([first[0], second[0]], question) if self._share_memory(first[:1], second[:1]) else Legal()

    def hoist(self, op: Op, loop: Loop) -> Verdict:
        """Whether an op of the loop's body, with invariant operands, may run once before the loop instead.

        It must not conflict with the rest of the body, except that later ops may read what it writes, and it
        must not read what it writes itself.
        """
        if store := _earlier_store_to_same_place(op):
            return Violated(store, op, (), ())
        rest = [other for other in loop.body if other is not op]
        if not self._share_memory([op], [*rest, op]):
            return Legal()

        def question(model: Model) -> Verdict:
            from loopwright.analysis.ordering import keeps_order

            mine, others = model.within(op), model.within(*rest)
            own = (d for d in model.dependences(mine, mine) if not (d.first.writes and d.second.writes))
            overwrites = (d for d in model.dependences(mine, others) if d.second.writes)
            reads = model.dependences(others, mine)  # harmless only if the first iteration's op came before
            return (
                keeps_order(own, lambda statement: [-statement.time[1]])
                and _none(overwrites)
                and _none(d for d in reads if d.first.writes or d.source.time[2].constant < d.sink.time[2].constant)
            )

        return self.ask([loop], question)

    def _share_memory(self, first: Iterable[Op], second: Iterable[Op]) -> bool:
        mine, theirs = (
            dict.fromkeys((buffer, writes) for op in ops for _, buffer, writes in self.memory.touches(op))
            for ops in (first, second)
        )
        return any(self.memory.may_alias(a, b) for a, writes in mine for b, also in theirs if writes or also)


def _earlier_store_to_same_place(load: Op) -> Op | None:
    """The commonest obstacle to hoisting, which needs no model: it is how fused loops hand a value over."""
    if load.name not in _STORE_FOR:
        return None
    other = load.prev
    while other is not None:
        is_store = other.name == _STORE_FOR[load.name]
        if is_store and other.operands[1:] == load.operands and other.attrs.get("map") == load.attrs.get("map"):
            return other
        other = other.prev
    return None


def _none(dependences: Iterable[Dependence]) -> Verdict:
    from loopwright.analysis.ordering import obstacle

    return next(map(obstacle, dependences), Legal())


def _counters(statement: Statement) -> Sequence[Linear]:
    return statement.time[1::2]


def _permuted(order: Sequence[int]) -> Order:
    return lambda statement: [_counters(statement)[depth] for depth in order]


def _run_start(model: Model, statement: OpStatement) -> Linear:
    """A position shared by the ops between two loops of a block, and later than that of the loop before them."""
    op = statement.op
    while (parent := op.parent_op) is not None and not parent.find(Loop):
        op = parent
    while op.prev is not None and not op.prev.find(Loop):
        op = op.prev
    return model.places[op].time[-1]
