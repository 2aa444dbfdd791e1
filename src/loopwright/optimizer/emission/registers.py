"""What a loop keeps in registers: elements that stay put, and those that one iteration hands to the next."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from loopwright.analysis.linear import Linear, equal, variable, variables_of
from loopwright.analysis.polyhedra import is_feasible, project
from loopwright.dialects import vector
from loopwright.ir.core import Value
from loopwright.optimizer.emission import lanes
from loopwright.optimizer.emission.accesses import Accessor, Address
from loopwright.optimizer.emission.buffers import Buffers
from loopwright.optimizer.emission.scopes import Cell, Scope
from loopwright.optimizer.emission.updates import address_of, load_mask
from loopwright.optimizer.expressions import Element
from loopwright.optimizer.program import Nest, Update, identity, nests_in, updates_in

MOST_HOISTED = 40
_FLOAT_IDENTITIES = {"addf": -0.0, "mulf": 1.0}  # the other combiners of floats are idempotent
_REDUCTION_KINDS = {
    "addi": "add",
    "addf": "add",
    "muli": "mul",
    "mulf": "mul",
    "andi": "and",
    "ori": "or",
    "xori": "xor",
}


class _Loop:
    def __init__(self, scope: Scope, nest: Nest) -> None:
        self.scope, self.nest = scope, nest
        self.updates = list(updates_in(nest.body))
        inner = list(nests_in([nest]))
        self.counters = tuple(dict.fromkeys(loop.counter for loop in inner))
        self.is_innermost = len(inner) == 1
        self._own_scratch = {allocation.array for loop in inner for allocation in loop.scratch}

    def stays_put(self, element: Element) -> bool:
        fixed = element.affine is not None and element.variables.isdisjoint(self.counters)
        return fixed and element.array not in self._own_scratch

    def masks(self, update: Update) -> tuple[Linear, ...] | None:
        """Where in the block the update runs at all during the loop; None if that cannot be told exactly."""
        if not update.projects_exactly(self.counters):
            return None
        return tuple(self.scope.open([*project(update.constraints, self.counters), *self.scope.limits]))

    def may_meet(self, update: Update, element: Element, other: Update, access: Element) -> bool:
        if element.array is not access.array:
            return False
        primed = {name: variable(f"{name}_other") for name in (*self.counters, *self.scope.blocks)}
        pairs = zip(element.linear, access.linear)
        same = [c for mine, theirs in pairs if mine and theirs for c in equal(mine, theirs.substitute(primed))]
        return is_feasible((*update.constraints, *(c.substitute(primed) for c in other.constraints), *same))

    def accumulators(self) -> Iterator[tuple[Element, tuple[Linear, ...]]]:
        vectors = [loop.counter for loop in nests_in([self.nest]) if loop.lanes and not loop.regroups]
        across = {*vectors, self.scope.lane} - {""}
        for update in self.updates:
            for target in (target for target in update.targets if target.variables >= across):
                if target not in update.reads or target.guard or not self.stays_put(target):
                    continue
                others = [(u, a) for u in self.updates for a in u.accesses if a.array is target.array]
                free = self.nest.regroups  # the planner has shown that nothing else sees the partial results
                if (masks := self.masks(update)) is not None and all(
                    self.masks(u) == masks if a is target else free or not self.may_meet(update, target, u, a)
                    for u, a in others
                ):
                    yield target, masks

    def recurrences(self) -> Iterator[tuple[Element, Element, tuple[Linear, ...]]]:
        """Reads of what the iteration before stored, each with that store, which is the only one to its array."""
        counter, blocks = self.nest.counter, self.scope.blocks
        writes = [(update, target) for update in self.updates for target in update.targets]
        for update, target in writes if self.is_innermost and self.nest.width == 1 else ():
            alone = sum(other.array is target.array for _, other in writes) == 1
            if not alone or target.guard or target.affine is None or counter not in target.variables:
                continue
            previous = target.moved({counter: variable(counter) - 1})
            readers = [other for other in self.updates if previous in other.reads]
            masks = self.masks(update)
            simple = masks is not None and all(c[self.scope.lane] for c in masks) and target.variables >= {*blocks}
            same = all(other.constraints == update.constraints for other in readers)
            stepwise = not any(floor.numerator.uses([counter, *blocks]) for i in target.affine for floor in i.floors)
            if masks is not None and simple and same and readers and stepwise:
                yield previous, target, masks

    def invariants(self) -> Iterator[tuple[Element, tuple[Linear, ...]]]:
        for update in self.updates if self.is_innermost else ():
            for read in update.reads:
                writes = ((other, target) for other in self.updates for target in other.targets)
                steady = (
                    not read.guard and self.stays_put(read) and not any(self.may_meet(update, read, *w) for w in writes)
                )
                shared = [other for other in self.updates if read in other.reads]
                masks = self.masks(update) if steady else None
                if (
                    masks is not None
                    and all(c[self.scope.lane] for c in masks)
                    and all(self.masks(u) == masks for u in shared)
                ):
                    yield read, masks


@contextmanager
def in_registers(scope: Scope, buffers: Buffers, nest: Nest, start: Linear | None) -> Iterator[None]:
    """The loop is emitted inside this context. With a `start`, every iteration from there runs every update."""
    loop, hoisted = _Loop(scope, nest), dict(scope.hoisted)
    for read, masks in loop.invariants():
        for offsets in scope.copies(read.variables):
            address = address_of(scope, read, offsets)
            if address not in scope.hoisted and address not in scope.cells and len(scope.hoisted) < MOST_HOISTED:
                mask = load_mask(scope, read, masks, offsets)
                scope.hoisted[address] = Accessor(scope, buffers, variables_of(masks)).load(address, mask, None)
    held: list[tuple[Address, Value | None]] = []
    for target, masks in loop.accumulators():
        if any(constraint[name] for constraint in masks for name in scope.blocks if name not in target.variables):
            continue
        for offsets in scope.copies(target.variables):
            if (address := address_of(scope, target, offsets)) not in scope.cells:
                mask, guard = (
                    lanes.mask(scope, (c.substitute(offsets) for c in masks if c.uses([scope.lane]) == across))
                    for across in (True, False)
                )
                scope.cells[address] = Cell(
                    Accessor(scope, buffers, variables_of(masks)).load(address, mask, guard), masks
                )
                held.append((address, lanes.both(scope, mask, guard)))
    handed_on: list[tuple[Hashable, Hashable]] = []
    for read, target, masks in loop.recurrences() if start is not None else ():
        for offsets in scope.copies(target.variables):
            if start is not None and (key := address_of(scope, read, offsets)) not in scope.cells:
                first = address_of(scope, read, {**offsets, nest.counter: start})
                mask = lanes.mask(scope, (constraint.substitute(offsets) for constraint in masks))
                scope.cells[key] = Cell(Accessor(scope, buffers, variables_of(masks)).load(first, mask, None), ())
                handed_on.append((key, address_of(scope, target, offsets)))
    scope.handed_on[nest] = handed_on
    with _partial_results(scope, loop):
        yield
    for cell, _ in scope.handed_on.pop(nest):
        del scope.cells[cell]
    for address, mask in held:
        Accessor(scope, buffers).store(address, scope.cells.pop(address).value, mask)
    scope.hoisted = hoisted


@contextmanager
def _partial_results(scope: Scope, loop: _Loop) -> Iterator[None]:
    """Where the lanes run along a reduction, each lane of each vector has its own accumulator."""
    nest, update = loop.nest, loop.updates[0]
    if not nest.regroups:
        yield
        return
    combiner = update.combiner
    assert combiner is not None
    name, inner = combiner.removeprefix("arith."), scope.child()
    inner.blocks[nest.counter] = nest, nest.width
    steps = range(0, nest.width, nest.lanes)
    addresses = [address_of(scope, update.targets[0], offsets) for offsets in scope.copies(update.targets[0].variables)]
    for address in addresses:
        first = scope.cells[address].value
        constant = _FLOAT_IDENTITIES.get(name, identity(combiner, first.type))
        neutral = first if constant is None else scope.constant(constant, first.type)
        scope.cells |= {(address, step): Cell(lanes.spread(inner, neutral), ()) for step in steps}
    yield
    flags = {"fastmath": "reassoc"} if name in ("addf", "mulf") else {}
    for address in addresses:
        total, *others = (scope.cells.pop((address, step)).value for step in steps)
        for other in others:
            total = scope.build.value(combiner, total, other)
        kind = _REDUCTION_KINDS.get(name, name)
        result = scope.build.value(vector.Reduction, total, acc=scope.cells[address].value, kind=kind, **flags)
        scope.cells[address] = Cell(result, ())
