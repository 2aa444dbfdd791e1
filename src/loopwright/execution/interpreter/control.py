"""Calls, branches, conditionals and loops."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import Any

from loopwright.dialects.arith import combiner, neutral_element
from loopwright.dialects.arith.base import width_of
from loopwright.dialects.values import Poison, normalizer, spread
from loopwright.execution.interpreter.boundary import call_external
from loopwright.execution.interpreter.machine import (
    AssertionFailure,
    Exit,
    Frame,
    Jump,
    Machine,
    Segment,
    Step,
    UnsupportedOp,
    control_for,
    step_for,
)
from loopwright.execution.interpreter.memory import dense_strides
from loopwright.execution.interpreter.operands import map_inputs_reader, map_reader, signed_reader
from loopwright.ir.affine import AffineMap
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import UndefinedBehavior
from loopwright.ir.interfaces import Branch, Loop
from loopwright.ir.types import unsigned


@control_for("func.call", "func.call_indirect")
def call(op: Any, machine: Machine, finish: Jump) -> Exit:
    named = machine.symbols.lookup(op, op.callee) if op.name == "func.call" else None

    def start(frame: Frame) -> Segment | None:
        values = [frame[operand] for operand in op.operands]
        callee: Any = named or values.pop(0)
        if machine.memory.observer is not None:
            machine.memory.observer.call(op, callee)
        if callee.is_declaration:
            return finish(frame, call_external(machine, op, callee, values))
        return machine.enter_function(callee, values, finish)

    return start


@step_for("func.constant")
def function_value(op: Any, machine: Machine) -> Step:
    function = machine.symbols.lookup(op, op.value)
    return lambda frame: frame.update({op.results[0]: function})


@control_for("func.return")
def leave_function(op: Op, machine: Machine, finish: Jump) -> Exit:
    def leave(frame: Frame) -> Segment | None:
        machine.end_stack_buffers(op)
        return finish(frame, [frame[operand] for operand in op.operands])

    return leave


def _branching(op: Branch, machine: Machine, choose: Callable[[Frame], int]) -> Exit:
    edges = [(machine.jump_to(block), op.successor_operands(k)) for k, block in enumerate(op.successors)]

    def branch(frame: Frame) -> Segment | None:
        jump, operands = edges[choose(frame)]
        return jump(frame, [frame[operand] for operand in operands])

    return branch


@control_for("cf.br")
def branch(op: Branch, machine: Machine, finish: Jump) -> Exit:
    return _branching(op, machine, lambda frame: 0)


@control_for("cf.cond_br")
def conditional_branch(op: Branch, machine: Machine, finish: Jump) -> Exit:
    return _branching(op, machine, lambda frame: 0 if frame[op.operands[0]] else 1)


def _case_chooser(op: Op, cases: Sequence[int]) -> Callable[[Frame], int]:
    """Picks 0 for the default, and otherwise counts the cases from 1."""
    flag = op.operands[0]
    positions = {unsigned(case, width_of(flag.type)): k for k, case in reversed(list(enumerate(cases, 1)))}
    return lambda frame: positions.get(int(frame[flag]), 0)


@control_for("cf.switch")
def switch(op: Any, machine: Machine, finish: Jump) -> Exit:
    return _branching(op, machine, _case_chooser(op, op.cases))


@step_for("cf.assert")
def assertion(op: Any, machine: Machine) -> Step:
    def test(frame: Frame) -> None:
        if not frame[op.operands[0]]:
            raise AssertionFailure(f"assertion failed: {op.msg}")

    return test


@control_for("ub.unreachable")
def unreachable(op: Op, machine: Machine, finish: Jump) -> Exit:
    raise UndefinedBehavior("'ub.unreachable' was reached")


def _choosing(op: Op, machine: Machine, finish: Jump, choose: Callable[[Frame], int]) -> Exit:
    entries = [machine.enter_region(region, finish) for region in op.regions]
    return lambda frame: entries[choose(frame)](frame, ())


@control_for("scf.execute_region")
def execute_region(op: Op, machine: Machine, finish: Jump) -> Exit:
    return _choosing(op, machine, finish, lambda frame: 0)


@control_for("scf.if")
def conditional(op: Op, machine: Machine, finish: Jump) -> Exit:
    return _choosing(op, machine, finish, lambda frame: 0 if frame[op.operands[0]] else 1)


@control_for("affine.if")
def affine_conditional(op: Any, machine: Machine, finish: Jump) -> Exit:
    condition = op.condition
    read = map_inputs_reader((AffineMap(condition.dims, condition.symbols, condition.constraints), op.operands))
    return _choosing(op, machine, finish, lambda frame: 0 if condition.contains(read(frame)) else 1)


@control_for("scf.index_switch")
def index_switch(op: Any, machine: Machine, finish: Jump) -> Exit:
    return _choosing(op, machine, finish, _case_chooser(op, op.cases))


@control_for("memref.alloca_scope")
def allocation_scope(op: Op, machine: Machine, finish: Jump) -> Exit:
    def leave(frame: Frame, values: Sequence[Any]) -> Segment | None:
        machine.end_stack_buffers(op, kept=frame[op])
        return finish(frame, values)

    enter = machine.enter_region(op.regions[0], leave)

    def start(frame: Frame) -> Segment | None:
        frame[op] = len(machine.calls[-1].stack_buffers)
        return enter(frame, ())

    return start


@control_for("scf.while")
def while_loop(op: Op, machine: Machine, finish: Jump) -> Exit:
    before = machine.enter_region(op.regions[0], lambda frame, sent: (after if sent[0] else finish)(frame, sent[1:]))
    after: Jump = machine.enter_region(op.regions[1], before)
    return lambda frame: before(frame, [frame[operand] for operand in op.operands])


def _range_reader(loop: Loop, dimension: int) -> Callable[[Frame], range]:
    lower, upper, step = loop.bounds(dimension)
    lows, highs, steps = map_reader(lower), map_reader(upper), signed_reader([step])
    width = width_of(loop.induction_variables[dimension].type)
    is_unsigned = "unsignedCmp" in loop.attrs

    def read(frame: Frame) -> range:
        numbers = [max(lows(frame)), min(highs(frame)), *steps(frame)]
        start, stop, stride = [unsigned(number, width) for number in numbers] if is_unsigned else numbers
        if stride <= 0:
            raise UndefinedBehavior(f"the step of a loop is {stride}, but must be positive")
        return range(start, stop, stride)

    return read


@control_for("affine.for", "scf.for")
def counted_loop(op: Loop, machine: Machine, finish: Jump) -> Exit:
    read_range, initial_values = _range_reader(op, 0), op.initial_values
    mask = unsigned(-1, width_of(op.induction_variables[0].type))

    def advance(frame: Frame, carried: Sequence[Any]) -> Segment | None:
        for index in frame[op]:
            return enter(frame, (index & mask, *carried))
        return finish(frame, carried)

    def start(frame: Frame) -> Segment | None:
        frame[op] = iter(read_range(frame))
        return advance(frame, [frame[value] for value in initial_values])

    enter: Jump = machine.enter_region(op.regions[0], advance)
    return start


def _points(ranges: Sequence[range]) -> Iterator[list[int]]:
    """The product of the ranges, without listing any of them."""
    counts = [max(-((axis.start - axis.stop) // axis.step), 0) for axis in ranges]
    axes = list(zip(ranges, dense_strides(counts), counts))
    return ([axis[number // stride % count] for axis, stride, count in axes] for number in range(prod(counts)))


class _ParallelLoop:
    """Runs the iterations one after another, and reduces their values in that order.

    The frame holds the points still to come and the reductions so far.
    """

    def __init__(self, op: Loop, machine: Machine, finish: Jump) -> None:
        self.op, self.finish, self.observer = op, finish, machine.memory.observer
        self.ranges = [_range_reader(op, dimension) for dimension in range(len(op.induction_variables))]
        self.enter = machine.enter_region(op.regions[0], self.reduce)

    def start(self, frame: Frame) -> Segment | None:
        frame[self.op] = _points([read(frame) for read in self.ranges]), self.initial_values(frame)
        return self.advance(frame)

    def advance(self, frame: Frame) -> Segment | None:
        points, totals = frame[self.op]
        point = next(points, None)
        if self.observer is not None:
            self.observer.iteration(self.op, point)
        return self.finish(frame, totals) if point is None else self.enter(frame, [unsigned(x, 64) for x in point])

    def initial_values(self, frame: Frame) -> list[Any]:
        return []

    def reduce(self, frame: Frame, values: Sequence[Any]) -> Segment | None:
        return self.advance(frame)


class _AffineParallel(_ParallelLoop):
    def __init__(self, op: Any, machine: Machine, finish: Jump) -> None:
        super().__init__(op, machine, finish)
        self.kinds = [(kind, result.type) for kind, result in zip(op.reductions, op.results)]
        self.combiners = [combiner(kind, type) for kind, type in self.kinds]

    def initial_values(self, frame: Frame) -> list[Any]:
        return [spread(normalizer(type.scalar)(neutral_element(kind, type)), type) for kind, type in self.kinds]

    def reduce(self, frame: Frame, values: Sequence[Any]) -> Segment | None:
        totals = frame[self.op][1]
        totals[:] = [combine(total, value) for combine, total, value in zip(self.combiners, totals, values)]
        return self.advance(frame)


class _ScfParallel(_ParallelLoop):
    """The regions of its terminator combine the values, one after another."""

    def __init__(self, op: Loop, machine: Machine, finish: Jump) -> None:
        super().__init__(op, machine, finish)
        self.reduction = op.body.terminator
        self.entries = [machine.enter_region(region, self._after(k)) for k, region in enumerate(self.reduction.regions)]

    def initial_values(self, frame: Frame) -> list[Any]:
        return [frame[value] for value in self.op.initial_values]

    def reduce(self, frame: Frame, values: Sequence[Any], position: int = 0) -> Segment | None:
        if position == len(self.entries):
            return self.advance(frame)
        return self.entries[position](frame, (frame[self.op][1][position], frame[self.reduction.operands[position]]))

    def _after(self, position: int) -> Jump:
        def combined(frame: Frame, values: Sequence[Any]) -> Segment | None:
            frame[self.op][1][position] = values[0]
            return self.reduce(frame, (), position + 1)

        return combined


@control_for("affine.parallel", "scf.parallel", "scf.forall")
def parallel_loop(op: Loop, machine: Machine, finish: Jump) -> Exit:
    if op.name == "scf.forall" and op.results:
        raise UnsupportedOp("the interpreter cannot run a loop over tensors")
    kind = {"affine.parallel": _AffineParallel, "scf.parallel": _ScfParallel}.get(op.name, _ParallelLoop)
    return kind(op, machine, finish).start


@control_for("vector.mask")
def masking(op: Any, machine: Machine, finish: Jump) -> Exit:
    """The op inside reads the mask itself. What is left to do is to pass lanes through."""

    def blend(frame: Frame, values: Sequence[Any]) -> Segment | None:
        lanes = zip(frame[op.mask], values[0], frame[op.passthru])
        return finish(frame, [tuple(on if isinstance(on, Poison) else new if on else old for on, new, old in lanes)])

    return _choosing(op, machine, finish if op.passthru is None else blend, lambda frame: 0)
