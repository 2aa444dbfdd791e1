"""From a module to LLVM IR: all the work that the cache saves."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.symbol_uses import SymbolUses
from loopwright.dialects import builtin, func
from loopwright.execution.native import toolchain
from loopwright.execution.native.codegen.python_interface import write_interface
from loopwright.execution.native.codegen.unit import Unit
from loopwright.execution.native.library import Listing
from loopwright.execution.native.program import Import, Program
from loopwright.execution.signatures import find_function, public_functions, signature_of
from loopwright.ir.attributes import StringAttr
from loopwright.ir.core import Op
from loopwright.ir.remarks import Remarks
from loopwright.ir.symbols import SymbolTables
from loopwright.ir.verifier import verify
from loopwright.optimizer.machine import Machine
from loopwright.syntax.parser import parse_module
from loopwright.syntax.printer import to_text


def private_copy(source: str | builtin.Module, name: str) -> builtin.Module:
    if isinstance(source, str):
        return parse_module(source, name)
    verify(source)
    return source.clone()


def optimize(module: builtin.Module, level: int, machine: Machine, fast_math: bool) -> None:
    if level:
        import loopwright.optimizer.levels as levels

        _erase_unreached(module)
        levels.optimize(module, level, machine, fast_math, Remarks())


def _erase_unreached(module: Op) -> None:
    """No code is made for these functions, so optimizing them would be wasted."""
    if any(isinstance(op, func.Func) and not op.is_public and not op.is_declaration for op in module.children()):
        for symbol in SymbolUses(module).dead_symbols():
            symbol.erase()


class Lowered:
    """A module, which this changes, optimized and written as LLVM IR with entry points for Python."""

    def __init__(
        self, module: builtin.Module, level: int, machine: Machine, fast_math: bool, entries: Sequence[str] | None
    ) -> None:
        self.module, self.level, self.machine = module, level, machine
        if entries is not None:
            publish_only(module, entries)
        symbols = SymbolTables()
        self.signatures = [signature_of(function, symbols) for function in public_functions(module)]
        optimize(module, level, machine, fast_math)
        self.unit = Unit(module, machine)
        functions = {function.symbol_name: function for function in public_functions(module)}
        write_interface(self.unit, [functions[signature.name] for signature in self.signatures], self.signatures)

    def _translate(self, form: toolchain.Form) -> bytes:
        return toolchain.translate(self.unit.assembly.text(), self.machine, self.level, form)

    def program(self) -> Program:
        imports = [Import(*external[:4]) for external in self.unit.externals.values()]
        return Program(self._translate("object"), self.signatures, imports, self.unit.failures)

    def listing(self, form: Listing) -> str:
        return to_text(self.module) if form == "mlir" else self._translate(form).decode()


def publish_only(module: Op, names: Sequence[str]) -> None:
    entries = [find_function(module, name) for name in names]
    for function in public_functions(module):
        function.attrs["sym_visibility"] = StringAttr("private")
    for function in entries:
        function.attrs.pop("sym_visibility", None)
