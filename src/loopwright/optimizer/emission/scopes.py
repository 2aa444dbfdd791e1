"""A place in the code being emitted: the index values at hand there, and what is known of them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import reduce
from itertools import product

from loopwright.analysis.linear import Floor, Linear, number, variable
from loopwright.analysis.polyhedra import implies
from loopwright.dialects import arith, scf
from loopwright.ir.attributes import Attribute
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.types import I1, INDEX, Type
from loopwright.optimizer.program import Nest

Offsets = dict[str, Linear]
"""One copy of an update: what each blocked counter stands for there (for the lanes' counter, in the first lane)."""


@dataclass(frozen=True)
class Cell:
    """An element that is kept in a register during a loop."""

    value: Value
    covered: tuple[Linear, ...]  # where these do not hold, its lanes are never stored back


class Scope:
    """A blocked counter has the value of its block's first iteration; facts about it hold for the whole block."""

    def __init__(self, build: Builder, parameters: Mapping[str, Value]) -> None:
        self.build = build
        self.known: tuple[Linear, ...] = ()
        self.possible: frozenset[Linear] = frozenset()  # constraints that hold somewhere in the block
        self.limits: tuple[Linear, ...] = ()  # extra constraints on every update, where a vector is cut short
        self.blocks: dict[str, tuple[Nest, int]] = {}  # with the width in use, which is less at the edges
        self.at_edge = False
        self.cells: dict[Hashable, Cell] = {}
        self.handed_on: dict[Nest, list[tuple[Hashable, Hashable]]] = {}  # cells that take what an iteration stored
        self.stored: dict[Hashable, Value] = {}  # in the current iteration
        self.hoisted: dict[Hashable, Value] = {}
        self._values: dict[object, Value] = {variable(name): value for name, value in parameters.items()}
        self._top = build.block
        self._names: dict[Value, str] = {}
        self._constants: dict[Hashable, Value] = {}

    def child(self, block: Block | None = None) -> Scope:
        """A scope that sees all that this one does, before the terminator of `block` or else at the same place."""
        inner = copy(self)
        inner.build = self.build.at(block, block.last) if block else self.build
        inner._values, inner.cells, inner.hoisted = dict(self._values), dict(self.cells), dict(self.hoisted)
        inner.blocks = dict(self.blocks)
        return inner

    # Values

    def constant(self, value: int | float | Attribute, type: Type = INDEX) -> Value:
        key = (repr(value) if isinstance(value, float) else value, type)
        if key not in self._constants:
            self._constants[key] = self.build.at(self._top, self._top.first).constant(value, type)
        return self._constants[key]

    def shared(self, key: object, make: Callable[[], Value]) -> Value:
        """The pure value with this key, made unless it is at hand."""
        if key not in self._values:
            self._values[key] = make()
        return self._values[key]

    def op(self, kind: type[Op], *operands: Value, **fields: Hashable) -> Value:
        return self.shared((kind.name, operands, *fields.values()), lambda: self.build.value(kind, *operands, **fields))

    def bind(self, name: str, value: Value) -> None:
        self._values[variable(name)] = value

    def symbol(self, value: Value) -> Linear:
        """The variable for an index value."""
        name = self._names.setdefault(value, f"s{len(self._names)}")
        self.bind(name, value)
        return variable(name)

    def index(self, linear: Linear) -> Value:
        if not linear.terms:
            return self.constant(linear.constant)
        value = self.shared(linear, lambda: self._compute(linear))
        return value if value.type is INDEX else self.op(arith.IndexCast, value, out=INDEX)

    def _compute(self, linear: Linear) -> Value:
        atom, factor = next(reversed(linear.terms.items()))
        if linear.constant or len(linear.terms) > 1:
            last = number(linear.constant) if linear.constant else Linear({atom: factor})
            return self.op(arith.AddI, self.index(linear - last), self.index(last), overflow_flags="nsw")
        if factor != 1:
            return self.op(arith.MulI, self.index(Linear({atom: 1})), self.constant(factor), overflow_flags="nsw")
        assert isinstance(atom, Floor), f"{atom} has no value here"
        if atom.divisor.bit_count() == 1:
            return self.op(arith.ShRSI, self.index(atom.numerator), self.constant(atom.divisor.bit_length() - 1))
        return self.op(arith.FloorDivSI, self.index(atom.numerator), self.constant(atom.divisor))

    def product(self, first: Linear, second: Linear) -> Linear:
        if first.terms and second.terms:
            return self.symbol(self.op(arith.MulI, self.index(first), self.index(second)))
        return first * second.constant if first.terms else second * first.constant

    def minimum(self, *options: Linear) -> Linear:
        return self._extreme(arith.MinSI, min, options)

    def maximum(self, *options: Linear) -> Linear:
        return self._extreme(arith.MaxSI, max, options)

    def _extreme(self, kind: type[Op], choose: Callable[[int, int], int], options: Iterable[Linear]) -> Linear:
        best: dict[Linear, int] = {}
        for option in options:
            terms = option - option.constant
            best[terms] = choose(best.get(terms, option.constant), option.constant)
        first, *others = (terms + constant for terms, constant in best.items())
        if not others:
            return first
        return self.symbol(reduce(lambda a, b: self.op(kind, a, b), map(self.index, (first, *others))))

    def holds(self, constraints: Iterable[Linear]) -> Value:
        tests = (self.op(arith.CmpI, self.index(c), self.constant(0), predicate="sge") for c in constraints)
        return reduce(lambda a, b: self.op(arith.AndI, a, b), tests, next(tests, None) or self.constant(1, I1))

    # Blocks of iterations

    @property
    def lane(self) -> str:
        """The counter that runs across the lanes; empty in scalar code."""
        return next((name for name, (nest, _) in self.blocks.items() if nest.lanes), "")

    @property
    def lanes(self) -> int:
        return self.blocks[self.lane][0].lanes if self.lane else 1

    def copies(self, names: Iterable[str] | None = None) -> list[Offsets]:
        """The copies that together cover the block, as far as `names` go; in order, with the vectors innermost."""
        wanted = sorted((name for name in self.blocks if names is None or name in names), key=lambda n: n == self.lane)
        steps = [range(0, self.blocks[name][1], self.blocks[name][0].lanes or 1) for name in wanted]
        return [{name: variable(name) + step for name, step in zip(wanted, copy)} for copy in product(*steps)]

    def corner(self, constraint: Linear, best: bool, names: Iterable[str] | None = None) -> Linear:
        """The constraint at the iteration of the block where it comes nearest to holding, or to failing."""
        for name in self.blocks if names is None else names:
            if (constraint[name] > 0) == best:
                constraint += constraint[name] * (self.blocks[name][1] - 1)
        return constraint

    def open(self, constraints: Iterable[Linear]) -> list[Linear]:
        """The constraints that what is known does not settle, less those that the others imply."""
        unsettled = [c for c in dict.fromkeys(constraints) if not implies(self.known, c)]
        for constraint in list(unsettled) if len(unsettled) > 1 else ():
            if implies((*self.known, *(other for other in unsettled if other is not constraint)), constraint):
                unsettled.remove(constraint)
        return unsettled

    # Control flow

    def when(self, condition: Value, emit: Callable[[Scope], Sequence[Value] | None]) -> list[Value]:
        """Emit code under a condition. What it returns is zero where the condition fails."""
        draft = scf.If.build(self.build, condition)
        inner = self.child(draft.then_block)
        results = list(emit(inner) or ())
        changed = [key for key, cell in self.cells.items() if inner.cells[key] is not cell]
        if not results and not changed:
            return []
        taken = [*results, *(inner.cells[key].value for key in changed)]
        branch = scf.If.build(self.build, condition, [value.type for value in taken])
        branch.regions[0].set_blocks(draft.regions[0].take().blocks)
        draft.erase()
        branch.then_block.terminator.set_operands(taken)
        otherwise = [*(self.constant(0, value.type) for value in results), *(self.cells[key].value for key in changed)]
        branch.regions[1].entry.terminator.set_operands(otherwise)
        self._set_cells(changed, branch.results[len(results) :])
        return branch.results[: len(results)]

    def loop(self, name: str, start: Linear, end: Linear, step: int, emit: Callable[[Scope], None]) -> None:
        """Emit a loop that carries the cells. One that plainly runs once or never leaves no op."""
        span = end - start
        if not span.terms and span.constant <= step:
            if span.constant > 0:
                inner = self.child()
                inner.bind(name, self.index(start))
                emit(inner)
                self._set_cells(list(self.cells), [inner.cells[key].value for key in self.cells])
            return
        keys = list(self.cells)
        bounds = self.index(start), self.index(end), self.constant(step)
        loop = scf.For.build(self.build, *bounds, [self.cells[key].value for key in keys])
        inner = self.child(loop.body)
        inner.bind(name, loop.induction_variables[0])
        inner._set_cells(keys, loop.carried)
        emit(inner)
        loop.body.terminator.set_operands(inner.cells[key].value for key in keys)
        self._set_cells(keys, loop.results)

    def _set_cells(self, keys: Sequence[Hashable], values: Sequence[Value]) -> None:
        for key, value in zip(keys, values):
            if value is not self.cells[key].value:
                self.cells[key] = Cell(value, self.cells[key].covered)
