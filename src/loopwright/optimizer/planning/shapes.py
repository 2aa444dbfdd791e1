"""The shape of a kernel: which loop runs across the lanes, which is unrolled with it, and how far."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import ceil

from loopwright.analysis.linear import variable
from loopwright.optimizer import costs
from loopwright.optimizer.costs import Stride, stride
from loopwright.optimizer.expressions import Element, rewrite
from loopwright.optimizer.machine import Machine
from loopwright.optimizer.planning.axes import dim_of, parallel_axes
from loopwright.optimizer.planning.graph import Axis, Graph
from loopwright.optimizer.program import Update

LARGEST_BODY = 260  # ops in an unrolled body; more buys nothing and costs compile time
STRIP_ROWS = 32  # iterations that hide the latency of one step of a recurrence
PIECE_STEPS = 256  # of a strip that is transposed piece by piece, so that its buffers stay in the cache
DEEPEST_PANEL = 384  # reduction steps over which a register tile's scalar operands stay in the first cache


@dataclass
class Shape:
    """Dims are those of the graph's heaviest update."""

    axes: dict[str, Axis]  # the dims that are parallel for every update
    lane: str  # one of `axes`, or a reduction that may be regrouped
    lanes: int  # 1 if the kernel stays scalar
    cost: float  # of all the updates, per instance of the heaviest
    jam: str | None  # another of `axes`, along which loaded vectors are used again
    inner: list[str]  # the dims that stay sequential

    @property
    def regroups(self) -> bool:
        return self.lane not in self.axes


def choose_shape(graph: Graph, machine: Machine) -> Shape | None:
    """The cheapest way to run a graph as one kernel; None if it has neither a parallel loop nor a free reduction."""
    heavy, axes = graph.heavy, parallel_axes(graph)
    lanes = costs.lane_count(graph.updates, machine)
    shares = {update: costs.runs(update) / costs.runs(heavy) for update in graph.updates}
    scalar = sum(costs.scalar_cost(update) * share for update, share in shares.items())

    def cost_of(update: Update, lane: str) -> float:
        streamed = (read for read in heavy.reads if lane in read.variables and read not in heavy.targets)
        contracts = len(axes) < len(heavy.dims) and any(not read.variables >= axes.keys() for read in streamed)
        dim = dim_of(update, axes[lane][update])
        return costs.lane_cost(update, dim, lanes, graph.local, contracts) if dim else costs.scalar_cost(update)

    options = {dim: sum(cost_of(update, dim) * shares[update] for update in shares) for dim in reversed(axes)}
    if len(graph.updates) == 1 and heavy.combiner and not graph.ordering and lanes > 1:
        steps = (dim for dim in reversed(heavy.dims) if dim not in heavy.targets[0].variables)
        for dim in (dim for dim in steps if heavy.projects_exactly([dim])):
            options[dim] = costs.lane_cost(heavy, dim, lanes) * 1.25 + 12 / costs.extent(heavy, dim)
    if not options:
        return None
    lane = min(options, key=options.__getitem__)
    cost = options[lane]
    if lanes == 1 or cost >= scalar:
        if not axes:
            return None
        lanes, cost = 1, scalar
        lane = max(reversed(axes), key=lambda dim: sum(costs.is_contiguous(a, dim) for a in heavy.accesses))
    if 1 < (count := costs.extent(heavy, lane)) < lanes and lane in axes:  # a masked store holds up the next row's load
        far = any(stride(access, lane) is not Stride.UNIT for access in heavy.accesses if lane in access.variables)
        lanes = 1 << (count - 1).bit_length() if far or count % 2 else count
    savings = {dim: _shared_loads(heavy, lane, dim) for dim in reversed(axes) if dim != lane}
    jam = max(savings, key=savings.__getitem__, default=None)
    inner = [dim for dim in heavy.dims if dim not in axes]
    return Shape(axes, lane, lanes, cost, jam if jam and savings[jam] else None, inner)


def _shared_loads(update: Update, lane: str, dim: str) -> float:
    """The share of its vector loads that an iteration finds done by its neighbour along `dim`."""
    vectors = [read for read in update.reads if lane in read.variables]
    moved = rewrite(vectors, {dim: variable(dim) + 1})
    return sum(load in vectors for load in moved) * (1 - 1 / min(costs.extent(update, dim), 8))


def streamed_operands(update: Update, shape: Shape, name: str) -> list[Element]:
    """The loads that change both along `name` and from one step of the sequential loops to the next."""
    return [read for read in update.reads if name in read.variables and not read.variables.isdisjoint(shape.inner)]


def rows_of(update: Update, shape: Shape) -> list[str]:
    """The parallel dims along which a contraction uses the vectors of its operands again."""
    shared = [read for read in streamed_operands(update, shape, shape.lane) if shape.jam not in read.variables]
    return [dim for dim in shape.axes if not any(dim in read.variables for read in shared)]


def is_contraction(update: Update, shape: Shape) -> bool:
    """Whether a tile of results can stay in registers while operands, each used several times, stream past."""
    held = all(target.variables.isdisjoint(shape.inner) for target in update.targets)
    shared = any(shape.jam not in read.variables for read in streamed_operands(update, shape, shape.lane))
    return bool(shape.jam and held and shared) and not shape.regroups


def panel_depth(update: Update, shape: Shape) -> int:
    """How many vectors of its longest operand one lane's reduction reads."""
    operands = streamed_operands(update, shape, shape.lane)
    return max((costs.instances(update, read.variables.intersection(shape.inner)) for read in operands), default=1)


def needs_deep_tiles(update: Update, shape: Shape) -> bool:
    """Whether the operands are too long for the cache, in a way that tiling the outermost reduction cures."""
    if not is_contraction(update, shape) or (depth := panel_depth(update, shape)) <= 2 * DEEPEST_PANEL:
        return False
    return depth > panel_depth(update, replace(shape, inner=shape.inner[1:]))


def awkward(graph: Graph, shape: Shape) -> Iterator[tuple[Update, Element, list[str]]]:
    """The accesses whose lanes are far apart, each with its update and that update's sequential dims."""
    for update in graph.updates:
        lane, *others = (dim_of(update, shape.axes[dim][update]) for dim in (shape.lane, *shape.axes))
        for access in update.accesses:
            if lane and access.array not in graph.local and stride(access, lane) is Stride.LONG:
                yield update, access, [dim for dim in update.dims if dim not in others]


def register_tile(update: Update, shape: Shape, machine: Machine) -> tuple[int, int]:
    """The rows and the vectors per row that need the fewest loads per result and fit the registers."""
    assert shape.jam is not None
    vectors = len(streamed_operands(update, shape, shape.lane))
    scalars = len(streamed_operands(update, shape, shape.jam))
    height, width = costs.extent(update, shape.jam), max(1, costs.extent(update, shape.lane) // shape.lanes)

    def time(rows: int, columns: int) -> float:
        """Per result. What is left over at the edges runs one row or one vector at a time."""
        return sum(
            count * (1 + 0.8 * (vectors / r + scalars / c) + 2 / (r * c))
            for r, across in ((rows, height - height % rows), (1, height % rows))
            for c, count in ((columns, across * (width - width % columns)), (1, across * (width % columns)))
        )

    fitting = [
        (rows, columns)
        for rows, columns in product((8, 6, 5, 4, 3, 2, 1), (4, 3, 2, 1))
        if rows <= height
        and columns <= width
        and rows * columns * len(update.targets) + columns * vectors + 3 <= machine.registers
        and rows * columns * len(update.operations) <= LARGEST_BODY
    ]
    return min(fitting, key=lambda tile: time(*tile), default=(1, 1))


def has_wide_edge(update: Update, shape: Shape, width: int) -> bool:
    """Whether so much may be left after the full blocks of lanes that one more, under masks, is worth its code."""
    count = costs.static_extents(update)[shape.lane]
    return 1 < shape.lanes < width and (count is None or (2 * (count % width) > width and count < 8 * width))


def copies(graph: Graph, most: int, body: int = LARGEST_BODY // 2) -> int:
    """The largest power of two, up to `most`, by which the graph's updates are worth unrolling."""
    size = sum(len(update.operations) + len(update.accesses) for update in graph.updates)
    while most > 1 and most * size > body:
        most //= 2
    return most


def evened(extent: int, size: int) -> int:
    """The least size that covers `extent` in as few pieces as `size` does."""
    return ceil(extent / ceil(extent / size))
