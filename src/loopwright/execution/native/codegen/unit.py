"""Compiling the functions of a module that its entry points can reach."""

from __future__ import annotations

import re
from typing import NamedTuple

from loopwright.dialects import func, memref
from loopwright.execution.native.codegen.code import POINTER, Assembly, Reg, returned_kind
from loopwright.execution.native.codegen.emitter import Emitter
from loopwright.execution.native.codegen.ownership import lasting_allocations, stores_memrefs
from loopwright.execution.native.codegen.stack import needs_heap, scope_of
from loopwright.execution.native.codegen.values import all_kinds, kinds_of
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import Error
from loopwright.ir.locations import UNKNOWN, Location
from loopwright.ir.symbols import SymbolTables
from loopwright.ir.traits import Effects
from loopwright.ir.types import FunctionType, MemRefType
from loopwright.optimizer.machine import Machine

_MAY_FAIL = Effects.ALLOC | Effects.VISIBLE | Effects.OPAQUE
_KEYWORDS = """alignas alignof and asm auto bool break case catch char class compl concept const constexpr continue
default delete do double else enum explicit export extern false float for friend goto if inline int long mutable
namespace new not nullptr operator or private protected public register requires restrict return short signed sizeof
static struct switch template this throw true try typedef typename typeof union unsigned using virtual void volatile
while xor"""


class External(NamedTuple):
    """A function that is defined elsewhere. Its `stub` has our convention, and is written by the boundary."""

    name: str
    type: FunctionType
    has_c_interface: bool
    loc: Location
    stub: str


def identifier(name: str) -> str:
    """A symbol's name as one that C and C++ allow."""
    return re.sub(r"[^A-Za-z0-9_]|^(?=\d)|^$", "_", name) + "_" * (name in _KEYWORDS.split())


def has_c_interface(function: Op) -> bool:
    return "llvm.emit_c_interface" in function.attrs


def may_fail(op: Op) -> bool:
    """Whether an assertion, an allocation or a call in `op` may end the program."""
    return any(inner.effects & _MAY_FAIL for child in op.children() for inner in child.walk())


class Unit:
    def __init__(self, module: Op, machine: Machine, is_standalone: bool = False) -> None:
        self.assembly, self.is_standalone = Assembly(machine), is_standalone
        self.externals: dict[tuple[str, FunctionType], External] = {}
        self.failures: list[tuple[str, Location]] = []  # numbered from 1
        self.globals: dict[Op, Reg] = {}
        self.heap_scopes = {scope_of(op) for op in module.find(memref.Alloca) if needs_heap(op)}
        self.stores_memrefs = stores_memrefs(module)
        self.lasting = lasting_allocations(module) if self.stores_memrefs else set()
        self.symbols = SymbolTables()
        self._functions: dict[func.Func, tuple[str, bool]] = {}
        self._pending: list[func.Func] = []

    def private_name(self, name: str) -> str:
        """A name that reads like `name` and collides with nothing."""
        return f"{identifier(name)}.{next(self.assembly.numbers)}"

    def failure(self, message: str, op: Op) -> int:
        self.failures.append((message, op.loc))
        return len(self.failures)

    def external(self, name: str, type: FunctionType, loc: Location, has_c_interface: bool = False) -> str:
        if (name, type) not in self.externals:
            self.externals[name, type] = External(name, type, has_c_interface, loc, self.private_name(name))
        return self.externals[name, type].stub

    def function(self, function: func.Func) -> tuple[Reg, bool]:
        """The address of a function, which `complete` will write, and whether a call of it may fail."""
        name = function.symbol_name or ""
        if function not in self._functions:
            if function.is_declaration:
                stub = self.external(name, function.function_type, function.loc, has_c_interface(function))
                self._functions[function] = stub, True
            else:
                self._functions[function] = self.private_name(name), may_fail(function)
                self._pending.append(function)
        symbol, fails = self._functions[function]
        return Reg(POINTER, f"@{symbol}"), fails

    def complete(self) -> None:
        while self._pending:
            function = self._pending.pop()
            try:
                self._define(function)
            except Error as error:
                if error.diagnostic.loc is UNKNOWN:
                    error.diagnostic.loc = function.loc
                raise

    def _define(self, function: func.Func) -> None:
        results = all_kinds(function.function_type.results)
        emitter = Emitter(self, returned_kind(results))
        code, parameters = emitter.code, []
        for argument in function.body.entry.args:
            parts = [code.fresh(kind) for kind in kinds_of(argument.type)]
            if isinstance(argument.type, MemRefType):
                emitter.roots[parts[1]] = function.argument_attribute(argument.index, "llvm.noalias") is not None
            parameters += parts
        code.give_back(emitter.run(emitter.region(function.body, parameters, results)))
        declared = [f"ptr noalias {part.name}" if emitter.roots.get(part) else part for part in parameters]
        emitter.define(self._functions[function][0], declared, "noinline" * ("no_inline" in function.attrs))
