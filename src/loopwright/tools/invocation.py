"""The function that `run`, `bench` and `explain --time` call, and its arguments."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from loopwright.execution import inputs
from loopwright.execution.arguments import ArgumentError, Signature, check_arguments
from loopwright.execution.signatures import find_function, public_functions, signature_of
from loopwright.ir.types import DYNAMIC, ComplexType, FloatType, MemRefType, Type
from loopwright.syntax.parser import parse_module
from loopwright.tools.process import UsageError, read_input

if TYPE_CHECKING:
    from loopwright.execution.native.library import Function

_MOST_NAMED = 12


class Invocation:
    """The function that the command line names."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.text, self.name = read_input(options.file)
        self.module = parse_module(self.text, self.name)
        self.signature: Signature = signature_of(find_function(self.module, self._entry()))

    def _entry(self) -> str:
        if self.options.entry:
            return str(self.options.entry).removeprefix("@")
        names = [function.symbol_name or "" for function in public_functions(self.module)]
        if "main" in names or len(names) == 1:
            return "main" if "main" in names else names[0]
        listed = ", ".join(f"@{name}" for name in names[:_MOST_NAMED]) + ", ..." * (len(names) > _MOST_NAMED)
        found = f"public functions {listed}" if names else "no public function"
        raise UsageError(f"{self.name} has {found}: choose one with --entry")

    def compile(self, level: int) -> Function:
        from loopwright.execution.native import jit

        options, entry = self.options, self.signature.name
        settings = options.threads, options.fast_math, options.link, options.cpu
        return jit.compile(self.text, level, *settings, name=self.name, entries=[entry])[entry]

    def arguments(self) -> list[Any]:
        """Fresh values, the same each time."""
        signature, words = self.signature, self.options.arguments
        if len(words) > len(signature.inputs):
            raise UsageError(f"@{signature.name} takes {len(signature.inputs)} arguments, but got {len(words)}")
        given = {k: _parse(word, signature, k) for k, word in enumerate(words) if word != "_"}
        extent = _given_extent(signature, given) if self.options.size is None else self.options.size
        values = [
            given[k] if k in given else inputs.draw(type, extent, np.random.default_rng([self.options.seed, k]))
            for k, type in enumerate(signature.inputs)
        ]
        return check_arguments(signature, values)

    def outputs(self, arguments: Sequence[Any], returned: Any) -> dict[str, Any]:
        """The results of a call, then the arguments that it may have written, by name."""
        results = [returned] if len(self.signature.results) == 1 else returned or ()
        written = {f"arg{position}": arguments[position] for position in self.signature.written}
        return {f"result{position}": result for position, result in enumerate(results)} | written


def _given_extent(signature: Signature, given: dict[int, Any]) -> int:
    """The first dynamic size of an array that the user gave, so that drawn ones match it."""
    for position, value in given.items():
        type = signature.inputs[position]
        if isinstance(type, MemRefType) and DYNAMIC in type.shape and np.ndim(value) == type.rank:
            return int(value.shape[type.shape.index(DYNAMIC)])
    return inputs.default_extent(signature)


def _parse(word: str, signature: Signature, position: int) -> Any:
    type = signature.inputs[position]
    try:
        return _load(word, type) if word.endswith(".npy") else _number(word, type)
    except (ValueError, EOFError):
        expected = "a NumPy file" if word.endswith(".npy") else "a number of that type or a .npy file"
        raise ArgumentError(f"{signature.describe(position)}: '{word}' is not {expected}") from None


def _load(path: str, type: Type) -> Any:
    array = np.load(path)
    if isinstance(type, MemRefType):
        return inputs.laid_out(array, type)
    return array if array.ndim else array.item()


def _number(word: str, type: Type) -> Any:
    if isinstance(type, (FloatType, ComplexType)):
        return float(word) if isinstance(type, FloatType) else complex(word)
    return word == "true" if word in ("true", "false") else int(word, 0)
