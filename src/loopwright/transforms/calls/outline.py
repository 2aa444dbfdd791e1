"""Moving an op with a region into a function of its own."""

from __future__ import annotations

from itertools import count

from loopwright.dialects import func, scf
from loopwright.dialects.scf.bodies import new_region, types_of
from loopwright.dialects.scf.edits import captured, replace_within
from loopwright.ir.attributes import SymbolRefAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op
from loopwright.ir.remarks import Remarks
from loopwright.ir.traits import Traits
from loopwright.ir.types import FunctionType


def outline(op: Op, name: str, remarks: Remarks) -> tuple[func.Func, func.Call] | None:
    """Replace `op` by a call, inside an `scf.execute_region`. A name that is taken gets a number."""
    home = op.enclosing(func.Func)
    if home is None or len(op.regions) != 1 or op.traits & Traits.TERMINATOR:
        remarks.missed("outline", op, "only an op with one region, inside a function, can be outlined")
        return None
    if any(inner.name == "memref.alloca" for inner in op.walk()) and not op.traits & Traits.ALLOCATION_SCOPE:
        remarks.missed("outline", op, "its stack allocations would end with the new function")
        return None
    taken = {symbol.symbol_name for symbol in home.block}
    name = next(free for number in count(-1) if (free := f"{name}_{number}" if number >= 0 else name) not in taken)
    remarks.passed("outline", op, f"as @{name}")

    build, types = Builder.before(op), types_of(op.results)
    holder = build.insert(scf.ExecuteRegion((), types, {}, [new_region((), op.loc)], (), op.loc))
    build.replace_values(dict(zip(op.results, holder.results)))
    needed = list(dict.fromkeys([*op.operands, *captured(op)]))
    passed = [value for value in needed if value.attribute is None]
    body = new_region(types_of(passed), op.loc, func.Return(op.results, loc=op.loc))
    inside = build.at(body.entry, body.entry.last)
    mapping = dict(zip(passed, body.entry.args))
    for value in needed:
        if value.op is not None and value not in mapping:
            inside.clone(value.op, mapping)
    replace_within([inside.insert(op)], mapping, inside)

    signature = FunctionType(types_of(passed), types)
    function = build.at(home.block, home).op(func.Func, sym_name=name, function_type=signature, body=body)
    end = holder.region.entry.terminator
    call = Builder.before(end).insert(func.Call(passed, types, {"callee": SymbolRefAttr(name)}, loc=op.loc))
    end.set_operands(call.results)
    return function, call
