"""Running `transform.loop.*` and its relatives, through the transforms that the passes use."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects import scf
from loopwright.dialects.transform import rewrites
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, OpT
from loopwright.ir.diagnostics import PassError
from loopwright.ir.interfaces import Loop
from loopwright.passes.schedule.state import Payloads, Silenceable, State, step, wrong_kind
from loopwright.transforms.calls.outline import outline
from loopwright.transforms.conversion import restructure
from loopwright.transforms.loops import siblings
from loopwright.transforms.loops.coalesce import coalesce
from loopwright.transforms.loops.common import Counted, promote_loop
from loopwright.transforms.loops.peel import peel_first, peel_last
from loopwright.transforms.loops.read_ahead import read_ahead
from loopwright.transforms.loops.unroll import unroll
from loopwright.transforms.loops.unroll_jam import unroll_and_jam
from loopwright.transforms.memory.subsets import hoist_subsets


def _counted(op: Op, target: Op, what: str) -> Counted:
    if not isinstance(target, Counted):
        raise Silenceable(f"{what}, incorrect type of payload", op.loc)
    return target


def _expect(op: Op, target: Op, kind: type[OpT]) -> OpT:
    if not isinstance(target, kind):
        raise Silenceable(f"expected the payload to be {kind.name}", op.loc).note("payload op", target.loc)
    return target


def _single(op: Op, state: State, kind: type[OpT], results: int | None = None) -> OpT:
    targets = state.ops(op.operands[0])
    if len(targets) != 1:
        raise Silenceable("expected a single payload op", op.loc)
    target = _expect(op, targets[0], kind)
    if results is not None and len(op.results) != results:
        message = f"op expects one result, given {len(op.results)}"
        raise Silenceable(message, op.loc).note("payload op", target.loc)
    return target


@step(rewrites.LoopUnroll)
def run_unroll(op: rewrites.LoopUnroll, state: State) -> None:
    for target in state.targets(op):
        if not unroll(_counted(op, target, "failed to unroll"), op.factor, state.cx.remarks):
            raise state.failure(op, "failed to unroll")


@step(rewrites.LoopUnrollAndJam)
def run_unroll_and_jam(op: rewrites.LoopUnrollAndJam, state: State) -> None:
    for target in state.targets(op):
        loop = _counted(op, target, "failed to unroll and jam")
        if not unroll_and_jam(loop, op.factor, state.cx.oracle, state.cx.remarks):
            raise state.failure(op, "failed to unroll and jam")


@step(rewrites.LoopPromoteIfOneIteration)
def run_promote(op: rewrites.LoopPromoteIfOneIteration, state: State) -> None:
    for target in state.targets(op):
        if not isinstance(target, Loop):
            raise wrong_kind(op, target)
        promote_loop(target, state.cx.remarks)


@step(rewrites.LoopPeel)
def run_peel(op: rewrites.LoopPeel, state: State) -> Payloads:
    firsts, seconds = [], []
    for target in state.targets(op):
        loop = _expect(op, target, scf.For)
        rest = (peel_first if op.peel_front else peel_last)(loop, state.cx.remarks)
        if rest is None:
            raise state.failure(op, f"failed to peel the {'first' if op.peel_front else 'last'} iteration")
        firsts.append(rest if op.peel_front else loop)
        seconds.append(loop if op.peel_front else rest)
    return firsts, seconds


@step(rewrites.LoopPipeline)
def run_pipeline(op: rewrites.LoopPipeline, state: State) -> Payloads:
    loops, distance = [], op.read_latency // op.iteration_interval
    for target in state.targets(op):
        steady = read_ahead(_expect(op, target, scf.For), distance, state.cx.oracle, state.cx.remarks)
        if steady is None:
            raise state.failure(op, f"{op.name} failed to apply").note("when applied to this op", target.loc)
        loops.append(steady)
    return [loops]


@step(rewrites.LoopCoalesce)
def run_coalesce(op: rewrites.LoopCoalesce, state: State) -> Payloads:
    for target in state.targets(op):
        if not coalesce(_counted(op, target, "failed to coalesce"), state.cx.remarks):
            raise state.failure(op, "failed to coalesce")
    return [state.ops(op.target)]


@step(rewrites.LoopOutline)
def run_outline(op: rewrites.LoopOutline, state: State) -> Payloads:
    made = []
    for target in state.targets(op):
        if (outlined := outline(target, op.func_name, state.cx.remarks)) is None:
            raise state.failure(op, "failed to outline").note("target op", target.loc)
        made.append(outlined)
    return list(zip(*made))


@step(rewrites.LoopFuseSibling)
def run_fuse_sibling(op: rewrites.LoopFuseSibling, state: State) -> Payloads:
    targets, sources = state.ops(op.target), state.ops(op.source)
    if len(targets) != 1 or len(sources) != 1:
        counts = f"target handle (got {len(targets)}) and exactly one source handle (got {len(sources)})"
        raise PassError(f"requires exactly one {counts}", op.loc)
    (target,), (source,) = targets, sources
    _require_siblings(target, source)
    if not (isinstance(target, siblings.Sibling) and isinstance(source, siblings.Sibling)):
        raise Silenceable("operations cannot be fused", target.loc)
    if not siblings.merge_into(target, source, state.cx.oracle, state.cx.remarks):
        raise state.failure(target, "operations cannot be fused")
    return [[source]]


def _require_siblings(target: Op, source: Op) -> None:
    if target is source:
        raise Silenceable("target and source need to be different loops", source.loc)
    if target.parent is not source.parent:
        raise Silenceable("target and source are not in the same block", source.loc)
    if target.is_before(source):
        if siblings.early_user(target, source):
            raise Silenceable("user of results of target should be properly dominated by source", target.loc)
    elif user := siblings.late_use(target, source):
        what = "operands" if user is target else "values used inside regions"
        raise Silenceable(f"{what} of target should be properly dominated by source", user.loc)


@step(rewrites.ForallToFor)
def run_forall_to_for(op: rewrites.ForallToFor, state: State) -> Payloads:
    loop = _single(op, state, scf.Forall)
    _require_no_outputs(op, loop)
    if len(op.results) != len(loop.ranges):
        counts = f"({len(op.results)}) as payload has induction variables ({len(loop.ranges)})"
        raise Silenceable(f"op expects as many results {counts}", op.loc).note("payload op", loop.loc)
    return [[inner] for inner in restructure.to_sequential(loop, state.cx.remarks) or ()]


@step(rewrites.ForallToParallel)
def run_forall_to_parallel(op: rewrites.ForallToParallel, state: State) -> Payloads:
    loop = _single(op, state, scf.Forall, results=1)
    _require_no_outputs(op, loop)
    if (parallel := restructure.to_parallel(loop, state.cx.remarks)) is None:
        raise state.failure(op, "failed to convert forall into parallel")
    return [[parallel]]


def _require_no_outputs(op: Op, loop: scf.Forall) -> None:
    if loop.results:
        raise Silenceable("unsupported shared outputs (didn't bufferize?)", op.loc)


@step(rewrites.ParallelForToNestedFors)
def run_parallel_to_for(op: rewrites.ParallelForToNestedFors, state: State) -> Payloads:
    nest: Sequence[Op] = restructure.to_sequential(_single(op, state, scf.Parallel, results=1), state.cx.remarks) or ()
    return [nest[:1]]


@step(rewrites.HoistLoopInvariantSubsets)
def run_hoist_subsets(op: rewrites.HoistLoopInvariantSubsets, state: State) -> None:
    for target in state.targets(op):
        hoist_subsets(_expect(op, target, scf.For), state.cx.remarks)


@step(rewrites.TakeAssumedBranch)
def take_branch(op: rewrites.TakeAssumedBranch, state: State) -> None:
    for target in state.targets(op):
        branch, side = _expect(op, target, scf.If), "else" if op.take_else_branch else "then"
        block = branch.else_block if op.take_else_branch else branch.then_block
        if block is None:
            raise PassError(f"requires an scf.if op with a single-block `{side}` region", op.loc)
        state.cx.remarks.passed("assume", branch, f"the schedule says that `{side}` is always taken")
        build = Builder.before(branch)
        build.replace(branch, build.inline(block))
