"""Simple rewrites that come before the loops are lifted, and the clean-up after."""

from __future__ import annotations

from itertools import islice

from loopwright.analysis.legality import Oracle
from loopwright.analysis.memory import Memory
from loopwright.dialects import func
from loopwright.ir.attributes import DialectAttr
from loopwright.ir.core import Op
from loopwright.ir.effects import is_dead
from loopwright.ir.interfaces import Access, Loop
from loopwright.ir.remarks import Remarks
from loopwright.optimizer.aliasing import are_separate
from loopwright.transforms.loops.hoist import hoist_invariants, inside_out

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


def hoist_pure_ops(function: Op, oracle: Oracle) -> None:
    """Move out of each loop its invariant pure ops, and reuse an index that was loaded just before the loop."""
    for loop in inside_out(function, lambda op: isinstance(op, Loop), Remarks()):
        assert isinstance(loop, Loop)
        twins = True
        while twins:  # the oracle takes arguments to be separate, so nothing that touches memory may move
            hoist_invariants(loop, oracle, Remarks(), policy=lambda op: "it touches memory")
            twins = False
            for load in loop.body:
                if twin := _loaded_before(load, loop, oracle.memory):
                    load.results[0].replace_uses(twin.results[0])
                    twins = True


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
