"""`vector.print`, with the text that MLIR's runner prints."""

from __future__ import annotations

import math
from typing import Any

from loopwright.dialects.values import lanes_of
from loopwright.execution.interpreter.machine import Frame, Machine, Step, step_for
from loopwright.ir.types import IntegerType, Type, VectorType, signed

_PUNCTUATION = {"no_punctuation": "", "newline": "\n", "comma": ", ", "open": "( ", "close": " )"}


def _scalar_text(value: Any, type: Type) -> str:
    if isinstance(value, float):
        return "-nan" if math.isnan(value) and math.copysign(1, value) < 0 else f"{value:g}"
    is_signed = isinstance(type, IntegerType) and type.signedness != "u" and type.width > 1
    return str(signed(value, type.width) if isinstance(type, IntegerType) and is_signed else int(value))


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
