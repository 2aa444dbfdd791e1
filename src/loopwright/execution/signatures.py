"""What a caller must know of a function: its types, and which of its arguments it may write."""

from __future__ import annotations

from collections.abc import Iterator

from loopwright.dialects import func
from loopwright.execution.arguments import Signature
from loopwright.ir.core import Op, Value
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.symbols import SymbolTables
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import holds_memrefs, is_memref


def public_functions(module: Op) -> list[func.Func]:
    return [op for op in module.children() if isinstance(op, func.Func) and op.is_public and not op.is_declaration]


def find_function(module: Op, name: str) -> func.Func:
    """The function with this name, which must have a body."""
    defined = [op for op in module.children() if isinstance(op, func.Func) and not op.is_declaration]
    for function in defined:
        if function.symbol_name == name:
            return function
    names = ", ".join(f"@{function.symbol_name}" for function in defined) or "none"
    raise ExecutionError(f"the module defines no function @{name}; it has {names}")


def signature_of(function: func.Func, symbols: SymbolTables | None = None) -> Signature:
    """For many functions of one module, pass the same `symbols`."""
    type, name = function.function_type, function.symbol_name or ""
    if function.is_declaration:
        return Signature(name, type.inputs, type.results)
    symbols = symbols or SymbolTables()
    buffers = [argument for argument in function.body.entry.args if is_memref(argument.type)]
    written = [buffer.index for buffer in buffers if _may_be_written(buffer, symbols)]
    noalias = [buffer.index for buffer in buffers if function.argument_attribute(buffer.index, "llvm.noalias")]
    return Signature(name, type.inputs, type.results, written, noalias)


def _may_be_written(buffer: Value, symbols: SymbolTables) -> bool:
    """Follows the buffer through views, branches and calls. Externals may write, but for the print helpers."""
    pending, seen = [buffer], {buffer}
    while pending:
        value = pending.pop()
        for user in value.users:
            reached = list(_reached(user))
            if isinstance(user, func.Call):
                callee = symbols.lookup(user, user.callee)
                assert isinstance(callee, func.Func)
                if not callee.is_declaration:
                    reached += [arg for arg, given in zip(callee.body.entry.args, user.operands) if given is value]
                elif not user.callee.startswith("printMemref"):
                    return True
            elif _writes(user, value):
                return True
            fresh = [alias for alias in dict.fromkeys(reached) if is_memref(alias.type) and alias not in seen]
            seen.update(fresh)
            pending += fresh
    return False


def _writes(op: Op, buffer: Value) -> bool:
    if op.own_effects() & Effects.OPAQUE:
        return True
    written = [target for effect, target in op.touched() if effect & Effects.WRITE]
    return buffer in written or any(holds_memrefs(target.type) for target in written)


def _reached(op: Op) -> Iterator[Value]:
    """The values that may stand for an operand of `op`."""
    for successor in op.successors:
        yield from successor.args
    holder = op.parent_op if op.traits & Traits.TERMINATOR and not op.successors else op
    if holder is not None and not isinstance(holder, func.Func):
        yield from holder.results
        for region in holder.regions:
            for block in region.blocks[:1]:
                yield from block.args
