"""The code between C and a compiled module: exported functions, and calls of externals."""

from __future__ import annotations

from typing import Literal, NamedTuple

from loopwright.dialects import func
from loopwright.execution.native.codegen.c_interface import Parameters, call_c
from loopwright.execution.native.codegen.code import INT, LONG, NULL, POINTER, VOID, Code, Reg, long
from loopwright.execution.native.codegen.emitter import CONTEXT
from loopwright.execution.native.codegen.printing import C_FORMATS, define_with_printf
from loopwright.execution.native.codegen.unit import External, Unit, has_c_interface, identifier, may_fail
from loopwright.execution.native.codegen.values import all_kinds, grouped
from loopwright.execution.native.program import c_can_pass
from loopwright.execution.native.runtime import CONTEXT_BYTES
from loopwright.execution.signatures import public_functions
from loopwright.execution.storage import WORD
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import Diagnostic, ExecutionError
from loopwright.ir.locations import Location
from loopwright.ir.types import I32, FunctionType, MemRefType

C_INTERFACE_PREFIX = "_mlir_ciface_"
_STANDARD_ERROR = 2
Role = Literal["exported", "required", "replaceable"]
"""Who defines a function: the object, the C program, or the object unless the C program does."""


class Prototype(NamedTuple):
    """A C function that the object defines or calls."""

    symbol: str
    name: str
    type: FunctionType
    by_descriptor: bool
    role: Role
    loc: Location


def _prototype(name: str, type: FunctionType, by_descriptor: bool, role: Role, loc: Location) -> Prototype:
    if not c_can_pass(type):
        raise ExecutionError(f"no C function can have the type of @{name}", loc)
    symbol = C_INTERFACE_PREFIX * by_descriptor + identifier(name)
    if symbol == "main" and not _can_start_a_program(type):
        symbol = "main_"
    return Prototype(symbol, name, type, by_descriptor, role, loc)


def _can_start_a_program(type: FunctionType) -> bool:
    return all(first is I32 for first in type.inputs[:1]) and tuple(type.results) in ((), (I32,))


def write_exports(unit: Unit, module: Op, reserved: set[str]) -> list[Prototype]:
    """Gives what the header must declare. No exported symbol may be among those `reserved` for the runtime."""
    functions = public_functions(module)
    for function in functions:
        unit.function(function)
    unit.complete()
    declared = {op.symbol_name for op in module.children()}
    prototypes = [_stub(unit, external, external.name in declared) for external in unit.externals.values()]
    if unit.failures:
        _define_failure(unit)
    taken = reserved | set(unit.assembly.declarations)
    for function in functions:
        for by_descriptor in (False, True)[: 1 + has_c_interface(function)]:
            name, type = function.symbol_name or "", function.function_type
            prototype = _prototype(name, type, by_descriptor, "exported", function.loc)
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


def _stub(unit: Unit, external: External, is_declared: bool) -> Prototype:
    """What the module does not itself declare is a helper of `vector.print`."""
    role: Role = "replaceable" if external.name in C_FORMATS and not is_declared else "required"
    prototype = _prototype(external.name, external.type, external.has_c_interface, role, external.loc)
    code = Code(unit.assembly)
    arguments = [code.fresh(kind) for kind in all_kinds(external.type.inputs)]
    results = call_c(code, prototype.symbol, external.type, arguments, external.has_c_interface)
    code.define(external.stub, code.give_back(results), [CONTEXT, *arguments], "internal")
    if role == "replaceable":
        unit.assembly.declarations[external.name] = ""  # the name stays taken
        define_with_printf(unit.assembly, external.name, external.type)
    return prototype


def _hand_over(unit: Unit, code: Code, context: Reg, allocated: Reg) -> Reg:
    """What the caller may pass to `free`. A lasting allocation was taken off the call's list when it was made."""
    block = code.call(POINTER, "lw.disown", context, allocated)
    return code.select(code.compare("eq", block, NULL), allocated, block) if unit.lasting else block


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
        results += [_hand_over(unit, code, context, parts[0]), *parts[1:]] if isinstance(type, MemRefType) else parts
    if "lw.allocate" in unit.assembly.declarations:
        code.call(VOID, "lw.finish", context)
    if prototype.symbol == "main" and not types:  # whatever it leaves in a register would be the exit status
        code.do(f"ret {INT.constant(0)}")
        code.define("main", INT, parameters.declared)
    else:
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
