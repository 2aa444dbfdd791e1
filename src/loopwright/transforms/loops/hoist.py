"""Moving invariant ops out of a loop."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from loopwright.analysis.legality import Oracle
from loopwright.analysis.memory import EVERYTHING, FOREIGN
from loopwright.analysis.trips import entry_condition, runs_at_least_once, trip_count
from loopwright.analysis.verdicts import Legal, Unknown, Verdict, describe
from loopwright.dialects import affine, memref
from loopwright.dialects.scf.bodies import types_of
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.effects import total_effects
from loopwright.ir.interfaces import Access, Loop
from loopwright.ir.remarks import Remarks
from loopwright.ir.traits import Effects, Traits
from loopwright.transforms.loops.common import move_under

if TYPE_CHECKING:
    from loopwright.analysis.model import Model

MOST_QUESTIONS = 64
"""How many ops of one loop may be put to the oracle; each question costs as much as the loop is large."""

DEEPEST_NEST = 32
"""A loop with more levels of regions inside it is left alone, since hoisting looks at all of them."""

_MOVABLE = Effects.MAY_TRAP | Effects.READ | Effects.WRITE

Policy = Callable[[Op], str | None]
"""Why an invariant op with effects should stay although it might move; None if it should not."""


def heights(root: Op) -> dict[Op, int]:
    """The ops that have regions, inner ones first, each with the number of levels of such ops inside it."""
    found: dict[Op, int] = {}
    below: dict[Op | None, int] = {}
    for op in (op for op in root.walk_post() if op.regions):
        found[op] = below.pop(op, 0)
        below[op.parent_op] = max(below.get(op.parent_op, 0), found[op] + 1)
    return found


def inside_out(root: Op, is_loop: Callable[[Op], bool], remarks: Remarks) -> Iterator[Op]:
    """The loops to hoist from, inner ones first."""
    for op, height in heights(root).items():
        if height < DEEPEST_NEST and is_loop(op):
            yield op
        elif height == DEEPEST_NEST:
            remarks.missed("hoist", op, f"it and the ops around it hold more than {DEEPEST_NEST} levels of regions")


def hoist_invariants(
    loop: Op, oracle: Oracle, remarks: Remarks, *, guard: bool = False, policy: Policy = lambda op: None
) -> None:
    """Move what is the same in every iteration before a `Loop` or an `scf.while`.

    An op that touches memory or may trap moves only if the loop is certain to run. With `guard`, an `affine.for`
    that is not is wrapped, together with such ops, in an `affine.if`.
    """
    _Hoisting(loop, oracle, remarks, guard, policy).run()


class _Hoisting:
    def __init__(self, loop: Op, oracle: Oracle, remarks: Remarks, guard: bool, policy: Policy) -> None:
        self.loop, self.oracle, self.remarks, self.policy = loop, oracle, remarks, policy
        self.may_guard = guard and isinstance(loop, affine.For)
        self.guard: Op | None = None
        self.staying: list[
            Op
        ] = []  # the ops passed over so far, and not yet searched for one that may stop the program
        self.barrier: Op | None = None
        self.questions = 0

    def run(self) -> None:
        blocks = {block for region in self.loop.regions for block in region.blocks}
        for op in self.loop.children():
            operands = (operand for inner in op.walk() for operand in inner.operands)
            if op.traits & Traits.TERMINATOR or any(operand.block in blocks for operand in operands):
                self.staying.append(op)
            elif not (effects := total_effects(op)):
                self._move(op, is_pure=True)
            elif reason := self._reason_to_stay(op, effects):
                self.remarks.missed("hoist", op, reason)
                self.staying.append(op)
            else:
                if not self.is_entered and self.guard is None:
                    self.guard = _wrap_in_guard(self.loop)
                self._move(op, is_pure=False)

    def _move(self, op: Op, is_pure: bool) -> None:
        anchor = self.loop
        if self.guard is not None and is_pure:
            needs = (operand.block for inner in op.walk() for operand in inner.operands)
            anchor = self.loop if self.loop.block in needs else self.guard
        note = ", under a test that the loop runs" if self.guard is not None and anchor is self.loop else ""
        self.remarks.passed("hoist", op, f"out of {describe(self.loop)}{note}")
        op.move_before(anchor)

    @cached_property
    def is_entered(self) -> bool:
        return isinstance(self.loop, Loop) and runs_at_least_once(self.loop)

    @cached_property
    def written(self) -> list[Value | str]:
        touches = self.oracle.memory.touches(self.loop)
        return list(dict.fromkeys(buffer for _, buffer, writes in touches if writes))

    def _reason_to_stay(self, op: Op, effects: int) -> object:
        loop, memory = self.loop, self.oracle.memory
        touches = list(memory.touches(op))
        if effects & ~_MOVABLE or not all(isinstance(inner, Access) for inner, _, _ in touches):
            return "it has effects that must happen in every iteration"
        if any(isinstance(inner, affine.Prefetch | memref.Prefetch) for inner in op.walk()):
            return "a prefetch is of use only where it stands"
        if reason := self.policy(op):
            return reason
        if not isinstance(loop, Loop) or not (self.is_entered or (self.may_guard and trip_count(loop) != 0)):
            return f"{describe(loop)} may run no iteration, and then this op must not run either"
        if barrier := self._barrier():
            return f"{describe(barrier)} comes first and may stop the program"
        if effects & Effects.WRITE and loop.is_parallel:
            return "writes stay in parallel loops"
        if not any(memory.may_alias(buffer, other) for _, buffer, _ in touches for other in self.written):
            return None
        verdict = self._ask(op, loop, bool(effects & Effects.WRITE))
        return None if verdict else str(verdict)

    def _barrier(self) -> Op | None:
        """An op that stays ahead of the current one and may not return."""
        if self.barrier is None:
            touches = (touch for op in self.staying for touch in self.oracle.memory.touches(op))
            self.barrier = next((op for op, buffer, _ in touches if buffer in (EVERYTHING, FOREIGN)), None)
            self.staying = []
        return self.barrier

    def _ask(self, op: Op, loop: Loop, writes: bool) -> Verdict:
        self.questions += 1
        if self.questions > MOST_QUESTIONS:
            return Unknown(loop, "has too many accesses to analyse within the budget")
        verdict = self.oracle.hoist(op, loop)
        return self.oracle.ask([loop], lambda model: _writes_alone(model, op)) if verdict and writes else verdict


def _writes_alone(model: Model, op: Op) -> Verdict:
    """Whether each store in `op` has its elements to itself. The others are worth more to store forwarding."""
    for dependence in model.dependences(model.within(op)):
        if dependence.first.writes and dependence.first.op is not dependence.second.op:
            return Unknown(dependence.first.op, f"shares its elements with {describe(dependence.second.op)}")
    return Legal()


def _wrap_in_guard(loop: Op) -> Op:
    assert isinstance(loop, affine.For)
    guard = affine.If.build(Builder.before(loop), *entry_condition(loop), types_of(loop.results), bool(loop.results))
    move_under(guard, loop)
    return guard
