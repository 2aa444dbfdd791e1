"""Builds the vector form of a planned nest, in place of the scalar one."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects import affine, arith, vector
from loopwright.dialects.affine.composition import canonical
from loopwright.dialects.affine.operands import Inputs
from loopwright.dialects.arith.reductions import REDUCTIONS, neutral_element
from loopwright.dialects.evaluation import has_promises
from loopwright.dialects.values import POISON, to_attribute
from loopwright.dialects.vector.arithmetic import combining_kind
from loopwright.ir.affine import AffineMap, Const, Dim
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.fields import defaults_of
from loopwright.ir.interfaces import Access
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import I1, VectorType
from loopwright.transforms.vectorize.plan import ACCESSES, Plan, reduction_kinds
from loopwright.transforms.vectorize.widen import Widener


def emit(plan: Plan) -> affine.For:
    emitter = _Emitter(plan)
    for op in plan.root.walk():
        emitter.visit(op)
    return emitter.finish()


class _Emitter(Widener):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan.shape)
        self.plan, self.root = plan, plan.root
        self.loops: dict[Op | None, affine.For] = {}  # old to new
        self._masks: dict[tuple[affine.For | int, ...], Value] = {}
        self._kinds = [kind for kind in reduction_kinds(self.root) if kind]
        self._neutral: list[Value] = []  # for each reduction
        self._innermost: Block | None = None  # the new body of the closest vectorized loop around the current op

    def broadcast_place(self, scalar: Value, build: Builder) -> Builder:
        if scalar.attribute is None or self._innermost is None:
            return super().broadcast_place(scalar, build)
        return build.at(self._innermost, self._innermost.first)

    def visit(self, op: Op) -> None:
        build = Builder.before(op if op is self.root else self.loops[op.parent_op].body.terminator)
        build.loc = op.loc
        around = self.plan.around(op)
        self._innermost = self.loops[around[-1]].body if around else None
        if isinstance(op, affine.For):
            self._loop(op, build)
        elif isinstance(op, ACCESSES):
            self._access(op, build)
        elif isinstance(op, affine.Yield):
            build.block.terminator.set_operands([self.vector(operand, build) for operand in op.operands])
        elif op.parent is self.root.body and self.root.carried and set(op.operands) & set(self.root.carried):
            self._accumulate(op, build)
        elif op.results[0] in self.plan.wide:
            self.widen(op, build, self._active_lanes(op) if op.own_effects() & Effects.MAY_TRAP else None)
        else:
            build.clone(op, self.scalars)

    def _loop(self, loop: affine.For, build: Builder) -> None:
        lower, upper = ((map, [self.scalar(operand) for operand in operands]) for map, operands in loop.bounds()[:2])
        if loop is self.root:
            types = [result.type for result in loop.results]
            inits = self._neutral = [
                build.constant(neutral_element(kind, type), self.type(type)) for kind, type in zip(self._kinds, types)
            ]
        else:
            inits = [self.vector(init, build) for init in loop.initial_values]
        step = loop.step * (self.shape[self.plan.axes[loop]] if loop in self.plan.axes else 1)
        new = self.loops[loop] = affine.For.build(build, lower, upper, step, inits)
        self.scalars[loop.induction_variable] = new.induction_variable
        self.vectors.update(zip((*loop.carried, *loop.results), (*new.carried, *new.results)))

    def _access(self, access: affine.Load | affine.Store, build: Builder) -> None:
        value = self.vector(access.value, build) if isinstance(access, affine.Store) else None
        directions, type = self.plan.directions(access), access.buffer_type
        along = {self.plan.axes[loop]: Dim(dimension) for loop, dimension in directions.items()}
        by_dimension = sorted(directions, key=directions.__getitem__)
        fields = {
            "memref": self.scalar(access.buffer),
            "mask": self._mask(access, by_dimension) if self.plan.needs_mask(access) else None,
            "indices": self._indices(access, build),
            "permutation_map": AffineMap(type.rank, 0, [along.get(axis, Const(0)) for axis in range(len(self.shape))]),
            "in_bounds": [False] * len(self.shape),
        }
        if value is not None:
            build.op(vector.TransferWrite, value=value, **fields)
        else:
            padding = build.constant(POISON, type.element)
            read = build.op(vector.TransferRead, padding=padding, vector=self.type(type.element), **fields)
            self.vectors[access.results[0]] = read.vector

    def _indices(self, access: Access, build: Builder) -> list[Value]:
        map, operands = access.subscripts()
        operands = [self.scalar(operand) for operand in operands]
        if map is AffineMap.identity(len(operands)):
            return operands
        return [
            affine.Apply.build(build, AffineMap(map.dims, map.symbols, [expr]), operands).result for expr in map.results
        ]

    def _active_lanes(self, op: Op) -> Value | None:
        """The lanes of `op` that stand for real iterations; None if all do."""
        around = {self.plan.axes[loop]: loop for loop in self.plan.around(op)}
        if not any(map(self.plan.has_idle_lanes, around.values())):
            return None
        return self._mask(op, [around.get(axis, width) for axis, width in enumerate(self.shape)])

    def _mask(self, op: Op, dimensions: Sequence[affine.For | int]) -> Value:
        """A mask for `op`. Each dimension has the iterations left of a loop, or a width that is all set."""
        innermost = self.plan.around(op)[-1]
        key = (innermost, *dimensions)
        if key not in self._masks:
            body = self.loops[innermost].body
            build = Builder(body, body.first, innermost.loc)
            sizes = [build.constant(d) if isinstance(d, int) else self._iterations_left(d, build) for d in dimensions]
            shape = [d if isinstance(d, int) else self.shape[self.plan.axes[d]] for d in dimensions]
            self._masks[key] = build.value(vector.CreateMask, sizes=sizes, result=VectorType(shape, I1))
        return self._masks[key]

    def _iterations_left(self, loop: affine.For, build: Builder) -> Value:
        new = self.loops[loop]
        inputs, (map, operands) = Inputs(), new.upper
        counter = inputs.dim(new.induction_variable)
        if len(map.results) > 1:
            map, operands = AffineMap.identity(1), [affine.Min.build(build, map, operands).result]
        (end,) = inputs.results((map, operands))
        return affine.Apply.build(build, *canonical(inputs.bound([(-counter + end).ceildiv(loop.step)]))).result

    def _accumulate(self, op: Op, build: Builder) -> None:
        """The step of a reduction, to which idle lanes add nothing."""
        mask = self._active_lanes(op)
        wide = self.widen(op, build)
        if has_promises(wide):  # they were made of other partial results
            wide.attrs.update(defaults_of(type(wide)))
        if mask is not None:
            position = next(number for number, value in enumerate(op.operands) if value in self.root.carried)
            neutral = self._neutral[self.root.carried.index(op.operands[position])]
            term = Builder.before(wide).value(arith.Select, mask, wide.operands[1 - position], neutral)
            wide.set_operand(1 - position, term)

    def finish(self) -> affine.For:
        new, build = self.loops[self.root], Builder.before(self.root)
        totals = []
        for kind, lanes, init in zip(self._kinds, new.results, self.root.initial_values):
            combiner = REDUCTIONS[kind]
            assert combiner is not None
            total = build.value(vector.Reduction, lanes, kind=combining_kind(combiner.name))
            is_neutral = init.attribute is to_attribute(neutral_element(kind, init.type), init.type)
            totals.append(total if is_neutral else build.value(combiner, total, init))
        build.replace(self.root, totals)
        for copy in self.scalars.values():
            if copy.op and copy.op.traits & Traits.CONSTANT and not copy.users:
                copy.op.erase()
        return new
