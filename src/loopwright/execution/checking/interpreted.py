"""One run in the interpreter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from loopwright.dialects import func, memref
from loopwright.dialects.values import Poison, lanes_of
from loopwright.execution.arguments import Signature, check_arguments
from loopwright.execution.checking import outcomes
from loopwright.execution.checking.outcomes import Outcome, Output
from loopwright.execution.checking.standins import declarations_in, standins
from loopwright.execution.checking.tracing import Tracer
from loopwright.execution.interpreter import AssertionFailure, Machine, MemRef
from loopwright.execution.interpreter.boundary import from_python, to_python
from loopwright.execution.interpreter.buffers import global_view
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import Error, LimitError, UndefinedBehavior
from loopwright.ir.locations import UNKNOWN, Location
from loopwright.ir.symbols import SymbolTables
from loopwright.ir.types import MemRefType, Type, UnrankedMemRefType, VectorType

_ENDINGS = {AssertionFailure: outcomes.ASSERTED, UndefinedBehavior: outcomes.UNDEFINED, LimitError: outcomes.EXHAUSTED}


def variables(module: Op) -> list[memref.Global]:
    """The globals that a run may change."""
    found = [op for op in module.children() if isinstance(op, memref.Global)]
    return [op for op in found if not op.constant and not op.is_declaration]


class Surroundings(NamedTuple):
    """What every run needs to know of its function's module."""

    declarations: list[func.Func]
    variables: list[memref.Global]
    symbols: SymbolTables


class Modules(dict[Op, Surroundings]):
    """Looks at each module once, as a check makes many runs of many functions."""

    def __missing__(self, module: Op) -> Surroundings:
        return self.setdefault(module, Surroundings(declarations_in(module), variables(module), SymbolTables()))


def run_interpreted(
    function: func.Func, arguments: Sequence[Any], fuel: int, tolerant: bool, modules: Modules
) -> Outcome:
    assert function.parent_op is not None
    around, type, outcome = modules[function.parent_op], function.function_type, Outcome()
    tracer = Tracer(outcome)
    externals = standins(around.declarations, tracer.record, tolerant)
    machine = Machine(externals, fuel=fuel, observer=tracer, lazy_reads=True, output=len)
    machine.symbols = around.symbols
    try:
        signature = Signature(function.symbol_name or "", type.inputs, type.results)
        inputs = from_python(machine.memory, check_arguments(signature, arguments), type.inputs)
        results = machine.call(function, inputs)
        seen = [(f"result #{k}", *pair) for k, pair in enumerate(zip(results, type.results))]
        seen += [(f"%arg{k}", *pair) for k, pair in enumerate(zip(inputs, type.inputs)) if _is_alive(pair[0])]
        for variable in around.variables:
            seen.append((f"@{variable.symbol_name}", global_view(machine, variable), variable.type))
        outcome.outputs = {label: _output(label, value, type, function, tracer) for label, value, type in seen}
    except Error as error:
        endings = (ending for kind, ending in _ENDINGS.items() if isinstance(error, kind))
        outcome.ending, outcome.problem = next(endings, outcomes.UNSUPPORTED), error.diagnostic
    outcome.steps = fuel - machine.fuel
    return outcome


def _is_alive(value: Any) -> bool:
    return isinstance(value, MemRef) and value.buffer.ended_by is None


def result_writers(function: func.Func, position: int) -> list[Location]:
    return [op.operands[position].loc for op in function.children() if isinstance(op, func.Return)]


def _output(label: str, value: Any, type: Type, function: func.Func, tracer: Tracer) -> Output:
    if isinstance(type, (MemRefType, UnrankedMemRefType)):
        return _memory_output(value, type, tracer)
    lanes = lanes_of(value)
    undefined = {k: lane for k, lane in enumerate(lanes) if isinstance(lane, Poison)}
    numbers = tuple(0 if k in undefined else lane for k, lane in enumerate(lanes))
    values = np.asarray(to_python(numbers if isinstance(type, VectorType) else numbers[0], type))
    position = int(label.rpartition("#")[2])
    return Output(values, type.scalar, undefined, lambda index: result_writers(function, position))


def _memory_output(view: MemRef, type: MemRefType | UnrankedMemRefType, tracer: Tracer) -> Output:
    def writers(index: int) -> list[Location]:
        writer = tracer.writers.get((buffer, view.cells()[index]))
        return [writer.loc] if writer else []

    values, buffer = to_python(view, type), view.buffer
    cells = () if buffer.is_defined(0, buffer.size) else view.cells()
    unwritten = Poison("it was never written", buffer.origin.loc if buffer.origin else UNKNOWN)
    undefined = {
        k: buffer.poison.get(position, unwritten)
        for k, position in enumerate(cells)
        if not buffer.is_defined(position, view.cell.size)
    }
    return Output(values, type.element.scalar, undefined, writers)
