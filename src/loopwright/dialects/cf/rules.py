"""Canonicalization of branches."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects.cf.ops import Assert, Branch, CondBranch, Switch
from loopwright.ir import interfaces
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.edges import Edge, edges
from loopwright.ir.rules import canonical
from loopwright.ir.types import I1


def _jump(op: Op, build: Builder, edge: Edge) -> bool:
    """Replace a terminator by a plain branch."""
    build.op(Branch, dest=edge[0], dest_operands=edge[1])
    build.erase(op)
    return True


def _only_entry(block: Block) -> Op | None:
    """The terminator that jumps to `block`, if there is just one edge."""
    if len(block.branches) != 1:
        return None
    branch, count = next(iter(block.branches.items()))
    return branch if count == 1 and branch.parent is not block else None


def _only_forwards(block: Block) -> bool:
    """Whether a block is just a plain branch, and the only user of its arguments."""
    branch = block.first
    return isinstance(branch, Branch) and all(user is branch for argument in block.args for user in argument.users)


def _past_empty_blocks(edge: Edge) -> Edge:
    """The edge that skips the blocks which only pass values on; `edge` itself if there are none, or no end of them."""
    block, operands = edge
    skipped: set[Block] = set()
    while _only_forwards(block):
        if block in skipped:
            return edge
        skipped.add(block)
        passed, branch = dict(zip(block.args, operands)), block.terminator
        block, operands = branch.successors[0], [passed.get(operand, operand) for operand in branch.operands]
    return (block, operands) if skipped else edge


def _same_edge(first: Edge, second: Edge) -> bool:
    return first[0] is second[0] and list(first[1]) == list(second[1])


@canonical.rule(Assert)
def assertion_that_holds(op: Assert, build: Builder) -> Sequence[Value] | None:
    return () if op.arg.constant == 1 else None


@canonical.rule(Branch)
def join_with_only_successor(op: Branch, build: Builder) -> bool:
    """Append a block to the only one that leads to it."""
    successor, region = op.dest, op.block.parent
    if _only_entry(successor) is None or any(operand.block is successor for operand in op.operands):
        return False
    assert region is not None
    build.replace_values(dict(zip(successor.args, op.operands)))
    build.erase(op)
    for moved in successor:
        build.insert(moved)
    region.blocks.remove(successor)
    return True


@canonical.rule(CondBranch)
def branch_on_constant(op: CondBranch, build: Builder) -> bool:
    known = op.condition.constant
    return known is not None and _jump(op, build, edges(op)[0 if known else 1])


@canonical.rule(Switch)
def switch_without_cases(op: Switch, build: Builder) -> bool:
    return len(op.successors) == 1 and _jump(op, build, edges(op)[0])


@canonical.rule(Switch)
def drop_cases_equal_to_default(op: Switch, build: Builder) -> bool:
    default, *cases = edges(op)
    return _keep_cases(op, [not _same_edge(case, default) for case in cases])


def _keep_cases(op: Switch, keep: list[bool]) -> bool:
    if all(keep):
        return False
    default, *cases = edges(op)
    op.set_cases(default, [case for case, kept in zip(zip(op.cases, cases), keep) if kept])
    return True


@canonical.rule(Switch)
def switch_on_constant(op: Switch, build: Builder) -> bool:
    known = op.flag.constant
    return known is not None and _jump(op, build, edges(op)[op.position_for(known)])


@canonical.rule(Branch, CondBranch, Switch)
def skip_empty_blocks(op: interfaces.Branch, build: Builder) -> bool:
    old = edges(op)
    new = [_past_empty_blocks(edge) for edge in old]
    if all(before is after for before, after in zip(old, new)):
        return False
    op.set_edges(new)
    return True


@canonical.rule(CondBranch)
def both_edges_to_one_block(op: CondBranch, build: Builder) -> bool:
    """cond_br %c, ^b(%x), ^b(%y) -> br ^b(select %c, %x, %y)"""
    (target, if_true), (other, if_false) = edges(op)
    if target is not other or (if_true != if_false and len(target.branches) > 1):
        return False
    chosen = [x if x is y else build.value("arith.select", op.condition, x, y) for x, y in zip(if_true, if_false)]
    return _jump(op, build, (target, chosen))


@canonical.rule(CondBranch)
def condition_decided_by_predecessor(op: CondBranch, build: Builder) -> bool:
    entry = _only_entry(op.block)
    if not isinstance(entry, CondBranch) or entry.condition is not op.condition:
        return False
    return _jump(op, build, edges(op)[entry.successors.index(op.block)])


@canonical.rule(CondBranch)
def propagate_condition(op: CondBranch, build: Builder) -> bool:
    """In a block that only one edge reaches, the condition is a constant."""
    changed = False
    for target, truth in zip(op.successors, (1, 0)):
        users = [user for user in target if op.condition in user.operands] if _only_entry(target) else []
        if users:
            known, changed = build.constant(truth, I1), True
            for user in users:
                user.set_operands(known if operand is op.condition else operand for operand in user.operands)
                build.changed(user)
    return changed


@canonical.rule(CondBranch)
def avoid_unreachable_successor(op: CondBranch, build: Builder) -> bool:
    for doomed, other in zip(op.successors, reversed(edges(op))):
        if doomed.first is not None and doomed.first.name == "ub.unreachable":
            return _jump(op, build, other)
    return False


@canonical.rule(Switch)
def flag_decided_by_predecessor(op: Switch, build: Builder) -> bool:
    """After a case of a switch on the same flag, its value is known; after the default, what it is not."""
    entry = _only_entry(op.block)
    if not isinstance(entry, Switch) or entry.flag is not op.flag:
        return False
    if position := entry.successors.index(op.block):
        return _jump(op, build, edges(op)[op.position_for(entry.cases[position - 1])])
    excluded = set(entry.cases)
    return _keep_cases(op, [value not in excluded for value in op.cases])
