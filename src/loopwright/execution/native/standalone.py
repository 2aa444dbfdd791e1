"""Compiling a module for a C or C++ program, which then needs no Python."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from loopwright.dialects import builtin
from loopwright.execution.native import runtime, toolchain
from loopwright.execution.native.codegen.exports import write_exports
from loopwright.execution.native.codegen.header import header_text
from loopwright.execution.native.codegen.unit import Unit
from loopwright.execution.native.lowering import optimize, private_copy, publish_only
from loopwright.execution.signatures import public_functions
from loopwright.ir.diagnostics import ExecutionError
from loopwright.optimizer.machine import Machine


class Built(NamedTuple):
    code: bytes
    header: str


def build(
    source: str | builtin.Module,
    machine: Machine,
    opt: int = 3,
    fast_math: bool = False,
    form: toolchain.Form = "object",
    name: str = "<string>",
    entries: Sequence[str] = (),
) -> Built:
    """The public functions, or else `entries`, as an object file, LLVM IR or assembly, with the runtime they use."""
    module = private_copy(source, name)
    if entries:
        publish_only(module, entries)
    if not public_functions(module):
        raise ExecutionError(f"{name} has no public function to export: choose one with --entry")
    optimize(module, opt, machine, fast_math)
    unit, support = Unit(module, machine, is_standalone=True), runtime.source(machine.triple)
    reserved = set(re.findall(r"^declare .*?@(\w+)", support, re.MULTILINE))
    prototypes = write_exports(unit, module, reserved)
    return Built(toolchain.translate(unit.assembly.text(), machine, opt, form, support), header_text(prototypes))
