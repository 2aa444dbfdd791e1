"""The code for `affine`. Its loads and stores share the rules of `memref` and `vector`."""

from __future__ import annotations

from functools import reduce

from loopwright.dialects import affine
from loopwright.dialects.arith import neutral_element
from loopwright.execution.native.codegen import loops
from loopwright.execution.native.codegen.code import TRUE, Reg, long
from loopwright.execution.native.codegen.emitter import Emitter, Parts, Steps, emits
from loopwright.execution.native.codegen.indexing import apply_map, combine, evaluate, extreme
from loopwright.execution.native.codegen.ops import memref, transfers  # noqa: F401
from loopwright.execution.native.codegen.ops.scf import conditional
from loopwright.execution.native.codegen.scalars import number
from loopwright.execution.native.codegen.values import row_major
from loopwright.ir.affine import FLOORDIV, MOD, AffineMap


@emits(affine.Apply)
def apply(e: Emitter, op: affine.Apply) -> Reg:
    return evaluate(e, op.bound)[0]


@emits(affine.Min, affine.Max)
def extremum(e: Emitter, op: affine.Min | affine.Max) -> Reg:
    return extreme(e, "smin" if isinstance(op, affine.Min) else "smax", op.bound)


@emits(affine.For)
def counted(e: Emitter, op: affine.For) -> Steps:
    return loops.sequential(e, op, loops.ranges_of(e, op))


@emits(affine.If)
def branch(e: Emitter, op: affine.If) -> Steps:
    code, set = e.code, op.condition
    values = apply_map(code, AffineMap(set.dims, set.symbols, set.constraints), e.each(op.operands))
    tests = (
        code.compare("eq" if is_equality else "sge", value, 0) for value, is_equality in zip(values, set.equalities)
    )
    return conditional(e, op, reduce(lambda a, b: code.binary("and", a, b), tests, TRUE))


@emits(affine.Parallel)
def parallel(e: Emitter, op: affine.Parallel) -> Steps:
    """Reductions run in order on one thread, which keeps their bits."""
    if not op.results:
        return loops.parallel(e, op)
    reductions = [(kind, result.type) for kind, result in zip(op.reductions, op.results)]

    def body(indices: Parts, totals: Parts) -> Steps:
        terms = yield from e.block(op.body, indices)
        return [memref.reduce_by_kind(e.code, *how, *pair) for how, pair in zip(reductions, zip(totals, terms))]

    initial = [number(neutral_element(kind, type.scalar), type) for kind, type in reductions]
    return loops.nest(e, op, loops.ranges_of(e, op), initial, body)


@emits(affine.Prefetch)
def prefetch(e: Emitter, op: affine.Prefetch) -> None:
    memref.prefetch_at(e, op, evaluate(e, op.subscripts()))


@emits(affine.DmaStart)
def start_dma(e: Emitter, op: affine.DmaStart) -> None:
    memref.transfer(e, op, [(buffer, evaluate(e, subscripts)) for buffer, subscripts in (op.source, op.destination)])


@emits(affine.DelinearizeIndex)
def delinearize(e: Emitter, op: affine.DelinearizeIndex) -> Parts:
    """The outermost subscript takes whatever the others leave."""
    code, rest, subscripts = e.code, e.one(op.operands[0]), []
    for size in e.indices(op.basis)[::-1][: len(op.results) - 1]:
        subscripts.append(combine(code, MOD, rest, size))
        rest = combine(code, FLOORDIV, rest, size)
    return [rest, *reversed(subscripts)]


@emits(affine.LinearizeIndex)
def linearize(e: Emitter, op: affine.LinearizeIndex) -> Reg:
    code, subscripts = e.code, e.each(op.multi_index)
    sizes = [long(1), *e.indices(op.basis)][-len(subscripts) :]
    return reduce(code.add, map(code.multiply, subscripts, row_major(code, sizes)), long(0))
