"""Software pipelining: issuing the reads of an `scf.for` some iterations before their values are used."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from loopwright.analysis.legality import Oracle
from loopwright.analysis.linear import Linear, number
from loopwright.dialects import arith, scf
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.effects import is_pure
from loopwright.ir.interfaces import Access
from loopwright.ir.remarks import Remarks
from loopwright.ir.traits import Effects
from loopwright.transforms.loops import counters
from loopwright.transforms.loops.common import copy_ops, require_room

if TYPE_CHECKING:
    from loopwright.analysis.polyhedral import Statement


def read_ahead(loop: scf.For, distance: int, oracle: Oracle, remarks: Remarks) -> scf.For | None:
    """A prologue of reads, a loop that reads `distance` iterations ahead, and an epilogue. Returns that loop."""
    start, step = counters.constant_of(loop.lower_bound, loop), counters.constant_of(loop.step, loop)
    if start is None or step is None or loop.trip_count is None:
        remarks.missed("pipeline", loop, "its bounds and step are not constants")
        return None
    stages, distance = _Stages(loop), min(distance, loop.trip_count)
    if distance <= 0 or not stages.reads:
        remarks.missed("pipeline", loop, "it has no read to issue early")
        return loop
    require_room(loop, 2 * distance)

    def order(statement: Statement) -> list[Linear]:
        is_early = any(reference.op in stages.reads for reference in statement.references)
        return [statement.time[1] - distance * step * is_early, number(not is_early)]

    if not (verdict := oracle.reorder([loop], order)):
        remarks.missed("pipeline", loop, verdict)
        return None
    remarks.passed("pipeline", loop, "its reads may run ahead of the rest", reads=len(stages.reads), distance=distance)
    return stages.expand(range(start, start + loop.trip_count * step, step), distance)


class _Stages:
    """The reads of a body whose addresses follow from the counter alone, and the rest."""

    def __init__(self, loop: scf.For) -> None:
        self.loop = loop
        self.reads: dict[Op, None] = {}
        known, addressing = {loop.induction_variable}, []
        for op in loop.body.without_terminator():
            if op.regions or any(value.block is loop.body and value not in known for value in op.operands):
                continue
            if isinstance(op, Access) and op.own_effects() & ~Effects.MAY_TRAP == Effects.READ:
                self.reads[op] = None
            elif is_pure(op):
                known.update(op.results)
                addressing.append(op)
        self.early = [*addressing, *self.reads]
        self.late = [op for op in loop.body.without_terminator() if op not in self.reads]
        self.loaded = [result for read in self.reads for result in read.results]

    def read(self, build: Builder, counter: Value) -> list[Value]:
        mapping = {self.loop.induction_variable: counter}
        copy_ops(build, self.early, mapping)
        return [mapping[value] for value in self.loaded]

    def compute(self, build: Builder, counter: Value, carried: Sequence[Value], queue: Sequence[Value]) -> list[Value]:
        """One iteration, which takes its loaded values from the front of the queue."""
        mapping = dict(zip([*self.loop.body.args, *self.loaded], [counter, *carried, *queue]))
        copy_ops(build, self.late, mapping)
        return [mapping.get(value, value) for value in self.loop.body.terminator.operands]

    def expand(self, iterations: range, distance: int) -> scf.For:
        loop, build, type = self.loop, Builder.before(self.loop), self.loop.step.type
        count, width = len(loop.results), len(self.loaded)
        queue = [value for at in iterations[:distance] for value in self.read(build, build.constant(at, type))]
        end, lead = build.constant(iterations[-distance], type), build.constant(distance * iterations.step, type)
        inits = [*loop.initial_values, *queue]
        steady = scf.For.build(build, loop.lower_bound, end, loop.step, inits, bool(loop.unsigned_cmp))

        inside, counter, state = Builder.before(steady.body.terminator), steady.induction_variable, steady.carried
        ahead = self.read(inside, inside.value(arith.AddI, counter, lead))
        carried = self.compute(inside, counter, state[:count], state[count:])
        steady.body.terminator.set_operands([*carried, *state[count + width :], *ahead])

        carried, queue = steady.results[:count], steady.results[count:]
        for position, at in enumerate(iterations[-distance:]):
            loaded = queue[position * width : (position + 1) * width]
            carried = self.compute(build, build.constant(at, type), carried, loaded)
        build.replace(loop, carried)
        return steady
