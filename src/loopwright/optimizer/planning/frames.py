"""A kernel under construction: its loops are made one by one, from the outside in."""

from __future__ import annotations

from collections.abc import Collection

from loopwright.analysis.linear import variable
from loopwright.optimizer import costs
from loopwright.optimizer.planning.context import Context
from loopwright.optimizer.planning.graph import Axis, Graph
from loopwright.optimizer.planning.layouts import relaid
from loopwright.optimizer.planning.serial import in_fused_order, in_order
from loopwright.optimizer.planning.shapes import Shape
from loopwright.optimizer.program import Nest, Node, Update


class Frame:
    """`graph` holds the updates as they are inside the loops made so far."""

    def __init__(self, cx: Context, graph: Graph, shape: Shape) -> None:
        self.cx, self.graph, self.shape = cx, graph, shape
        self.description = ""
        self.figures: dict[str, int] = {}
        self._local = graph.local
        self._heavy = graph.updates.index(graph.heavy)
        self._coordinates = {dim: [axis[update] for update in graph.updates] for dim, axis in shape.axes.items()}

    @property
    def heavy(self) -> Update:
        return self.graph.updates[self._heavy]

    def _axis(self, dim: str) -> Axis:
        return dict(zip(self.graph.updates, self._coordinates.get(dim, [variable(dim)])))

    def loop(self, dim: str, width: int = 1) -> Nest:
        """The loop over a dim. One that is not an axis must be of a graph with one update."""
        nest, self.graph = self.cx.loop(self.graph, self._axis(dim), independent=dim in self.shape.axes)
        nest.width = width
        return nest

    def tiles(self, dim: str, size: int, always: bool = False, serial: bool = False) -> list[Nest]:
        """A loop over tiles of a dim; none if `size` is 0, or if one tile would hold it all."""
        if not always and (not size or (costs.static_extents(self.heavy)[dim] or size + 1) <= size):
            return []
        nest, self.graph = self.cx.loop(
            self.graph, self._axis(dim), size, independent=dim in self.shape.axes and not serial
        )
        return [nest]

    def outer_loops(self, but: Collection[str | None]) -> list[Nest]:
        """Loops over the other axes, in the order in which they index the largest array."""
        heavy = self.heavy
        largest = max(heavy.accesses, key=lambda access: costs.element_count(heavy, access))

        def place(dim: str) -> int:
            return next((k for k, index in enumerate(largest.subscripts) if dim in index.variables), -1)

        return [self.loop(dim) for dim in sorted((dim for dim in self.shape.axes if dim not in but), key=place)]

    def body(self, lane: Nest, fused: bool = False) -> list[Node]:
        """The sequential loops, once every axis has its loop."""
        self.lay_temporaries_along(lane)
        return (in_fused_order if fused else in_order)(self.cx, Graph(self.graph.updates, self.graph.private, 1))

    def lay_temporaries_along(self, lane: Nest) -> None:
        updates = self.graph.updates
        for array in dict.fromkeys(t.array for update in updates for t in update.targets if t.array in self._local):
            updates = relaid(updates, array, lane.counter) or updates
        self.graph = Graph(updates, self.graph.private, self.graph.threads, self.graph.repeats)
