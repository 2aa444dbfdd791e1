"""Merging blocks that differ only in the values they use from outside."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.edges import edges, only_branches_reach
from loopwright.ir.interfaces import Branch
from loopwright.ir.remarks import Remarks
from loopwright.ir.traits import Traits
from loopwright.ir.types import INDEX
from loopwright.transforms.simplify.fingerprint import header

MAX_ARGUMENTS = 16
"""A merge may add arguments to a block only up to this many.

Each new argument is a new difference between the predecessors, so without a bound, merging two chains of n blocks
threads n * n / 2 arguments through them.
"""

Column = tuple[Value, ...]
"""The value that each block of a group has in one operand position."""


def merge_similar_blocks(region: Region, remarks: Remarks) -> bool:
    order = {block: position for position, block in enumerate(region.blocks)}
    entry, candidates = region.entry, region.blocks
    merged_away: set[Block] = set()
    while candidates:
        leaders = []
        for siblings in _groups((block, tuple(block.last.successors)) for block in candidates if block.last):
            # Shapes are taken only now, as merging the previous siblings may have changed these terminators.
            for group in _groups((block, _shape(block)) for block in siblings if block is not entry):
                for leader, *others in _affordable_groups(group, remarks):
                    _merge([leader, *others], remarks)
                    leaders.append(leader)
                    merged_away.update(others)
        # Only the predecessors of a merged block can have become alike.
        predecessors = {branch.block for leader in leaders for branch in leader.branches}
        candidates = sorted(predecessors, key=order.__getitem__)
    region.set_blocks(block for block in region.blocks if block not in merged_away)
    return bool(merged_away)


def _groups(keyed: Iterable[tuple[Block, Hashable]]) -> list[list[Block]]:
    """The blocks that share a key other than None."""
    groups: dict[Hashable, list[Block]] = {}
    for block, key in keyed:
        groups.setdefault(key, []).append(block)
    return [group for key, group in groups.items() if key is not None and len(group) > 1]


def _shape(block: Block) -> Hashable:
    """What blocks must share to be merged; None if this one cannot be."""
    ops = list(block)
    if any(region.blocks for op in ops for region in op.regions):
        return None
    defined = [*block.args, *(result for op in ops for result in op.results)]
    if any(user.parent is not block for value in defined for user in value.users):
        return None
    numbers = {value: number for number, value in enumerate(defined)}
    steps = ((header(op), *(numbers.get(operand, operand.type) for operand in op.operands)) for op in ops)
    return tuple(argument.type for argument in block.args), *steps


def _outside_uses(block: Block) -> list[tuple[Op, int]]:
    return [(op, position) for op in block for position, value in enumerate(op.operands) if value.block is not block]


def _outside_values(block: Block) -> tuple[Value, ...]:
    return tuple(op.operands[position] for op, position in _outside_uses(block))


def _differing_columns(group: list[Block]) -> list[Column]:
    return [column for column in dict.fromkeys(zip(*map(_outside_values, group))) if len(set(column)) > 1]


def _affordable_groups(group: list[Block], remarks: Remarks) -> list[list[Block]]:
    """The whole group if its differences can become arguments, or else its subgroups of identical blocks."""
    columns = _differing_columns(group)
    arguments = len(group[0].args) + len(columns)
    if not columns:
        return [group]
    if arguments > MAX_ARGUMENTS:
        reason = f"the merged block would take {arguments} arguments, more than the limit of {MAX_ARGUMENTS}"
    elif not all(map(only_branches_reach, group)):
        reason = "an unknown terminator jumps here, and cannot be given more operands"
    elif _feeds_affine_op(group[0], columns):
        reason = "an index that differs is used by an affine op, which may not accept a block argument"
    else:
        return [group]
    remarks.missed("merge-blocks", group[0].terminator, reason, blocks=len(group))
    return _groups((block, _outside_values(block)) for block in group)


def _feeds_affine_op(block: Block, columns: list[Column]) -> bool:
    """Block arguments are valid affine symbols only directly inside an affine scope."""
    owner = block.parent_op
    if owner is not None and owner.traits & Traits.AFFINE_SCOPE:
        return False
    return any(column[0].type is INDEX for column in columns) and any(op.name.startswith("affine.") for op in block)


def _merge(group: list[Block], remarks: Remarks) -> None:
    """Keep the first block, and send the predecessors of all to it."""
    leader = group[0]
    columns = _differing_columns(group)
    remarks.passed(
        "merge-blocks", leader.terminator, "they differ only in operands", blocks=len(group), new_arguments=len(columns)
    )
    arguments = {column: leader.add_arg(column[0].type, column[0].loc) for column in columns}
    for (op, position), column in list(zip(_outside_uses(leader), zip(*map(_outside_values, group)))):
        if column in arguments:
            op.set_operand(position, arguments[column])
    extra = {block: [column[position] for column in columns] for position, block in enumerate(group)}
    for branch in dict.fromkeys(branch for block in group for branch in block.branches):
        if isinstance(branch, Branch):
            branch.set_edges([(leader, [*old, *extra[to]]) if to in extra else (to, old) for to, old in edges(branch)])
        else:
            branch.set_successors([leader if block in extra else block for block in branch.successors])
    for block in group[1:]:
        for op in block:
            op.erase()
