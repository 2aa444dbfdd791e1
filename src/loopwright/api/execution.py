"""Running modules. Imports wait for the call, so that a cached `compile` loads no parser."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from loopwright.api.sources import Program, read_text, with_advice
from loopwright.ir.diagnostics import ParseError
from loopwright.ir.exclusion import LOCK, exclusive
from loopwright.ir.limits import MAX_INTERPRETER_BYTES
from loopwright.passes.plugins import load_installed_plugins

if TYPE_CHECKING:
    from loopwright.execution.checking.verdict import Verdict
    from loopwright.execution.native.library import Library


@exclusive
def compile(
    source: Program,
    opt: int = 3,
    threads: int | None = None,
    fast_math: bool = False,
    externals: Mapping[str, Any] | None = None,
    cpu: str | None = None,
) -> Library:
    """Optimize MLIR text, a file's `Path` or a module, and turn it into machine code. The module is not changed.

    Each public function becomes an attribute of the result, and takes NumPy arrays in place. `threads` defaults to
    every usable core. `externals` gives the functions that the module only declares.
    """
    from loopwright.execution.native import jit

    load_installed_plugins()
    settings = opt, threads, fast_math, externals, cpu
    if isinstance(source, os.PathLike):
        return jit.compile(read_text(source), *settings, name=os.fspath(source))
    if isinstance(source, str):
        try:
            return jit.compile(source, *settings)
        except ParseError as error:
            raise with_advice(error, source).with_traceback(None) from None
    from loopwright.api.module import as_op

    return jit.compile(as_op(source), *settings)


def interpret(
    source: Program,
    function: str,
    *arguments: Any,
    externals: Mapping[str, Callable[..., Any]] | None = None,
    fuel: int | None = None,
    memory_limit: int = MAX_INTERPRETER_BYTES,
) -> Any:
    """Call a function in the reference interpreter, which raises `UndefinedBehavior` at the offending line.

    It raises `LimitError` after `fuel` ops, or if the program holds more than `memory_limit` bytes.
    """
    with LOCK:
        from loopwright.api.module import as_op
        from loopwright.execution import interpreter

    module = as_op(source)
    return interpreter.interpret(
        module, function, *arguments, externals=externals, fuel=fuel, memory_limit=memory_limit
    )


def check(
    before: Program,
    after: Program,
    *,
    entry: str | None = None,
    seed: int = 0,
    trials: int | None = None,
    fast_math: bool = False,
) -> Verdict:
    """Run the public functions of two programs, or only `entry`, on the same seeded inputs.

    The verdict is true if they agreed, and its text says on how many inputs, or where they first differ.
    """
    with LOCK:
        from loopwright.api.module import as_op
        from loopwright.execution import checking

    count = checking.TRIALS if trials is None else trials
    return checking.check(as_op(before), as_op(after), entry=entry, seed=seed, trials=count, fast_math=fast_math)
