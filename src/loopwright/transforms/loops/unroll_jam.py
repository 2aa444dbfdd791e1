"""Unroll-and-jam: several iterations of a loop share the loops inside it."""

from __future__ import annotations

from itertools import groupby

from loopwright.analysis import trips
from loopwright.analysis.legality import Oracle
from loopwright.analysis.verdicts import Legal, Unknown, Verdict
from loopwright.dialects import arith, scf
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.effects import is_pure
from loopwright.ir.remarks import Remarks
from loopwright.transforms.loops.common import Counted, control_operands, copy_ops, promote, require_room
from loopwright.transforms.loops.unroll import later_counter, split_remainder, widen_step


def unroll_and_jam(loop: Counted, factor: int, oracle: Oracle, remarks: Remarks) -> Verdict:
    """Run `factor` iterations in each, with one copy of the inner loops; or say why not and change nothing.

    for i { a(i); for j { b(i, j) } }  ->  for i step 2 { a(i); a(i + 1); for j { b(i, j); b(i + 1, j) } }
    """
    reason = "its iterations may share the inner loops"
    return remarks.attempt("unroll-jam", loop, lambda: _unroll_and_jam(loop, factor, oracle), reason, factor=factor)


def _unroll_and_jam(loop: Counted, factor: int, oracle: Oracle) -> Verdict:
    if factor < 1:
        return Unknown(loop, f"cannot be unrolled by a factor of {factor}")
    if factor == 1 or loop.body.first is loop.body.last:
        promote(loop)
        return Legal()
    count, inner = trips.trip_count(loop), _shared_loops(loop)
    if isinstance(loop, scf.For) and count:
        factor = min(factor, count)
    verdict = _check_shape(loop, inner, count, factor)
    if verdict and inner:
        verdict = oracle.jam(loop, factor, ignore=[loop.body.terminator])
    if not verdict:
        return verdict
    require_room(loop, factor)
    if reason := split_remainder(loop, factor):
        return Unknown(loop, f"cannot be unrolled: {reason}")
    _jam(loop, inner, factor)
    widen_step(loop, factor)
    promote(loop)
    return verdict


def _shared_loops(loop: Counted) -> list[Counted]:
    """The loops of the same kind that are in its body, or in the body of one of them, and so on."""
    found = [loop]
    for outer in found:
        found += [op for op in outer.body if isinstance(op, type(loop))]
    return found[1:]


def _runs(loop: Counted) -> list[list[Op]]:
    """The stretches of the body between the loops in it."""
    groups = groupby(loop.body.without_terminator(), lambda op: isinstance(op, type(loop)))
    return [list(ops) for is_loop, ops in groups if not is_loop]


def _check_shape(loop: Counted, inner: list[Counted], count: int | None, factor: int) -> Verdict:
    if count is not None and count < factor:
        return Unknown(loop, f"has {count} iterations, fewer than the factor {factor}")
    if isinstance(loop, scf.For) and (count is None or count % factor):
        return Unknown(loop, f"is not known to run a multiple of {factor} times", "peel it first")
    if isinstance(loop, scf.For) and loop.results:
        return Unknown(loop, "carries values, which as in mlir-opt only an affine.for may", "raise it to affine first")
    shared = {other.induction_variable for other in inner}
    for op in loop.walk():
        if (
            op.results
            and not op.regions
            and is_pure(op)
            and all(v in shared or not v.is_inside(loop) for v in op.operands)
        ):
            shared.update(op.results)
    for other in inner:
        if any(value not in shared and value.is_inside(loop) for value in control_operands(other)):
            return Unknown(other, "has bounds that differ between the iterations which would share it")
    if inner and loop.results and not _carries_in_last_run(loop):
        return Unknown(loop, "needs the previous iteration's carried values before its inner loops have ended")
    return Legal()


def _carries_in_last_run(loop: Counted) -> bool:
    """Whether the carried values are read only after all inner loops, so that the copies can hand them on in order."""
    last_loop = [op for op in loop.body if isinstance(op, type(loop))][-1]
    users = (loop.body.ancestor_of(user) for value in loop.carried for user in value.users)
    return all(user is not None and last_loop.is_before(user) for user in users)


def _jam(loop: Counted, inner: list[Counted], factor: int) -> None:
    copies: list[dict[Value, Value]] = [{} for _ in range(1, factor)]
    widths = {other: len(other.results) for other in inner}
    for other in inner:
        _add_carried(other, copies)
    is_counter_used, end = bool(loop.induction_variable.users), loop.body.terminator
    runs = {run[0]: (run, run[-1].next) for owner in (loop, *inner) for run in _runs(owner)}
    ordered = [runs[op] for op in loop.walk() if op in runs]
    yielded = list(end.operands)
    for number, mapping in enumerate(copies, 1):
        mapping.update(zip(loop.carried, yielded))
        for run, following in ordered:
            build = Builder(run[0].block, following, loop.loc)
            if is_counter_used:
                mapping[loop.induction_variable] = _later_counter(build, loop, number)
            copy_ops(build, run, mapping)
        for other, width in widths.items():
            _pass_copies(other, width, number, mapping)
        yielded = [mapping.get(value, value) for value in end.operands]
    end.set_operands(yielded)


def _later_counter(build: Builder, loop: Counted, iterations: int) -> Value:
    if isinstance(loop, scf.For) and (step := loop.step.constant) is not None:
        return build.value(arith.AddI, loop.induction_variable, build.constant(step * iterations, loop.step.type))
    return later_counter(build, loop, iterations)


def _add_carried(loop: Counted, copies: list[dict[Value, Value]]) -> None:
    """Give an inner loop its carried values once more for each copy. They start and end as the originals for now."""
    carried, results, inits = list(loop.carried), list(loop.results), list(loop.initial_values)
    for mapping in copies:
        for argument, result in zip(carried, results):
            mapping[argument] = loop.body.add_arg(argument.type, argument.loc)
            mapping[result] = Value(result.type, loop, len(loop.results))
            loop.results.append(mapping[result])
    if isinstance(loop, scf.For):
        loop.init_args = inits * (len(copies) + 1)
    else:
        loop.inits = inits * (len(copies) + 1)
    loop.body.terminator.set_operands(loop.body.terminator.operands * (len(copies) + 1))


def _pass_copies(loop: Counted, width: int, number: int, mapping: dict[Value, Value]) -> None:
    """Make one copy's carried values start from, and yield, that copy's values."""
    for op in loop, loop.body.terminator:
        start = len(op.operands) - len(loop.results) + number * width
        for position in range(start, start + width):
            op.set_operand(position, mapping.get(op.operands[position], op.operands[position]))
