"""`vector.print`, with the text that MLIR's runner prints."""

from __future__ import annotations

from typing import Any

from loopwright.dialects.values import lanes_of
from loopwright.execution.interpreter.boundary import to_python
from loopwright.execution.interpreter.machine import Frame, Machine, Step, step_for
from loopwright.execution.runner_helpers import number_text
from loopwright.ir.types import INDEX, Type, VectorType

_PUNCTUATION = {"no_punctuation": "", "newline": "\n", "comma": ", ", "open": "( ", "close": " )"}


def _scalar_text(value: Any, type: Type) -> str:
    return number_text(value if type is INDEX else to_python(value, type))


def value_text(value: Any, type: Type) -> str:
    texts = [_scalar_text(lane, type.scalar) for lane in lanes_of(value)]
    for size in reversed(type.shape or (1,)) if isinstance(type, VectorType) else ():
        texts = ["( " + ", ".join(texts[start : start + size]) + " )" for start in range(0, len(texts), size)]
    return texts[0]


@step_for("vector.print")
def print_value(op: Any, machine: Machine) -> Step:
    ending = _PUNCTUATION[op.punctuation] if op.string_literal is None else op.string_literal

    def run(frame: Frame) -> None:
        values = [frame[operand] for operand in op.operands]
        machine.output("".join(value_text(value, operand.type) for value, operand in zip(values, op.operands)) + ending)
        if machine.memory.observer is not None:
            machine.memory.observer.printed(op, values)

    return run
