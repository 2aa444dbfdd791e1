"""Turning one kind of scf loop into another."""

from __future__ import annotations

from loopwright.dialects import scf
from loopwright.dialects.scf.bodies import new_region, types_of
from loopwright.dialects.scf.edits import as_value, inline_reductions
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.remarks import Remarks
from loopwright.transforms.loops import counters

_SHARES_TENSORS = "its iterations fill shared tensors, which only an scf.forall can do"


def _control_values(loop: scf.Forall | scf.Parallel, build: Builder) -> list[list[Value]]:
    """The lower bounds, the upper bounds and the steps."""
    return [[as_value(entry, build) for entry in group] for group in zip(*loop.ranges)] or [[], [], []]


def _move_body(loop: scf.Forall | scf.Parallel, induction_variables: list[Value], build: Builder) -> None:
    build.replace_values(dict(zip(loop.induction_variables, induction_variables)))
    for op in loop.body.without_terminator():
        build.insert(op)


def to_parallel(loop: scf.Forall, remarks: Remarks) -> scf.Parallel | None:
    if loop.results or not loop.ranges:
        remarks.missed("to-parallel", loop, _SHARES_TENSORS if loop.results else "it has no dimensions")
        return None
    remarks.passed("to-parallel", loop, "it shares no tensors")
    build = Builder.before(loop)
    lowers, uppers, steps = _control_values(loop, build)
    parallel = scf.Parallel.build(build, lowers, uppers, steps)
    if loop.mapping is not None:
        parallel.attrs["mapping"] = loop.mapping
    _move_body(loop, parallel.body.args, Builder.before(parallel.body.terminator))
    loop.erase()
    return parallel


def to_sequential(loop: scf.Forall | scf.Parallel, remarks: Remarks) -> list[scf.For] | None:
    """One `scf.for` for each dimension, outermost first. Reductions become carried values."""
    if isinstance(loop, scf.Forall) and loop.results:
        remarks.missed("serialize", loop, _SHARES_TENSORS)
        return None
    remarks.passed("serialize", loop, "its iterations may run in any order", dimensions=len(loop.ranges))
    build, carried = Builder.before(loop), loop.initial_values
    nest: list[scf.For] = []
    for lower, upper, step in zip(*_control_values(loop, build)):
        inner = scf.For.build(build, lower, upper, step, carried)
        if nest:
            nest[-1].body.terminator.set_operands(inner.results)
        nest.append(inner)
        build, carried = build.at(inner.body, inner.body.last), inner.carried
    _move_body(loop, [inner.induction_variable for inner in nest], build)
    if carried:
        nest[-1].body.terminator.set_operands(inline_reductions(loop.body.terminator, carried, build))
    build.replace(loop, nest[0].results if nest else [])
    return nest


def to_while(loop: scf.For, remarks: Remarks) -> Op:
    """An `scf.while` that carries the counter before the loop's other values."""
    remarks.passed("to-while", loop, "its counter can be carried as a value")
    inits = [loop.lower_bound, *loop.initial_values]
    test = scf.Condition(loc=loop.loc)
    before = new_region(types_of(inits), loop.loc, test)
    arguments = before.entry.args
    test.set_operands([counters.is_below(Builder.before(test), loop, arguments[0], loop.upper_bound), *arguments])
    body, build = loop.body, Builder.before(loop)
    following = counters.advance(build.at(body, body.first), loop, loop.induction_variable)
    body.terminator.set_operands([following, *body.terminator.operands])
    attrs = {key: value for key, value in loop.attrs.items() if key != "unsignedCmp"}
    rewritten = build.insert(scf.While(inits, types_of(inits), attrs, [before, loop.region.take()], (), loop.loc))
    build.replace(loop, rewritten.results[1:])
    return rewritten
