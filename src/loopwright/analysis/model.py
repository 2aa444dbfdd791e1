"""The polyhedral model of a piece of IR."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from loopwright.analysis.indexing import Indexing, is_injective
from loopwright.analysis.linear import Linear, equal, number, variable
from loopwright.analysis.memory import Memory, global_name, is_allocation
from loopwright.analysis.polyhedra import OutOfBudget
from loopwright.analysis.polyhedral import Dependence, Reference, Statement, dependences_between
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.interfaces import Access, Loop

DEEPEST_NEST = 24
MOST_PIECES = 8  # of one statement's domain, which `else` branches cut up
MOST_PAIRS = 200_000  # of statements compared for one model


@dataclass(frozen=True)
class Place:
    """Where an op runs: the loops around it, and the conditions under which it does."""

    loops: tuple[Loop, ...] = ()  # one entry for each of `dims`
    dims: tuple[str, ...] = ()
    pieces: tuple[tuple[Linear, ...], ...] = ((),)  # a union of conjunctions
    time: tuple[Linear, ...] = ()
    certain: bool = True  # whether it runs at every point of the pieces

    def where(self, alternatives: Sequence[Sequence[Linear]]) -> Place:
        if len(self.pieces) * len(alternatives) > MOST_PIECES:
            return replace(self, certain=False)
        return replace(self, pieces=tuple((*piece, *extra) for piece in self.pieces for extra in alternatives))


class OpStatement(Statement):
    """An op that touches memory, or a terminator that hands values to the next iteration.

    Its dims are the values of the induction variables of `loops`, outermost first. Its time is
    `(position, dims[0], position, dims[1], ..., position)`, where a position counts ops in the order of the text.
    """

    def __init__(self, op: Op, place: Place, piece: Sequence[Linear], references: Sequence[Reference]) -> None:
        super().__init__(place.dims, piece, place.time, references)
        self.op, self.loops, self.certain = op, place.loops, place.certain


def complement(constraints: Sequence[Linear]) -> list[list[Linear]]:
    """Where a conjunction does not hold, as disjoint conjunctions."""
    return [[*constraints[:position], failing.negation] for position, failing in enumerate(constraints)]


class Model:
    """The statements of some ops of one block, given in their order there. All values from outside are parameters.

    Any IR has a model: what cannot be described exactly is covered by references that say less. An op that is
    not given is taken not to exist. Building one and asking for dependences may raise `OutOfBudget`.
    """

    def __init__(self, ops: Sequence[Op], memory: Memory) -> None:
        self.memory = memory
        self._inside = {inner for op in ops for inner in op.walk()}
        self.indexing = Indexing(self.defines)
        self.statements: list[OpStatement] = []
        self.places: dict[Op, Place] = {}  # of every op that was reached, touching memory or not
        self._aliases: dict[tuple[Hashable, Hashable], bool] = {}
        context = self._context(ops[0]) if ops else ()
        stack = [(op, Place(pieces=(context,))) for op in reversed(ops)]
        while stack:
            op, place = stack.pop()
            place = self.places[op] = replace(place, time=(*place.time, number(len(self.places))))
            for block, inner in reversed(self._visit(op, place)):
                stack += [(child, inner) for child in reversed(list(block))]

    def defines(self, value: Value) -> bool:
        return (value.op or value.block.parent_op) in self._inside

    def _context(self, op: Op) -> tuple[Linear, ...]:
        """What the nearest loops around the model say of its parameters."""
        constraints: list[Linear] = []
        for _, loop in zip(range(DEEPEST_NEST), op.ancestors()):
            for dimension, counter in enumerate(loop.induction_variables if isinstance(loop, Loop) else ()):
                if isinstance(loop, Loop) and (value := self.indexing.value(counter)):
                    constraints += self._range(loop, dimension, value)[0]
        return tuple(constraints)

    def _range(self, loop: Loop, dimension: int, counter: Linear) -> tuple[list[Linear], bool]:
        """Constraints on an induction variable, and whether they are exact."""
        lowers, uppers, step = self.indexing.bounds(loop, dimension)
        constraints = [counter - lower for lower in lowers if lower] + [
            upper - 1 - counter for upper in uppers if upper
        ]
        exact = None not in lowers and None not in uppers
        if step is not None and step > 1 and len(lowers) == 1 and lowers[0]:
            constraints += equal((counter - lowers[0]) % step, 0)
        elif step != 1:
            exact = False
        if any(map(self.indexing.is_natural, lowers)):
            self.indexing.mark_natural(counter.variables[0])
        return constraints, exact

    def _visit(self, op: Op, place: Place) -> list[tuple[Block, Place]]:
        """Record the op's statements, and return the blocks in it that have statements of their own."""
        if isinstance(op, Loop):
            return [(op.body, self._enter(op, place))]
        if op.name in ("affine.if", "scf.if"):
            inner = replace(place, time=place.time[:-1])
            if (condition := self.indexing.condition(op)) is None:
                branches = [replace(inner, certain=False)] * 2
            else:
                branches = [inner.where([condition]), inner.where(complement(condition))]
            return [(region.entry, branch) for region, branch in zip(op.regions, branches) if region.blocks]
        references = list(self._references(op, place))
        if references:
            self.statements += [OpStatement(op, place, piece, references) for piece in place.pieces]
        return []

    def _enter(self, loop: Loop, place: Place) -> Place:
        for dimension, counter in enumerate(loop.induction_variables):
            if len(place.dims) == DEEPEST_NEST:
                raise OutOfBudget
            name = f"i{len(self.places)}_{dimension}"
            self.indexing.define(counter, variable(name))
            constraints, exact = self._range(loop, dimension, variable(name))
            time = (*place.time, *[number(0)][:dimension], variable(name))
            place = replace(place, loops=(*place.loops, loop), dims=(*place.dims, name), time=time)
            place = replace(place.where([constraints]), certain=place.certain and exact)
        return place

    def _references(self, op: Op, place: Place) -> Iterator[Reference]:
        owner = op.parent_op
        if isinstance(owner, Loop) and op.next is None and owner.results and owner in self._inside:
            # The carried values are one cell per run of the loop, which each iteration updates.
            outer = place.dims[: place.loops.index(owner)]
            yield Reference(owner, tuple(map(variable, outer)), True, op)
        elif isinstance(op, Access):
            for _, writes in self.memory.own_touches(op):
                yield self._access(op, writes, place)
        elif op.effects or op.regions:
            for inner, buffer, writes in self.memory.touches(op):
                yield self._reference(inner, buffer, None, writes, place, certain=False)

    def _access(self, op: Access, writes: bool, place: Place) -> Reference:
        extents = op.extents()
        if extents is None:
            return self._reference(op, op.buffer, None, writes, place, certain=False)
        start = self.indexing.results(op.subscripts())
        buffer, subscripts = self.indexing.through_views(op.buffer, start)
        sizes: list[int] = []
        if any(extent != 1 for extent in extents):
            # Follow the block through the views by giving each of its dimensions a variable.
            moved = [s and s + variable(f"e{k}") if n != 1 else s for k, (s, n) in enumerate(zip(start, extents))]
            _, ends = self.indexing.through_views(op.buffer, moved)
            for position, (first, last) in enumerate(zip(subscripts, ends)):
                steps = {variable(f"e{k}"): extent for k, extent in enumerate(extents)} | {number(0): 1}
                size = steps.get(last - first) if first and last else None
                sizes.append(size or 1)
                subscripts[position] = first if size else None
        certain = place.certain and op.is_exact and None not in subscripts
        return self._reference(op, buffer, subscripts, writes, place, certain, tuple(sizes))

    def _reference(
        self,
        op: Op,
        buffer: Value | str,
        subscripts: Sequence[Linear | None] | None,
        writes: bool,
        place: Place,
        certain: bool,
        extents: tuple[int, ...] = (),
    ) -> Reference:
        if isinstance(buffer, str):
            return Reference(buffer, None, writes, op, False)
        outer: tuple[Linear, ...] = ()
        if subscripts is None and is_allocation(buffer):
            subscripts = [None] * getattr(buffer.type, "rank", 0)
        if self.defines(buffer) and not global_name(buffer):
            if buffer.op in self.places and buffer.op is not None and is_allocation(buffer):
                outer = tuple(map(variable, self.places[buffer.op].dims))  # a new buffer in each iteration
            else:
                subscripts = None
        if subscripts is None or not is_injective(buffer):
            return Reference(global_name(buffer) or buffer, None, writes, op, False)
        extents = extents and (*[1] * len(outer), *extents)
        return Reference(global_name(buffer) or buffer, (*outer, *subscripts), writes, op, certain, extents)

    def may_alias(self, first: Hashable, second: Hashable) -> bool:
        if not isinstance(first, (Value, str)) or not isinstance(second, (Value, str)):
            return False
        if (first, second) not in self._aliases:
            self._aliases[first, second] = self.memory.may_alias(first, second)
        return self._aliases[first, second]

    def _is_own_root(self, buffer: Hashable) -> bool:
        return isinstance(buffer, Value) and is_allocation(buffer) and self.memory.roots(buffer) == [buffer]

    def within(self, *ops: Op) -> list[OpStatement]:
        """The statements of these ops and of those nested in them."""
        inside = {inner for op in ops for inner in op.walk()}
        return [statement for statement in self.statements if statement.op in inside]

    def dependences(
        self, sources: Sequence[OpStatement] | None = None, sinks: Sequence[OpStatement] | None = None
    ) -> Iterator[Dependence]:
        """The dependences from `sources` to `sinks` (by default, all statements), computed as they are consumed."""
        users: dict[tuple[Hashable, bool], list[OpStatement]] = {}
        for sink in self.statements if sinks is None else sinks:
            for reference in sink.references:
                users.setdefault((reference.buffer, reference.writes), []).append(sink)
        # Two allocations never alias, which spares a function of many temporaries the comparison of all pairs.
        position = {key: number for number, key in enumerate(users)}
        others = [key for key in users if not self._is_own_root(key[0])]

        def candidates(buffer: Hashable) -> Iterable[tuple[Hashable, bool]]:
            if not self._is_own_root(buffer):
                return users
            return sorted([*others, *users.keys() & {(buffer, False), (buffer, True)}], key=position.__getitem__)

        compared = 0
        for source in self.statements if sources is None else sources:
            rivals = dict.fromkeys(
                sink
                for mine in source.references
                for buffer, writes in candidates(mine.buffer)
                if (mine.writes or writes) and (mine.buffer == buffer or self.may_alias(mine.buffer, buffer))
                for sink in users[buffer, writes]
            )
            compared += len(rivals)
            if compared > MOST_PAIRS:
                raise OutOfBudget
            for sink in rivals:
                yield from dependences_between(source, sink, self.may_alias)
