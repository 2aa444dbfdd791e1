"""Slices: the iterations of a producer nest that one iteration of a consumer needs, with their cost and legality."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from functools import cached_property

from loopwright.analysis.dataflow import Copy, is_exact, keeps_values
from loopwright.analysis.lifetimes import Lifetime
from loopwright.analysis.linear import Floor, Linear, number, variable, within
from loopwright.analysis.model import Model, OpStatement, Place
from loopwright.analysis.polyhedra import implies, make_map, value_range
from loopwright.analysis.polyhedral import Dependence, Statement
from loopwright.analysis.verdicts import Legal, Verdict
from loopwright.analysis.windows import Span, Window, affine_operands, at_start, settle_floors, tightest
from loopwright.analysis.work import Work, count, times, weights, work_of
from loopwright.dialects import affine
from loopwright.ir.core import Op, Value
from loopwright.ir.interfaces import View
from loopwright.ir.traits import Effects
from loopwright.ir.types import is_memref

BARRIER = "slice_fusion_barrier"  # the attribute of a loop that is never sliced, nor are those in it


def flows(model: Model, producer: Op, consumer: Op) -> list[Dependence]:
    """The pairs of a producer's write and a consumer's access to the same element."""
    found = model.dependences(model.within(producer), model.within(consumer))
    return [link for link in found if link.exact and link.first.writes]


def reuses(model: Model, second: Op, read: Op) -> list[Dependence]:
    """The pairs of `read`, in the first nest, and the first read of the same elements in the second."""
    for source in model.within(read):
        [mine] = source.references
        for sink in model.within(second):
            for theirs in sink.references:
                if theirs.buffer == mine.buffer and is_exact(mine) and is_exact(theirs):
                    pairs = source.elements(mine).apply_range(sink.elements(theirs).reverse())
                    if not pairs.is_empty():
                        return [Dependence(source, sink, mine, theirs, pairs, True)]
    return []


def delays(links: Sequence[Dependence], depth: int) -> list[int]:
    """How far the sinks' loops must lag behind the sources', for as many outer loops as that is a constant."""
    found: list[int] = []
    for position in range(depth):
        leads = [_lead(link, position) for link in links]
        if None in leads or not leads:
            break
        found.append(max(lead for lead in leads if lead is not None))
    return found


def _lead(link: Dependence, position: int) -> int | None:
    """The source's counter less the sink's, if one subscript fixes that."""
    mine, theirs = link.source.dims[position], link.sink.dims[position]
    for lhs, rhs in zip(link.first.subscripts or (), link.second.subscripts or ()) if link.exact else ():
        if lhs and rhs and lhs[mine] and not (gap := rhs - lhs.substitute({mine: variable(theirs)})).terms:
            lanes = max(link.first.extents + link.second.extents, default=1) - 1
            return (gap.constant * (1 if lhs[mine] > 0 else -1) + lanes) // abs(lhs[mine])
    return None


def _enclosing(statement: Statement, nest: Op) -> list[affine.For]:
    """The loops around a statement of `nest`, outermost first, as far as each is directly in the one before."""
    assert isinstance(statement, OpStatement)
    found: list[affine.For] = []
    for loop in statement.loops:
        if not isinstance(loop, affine.For) or (loop is not nest and loop.parent_op is not found[-1]):
            break
        found.append(loop)
    return found


def common_loops(model: Model, statements: Sequence[Statement], nest: Op) -> list[affine.For]:
    """The loops around all of these statements that the model describes exactly."""
    chains = zip(*(_enclosing(statement, nest) for statement in statements))
    return [loops[0] for loops in chains if len(set(loops)) == 1 and model.places[loops[0].body.terminator].certain]


def _solve(link: Dependence, model: Model, host: Place) -> dict[str, Linear]:
    """Guess the source's counters from those of `host`, reading each subscript as a mixed-radix number."""
    source, sink = link.source, link.sink
    assert isinstance(source, OpStatement)
    assert isinstance(sink, OpStatement)
    pairs = zip(link.first.subscripts or (), link.second.subscripts or ())
    zeros = [lhs - at_start(rhs, sink, len(host.dims), model) for lhs, rhs in pairs if lhs and rhs]
    zeros = _without_floors(zeros, source.dims)
    solution: dict[str, Linear] = {}
    for zero in zeros:
        rest = zero.substitute(solution)
        for dim in sorted((dim for dim in source.dims if rest[dim]), key=lambda dim: -abs(rest[dim])):
            rest = rest if rest[dim] > 0 else -rest
            minor = Linear({other: rest[other] for other in source.dims if other != dim})
            least = value_range(source.constraints, minor)[0] if minor.terms else 0
            digit = -(rest.without(dim) - minor + (least or 0)) // rest[dim]
            solution[dim] = settle_floors(digit, host.pieces[0])
            rest = rest.substitute(solution)
            start = at_start(variable(dim), source, source.dims.index(dim), model)
            if start.uses(source.dims) and not start.floors:  # a tile, whose start an outer loop gives
                zeros.append(start - solution[dim])
    return solution


def _without_floors(zeros: Sequence[Linear], dims: Sequence[str]) -> list[Linear]:
    """Equations that are linear in `dims`, simplest first. A floor that one equation fixes is put into the others."""

    def unknowns(zero: Linear) -> list[str | Floor]:
        return [atom for atom in zero.terms if Linear({atom: 1}).uses(dims)]

    left, rough = list(zeros), []
    while known := next((z for z in left if len(found := unknowns(z)) == 1 and isinstance(found[0], Floor)), None):
        [floor] = unknowns(known)
        assert isinstance(floor, Floor)
        factor = known.terms[floor]
        value = known.without(floor) * (-1 if factor > 0 else 1) // abs(factor)
        left = [zero.without(floor) + value * zero.terms.get(floor, 0) for zero in left if zero is not known]
        rough.append(floor.numerator - value * floor.divisor)
    ordered = [*sorted(left, key=lambda zero: len(unknowns(zero))), *reversed(rough)]
    return [zero for zero in ordered if all(isinstance(atom, str) for atom in unknowns(zero))]


class Slice:
    """A copy of `producer` at the start of the innermost of `loops`, narrowed to the sources of `links`.

    `windows` holds the new range of each narrowed loop. The copy never leaves the producer's own iterations: a
    loop in `clipped` keeps its old bounds beside the new. Loops in `whole`, and those in them, are not narrowed.
    """

    def __init__(
        self,
        model: Model,
        producer: affine.For,
        loops: Sequence[affine.For],
        links: Sequence[Dependence],
        whole: Collection[Op] = (),
    ) -> None:
        self.model, self.producer, self.loops = model, producer, loops
        self.windows: dict[affine.For, Window] = {}
        self.clipped: list[affine.For] = []
        self._host = model.places[loops[-1].body.terminator]
        self.operands = affine_operands(model, self._host)
        self._values: dict[str, Linear] = {}  # of the producer's counters; in a window, a counter starts at 0
        self._ranges: dict[str, Sequence[Linear]] = {}  # of those that still vary
        needed: dict[affine.For, list[tuple[Dependence, Mapping[str, Linear]]]] = {}
        for link in links:
            solution = _solve(link, model, self._host)
            for loop in _enclosing(link.source, producer):
                if loop in whole or not self._may_narrow(loop):
                    break
                needed.setdefault(loop, []).append((link, solution))
        for loop, solved in needed.items():
            self._narrow(loop, solved)

    def _may_narrow(self, loop: affine.For) -> bool:
        """Carried values, and buffers allocated around a loop, tie its iterations to one copy."""
        around = () if loop is self.producer else loop.block
        return (
            not loop.results
            and BARRIER not in loop.attrs
            and self.model.places[loop.body.terminator].certain
            and not any(is_memref(value.type) for op in around if not isinstance(op, View) for value in op.results)
        )

    def _narrow(self, loop: affine.For, solved: Sequence[tuple[Dependence, Mapping[str, Linear]]]) -> None:
        inside = self.model.places[loop.body.terminator]
        dim = inside.dims[-1]

        def spans(guess: Linear) -> Iterator[Span]:
            return (link.distance(-variable(dim), -guess) for link, _ in solved)

        guesses = [solution[dim] for _, solution in solved if dim in solution]
        window = tightest((guess for guess in guesses if self.operands.keys() >= set(guess.variables)), spans)
        known = self._constraints(self.model.places[loop])[0]
        lowers, uppers = (
            [bound.substitute(self._values) for bound in bounds if bound]
            for bounds in self.model.indexing.bounds(loop)[:2]
        )
        if window is None or (window := _on_steps(window, lowers[0], loop.step, known)) is None:
            return
        start, end = window.start, window.start + window.size
        covers = [*(lower - start for lower in lowers), *(end + (loop.step - 1) - upper for upper in uppers)]
        if window.size > 1 and all(implies(known, constraint) for constraint in covers):
            return
        self.windows[loop] = window
        inside_bounds = [*(start - lower for lower in lowers), *(upper - end for upper in uppers)]
        if not all(implies(known, constraint) for constraint in inside_bounds):
            self.clipped.append(loop)
        elif window.size == 1:
            self._values[dim] = start
            return
        self._values[dim] = start + variable(dim)
        self._ranges[dim] = within(variable(dim), number(0), window.size)

    def _outer(self, dims: Sequence[str]) -> Statement:
        """The start of the host's body, with the ranges of the windows among `dims`."""
        ranges = [constraint for dim in dims for constraint in self._ranges.get(dim, ())]
        return Statement(self._host.dims, [*self._host.pieces[0], *ranges], [*self._host.time[:-1], number(-1)], ())

    def _constraints(self, place: Place) -> list[list[Linear]]:
        outer = self._outer(place.dims).constraints
        return [[*outer, *(constraint.substitute(self._values) for constraint in piece)] for piece in place.pieces]

    def _dims(self, place: Place) -> list[str]:
        return [*self._host.dims, *(dim for dim in place.dims if dim not in self._fixed)]

    @cached_property
    def _fixed(self) -> set[str]:
        return self._values.keys() - self._ranges.keys()

    def is_point(self, op: Op) -> bool:
        """Whether an op of the producer runs at most once in each copy."""
        return self._fixed.issuperset(self.model.places[op].dims)

    @cached_property
    def repeats(self) -> bool:
        """Whether some iteration of the producer is in more than one copy."""
        for place, weight in weights(self.model, self.producer):
            origin = [self._values.get(dim) or variable(dim) for dim in place.dims]
            for piece in self._constraints(place) if weight else ():
                if not make_map(self._dims(place), origin, piece).is_injective():
                    return True
        return False

    def work(self, free: Collection[Op] = ()) -> Work:
        """The work of all the copies together, not counting the ops in `free`."""
        context = self.model.places[self.producer].pieces[0]
        total = Work()
        for place, weight in weights(self.model, self.producer, free):
            for piece in self._constraints(place) if weight else ():
                total.update(times(weight, count(self._dims(place), [c for c in piece if c not in context])))
        return total

    def added_work(self, keep_producer: bool, forwarded: Collection[Op] = ()) -> Work:
        """How much more work there is after fusion.

        The stores in `forwarded` only hand a value to the consumer. Beside a kept producer, their first copy is free.
        """
        if keep_producer:
            return self.work(() if self.repeats else forwarded)
        return self.work() - work_of(self.model, self.producer) if self.repeats else Work()

    def check(self, keep_producer: bool, lifetime: Callable[[Hashable], Lifetime]) -> Verdict:
        """Whether the copies may be inserted, and unless it is kept, the producer removed."""
        sliced = self.model.within(self.producer)
        staying = self.model.statements if keep_producer else self.model.within(self.loops[0])
        copies = [Copy(statement) for statement in staying]
        copies += [Copy(statement, self._outer(statement.dims), self._values, self._fixed) for statement in sliced]
        buffers = dict.fromkeys(reference.buffer for statement in sliced for reference in statement.references)
        shared = [buffer for buffer in buffers if not self._is_local(buffer)]
        return keeps_values(self.model, copies, shared, lifetime) and LegalSlice(self, keep_producer)

    def _is_local(self, buffer: Hashable) -> bool:
        """Whether each copy has its own: the values that a loop carries, or a buffer that the producer allocates."""
        if not isinstance(buffer, Value):
            return isinstance(buffer, Op)
        is_new = buffer.op is not None and buffer.op.effects == Effects.ALLOC and buffer.is_inside(self.producer)
        return is_new and not self.model.memory.escapes(buffer)


class LegalSlice(Legal):
    """The proof that `transforms.slice.insert_slice` asks for."""

    def __init__(self, slice: Slice, keep_producer: bool) -> None:
        self.slice, self.keep_producer = slice, keep_producer


def _on_steps(window: Window, lower: Linear, step: int, known: Sequence[Linear]) -> Window | None:
    """The window from its first value that a loop from `lower` takes to its last; None if these vary."""
    if step == 1:
        return window
    skipped, most = value_range(tuple(known), (lower - window.start) % step)
    if skipped is None or skipped != most or skipped >= window.size:
        return None
    return Window(window.start + skipped, (window.size - skipped - 1) // step * step + 1)
