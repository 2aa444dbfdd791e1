"""Reading integer operands, and affine maps of them, from a frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from loopwright.dialects.arith.base import width_of
from loopwright.execution.interpreter.machine import Frame
from loopwright.ir.affine import Dim, Sym
from loopwright.ir.core import Value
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
    read = signed_reader(operands)
    return lambda frame: map.evaluate(read(frame))
