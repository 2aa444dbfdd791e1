from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

from loopwright.analysis.symbol_uses import SymbolUses
from loopwright.dialects import func
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import PassError
from loopwright.ir.remarks import Remark
from loopwright.ir.traits import Traits
from loopwright.passes.manager import PassManager
from loopwright.passes.pipeline import FUNCTION, Pipeline, parse_passes, parse_pipeline
from loopwright.passes.registry import Context, Option, any_pass
from loopwright.transforms.calls.inline import inline_call

MAX_COPIED_OPS = 200_000
"""Functions that each call the next twice would otherwise grow exponentially."""


@any_pass("inline")
def inline(
    root: Op,
    cx: Context,
    *,
    default_pipeline: Annotated[str, Option("The passes that simplify each function.")] = "canonicalize",
    op_pipelines: Annotated[tuple[str, ...], Option("Passes for one kind of op instead, as func.func(cse).")] = (),
    max_iterations: Annotated[int, Option("The most rounds of inlining and simplifying in one function.")] = 4,
    inlining_threshold: Annotated[
        int, Option("The largest callee to inline, as a percentage of the caller's ops; -1 for no limit.")
    ] = -1,
) -> None:
    """Inline calls, callees first, and erase the private functions that are then unused.

    Recursive functions are not inlined, and a function with loops or conditionals is not inlined into an affine op.
    At most 200,000 ops are copied, beyond ten times the size of the input.
    """
    if not root.traits & Traits.SYMBOL_TABLE:
        raise PassError(
            f"'{root.name}' op was scheduled to run under the inliner, but does not define a symbol table", root.loc
        )
    specific = [pipeline for pipeline in map(parse_pipeline, op_pipelines) if pipeline.anchor == FUNCTION]
    inliner = _Inliner(
        root, cx, specific[-1] if specific else parse_passes(default_pipeline, FUNCTION), inlining_threshold
    )
    for component in _callees_first(inliner.callees):
        if len(component) > 1 or component[0] in inliner.callees[component[0]]:
            inliner.recursive.update(component)
        for function in component:
            inliner.process(function, max_iterations)
    uses = SymbolUses(root)
    if uses.unknown_table is None:
        for unused in uses.dead_symbols(lambda op: isinstance(op, func.Func) and not op.is_declaration):
            unused.erase()


def _size(op: Op) -> int:
    return sum(1 for _ in op.walk())


class _Inliner:
    def __init__(self, root: Op, cx: Context, pipeline: Pipeline, threshold: int) -> None:
        self.cx, self.pipeline, self.threshold = cx, pipeline, threshold
        self.symbols = SymbolUses(root)
        self.callees = {function: [callee for _, callee in self._calls(function)] for function in root.find(func.Func)}
        self.recursive: set[func.Func] = set()
        self.allowance = MAX_COPIED_OPS + 10 * _size(root)

    def _calls(self, function: func.Func) -> list[tuple[func.Call, func.Func]]:
        return [(call, callee) for call in function.find(func.Call) if (callee := self.symbols.callee(call))]

    def process(self, function: func.Func, rounds: int) -> None:
        declined: set[func.Call] = set()
        self._simplify(function)
        for _ in range(rounds):
            calls = [(call, callee) for call, callee in self._calls(function) if call not in declined]
            size = _size(function)
            stayed = [call for call, callee in calls if not self._inline(call, callee, size)]
            if len(stayed) == len(calls):
                break
            declined.update(stayed)
            self._simplify(function)

    def _simplify(self, function: func.Func) -> None:
        PassManager(self.cx, verify_each=False).run(self.pipeline, function)
        self.cx.remarks.category = "inline"

    def _inline(self, call: func.Call, callee: func.Func, caller_size: int) -> bool:
        size = _size(callee)
        figures = {"callee": call.callee, "ops": size - 1}
        success = Remark("passed", "inline", "inline", call, "it is small enough and not recursive", figures)
        reason = self._objection(call, callee, size, caller_size) or inline_call(call, callee, may_lower=False)
        if reason:
            self.cx.remarks.missed("inline", call, reason, callee=call.callee)
            return False
        self.allowance -= size
        self.cx.remarks.append(success)
        return True

    def _objection(self, call: func.Call, callee: func.Func, size: int, caller_size: int) -> str | None:
        if callee in self.recursive:
            return "the function is recursive"
        if size > self.allowance:
            return "the limit on copied ops is reached"
        if self.threshold >= 0 and 100 * size // caller_size > self.threshold:
            return f"the function has {size} ops, more than {self.threshold}% of the caller's {caller_size}"
        parent = call.parent_op
        if parent and parent.name.startswith("affine.") and any(op.regions for op in callee.children()):
            return "a function with loops or conditionals is not inlined into an affine op"
        return None


def _callees_first(graph: dict[func.Func, list[func.Func]]) -> Iterator[list[func.Func]]:
    """The strongly connected components, by Tarjan's algorithm with an explicit stack."""
    lowest: dict[func.Func, float] = {}
    open_nodes: list[func.Func] = []
    path: list[tuple[func.Func, int, Iterator[func.Func]]] = []

    def enter(node: func.Func) -> None:
        lowest[node] = len(open_nodes)
        path.append((node, len(open_nodes), iter(graph[node])))
        open_nodes.append(node)

    for start in graph:
        if start not in lowest:
            enter(start)
        while path:
            node, position, callees = path[-1]
            if unvisited := next((callee for callee in callees if callee not in lowest), None):
                enter(unvisited)
                continue
            path.pop()
            lowest[node] = min(lowest[other] for other in (node, *graph[node]))
            if lowest[node] == position:
                component = open_nodes[position:]
                del open_nodes[position:]
                lowest.update(dict.fromkeys(component, float("inf")))
                yield component
