"""The code for the ops of `vector` on values. Those on memory are in `transfers`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from math import prod

import loopwright.execution.native.codegen.ops.transfers  # noqa: F401
from loopwright.dialects import vector
from loopwright.dialects.vector.arithmetic import combining_op
from loopwright.dialects.vector.common import fixed_shape, points
from loopwright.execution.native.codegen.code import Code, Kind, Reg, long
from loopwright.execution.native.codegen.emitter import Emitter, Parts, Steps, emits
from loopwright.execution.native.codegen.narrow import widen
from loopwright.execution.native.codegen.ops.arith import convert
from loopwright.execution.native.codegen.ops.transfers import enclosing_mask
from loopwright.execution.native.codegen.printing import print_op
from loopwright.execution.native.codegen.scalars import INTRINSICS, compute, flags_of, number
from loopwright.execution.native.codegen.values import kind_of
from loopwright.ir.core import Op, Value
from loopwright.ir.types import FloatType, Type, VectorType

emits(vector.Print)(print_op)
_REDUCERS = {"arith.addi": "add", "arith.muli": "mul", "arith.andi": "and", "arith.ori": "or", "arith.xori": "xor"}


def _as_vector(code: Code, value: Reg) -> Reg:
    return value if value.kind.lanes else code.splat(value, 1)


def _as_typed(code: Code, lanes: Reg, type: Type) -> Reg:
    return lanes if isinstance(type, VectorType) else code.extract(lanes, 0)


def _lanes_from(e: Emitter, op: Op, operands: Sequence[Value], *others: int) -> Parts:
    """An op that only moves lanes: evaluating it on their numbers gives the shuffle."""
    code, numbered, start = e.code, [], 0
    vectors = [_as_vector(code, e.one(operand)) for operand in operands]
    for operand, lanes in zip(operands, vectors):
        numbers = tuple(range(start, start + lanes.kind.lanes))
        numbered.append(numbers if isinstance(operand.type, VectorType) else start)
        start += len(numbers)
    moved = op.evaluate(*numbered, *others)
    return [
        _as_typed(
            code, code.shuffle(vectors[0], lanes if isinstance(lanes, tuple) else [lanes], *vectors[1:]), value.type
        )
        for value, lanes in zip(op.results, moved if len(op.results) > 1 else [moved])
    ]


@emits(vector.Shuffle, vector.Interleave, vector.Deinterleave, vector.Transpose, vector.ShapeCast)
@emits(vector.ExtractStridedSlice, vector.InsertStridedSlice)
def move_lanes(e: Emitter, op: Op) -> Parts:
    return _lanes_from(e, op, op.operands)


@emits(vector.Broadcast)
def broadcast(e: Emitter, op: vector.Broadcast) -> Parts:
    if isinstance(op.source.type, VectorType):
        return _lanes_from(e, op, op.operands)
    return [e.code.splat(e.one(op.source), kind_of(op.vector.type).lanes)]


def _first_lane(e: Emitter, op: vector.Extract | vector.Insert, whole: Value) -> tuple[Reg, int]:
    """Where the part at the op's position starts, and its number of lanes."""
    shape, position, start = fixed_shape(whole), e.indices(op.position), long(0)
    for dimension, subscript in enumerate(position):
        start = e.code.add(start, e.code.multiply(subscript, prod(shape[dimension + 1 :])))
    return start, prod(shape[len(position) :])


@emits(vector.Extract)
def extract(e: Emitter, op: vector.Extract) -> Reg:
    code, source, (start, count) = e.code, e.one(op.source), _first_lane(e, op, op.source)
    if not isinstance(op.result.type, VectorType):
        return code.extract(source, start)
    if start.known is not None and 0 <= start.known <= source.kind.lanes - count:
        return code.shuffle(source, range(start.known, start.known + count))
    return code.gather_lanes([code.extract(source, code.add(start, lane)) for lane in range(count)])


@emits(vector.Insert)
def insert(e: Emitter, op: vector.Insert) -> Reg:
    code, part, whole, (start, count) = e.code, e.one(op.value_to_store), e.one(op.dest), _first_lane(e, op, op.dest)
    first, size = start.known, whole.kind.lanes
    if not part.kind.lanes:
        return code.insert(whole, part, start)
    if first is not None:
        return code.shuffle(whole, [size + k - first if 0 <= k - first < count else k for k in range(size)], part)
    for lane in range(count):
        whole = code.insert(whole, code.extract(part, lane), code.add(start, lane))
    return whole


@emits(vector.FromElements)
def from_elements(e: Emitter, op: vector.FromElements) -> Reg:
    return e.code.gather_lanes(e.each(op.elements))


@emits(vector.ToElements)
def to_elements(e: Emitter, op: vector.ToElements) -> Parts:
    return [e.code.extract(e.one(op.source), result.index) for result in op.results]


@emits(vector.BitCast)
def bitcast(e: Emitter, op: vector.BitCast) -> Reg:
    return e.code.cast("bitcast", e.one(op.source), kind_of(op.result.type))


@emits(vector.Step, vector.ConstantMask)
def constant(e: Emitter, op: Op) -> Reg:
    return kind_of(op.results[0].type).bits([int(lane) for lane in op.evaluate()])


@emits(vector.CreateMask)
def create_mask(e: Emitter, op: vector.CreateMask) -> Reg:
    code, shape = e.code, fixed_shape(op.result) or (1,)
    masks = [
        code.lanes_below([point[dimension] for point in points(shape)], size)
        for dimension, size in enumerate(e.each(op.sizes))
    ]
    return reduce(lambda a, b: code.binary("and", a, b), masks)


@emits(vector.Mask)
def masked_region(e: Emitter, op: vector.Mask) -> Steps:
    """The op inside looks up its own mask."""
    results = list((yield from e.block(op.mask_region.entry)))
    if op.passthru:
        results[0] = e.code.select(e.one(op.mask), results[0], e.one(op.passthru))
    return results


@emits(vector.FMA)
def fused_multiply_add(e: Emitter, op: vector.FMA) -> Reg:
    return compute(e.code, "math.fma", op.result.type.scalar, e.each(op.operands))


@emits(vector.Reduction)
def reduction(e: Emitter, op: vector.Reduction) -> Reg:
    """Floats are added and multiplied in order, unless the op's flags allow otherwise."""
    code, scalar, name, lanes, flags = e.code, op.dest.type, op.combiner or "", e.one(op.vector), flags_of(op)
    if mask := enclosing_mask(e, op):
        lanes = code.select(mask, lanes, number(op.neutral_element, op.vector.type))
    terms = e.each(op.operands[1:])
    if not isinstance(scalar, FloatType):
        reducer = _REDUCERS.get(name) or INTRINSICS[name]
        terms.append(code.call(Kind(lanes.kind.scalar), f"llvm.vector.reduce.{reducer}.{lanes.kind.suffix}", lanes))
        flags = ""
    else:
        while (op.kind not in ("add", "mul") or "reassoc" in flags) and lanes.kind.lanes % 2 == 0:
            half = lanes.kind.lanes // 2
            halves = [code.shuffle(lanes, range(start, start + half)) for start in (0, half)]
            lanes = compute(code, name, scalar, halves, flags)
        terms += [code.extract(lanes, lane) for lane in range(lanes.kind.lanes)]
    return reduce(lambda a, b: compute(code, name, scalar, [a, b], flags), terms)


def _accumulate(e: Emitter, op: Op, acc: Value, targets: Sequence[int], step: Callable[[list[int], Reg], Reg]) -> Reg:
    """Fold points into the lanes `targets` of an accumulator, in order. Each `step` takes one point for every lane."""
    code, mask, total = e.code, enclosing_mask(e, op), _as_vector(e.code, e.one(acc))
    by_lane: list[list[int]] = [[] for _ in range(total.kind.lanes)]
    for point, target in enumerate(targets):
        by_lane[target].append(point)
    for chosen in map(list, zip(*by_lane)):
        updated = step(chosen, total)
        total = code.select(code.shuffle(mask, chosen), updated, total) if mask else updated
    return _as_typed(code, total, acc.type)


@emits(vector.MultiDimReduction)
def multi_reduction(e: Emitter, op: vector.MultiDimReduction) -> Reg:
    def step(chosen: list[int], total: Reg) -> Reg:
        return compute(
            e.code, op.combiner or "", op.dest.type.scalar, [total, e.code.shuffle(e.one(op.source), chosen)]
        )

    return _accumulate(e, op, op.acc, op.result_lanes(), step)


def _product(code: Code, scalar: Type, lhs: Reg, rhs: Reg) -> Reg:
    return compute(code, combining_op("mul", scalar) or "", scalar, [lhs, rhs])


@emits(vector.Contraction)
def contraction(e: Emitter, op: vector.Contraction) -> Reg:
    code, scalar, steps = e.code, op.result.type.scalar, op.steps()

    def promoted(value: Value) -> Reg:
        if not isinstance(scalar, FloatType):
            return code.resize(e.one(value), kind_of(scalar).width)
        given = value.type.scalar
        return e.one(value) if given is scalar else convert(code, widen(code, e.one(value), given), scalar)

    def step(chosen: list[int], total: Reg) -> Reg:
        lhs, rhs = (code.shuffle(factors[side], [steps[point][side] for point in chosen]) for side in (0, 1))
        return compute(code, op.combiner or "", scalar, [total, _product(code, scalar, lhs, rhs)])

    factors = promoted(op.lhs), promoted(op.rhs)
    return _accumulate(e, op, op.acc, [target for _, _, target in steps], step)


@emits(vector.OuterProduct)
def outer_product(e: Emitter, op: vector.OuterProduct) -> Reg:
    code, scalar, rows = e.code, op.result.type.scalar, _as_vector(e.code, e.one(op.rhs))
    lanes, width = range(kind_of(op.result.type).lanes), rows.kind.lanes
    lhs = code.shuffle(e.one(op.lhs), [lane // width for lane in lanes])
    rhs = code.shuffle(rows, [lane % width for lane in lanes])

    def step(_: list[int], total: Reg) -> Reg:
        if op.combiner == "arith.addf":
            return compute(code, "math.fma", scalar, [lhs, rhs, total])
        return compute(code, op.combiner or "", scalar, [_product(code, scalar, lhs, rhs), total])

    return _accumulate(e, op, op.acc, lanes, step) if op.acc else _product(code, scalar, lhs, rhs)
