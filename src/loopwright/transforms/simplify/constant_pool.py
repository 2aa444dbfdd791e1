"""Keeping one copy of each constant, at the start of the nearest isolated op."""

from __future__ import annotations

from collections.abc import Iterable

from loopwright.ir.core import Block, Op, Value, replace_values
from loopwright.ir.locations import UNKNOWN
from loopwright.ir.traits import Traits


class ConstantPool:
    """As in mlir-opt, a constant that has to move goes before all others, and loses its location."""

    def __init__(self) -> None:
        self.homes: dict[Block, Block] = {}
        self.known: dict[tuple[object, ...], Op] = {}
        self.members: set[Op] = set()

    def add(self, constants: Iterable[Op]) -> None:
        """Hoist each constant, or erase it in favour of an equal one."""
        replacements: dict[Value, Value] = {}
        for op in constants:
            block, result = op.block, op.results[0]
            home = self.homes.get(block) or self._home(block)
            kept = self.known.setdefault((home, op.name, op.attrs.get("value"), result.type), op)
            if kept is not op:
                replacements[result] = kept.results[0]
                kept.loc = UNKNOWN
                op.detach()
                continue
            if block is not home or not (op.prev is None or op.prev in self.members):
                home.insert(op.detach(), home.first)
                op.loc = UNKNOWN
            self.members.add(op)
        replace_values(replacements)

    def _home(self, block: Block) -> Block:
        climbed = [block]
        while block not in self.homes:
            owner = block.parent_op
            assert owner is not None and block.parent is not None
            if owner.parent is None or owner.traits & (Traits.ISOLATED | Traits.UNREGISTERED):
                self.homes[block] = block.parent.entry
            else:
                climbed.append(block := owner.parent)
        self.homes.update(dict.fromkeys(climbed, self.homes[block]))
        return self.homes[block]
