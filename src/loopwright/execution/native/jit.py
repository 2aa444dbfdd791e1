"""Compiling MLIR to functions that Python can call. On a hit in the cache, no parser or dialect is even imported."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from loopwright.execution.arguments import ArgumentError
from loopwright.execution.native.cache import cached
from loopwright.execution.native.externals import Externals
from loopwright.execution.native.library import Library
from loopwright.execution.native.program import Program
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.exclusion import LOCK
from loopwright.optimizer.machine import Machine

if TYPE_CHECKING:
    from loopwright.dialects import builtin
    from loopwright.execution.native.lowering import Lowered

MAX_THREADS = 1024


def describe_machine(cpu: str | None, threads: int | None) -> Machine:
    if threads is not None and not (isinstance(threads, int) and 1 <= threads <= MAX_THREADS):
        raise ArgumentError(f"the number of threads must be from 1 to {MAX_THREADS}, not {threads!r}")
    return Machine.named(cpu or "native", threads)


def compile(
    source: str | builtin.Module,
    opt: int = 3,
    threads: int | None = None,
    fast_math: bool = False,
    externals: Externals = None,
    cpu: str | None = None,
    *,
    name: str = "<string>",
    entries: Sequence[str] | None = None,
    cache: bool = True,
) -> Library:
    """Optimize and compile the public functions, or those in `entries`. A module is left as it is.

    `threads` defaults to the cores that the process may use. `name` is what messages call a text.
    """
    if opt not in range(4):
        raise ArgumentError(f"the optimization level must be 0, 1, 2 or 3, not {opt!r}")
    machine, host = describe_machine(cpu, threads), Machine.host(1)
    if machine.triple != host.triple or machine.vector_bytes > host.vector_bytes:
        raise ExecutionError(f"this machine cannot run code for the CPU '{cpu}'")
    if not machine.features:  # tune for the named processor, but use no instruction that this one lacks
        machine = replace(machine, features=",".join(name for name in host.features.split(",") if name.startswith("-")))
    original = source if isinstance(source, str) else source.clone()

    def lower() -> Lowered:
        from loopwright.execution.native import lowering

        return lowering.Lowered(lowering.private_copy(original, name), opt, machine, fast_math, entries)

    def build() -> Program:
        return lower().program()

    with LOCK:
        program = cached((_identity(original), name, opt, machine, fast_math, entries), build) if cache else build()
        return Library(program, machine.threads, externals, lambda form: lower().listing(form))


def _identity(source: str | builtin.Module) -> object:
    """All that the compiled program depends on. Its messages hold locations."""
    if isinstance(source, str):
        return source
    from loopwright.ir.verifier import verify
    from loopwright.syntax.printer import to_text

    verify(source)
    return to_text(source), [op.loc.position for op in source.walk()]
