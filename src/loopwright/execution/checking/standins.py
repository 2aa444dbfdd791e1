"""Stand-ins for external functions. What they write and return depends on their name and on all they are given."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from hashlib import blake2b
from typing import Any

import numpy as np

from loopwright.dialects import func
from loopwright.execution.arguments import Array
from loopwright.execution.checking.inputs import AGREEING, Trial, random_elements
from loopwright.execution.checking.outcomes import Event
from loopwright.ir.core import Op
from loopwright.ir.types import ComplexType, FloatType, MemRefType, Type, UnrankedMemRefType

_LARGEST_KEPT = 1 << 16  # of a larger array, an event keeps only a digest
_NUMBER_PRINTERS = ("printI64", "printU64", "printF16", "printBF16", "printF32", "printF64")
_PUNCTUATION_PRINTERS = ("printOpen", "printClose", "printComma", "printNewline")


def declarations_in(module: Op) -> list[func.Func]:
    return [function for function in module.find(func.Func) if function.is_declaration]


def standins(
    declarations: list[func.Func], record: Callable[[Event], None], tolerant: bool
) -> dict[str, Callable[..., Any]]:
    """A callable for each declaration. If `tolerant`, no result hangs on the last bits of a float."""
    return {function.symbol_name or "": partial(_stand_in, function, record, tolerant) for function in declarations}


def is_printer(name: str) -> bool:
    """Whether it is one of the functions of MLIR's runner that only print."""
    return name in _NUMBER_PRINTERS + _PUNCTUATION_PRINTERS or name.startswith("printMemref")


def _stand_in(function: func.Func, record: Callable[[Event], None], tolerant: bool, *arguments: Any) -> Any:
    name, type = function.symbol_name or "", function.function_type
    exact = [argument for argument, given in zip(arguments, type.inputs) if not (tolerant and _has_floats(given))]
    if name not in _PUNCTUATION_PRINTERS:
        action = (
            "prints {}" if name in _NUMBER_PRINTERS else f"calls @{name.replace('{', '{{').replace('}', '}}')}({{}})"
        )
        record(Event(action, [_snapshot(argument, tolerant) for argument in arguments]))
    if is_printer(name) and not type.results:
        return None
    seed = int.from_bytes(blake2b(name.encode() + b"".join(map(_digest, exact)), digest_size=8).digest())
    random = np.random.default_rng(seed)
    for argument, given in zip(arguments, type.inputs):
        if isinstance(given, (MemRefType, UnrankedMemRefType)) and argument.flags.writeable:
            _scramble(argument, given.element.scalar, random)
    results = Trial(seed, 0, AGREEING, 1 + seed % 61, ()).arguments(type.results)
    return results[0] if len(results) == 1 else results or None


def _has_floats(type: Type) -> bool:
    element = type.element if isinstance(type, (MemRefType, UnrankedMemRefType)) else type
    return isinstance(element.scalar, (FloatType, ComplexType))


def _scramble(array: Array, element: Type, random: np.random.Generator) -> None:
    noise = random_elements(random, element, array.shape, 0, 100)
    with np.errstate(all="ignore"):
        array[...] = noise + array / 2 if array.dtype.kind in "fc" else noise


def _digest(value: Any) -> bytes:
    if not isinstance(value, np.ndarray):
        return repr(value).encode()
    if value.dtype.kind in "fc":
        value = np.where(np.isnan(value), np.nan, value)
    return blake2b(repr(value.shape).encode() + value.tobytes()).digest()


def _snapshot(value: Any, tolerant: bool) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    return value.copy() if value.size <= _LARGEST_KEPT or (tolerant and value.dtype.kind in "fc") else _digest(value)
