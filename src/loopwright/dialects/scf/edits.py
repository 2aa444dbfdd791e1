"""Edits of scf ops that both canonicalization and the loop transforms make."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from loopwright.dialects.scf.parallel import Forall, Parallel
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value


def set_results(op: Op, results: Sequence[Value]) -> None:
    """Give `op` exactly these results, which keep their uses."""
    op.results = list(results)
    for index, result in enumerate(op.results):
        result.owner, result.index = op, index


def replace_in(ops: Iterable[Op], mapping: Mapping[Value, Value], build: Builder) -> None:
    """Replace values in the operands of these ops only."""
    for op in ops:
        if any(operand in mapping for operand in op.operands):
            op.set_operands([mapping.get(operand, operand) for operand in op.operands])
            build.changed(op)


def replace_within(scope: Iterable[Op], mapping: Mapping[Value, Value], build: Builder) -> None:
    """Replace values in these ops and in those nested in them."""
    replace_in((op for top in scope for op in top.walk()), mapping, build)


def captured(op: Op) -> list[Value]:
    """The values from outside that the regions of `op` use, in the order of their first use."""
    nested = list(op.walk())[1:]
    blocks = {block for inner in (op, *nested) for region in inner.regions for block in region.blocks}
    return list(dict.fromkeys(value for inner in nested for value in inner.operands if value.block not in blocks))


def inline_reductions(reduce: Op, partial: Sequence[Value], build: Builder) -> list[Value]:
    """Move the regions of an `scf.reduce` here, to combine its operands into the `partial` results."""
    return [
        build.inline(region.entry, [so_far, value])[0]
        for region, so_far, value in zip(reduce.regions, partial, reduce.operands)
    ]


def inline_iteration(loop: Parallel | Forall, build: Builder) -> list[Value]:
    """Move the body of a loop that runs once here. Returns what replaces its results."""
    used = [(counter, lower) for counter, (lower, _, _) in zip(loop.body.args, loop.ranges) if counter.users]
    build.replace_values({counter: as_value(lower, build) for counter, lower in used})
    for op in loop.body.without_terminator():
        build.insert(op)
    return inline_reductions(loop.body.terminator, loop.initial_values, build)


def as_value(entry: Value | int, build: Builder) -> Value:
    """A bound or step as an operand."""
    return build.constant(entry) if isinstance(entry, int) else entry
