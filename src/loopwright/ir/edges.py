"""The edges of a control flow graph, with the values that they carry."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.ir.core import Block, Region, Value
from loopwright.ir.interfaces import Branch

Edge = tuple[Block, Sequence[Value]]


def edges(branch: Branch) -> list[Edge]:
    return [(block, branch.successor_operands(position)) for position, block in enumerate(branch.successors)]


def incoming_operands(region: Region) -> dict[Block, list[Sequence[Value]]]:
    """What each edge from a `Branch` passes to each block."""
    incoming: dict[Block, list[Sequence[Value]]] = {}
    for block in region.blocks:
        if isinstance(block.last, Branch):
            for successor, operands in edges(block.last):
                incoming.setdefault(successor, []).append(operands)
    return incoming


def only_branches_reach(block: Block) -> bool:
    """Whether all the values of the block's arguments are known, and its list of arguments may change."""
    return bool(block.branches) and all(isinstance(op, Branch) for op in block.branches)
