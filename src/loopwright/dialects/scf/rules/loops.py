"""Rules for `scf.for` and `scf.while`."""

from __future__ import annotations

from loopwright.dialects import arith
from loopwright.dialects.arith.comparisons import inverted
from loopwright.dialects.scf import For, If, While
from loopwright.dialects.scf.bodies import read_constant
from loopwright.dialects.scf.edits import captured, replace_within, set_results
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.rules import Outcome, canonical
from loopwright.ir.types import I1


@canonical.rule(For)
def remove_trivial_loop(op: For, build: Builder) -> Outcome:
    """A loop that runs never, once, or only to yield values from outside, is no loop."""
    trips, body = op.trip_count, op.body
    if (step := read_constant(op.step, bool(op.unsigned_cmp))) is not None and step <= 0:
        trips = 0  # it has a meaning only if it is empty
    if trips is None:
        return None
    if trips == 0:
        return op.initial_values
    if trips == 1:
        return build.inline(body, [op.lower_bound, *op.initial_values])
    yielded = list(body.terminator.operands)
    return yielded if body.first is body.last and all(value.block is not body for value in yielded) else None


@canonical.rule(While)
def propagate_truth(op: While, build: Builder) -> bool:
    """The condition, passed on to the body, is true there."""
    end = op.condition_op
    known = [inner for value, inner in zip(end.args, op.after_block.args) if value is end.condition and inner.users]
    if known:
        build.replace_values(dict.fromkeys(known, build.constant(1, I1)))
    return bool(known)


@canonical.rule(While)
def decide_repeated_comparison(op: While, build: Builder) -> bool:
    """The comparison that let the body run, or its opposite, need not be made there again."""
    test = op.condition_op.condition.op
    if not isinstance(test, arith.CmpI):
        return False
    outcomes = {test.predicate: 1, inverted(test.predicate): 0}
    passed = dict(zip(op.after_block.args, op.condition_op.args))
    repeats = [
        user
        for user in dict.fromkeys(user for inner in passed for user in inner.users)
        if isinstance(user, arith.CmpI) and user.predicate in outcomes
        if [passed.get(operand, operand) for operand in user.operands] == test.operands
    ]
    for repeat in repeats:
        build.replace(repeat, [build.constant(outcomes[repeat.predicate], I1)])
    return bool(repeats)


@canonical.rule(While)
def align_arguments(op: While, build: Builder) -> bool:
    """If the condition passes on a permutation of its block's arguments, pass them in order."""
    arguments, passed = op.before_block.args, op.condition_op.args
    if passed == arguments or len(passed) != len(arguments) or set(passed) != set(arguments):
        return False
    order = sorted(range(len(passed)), key=lambda position: passed[position].index)
    op.condition_op.args = arguments
    set_results(op, [op.results[position] for position in order])
    body = op.after_block
    old = list(body.args)
    build.replace_values({old[at]: body.add_arg(old[at].type, old[at].loc) for at in order})
    body.erase_args(range(len(old)))
    return True


@canonical.rule(While)
def move_branch_into_body(op: While, build: Builder) -> bool:
    """A branch on the loop's own condition, just before that is tested, can start the body instead."""
    end, body = op.condition_op, op.after_block
    branch = end.prev
    if not isinstance(branch, If) or branch.condition is not end.condition:
        return False
    otherwise = branch.else_block
    if otherwise is not None and otherwise.first is not otherwise.last:
        return False
    from_branch = {inner: value.index for inner, value in zip(body.args, end.args) if value.op is branch}
    if otherwise is not None:
        build.replace_values(dict(zip(branch.results, otherwise.terminator.operands)))
        otherwise.terminator.set_operands(())
    needed = [value for value in captured(branch) if value.block is op.before_block]
    end.args = [*end.args, *needed]
    set_results(op, [*op.results, *(Value(value.type, op, 0) for value in needed)])
    replace_within(list(branch.then_block), {value: body.add_arg(value.type, value.loc) for value in needed}, build)
    yielded = build.at(body, body.first).inline(branch.then_block)
    build.replace_values({inner: yielded[position] for inner, position in from_branch.items()})
    build.erase(branch)
    return True
