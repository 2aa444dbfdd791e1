"""Canonicalization of `memref.collapse_shape` and `memref.expand_shape`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from itertools import accumulate

from loopwright.dialects import arith
from loopwright.dialects.memref import (
    CollapseShape,
    ExpandShape,
)
from loopwright.dialects.memref.casts import can_cast, cast_to, exact_source
from loopwright.dialects.memref.common import ranked
from loopwright.dialects.memref.mixed import Mixed, dynamic_part, folded, static_part
from loopwright.dialects.memref.reshapes import Groups, collapsed_shape, collapsed_type, expanded_type
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.layouts import has_identity_layout, product
from loopwright.ir.rules import canonical
from loopwright.ir.types import DYNAMIC, MemRefType, Type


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
    source = exact_source(op.src)
    exact = collapsed_type(ranked(source), op.reassociation) if source else None
    if source is None or exact is None or not can_cast(exact, op.result.type):
        return None
    return _collapse(build, source, op.reassociation, op.result.type)


@canonical.rule(ExpandShape)
def expand_through_cast(op: ExpandShape, build: Builder) -> Value | None:
    """expand(cast(x)) -> cast(expand(x)), if the sizes are as constant as those of x"""
    source, sizes = exact_source(op.src), folded(op.mixed_sizes, 0)
    if source is None or tuple(collapsed_shape(static_part(sizes), op.reassociation)) != ranked(source).shape:
        return None
    return cast_to(build, ExpandShape.build(build, source, op.reassociation, sizes).result, op.result.type)
