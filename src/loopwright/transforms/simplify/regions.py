"""Simplifying control flow graphs: unreachable blocks, and values that only feed each other."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from loopwright.ir.core import Block, Op, Region, Value, replace_values
from loopwright.ir.edges import edges, incoming_operands, only_branches_reach
from loopwright.ir.effects import is_removable
from loopwright.ir.interfaces import Branch
from loopwright.ir.remarks import Remarks
from loopwright.transforms.simplify.block_merging import merge_similar_blocks


def simplify_regions(root: Op, merge_remarks: Remarks | None = None) -> bool:
    """Simplify every region of several blocks. With `merge_remarks`, also merge blocks and say so there."""
    changed = False
    for region in [region for op in root.walk() if op.regions for region in op.regions if len(region.blocks) > 1]:
        changed |= erase_unreachable_blocks(region)
        changed |= erase_dead_values(region)
        if merge_remarks is not None:
            changed |= merge_similar_blocks(region, merge_remarks)
            changed |= drop_redundant_arguments(region)
    return changed


def erase_unreachable_blocks(region: Region) -> bool:
    if len(region.blocks) < 2:
        return False
    reached, pending = {region.entry}, [region.entry]
    while pending:
        last = pending.pop().last
        for successor in last.successors if last else ():
            if successor not in reached:
                reached.add(successor)
                pending.append(successor)
    unreachable = [block for block in region.blocks if block not in reached]
    for block in unreachable:
        for op in block:
            op.erase()
    region.set_blocks(block for block in region.blocks if block in reached)
    return bool(unreachable)


def erase_dead_values(region: Region) -> bool:
    """Erase the ops and block arguments that no effect depends on, even if they use each other in a cycle."""
    ops = [op for block in region.blocks for op in block]
    removable = {op for op in ops if is_removable(op)}
    incoming = incoming_operands(region)
    live: set[Value] = set()
    pending = [value for op in ops if op not in removable for value in _needed_by(op)]
    fixed = [block for block in region.blocks if not only_branches_reach(block)]
    pending += [argument for block in fixed for argument in block.args]
    while pending:
        value = pending.pop()
        if value in live:
            continue
        live.add(value)
        owner = value.owner
        if isinstance(owner, Block):
            pending += [operands[value.index] for operands in incoming.get(owner, ())]
        elif owner in removable:
            removable.remove(owner)
            pending += _needed_by(owner)
    dead = {block: unused for block in region.blocks if (unused := {a.index for a in block.args if a not in live})}
    erase_arguments(dead)
    for op in removable:
        op.erase()
    return bool(dead or removable)


def _needed_by(op: Op) -> Iterable[Value]:
    """The operands of an op and of those inside it, less what a branch merely passes on."""
    if isinstance(op, Branch):
        return op.operands[: len(op.operands) - sum(len(operands) for _, operands in edges(op))]
    return [operand for inner in op.walk() for operand in inner.operands] if op.regions else op.operands


def erase_arguments(positions: Mapping[Block, set[int]]) -> None:
    """Erase unused block arguments, and what each branch passes for them."""
    for branch in dict.fromkeys(branch for block in positions for branch in block.branches):
        assert isinstance(branch, Branch)
        branch.set_edges([(block, _without(passed, positions.get(block, ()))) for block, passed in edges(branch)])
    for block, dropped in positions.items():
        block.erase_args(dropped)


def _without(values: Sequence[Value], positions: Container[int]) -> list[Value]:
    return [value for position, value in enumerate(values) if position not in positions]


def drop_redundant_arguments(region: Region) -> bool:
    """Replace each block argument that gets the same value on every edge by that value."""
    replacements: dict[Value, Value] = {}
    positions: dict[Block, set[int]] = {}
    for block, passed in incoming_operands(region).items():
        for argument, column in zip(block.args if only_branches_reach(block) else (), zip(*passed)):
            values = set(_resolved(column, replacements)) - {argument}
            if len(values) == 1:
                replacements[argument] = values.pop()
                positions.setdefault(block, set()).add(argument.index)
    erase_arguments(positions)
    replace_values(dict(zip(replacements, _resolved(list(replacements), replacements))))
    return bool(replacements)


def _resolved(values: Iterable[Value], replacements: dict[Value, Value]) -> Iterator[Value]:
    """Follow chains of replacements to their ends, shortening them on the way."""
    for value in values:
        while value in replacements:
            following = replacements[value]
            replacements[value] = replacements.get(following, following)
            value = following
        yield value
