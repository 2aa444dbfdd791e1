"""The reference semantics: runs a function op by op, and reports undefined behaviour at its source line."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from loopwright.execution.arguments import check_arguments
from loopwright.execution.interpreter import accesses, buffers, control, printing, pure  # noqa: F401 (they register)
from loopwright.execution.interpreter.boundary import from_python, require_no_poison, to_python
from loopwright.execution.interpreter.machine import (
    AssertionFailure,
    Machine,
    UnsupportedOp,
    located_error,
)
from loopwright.execution.interpreter.memory import MemRef, Observer
from loopwright.execution.signatures import find_function, signature_of
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.limits import MAX_INTERPRETER_BYTES

__all__ = ["AssertionFailure", "Machine", "MemRef", "Observer", "UnsupportedOp", "interpret"]


def interpret(
    module: Op,
    function_name: str,
    *args: Any,
    externals: Mapping[str, Callable[..., Any]] | None = None,
    fuel: int | None = None,
    memory_limit: int = MAX_INTERPRETER_BYTES,
    lazy_reads: bool = False,
) -> Any:
    """Run a function on numbers and arrays, which it changes in place. Returns None, a result or a tuple of them.

    The options are those of `Machine`.
    """
    function = find_function(module, function_name)
    signature = signature_of(function)
    machine = Machine(externals, fuel=fuel, memory_limit=memory_limit, lazy_reads=lazy_reads)
    arguments = from_python(machine.memory, check_arguments(signature, args), signature.inputs)
    values = machine.call(function, arguments)
    for value in (*arguments, *values):
        if isinstance(value, MemRef):
            require_no_poison(value)
    try:
        results = tuple(map(to_python, values, signature.results))
    except ExecutionError as error:
        raise located_error(error, function) from None
    return results[0] if len(results) == 1 else results or None
