"""The interpreter's core. Each op becomes a closure when it is first reached, and nothing recurses.

A block is cut into segments: a run of steps, and an exit that picks the next segment. Loops keep their state in
the frame, and calls are on an explicit stack.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from loopwright.dialects.values import PoisonError
from loopwright.execution.interpreter.memory import Buffer, Memory, MemRef, Observer
from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.diagnostics import Error, ExecutionError, LimitError, UndefinedBehavior
from loopwright.ir.limits import MAX_INTERPRETER_BYTES
from loopwright.ir.locations import UNKNOWN
from loopwright.ir.symbols import SymbolTables
from loopwright.ir.traits import Traits

MAX_CALL_DEPTH = 100_000

Frame = dict[Value | Op, Any]
"""The values of one call, and the state of each op that is running."""

Step = Callable[[Frame], None]
Exit = Callable[[Frame], "Segment | None"]
Jump = Callable[[Frame, Sequence[Any]], "Segment | None"]
"""Passes values to a block's arguments or to an op's results, and says where to go on."""

Maker = TypeVar("Maker", bound=Callable[..., Any])
STEPS: dict[str, Callable[[Any, Machine], Step]] = {}
CONTROLS: dict[str, Callable[[Any, Machine, Jump], Exit]] = {}


def _registrar(table: dict[str, Any]) -> Callable[..., Callable[[Maker], Maker]]:
    def for_names(*names: str) -> Callable[[Maker], Maker]:
        def add(maker: Maker) -> Maker:
            table.update(dict.fromkeys(names, maker))
            return maker

        return add

    return for_names


step_for = _registrar(STEPS)
"""Declares the function that makes the step of each named op; of every other op if the name is empty."""

control_for = _registrar(CONTROLS)
"""Declares the function that makes the exit of each named op. Its last argument finishes the op."""


class UnsupportedOp(ExecutionError):
    """The interpreter knows no meaning for an op or a type."""


class AssertionFailure(ExecutionError):
    """A `cf.assert` failed."""


class Segment:
    __slots__ = ("first", "ops", "steps", "exit")
    ops: list[Op]
    exit: Exit

    def __init__(self, first: Op | None) -> None:
        self.first = first
        self.steps: list[Step] | None = None


class Activation:
    """A call in progress."""

    __slots__ = ("frame", "resume", "stack_buffers")

    def __init__(self, resume: Jump) -> None:
        self.frame: Frame = {}
        self.resume = resume
        self.stack_buffers: list[Buffer] = []


class Machine:
    """Runs the functions of one module. Globals keep their values from one call to the next.

    `fuel` bounds the number of ops run. With `lazy_reads`, a load from unwritten memory gives poison, as one into
    a vector always does, and is reported only if that is used. `output` takes what `vector.print` prints.
    """

    def __init__(
        self,
        externals: Mapping[str, Callable[..., Any]] | None = None,
        *,
        fuel: int | None = None,
        memory_limit: int = MAX_INTERPRETER_BYTES,
        observer: Observer | None = None,
        lazy_reads: bool = False,
        output: Callable[[str], object] | None = None,
    ) -> None:
        self.externals = externals or {}
        self.fuel = self._initial_fuel = sys.maxsize if fuel is None else fuel
        self.memory = Memory(memory_limit, observer)
        self.lazy_reads = lazy_reads
        self.output = output or (lambda text: sys.stdout.write(text))
        self.symbols = SymbolTables()
        self.globals: dict[Op, MemRef] = {}
        self.calls: list[Activation] = []
        self._segments: dict[Block, Segment] = {}
        self._finishes: dict[Region, Jump] = {}

    def call(self, function: Op, arguments: Sequence[Any]) -> list[Any]:
        """Run a function that has a body, on values as `evaluate` sees them and `MemRef`s."""
        results: list[Any] = []
        self.calls = [Activation(lambda frame, values: None)]
        self._run(self.enter_function(function, arguments, lambda frame, values: results.extend(values)))
        return results

    def spend(self, fuel: int) -> None:
        self.fuel -= fuel
        if self.fuel < 0:
            raise LimitError(f"the program ran for more than {self._initial_fuel} steps")

    def enter_function(self, function: Op, arguments: Sequence[Any], resume: Jump) -> Segment | None:
        if len(self.calls) > MAX_CALL_DEPTH:
            raise LimitError(f"calls are nested more than {MAX_CALL_DEPTH} deep")
        self.calls.append(Activation(resume))
        return self.jump_to(function.regions[0].entry)(self.calls[-1].frame, arguments)

    def end_stack_buffers(self, op: Op, kept: int = 0) -> None:
        """Free all but the first few of the current call's stack allocations."""
        buffers = self.calls[-1].stack_buffers
        while len(buffers) > kept:
            self.memory.free(op, buffers.pop())

    def jump_to(self, block: Block) -> Jump:
        if block not in self._segments:
            self._segments[block] = Segment(block.first)
        return _jump(block.args, self._segments[block])

    def enter_region(self, region: Region, finish: Jump) -> Jump:
        """The way into a region. `finish` gets the values that the region yields."""
        if not region.blocks:
            return finish
        self._finishes[region] = finish
        return self.jump_to(region.entry)

    def _run(self, segment: Segment | None) -> None:
        calls = self.calls
        while segment is not None:
            steps = self._compile(segment) if segment.steps is None else segment.steps
            frame = calls[-1].frame
            try:
                for step in steps:
                    step(frame)
            except (Error, ZeroDivisionError) as error:
                raise located_error(error, segment.ops[steps.index(step)]) from error.__cause__
            try:
                self.spend(len(segment.ops))
                segment = segment.exit(frame)
            except (Error, ZeroDivisionError) as error:
                assert segment is not None
                raise located_error(error, segment.ops[-1]) from error.__cause__

    def _compile(self, segment: Segment) -> list[Step]:
        op, steps, segment.ops = segment.first, [], []
        while op is not None:
            segment.ops.append(op)
            try:
                if op.name in CONTROLS or op.traits & Traits.TERMINATOR:
                    segment.exit = self._exit(op)
                    break
                steps.append(STEPS.get(op.name, STEPS[""])(op, self))
            except Error as error:
                raise located_error(error, op) from None
            op = op.next
        segment.steps = steps
        return steps

    def _exit(self, op: Op) -> Exit:
        if op.traits & Traits.TERMINATOR:
            assert op.block.parent is not None
            finish = self._finishes.get(op.block.parent, self._return)
        else:
            finish = _jump(op.results, Segment(op.next))
        if op.name in CONTROLS:
            return CONTROLS[op.name](op, self, finish)
        operands = op.operands
        return lambda frame: finish(frame, [frame[operand] for operand in operands])

    def _return(self, frame: Frame, values: Sequence[Any]) -> Segment | None:
        resume = self.calls.pop().resume
        return resume(self.calls[-1].frame, values)


def _jump(targets: Sequence[Value], segment: Segment) -> Jump:
    def jump(frame: Frame, values: Sequence[Any]) -> Segment:
        frame.update(zip(targets, values))
        return segment

    return jump


def located_error(error: Error | ZeroDivisionError, op: Op) -> Error:
    """The error, at the op that raised it unless it has a place of its own."""
    if isinstance(error, ZeroDivisionError):
        return UndefinedBehavior("division by zero", op.loc)
    if error.diagnostic.loc is UNKNOWN:
        error.diagnostic.loc = op.loc
    elif isinstance(error, PoisonError) and error.diagnostic.loc is not op.loc:
        error.note("the value is used here", op.loc)
    return error
