"""Simple rewrites that come before the loops are lifted, and the clean-up after."""

from __future__ import annotations

from itertools import islice

from loopwright.analysis.memory import Memory
from loopwright.dialects import func
from loopwright.ir.attributes import DialectAttr
from loopwright.ir.core import Op
from loopwright.ir.effects import is_dead, is_pure
from loopwright.ir.interfaces import Access, Loop
from loopwright.optimizer.aliasing import are_separate

FARTHEST_TWIN = 32  # ops
DEEPEST_INLINING = 4
LARGEST_INLINED = 300  # ops
FAST_MATH_FLAGS = ("reassoc", "nsz", "arcp", "contract")
_FLAG_ORDER = ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn")


def allow_fast_math(module: Op) -> None:
    """Allow fused multiply-adds, regrouping and reciprocals. NaNs and infinities keep their meaning."""
    for op in module.walk():
        flags = op.attrs.get("fastmath")
        if isinstance(flags, DialectAttr) and flags.body != "fast" and op.name.startswith("arith."):
            wanted = {*FAST_MATH_FLAGS, *(flags.body or "").split(",")}
            kept = [flag for flag in _FLAG_ORDER if flag in wanted]
            op.attrs["fastmath"] = DialectAttr(flags.name, "fast" if len(kept) == len(_FLAG_ORDER) else ",".join(kept))


def inline_into_loops(module: Op) -> None:
    """Inline the small functions that loops call, and those that they call in turn."""
    memory = Memory()
    for _ in range(DEEPEST_INLINING):
        calls = [call for call in module.find(func.Call) if call.enclosing(Loop)]
        inlined = False
        for call in calls:
            callee = memory.callee(call)
            if callee is None or callee.is_declaration or len(callee.body.blocks) > 1 or callee.contains(call):
                continue
            if len(list(islice(callee.walk(), LARGEST_INLINED + 1))) <= LARGEST_INLINED:
                from loopwright.transforms.calls.inline import inline_call

                inlined |= inline_call(call, callee) is None
        if not inlined:
            return


def hoist_invariants(function: Op, memory: Memory) -> None:
    """Move out of each loop its invariant pure ops, and reuse an index that was loaded just before the loop."""
    for loop in function.walk_post():
        for op in loop.body.without_terminator() if isinstance(loop, Loop) else ():
            if op.regions or any(operand.block is op.block for operand in op.operands):
                continue
            if is_pure(op):
                op.move_before(loop)
            elif twin := _loaded_before(op, loop, memory):
                op.results[0].replace_uses(twin.results[0])


def _loaded_before(load: Op, loop: Op, memory: Memory) -> Op | None:
    if (
        not isinstance(load, Access)
        or not load.results
        or not any("index_cast" in u.name for u in load.results[0].users)
    ):
        return None
    earlier: Op | None = loop
    passed: list[Op] = []
    while earlier is not None and len(passed) < FARTHEST_TWIN:
        if (type(earlier), earlier.operands, earlier.attrs) == (type(load), load.operands, load.attrs):
            written = (buffer for op in passed for _, buffer, writes in memory.touches(op) if writes)
            return earlier if all(are_separate(load.buffer, buffer, memory) for buffer in written) else None
        passed.append(earlier)
        earlier = earlier.prev
    return None


def remove_dead_code(function: Op) -> None:
    for op in reversed(list(function.walk())):
        if op.name == "memref.alloc" and all(user.name == "memref.dealloc" for user in op.results[0].users):
            for user in list(op.results[0].users):
                user.erase()
        if op.parent and not op.regions and is_dead(op):
            op.erase()
