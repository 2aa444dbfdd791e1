"""Reading a run of ops as updates.

Values that outlive their straight-line code, loop-carried values and local buffers all become scratch arrays, with
an element for each iteration of the loops around them. Conditions on indices become constraints, and other
conditions become guards.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from loopwright.analysis.indexing import Indexing, is_injective
from loopwright.analysis.linear import Linear, number, variable
from loopwright.analysis.memory import global_name
from loopwright.analysis.model import complement
from loopwright.analysis.polyhedra import is_feasible
from loopwright.analysis.verdicts import Unknown
from loopwright.dialects import memref
from loopwright.ir.attributes import TRUE
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.interfaces import Access, Loop, View
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import DYNAMIC, I1, INDEX, IndexType, IntegerType, MemRefType, ShapedType, is_memref
from loopwright.optimizer.expressions import (
    Apply,
    Array,
    Element,
    Expr,
    Holds,
    Index,
    Invariant,
    apply,
    constant,
    nodes,
    select,
)
from loopwright.optimizer.lifting.bounds import is_tiny_reduction, without_floors
from loopwright.optimizer.lifting.idioms import arithmetic, normal_form
from loopwright.optimizer.lifting.segments import Segment
from loopwright.optimizer.program import Update

MOST_UPDATES = 64
MOST_OPS = 4000
DEEPEST_NEST = 10
DEEPEST_EXPRESSION = 200
MOST_PIECES = 6
LARGEST_ADDRESS = 24  # nodes of integer arithmetic that are computed again wherever they are used
_LOADS, _STORES = ("affine.load", "memref.load"), ("affine.store", "memref.store")
ALLOCATIONS = ("memref.alloc", "memref.alloca")


class Unsupported(Exception):
    def __init__(self, op: Op, why: str, suggestion: str = "") -> None:
        self.reason = Unknown(op, why, suggestion)
        self.top = op  # which op of the run was being read


@dataclass(frozen=True)
class _Place:
    origin: Op
    dims: tuple[str, ...] = ()
    pieces: tuple[tuple[Linear, ...], ...] = ((),)
    time: tuple[Linear, ...] = ()
    guard: Expr | None = None
    unrolled: bool = False


class Lifter:
    """Lifts consecutive ops of one block, or raises `Unsupported`. They are not changed.

    `local` are buffers from before the ops whose contents matter to nothing else.
    """

    def __init__(self, ops: Sequence[Op], local: Collection[Value]) -> None:
        self._local, self._before = local, Builder.before(ops[0])
        self.updates: list[Update] = []
        self.arrays: dict[Value | str, Array] = {}
        self.buffers: list[Value] = []  # from before the ops
        self.outputs: dict[Value, Array] = {}  # the cell of each result that later code uses
        self._inside = {inner for op in ops for inner in op.walk()}
        self.indexing = Indexing(self._varies)
        self._values: dict[Value, Expr] = {}
        self._fresh: list[Value] = []  # defined since the segment began
        self._done: set[Op] = set()
        self._prefixes: dict[Array, tuple[Linear, ...]] = {}
        self._stable: set[Array] = set()  # cells that keep their value for as long as anything refers to them
        self._segment = Segment()
        self._clock = 0
        for op in ops:
            self._place = _Place(op)
            try:
                self._op(op)
                self._export(op)
                self._flush()
            except Unsupported as failure:
                failure.top = op
                raise

    def size(self, array: Array, position: int) -> Linear | None:
        """A dynamic size of one of the program's arrays, as a parameter. Its op goes before the lifted ones."""
        if array.buffer is None or array.sizes:
            return None
        return self.indexing.value(self._before.value(memref.Dim, array.buffer, self._before.constant(position)))

    def _varies(self, value: Value) -> bool:
        return (value.op or value.block.parent_op) in self._inside

    def _export(self, op: Op) -> None:
        for result in op.results:
            if any(user not in self._inside for user in result.users):
                if isinstance(result.type, ShapedType) or is_memref(result.type):
                    raise Unsupported(op, "gives a buffer that is used later")
                cell = self.outputs[result] = Array(result.type, op)
                self._segment.store(Element(cell, ()), self._value(result))

    # Values

    def _value(self, value: Value) -> Expr:
        if value.op is not None and value.op.name == "arith.constant":
            return Apply(type(value.op), (), [value.type], value.op.attrs.items())
        if not self._varies(value):
            return Invariant(value)
        if value.type is INDEX and (linear := self.indexing.value(value)):
            return Index(linear)
        if value.type is I1 and value.op and value.op.operands and (holds := self.indexing.truth(value)) is not None:
            return Holds(holds)
        return self._values[value]

    def _define(self, value: Value, expr: Expr) -> None:
        if expr.depth > DEEPEST_EXPRESSION:
            raise Unsupported(self._place.origin, "has too long a chain of operations")
        self._values[value] = expr
        self._fresh.append(value)

    def _cell(self, value: Value, op: Op) -> Element:
        if isinstance(value.type, ShapedType) or is_memref(value.type):
            raise Unsupported(op, "carries a value that is not a scalar")
        array = Array(value.type, op)
        self._stable.add(array)
        return Element(array, map(variable, self._place.dims))

    def _flush(self) -> None:
        """End the straight-line code. Values that are needed later are stored, unless recomputing them is free."""
        for value in self._fresh:
            if any(user not in self._done and user in self._inside for user in value.users):
                parts = nodes([expr := self._value(value)])
                loads = [part for part in parts if isinstance(part, Element)]
                pending = {target.array for target, _ in self._segment.assignments}
                is_address = not loads and isinstance(value.type, (IndexType, IntegerType))
                if len(parts) > (LARGEST_ADDRESS if is_address else 4) or any(
                    load.array not in self._stable or load.array in pending for load in loads
                ):
                    cell = self._values[value] = self._cell(value, value.op or self._place.origin)
                    self._segment.keep(cell, expr)
        for group in self._segment.groups():
            self._clock += 1
            time = (*self._place.time, number(self._clock))
            self.updates += [Update(self._place.dims, p, time, group, self._place.origin) for p in self._place.pieces]
        self._segment, self._fresh = Segment(), []
        if len(self.updates) > MOST_UPDATES:
            raise Unsupported(self._place.origin, f"has more than {MOST_UPDATES} statements")

    # Ops

    def _op(self, op: Op) -> None:
        self._clock += 1
        if self._clock > MOST_OPS:
            raise Unsupported(self._place.origin, f"has more than {MOST_OPS} operations")
        if isinstance(op, Loop):
            self._loop(op)
        elif op.name in ("affine.if", "scf.if"):
            self._branch(op)
        elif isinstance(op, Access) and op.name in _LOADS:
            self._load(op)
        elif isinstance(op, Access) and op.name in _STORES:
            self._segment.store(self._element(op), self._value(op.operands[0]))
        elif op.name == "memref.copy":
            self._copy(op)
        elif op.name in ALLOCATIONS and isinstance(type := op.results[0].type, MemRefType) and type.layout is None:
            array = self.arrays[op.results[0]] = Array(type.element, op)
            self._prefixes[array] = tuple(map(variable, self._place.dims))
        elif not (isinstance(op, View) and op.source_subscripts()) and not self._frees_scratch(op):
            self._compute(op)
        self._done.add(op)

    def _frees_scratch(self, op: Op) -> bool:
        return op.name == "memref.dealloc" and self._varies(op.operands[0]) and op.operands[0] in self.arrays

    def _block(self, block: Block) -> list[Expr]:
        """Read a block, and return what it yields."""
        self._done.difference_update(inner for op in block for inner in op.walk())
        for op in block.without_terminator():
            self._op(op)
        if block.terminator.regions and block.terminator.operands:
            raise Unsupported(block.terminator, "is a parallel reduction")
        self._done.add(block.terminator)
        return [self._value(operand) for operand in block.terminator.operands]

    def _compute(self, op: Op) -> None:
        effects = op.own_effects()
        if effects & ~Effects.MAY_TRAP or op.regions or op.traits & Traits.TERMINATOR:
            raise Unsupported(op, "has effects that are not loads or stores", "give it a body" * ("callee" in op.attrs))
        if len(op.results) == 1 and op.results[0].type is INDEX and self.indexing.value(op.results[0]):
            return
        if any(isinstance(value.type, ShapedType) or is_memref(value.type) for value in (*op.operands, *op.results)):
            raise Unsupported(op, "works on more than scalars")
        operands = [self._value(operand) for operand in op.operands]
        if effects and not (op.name.startswith("arith.") and len(operands) == 2):
            raise Unsupported(op, "may trap")
        if effects and self._place.guard:
            operands[1] = select(self._place.guard, operands[1], constant(1, op.operands[1].type))
        types = [result.type for result in op.results]
        attrs = sorted(op.attrs.items())
        for result in op.results:
            self._define(result, normal_form(Apply(type(op), operands, types, attrs, result.index)))

    # Memory

    def _array(self, buffer: Value, op: Op) -> Array:
        key = global_name(buffer) or buffer
        if key not in self.arrays:
            if self._varies(buffer) or not is_injective(buffer) or not isinstance(buffer.type, MemRefType):
                raise Unsupported(op, "goes through a view whose layout is not understood")
            if isinstance(buffer.type.element, ShapedType) or is_memref(buffer.type.element):
                raise Unsupported(op, "works on more than scalars")
            self.buffers.append(buffer)
            self.arrays[key] = Array(
                buffer.type.element, op, None if buffer in self._local else buffer, shape=buffer.type.shape
            )
        return self.arrays[key]

    def _element(self, op: Access) -> Element:
        buffer, linear = self.indexing.subscripts(op)
        array = self._array(buffer, op)
        if array.is_scratch and None in linear:
            raise Unsupported(array.origin, "is a local buffer with subscripts that are not affine")
        array.sites.append((op, op.name in _STORES))
        subscripts: list[Expr | Linear] = [*self._prefixes.get(array, ())]
        map, operands = op.subscripts()
        for position, index in enumerate(linear):
            subscript: Expr | Linear | None = index
            if index is None and buffer is op.buffer:
                subscript = arithmetic(map, map.results[position], [self._value(operand) for operand in operands])
            if subscript is None:
                raise Unsupported(op, "has subscripts that are not affine")
            subscripts.append(subscript)
        return Element(array, subscripts, self._place.guard)

    def _load(self, op: Access) -> None:
        if (value := self._segment.load(self._element(op))) is None:
            if self._place.guard or self._place.unrolled:
                raise Unsupported(op, "may or may not read what was just stored")
            self._flush()
            value = self._element(op)
        self._define(op.results[0], value)

    def _copy(self, op: Op) -> None:
        type = op.operands[0].type
        if not isinstance(type, MemRefType) or DYNAMIC in type.shape or self._place.guard:
            raise Unsupported(op, "copies a buffer whose shape is not static")
        self._flush()
        outer = self._place
        counters: list[Linear | None] = []
        for size in type.shape:
            counters.append(self._enter([number(0)], [number(size)], 1, op))
        ends = []
        for operand in op.operands:
            buffer, subscripts = self.indexing.through_views(operand, counters)
            array = self._array(buffer, op)
            if None in subscripts:
                raise Unsupported(op, "goes through a view whose layout is not understood")
            ends.append(Element(array, [*self._prefixes.get(array, ()), *filter(None, subscripts)], None))
        self._segment.store(ends[1], ends[0])
        self._flush()
        self._place = outer

    # Control flow

    def _enter(self, lowers: Sequence[Linear], uppers: Sequence[Linear], step: int, op: Op) -> Linear:
        """Go into one more loop, and return its induction variable."""
        self._clock += 1
        place, name = self._place, f"i{self._clock}"
        counter = variable(name) if step == 1 else lowers[0] + variable(name) * step
        limits = [counter - lower for lower in lowers] + [upper - 1 - counter for upper in uppers]
        constraints = without_floors(limits, (*place.dims, name))
        if constraints is None or (step > 1 and len(lowers) > 1) or len(place.dims) == DEEPEST_NEST:
            raise Unsupported(op, "has bounds or a depth that the optimizer does not handle")
        if step > 1 or any(map(self.indexing.is_natural, lowers)):
            self.indexing.mark_natural(name)
        pieces = tuple((*piece, *constraints) for piece in place.pieces)
        time = (*place.time, number(self._clock), variable(name))
        self._place = replace(place, dims=(*place.dims, name), pieces=pieces, time=time)
        return counter

    def _bounds(self, loop: Loop, dimension: int) -> tuple[list[Linear], list[Linear], int]:
        lowers, uppers, step = self.indexing.bounds(loop, dimension)
        if None in lowers or None in uppers or step is None:
            raise Unsupported(loop, "has bounds or a step that are not affine")
        return list(filter(None, lowers)), list(filter(None, uppers)), step

    def _set_counter(self, counter: Value, expression: Linear) -> None:
        self.indexing.define(counter, expression)
        if counter.type is not INDEX:
            self._values[counter] = apply("arith.index_cast", counter.type, Index(expression))

    def _loop(self, loop: Loop) -> None:
        if len(loop.results) != len(loop.carried):
            raise Unsupported(loop, "is a parallel reduction")
        if not loop.is_parallel and self._unroll(loop):
            return
        if self._place.guard or self._place.unrolled:
            raise Unsupported(loop, "is under a condition that depends on data")
        cells = [self._carry(loop, position) for position in range(len(loop.carried))]
        self._done.add(loop)
        self._flush()
        outer = self._place
        for dimension, counter in enumerate(loop.induction_variables):
            self._set_counter(counter, self._enter(*self._bounds(loop, dimension), loop))
        self._values.update(zip(loop.carried, cells))
        self._yield(cells, self._block(loop.body))
        self._place = outer
        self._values.update(zip(loop.results, cells))

    def _yield(self, cells: Iterable[Element], values: Iterable[Expr]) -> None:
        for cell, value in zip(cells, values):
            if value is not cell:
                self._segment.store(cell, value)
        self._flush()

    def _carry(self, loop: Loop, position: int) -> Element:
        """The cell of a carried value. One that an outer loop only passes through shares that loop's cell."""
        start, outer = loop.initial_values[position], loop.parent_op
        current = self._value(start)
        if isinstance(outer, Loop) and start in outer.carried and isinstance(current, Element) and self._varies(start):
            passed_on = outer.body.terminator.operands[list(outer.carried).index(start)] is loop.results[position]
            if passed_on and start.users == {loop: 1} and current.array in self._stable:
                return current
        cell = self._cell(start, loop)
        self._segment.store(cell, current)
        return cell

    def _unroll(self, loop: Loop) -> bool:
        """Read a tiny reduction (a filter's window, the axes of a point) as straight-line code."""
        lowers, uppers, step = self._bounds(loop, 0)
        if not self._place.unrolled and not is_tiny_reduction(loop, self.indexing):
            return False
        counters = range(lowers[0].constant, uppers[0].constant, step)
        outer, values = self._place, [self._value(start) for start in loop.initial_values]
        self._place = replace(outer, unrolled=True)
        for counter in counters:
            self.indexing.forget(result for op in loop.walk() for result in op.results)
            self._set_counter(loop.induction_variables[0], number(counter))
            self._values.update(zip(loop.carried, values))
            values = self._block(loop.body)
        self._place = outer
        for result, value in zip(loop.results, values):
            self._define(result, value)
        return True

    def _branch(self, op: Op) -> None:
        outer, holds = self._place, self.indexing.condition(op)
        blocks = [region.entry for region in op.regions if region.blocks]
        exact = holds is not None and without_floors(holds, outer.dims) == holds
        if holds is not None and exact and not outer.guard and not outer.unrolled and (op.find(Loop) or not op.results):
            self._flush()
            cells = [self._cell(result, op) for result in op.results]
            for block, alternatives in zip(blocks, ([holds], complement(holds))):
                pieces = [(*piece, *extra) for piece in outer.pieces for extra in alternatives]
                self._place = replace(outer, pieces=tuple(filter(is_feasible, pieces)))
                if len(self._place.pieces) > MOST_PIECES:
                    raise Unsupported(op, "cuts the iterations into too many pieces")
                self._yield(cells, self._block(block))
            self._place = outer
            self._values.update(zip(op.results, cells))
            return
        if holds is None and op.name == "affine.if":
            raise Unsupported(op, "has a condition that is not affine")
        test = self._value(op.operands[0]) if holds is None else Holds(holds)
        yielded, guards = [], []
        for block, taken in zip(blocks, (test, apply("arith.xori", I1, test, apply("arith.constant", I1, value=TRUE)))):
            self._place = replace(outer, guard=select(outer.guard, taken, outer.guard) if outer.guard else taken)
            guards.append(self._place.guard)
            yielded.append(self._block(block))
        self._place = outer
        self._segment.join(test, guards, outer.guard)
        for result, *arms in zip(op.results, *yielded):
            self._define(result, normal_form(select(test, *arms)))
