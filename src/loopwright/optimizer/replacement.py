"""Putting the code of a plan in the place of the ops that it was made from."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.memory import Memory
from loopwright.analysis.polyhedra import OutOfBudget
from loopwright.analysis.verdicts import Unknown
from loopwright.dialects import arith, memref, scf
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Op, Value, replace_values
from loopwright.ir.remarks import Remarks
from loopwright.ir.types import MemRefType
from loopwright.optimizer.aliasing import doubtful_pairs, no_overlap
from loopwright.optimizer.emission.loops import emit
from loopwright.optimizer.lifting.lifter import Lifter
from loopwright.optimizer.program import Plan, Unbounded, updates_in


def replace_run(run: Sequence[Op], lifter: Lifter, plan: Plan, memory: Memory, remarks: Remarks) -> None:
    """Where the plan may not be valid, the run stays as the other branch of a test. On failure nothing changes."""
    pairs = doubtful_pairs(list(updates_in(plan.body)), memory)
    prelude, code = Block(), Block()
    build = Builder(code, None, run[0].loc)
    cells = {value: build.value(memref.Alloc, memref=MemRefType((), value.type)) for value in lifter.outputs}
    for value, array in lifter.outputs.items():
        array.buffer = cells[value]
    plan.scratch = [allocation for allocation in plan.scratch if allocation.array.is_scratch]
    try:
        test = emit(build.at(prelude), build, plan, lifter.indexing.parameters, lifter.buffers)
    except (OutOfBudget, Unbounded):
        for op in (*code, *prelude):
            op.erase()
        raise
    results = {value: build.value(memref.Load, cell) for value, cell in cells.items()}
    for cell in cells.values():
        build.op(memref.Dealloc, memref=cell)

    build = Builder.before(run[0])
    for op in prelude:
        build.insert(op)
    if pairs:
        why = "is optimized for separate arrays, and keeps its original form for calls in which they overlap"
        remarks.analysis("alias", run[0], Unknown(run[0], why, "mark the arguments {llvm.noalias} to drop the test"))
        test = build.value(arith.AndI, test, no_overlap(build, pairs)) if test else no_overlap(build, pairs)
    if any(access.array.hazards for update in updates_in(plan.body) for access in update.accesses):
        why = "keeps its original form for calls in which its subscripts do not fit the rows or sizes of its arrays"
        remarks.analysis("bounds", run[0], Unknown(run[0], why, "static shapes of full rank need no such test"))
    if test:
        _branch(build, test, list(code), run, results)
        return
    for op in code:
        build.insert(op)
    replace_values(results)
    for op in reversed(run):
        op.erase()


def _branch(build: Builder, test: Value, new: Sequence[Op], old: Sequence[Op], results: dict[Value, Value]) -> None:
    branch = scf.If.build(build, test, [value.type for value in results], with_else=True)
    inside = {inner for op in old for inner in op.walk()}
    for value, merged in zip(results, branch.results):
        for user in [user for user in value.users if user not in inside]:
            user.set_operands([merged if operand is value else operand for operand in user.operands])
    for region, ops, yielded in zip(branch.regions, (new, old), (results.values(), results)):
        for op in ops:
            op.move_before(region.entry.terminator)
        region.entry.terminator.set_operands(yielded)
