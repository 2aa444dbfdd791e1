"""The polyhedral model: statements, what they touch, and the dependences between their instances."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import islpy as isl

from loopwright.analysis.linear import Linear, number, variable, within
from loopwright.analysis.polyhedra import make_map, make_set, span
from loopwright.ir.core import Op


@dataclass(frozen=True)
class Reference:
    """The elements of a buffer that one instance of a statement touches."""

    buffer: Hashable
    subscripts: tuple[Linear | None, ...] | None  # None: anywhere, in one dimension or in the whole buffer
    writes: bool
    op: Op
    certain: bool = True  # whether it touches all of these elements, every time
    extents: tuple[int, ...] = ()  # the size of the block that starts at the subscripts, if it is not one element


class Statement:
    """Something that runs once for each value of `dims` that satisfies `constraints`.

    Other variables are parameters, shared by all statements. Instances run in the lexicographic order of `time`.
    """

    def __init__(
        self,
        dims: Sequence[str],
        constraints: Sequence[Linear],
        time: Sequence[Linear],
        references: Sequence[Reference],
    ) -> None:
        self.dims, self.constraints, self.time = tuple(dims), tuple(constraints), tuple(time)
        self.references = references
        self._maps: dict[tuple[Linear | None, ...], isl.Map] = {}

    @cached_property
    def domain(self) -> isl.Set:
        return make_set(self.dims, self.constraints)

    def map(self, results: Sequence[Linear | None], length: int = 0) -> isl.Map:
        """The map from instances to `results`, padded with zeros to `length`."""
        key = (*results, *[number(0)] * (length - len(results)))
        if key not in self._maps:
            self._maps[key] = make_map(self.dims, key).intersect_domain(self.domain)
        return self._maps[key]

    def elements(self, reference: Reference) -> isl.Map:
        """The map from instances to the elements that a reference with subscripts touches."""
        assert reference.subscripts is not None
        if not reference.extents:
            return self.map(reference.subscripts)
        blocks = [
            constraint
            for position, (start, size) in enumerate(zip(reference.subscripts, reference.extents))
            if start is not None
            for constraint in within(variable(f"o{position}"), start, size)
        ]
        return make_map(self.dims, [None] * len(reference.subscripts), blocks).intersect_domain(self.domain)


@dataclass(frozen=True, eq=False)
class Dependence:
    """The pairs of instances that may touch the same element, at least one writing, with the source first."""

    source: Statement
    sink: Statement
    first: Reference
    second: Reference
    pairs: isl.Map
    exact: bool  # whether the pairs are known to conflict, and not just assumed to

    def distance(self, before: Linear, after: Linear) -> tuple[int | None, int | None]:
        """The range of `after` at the sink less `before` at the source."""
        return span(self.pairs.apply_domain(self.source.map([before])).apply_range(self.sink.map([after])).deltas())


def precedes(source: Statement, before: Sequence[Linear], sink: Statement, after: Sequence[Linear]) -> isl.Map | None:
    """The pairs of instances whose `before` is lexicographically less than `after`; None if plainly none are."""
    kept = []
    for mine, theirs in zip(before, after):
        if mine != theirs or mine.uses(source.dims) or mine.uses(sink.dims):
            kept.append((mine, theirs))
            if not mine.terms and not theirs.terms:
                break
    if not kept:
        return None
    mine, theirs = kept[-1]
    if mine.terms or theirs.terms:
        return source.map([pair[0] for pair in kept]).lex_lt_map(sink.map([pair[1] for pair in kept]))
    if len(kept) == 1 and mine.constant > theirs.constant:
        return None
    lhs, rhs = source.map([pair[0] for pair in kept[:-1]]), sink.map([pair[1] for pair in kept[:-1]])
    return lhs.lex_le_map(rhs) if mine.constant < theirs.constant else lhs.lex_lt_map(rhs)


def _plainly_apart(first: Reference, second: Reference) -> bool:
    if first.extents or second.extents or first.subscripts is None or second.subscripts is None:
        return False
    pairs = zip(first.subscripts, second.subscripts)
    return any(a and b and not a.terms and not b.terms and a.constant != b.constant for a, b in pairs)


def dependences_between(
    source: Statement, sink: Statement, may_alias: Callable[[Hashable, Hashable], bool] | None = None
) -> Iterator[Dependence]:
    """Different buffers are taken to be separate, unless `may_alias` says otherwise."""
    order = None
    for first in source.references:
        for second in sink.references:
            same = first.buffer == second.buffer
            if not (first.writes or second.writes) or not (
                same or (may_alias and may_alias(first.buffer, second.buffer))
            ):
                continue
            if same and _plainly_apart(first, second):
                continue
            if order is None and (order := precedes(source, source.time, sink, sink.time)) is None:
                return
            pairs, exact = order, False
            if same and first.subscripts is not None and second.subscripts is not None:
                pairs = source.elements(first).apply_range(sink.elements(second).reverse()).intersect(order)
                exact = None not in first.subscripts and None not in second.subscripts
            if not pairs.is_empty():
                yield Dependence(source, sink, first, second, pairs, exact)


def dependences(statements: Sequence[Statement]) -> list[Dependence]:
    """All dependences among statements whose buffers are separate."""
    return [found for source in statements for sink in statements for found in dependences_between(source, sink)]


def exposed_instances(sink: Statement, read: Reference, found: Sequence[Dependence]) -> isl.Set:
    """The instances at which `read` may see a value that none of the dependences' sources wrote."""
    exposed = sink.domain
    for dependence in found:
        if dependence.sink is sink and dependence.second == read and dependence.exact and dependence.first.certain:
            exposed = exposed if read.extents else exposed.subtract(dependence.pairs.range())
    return exposed
