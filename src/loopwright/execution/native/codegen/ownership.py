"""Which allocations a call must not free when it ends, because memory that outlives it may hold them."""

from __future__ import annotations

from loopwright.analysis.memory import Memory
from loopwright.dialects import func, memref
from loopwright.ir.core import Op
from loopwright.ir.types import holds_memrefs, is_memref


def stores_memrefs(module: Op) -> bool:
    return any(holds_memrefs(value.type) for op in module.walk() for value in op.operands)


def lasting_allocations(module: Op) -> set[Op]:
    """Those that may be stored, if a global or the caller has a place for a memref."""
    functions = module.find(func.Func)
    outer_types = [variable.type for variable in module.find(memref.Global)]
    boundaries = [function.function_type for function in functions if function.is_public]
    if not any(map(holds_memrefs, [*outer_types, *(t for type in boundaries for t in (*type.inputs, *type.results))])):
        return set()
    calls = (op for op in module.walk() if isinstance(op, (func.Call, func.CallIndirect)))
    returns_to_callers = any(is_memref(result.type) for call in calls for result in call.results)
    memory = Memory()
    return {
        op
        for function in functions
        for op in function.walk()
        if isinstance(op, (memref.Alloc, memref.Realloc))
        if memory.escapes(op.results[0]) or (returns_to_callers and any(map(is_memref, function.function_type.results)))
    }
