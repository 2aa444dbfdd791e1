"""Straight-line code for all the copies of consecutive updates. Loads are shared, and stores are put off."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import groupby, product

from loopwright.analysis.linear import Linear, variables_of
from loopwright.analysis.polyhedra import implies
from loopwright.dialects import arith
from loopwright.ir.core import Value
from loopwright.ir.traits import Effects
from loopwright.ir.types import I1
from loopwright.optimizer.costs import NARROWEST_TRANSPOSED, Stride, is_contiguous, is_long_chain, stride
from loopwright.optimizer.emission import lanes
from loopwright.optimizer.emission.accesses import Accessor, Address
from loopwright.optimizer.emission.buffers import Buffers
from loopwright.optimizer.emission.scopes import Cell, Offsets, Scope
from loopwright.optimizer.expressions import Apply, Element, Expr, Holds, Index, Invariant, PairProducts, nodes
from loopwright.optimizer.program import Update

FARTHEST_SHIFT = 3


def address_of(scope: Scope, element: Element, offsets: Offsets, values: dict[Expr, Value] | None = None) -> Address:
    """`values` has the subscripts that depend on data."""
    subscripts = tuple(
        linear.substitute(offsets) if linear else (values or {})[index]
        for index, linear in zip(element.subscripts, element.linear)
    )
    return Address(element.array, subscripts, stride(element, scope.lane))


def load_mask(scope: Scope, element: Element, masks: Sequence[Linear], offsets: Offsets) -> Value | None:
    """The lanes to load. Copies that read the same elements get the same mask, wide enough for them all."""
    if scope.lane not in element.variables:
        return None
    for name in scope.blocks:
        if name not in element.variables and len({c[name] > 0 for c in masks if c[name]}) == 1:
            masks = [scope.corner(c, True, [name]) for c in masks]
            offsets = {other: value for other, value in offsets.items() if other != name}
    return lanes.mask(scope, (constraint.substitute(offsets) for constraint in masks))


class Straight:
    def __init__(self, scope: Scope, buffers: Buffers) -> None:
        self.scope, self.buffers = scope, buffers
        self._loaded: dict[tuple[Address, Value | None], Value] = {}
        self._stores: dict[Address, tuple[Value, Value | None]] = {}

    def flush(self) -> None:
        accessor, stores = Accessor(self.scope, self.buffers), self._stores
        while stores:
            address = next(iter(stores))
            row = address.interleaved(self.scope.lane)
            if row and all(part in stores and stores[part][1] is None for part in row):
                accessor.store_interleaved(address, [stores.pop(part)[0] for part in row])
            else:
                accessor.store(address, *stores.pop(address))

    def _under(
        self, conditions: Sequence[Linear], update: Update, masks: Sequence[Linear], copies: list[Offsets]
    ) -> None:
        def emit(inner: Scope) -> None:
            code = Straight(inner, self.buffers)
            code._copies(update, masks, copies)
            code.flush()

        self.flush()
        self._loaded = {}
        self.scope.when(self.scope.holds(conditions), emit)

    def update(self, update: Update) -> None:
        scope = self.scope
        pending = scope.open([*update.constraints, *scope.limits])
        masks = [constraint for constraint in pending if constraint.uses([scope.lane])]
        each = [c for c in pending if c not in masks and c.uses(scope.blocks)]
        once = [scope.corner(c, True) for c in pending if c not in each and c not in scope.possible and not c.floors]
        once += [c for c in pending if c.floors and not c.uses(scope.blocks)]
        if each:
            for own, copies in groupby(scope.copies(), lambda offsets: [c.substitute(offsets) for c in each]):
                self._under([*once, *own], update, masks, list(copies))
        elif once:
            self._under(once, update, masks, scope.copies())
        else:
            self._copies(update, masks, scope.copies(), whole_block=True)

    def _copies(
        self, update: Update, masks: Sequence[Linear], copies: list[Offsets], whole_block: bool = False
    ) -> None:
        """The vectors of a row are independent. Those of a long chain take turns, or the processor would wait on it."""
        scope = self.scope
        together = scope.blocks[scope.lane][1] // scope.lanes if scope.lane and is_long_chain(update) else 1
        for first in range(0, len(copies), together):
            group = [(offsets, dict[Expr, Value]()) for offsets in copies[first : first + together]]
            for expr, (offsets, values) in product(_needed(update), group):
                if isinstance(expr, Element):
                    written = any(target.array is expr.array for target in update.targets)
                    shifted = (
                        self._from_neighbours(update, expr, offsets, written) if whole_block and not masks else None
                    )
                    values[expr] = shifted or self._load(expr, masks, offsets, values, whole_block and not written)
                else:
                    values[expr] = self._compute(expr, masks, offsets, values)
            for offsets, values in group:
                self._assign(update, masks, offsets, values)

    def _assign(self, update: Update, masks: Sequence[Linear], offsets: Offsets, values: dict[Expr, Value]) -> None:
        scope = self.scope
        for target, value in update.assignments:
            address, guard = address_of(scope, target, offsets, values), _guard(target, values)
            cell = scope.cells.get(key := _cell_key(scope, address, offsets))
            covered = (*scope.known, *cell.covered) if cell else ()
            needed = [c for c in masks if not (cell and cell.covered and implies(covered, c))]
            mask = lanes.both(scope, lanes.mask(scope, (c.substitute(offsets) for c in needed)), guard)
            if cell is None:
                self._store(address, values[value], mask)
                continue
            new = lanes.spread(scope, values[value]) if lanes.is_vector(cell.value) else values[value]
            scope.cells[key] = Cell(scope.op(arith.Select, mask, new, cell.value) if mask else new, cell.covered)

    def _compute(self, expr: Expr, masks: Sequence[Linear], offsets: Offsets, values: dict[Expr, Value]) -> Value:
        scope = self.scope
        if isinstance(expr, Invariant):
            return expr.value
        if isinstance(expr, Index):
            return lanes.index_value(scope, expr.linear.substitute(offsets))
        if isinstance(expr, Holds):
            unsettled = (constraint.substitute(offsets) for constraint in scope.open(expr.constraints))
            return lanes.mask(scope, unsettled) or scope.constant(1, I1)
        assert isinstance(expr, Apply)
        operands, types = [values[operand] for operand in expr.operands], list(expr.types)
        if expr.kind is arith.Constant:
            return scope.constant(dict(expr.attrs)["value"], expr.type)
        if expr.kind is arith.Select and operands[0].constant is not None:
            return operands[1 if operands[0].constant else 2]
        if masks and expr.kind.effects & Effects.MAY_TRAP and operands[-1].constant in (None, 0, -1):
            # Idle lanes divide by one, or else divide zero by what the working lanes divide by.
            position = 0 if expr.operands[1].variables.isdisjoint(scope.blocks) and len(masks) == 1 else 1
            active = lanes.mask(scope, (constraint.substitute(offsets) for constraint in masks))
            assert active is not None
            harmless = scope.constant(position, lanes.vector_type(scope, expr.operands[position].type))
            operands[position] = scope.op(arith.Select, active, lanes.spread(scope, operands[position]), harmless)
        if expr.kind is PairProducts:
            return lanes.pair_products(scope, *operands)
        if any(map(lanes.is_vector, operands)):
            operands = [lanes.spread(scope, operand) for operand in operands]
            types = [lanes.vector_type(scope, type) for type in types]

        def make() -> Value:
            return scope.build.insert(expr.kind(operands, types, dict(expr.attrs), loc=scope.build.loc)).results[0]

        op = scope.shared((expr.kind, expr.attrs, *operands, *types), make).op
        assert op is not None
        return op.results[expr.position]

    def _load(
        self, element: Element, masks: Sequence[Linear], offsets: Offsets, values: dict[Expr, Value], in_blocks: bool
    ) -> Value:
        scope = self.scope
        address, guard = address_of(scope, element, offsets, values), _guard(element, values)
        if cell := scope.cells.get(_cell_key(scope, address, offsets)):
            return cell.value
        if address in scope.hoisted:
            return scope.hoisted[address]
        mask = load_mask(scope, element, masks, offsets)
        if address in self._stores and self._stores[address][1] in (None, mask):
            return self._stores[address][0]
        if not self._undisturbed(address):
            self.flush()
        accessor = Accessor(scope, self.buffers, variables_of(masks))
        if guard is not None:
            return accessor.load(address, mask, guard)
        if (address, mask) not in self._loaded:
            across = self._transposable(element, masks) if in_blocks else None
            if (
                across
                and offsets[across].constant % min(scope.lanes, scope.blocks[across][1]) == 0
                and not self._stored(address)
            ):
                self._loaded |= {(copy, mask): value for copy, value in accessor.load_block(address, across).items()}
            else:
                self._loaded[address, mask] = accessor.load(address, mask, None)
        return self._loaded[address, mask]

    def _from_neighbours(self, update: Update, element: Element, offsets: Offsets, written: bool) -> Value | None:
        """A vector a few elements off the stored one, shuffled from those in line with it that are loaded anyway.

        That spares a load across two cache lines, and one across two recent stores, which would wait for both.
        """
        scope, column = self.scope, update.targets[0].linear[-1:]
        if (
            stride(element, scope.lane) is not Stride.UNIT
            or element.guard
            or not element.affine
            or not column
            or not column[0]
        ):
            return None
        gap = element.affine[-1] - column[0]
        anchor = Element(element.array, [*element.affine[:-1], column[0]])
        if gap.terms or not 0 < abs(gap.constant) <= FARTHEST_SHIFT or anchor not in update.reads or scope.lanes < 4:
            return None
        side = scope.lanes if gap.constant > 0 else -scope.lanes
        beyond = offsets | {scope.lane: offsets[scope.lane] + side}
        if 0 <= beyond[scope.lane].constant < scope.blocks[scope.lane][1]:
            neighbour = self._load(anchor, (), beyond, {}, False)
        elif written and abs(gap.constant) == 1 and self._undisturbed(address_of(scope, element, offsets)):
            edge = replace(address_of(scope, element, offsets), stride=Stride.UNIFORM)
            edge = edge.moved(scope.lane, scope.lanes - 1 if side > 0 else 0)
            neighbour = lanes.spread(scope, Accessor(scope, self.buffers).load(edge, None, None))
        else:
            return None
        pair = self._load(anchor, (), offsets, {}, False), neighbour
        first = gap.constant % scope.lanes
        return lanes.shuffle(scope, *(pair if side > 0 else pair[::-1]), range(first, first + scope.lanes))

    def _undisturbed(self, address: Address) -> bool:
        return all(address.is_apart(other, self.scope) for other in self._stores)

    def _stored(self, address: Address) -> bool:
        return any(other.array is address.array for other in self._stores)

    def _transposable(self, element: Element, masks: Sequence[Linear]) -> str | None:
        """An unrolled loop along which an access with far-apart lanes is contiguous."""
        scope = self.scope
        if stride(element, scope.lane) is Stride.LONG and element.affine is not None and scope.lanes.bit_count() == 1:
            for name, (_, width) in scope.blocks.items():
                if (
                    name != scope.lane
                    and width >= min(scope.lanes, NARROWEST_TRANSPOSED)
                    and width.bit_count() == 1
                    and is_contiguous(element, name)
                ):
                    return None if any(constraint[name] for constraint in masks) else name
        return None

    def _store(self, address: Address, value: Value, mask: Value | None) -> None:
        overwrites = address in self._stores and mask in (None, self._stores[address][1])
        if not all(address.is_apart(other, self.scope) or (overwrites and other == address) for other in self._stores):
            self.flush()
        self._loaded = {key: old for key, old in self._loaded.items() if address.is_apart(key[0], self.scope)}
        self._stores[address] = value, mask
        self.scope.stored[address] = value if address.stride is Stride.UNIFORM else lanes.spread(self.scope, value)


def _needed(update: Update) -> list[Expr]:
    """Its expressions, less the linear subscripts that are no more than that."""
    subscripts = {index for access in update.accesses for index in access.subscripts if isinstance(index, Index)}
    used = {operand for expr in update.operations for operand in expr.operands} | {v for _, v in update.assignments}
    return [expr for expr in nodes(update.inputs) if expr not in subscripts or expr in used]


def _cell_key(scope: Scope, address: Address, offsets: Offsets) -> Hashable:
    """Where the lanes run along a reduction, each vector of the block has partial results of its own."""
    partial = (address, offsets[scope.lane].constant) if scope.lane else address
    return partial if partial in scope.cells else address


def _guard(element: Element, values: dict[Expr, Value]) -> Value | None:
    guard = values[element.guard] if element.guard else None
    return None if guard is None or guard.constant else guard
