"""Finding the runs of ops that can be lifted, and replacing each by its optimized form."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from loopwright.analysis.indexing import Indexing
from loopwright.analysis.legality import Oracle
from loopwright.analysis.memory import Memory
from loopwright.analysis.polyhedra import OutOfBudget, budget
from loopwright.analysis.verdicts import Unknown
from loopwright.dialects import func
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.effects import is_pure
from loopwright.ir.interfaces import Access, Loop, View
from loopwright.ir.remarks import Remarks
from loopwright.optimizer import costs
from loopwright.optimizer.expressions import Index, elements_in
from loopwright.optimizer.lifting.accumulators import accumulate_in_place, with_partial_results
from loopwright.optimizer.lifting.channels import merge_channels
from loopwright.optimizer.lifting.flat import split_flat_arrays
from loopwright.optimizer.lifting.lifter import ALLOCATIONS, Lifter, Unsupported
from loopwright.optimizer.lifting.pairs import in_pairs
from loopwright.optimizer.lifting.piecewise import split_borders, split_residues
from loopwright.optimizer.lifting.quotients import split_quotients
from loopwright.optimizer.lifting.sizes import with_likely_sizes
from loopwright.optimizer.lifting.speculation import select_stores, speculate_loads, with_subscripts_in_bounds
from loopwright.optimizer.lifting.temporaries import expand_arrays, substitute_temporaries
from loopwright.optimizer.lifting.untiling import tile_counters, untile
from loopwright.optimizer.lifting.wide import split_wide_integers
from loopwright.optimizer.machine import Machine
from loopwright.optimizer.opaque import parallelize_opaque
from loopwright.optimizer.planning.planner import make_plan
from loopwright.optimizer.program import SCRATCH_FLOOR, SCRATCH_SHARE, Node, Unbounded, Update, paths
from loopwright.optimizer.replacement import replace_run
from loopwright.transforms.loops import hoist

REGION_STEPS = 40_000_000  # isl operations for one run of ops: a few seconds' work
TALLEST = 24  # levels of regions in one op
LONGEST_RUN = 24  # loop nests


def optimize_loops(function: func.Func, machine: Machine, oracle: Oracle, remarks: Remarks) -> None:
    heights = hoist.heights(function)
    blocks = list(function.body.blocks)
    while blocks:
        block = blocks.pop()
        for op in (op for op in block if heights.get(op, 0) >= TALLEST):
            blocks += [inner for region in op.regions for inner in region.blocks]
        runs = _runs(block, heights)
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


def _runs(block: Block, heights: Mapping[Op, int]) -> list[list[Op]]:
    """A block's ops in runs of a bounded length. One that holds too many levels of regions is in none."""
    runs: list[list[Op]] = [[]]
    nests = 0
    for op in block.without_terminator():
        if heights.get(op, 0) >= TALLEST:
            runs.append([])
            continue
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
    if shared := any(isinstance(op, Loop) and op.is_parallel for op in run[0].ancestors()):
        machine = replace(machine, threads=1)
    decisions = Remarks()  # they count only if the plan is carried out
    decisions.category = remarks.category
    try:
        with budget(REGION_STEPS):
            lifter = Lifter(run, _local_buffers(run))
            kept = list(lifter.outputs.values())
            updates = _as_written(lifter, shared)
            own = sum(size for array, size in costs.footprints(updates).items() if array.shape)
            updates = _normal_form(updates, lifter, machine, decisions)
            if updates and tile_counters(costs.heaviest(updates)):
                raise _too_much(run, "is tiled already, in a way that cannot be undone")
            chosen = make_plan(updates, kept, max(SCRATCH_SHARE * own, SCRATCH_FLOOR), machine, decisions)
            _require_progress(run, chosen.body)
            if chosen.gains:
                replace_run(run, lifter, chosen, memory, decisions)
            else:
                decisions[:] = [remark for remark in decisions if remark.kind == "missed"]
    except (OutOfBudget, Unbounded) as error:
        raise _too_much(run, str(error) or "is too large to optimize within the budget") from None
    remarks += decisions


def _as_written(lifter: Lifter, shared: bool) -> list[Update]:
    """The updates, still on the program's own arrays.

    `shared` is whether other threads run the same loops, and might notice a store that changes nothing.
    """
    updates = split_flat_arrays(split_quotients(lifter.updates), lifter.indexing)
    updates = updates if shared else [select_stores(update, lifter.size) for update in updates]
    return with_likely_sizes([with_subscripts_in_bounds(speculate_loads(update, lifter.size)) for update in updates])


def _normal_form(updates: list[Update], lifter: Lifter, machine: Machine, remarks: Remarks) -> list[Update]:
    kept = list(lifter.outputs.values())
    updates = expand_arrays(updates, kept, machine.l2)
    updates = with_partial_results(accumulate_in_place(untile(substitute_temporaries(updates, kept, remarks)), kept))
    updates = [piece for update in updates for piece in split_borders(update, lifter.indexing.value)]
    updates = split_wide_integers(updates, kept) if machine.has_wide_lanes else updates
    updates = in_pairs(updates) if machine.multiplies_pairs else updates
    updates = merge_channels(updates, lifter.arrays)
    outer = {dim for update in updates for dim in update.dims[:-1]}
    return [piece for update in updates for piece in split_residues(update, outer)]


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
