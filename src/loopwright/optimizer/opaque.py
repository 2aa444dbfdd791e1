"""A loop that cannot be lifted may still run on several threads, if the oracle finds its iterations independent."""

from __future__ import annotations

from itertools import combinations

from loopwright.analysis.legality import Oracle
from loopwright.analysis.trips import trip_count
from loopwright.dialects import scf
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op
from loopwright.ir.interfaces import Loop
from loopwright.ir.remarks import Remarks
from loopwright.ir.types import I1, INDEX
from loopwright.optimizer.aliasing import are_separate
from loopwright.transforms.conversion.lower_affine import lower_affine

FEWEST_REPEATED = 1024  # iterations, for a loop that other loops repeat


def parallelize_opaque(loop: Op, oracle: Oracle, remarks: Remarks) -> Op:
    """The `scf.parallel` that replaces a counted loop with loops inside it; else the op itself."""
    if not isinstance(loop, Loop) or loop.is_parallel or loop.results or len(loop.find(Loop)) < 2:
        return loop
    trips = trip_count(loop)
    if (
        loop.induction_variables[0].type is not INDEX
        or "unsignedCmp" in loop.attrs
        or (trips is not None and trips < 2)
    ):
        return loop
    if any(
        isinstance(outer, Loop) and (outer.is_parallel or (trips or 0) < FEWEST_REPEATED) for outer in loop.ancestors()
    ):
        return loop
    touches = dict.fromkeys((buffer, writes) for _, buffer, writes in oracle.memory.touches(loop))
    for (first, writes), (second, also) in combinations(touches, 2):
        # The oracle takes different arguments to be separate, which here only `llvm.noalias` may promise.
        if (
            (writes or also)
            and not oracle.memory.may_alias(first, second)
            and not are_separate(first, second, oracle.memory)
        ):
            return loop
    if not (verdict := oracle.parallel(loop)):
        remarks.missed("parallelize", loop, verdict)
        return loop
    remarks.passed("parallelize", loop)
    # Lowering works on what an op holds, so the loop goes into one for the while.
    holder = scf.If.build(Builder.before(loop), Builder.before(loop).constant(1, I1))
    loop.move_before(holder.then_block.terminator)
    lower_affine(holder)
    serial = next(op for op in holder.then_block if isinstance(op, scf.For))
    build = Builder.before(serial)
    parallel = scf.Parallel.build(build, *([bound] for bound in serial.operands))
    build.at(parallel.body, parallel.body.terminator).inline(serial.body, parallel.induction_variables)
    serial.erase()
    Builder.before(holder).inline(holder.then_block)
    holder.erase()
    return parallel
