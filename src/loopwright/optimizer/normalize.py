"""Simple rewrites that come before the loops are lifted, and the clean-up after."""

from __future__ import annotations

from itertools import islice

from loopwright.analysis.memory import Memory
from loopwright.dialects import func
from loopwright.ir.attributes import DialectAttr
from loopwright.ir.core import Op
from loopwright.ir.effects import is_dead, is_pure
from loopwright.ir.interfaces import Loop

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
                from loopwright.transforms.inline import inline_call

                inlined |= inline_call(call, callee) is None
        if not inlined:
            return


def hoist_invariants(function: Op) -> None:
    for loop in function.walk_post():
        if isinstance(loop, Loop):
            for op in loop.body.without_terminator():
                if not op.regions and is_pure(op) and not any(v.block is loop.body for v in op.operands):
                    op.move_before(loop)


def remove_dead_code(function: Op) -> None:
    for op in reversed(list(function.walk())):
        if op.name == "memref.alloc" and all(user.name == "memref.dealloc" for user in op.results[0].users):
            for user in list(op.results[0].users):
                user.erase()
        if op.parent and not op.regions and is_dead(op):
            op.erase()
