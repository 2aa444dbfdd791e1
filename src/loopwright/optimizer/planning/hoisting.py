"""Packing an operand once, when every iteration of a loop would pack it alike."""

from __future__ import annotations

from loopwright.analysis.polyhedra import project
from loopwright.optimizer.program import Nest, Node, Update, nests_in, updates_in


def hoist_packing(body: list[Node]) -> list[Node]:
    result: list[Node] = []
    for node in body:
        if isinstance(node, Nest):
            node.body = hoist_packing(node.body)
            for fill in [child for child in node.body if isinstance(child, Nest) and _is_invariant(child, node)]:
                node.body.remove(fill)
                _release(fill, node.counter)
                result.append(fill)
        result.append(node)
    return result


def _is_invariant(fill: Nest, loop: Nest) -> bool:
    if not fill.packs:
        return False
    written = {target.array for update in updates_in(loop.body) for target in update.targets}
    inner = [fill.counter, *(nest.counter for nest in nests_in(fill.body))]
    return not any(
        any(loop.counter in expr.variables for expr in (*update.inputs, *update.targets))
        or any(constraint[loop.counter] and constraint.uses(inner) for constraint in update.constraints)
        or any(read.array in written for read in update.reads)
        for update in updates_in([fill])
    )


def _release(nest: Nest, counter: str) -> None:
    for position, node in enumerate(nest.body):
        if isinstance(node, Update):
            nest.body[position] = node.changed(constraints=project(node.constraints, (counter,)))
        else:
            _release(node, counter)
