"""Reading integer operands, and affine maps of them, from a frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from loopwright.dialects.arith.base import width_of
from loopwright.execution.interpreter.machine import Frame
from loopwright.ir.affine import ADD, MUL, Binary, Dim, Sym
from loopwright.ir.core import Value
from loopwright.ir.diagnostics import UndefinedBehavior
from loopwright.ir.interfaces import Bound

Reader = Callable[[Frame], list[int]]


def signed_reader(entries: Sequence[int | Value]) -> Reader:
    """Reads a list of numbers and integer operands, as signed numbers."""
    if any(isinstance(entry, int) for entry in entries):
        read = signed_reader([entry for entry in entries if isinstance(entry, Value)])

        def merged(frame: Frame) -> list[int]:
            numbers = iter(read(frame))
            return [entry if isinstance(entry, int) else next(numbers) for entry in entries]

        return merged
    signs = [(entry, 1 << width_of(entry.type) >> 1) for entry in entries if isinstance(entry, Value)]
    return lambda frame: [(frame[value] ^ sign) - sign for value, sign in signs]


def map_reader(bound: Bound) -> Reader:
    """Reads the results of a map."""
    map, operands = bound
    chosen = [
        operands[result.position + map.dims * isinstance(result, Sym)]
        for result in map.results
        if isinstance(result, (Dim, Sym))
    ]
    if len(chosen) == len(map.results):
        return signed_reader(chosen)
    read = map_inputs_reader(bound)
    return lambda frame: map.evaluate(read(frame))


def map_inputs_reader(bound: Bound) -> Reader:
    """Reads the operands of a map, for which each of its divisors must be positive."""
    map, operands = bound
    read = signed_reader(operands)
    parts = [part for result in map.results if result.may_trap for part in reversed(list(result.walk()))]
    divisors = [part.rhs for part in parts if isinstance(part, Binary) and part.kind not in (ADD, MUL)]

    def checked(frame: Frame) -> list[int]:
        numbers = read(frame)
        for divisor in divisors:
            if (value := divisor.evaluate(numbers, numbers[map.dims :])) <= 0:
                raise UndefinedBehavior(f"the affine divisor {value} is negative" if value else "division by zero")
        return numbers

    return checked if divisors else read
