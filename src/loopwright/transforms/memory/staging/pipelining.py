"""Starts a loop's incoming transfers one iteration early, into the idle half of a doubled buffer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile
from math import prod

from loopwright.analysis.indexing import Indexing
from loopwright.analysis.legality import Oracle
from loopwright.analysis.linear import Linear, number
from loopwright.analysis.memory import is_allocation
from loopwright.analysis.model import Model
from loopwright.analysis.polyhedra import implies
from loopwright.analysis.verdicts import Legal, Unknown, Verdict
from loopwright.dialects import affine, memref
from loopwright.dialects.affine.composition import simplified
from loopwright.dialects.affine.operands import join
from loopwright.dialects.memref.common import ranked, space_number
from loopwright.ir.affine import AffineMap, Dim
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.effects import is_pure
from loopwright.ir.interfaces import Bound
from loopwright.ir.remarks import Remarks
from loopwright.ir.types import MemRefType
from loopwright.transforms.loops.common import copy_ops
from loopwright.transforms.memory.staging.conflicts import find_conflict
from loopwright.transforms.memory.staging.transfers import top_constant

_TRANSFERS = (affine.DmaStart, affine.DmaWait)


def pipeline_transfers(loop: affine.For, oracle: Oracle, remarks: Remarks) -> bool:
    """Overlap each iteration with those of the next one's transfers that cannot depend on it."""
    starts = []
    for start in filter(_is_incoming, loop.body):
        assert isinstance(start, affine.DmaStart)
        if verdict := _check(start, loop, oracle):
            starts.append(start)
        else:
            remarks.missed("pipeline", start, verdict)
    if not starts:
        return False
    remarks.passed("pipeline", loop, "its transfers may start one iteration early", transfers=len(starts))
    for buffer in (*(start.destination[0] for start in starts), *(start.tag[0] for start in starts)):
        _double(buffer, loop)
    _shift(loop, starts)
    return True


def _is_incoming(op: Op) -> bool:
    """Whether it is a transfer to a faster memory, which has the higher number."""
    if not isinstance(op, affine.DmaStart):
        return False
    source, target = (space_number(ranked(place[0])) for place in (op.source, op.destination))
    return source is not None and target is not None and source < target


# Legality


def _check(start: affine.DmaStart, loop: affine.For, oracle: Oracle) -> Verdict:
    (source, _), (buffer, _), (tag, _) = start.places
    if loop.results or (loop.trip_count or 0) < 2:
        return Unknown(loop, "carries values, or is not known to run a constant number of times, at least twice")
    if _operand_ops(start, loop) is None:
        return Unknown(start, "has operands that cannot be computed an iteration early")
    waits = [user for user in tag.users if user is not start and not isinstance(user, memref.Dealloc)]
    if len({source, buffer, tag}) < 3 or len(waits) != 1 or not _completes(waits[0], start):
        return Unknown(start, "has no tag of its own with one wait later in the loop")
    if not is_allocation(tag) or not is_allocation(buffer) or not _has_outer_sizes(buffer, loop):
        return Unknown(start, "fills a buffer that cannot be replaced by one of twice the size")
    users = [user for user in buffer.users if user is not start and not isinstance(user, memref.Dealloc)]
    for user in users:
        holder = loop.body.ancestor_of(user)
        if holder is None or not waits[0].is_before(holder) or not isinstance(user, (affine.AffineAccess, *_TRANSFERS)):
            return Unknown(user, "uses the buffer other than by subscripts, after the wait and inside the loop")
    if writer := find_conflict([loop], source, oracle.memory, reads_too=False):
        return Unknown(writer, "may write the source of the next iteration's transfer")
    return Legal() if buffer.is_inside(loop) else oracle.ask([loop], lambda model: _reads_fresh(start, users, model))


def _completes(wait: Op, start: affine.DmaStart) -> bool:
    return isinstance(wait, affine.DmaWait) and wait.parent is start.parent and start.is_before(wait)


def _has_outer_sizes(buffer: Value, loop: affine.For) -> bool:
    return ranked(buffer).layout is None and (ranked(buffer).is_static or not buffer.is_inside(loop))


def _operand_ops(start: affine.DmaStart, loop: affine.For) -> list[Op] | None:
    """The ops of the body that compute the transfer's source and numbers, in order; None unless all are pure."""
    found: set[Op] = set()
    stack = [value for value in start.operands if value not in (start.destination[0], start.tag[0])]
    while stack:
        op = stack.pop().op
        if op is not None and op.parent is loop.body and op not in found:
            if op.regions or not is_pure(op):
                return None
            found.add(op)
            stack += op.operands
    return [op for op in loop.body if op in found]


def _reads_fresh(start: affine.DmaStart, users: Sequence[Op], model: Model) -> Verdict:
    """Whether every read is of elements that this iteration's transfer brought."""
    buffer, indexing = start.destination[0], model.indexing
    filled = _span(start.destination, start.num_elements, indexing)
    for user in users:
        for place, count in _reads(user, buffer):
            read = _span(place, count, indexing)
            pieces = model.places[user].pieces if user in model.places else [()]
            if (
                not filled
                or not read
                or not all(
                    implies(piece, read[0] - filled[0]) and implies(piece, filled[1] - read[1]) for piece in pieces
                )
            ):
                return Unknown(user, "may read what an earlier iteration left in the buffer")
    return Legal()


def _reads(op: Op, buffer: Value) -> Iterator[tuple[tuple[Value, Bound], Value | int | None]]:
    """Where `op` starts to read `buffer`, and how many consecutive elements; None if they are not consecutive."""
    if isinstance(op, affine.DmaStart) and op.source[0] is buffer:
        yield op.source, op.num_elements
    elif isinstance(op, affine.AffineAccess) and op.results:
        extents = op.extents()
        yield (buffer, op.subscripts()), extents[-1] if extents and prod(extents) == extents[-1] else None


def _span(place: tuple[Value, Bound], count: Value | int | None, indexing: Indexing) -> tuple[Linear, Linear] | None:
    """The first position in a dense buffer, and that after the last."""
    shape, position = ranked(place[0]).shape, number(0)
    for size, subscript in zip(shape, indexing.results(place[1])):
        if subscript is None or (size < 0 and position != number(0)):
            return None
        position = position * size + subscript
    length = indexing.value(count) if isinstance(count, Value) else count
    return None if length is None else (position, position + length)


# Rewriting


def _double(buffer: Value, loop: affine.For) -> None:
    """Replace the buffer by one with two halves, which the iterations take in turn."""
    old, allocation, build = ranked(buffer), buffer.op, Builder.before(loop)
    assert allocation is not None
    sizes = [build.value(memref.Dim, buffer, build.constant(d)) for d, size in enumerate(old.shape) if size < 0]
    type = MemRefType((2, *old.shape), old.element, None, old.space)
    doubled = build.value(memref.Alloc, dynamic_sizes=sizes, alignment=allocation.attrs.get("alignment"), memref=type)
    Builder.after(loop).op(memref.Dealloc, memref=doubled)
    turn = AffineMap(1, 0, [Dim(0) // loop.step % 2])
    half = affine.Apply.build(build.at(loop.body, loop.body.first), turn, [loop.induction_variable]).result

    def moved(subscripts: Bound) -> Bound:
        return simplified(join([(AffineMap.identity(1), [half]), subscripts]))

    for user in list(buffer.users):
        if isinstance(user, _TRANSFERS):
            user.set_places([(doubled, moved(at)) if b is buffer else (b, at) for b, at in user.places], user.counts)
        elif isinstance(user, affine.AffineAccess):
            user.set_operand(0 if user.results else 1, doubled)
            user.set_subscripts(moved(user.subscripts()))
        elif not sizes:
            user.erase()
    if not buffer.users:
        allocation.erase()


def _shift(loop: affine.For, starts: Sequence[affine.DmaStart]) -> None:
    """Run the rest of the body one iteration after the starts."""
    needed = {op for start in starts for op in (*(_operand_ops(start, loop) or ()), start)}
    early = [op for op in loop.body if op in needed]
    counter, step = loop.induction_variable, loop.step
    first, trips = loop.lower_bound_map.single_constant, loop.trip_count
    assert first is not None and trips is not None
    copy_ops(Builder.before(loop), early, {counter: top_constant(loop, first)})

    inside = Builder(loop.body, loop.body.first, loop.loc)
    copy_ops(inside, early, {})
    previous = affine.Apply.build(inside, AffineMap(1, 0, [Dim(0) - step]), [counter])
    ahead = set(takewhile(lambda op: op is not previous, loop.body))
    for op in reversed(early):
        if op.is_unused:
            op.erase()
    for user in [user for user in counter.users if user is not previous and user not in ahead]:
        user.set_operands(previous.result if operand is counter else operand for operand in user.operands)

    late = loop.body.without_terminator()[len(ahead) :]
    copy_ops(Builder.after(loop), late, {counter: top_constant(loop, first + trips * step)})
    loop.lower, loop.upper = ((AffineMap.constant(first + trip * step), ()) for trip in (1, trips))
