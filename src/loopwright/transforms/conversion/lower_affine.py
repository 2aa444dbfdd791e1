"""Replacing the affine dialect by `arith`, `memref`, `scf` and `vector` ops."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects import affine, memref, scf
from loopwright.dialects.affine.expansion import (
    expand_condition,
    expand_delinearize,
    expand_extreme,
    expand_linearize,
    expand_map,
)
from loopwright.dialects.arith.reductions import REDUCTIONS, neutral_element
from loopwright.ir.attributes import Attribute
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.registry import lookup
from loopwright.ir.rules import RuleSet
from loopwright.ir.types import Type

_lowering = RuleSet()

_ACCESSES = {
    "affine.load": "memref.load",
    "affine.store": "memref.store",
    "affine.vector_load": "vector.load",
    "affine.vector_store": "vector.store",
}


def lower_affine(root: Op) -> None:
    """Lower every affine op nested in `root`. Raises PassError for a division by a constant that is not positive."""
    for op in root.walk_post()[:-1]:
        for rule in _lowering.for_kind(type(op)):
            build = Builder.before(op)
            values = rule(op, build)
            assert isinstance(values, Sequence)
            build.replace(op, values)


def _move_body(source: Region, target: Region) -> Op:
    """Give `target` the block of `source`, ending in an `scf.yield` of the same operands."""
    for block in target.blocks:
        block.terminator.erase()
    target.set_blocks(source.take().blocks)
    old = target.entry.terminator
    new = Builder.before(old).insert(scf.Yield(old.operands, loc=old.loc))
    old.erase()
    return new


@_lowering.rule(affine.Apply)
def _lower_apply(op: affine.Apply, build: Builder) -> Sequence[Value]:
    return expand_map(build, op.bound)


@_lowering.rule(affine.Extreme)
def _lower_extreme(op: affine.Extreme, build: Builder) -> Sequence[Value]:
    return [expand_extreme(build, op.bound, op.is_max)]


@_lowering.rule(affine.DelinearizeIndex)
def _lower_delinearize(op: affine.DelinearizeIndex, build: Builder) -> Sequence[Value]:
    return expand_delinearize(build, op)


@_lowering.rule(affine.LinearizeIndex)
def _lower_linearize(op: affine.LinearizeIndex, build: Builder) -> Sequence[Value]:
    return [expand_linearize(build, op)]


@_lowering.rule(affine.For)
def _lower_for(op: affine.For, build: Builder) -> Sequence[Value]:
    lower, upper = expand_extreme(build, op.lower, is_max=True), expand_extreme(build, op.upper, is_max=False)
    loop = scf.For.build(build, lower, upper, build.constant(op.step), op.inits)
    _move_body(op.region, loop.region)
    return loop.results


@_lowering.rule(affine.If)
def _lower_if(op: affine.If, build: Builder) -> Sequence[Value]:
    condition = expand_condition(build, op.condition, op.operands)
    branch = scf.If.build(build, condition, [result.type for result in op.results])
    for source, target in zip(op.regions, branch.regions):
        if source.blocks:
            _move_body(source, target)
    return branch.results


@_lowering.rule(affine.Parallel)
def _lower_parallel(op: affine.Parallel, build: Builder) -> Sequence[Value]:
    lowers, uppers = [], []
    for dimension in range(len(op.steps)):
        lower, upper, _ = op.bounds(dimension)
        lowers.append(expand_extreme(build, lower, is_max=True))
        uppers.append(expand_extreme(build, upper, is_max=False))
    steps = [build.constant(step) for step in op.steps]
    reductions = [(kind, result.type) for kind, result in zip(op.reductions, op.results)]
    inits = [build.constant(neutral_element(kind, type), type) for kind, type in reductions]
    if not steps:  # scf.parallel needs a dimension
        lowers, uppers, steps = ([build.constant(number)] for number in (0, 1, 1))
        op.body.add_arg(steps[0].type, op.loc)
    loop = scf.Parallel.build(build, lowers, uppers, steps, inits)
    end = _move_body(op.region, loop.region)
    regions = [_reduction_region(build, kind, type) for kind, type in reductions]
    Builder.before(end).op(scf.Reduce, values=end.operands, reductions=regions)
    end.erase()
    return loop.results


def _reduction_region(build: Builder, kind: str, type: Type) -> Region:
    block = Block([type, type], [build.loc] * 2)
    inside, combiner = build.at(block), REDUCTIONS[kind]
    inside.op(scf.ReduceReturn, value=inside.value(combiner, *block.args) if combiner else block.args[1])
    return Region([block])


@_lowering.rule(affine.AffineAccess)
def _lower_access(op: affine.AffineAccess, build: Builder) -> Sequence[Value]:
    kind = lookup(_ACCESSES[op.name])
    assert kind is not None
    operands = [*op.operands[: 1 if op.results else 2], *expand_map(build, op.subscripts())]
    return build.insert(kind(operands, [result.type for result in op.results], loc=op.loc)).results


@_lowering.rule(affine.Prefetch)
def _lower_prefetch(op: affine.Prefetch, build: Builder) -> Sequence[Value]:
    attrs: dict[str, Attribute] = {key: value for key, value in op.attrs.items() if key != "map"}
    return build.insert(
        memref.Prefetch([op.memref, *expand_map(build, op.subscripts())], (), attrs, loc=op.loc)
    ).results


@_lowering.rule(affine.DmaStart, affine.DmaWait)
def _lower_transfer(op: affine.DmaStart | affine.DmaWait, build: Builder) -> Sequence[Value]:
    *ends, tag = ([buffer, *expand_map(build, subscripts)] for buffer, subscripts in op.places)
    if isinstance(op, affine.DmaWait):
        return build.insert(memref.DmaWait([*tag, op.num_elements], loc=op.loc)).results
    return build.insert(memref.DmaStart([*ends[0], *ends[1], op.num_elements, *tag, *op.striding], loc=op.loc)).results
