"""Loops: their bounds, the split into full blocks and edges, and the pieces that threads take."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from loopwright.analysis.linear import Linear, number, variable
from loopwright.analysis.polyhedra import is_feasible, project, value_range
from loopwright.dialects import arith, memref, scf
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.optimizer.emission.accesses import Accessor
from loopwright.optimizer.emission.buffers import Buffers
from loopwright.optimizer.emission.conditions import avoids, scratch_allowance, scratch_bytes
from loopwright.optimizer.emission.registers import in_registers
from loopwright.optimizer.emission.scopes import Cell, Scope
from loopwright.optimizer.emission.updates import Straight, address_of
from loopwright.optimizer.expressions import Holds, nodes
from loopwright.optimizer.program import Allocation, Nest, Node, Plan, Unbounded, Update, nests_in, paths, updates_in

NARROW = 16  # inner loops up to this long are looked through when the interior of a loop is worked out


def emit(
    before: Builder, build: Builder, plan: Plan, parameters: Mapping[str, Value], own: Sequence[Value]
) -> Value | None:
    """Emit a plan into an empty block. Returns the condition, computed in another, under which it may run.

    `own` are the memrefs of the original loops.
    """
    scope, buffers = Scope(before, parameters), Buffers()
    arrays = dict.fromkeys(access.array for update in updates_in(plan.body) for access in update.accesses)
    for array in arrays:
        buffers.reshape(scope, array)
    shared = [*plan.scratch, *_scratch_of_one_thread(plan.body)]
    threaded = {n: [*n.scratch, *_scratch_of_one_thread(n.body)] for n in nests_in(plan.body) if n.chunks}
    spare = scratch_allowance(scope, own, plan.threads)
    spare -= scratch_bytes(scope, shared)
    needs = {nest: scratch_bytes(scope, scratch) for nest, scratch in threaded.items()}
    hazards = dict.fromkeys(hazard for array in arrays for hazard in array.hazards)
    condition = avoids(scope, [*hazards, *((need - spare - 1,) for need in (number(0), *needs.values()))])
    pieces = {nest: _pieces(scope, nest, plan.threads, spare, need) for nest, need in needs.items()}

    scope = scope.child()
    scope.build = build
    heap = buffers.allocate(scope, shared)
    _Emitter(buffers, pieces).body(scope, plan.body)
    _free(scope, heap)
    return condition


def _pieces(scope: Scope, nest: Nest, threads: int, spare: Linear, need: Linear) -> Linear:
    """Into how many pieces a loop is cut: fewer than there are threads, if these cannot all have their scratch."""
    excess = need * threads - spare
    if need == number(0) or (not excess.terms and excess.constant <= 0):
        return number(nest.chunks)
    fitting = scope.op(arith.DivSI, scope.index(spare), scope.index(scope.maximum(need, number(1))))
    enough = scope.holds([scope.symbol(fitting) - threads])
    return scope.maximum(scope.symbol(scope.op(arith.Select, enough, scope.constant(nest.chunks), fitting)), number(1))


def _scratch_of_one_thread(body: Sequence[Node]) -> Iterator[Allocation]:
    for node in body:
        if isinstance(node, Nest) and not node.chunks:
            yield from (*node.scratch, *_scratch_of_one_thread(node.body))


def _free(scope: Scope, heap: Sequence[Value]) -> None:
    for buffer in heap:
        scope.build.op(memref.Dealloc, memref=buffer)


@dataclass
class _Range:
    """What the updates in a loop ask of its counter."""

    bounds: list[list[Linear]]  # for each different update
    interior: list[Linear]  # where they all hold, and the guards and inner loops need no tests either

    @property
    def common(self) -> list[Linear]:
        return [bound for bound in self.bounds[0] if all(bound in others for others in self.bounds)]


class _Emitter:
    def __init__(self, buffers: Buffers, pieces: Mapping[Nest, Linear]) -> None:
        self.buffers, self.pieces = buffers, pieces

    def body(self, scope: Scope, body: Sequence[Node]) -> None:
        code = Straight(scope, self.buffers)
        for node in body:
            scope.build.loc = next((update.origin.loc for update in updates_in([node])), scope.build.loc)
            if isinstance(node, Nest):
                code.flush()
                if node.guard:
                    flag = Accessor(scope, self.buffers).load(address_of(scope, node.guard, {}), None, None)
                    raised = scope.op(arith.CmpI, flag, scope.constant(0, flag.type), predicate="ne")
                    scope.when(raised, partial(self._nest, nest=node))
                else:
                    self._nest(scope, node)
                code = Straight(scope, self.buffers)
            elif is_feasible((*scope.known, *node.constraints)):
                code.update(node)
        code.flush()

    def _nest(self, scope: Scope, nest: Nest) -> None:
        """Test what does not depend on the counter once, outside the loop."""
        assert nest.width % (nest.lanes or 1) == 0
        shadows: dict[Update, list[Linear]] = {}
        for inner, update in paths(nest.body):
            if is_feasible((*scope.known, *update.constraints)):
                shadows[update] = scope.open(project(update.constraints, tuple(loop.counter for loop in inner)))
        if not shadows:
            return
        entries = [scope.open(project(tuple(shadow), (nest.counter,))) for shadow in shadows.values()]
        conditions = [c for c in entries[0] if all(c in entry for entry in entries) and c not in scope.possible]

        def enter(inner: Scope) -> None:
            inner.known += tuple(c for c in conditions if not c.uses(scope.blocks))
            inner.possible |= set(conditions)
            bounds = [tuple(c for c in inner.open(shadow) if c[nest.counter]) for shadow in shadows.values()]
            interior = [c for update in shadows for c in _interior(nest, update)] if nest.lanes else []
            wanted = _Range(list(map(list, dict.fromkeys(bounds))), [])
            lasting = [own for own in wanted.bounds if not any(-c in own for c in own)] or wanted.bounds
            wanted.interior = inner.open([*(c for own in lasting for c in own), *interior])
            self._range(inner, nest, wanted)

        if conditions:
            scope.when(scope.holds(scope.corner(c, True) for c in conditions), enter)
        else:
            enter(scope)

    def _range(self, scope: Scope, nest: Nest, wanted: _Range) -> None:
        if not all(_ends(scope, nest, own, side, True) for own in wanted.bounds for side in (1, -1)):
            raise Unbounded("has bounds that are lost when its loops are reordered")
        start = scope.minimum(*(scope.maximum(*_ends(scope, nest, own, 1, True)) for own in wanted.bounds))
        end = scope.maximum(*(scope.minimum(*_ends(scope, nest, own, -1, True)) for own in wanted.bounds))
        if not nest.chunks:
            uniform = len(wanted.bounds) == 1 and not any(bound.uses(scope.blocks) for bound in wanted.interior)
            with in_registers(scope, self.buffers, nest, start if uniform else None):
                self._parts(scope, nest, wanted, start, end)
            return
        share = scope.op(arith.CeilDivSI, scope.index(end - start), scope.index(self.pieces[nest]))
        size = scope.maximum(scope.symbol(share), number(nest.grain))
        size = (size + (nest.width - 1)) // nest.width * nest.width
        count = scope.op(arith.CeilDivSI, scope.index(end - start), scope.index(size))
        loop = scf.Parallel.build(scope.build, [scope.constant(0)], [count], [scope.constant(1)])
        inner = scope.child(loop.body)
        first = start + inner.symbol(inner.op(arith.MulI, loop.induction_variables[0], scope.index(size)))
        heap = self.buffers.allocate(inner, [*nest.scratch, *_scratch_of_one_thread(nest.body)])
        self._parts(inner, nest, wanted, first, inner.minimum(first + size, end), (start, end))
        _free(inner, heap)

    def _parts(
        self,
        scope: Scope,
        nest: Nest,
        wanted: _Range,
        start: Linear,
        end: Linear,
        whole: tuple[Linear, Linear] | None = None,
    ) -> None:
        """Full blocks in the interior; before and after it, one row or one masked vector at a time."""
        coupled = any(constraint.uses(scope.blocks) for constraint in wanted.interior)
        innermost = not any(nests_in(nest.body))
        if nest.width == 1 and not innermost and (scope.at_edge or not coupled):
            self._part(scope, nest, wanted, start, end, None)
            return
        low, limit = self._interior_range(scope, nest, wanted, (start, end), whole or (start, end))
        widths = [nest.width >> halved for halved in range(1 if scope.at_edge else 1 + nest.halves)]
        marks = [low]
        for width in widths:
            marks.append(marks[-1] + scope.maximum(limit - marks[-1], number(0)) // width * width)
        high = marks[-1] = end if limit == end and nest.width == 1 else marks[-1]

        def interior(inner: Scope) -> None:
            for width, first, last in zip(widths, marks, marks[1:]):
                self._part(inner, nest, wanted, first, last, wanted.interior, width)

        def edge_and_interior(inner: Scope) -> None:
            leading = inner.holds([-variable(side)])
            ends = (
                inner.op(arith.Select, leading, inner.index(a), inner.index(b)) for a, b in ((start, high), (low, end))
            )
            first, last = map(inner.symbol, ends)
            self._part(inner, nest, wanted, first, last, None)
            inner.when(leading, interior)

        if low != start and high != end and not nest.aligned:  # both edges share one copy of the code
            scope.loop(side := f"{nest.counter}_side", number(0), number(2), 1, edge_and_interior)
            return
        self._part(scope, nest, wanted, start, low, None, cut=nest.aligned is not None)
        interior(scope)
        if nest.wide_edge and not scope.at_edge:
            rest = high + scope.maximum(end - high + (nest.width // 2 - 1), number(0)) // nest.width * nest.width
            self._part(scope, nest, wanted, high, scope.minimum(rest, end), None, nest.width)
            high = rest
        self._part(scope, nest, wanted, high, end, None, cut=nest.aligned is not None and whole is not None)

    def _interior_range(
        self, scope: Scope, nest: Nest, wanted: _Range, piece: tuple[Linear, Linear], whole: tuple[Linear, Linear]
    ) -> tuple[Linear, Linear]:
        """Where full blocks may begin and end within a piece of the loop: after whole vectors, unless aligned."""
        (start, end), narrow = piece, nest.lanes or 1
        low = scope.maximum(*_ends(scope, nest, wanted.interior, 1, False))
        high = scope.minimum(*_ends(scope, nest, wanted.interior, -1, False))
        low = start if low == whole[0] else scope.maximum(start, low)
        if nest.aligned:
            address = address_of(scope, nest.aligned, {nest.counter: low})
            position = self.buffers.position(
                scope, address.array, Accessor(scope, self.buffers).linear_indices(address)
            )
            slack = scope.maximum(end - low - 4 * narrow, number(0))  # a short row is not worth another masked vector
            low += scope.minimum(-position % narrow, slack) if slack.terms else -position % narrow
        else:
            low = start + (low - start + (narrow - 1)) // narrow * narrow
        return low if low == start else scope.minimum(low, end), end if high == whole[1] else scope.minimum(high, end)

    def _part(
        self,
        scope: Scope,
        nest: Nest,
        wanted: _Range,
        start: Linear,
        end: Linear,
        facts: Sequence[Linear] | None,
        width: int = 0,
        cut: bool = False,
    ) -> None:
        """A loop over full blocks, in which `facts` hold, or over an edge. With `cut`, a vector may pass `end`."""
        width = width or (nest.lanes or 1 if facts is None else nest.width)

        def iteration(inner: Scope) -> None:
            if nest.width > 1:
                inner.blocks[nest.counter] = nest, width
                inner.bind(nest.origin, inner.index(variable(nest.counter)))
            if facts is None:
                inner.at_edge |= nest.width > 1
                inner.limits += (end - 1 - variable(nest.counter),) * cut
                inner.possible |= {*wanted.common, *inner.limits}
            exact = [c for c in wanted.common if inner.corner(c, True) == inner.corner(c, False)]
            lowers = [c for c in wanted.common if c[nest.counter] > 0 and not c.uses(scope.blocks)]
            inner.known += tuple(dict.fromkeys([*exact, *lowers] if facts is None else facts))
            for element in nest.upcoming if facts is not None else ():
                for offsets in inner.copies(element.variables):
                    Accessor(inner, self.buffers).prefetch(address_of(inner, element, offsets))
            inner.stored = {}
            self.body(inner, nest.body)
            for key, source in inner.handed_on.get(nest, ()):
                inner.cells[key] = Cell(inner.stored[source], ())

        scope.loop(nest.counter, start, end, width, iteration)


def _ends(scope: Scope, nest: Nest, constraints: Sequence[Linear], side: int, best: bool) -> list[Linear]:
    """The lower bounds (side 1) or exclusive upper bounds (side -1), for some or for all of the outer blocks."""
    ends = []
    for constraint in constraints:
        if (factor := constraint[nest.counter]) * side > 0:
            quotient = scope.corner(constraint.without(nest.counter), best) // abs(factor)
            ends.append(-quotient if side > 0 else quotient + 1)
    return ends


def _interior(nest: Nest, update: Update) -> Iterator[Linear]:
    """Constraints on the counter under which the update's conditions hold throughout its short inner loops."""
    inner = [loop.counter for loop in nests_in(nest.body)]
    tests = [expr.constraints for expr in nodes([*update.inputs]) if isinstance(expr, Holds)]
    conditions = [c for test in tests for c in test if -c not in test and not c.floors]
    for constraint in (*conditions, *(c for c in update.constraints if c.uses(inner))):
        for name in (name for name in inner if constraint[name] and constraint[nest.counter]):
            least, most = value_range(update.constraints, variable(name))
            if least is not None and most is not None and most - least < NARROW:
                constraint = constraint.substitute({name: number(least if constraint[name] > 0 else most)})
        if constraint[nest.counter] and not constraint.uses(inner):
            yield constraint
