"""The code for the ops of `memref` that make or read descriptors."""

from __future__ import annotations

from functools import reduce

from loopwright.dialects import memref
from loopwright.execution.native.codegen.code import LONG, Reg, long
from loopwright.execution.native.codegen.emitter import Emitter, Parts, emits
from loopwright.execution.native.codegen.values import Descriptor, load_value, row_major
from loopwright.execution.storage import MAX_RANK
from loopwright.ir.core import Op, Value
from loopwright.ir.types import MemRefType


def _base(e: Emitter, value: Value) -> Descriptor:
    """The pointers and the offset of a ranked or unranked memref."""
    return Descriptor.of(e.values[value][:3] if isinstance(value.type, MemRefType) else e.values[value][1:4])


@emits(memref.Cast, memref.MemorySpaceCast, memref.AssumeAlignment)
def cast(e: Emitter, op: Op) -> Parts:
    source, type = op.operands[0], op.results[0].type
    if isinstance(source.type, MemRefType) == isinstance(type, MemRefType):
        return e.values[source]
    if isinstance(type, MemRefType):
        return Descriptor.ranked(e.code, e.values[source], type.rank).parts
    return e.buffer(source).unranked(e.code)


@emits(memref.DistinctObjects)
def distinct_objects(e: Emitter, op: Op) -> Parts:
    return e.each(op.operands)


@emits(memref.SubView)
def subview(e: Emitter, op: memref.SubView) -> Parts:
    source, kept = e.buffer(op.source), op.kept_dimensions
    sizes, steps = e.indices(op.mixed_sizes), e.indices(op.mixed_strides)
    return source._replace(
        offset=source.position(e.code, e.indices(op.mixed_offsets)),
        sizes=[sizes[dimension] for dimension in kept],
        strides=[e.code.multiply(source.strides[dimension], steps[dimension]) for dimension in kept],
    ).parts


@emits(memref.ReinterpretCast)
def reinterpret(e: Emitter, op: memref.ReinterpretCast) -> Parts:
    return [*_base(e, op.source).parts[:2], *e.indices([*op.mixed_offsets, *op.mixed_sizes, *op.mixed_strides])]


@emits(memref.Transpose)
def transpose(e: Emitter, op: memref.Transpose) -> Parts:
    source, order = e.buffer(op.source), op.order
    return source._replace(sizes=[source.sizes[d] for d in order], strides=[source.strides[d] for d in order]).parts


@emits(memref.View)
def view(e: Emitter, op: memref.View) -> Parts:
    source, sizes = e.buffer(op.source), e.indices(op.result_sizes)
    start = e.code.advance(source.aligned, e.one(op.byte_shift), inside=False)
    return Descriptor(source.allocated, start, long(0), sizes, row_major(e.code, sizes)).parts


@emits(memref.ExpandShape)
def expand(e: Emitter, op: memref.ExpandShape) -> Parts:
    source, sizes = e.buffer(op.src), e.indices(op.mixed_sizes)
    strides = [
        stride
        for group, innermost in zip(op.reassociation, source.strides)
        for stride in row_major(e.code, [sizes[dimension] for dimension in group], innermost)
    ]
    return source._replace(sizes=sizes, strides=strides or [long(1)] * len(sizes)).parts


@emits(memref.CollapseShape)
def collapse(e: Emitter, op: memref.CollapseShape) -> Parts:
    code, source = e.code, e.buffer(op.src)
    sizes, strides = [], []
    for group in op.reassociation:
        sizes.append(reduce(code.multiply, (source.sizes[dimension] for dimension in group)))
        stride = source.strides[group[0]]
        for dimension in group[1:]:  # the stride of a dimension of size 1 means nothing
            stride = code.select(code.compare("eq", source.sizes[dimension], 1), stride, source.strides[dimension])
        strides.append(stride)
    return source._replace(sizes=sizes, strides=strides).parts


@emits(memref.Reshape)
def reshape(e: Emitter, op: memref.Reshape) -> Parts:
    code, shape, type, shape_type = e.code, e.buffer(op.shape), op.result.type, op.shape.type
    assert isinstance(shape_type, MemRefType)

    def size_at(dimension: int) -> Reg:
        place = shape.address(code, shape_type.element, [long(dimension)], inside=False)
        is_given = code.compare("sgt", shape.sizes[0], dimension)
        (size,) = load_value(code, code.select(is_given, place, spare), shape_type.element)
        return code.select(is_given, code.resize(size, LONG.width), long(1))

    spare = code.stack_slot(64)
    sizes = [size_at(dimension) for dimension in range(type.rank if isinstance(type, MemRefType) else MAX_RANK)]
    result = _base(e, op.source)._replace(sizes=sizes, strides=row_major(code, sizes))
    return result.parts if isinstance(type, MemRefType) else [shape.sizes[0], *result.unranked(code)[1:]]


@emits(memref.Dim)
def dimension_size(e: Emitter, op: memref.Dim) -> Reg:
    code, index = e.code, e.one(op.index)
    if not isinstance(op.source.type, MemRefType):
        return code.extract(e.values[op.source][4], index)
    sizes = e.buffer(op.source).sizes
    if index.known is not None or not sizes:
        return sizes[index.known or 0] if index.known in range(len(sizes)) else LONG.poison
    return code.extract(code.gather_lanes(sizes), index)


@emits(memref.Rank)
def rank(e: Emitter, op: memref.Rank) -> Reg:
    type = op.memref.type
    return long(type.rank) if isinstance(type, MemRefType) else e.one(op.memref)


@emits(memref.ExtractAlignedPointerAsIndex)
def aligned_pointer(e: Emitter, op: memref.ExtractAlignedPointerAsIndex) -> Reg:
    return e.code.cast("ptrtoint", _base(e, op.source).aligned, LONG)


@emits(memref.ExtractStridedMetadata)
def strided_metadata(e: Emitter, op: memref.ExtractStridedMetadata) -> Parts:
    parts = e.values[op.source]
    return [*parts[:2], long(0), *parts[2:]]
