"""Canonicalization of views, subviews and descriptors."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects.memref import (
    Cast,
    ExtractStridedMetadata,
    ReinterpretCast,
    SubView,
    View,
)
from loopwright.dialects.memref.casts import bypass_casts, can_cast, cast_to, exact_source
from loopwright.dialects.memref.common import STRIDED, layout_of, ranked, with_shape
from loopwright.dialects.memref.mixed import Mixed, dynamic_part, folded, static_part
from loopwright.dialects.memref.slices import overrun, select_dimensions
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.layouts import has_identity_layout
from loopwright.ir.rules import canonical
from loopwright.ir.types import DYNAMIC


@canonical.rule(View)
def view_constant_sizes(op: View, build: Builder) -> Value | None:
    """view(bytes)[4] : memref<?xT> -> cast(view(bytes)[] : memref<4xT>)"""
    sizes = folded(op.result_sizes, 0)
    exact = with_shape(ranked(op.result), static_part(sizes))
    if exact is op.result.type:
        return None
    return cast_to(
        build, build.value(View, op.source, op.byte_shift, sizes=dynamic_part(sizes), result=exact), op.result.type
    )


@canonical.rule(View)
def view_through_cast(op: View, build: Builder) -> bool:
    """view(cast(bytes)) -> view(bytes)"""
    source = exact_source(op.source)
    if source is None or not has_identity_layout(ranked(source)):
        return False
    op.source = source
    build.changed(op)
    return True


def _exact_subview(op: SubView, build: Builder, source: Value, *lists: list[Mixed]) -> Value | None:
    """The subview made anew from more exact parts, and cast back to its old type."""
    static = [static_part(entries) for entries in lists]
    exact = select_dimensions(SubView.full_type(source, *static), op.kept_dimensions)
    if overrun(ranked(source).shape, *static) or not can_cast(exact, op.result.type):
        return None
    offsets, sizes, strides = lists
    return cast_to(build, SubView.build(build, source, offsets, sizes, strides, exact).result, op.result.type)


@canonical.rule(SubView)
def subview_constant_operands(op: SubView, build: Builder) -> Value | None:
    """Constant operands move into the static lists and the type."""
    strides = [old if new == 0 else new for old, new in zip(op.mixed_strides, folded(op.mixed_strides))]
    lists = folded(op.mixed_offsets, 0), folded(op.mixed_sizes, 0), strides
    if lists == (op.mixed_offsets, op.mixed_sizes, op.mixed_strides):
        return None
    return _exact_subview(op, build, op.source, *lists)


@canonical.rule(SubView)
def subview_through_cast(op: SubView, build: Builder) -> Value | None:
    """subview(cast(x)) -> cast(subview(x))"""
    source = exact_source(op.source)
    return source and _exact_subview(op, build, source, op.mixed_offsets, op.mixed_sizes, op.mixed_strides)


@canonical.rule(SubView)
def subview_of_everything(op: SubView, build: Builder) -> Value | None:
    """A subview of all of its source is at most a cast."""
    is_whole = op.starts_whole and tuple(folded(op.mixed_sizes)) == ranked(op.source).shape
    return cast_to(build, op.source, op.result.type) if is_whole and can_cast(op.source.type, op.result.type) else None


def _descriptor(buffer: Value, given: Sequence[Mixed]) -> list[Mixed]:
    """The offset, sizes and strides of a buffer: from its type where that tells, or else as `given`."""
    strides, offset = layout_of(ranked(buffer))
    static = (offset, *ranked(buffer).shape, *strides)
    return [entry if known == DYNAMIC else known for known, entry in zip(static, given)]


@canonical.rule(ExtractStridedMetadata)
def metadata_from_type(op: ExtractStridedMetadata, build: Builder) -> bool:
    """What the type tells is a constant. After that, a cast has nothing to add."""
    parts = reversed(list(zip(op.results[1:], _descriptor(op.source, op.results[1:]))))
    constants = {part: build.constant(known) for part, known in parts if isinstance(known, int) and part.users}
    build.replace_values(constants)
    cast = op.source.op
    return (isinstance(cast, Cast) and STRIDED.accepts(cast.source.type) and bypass_casts(op)) or bool(constants)


@canonical.rule(ReinterpretCast)
def reinterpret_base_buffer(op: ReinterpretCast, build: Builder) -> Value | bool:
    """The base buffer of x, reinterpreted, is x reinterpreted; and it is just x if the descriptor is that of x."""
    metadata = op.source.op
    if not isinstance(metadata, ExtractStridedMetadata):
        return False
    wanted = folded(_descriptor(op.result, [*op.mixed_offsets, *op.mixed_sizes, *op.mixed_strides]))
    parts = metadata.results[1:]
    found = _descriptor(metadata.source, parts)
    if can_cast(metadata.source.type, op.result.type) and all(a in pair for a, *pair in zip(wanted, found, parts)):
        return cast_to(build, metadata.source, op.result.type)
    op.source = metadata.source
    build.changed(op)
    return True


@canonical.rule(ReinterpretCast)
def reinterpret_constant_operands(op: ReinterpretCast, build: Builder) -> Value | None:
    """Constant operands move into the static lists and the type."""
    lists = folded(op.mixed_offsets, 0), folded(op.mixed_sizes, 0), folded(op.mixed_strides)
    if lists == (op.mixed_offsets, op.mixed_sizes, op.mixed_strides):
        return None
    return cast_to(build, ReinterpretCast.build(build, op.source, *lists).result, op.result.type)
