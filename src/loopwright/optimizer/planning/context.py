"""What every strategy is given."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from math import ceil

from loopwright.analysis.linear import within
from loopwright.ir.remarks import Remarks
from loopwright.optimizer import costs
from loopwright.optimizer.machine import Machine
from loopwright.optimizer.planning.axes import axis_extent, is_dynamic, tile_start
from loopwright.optimizer.planning.graph import Axis, Graph
from loopwright.optimizer.program import Nest, Node, origins, source_of


class Context:
    """`plan` turns any graph into loops. A strategy takes one step, and hands what is left back to it."""

    def __init__(
        self, machine: Machine, plan: Callable[[Context, Graph], list[Node]], total: float, remarks: Remarks
    ) -> None:
        self.total = total  # the weight of all updates
        self.machine = machine
        self.remarks = remarks
        self._plan = plan
        self.counters: list[str] = []

    def plan(self, graph: Graph) -> list[Node]:
        return self._plan(self, graph)

    def matters(self, graph: Graph) -> bool:
        """Whether a graph is enough of all the work to be worth more code, or a remark."""
        return costs.weight(graph.heavy) * graph.repeats >= self.total / 50

    def report(self, name: str, graph: Graph, reason: str, **figures: object) -> None:
        """Record what was done, at each loop nest that has a part in it."""
        for origin in origins(graph.updates):
            self.remarks.passed(name, origin, reason, **figures)

    def report_fusion(self, graph: Graph, reason: str, **figures: object) -> None:
        """Record it at each loop nest but the first, with the place of the one before."""
        nests = list(origins(graph.updates).values())
        for earlier, update in pairwise(nests):
            self.remarks.passed("fuse", update.origin, reason, **figures, **source_of(earlier))
        if len(nests) == 1:
            self.remarks.passed("fuse", nests[0].origin, reason, **figures)

    def name(self) -> str:
        self.counters.append(f"c{len(self.counters)}")
        return self.counters[-1]

    def loop(self, graph: Graph, axis: Axis, size: int = 1, independent: bool = False) -> tuple[Nest, Graph]:
        """An empty loop over tiles of `size` along an axis, and the graph of one of its iterations."""
        nest = Nest(self.name(), [], independent=independent, trips=ceil(axis_extent(axis) / size))
        nest.guessed = is_dynamic(axis)
        threads = (
            1 if independent and (nest.trips >= 2 * graph.threads or nest.trips % graph.threads == 0) else graph.threads
        )
        if size == 1:
            return nest, graph.mapped(lambda update: update.fixed(axis[update], nest.counter), threads, nest.trips)
        start = tile_start(axis, nest.counter, size)
        return nest, graph.mapped(lambda update: update.where(*within(axis[update], start, size)), threads, nest.trips)

    def planned_loop(self, graph: Graph, axis: Axis, size: int = 1, independent: bool = False) -> list[Node]:
        nest, inner = self.loop(graph, axis, size, independent)
        nest.body = self.plan(inner)
        return [nest]


def stack(nests: list[Nest], body: list[Node]) -> list[Node]:
    """Put each of some loops at the end of the one before it, and `body` at the end of the last."""
    for nest in reversed(nests):
        nest.body += body
        body = [nest]
    return body
