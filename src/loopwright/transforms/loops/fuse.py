"""Fusing two affine loop nests of one block by merging their bodies, without repeating or dropping anything."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from loopwright.analysis.indexing import Indexing
from loopwright.analysis.legality import Oracle
from loopwright.analysis.linear import Linear, variable
from loopwright.analysis.nests import Nest, Nests, band_of, equal_depth
from loopwright.analysis.verdicts import Legal, Obstacle, Unknown, Verdict, describe
from loopwright.dialects import affine, memref
from loopwright.dialects.affine.operands import Inputs
from loopwright.ir.affine import AffineMap, Dim, IntegerSet
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Op, replace_values
from loopwright.ir.interfaces import Bound
from loopwright.ir.traits import Effects


def fuse(first: Op, second: Op, oracle: Oracle, depth: int = 1, delays: Sequence[int] = ()) -> affine.For | Obstacle:
    """Merge the outer `depth` loops of `first` into those of the later `second`, or say why not and change nothing.

    Iteration `i` of the second nest runs right after iteration `i + delay` of the first. Bounds may differ by
    constants: the fused loops then cover both ranges, and each body gets a guard. The fused loop returns the
    results of `second` and then those of `first`.
    """
    if first.parent is not second.parent or not first.is_before(second):
        return Unknown(first, f"does not come before {describe(second)} in the same block")
    for op in first, second:
        if not 0 < depth <= len(band_of(op)):
            return Unknown(op, f"does not start {depth} perfectly nested affine.for loops")
    if len(delays) > depth:
        return Unknown(second, f"is fused to depth {depth}, which is too little for {len(delays)} delays")
    nests = Nests(oracle.memory)
    meeting = meet(first, second, nests, oracle)
    if isinstance(meeting, Obstacle):
        return meeting
    return merge(nests[first], nests[second], [*delays, *[0] * (depth - len(delays))], meeting, oracle)


class Meeting(Legal):
    """Proof that two nests may both run just before `anchor`, once the allocations in `lifted` come first."""

    def __init__(self, anchor: Op, lifted: Sequence[Op] = ()) -> None:
        self.anchor, self.lifted = anchor, lifted

    def hold(self, second: Op) -> None:
        """Move the second nest there."""
        if self.anchor is not second:
            for op in *self.lifted, second:
                op.move_before(self.anchor)


def meet(first: Op, second: Op, nests: Nests, oracle: Oracle) -> Meeting | Obstacle:
    """The last place to which `first` may sink, if `second` may rise to it."""
    users = {first.block.ancestor_of(user) for result in first.results for user in result.users}
    if second in users:
        return Unknown(second, f"needs the final result of {describe(first)}")
    anchor = _following(first)
    while anchor is not second and anchor not in users and _commute(first, anchor, nests, oracle):
        anchor = _following(anchor)
    lifted, op, frees = [], anchor, False
    while op is not second:
        if any(second.contains(user) for result in op.results for user in result.users):
            # Lifting an allocation above a release would raise the peak use of memory.
            if not isinstance(op, memref.Alloc) or op.operands or frees:
                return Unknown(op, f"defines a value for {describe(second)}, and {describe(first)} cannot pass it")
            lifted.append(op)
        elif isinstance(verdict := _commute(op, second, nests, oracle), Obstacle):
            return verdict
        frees |= bool(op.effects & Effects.FREE)
        op = _following(op)
    return Meeting(anchor, lifted)


def _following(op: Op) -> Op:
    assert op.next is not None
    return op.next


def _commute(earlier: Op, later: Op, nests: Nests, oracle: Oracle) -> Verdict:
    if not (earlier.effects and later.effects and any(nests[earlier].conflicts(nests[later], oracle.memory))):
        return Legal()
    return oracle.commute([earlier], [later])


class _Overhang(NamedTuple):
    """The bounds of a loop of the first nest, less its delay, less those of the second nest's loop."""

    lower: int
    upper: int


def overhangs(first: Nest, second: Nest, delays: Sequence[int]) -> list[_Overhang]:
    """How the ranges differ, for as many outer loops as they have the same steps and differ by constants."""
    equal = 0 if any(delays) else min(equal_depth(first.band, second.band), len(delays))
    if equal == len(delays):
        return [_Overhang(0, 0)] * equal
    indexing = Indexing(lambda value: value.is_inside(first.op) or value.is_inside(second.op))
    found: list[_Overhang] = []
    for mine, theirs, delay in zip(first.band, second.band, delays):
        lower, upper = (_gap(a, b) for a, b in zip(indexing.bounds(mine)[:2], indexing.bounds(theirs)[:2]))
        if len(found) < equal:
            lower = upper = 0
        if lower is None or upper is None or mine.step != theirs.step or (lower - delay) % mine.step:
            break
        found.append(_Overhang(lower - delay, upper - delay))
        counter = variable(f"i{len(found)}")
        indexing.define(theirs.induction_variable, counter)
        indexing.define(mine.induction_variable, counter + delay)
    return found


def _gap(mine: Sequence[Linear | None], theirs: Sequence[Linear | None]) -> int | None:
    gaps = {a - b if a and b else None for a, b in zip(mine, theirs)}
    gap = gaps.pop()
    return gap.constant if gap and not gap.terms and not gaps and len(mine) == len(theirs) else None


def merge(first: Nest, second: Nest, delays: Sequence[int], meeting: Meeting, oracle: Oracle) -> affine.For | Obstacle:
    """Like `fuse`, given where the nests meet and a delay for each loop to be merged."""
    depth = len(delays)
    mine, theirs = first.band[:depth], second.band[:depth]
    is_plain = not any(delays) and first.is_aligned(second, oracle.memory)
    gaps = [_Overhang(0, 0)] * depth if is_plain else overhangs(first, second, delays)
    if len(gaps) < depth:
        return Unknown(mine[len(gaps)], f"has other bounds or steps than {describe(theirs[len(gaps)])}")
    if (first.op.results or second.op.results) and any(map(any, gaps)):
        return Unknown(first.op, f"has other iterations than {describe(second.op)}, and one of them has results")
    if not is_plain and isinstance(verdict := oracle.fuse(mine, theirs, delays), Obstacle):
        return verdict
    meeting.hold(second.op)
    source, target = mine[-1].body, theirs[-1].body
    _share_counters(mine, theirs, delays)
    if any(map(any, gaps)):
        _widen(theirs, gaps, source)
    start = target.first
    for op in source.without_terminator():
        target.insert(op.detach(), start)
    fused = _carry_both(mine[0], theirs[0]) if mine[0].results else theirs[0]
    first.op.erase()
    return fused


def _share_counters(mine: Sequence[affine.For], theirs: Sequence[affine.For], delays: Sequence[int]) -> None:
    body = mine[-1].body
    build = Builder(body, body.first, mine[-1].loc)
    for old, new, delay in zip(mine, theirs, delays):
        counter = new.induction_variable
        if delay:
            counter = build.value(affine.Apply, counter, map=AffineMap(1, 0, [Dim(0) + delay]))
        old.induction_variable.replace_uses(counter)


def _widen(loops: Sequence[affine.For], gaps: Sequence[_Overhang], other_body: Block) -> None:
    """Extend the loops to the other nest's range, and keep each body to its own."""
    _guard(other_body, loops, [(max(gap.lower, 0), min(gap.upper, 0)) for gap in gaps], gaps)
    _guard(loops[-1].body, loops, [(min(gap.lower, 0), max(gap.upper, 0)) for gap in gaps], [(0, 0)] * len(gaps))
    for loop, gap in zip(loops, gaps):
        loop.lower, loop.upper = _plus(loop.lower, min(gap.lower, 0)), _plus(loop.upper, max(gap.upper, 0))


def _plus(bound: Bound, amount: int) -> Bound:
    return bound[0].with_results(result + amount for result in bound[0].results), bound[1]


def _guard(
    body: Block, loops: Sequence[affine.For], needed: Sequence[tuple[int, int]], offsets: Sequence[tuple[int, int]]
) -> None:
    """Run `body` only within the loops' bounds plus `offsets`, testing those bounds for which `needed` is not 0."""
    inputs, constraints = Inputs(), []
    for loop, (tests_lower, tests_upper), (lower, upper) in zip(loops, needed, offsets):
        if tests_lower:
            counter = inputs.dim(loop.induction_variable)
            constraints += [counter - bound - lower for bound in inputs.results(loop.lower)]
        if tests_upper:
            counter = inputs.dim(loop.induction_variable)
            constraints += [bound - counter + (upper - 1) for bound in inputs.results(loop.upper)]
    if constraints:
        ops = body.without_terminator()
        map, operands = inputs.bound(constraints)
        condition = IntegerSet(map.dims, map.symbols, constraints, [False] * len(constraints))
        inside = affine.If.build(Builder(body, body.last, loops[-1].loc), condition, operands).then_block
        for op in ops:
            inside.insert(op.detach(), inside.last)


def _carry_both(first: affine.For, second: affine.For) -> affine.For:
    """Replace `second`, which holds both bodies, by a loop that carries the values of both."""
    body = second.body
    replace_values({value: body.add_arg(value.type, value.loc) for value in first.carried})
    body.terminator.set_operands([*body.terminator.operands, *first.body.terminator.operands])
    inits = [*second.initial_values, *first.initial_values]
    fused = affine.For.around(second.regions[0].take(), second.lower, second.upper, second.step, inits)
    fused.loc, fused.attrs = second.loc, second.attrs | fused.attrs
    Builder.before(second).insert(fused)
    replace_values(dict(zip([*second.results, *first.results], fused.results)))
    second.erase()
    return fused
