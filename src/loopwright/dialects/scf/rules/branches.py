"""Rules for `scf.if`, `scf.index_switch` and `scf.execute_region`."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects import arith, cf
from loopwright.dialects.arith.integers import negated
from loopwright.dialects.scf import ExecuteRegion, If, IndexSwitch, Yield
from loopwright.dialects.scf.branches import yields
from loopwright.dialects.scf.edits import replace_in, replace_within, set_results
from loopwright.ir.builder import Builder, ensure_terminator
from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.rules import Outcome, canonical
from loopwright.ir.types import I1

_FEW_USERS = 32
_POISON_SEARCH = 16  # ops followed back from a condition
_POISONING = (arith.ShLI, arith.ShRSI, arith.ShRUI, arith.FPToSI, arith.FPToUI)


def _is_empty(block: Block | None) -> bool:
    return block is None or block.first is block.last


def _yielded(block: Block | None) -> list[Value]:
    return block.terminator.operands if block else []


@canonical.rule(If)
def combine_neighbours(op: If, build: Builder) -> bool:
    """if c {A} else {B}; if c {C} else {D} -> if c {A; C} else {B; D}, and likewise for opposite conditions"""
    first = op.prev
    if not isinstance(first, If):
        return False
    followers: dict[Op, Sequence[Region]] = {}  # all at once, as each would cost as much as the results so far
    following: Op | None = op
    while following is not None and (regions := _matching_regions(first, following)):
        followers[following], following = regions, following.next
    if not followers:
        return False
    for side, region in enumerate(first.regions):
        _append_blocks(first, region, [(other, regions[side]) for other, regions in followers.items()], build)
    set_results(first, [result for owner in (first, *followers) for result in owner.results])
    for follower in followers:
        follower.results = []
        build.erase(follower)
    build.changed(first)
    return True


def _matching_regions(first: If, other: Op) -> Sequence[Region]:
    """The regions of `other` that run with the `then` and the `else` of `first`, if that is known."""
    if not isinstance(other, If):
        return ()
    if first.condition is other.condition:
        return other.regions
    are_opposite = negated(other.condition) is first.condition or negated(first.condition) is other.condition
    return other.regions[::-1] if are_opposite else ()


def _append_blocks(op: If, region: Region, tails: Sequence[tuple[Op, Region]], build: Builder) -> None:
    """Continue a region of `op` with those of later ops, which see what the earlier ones yield."""
    tails = [(owner, tail) for owner, tail in tails if tail.blocks]
    if not tails:
        return
    ensure_terminator(region, Yield, op.loc)
    end = region.entry.terminator
    yielded = dict(zip(op.results, end.operands))
    for owner, tail in tails:
        replace_within(list(tail.entry), yielded, build)
        yielded.update(zip(owner.results, build.at(region.entry, end).inline(tail.entry)))
    end.set_operands(yielded.values())


@canonical.rule(If)
def combine_nested(op: If, build: Builder) -> Outcome:
    """if a { if b {A} } -> if a and b {A}"""
    inner = op.then_block.first
    if not isinstance(inner, If) or inner.next is not op.then_block.last:
        return None
    if not _is_empty(op.else_block) or not _is_empty(inner.else_block) or _may_be_poison(inner.condition):
        return None
    pairs = list(zip(_yielded(op.then_block), _yielded(op.else_block)))
    if any(then.op is inner and _yielded(inner.else_block)[then.index] is not other for then, other in pairs):
        return None
    both = build.value(arith.AndI, op.condition, inner.condition)
    for result, (then, other) in zip(op.results, pairs):
        if then.op is not inner:
            build.replace_values({result: build.value(arith.Select, op.condition, then, other)})
    build.replace(inner, build.at(op.then_block, inner).inline(inner.then_block))
    op.condition = both
    return True


def _may_be_poison(condition: Value) -> bool:
    """Whether a condition plainly comes from an op that can give poison, so that its guard must stay."""
    sources = [condition.op] if condition.op else []
    for op in sources:
        if isinstance(op, _POISONING) or op.name == "ub.poison" or arith.overflow_flags(op):
            return True
        if len(sources) < _POISON_SEARCH:
            sources += [operand.op for operand in op.operands if operand.op]
    return False


@canonical.rule(If)
def propagate_condition(op: If, build: Builder) -> bool:
    """The condition is true in one branch and false in the other."""
    condition, changed = op.condition, False
    if condition.constant is not None or len(condition.users) == 1:
        return False
    for truth, block in (1, op.then_block), (0, op.else_block):
        if block is not None and (users := _users_in(block, condition)):
            replace_in(users, {condition: build.constant(truth, I1)}, build)
            changed = True
    return changed


def _users_in(block: Block, value: Value) -> list[Op]:
    if len(value.users) <= _FEW_USERS:
        return [user for user in value.users if block.ancestor_of(user)]
    return [inner for op in block for inner in op.walk() if inner in value.users]


@canonical.rule(If)
def select_outer_values(op: If, build: Builder) -> bool:
    """A result that is one of two values from outside is an `arith.select`."""
    chosen = {
        result: then if then is other else build.value(arith.Select, op.condition, then, other)
        for result, then, other in zip(op.results, _yielded(op.then_block), _yielded(op.else_block))
        if result.users and then.block is not op.then_block and other.block is not op.else_block
    }
    build.replace_values(chosen)
    return bool(chosen)


@canonical.rule(If)
def remove_empty_else(op: If, build: Builder) -> bool:
    if op.results or op.else_block is None or not _is_empty(op.else_block):
        return False
    build.erase(op.else_block.terminator)
    op.else_region.set_blocks(())
    return True


@canonical.rule(If)
def take_constant_branch(op: If, build: Builder) -> Outcome:
    if op.condition.constant is None:
        return None
    taken = op.then_block if op.condition.constant else op.else_block
    return build.inline(taken) if taken else []


@canonical.rule(IndexSwitch)
def take_constant_case(op: IndexSwitch, build: Builder) -> Outcome:
    return None if op.arg.constant is None else build.inline(op.region_for(op.arg.constant).entry)


@canonical.rule(ExecuteRegion)
def inline_region(op: ExecuteRegion, build: Builder) -> Outcome:
    """Dissolve a region of one block anywhere, and one of many where the parent may have many."""
    if op.no_inline:
        return None
    if len(op.region.blocks) == 1 and yields(op):
        return build.inline(op.region.entry)
    home, parent = op.block.parent, op.parent_op
    if home is None or parent is None or parent.name not in ("func.func", ExecuteRegion.name):
        return None
    block, rest = op.block, op.block.split_before(op.next)
    for end in yields(op):
        build.at(end.block, end).op(cf.Branch, dest=rest, dest_operands=end.operands)
        build.erase(end)
    build.at(block).op(cf.Branch, dest=op.region.entry)
    after = home.blocks.index(block) + 1
    home.set_blocks([*home.blocks[:after], *op.region.take().blocks, rest, *home.blocks[after:]])
    return [rest.add_arg(result.type, op.loc) for result in op.results]
