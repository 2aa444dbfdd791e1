"""The code between C and a compiled module: exported functions, and calls of externals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from loopwright.dialects import func
from loopwright.execution.codegen.c_interface import Parameters, call_c
from loopwright.execution.codegen.code import INT, LONG, NULL, POINTER, VOID, Code, Reg, long
from loopwright.execution.codegen.emitter import CONTEXT
from loopwright.execution.codegen.unit import External, Unit, has_c_interface, identifier, may_fail
from loopwright.execution.codegen.values import all_kinds, grouped
from loopwright.execution.program import c_can_pass
from loopwright.execution.runtime import CONTEXT_BYTES
from loopwright.execution.storage import WORD
from loopwright.ir.diagnostics import Diagnostic, ExecutionError
from loopwright.ir.locations import Location
from loopwright.ir.types import FunctionType, MemRefType

C_INTERFACE_PREFIX = "_mlir_ciface_"
_STANDARD_ERROR = 2


class Prototype(NamedTuple):
    """A C function that the object defines or calls."""

    symbol: str
    name: str
    type: FunctionType
    by_descriptor: bool
    is_external: bool
    loc: Location


def _prototype(name: str, type: FunctionType, by_descriptor: bool, is_external: bool, loc: Location) -> Prototype:
    if not c_can_pass(type):
        raise ExecutionError(f"no C function can have the type of @{name}", loc)
    return Prototype(C_INTERFACE_PREFIX * by_descriptor + identifier(name), name, type, by_descriptor, is_external, loc)


def write_exports(unit: Unit, functions: Sequence[func.Func], reserved: set[str]) -> list[Prototype]:
    """Gives what the header must declare. No exported symbol may be among those `reserved` for the runtime."""
    for function in functions:
        unit.function(function)
    unit.complete()
    prototypes = [_stub(unit, external) for external in unit.externals.values()]
    if unit.failures:
        _define_failure(unit)
    taken = reserved | set(unit.assembly.declarations)
    for function in functions:
        for by_descriptor in (False, True)[: 1 + has_c_interface(function)]:
            name, type = function.symbol_name or "", function.function_type
            prototype = _prototype(name, type, by_descriptor, False, function.loc)
            if prototype.symbol in taken:
                raise ExecutionError(
                    f"@{name} cannot be exported: the symbol '{prototype.symbol}' is in use", function.loc
                )
            taken.add(prototype.symbol)
            _export(unit, function, prototype)
            prototypes.append(prototype)
    if "lw.parallel" in unit.assembly.declarations or "lw.allocate" in unit.assembly.declarations:
        _register_fork_handler(unit)
    return prototypes


def _stub(unit: Unit, external: External) -> Prototype:
    prototype = _prototype(external.name, external.type, external.has_c_interface, True, external.loc)
    code = Code(unit.assembly)
    arguments = [code.fresh(kind) for kind in all_kinds(external.type.inputs)]
    results = call_c(code, prototype.symbol, external.type, arguments, external.has_c_interface)
    code.define(external.stub, code.give_back(results), [CONTEXT, *arguments], "internal")
    return prototype


def _export(unit: Unit, function: func.Func, prototype: Prototype) -> None:
    code, types = Code(unit.assembly), prototype.type.results
    parameters, context = Parameters(code, prototype.type, prototype.by_descriptor), code.stack_slot(CONTEXT_BYTES)
    for offset in range(0, CONTEXT_BYTES, WORD):
        code.store(long(unit.assembly.machine.threads if offset == WORD else 0), code.advance(context, offset))
    kinds, (callee, _) = all_kinds(types), unit.function(function)
    returned = code.call_own(callee.name, [context, *parameters.arguments], kinds, "noinline")
    if unit.failures and may_fail(function):
        failure = code.load(LONG, context)
        with code.when(code.compare("ne", failure, 0)):
            code.invoke(VOID, "@lw.fail", [failure])
    results: list[Reg] = []
    for type, parts in zip(types, grouped(returned, types)):
        is_listed = isinstance(type, MemRefType) and not unit.stores_memrefs
        results += [code.call(POINTER, "lw.disown", context, parts[0]), *parts[1:]] if is_listed else parts
    if "lw.allocate" in unit.assembly.declarations:
        code.call(VOID, "lw.finish", context)
    code.define(prototype.symbol, parameters.return_results(results), parameters.declared)


def _define_failure(unit: Unit) -> None:
    """C has no exceptions: as in MLIR, a failure prints its message and aborts."""
    code = Code(unit.assembly)
    failure = code.fresh(LONG)
    labels = code.switch(failure, range(2, len(unit.failures) + 1))
    for label, (message, loc) in zip(labels, unit.failures):
        code.start(label)
        text = unit.assembly.string(f"{Diagnostic('error', message, loc)}\n")
        code.call(LONG, "write", INT.constant(_STANDARD_ERROR), text, code.call(LONG, "strlen", text))
        code.call(VOID, "abort")
        code.do("unreachable")
    code.define("lw.fail", VOID, [failure], "internal", "cold noinline")


def _register_fork_handler(unit: Unit) -> None:
    code = Code(unit.assembly)
    unit.assembly.declarations["lw.after_fork"] = "declare void @lw.after_fork()"
    code.call(INT, "pthread_atfork", NULL, NULL, Reg(POINTER, "@lw.after_fork"))
    code.define("lw.start", code.give_back(()), (), "internal")
    entry = "{i32, ptr, ptr}"
    unit.assembly.definitions.append(
        f"@llvm.global_ctors = appending global [1 x {entry}] [{entry} {{i32 65535, ptr @lw.start, ptr null}}]"
    )
