"""The one cost model. Costs count issue slots of a simple vector op; sizes are estimates in iterations and bytes."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from enum import Enum, auto
from math import ceil, prod
from weakref import WeakKeyDictionary

import islpy as isl

from loopwright.analysis.linear import Linear
from loopwright.analysis.polyhedra import integer, make_set, value_range
from loopwright.ir.traits import Traits
from loopwright.ir.types import INDEX, ComplexType, Type, bit_width, byte_size
from loopwright.optimizer.expressions import Apply, Array, Element, Expr, nodes
from loopwright.optimizer.machine import Machine
from loopwright.optimizer.program import Update
from loopwright.transforms.vectorize.widen import is_lane_type

UNKNOWN_EXTENT = 1024
LONG_CHAIN = 20  # operations, each waiting for the one before
LONG_STEP = 6  # operations from one value of an accumulator to the next, which one vector alone would wait for
RARELY = 1 / 32
SLOTS_PER_MICROSECOND = 10_000
WIDEST_SHUFFLED_STRIDE = 4
NARROWEST_TRANSPOSED = 4  # elements of a row
TRANSPOSED_COST = 4  # per vector
LANE_BY_LANE_COST = 2.5  # per element
_SLOW_OPS = {"divf": 10, "sqrt": 14, "rsqrt": 24, "remf": 100}
_DIVISIONS = ("divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi")
_SIMPLE_MATH = ("absf", "absi", "ceil", "floor", "round", "roundeven", "trunc", "copysign", "fma", "ctlz", "ctpop")
_STATIC_EXTENTS: WeakKeyDictionary[Update, dict[str, int | None]] = WeakKeyDictionary()
_LIKELY_EXTENTS: WeakKeyDictionary[Update, dict[str, int | None]] = WeakKeyDictionary()


class Stride(Enum):
    """How the elements of consecutive iterations lie."""

    UNIFORM = auto()
    UNIT = auto()
    REVERSED = auto()
    SHORT = auto()  # a few elements apart in one row, forwards or backwards
    LONG = auto()
    IRREGULAR = auto()


def stride(element: Element, name: str) -> Stride:
    if not any(name in index.variables for index in element.subscripts):
        return Stride.UNIFORM
    for index, linear in zip(element.subscripts, element.linear):
        if name in index.variables and (linear is None or any(f.numerator.uses([name]) for f in linear.floors)):
            return Stride.IRREGULAR
    *outer, last = (linear[name] if linear else 0 for linear in element.linear)
    if any(outer) or not element.array.has_unit_stride or abs(last) > WIDEST_SHUFFLED_STRIDE:
        return Stride.LONG
    return {1: Stride.UNIT, -1: Stride.REVERSED}.get(last, Stride.SHORT)


def is_contiguous(element: Element, name: str) -> bool:
    return stride(element, name) in (Stride.UNIT, Stride.REVERSED)


def _spans(update: Update, domain: isl.Set) -> dict[str, int | None]:
    gaps = isl.Map.from_domain_and_range(domain, domain).deltas()
    spans = (integer(gaps.dim_max_val(position)) for position in range(len(update.dims)))
    return {dim: None if span is None else span + 1 for dim, span in zip(update.dims, spans)}


def static_extents(update: Update) -> dict[str, int | None]:
    """For each dim, the most values that it takes while the parameters stay fixed; None if there is no limit."""
    if update not in _STATIC_EXTENTS:
        _STATIC_EXTENTS[update] = _spans(update, update.domain)
    return _STATIC_EXTENTS[update]


def extent(update: Update, dim: str) -> int:
    if (size := static_extents(update)[dim]) is not None:
        return size
    if update not in _LIKELY_EXTENTS:
        _LIKELY_EXTENTS[update] = _spans(update, make_set(update.dims, [*update.constraints, *update.hints]))
    return _LIKELY_EXTENTS[update][dim] or UNKNOWN_EXTENT


def instances(update: Update, dims: Iterable[str] | None = None) -> int:
    return prod(extent(update, dim) for dim in (update.dims if dims is None else dims))


def _reach(update: Update, index: Linear) -> int:
    least, most = value_range(update.constraints, index) if index.floors else (None, None)
    if least is not None and most is not None:
        return most - least + 1
    return 1 + sum(max(abs(index[dim]), 1) * (extent(update, dim) - 1) for dim in update.dims if index.uses([dim]))


def element_count(update: Update, element: Element) -> int:
    """How many different elements an access touches."""
    dims = [dim for dim in update.dims if dim in element.variables]
    if element.affine is None:
        return instances(update, dims)
    box = prod(_reach(update, index) for index in element.affine)
    return min(box, instances(update, dims))


def footprints(updates: Iterable[Update]) -> dict[Array, int]:
    """The bytes of each array that the updates touch."""
    sizes: dict[Array, int] = {}
    for update in updates:
        for element in update.accesses:
            size = element_count(update, element) * byte_size(element.type)
            sizes[element.array] = max(size, sizes.get(element.array, 0))
    return sizes


def footprint(updates: Iterable[Update]) -> int:
    return sum(footprints(updates).values())


def _divides_slowly(expr: Apply) -> bool:
    """Division by a value that does not change becomes a multiplication."""
    return expr.kind.name.partition(".")[2] in _DIVISIONS and bool(expr.operands[1].variables)


def operation_cost(expr: Expr) -> int:
    if not isinstance(expr, Apply) or not expr.operands:
        return 0
    dialect, _, name = expr.kind.name.partition(".")
    if name in _DIVISIONS:
        return 20 if _divides_slowly(expr) else 6 if bit_width(expr.type) <= 32 else 12
    if name == "mului_extended":
        return 8  # for each of its two results
    if dialect == "math" and name not in _SIMPLE_MATH:
        return _SLOW_OPS.get(name, 30)
    return _SLOW_OPS.get(name, 4 if isinstance(expr.type, ComplexType) else 1)


def scalar_cost(update: Update) -> int:
    return sum(map(operation_cost, update.operations)) + len(update.reads) + len(update.targets)


def latency(update: Update) -> int:
    """The longest chain of operations from the old value of an element that it stores to the new one."""
    chains: dict[Expr, int] = dict.fromkeys(update.targets, 0)
    for expr in update.operations:
        if waits := [chains[operand] for operand in expr.operands if operand in chains]:
            chains[expr] = max(waits) + operation_cost(expr)
    return max(chains.values())


def is_long_chain(update: Update) -> bool:
    return max(value.depth for _, value in update.assignments) > LONG_CHAIN


def runs(update: Update) -> float:
    """Its instances in an average iteration of the outer loops, of which it may run in one only."""
    tied = any(-c in update.constraints and not c.uses(update.dims) for c in update.constraints)
    return instances(update) * (RARELY if tied else 1)


def weight(update: Update) -> float:
    return runs(update) * scalar_cost(update)


def heaviest(updates: Iterable[Update]) -> Update:
    return max(updates, key=weight)


def is_storable(type: Type) -> bool:
    """Whether a vector of `type` lies in memory as its scalars do."""
    return is_lane_type(type) and bit_width(type) in (8, 16, 32, 64)


def _fits_a_lane(expr: Expr) -> bool:
    return is_storable(expr.type) if isinstance(expr, Element) else is_lane_type(expr.type)


def without_lanes(updates: Iterable[Update]) -> Expr | None:
    """An expression that changes from one iteration to the next, and has no vector form."""
    for update in updates:
        for expr in nodes([*update.inputs, *update.targets]):
            widens = not isinstance(expr, Apply) or not expr.operands or expr.kind.traits & Traits.ELEMENTWISE
            if not (
                (_fits_a_lane(expr) and widens and bit_width(expr.type) <= 64) or expr.variables.isdisjoint(update.dims)
            ):
                return expr
    return None


def lane_count(updates: Collection[Update], machine: Machine) -> int:
    """The lanes in a vector of the updates' widest data; 1 if they cannot be widened."""
    if without_lanes(updates):
        return 1
    varying = (expr for update in updates for expr in nodes([*update.inputs, *update.targets]) if expr.variables)
    data = (e for e in varying if _fits_a_lane(e) and (e.type is not INDEX or isinstance(e, Element)))
    return machine.vector_bytes // max((byte_size(expr.type) for expr in data), default=1)


def lane_cost(update: Update, dim: str, lanes: int, private: Collection[Array] = (), contracts: bool = False) -> float:
    """The cost of one instance when `dim` runs across the lanes.

    `private` arrays can have any layout. A kernel that `contracts` moves its results lane by lane.
    """
    total = float(sum(map(operation_cost, update.operations)))
    if any(map(_divides_slowly, update.operations)):
        total += 16 * lanes  # there is no vector division of integers
    for element in update.accesses:
        kind = Stride.UNIT if element.array in private else stride(element, dim)
        reuse = instances(update, (other for other in update.dims if other not in element.variables))
        writes = element in update.targets
        if kind in (Stride.UNIFORM, Stride.UNIT):
            total += 1
        elif kind in (Stride.REVERSED, Stride.SHORT):
            total += 1 + (1 + 4 * (writes and kind is Stride.SHORT)) / min(reuse, 8)
        elif kind is Stride.IRREGULAR:
            total += LANE_BY_LANE_COST * lanes * (1 + writes)
        else:
            narrowest = lanes if writes else min(lanes, NARROWEST_TRANSPOSED)
            movable = any(is_contiguous(element, other) and extent(update, other) >= narrowest for other in update.dims)
            movable = movable and not (writes and contracts)
            move = TRANSPOSED_COST if movable else LANE_BY_LANE_COST * lanes
            move *= 1 if movable or extent(update, dim) >= 4 * lanes else 3  # mostly at an edge, lanes are clamped
            total += 1 + writes + move * (1 + writes) / reuse
    count = extent(update, dim)
    return total * ceil(count / lanes) / count
