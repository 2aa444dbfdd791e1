"""Finding the runs of ops that can be lifted, and replacing each by its optimized form."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from loopwright.analysis.indexing import Indexing
from loopwright.analysis.legality import Oracle
from loopwright.analysis.memory import Memory
from loopwright.analysis.polyhedra import OutOfBudget, budget
from loopwright.analysis.verdicts import Unknown
from loopwright.dialects import func, memref, scf
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Op, Value, replace_values
from loopwright.ir.effects import is_pure
from loopwright.ir.interfaces import Access, Loop, View
from loopwright.ir.remarks import Remarks
from loopwright.ir.traits import Traits
from loopwright.ir.types import MemRefType
from loopwright.optimizer import costs
from loopwright.optimizer.aliasing import doubtful_pairs, no_overlap
from loopwright.optimizer.emission.loops import emit
from loopwright.optimizer.expressions import Index, elements_in
from loopwright.optimizer.lifting.accumulators import accumulate_in_place
from loopwright.optimizer.lifting.channels import merge_channels
from loopwright.optimizer.lifting.lifter import ALLOCATIONS, Lifter, Unsupported
from loopwright.optimizer.lifting.piecewise import split_borders, split_residues
from loopwright.optimizer.lifting.sizes import with_likely_sizes
from loopwright.optimizer.lifting.temporaries import expand_arrays, substitute_temporaries
from loopwright.optimizer.machine import Machine
from loopwright.optimizer.opaque import parallelize_opaque
from loopwright.optimizer.planning.context import Context
from loopwright.optimizer.planning.graph import Graph
from loopwright.optimizer.planning.hoisting import hoist_packing
from loopwright.optimizer.planning.planner import plan
from loopwright.optimizer.planning.storage import Unbounded, place_scratch, require_modest
from loopwright.optimizer.planning.threads import assign_threads
from loopwright.optimizer.program import Node, Update, nests_in, paths

REGION_STEPS = 40_000_000  # isl operations for one run of ops: a few seconds' work
LONGEST_RUN = 24  # loop nests


def optimize_loops(function: func.Func, machine: Machine, oracle: Oracle, remarks: Remarks) -> None:
    blocks = list(function.body.blocks)
    while blocks:
        runs = _runs(blocks.pop())
        while runs:
            run = _trimmed(runs.pop(0))
            try:
                if run:
                    _optimize(run, machine, oracle.memory, remarks)
            except Unsupported as failure:
                cut = run.index(failure.top) if failure.top in run else len(run) // 2
                if cut or len(run) > 1:
                    runs[:0] = [run[: cut or 1], run[cut or 1 :]]
                    continue
                remarks.missed("optimize", run[0], failure.reason)
                loop = parallelize_opaque(run[0], oracle, remarks) if machine.threads > 1 else run[0]
                blocks += [block for region in loop.regions for block in region.blocks]


def _runs(block: Block) -> list[list[Op]]:
    runs: list[list[Op]] = [[]]
    nests = 0
    for op in block.without_terminator():
        nests += bool(op.regions)
        if nests > LONGEST_RUN:
            runs.append([])
            nests = 1
        runs[-1].append(op)
    return runs


def _trimmed(run: list[Op]) -> list[Op]:
    """The ops from the first loop to the last, with the loads and stores next to them.

    Pure ops and allocations that need nothing from those are moved before them, and deallocations after them.
    """
    loops = [position for position, op in enumerate(run) if op.regions and op.find(Loop)]
    if not loops:
        return []
    start = loops[0]
    while start and isinstance(run[start - 1], Access) and not run[start - 1].results:
        start -= 1
    kept: dict[Op, None] = {}
    last = run[loops[-1]]
    for op in run[start : loops[-1] + 1]:
        independent = kept and not op.regions and not any(operand.op in kept for operand in op.operands)
        if independent and (is_pure(op) or op.name in ALLOCATIONS):
            op.move_before(next(iter(kept)))
        elif op.name == "memref.dealloc":
            op.move_after(last)
        else:
            kept[op] = None
    return list(kept)


def _optimize(run: list[Op], machine: Machine, memory: Memory, remarks: Remarks) -> None:
    if any(isinstance(op, Loop) and op.is_parallel for op in run[0].ancestors()):
        machine = replace(machine, threads=1)
    decisions = Remarks()  # they count only if the plan is carried out
    decisions.category = remarks.category
    try:
        with budget(REGION_STEPS):
            lifter = Lifter(run, _local_buffers(run))
            kept = list(lifter.outputs.values())
            updates = _normal_form(lifter, machine, decisions)
            scratch = {target.array for update in updates for target in update.targets if target.array.is_scratch}
            cx = Context(machine, plan, sum(map(costs.weight, updates)), decisions)
            body = hoist_packing(cx.plan(Graph(updates, scratch - set(kept), machine.threads))) if updates else []
            _require_progress(run, body)
            assign_threads(body, machine.threads, decisions)
            if any(nest.width > 1 or nest.chunks for nest in nests_in(body)):
                _replace(run, lifter, updates, body, memory, machine, decisions)
            else:
                decisions[:] = [remark for remark in decisions if remark.kind == "missed"]
    except OutOfBudget:
        raise _too_much(run, "is too large to optimize within the budget") from None
    except Unbounded:
        raise _too_much(run, "would need too much scratch memory") from None
    remarks += decisions


def _normal_form(lifter: Lifter, machine: Machine, remarks: Remarks) -> list[Update]:
    kept = list(lifter.outputs.values())
    updates = expand_arrays(with_likely_sizes(lifter.updates), kept, machine.l2)
    updates = accumulate_in_place(substitute_temporaries(updates, kept, remarks), kept)
    updates = [piece for update in updates for piece in split_borders(update, lifter.indexing.value)]
    return [piece for update in merge_channels(updates, lifter.arrays) for piece in split_residues(update)]


def _local_buffers(run: Sequence[Op]) -> list[Value]:
    """The buffers allocated before the run, in its block, that nothing else reads or writes."""
    inside = {inner for op in run for inner in op.walk()}

    def is_confined(buffer: Value) -> bool:
        return all(
            is_confined(user.results[0])
            if isinstance(user, View) and user.source_subscripts()
            else user.name == "memref.dealloc" or (user in inside and _is_affine(user, indexing))
            for user in buffer.users
        )

    indexing = Indexing(lambda value: bool(value.op and value.op in inside))
    roots = (root for op in inside if isinstance(op, Access) for root in Memory().roots(op.buffer))
    candidates = (root for root in set(roots) if isinstance(root, Value) and root.op and root.op.name in ALLOCATIONS)
    return [root for root in candidates if root.block is run[0].block and is_confined(root)]


def _is_affine(user: Op, indexing: Indexing) -> bool:
    return not isinstance(user, Access) or None not in indexing.subscripts(user)[1]


def _require_progress(run: Sequence[Op], body: Sequence[Node]) -> None:
    """A subscript like `i * n + j` is linear in the inner loop alone, which is then better taken by itself."""
    for loops, update in paths(body):
        vague = (index for target in update.targets for index in target.subscripts if not isinstance(index, Index))
        if (
            len(loops) > 1
            and not any(nest.lanes for nest in loops)
            and any(not elements_in([index]) for index in vague)
        ):
            raise _too_much(run, "has subscripts that are not affine")


def _too_much(run: Sequence[Op], why: str) -> Unsupported:
    failure = Unsupported(run[len(run) // 2], why)
    failure.reason = Unknown(run[0], why)
    return failure


def _stack(op: Op) -> Builder:
    """The start of the nearest function or parallel loop: what is allocated there belongs to one thread."""
    block = op.block
    while (
        (owner := block.parent_op) and not owner.traits & Traits.ISOLATED and not getattr(owner, "is_parallel", False)
    ):
        block = owner.block
    entry = block.parent.entry if block.parent else block
    return Builder(entry, entry.first, op.loc)


def _replace(
    run: Sequence[Op],
    lifter: Lifter,
    updates: Sequence[Update],
    body: list[Node],
    memory: Memory,
    machine: Machine,
    remarks: Remarks,
) -> None:
    outputs = lifter.outputs
    scratch = place_scratch(body, list(outputs.values()))
    scratch = [allocation for allocation in scratch if allocation.array not in outputs.values()]
    require_modest(body, scratch, machine.l2)

    # Everything goes into blocks of its own first, so that running out of budget leaves the program as it was.
    stack, optimized = Block(), Block()
    for value, array in outputs.items():
        array.buffer = Builder(stack, None, value.loc).value(memref.Alloca, memref=MemRefType((), value.type))
    build = Builder(optimized, None, run[0].loc)
    try:
        emit(build, build.at(stack), body, scratch, lifter.indexing.parameters)
    except OutOfBudget:
        for op in (*optimized, *stack):
            op.erase()
        raise
    results = [build.value(memref.Load, array.buffer) for array in outputs.values() if array.buffer]

    entry, build = _stack(run[0]), Builder.before(run[0])
    for op in stack:
        entry.insert(op)
    pairs = doubtful_pairs(updates, memory)
    if pairs:
        why = "is optimized for separate arrays, and keeps its original form for calls in which they overlap"
        remarks.analysis("alias", run[0], Unknown(run[0], why, "mark the arguments {llvm.noalias} to drop the test"))
        branch = scf.If.build(build, no_overlap(build, pairs), [value.type for value in outputs], with_else=True)
        inside = {inner for op in run for inner in op.walk()}
        for value, result in zip(outputs, branch.results):
            for user in [user for user in value.users if user not in inside]:
                user.set_operands([result if operand is value else operand for operand in user.operands])
        for region, ops, yielded in zip(branch.regions, (list(optimized), run), (results, list(outputs))):
            for op in ops:
                op.move_before(region.entry.terminator)
            region.entry.terminator.set_operands(yielded)
        return
    for op in optimized:
        build.insert(op)
    replace_values(dict(zip(outputs, results)))
    for op in reversed(run):
        op.erase()
