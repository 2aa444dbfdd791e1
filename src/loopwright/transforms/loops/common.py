"""What the loop transforms share: finding nests, copying bodies, and dissolving loops that run once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from loopwright.analysis.trips import trip_count
from loopwright.dialects import affine, func, scf
from loopwright.dialects.scf.edits import inline_iteration
from loopwright.ir import limits
from loopwright.ir.affine import AffineMap
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, OpT, Value
from loopwright.ir.diagnostics import LimitError
from loopwright.ir.interfaces import Loop
from loopwright.ir.remarks import Remarks
from loopwright.ir.traits import Traits

Counted = affine.For | scf.For
CountedT = TypeVar("CountedT", affine.For, scf.For)


def innermost(root: Op, kind: type[OpT]) -> list[OpT]:
    """The ops of this kind that hold no other."""
    found, holders = [], set()
    for op in root.walk_post():
        if isinstance(op, kind) and op not in holders:
            found.append(op)
        if op in holders or isinstance(op, kind):
            holders.add(op.parent_op)
    return found


def perfect_nest(loop: OpT) -> list[OpT]:
    """The loop, and those of its kind that are each alone in the body of the one before."""
    nest = [loop]
    while True:
        body = nest[-1].regions[0].entry
        if not isinstance(body.first, type(loop)) or body.first.next is not body.last:
            return nest
        nest.append(body.first)


def control_operands(loop: Counted) -> list[Value]:
    """The operands that make up the bounds and the step."""
    return loop.operands[: len(loop.operands) - len(loop.results)]


def require_room(loop: Op, copies: int) -> None:
    """Refuse to make so many copies of a loop's body that the limit would be passed."""
    size = copies * (sum(1 for _ in loop.walk()) - 1)
    if size > limits.MAX_UNROLLED_OPS:
        limit = limits.MAX_UNROLLED_OPS
        raise LimitError(f"copying this loop's body would make {size} ops, and the limit is {limit}", loop.loc)


def copy_ops(build: Builder, ops: Iterable[Op], mapping: dict[Value, Value]) -> None:
    """Insert copies of these ops, which are in the order of their block. `mapping` gains their results."""
    for op in ops:
        if op.regions:
            build.clone(op, mapping)
        else:
            operands = [mapping.get(operand, operand) for operand in op.operands]
            copy = type(op)(operands, [result.type for result in op.results], dict(op.attrs), loc=op.loc)
            build.insert(copy)
            for result in op.results:
                mapping[result] = copy.results[result.index]


def continue_in_copy(loop: CountedT) -> CountedT:
    """Insert a copy after the loop that carries on from its results. The caller divides the iterations."""
    copy: CountedT = Builder.after(loop).clone(loop)
    Builder.after(loop).replace_values(dict(zip(loop.results, copy.results)))
    copy.set_operands([*control_operands(loop), *loop.results])
    return copy


def move_under(guard: affine.If | scf.If, loop: Counted) -> None:
    """Move a loop into a new branch that is taken whenever the loop would run."""
    Builder.before(guard).replace_values(dict(zip(loop.results, guard.results)))
    loop.move_before(guard.then_block.terminator)
    guard.then_block.terminator.set_operands(loop.results)
    if guard.else_block is not None:
        guard.else_block.terminator.set_operands(loop.initial_values)


def promote_loop(loop: Loop, remarks: Remarks) -> bool:
    """`promote`, with a remark."""
    declined = "it is not known to run exactly once, from one start"
    return remarks.attempt("promote", loop, lambda: promote(loop), "it runs once", otherwise=declined)


def promote(loop: Loop) -> bool:
    """Replace a loop by its body if that runs exactly once."""
    if any(trip_count(loop, dimension) != 1 for dimension in range(len(loop.induction_variables))):
        return False
    if isinstance(loop, Counted):
        if len(loop.bounds()[0][0].results) != 1:
            return False
        run_once(loop)
    elif isinstance(loop, scf.Parallel) or (isinstance(loop, scf.Forall) and not loop.results):
        build = Builder.before(loop)
        build.replace(loop, inline_iteration(loop, build))
    else:
        return False
    return True


def run_once(loop: Counted) -> None:
    """Replace a loop with a single lower bound by its first iteration."""
    build, counter = Builder.before(loop), loop.induction_variable
    first = _first_value(loop, build) if counter.users else counter
    build.replace(loop, build.inline(loop.body, [first, *loop.initial_values]))


def _first_value(loop: Counted, build: Builder) -> Value:
    if isinstance(loop, scf.For):
        return loop.lower_bound
    map, operands = loop.lower
    if (start := map.single_constant) is not None:
        scope = next((op for op in loop.ancestors() if op.traits & (Traits.ISOLATED | Traits.UNREGISTERED)), None)
        entry = scope.body.entry if isinstance(scope, func.Func) else None
        return (build.at(entry, entry.first) if entry else build).constant(start)
    return operands[0] if map is AffineMap.identity(1) else affine.Apply.build(build, map, operands).result
