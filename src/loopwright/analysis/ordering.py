"""The one question behind every reordering: does a new order keep every dependence?"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import islpy as isl

from loopwright.analysis.linear import Linear
from loopwright.analysis.polyhedra import integer
from loopwright.analysis.polyhedral import Dependence, Statement, precedes
from loopwright.analysis.verdicts import Legal, Unknown, Verdict, Violated, describe
from loopwright.ir.interfaces import Access

Schedule = Callable[[Statement], Sequence[Linear]]
"""The leading part of each instance's new time. Instances that it leaves tied keep their old order."""


def obstacle(dependence: Dependence, pairs: isl.Map | None = None) -> Violated | Unknown:
    """The reason to give when these pairs of a dependence (by default all) would be reordered."""
    first, second = dependence.first, dependence.second
    if dependence.exact:
        points = (dependence.pairs if pairs is None else pairs).wrap()
        point = (
            points.lexmin() if points.is_bounded() and not points.dim(isl.dim_type.param) else points
        ).sample_point()
        values = [
            integer(point.get_coordinate_val(isl.dim_type.set, k)) or 0 for k in range(points.dim(isl.dim_type.set))
        ]
        split = len(dependence.source.dims)
        return Violated(first.op, second.op, tuple(values[:split]), tuple(values[split:]))
    for mine, other in (first, second), (second, first):
        if not isinstance(mine.op, Access):
            why = (
                f"may conflict with {describe(other.op)}"
                if other.op is not mine.op
                else "has effects that stay in order"
            )
            return Unknown(
                mine.op, why, "give the function a body, or move it out of the way" * ("callee" in mine.op.attrs)
            )
    if first.buffer != second.buffer:
        why = f"may reach the same buffer as {describe(second.op)} under another name"
        return Unknown(first.op, why, "use one memref for both accesses, or pass separate buffers")
    vague, other = (first, second) if first.subscripts is None or None in first.subscripts else (second, first)
    return Unknown(vague.op, f"has subscripts that are not affine, and may conflict with {describe(other.op)}")


def keeps_order(dependences: Iterable[Dependence], schedule: Schedule) -> Verdict:
    """Whether no sink would run before its source."""
    for dependence in dependences:
        source, sink = dependence.source, dependence.sink
        backwards = precedes(sink, schedule(sink), source, schedule(source))
        if backwards is not None and not (broken := dependence.pairs.intersect(backwards.reverse())).is_empty():
            return obstacle(dependence, broken)
    return Legal()


def keeps_together(dependences: Iterable[Dependence], schedule: Schedule) -> Verdict:
    """Whether dependent instances all get the same time, so that different times may run in parallel."""
    for dependence in dependences:
        if not (apart := dependence.pairs.subtract(_tied(dependence, schedule))).is_empty():
            return obstacle(dependence, apart)
    return Legal()


def _tied(dependence: Dependence, schedule: Schedule) -> isl.Map:
    source, sink = dependence.source, dependence.sink
    return source.map(schedule(source)).apply_range(sink.map(schedule(sink)).reverse())


def left_open(dependences: Iterable[Dependence], schedule: Schedule) -> Iterable[Dependence]:
    """The parts of the dependences that `schedule` leaves tied, which inner loops must still respect."""
    for dependence in dependences:
        if not (pairs := dependence.pairs.intersect(_tied(dependence, schedule))).is_empty():
            yield Dependence(
                dependence.source, dependence.sink, dependence.first, dependence.second, pairs, dependence.exact
            )
