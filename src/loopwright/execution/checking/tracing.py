"""Watches the interpreter for races, for the last writer of each element, and for prints and calls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from loopwright.dialects.values import lanes_of
from loopwright.execution.checking.outcomes import Event, Outcome, finding
from loopwright.execution.interpreter.boundary import to_python
from loopwright.execution.interpreter.memory import Buffer, Observer
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import UndefinedBehavior
from loopwright.ir.locations import UNKNOWN, Location

READS, WRITES, UPDATES = "reads", "writes", "updates atomically"
_CONFLICTS = {READS: (WRITES, UPDATES), WRITES: (WRITES, READS, UPDATES), UPDATES: (WRITES, READS)}
_ATOMIC = ("memref.atomic_rmw", "memref.generic_atomic_rmw")


class _RunningLoop:
    """A parallel loop. Its iterations run in turn, so the first access of each kind is all that needs keeping."""

    def __init__(self, loop: Op) -> None:
        self.loop = loop
        self.point: Sequence[int] = ()
        self.first_accesses: dict[tuple[Buffer, int, str], tuple[Op, Sequence[int]]] = {}
        self.first_event: Sequence[int] | None = None

    def access(self, op: Op, buffer: Buffer, position: int, kind: str) -> None:
        for other_kind in _CONFLICTS[kind]:
            other, point = self.first_accesses.get((buffer, position, other_kind), (op, self.point))
            if point is not self.point:
                error = UndefinedBehavior(f"a race: iteration {list(self.point)} {kind} an element", op.loc)
                error.note(f"iteration {list(point)} {other_kind} the same element here", other.loc)
                raise error.note("they are iterations of this parallel loop", self.loop.loc)
        self.first_accesses.setdefault((buffer, position, kind), (op, self.point))


class Tracer(Observer):
    """Adds the events and calls of a run to its outcome, and raises `UndefinedBehavior` on a race."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.writers: dict[tuple[Buffer, int], Op] = {}
        self._loops: list[_RunningLoop] = []
        self._loc: Location = UNKNOWN

    def read(self, op: Op, buffer: Buffer, position: int, size: int) -> None:
        for loop in self._loops:
            loop.access(op, buffer, position, UPDATES if op.name in _ATOMIC else READS)

    def write(self, op: Op, buffer: Buffer, position: int, size: int) -> None:
        self.writers[buffer, position] = op
        for loop in self._loops:
            loop.access(op, buffer, position, UPDATES if op.name in _ATOMIC else WRITES)

    def iteration(self, loop: Op, point: Sequence[int] | None) -> None:
        if not self._loops or self._loops[-1].loop is not loop:
            self._loops.append(_RunningLoop(loop))
        if point is None:
            self._loops.pop()
        else:
            self._loops[-1].point = point

    def call(self, op: Op, callee: Op) -> None:
        self._loc = op.loc
        self.outcome.called.add(callee.symbol_name)

    def printed(self, op: Any, values: Sequence[Any]) -> None:
        """Each lane is an event and punctuation is none, so that a vector may be printed piece by piece."""
        self._loc = op.loc
        for value, operand in zip(values, op.operands):
            for lane in lanes_of(value):
                self.record(Event("prints {}", [to_python(lane, operand.type.scalar)]))
        if op.string_literal is not None:
            self.record(Event("prints {}", [op.string_literal]))

    def record(self, event: Event) -> None:
        self.outcome.events.append(event._replace(loc=self._loc))
        for loop in self._loops:
            if loop.first_event is None:
                loop.first_event = loop.point
            elif loop.first_event is not loop.point and self.outcome.unordered is None:
                message = "a race: in AFTER, the iterations of a parallel loop print or call external functions"
                self.outcome.unordered = finding(message, self._loc, [("the loop is here", loop.loop.loc)])
