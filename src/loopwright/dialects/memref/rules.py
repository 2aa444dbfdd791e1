"""Canonicalization of the `memref` ops."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from itertools import accumulate

from loopwright.dialects import arith
from loopwright.dialects.memref import (
    Alloca,
    AllocaScope,
    Allocation,
    Cast,
    CollapseShape,
    Copy,
    Dealloc,
    Dim,
    ExpandShape,
    ExtractStridedMetadata,
    Load,
    Realloc,
    ReinterpretCast,
    Reshape,
    Store,
    SubView,
    View,
)
from loopwright.dialects.memref.casts import bypass_casts, can_cast, cast_to
from loopwright.dialects.memref.common import STRIDED, layout_of, ranked, with_shape
from loopwright.dialects.memref.mixed import Mixed, dynamic_part, folded, static_part
from loopwright.dialects.memref.reshapes import Groups, collapsed_shape, collapsed_type, expanded_type
from loopwright.dialects.memref.slices import overrun, select_dimensions
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.layouts import has_identity_layout, product
from loopwright.ir.rules import canonical
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import DYNAMIC, INDEX, MemRefType, Type


def _exact_source(buffer: Value) -> Value | None:
    """What `buffer` is cast from, if that has the more exact type."""
    cast = buffer.op
    return cast.source if isinstance(cast, Cast) and cast.only_forgets else None


# Allocation


@canonical.rule(Allocation)
def allocate_constant_sizes(op: Allocation, build: Builder) -> Value | None:
    """alloc(4) : memref<?xT> -> cast(alloc() : memref<4xT>)"""
    sizes = folded(op.result_sizes, 0)
    exact = with_shape(ranked(op.memref), static_part(sizes))
    if exact is op.memref.type:
        return None
    buffer = build.value(
        type(op),
        dynamic_sizes=dynamic_part(sizes),
        symbol_operands=op.symbol_operands,
        alignment=op.alignment,
        memref=exact,
    )
    return cast_to(build, buffer, op.memref.type)


@canonical.rule(Allocation, Realloc)
def drop_unread_buffer(op: Op, build: Builder) -> bool:
    """A buffer that is only stored to and freed need not exist."""
    (buffer,) = op.results
    if not all(
        isinstance(user, Dealloc) or (isinstance(user, Store) and user.value is not buffer) for user in buffer.users
    ):
        return False
    for dead in (*buffer.users, op):
        build.erase(dead)
    return True


def _ends_region(op: Op) -> bool:
    """Whether nothing but the terminator of its region's only block follows `op`."""
    region = op.block.parent
    return op.next is not None and op.next.next is None and region is not None and len(region.blocks) == 1


def _stack_users(scope: AllocaScope) -> list[Op]:
    """The ops that may allocate in this scope, and not in an inner one."""
    found, stack = [], scope.children()[::-1]
    while stack:
        op = stack.pop()
        if isinstance(op, Alloca) or op.effects & Effects.OPAQUE:
            found.append(op)
        if not op.traits & Traits.ALLOCATION_SCOPE:
            stack += reversed(op.children())
    return found


@canonical.rule(AllocaScope)
def inline_needless_scope(op: AllocaScope, build: Builder) -> list[Value] | None:
    """A scope is needless if nothing in it allocates, or if the enclosing scope ends right after it."""
    parent = op.parent_op
    ends_with_parent = parent is not None and parent.traits & Traits.ALLOCATION_SCOPE and _ends_region(op)
    return build.inline(op.body_region.entry) if ends_with_parent or not _stack_users(op) else None


@canonical.rule(AllocaScope)
def hoist_out_of_scope(op: AllocaScope, build: Builder) -> bool:
    """Move stack buffers to the enclosing scope, if nothing runs between the ends of the two."""
    outermost: Op = op
    for parent in op.ancestors():
        if not _ends_region(outermost):
            return False
        if parent.traits & Traits.ALLOCATION_SCOPE:
            break
        outermost = parent
    if outermost is op:
        return False
    hoisted = [
        alloca
        for alloca in _stack_users(op)
        if isinstance(alloca, Alloca) and not any(size.is_inside(outermost) for size in alloca.operands)
    ]
    for alloca in hoisted:
        Builder.before(outermost, build.listener).insert(alloca)
    return bool(hoisted)


# Copies and sizes


@canonical.rule(Copy)
def drop_idle_copy(op: Copy, build: Builder) -> bool:
    """A copy to itself, or of no elements."""
    is_empty = any(isinstance(buffer.type, MemRefType) and 0 in buffer.type.shape for buffer in op.operands)
    if is_empty or op.source is op.target:
        build.erase(op)
        return True
    return False


@canonical.rule(Dim)
def size_from_shape_buffer(op: Dim, build: Builder) -> Value | None:
    """dim(reshape(x, shape), i) -> shape[i], read where the reshape reads it"""
    reshape = op.source.op
    if not isinstance(reshape, Reshape) or not _precedes(op.index, reshape):
        return None
    (rank,), index = ranked(reshape.shape).shape, op.index.constant
    if op.block is not reshape.block and index not in range(rank):  # the load may run where the op did not
        return None
    build = Builder.after(reshape, build.listener)
    size = build.value(Load, reshape.shape, indices=[op.index])
    return size if size.type is INDEX else build.value(arith.IndexCast, size, out=INDEX)


def _precedes(value: Value, op: Op) -> bool:
    holder = value.block.ancestor_of(op)
    return holder is not None and (value.op is None or value.op.is_before(holder))


# Views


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
    source = _exact_source(op.source)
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
    source = _exact_source(op.source)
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


# Reshapes


def _are_dense(*buffers: Value) -> bool:
    return all(has_identity_layout(ranked(buffer)) for buffer in buffers)


def _compose(coarse: Groups, fine: Groups) -> Groups:
    return [[dimension for member in group for dimension in fine[member]] for group in coarse]


def _collapse(build: Builder, source: Value, groups: Groups, type: Type) -> Value:
    exact = collapsed_type(ranked(source), groups)
    return cast_to(build, build.value(CollapseShape, source, reassociation=groups, result=exact), type)


def _expand(build: Builder, source: Value, groups: Groups, sizes: Sequence[Mixed], type: MemRefType) -> Value:
    exact = expanded_type(ranked(source), type.shape, groups)
    return cast_to(build, ExpandShape.build(build, source, groups, sizes, exact).result, type)


@canonical.rule(CollapseShape)
def collapse_twice(op: CollapseShape, build: Builder) -> Value | None:
    """collapse(collapse(x)) -> collapse(x)"""
    inner = op.src.op
    if not isinstance(inner, CollapseShape) or not _are_dense(inner.src):
        return None
    return _collapse(build, inner.src, _compose(op.reassociation, inner.reassociation), op.result.type)


@canonical.rule(ExpandShape)
def expand_twice(op: ExpandShape, build: Builder) -> Value | None:
    """expand(expand(x)) -> expand(x)"""
    inner = op.src.op
    if not isinstance(inner, ExpandShape) or not _are_dense(inner.src):
        return None
    return _expand(build, inner.src, _compose(inner.reassociation, op.reassociation), op.mixed_sizes, ranked(op.result))


def _nest(coarse: Groups, fine: Groups) -> Groups | None:
    """The fine groups that make up each coarse one; None if the cuts of `coarse` are not cuts of `fine` too."""
    nested = [[number for number, part in enumerate(fine) if part[0] in group] for group in coarse]
    return nested if _compose(nested, fine) == coarse else None


def _total(build: Builder, sizes: Sequence[Mixed]) -> Mixed:
    constant, factors = product(size for size in sizes if isinstance(size, int)), dynamic_part(sizes)
    if not factors:
        return constant
    if constant != 1:
        factors.append(build.constant(constant))
    return reduce(partial(build.value, arith.MulI), factors)


@canonical.rule(CollapseShape)
def collapse_expanded(op: CollapseShape, build: Builder) -> Value | None:
    """collapse(expand(x)) -> one collapse, expansion or cast of x"""
    inner, result = op.src.op, ranked(op.result)
    if not isinstance(inner, ExpandShape) or not _are_dense(inner.src):
        return None
    if inner.reassociation == op.reassociation:
        return cast_to(build, inner.src, result)
    if (groups := _nest(op.reassociation, inner.reassociation)) is not None:
        return _collapse(build, inner.src, groups, result)
    if (groups := _nest(inner.reassociation, op.reassociation)) is not None:
        sizes = inner.mixed_sizes
        totals = [_total(build, [sizes[dimension] for dimension in group]) for group in op.reassociation]
        return _expand(build, inner.src, groups, totals, result)
    return None


def _group_sizes(fine: Sequence[int], coarse: Sequence[int]) -> list[int] | None:
    """How many dimensions of `fine` make up each of `coarse`, of two shapes with equally many elements."""
    if coarse.count(DYNAMIC) > 1:
        return None
    if DYNAMIC in coarse:
        split = coarse.index(DYNAMIC)
        before, after = _leading_groups(fine, coarse[:split]), _leading_groups(fine[::-1], coarse[:split:-1])
        counts = [*before, len(fine) - sum(before) - sum(after), *reversed(after)]
    else:
        counts = _leading_groups(fine, coarse[:-1])
        counts.append(len(fine) - sum(counts))
    return counts if min(counts) > 0 and collapsed_shape(fine, _consecutive(counts)) == list(coarse) else None


def _leading_groups(fine: Sequence[int], coarse: Sequence[int]) -> list[int]:
    counts: list[int] = []
    for size in coarse:
        rest = fine[sum(counts) :]
        counts.append(next((count for count in range(1, len(rest) + 1) if product(rest[:count]) == size), 0))
    return counts


def _consecutive(counts: Sequence[int]) -> Groups:
    return [list(range(end - count, end)) for count, end in zip(counts, accumulate(counts))]


@canonical.rule(ExpandShape)
def expand_collapsed(op: ExpandShape, build: Builder) -> Value | None:
    """expand(collapse(x)) -> one collapse or expansion of x"""
    inner, result = op.src.op, ranked(op.result)
    if not isinstance(inner, CollapseShape) or not _are_dense(inner.src) or ranked(inner.src).rank == result.rank:
        return None
    sides = [(ranked(inner.src).shape, inner.reassociation), (result.shape, op.reassociation)]
    (coarse, coarse_groups), (fine, fine_groups) = sorted(sides, key=lambda side: len(side[0]))
    counts: list[int] = []
    for few, many in zip(coarse_groups or [range(len(coarse))], fine_groups or [range(len(fine))]):
        found = _group_sizes([fine[d] for d in many], [coarse[d] for d in few]) if few else []
        if found is None:
            return None
        counts += found
    if len(fine) == result.rank:
        return _expand(build, inner.src, _consecutive(counts), op.mixed_sizes, result)
    return _collapse(build, inner.src, _consecutive(counts), result)


@canonical.rule(CollapseShape)
def collapse_through_cast(op: CollapseShape, build: Builder) -> Value | None:
    """collapse(cast(x)) -> cast(collapse(x))"""
    source = _exact_source(op.src)
    exact = collapsed_type(ranked(source), op.reassociation) if source else None
    if source is None or exact is None or not can_cast(exact, op.result.type):
        return None
    return _collapse(build, source, op.reassociation, op.result.type)


@canonical.rule(ExpandShape)
def expand_through_cast(op: ExpandShape, build: Builder) -> Value | None:
    """expand(cast(x)) -> cast(expand(x)), if the sizes are as constant as those of x"""
    source, sizes = _exact_source(op.src), folded(op.mixed_sizes, 0)
    if source is None or tuple(collapsed_shape(static_part(sizes), op.reassociation)) != ranked(source).shape:
        return None
    return cast_to(build, ExpandShape.build(build, source, op.reassociation, sizes).result, op.result.type)
