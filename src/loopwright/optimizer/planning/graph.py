"""Updates under the same loops, with their dependences."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from loopwright.analysis.linear import Linear
from loopwright.analysis.ordering import Schedule
from loopwright.analysis.polyhedral import Dependence, Statement, dependences_between
from loopwright.optimizer import costs
from loopwright.optimizer.expressions import Array
from loopwright.optimizer.program import Update, reads_only_own_writes, reference

Axis = dict[Update, Linear]
"""One coordinate for each update: a way to line their instances up along a loop."""


def along(*axes: Mapping[Update, Linear]) -> Schedule:
    def schedule(statement: Statement) -> list[Linear]:
        assert isinstance(statement, Update)
        return [axis[statement] for axis in axes]

    return schedule


class Graph:
    """The counters of the loops around the updates are parameters, so only the dependences still to be kept show.

    `private` are the scratch arrays that no other update touches, and `threads` those that no outer loop has taken.
    `repeats` estimates how often they are run.
    """

    def __init__(self, updates: Iterable[Update], private: Iterable[Array], threads: int, repeats: float = 1) -> None:
        self.updates = list(updates)
        self.private, self.threads, self.repeats = frozenset(private), threads, repeats
        self._found: dict[tuple[Update, Update], list[Dependence]] = {}

    def between(self, source: Update, sink: Update) -> list[Dependence]:
        if (source, sink) not in self._found:
            self._found[source, sink] = list(dependences_between(source, sink))
        return self._found[source, sink]

    @cached_property
    def dependences(self) -> list[Dependence]:
        return [found for source in self.updates for sink in self.updates for found in self.between(source, sink)]

    @cached_property
    def ordering(self) -> list[Dependence]:
        """The dependences, less those between accumulations that may happen in any order."""
        return [dependence for dependence in self.dependences if not commutes(dependence)]

    @cached_property
    def heavy(self) -> Update:
        return costs.heaviest(self.updates)

    @cached_property
    def local(self) -> frozenset[Array]:
        """The private arrays whose values live only while these updates run."""
        used = dict.fromkeys(access.array for update in self.updates for access in update.accesses)
        return frozenset(
            array for array in used if array in self.private and reads_only_own_writes(self.updates, array)
        )

    def part(self, updates: Sequence[Update]) -> Graph:
        others = {access.array for update in self.updates if update not in updates for access in update.accesses}
        part = Graph(updates, self.private - others, self.threads, self.repeats)
        part._found = self._found
        return part

    def mapped(self, change: Callable[[Update], Update], threads: int | None = None, trips: float = 1) -> Graph:
        changed = Graph(map(change, self.updates), self.private, threads or self.threads, self.repeats * trips)
        changed._found = self._found
        return changed

    def components(self, ties: Iterable[tuple[Update, Update]] = ()) -> list[list[Update]]:
        """The strongly connected components, in an order that keeps all dependences and is near the original."""
        position: dict[Statement, int] = {update: index for index, update in enumerate(self.updates)}
        before = [1 << index for index in range(len(self.updates))]  # a bit for each update that must come first
        for source, sink in (*((dependence.source, dependence.sink) for dependence in self.ordering), *ties):
            before[position[sink]] |= 1 << position[source]
        for middle in range(len(before)):
            before = [mask | before[middle] if mask >> middle & 1 else mask for mask in before]
        groups: dict[int, list[Update]] = {}
        for update, mask in zip(self.updates, before):
            groups.setdefault(mask, []).append(update)
        ordered, placed = [], 0
        while groups:
            members = {mask: sum(1 << position[update] for update in group) for mask, group in groups.items()}
            free = [mask for mask in groups if not mask & ~placed & ~members[mask]]
            ready = next((mask for mask in free if not any(update.dims for update in groups[mask])), free[0])
            placed |= members[ready]
            ordered.append(groups.pop(ready))
        return ordered


def commutes(dependence: Dependence) -> bool:
    ends = (dependence.source, dependence.first), (dependence.sink, dependence.second)
    combiners = {
        update.combiner
        if isinstance(update, Update) and update.combiner and touch == reference(update.targets[0], touch.writes)
        else None
        for update, touch in ends
    }
    return len(combiners) == 1 and None not in combiners and dependence.exact
