"""The code for `scf`."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects import scf
from loopwright.execution.native.codegen import loops
from loopwright.execution.native.codegen.code import Join, Reg
from loopwright.execution.native.codegen.emitter import Emitter, Parts, Steps, emits
from loopwright.execution.native.codegen.values import all_kinds, grouped
from loopwright.ir.core import Op, Region


@emits(scf.For)
def counted(e: Emitter, op: scf.For) -> Steps:
    code, bounds, is_signed = e.code, e.each(op.operands[:3]), not op.unsigned_cmp
    width = bounds[0].kind.width
    if bounds[2].known != 1 and (width != 64 or not is_signed):  # or the last step might wrap around
        bounds = [code.resize(bound, max(2 * width, 64), is_signed) for bound in bounds]
    return loops.sequential(e, op, [loops.Range(*bounds)], is_signed)


@emits(scf.Parallel, scf.Forall)
def parallel(e: Emitter, op: scf.Parallel | scf.Forall) -> Steps:
    """Reductions run in order on one thread, which keeps their bits."""
    if not op.results:
        return loops.parallel(e, op)
    types, reductions = [result.type for result in op.results], op.body.terminator.regions

    def body(indices: Parts, carried: Parts) -> Steps:
        terms = yield from e.block(op.body, indices)
        totals: list[Reg] = []
        for region, total, term in zip(reductions, grouped(carried, types), grouped(terms, types)):
            totals += yield from e.block(region.entry, [*total, *term])
        return totals

    return loops.nest(e, op, loops.ranges_of(e, op), e.each(op.initial_values), body)


def alternatives(e: Emitter, op: Op, labels: Sequence[str], regions: Sequence[Region]) -> Steps:
    """Regions of which the branch just written runs one."""
    join = Join(e.code, all_kinds(result.type for result in op.results))
    for label, region in zip(labels, regions):
        e.code.start(label)
        join.jump((yield from e.block(region.entry)) if region.blocks else ())
    return join.start()


def conditional(e: Emitter, op: Op, condition: Reg) -> Steps:
    return alternatives(e, op, e.code.fork(condition), op.regions)


@emits(scf.If)
def branch(e: Emitter, op: scf.If) -> Steps:
    return conditional(e, op, e.one(op.condition))


@emits(scf.IndexSwitch)
def switch(e: Emitter, op: scf.IndexSwitch) -> Steps:
    return alternatives(e, op, e.code.switch(e.one(op.arg), op.cases), op.regions)


@emits(scf.While)
def repeat(e: Emitter, op: scf.While) -> Steps:
    code, initial = e.code, e.each(op.inits)
    header, exit = Join(code, [part.kind for part in initial]), code.new_label()
    header.jump(initial)
    condition, *forwarded = yield from e.block(op.before_block, header.start())
    code.leave_if(code.binary("xor", condition, 1), exit)
    header.jump((yield from e.block(op.after_block, forwarded)))
    code.start(exit)
    return forwarded


@emits(scf.ExecuteRegion)
def execute(e: Emitter, op: scf.ExecuteRegion) -> Steps:
    return e.region(op.region, (), all_kinds(result.type for result in op.results))
