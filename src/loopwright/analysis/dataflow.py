"""The value-based form of the legality question: does a new program keep each read's last writer?

Unlike a reordering, the new program may run an instance twice or not at all, and may store values elsewhere.
If every read still gets its value from the same old instance, then by induction all values are the same.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce

import islpy as isl

from loopwright.analysis.lifetimes import Lifetime
from loopwright.analysis.linear import Linear, number, variable, within
from loopwright.analysis.model import Model, OpStatement
from loopwright.analysis.ordering import obstacle
from loopwright.analysis.polyhedra import integer, make_map
from loopwright.analysis.polyhedral import Reference, Statement, precedes
from loopwright.analysis.verdicts import Legal, Unknown, Verdict, Violated
from loopwright.ir.core import Op
from loopwright.ir.traits import Effects

_AFTERWARDS = "afterwards"  # the name of the code that follows, which reads every element


class StillNeeded(Unknown):
    """A write whose value the new program would not leave in its buffer."""

    def __init__(self, write: Op, iteration: Sequence[int]) -> None:
        super().__init__(
            write, f"leaves a value in iteration ({', '.join(map(str, iteration))}) for later code to read"
        )


class Copy(Statement):
    """Instances of `original` in a proposed program. By default, they are all of them at their old times."""

    def __init__(
        self,
        original: OpStatement,
        outer: Statement | None = None,
        values: Mapping[str, Linear] | None = None,
        hidden: Collection[str] = (),
    ) -> None:
        """The copy runs for each instance of `outer`, with `values` for its old dims, less those in `hidden`."""
        outer, values = outer or Statement((), (), (), ()), values or {}
        self.original = original
        self.origin = [values.get(dim) or variable(dim) for dim in original.dims]
        super().__init__(
            [*outer.dims, *(dim for dim in original.dims if dim not in hidden)],
            [*outer.constraints, *(constraint.substitute(values) for constraint in original.constraints)],
            [*outer.time, *(part.substitute(values) for part in original.time)],
            [
                replace(old, subscripts=old.subscripts and tuple(s and s.substitute(values) for s in old.subscripts))
                for old in original.references
            ],
        )


def keeps_values(
    model: Model,
    copies: Sequence[Copy],
    buffers: Collection[Hashable],
    lifetime: Callable[[Hashable], Lifetime],
    *,
    relocated: bool = False,
) -> Verdict:
    """Whether `copies` may stand for the model's statements, given that they differ only in how they use `buffers`.

    With `relocated`, the copies keep those buffers' values in new storage, which starts out unwritten.
    """
    references: dict[Hashable, list[Reference]] = {}
    for statement in model.statements:
        for reference in statement.references:
            references.setdefault(reference.buffer, []).append(reference)
    written = [buffer for buffer, found in references.items() if any(reference.writes for reference in found)]
    vague = []
    for buffer in buffers:
        rivals = references if buffer in written else written
        is_alone = not any(other != buffer and model.may_alias(buffer, other) for other in rivals)
        if not is_alone or (buffer in written and not all(map(is_exact, references[buffer]))):
            if relocated:
                return Unknown(references[buffer][0].op, "uses a buffer whose accesses are not all known exactly")
            vague.append(buffer)
        elif buffer in written:
            old = _Flow(buffer, [Copy(statement) for statement in model.statements], model.statements)
            if not (verdict := _same_flow(old, _Flow(buffer, copies, model.statements), lifetime(buffer), relocated)):
                return verdict
    return _keeps_conflicts(model, copies, vague) if vague else Legal()


def is_exact(reference: Reference) -> bool:
    """Whether it is a plain read of known elements, or a plain write that is sure to replace them."""
    if reference.subscripts is None or None in reference.subscripts:
        return False
    return not reference.writes or (reference.certain and not reference.op.effects & Effects.READ)


def _keeps_conflicts(model: Model, copies: Sequence[Copy], buffers: Collection[Hashable]) -> Verdict:
    """Where last writers are not known, each write must run once, and all conflicts must keep their order."""
    twins: dict[Statement, list[Copy]] = {}
    for copy in copies:
        twins.setdefault(copy.original, []).append(copy)
    involved = [s for s in model.statements if any(reference.buffer in buffers for reference in s.references)]
    for statement in involved:
        if any(reference.writes and reference.buffer in buffers for reference in statement.references):
            [origins, *more] = [copy.map(copy.origin) for copy in twins[statement]]
            if more or not origins.is_injective() or not statement.domain.is_subset(origins.range()):
                return Unknown(statement.op, "has effects that must happen exactly once")
    for dependence in model.dependences():
        if dependence.first.buffer in buffers or dependence.second.buffer in buffers:
            for source in twins[dependence.source]:
                for sink in twins[dependence.sink]:
                    if (backwards := precedes(sink, sink.time, source, source.time)) is not None:
                        swapped = backwards.apply_domain(sink.map(sink.origin)).apply_range(source.map(source.origin))
                        if not (broken := dependence.pairs.intersect(swapped.reverse())).is_empty():
                            return obstacle(dependence, broken)
    return Legal()


def _union(maps: Sequence[isl.Map]) -> isl.UnionMap:
    return reduce(isl.UnionMap.union, map(isl.UnionMap.from_map, maps), isl.UnionMap("{ }"))


class _Flow:
    """The last writers of one buffer in one program. Instances are named after the old statements."""

    def __init__(self, buffer: Hashable, copies: Sequence[Copy], originals: Sequence[OpStatement]) -> None:
        self.originals = {f"old{position}": statement for position, statement in enumerate(originals)}
        names = {statement: name for name, statement in self.originals.items()}
        uses = [(copy, reference) for copy in copies for reference in copy.references if reference.buffer == buffer]
        length = max(len(copy.time) for copy, _ in uses)
        accesses: dict[bool, list[isl.Map]] = {False: [], True: []}
        times, origins = [], []
        for position, (copy, reference) in enumerate(uses):
            elements, time, origin = _describe(copy, reference, length, f"new{position}")
            accesses[reference.writes].append(elements)
            times.append(time)
            origins.append(origin.set_tuple_name(isl.dim_type.out, names[copy.original]))
        dims = [f"x{k}" for k in range(accesses[True][0].dim(isl.dim_type.out))]
        self._end, end_time = (
            make_map(dims, results).set_tuple_name(isl.dim_type.in_, _AFTERWARDS)
            for results in (list(map(variable, dims)), [number(1 << 30)] * length)
        )
        self.reads, self._writes = _union(accesses[False]), _union(accesses[True])
        self._times, self.origins = _union([*times, end_time]), _union(origins)

    def _last_writers(self, reads: isl.UnionMap) -> isl.UnionMap:
        question = isl.UnionAccessInfo.from_sink(reads).set_must_source(self._writes).set_schedule_map(self._times)
        return question.compute_flow().get_must_dependence().reverse().apply_range(self.origins)

    @cached_property
    def sources(self) -> isl.UnionMap:
        """From each read to the old instance whose value it gets."""
        return self._last_writers(self.reads)

    @property
    def exposed(self) -> isl.UnionSet:
        """The reads that see what the buffer held at the start."""
        return self.reads.domain().subtract(self.sources.domain())

    @property
    def final(self) -> isl.UnionMap:
        """From each element to the old instance whose value it ends with."""
        return self._last_writers(_union([self._end]))


def _describe(copy: Copy, reference: Reference, length: int, name: str) -> Iterator[isl.Map]:
    """The maps from each lane of each instance to its element, to its time, and to the lane that it repeats."""
    sizes = {f"lane{k}": size for k, size in enumerate(reference.extents) if size > 1}
    bounds = [bound for lane, size in sizes.items() for bound in within(variable(lane), number(0), size)]
    element = [
        start + variable(f"lane{k}") if start and f"lane{k}" in sizes else start
        for k, start in enumerate(reference.subscripts or ())
    ]
    time = [*copy.time, *[number(0)] * (length - len(copy.time))]
    for results in element, time, [*copy.origin, *map(variable, sizes)]:
        found = make_map([*copy.dims, *sizes], results, [*copy.constraints, *bounds])
        yield found.set_tuple_name(isl.dim_type.in_, name)


def _same_flow(old: _Flow, new: _Flow, lifetime: Lifetime, relocated: bool) -> Verdict:
    expected = new.origins.apply_range(old.sources.apply_domain(old.origins))
    if not (lost := expected.subtract(new.sources)).is_empty():
        (read, when), (write, then) = _sample(lost.apply_domain(new.origins), old)
        return Violated(write, read, then, when)
    if relocated:  # reading unwritten memory is undefined, so such reads may see anything
        if (lifetime.written_before or lifetime.recurs) and not old.exposed.is_empty():
            [(read, _)] = _sample(old.origins.intersect_domain(old.exposed), old)
            return Unknown(read, "may read a value from before the nest")
    elif not (gained := new.sources.subtract(expected)).is_empty():
        (read, when), (write, then) = _sample(gained.apply_domain(new.origins), old)
        return Violated(read, write, when, then)
    if lifetime.read_after or (lifetime.recurs and not old.exposed.is_empty()):
        missing = old.final if relocated else old.final.subtract(new.final)
        if not missing.is_empty():
            [(write, then)] = _sample(missing, old)
            return StillNeeded(write, then)
    return Legal()


def _sample(pairs: isl.UnionMap, flow: _Flow) -> list[tuple[Op, tuple[int, ...]]]:
    """The old instances in one of these pairs, the same one on every run."""
    maps = pairs.get_map_list()
    found = min((m for k in range(maps.n_map()) if not (m := maps.get_at(k)).is_empty()), key=str)
    point = found.wrap().sample_point()
    start, instances = 0, []
    for side in isl.dim_type.in_, isl.dim_type.out:
        if statement := flow.originals.get(found.get_tuple_name(side) or ""):
            coordinates = (point.get_coordinate_val(isl.dim_type.set, start + k) for k in range(len(statement.dims)))
            instances.append((statement.op, tuple(integer(value) or 0 for value in coordinates)))
        start += found.dim(side)
    return instances
