"""Common subexpression elimination."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from loopwright.ir.core import Block, Op, Region, replace_values
from loopwright.ir.dominance import dominator_tree
from loopwright.ir.effects import is_dead
from loopwright.ir.locations import UNKNOWN
from loopwright.ir.traits import Effects, Traits
from loopwright.transforms.simplify.fingerprint import fingerprint

_CLOBBERS = Effects.WRITE | Effects.FREE | Effects.OPAQUE
_REPEATABLE = Effects.READ | Effects.MAY_TRAP

Known = dict[Hashable, Op]
Task = Iterator["Task"]
"""A generator that yields the tasks to finish before it goes on: recursion, without Python's stack."""


def eliminate_common(root: Op) -> int:
    """Replace each op inside `root` by an equal one that dominates it, and erase unused ops. Returns how many went."""
    eliminator = _Eliminator()
    tasks = [eliminator.visit_regions(root, {})]
    while tasks:
        if task := next(tasks[-1], None):
            tasks.append(task)
        else:
            tasks.pop()
    return eliminator.erased


class _Eliminator:
    def __init__(self) -> None:
        self.erased = 0
        self.inner_effects: dict[Region | None, int] = {}  # gathered on the way, so that each op is looked at once

    def visit_regions(self, op: Op, known: Known) -> Task:
        if op.traits & (Traits.ISOLATED | Traits.UNREGISTERED):
            known = {}
        for region in op.regions:
            if region.blocks:
                yield self._visit_block(region.entry, dominator_tree(region) if region.blocks[1:] else {}, known)

    def _visit_block(self, block: Block, tree: dict[Block, list[Block]], known: Known) -> Task:
        """`known` holds the ops that dominate the block, and is as it was when the task ends."""
        outer_count = len(known)
        reads: Known = {}  # since the last write in this block
        for op in block:
            effects = op.own_effects()
            if op.regions:
                yield self.visit_regions(op, known)
                for region in op.regions if effects & Effects.NESTED else ():
                    effects |= self.inner_effects.get(region, 0)
                effects &= ~Effects.NESTED
            self.inner_effects[block.parent] = self.inner_effects.get(block.parent, 0) | effects
            if effects & _CLOBBERS:
                reads.clear()
            elif is_dead(op):
                self._erase(op)
            elif op.results and not effects & ~_REPEATABLE and not op.traits & Traits.TERMINATOR:
                self._share(op, (reads if effects & Effects.READ else known).setdefault(fingerprint(op), op))
        for dominated in tree.get(block, ()):
            yield self._visit_block(dominated, tree, known)
        while len(known) > outer_count:
            known.popitem()

    def _share(self, op: Op, first: Op) -> None:
        if first is not op:
            replace_values(dict(zip(op.results, first.results)))
            if first.loc is UNKNOWN:
                first.loc = op.loc
            self._erase(op)

    def _erase(self, op: Op) -> None:
        op.erase()
        self.erased += 1
