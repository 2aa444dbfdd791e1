"""Merging two scf loops of one block that have the same iterations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from loopwright.analysis.legality import Oracle
from loopwright.analysis.verdicts import Unknown, Verdict, describe
from loopwright.dialects import scf
from loopwright.dialects.scf.bodies import as_step
from loopwright.dialects.scf.edits import set_results
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.remarks import Remarks

if TYPE_CHECKING:
    from loopwright.analysis.model import Model

Sibling = scf.For | scf.Parallel | scf.Forall


def have_same_iterations(first: Op, second: Op) -> bool:
    return isinstance(first, Sibling) and type(first) is type(second) and _iterations(first) == _iterations(second)


def _iterations(loop: Op) -> object:
    assert isinstance(loop, Sibling)
    ranges = [tuple(loop.operands[:3])] if isinstance(loop, scf.For) else loop.ranges
    kind = (
        loop.attrs.get("unsignedCmp"),
        loop.attrs.get("mapping"),
        loop.induction_variables[0].type if ranges else None,
    )
    return kind, [[as_step(entry) for entry in dimension] for dimension in ranges]


def between(first: Op, second: Op) -> list[Op]:
    found, op = [], first.next
    while op is not None and op is not second:
        found.append(op)
        op = op.next
    return found


def early_user(moved: Op, anchor: Op) -> Op | None:
    """An op that would use a result of `moved` too early, if that were merged into the later `anchor`."""
    users = (user for result in moved.results for user in result.users)
    return next((user for user in users if (top := moved.block.ancestor_of(user)) and not anchor.is_before(top)), None)


def late_use(moved: Op, anchor: Op) -> Op | None:
    """An op in `moved` whose operand would not exist yet, if that were merged into the earlier `anchor`."""
    sources = ((op, operand.op) for op in moved.walk() for operand in op.operands if operand.op)
    return next((op for op, source in sources if source.parent is anchor.parent and not source.is_before(anchor)), None)


def merge_into(moved: Sibling, anchor: Sibling, oracle: Oracle, remarks: Remarks) -> bool:
    """Run the body of `moved` in `anchor`, which stays where it is. The results of `moved` come first."""
    first, second = (moved, anchor) if moved.is_before(anchor) else (anchor, moved)
    verdict = _check(moved, first, second, oracle)
    if not verdict:
        remarks.missed("fuse", moved, verdict)
        return False
    remarks.passed("fuse", anchor, f"took in {describe(moved)}")
    _merge(moved, anchor, leads=moved is first or bool(oracle.commute([first], [second])))
    return True


def _check(moved: Sibling, first: Sibling, second: Sibling, oracle: Oracle) -> Verdict:
    if not have_same_iterations(first, second):
        return Unknown(second, f"does not have the same iterations as {describe(first)}")
    if moved is first and (user := early_user(first, second)):
        return Unknown(user, f"needs the final result of {describe(first)}")
    if moved is second and (user := late_use(second, first)):
        return Unknown(user, f"uses a value that does not exist before {describe(first)}")
    crossed = between(first, second)
    verdict = oracle.commute([first], crossed) if moved is first else oracle.commute(crossed, [second])
    if not verdict or oracle.commute([first], [second]):
        return verdict
    if not first.is_parallel:
        return oracle.fuse([first], [second])
    return oracle.ask([first, second], lambda model: _meet_in_one_iteration(model, first, second))


def _meet_in_one_iteration(model: Model, first: Sibling, second: Sibling) -> Verdict:
    from loopwright.analysis.ordering import keeps_together

    dependences = model.dependences(model.within(first), model.within(second))
    return keeps_together(dependences, lambda statement: statement.time[1::2][: len(first.induction_variables)])


def _merge(moved: Sibling, anchor: Sibling, leads: bool) -> None:
    body, build = anchor.body, Builder.before(anchor)
    own = list(anchor.carried)
    fresh = [body.add_arg(value.type, value.loc) for value in (*moved.carried, *own)]
    build.replace_values(dict(zip([*moved.body.args, *own], [*anchor.induction_variables, *fresh])))
    body.erase_args(value.index for value in own)
    inside = build.at(body, body.first if leads else body.last)
    for op in moved.body.without_terminator():
        inside.insert(op)
    _merge_terminators(moved.body.terminator, body.terminator)
    _set_initial_values(anchor, [*moved.initial_values, *anchor.initial_values])
    set_results(anchor, [*moved.results, *anchor.results])
    moved.results = []
    moved.erase()


def _merge_terminators(source: Op, target: Op) -> None:
    target.set_operands([*source.operands, *target.operands])
    if isinstance(target, scf.InParallel):
        build = Builder(target.region.entry, target.region.entry.first)
        for update in source.children():
            build.insert(update)
    else:
        target.regions = [*(region.take() for region in source.regions), *target.regions]
        for region in target.regions:
            region.parent = target


def _set_initial_values(loop: Sibling, values: Sequence[Value]) -> None:
    if isinstance(loop, scf.For):
        loop.init_args = values
    elif isinstance(loop, scf.Parallel):
        loop.init_vals = values
    else:
        loop.outputs = values
