"""Canonicalization of the `vector` ops."""

from __future__ import annotations

from loopwright.dialects.vector import (
    Broadcast,
    CompressStore,
    ConstantMask,
    CreateMask,
    ExpandLoad,
    Extract,
    ExtractStridedSlice,
    FromElements,
    Gather,
    Load,
    Mask,
    MaskedLoad,
    MaskedStore,
    Reduction,
    Scatter,
    ShapeCast,
    Shuffle,
    Store,
    Transpose,
)
from loopwright.dialects.vector.accesses import VectorAccess
from loopwright.dialects.vector.common import vector_type
from loopwright.dialects.vector.shapes import splat_of
from loopwright.ir.attributes import DenseElementsAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.layouts import has_unit_stride
from loopwright.ir.rules import Outcome, canonical
from loopwright.ir.types import VectorType


def _uniform_mask(mask: Value) -> bool | None:
    """The value of every lane, if it is known to be the same in all."""
    op, type, attribute = mask.op, vector_type(mask), mask.attribute
    if isinstance(attribute, DenseElementsAttr):
        return bool(attribute.data[0]) if len(set(attribute.data)) == 1 else None
    if isinstance(op, ConstantMask):
        return op.mask_dim_sizes == type.shape or (None if any(op.mask_dim_sizes) else False)
    if isinstance(op, CreateMask) and any(size.constant is not None and size.constant <= 0 for size in op.sizes):
        return False
    return None


@canonical.rule(MaskedLoad, ExpandLoad, Gather)
def load_under_uniform_mask(op: MaskedLoad | ExpandLoad | Gather, build: Builder) -> Value | None:
    """With no lane set it loads nothing; with all set it is a plain load."""
    lanes = _uniform_mask(op.mask)
    if lanes and not isinstance(op, Gather) and _is_plain(op):
        return build.value(Load, op.memref, indices=op.indices, alignment=op.alignment, result=op.result.type)
    return op.pass_thru if lanes is False else None


@canonical.rule(MaskedStore, CompressStore, Scatter)
def store_under_uniform_mask(op: MaskedStore | CompressStore | Scatter, build: Builder) -> bool:
    """With no lane set it stores nothing; with all set it is a plain store."""
    lanes = _uniform_mask(op.mask)
    if lanes and not isinstance(op, Scatter) and _is_plain(op):
        build.op(Store, value=op.value, memref=op.memref, indices=op.indices, alignment=op.alignment)
    elif lanes is not False:
        return False
    build.erase(op)
    return True


def _is_plain(op: VectorAccess) -> bool:
    return has_unit_stride(op.buffer_type) and vector_type(op.moved).rank <= op.buffer_type.rank


@canonical.rule(Mask)
def drop_needless_mask(op: Mask, build: Builder) -> Outcome:
    """A mask with all lanes set, or around no op."""
    is_needless = _uniform_mask(op.mask) or (op.masked is None and op.passthru is None)
    return build.inline(op.mask_region.entry) if is_needless else None


@canonical.rule(Broadcast)
def broadcast_twice(op: Broadcast, build: Builder) -> Value | None:
    """broadcast(broadcast(x)) -> broadcast(x)"""
    inner = op.source.op
    return build.value(Broadcast, inner.source, vector=op.vector.type) if isinstance(inner, Broadcast) else None


@canonical.rule(Extract, ExtractStridedSlice, ShapeCast, Transpose, Shuffle)
def rearrange_splat(op: Op, build: Builder) -> Value | None:
    """Any choice of lanes from broadcasts of one scalar is that scalar."""
    scalar, *others = (splat_of(operand) for operand in op.operands if isinstance(operand.type, VectorType))
    type = op.results[0].type
    if scalar is None or any(other is not scalar for other in others):
        return None
    return build.value(Broadcast, scalar, vector=type) if isinstance(type, VectorType) else scalar


@canonical.rule(FromElements)
def broadcast_repeated_element(op: FromElements, build: Builder) -> Value | None:
    """from_elements(x, x, x) -> broadcast(x)"""
    return build.value(Broadcast, op.operands[0], vector=op.dest.type) if len(set(op.operands)) == 1 else None


@canonical.rule(Transpose)
def transpose_twice(op: Transpose, build: Builder) -> Value | None:
    """transpose(transpose(x)) -> transpose(x)"""
    inner = op.vector.op
    if not isinstance(inner, Transpose):
        return None
    order = [inner.permutation[dimension] for dimension in op.permutation]
    return build.value(Transpose, inner.vector, permutation=order, result=op.result.type)


@canonical.rule(Reduction)
def reduce_one_lane(op: Reduction, build: Builder) -> Value | None:
    """reduction(x : vector<1xT>, acc) -> x[0] combined with acc"""
    type = vector_type(op.vector)
    if type.size != 1 or any(type.scalable) or isinstance(op.parent_op, Mask) or op.combiner is None:
        return None
    lane = Extract.build(build, op.vector, [0] * type.rank).result
    return lane if op.acc is None else build.value(op.combiner, lane, op.acc)
