"""Lowering scf ops to blocks and branches."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects import arith, cf, scf
from loopwright.dialects.scf.bodies import types_of
from loopwright.dialects.scf.branches import yields
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.interfaces import Loop
from loopwright.ir.remarks import Remarks
from loopwright.ir.traits import Traits
from loopwright.ir.types import I64
from loopwright.transforms.conversion.restructure import to_sequential
from loopwright.transforms.loops import counters

_STRUCTURED = (scf.For, scf.While, scf.If, scf.IndexSwitch, scf.ExecuteRegion)


def lower_to_branches(root: Op, remarks: Remarks) -> None:
    """Replace the scf ops in `root` wherever the enclosing region may have several blocks."""
    for op in root.walk_post():
        if isinstance(op, (scf.Forall, scf.Parallel)):
            to_sequential(op, remarks)
    owners = [root]
    while owners:
        owner = owners.pop()
        if owner.traits & Traits.SINGLE_BLOCK or isinstance(owner, Loop):
            for op in owner.children():
                if isinstance(op, _STRUCTURED):
                    remarks.missed("lower", op, f"the {owner.name} around it can hold only one block")
        else:
            for region in owner.regions:
                _flatten(region, remarks)
        owners += [op for op in owner.children() if op.regions]


def _flatten(region: Region, remarks: Remarks) -> None:
    lowered = [op for block in region.blocks for op in block if isinstance(op, _STRUCTURED)]
    for op in lowered:  # now, while each is still in its function
        remarks.passed("lower", op, "its region may hold branches")
        lowered += [inner for inner in op.children() if isinstance(inner, _STRUCTURED)]
    done, pending = [], region.blocks[::-1]
    while pending:
        block = pending.pop()
        done.append(block)
        # From the last op to the first, so that each op of the block is moved only once.
        for op in reversed([op for op in block if isinstance(op, _STRUCTURED)]):
            rest = block.split_before(op.next)
            pending += [rest, *reversed(_lower(op, rest))]
    region.set_blocks(done)


def _lower(op: Op, rest: Block) -> list[Block]:
    """Replace the last op of a block by a branch. Returns the blocks that go between it and `rest`."""
    build = Builder.before(op)
    if isinstance(op, scf.For):
        blocks, results = _lower_for(op, rest, build)
    elif isinstance(op, scf.While):
        blocks, results = _lower_while(op, rest, build)
    else:
        blocks, results = _lower_choice(op, rest, build)
    for region in op.regions:
        region.take()
    build.replace(op, results)
    return blocks


def _jump_from(terminator: Op, target: Block, operands: Sequence[Value]) -> Op:
    jump = Builder.before(terminator).op(cf.Branch, dest=target, dest_operands=operands)
    terminator.erase()
    return jump


def _lower_for(loop: scf.For, rest: Block, build: Builder) -> tuple[list[Block], Sequence[Value]]:
    header, counter = loop.body, loop.induction_variable
    body = header.split_before(header.first)
    following = counters.advance(build.at(body, body.last), loop, counter)
    latch = _jump_from(body.terminator, header, [following, *body.terminator.operands])
    latch.attrs.update({key: value for key, value in loop.attrs.items() if key == "loop_annotation"})
    build.op(cf.Branch, dest=header, dest_operands=[loop.lower_bound, *loop.initial_values])
    test = build.at(header)
    goes_on = counters.is_below(test, loop, counter, loop.upper_bound)
    test.op(cf.CondBranch, condition=goes_on, true_dest=body, false_dest=rest)
    return [header, body], header.args[1:]


def _lower_while(loop: scf.While, rest: Block, build: Builder) -> tuple[list[Block], Sequence[Value]]:
    before, after, test = loop.before_block, loop.after_block, loop.condition_op
    passed, blocks = test.args, [before]
    build.op(cf.Branch, dest=before, dest_operands=loop.operands)
    if after.first is after.last and after.terminator.operands == after.args:  # a do-while needs no second block
        after.terminator.erase()
    else:
        _jump_from(after.terminator, before, after.terminator.operands)
        blocks.append(after)
    Builder.before(test).op(
        cf.CondBranch, condition=test.condition, true_dest=blocks[-1], true_dest_operands=passed, false_dest=rest
    )
    test.erase()
    return blocks, passed


def _lower_choice(op: Op, rest: Block, build: Builder) -> tuple[list[Block], Sequence[Value]]:
    """An op that runs one of its regions and continues with what that yields."""
    regions = [*op.regions[1:], op.regions[0]] if isinstance(op, scf.IndexSwitch) else op.regions
    blocks = [block for region in regions for block in region.blocks]
    join = rest
    if isinstance(op, scf.If) and op.results:
        blocks.append(join := Block())
        build.at(join).op(cf.Branch, dest=rest)
    results = [join.add_arg(type, op.loc) for type in types_of(op.results)]
    for terminator in yields(op):
        _jump_from(terminator, join, terminator.operands)
    if isinstance(op, scf.If):
        build.op(cf.CondBranch, condition=op.condition, true_dest=op.then_block, false_dest=op.else_block or join)
    elif isinstance(op, scf.IndexSwitch):
        switch = build.op(cf.Switch, flag=build.value(arith.IndexCast, op.arg, out=I64))
        switch.set_cases((blocks[-1], ()), [(case, (block, ())) for case, block in zip(op.cases, blocks)])
    else:
        build.op(cf.Branch, dest=blocks[0])
    return blocks, results
