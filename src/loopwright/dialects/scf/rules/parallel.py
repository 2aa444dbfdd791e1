"""Rules for `scf.parallel` and `scf.forall`."""

from __future__ import annotations

from loopwright.dialects.scf import Forall, Parallel
from loopwright.dialects.scf.bodies import as_step, count_trips
from loopwright.dialects.scf.edits import as_value, inline_iteration, set_results
from loopwright.ir.builder import Builder
from loopwright.ir.rules import Outcome, canonical
from loopwright.ir.types import DYNAMIC


@canonical.rule(Forall)
def make_bounds_static(op: Forall, build: Builder) -> bool:
    ranges = [(as_step(lower), as_step(upper), as_step(step)) for lower, upper, step in op.ranges]
    if ranges == op.ranges or any(DYNAMIC in dimension for dimension in ranges):
        return False
    op.set_ranges(ranges)
    return True


@canonical.rule(Forall)
def remove_untouched_outputs(op: Forall, build: Builder) -> bool:
    """A shared tensor that no iteration inserts into is its initial value."""
    updated = {operand for update in op.body.terminator.children() for operand in update.operands[1:2]}
    idle = {result: shared for result, shared in zip(op.results, op.carried) if shared not in updated}
    if not idle:
        return False
    outputs = op.outputs
    build.replace_values({old: outputs[result.index] for result, shared in idle.items() for old in (result, shared)})
    op.outputs = [output for output, result in zip(outputs, op.results) if result not in idle]
    op.body.erase_args(shared.index for shared in idle.values())
    set_results(op, [result for result in op.results if result not in idle])
    return True


@canonical.rule(Parallel, Forall)
def remove_trivial_dimensions(op: Parallel | Forall, build: Builder) -> Outcome:
    """Drop the dimensions that run once, and the whole loop if one never runs."""
    trips = [count_trips(*dimension) for dimension in op.ranges]
    single = {counter: lower for counter, (lower, _, _), n in zip(op.body.args, op.ranges, trips) if n == 1}
    is_mapped = isinstance(op, Forall) and op.mapping is not None and bool(op.mapping.items)
    if 0 in trips and not is_mapped:
        return op.initial_values
    known = {counter: as_value(lower, build) for counter, lower in single.items() if counter.users}
    build.replace_values(known)
    if is_mapped or (len(single) == len(trips) and isinstance(op, Forall) and op.results):
        return bool(known)
    if len(single) == len(trips):
        return inline_iteration(op, build)
    if single:
        op.set_ranges([dimension for dimension, count in zip(op.ranges, trips) if count != 1])
        op.body.erase_args(counter.index for counter in single)
    return bool(single)


@canonical.rule(Parallel)
def merge_nested(op: Parallel, build: Builder) -> bool:
    """A parallel loop that holds only another, with bounds of its own, is one loop with more dimensions."""
    body, inner = op.body, op.body.first
    if not isinstance(inner, Parallel) or inner.next is not body.last or op.results or inner.results:
        return False
    if any(operand.block is body for operand in inner.operands):
        return False
    op.set_ranges([*op.ranges, *inner.ranges])
    build.at(body, inner).inline(inner.body, [body.add_arg(counter.type, counter.loc) for counter in inner.body.args])
    build.erase(inner)
    return True
