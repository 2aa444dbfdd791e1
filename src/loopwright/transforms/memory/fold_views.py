"""Rules that make accesses reach through views to the buffers behind them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from loopwright.analysis.indexing import apply_map
from loopwright.analysis.linear import Linear, number, variable
from loopwright.analysis.verdicts import describe
from loopwright.dialects import affine, memref, vector
from loopwright.dialects.affine.operands import Inputs
from loopwright.dialects.affine.validity import is_top_level
from loopwright.dialects.memref.casts import cast_to
from loopwright.dialects.memref.common import ranked
from loopwright.dialects.memref.mixed import Mixed, folded, static_part
from loopwright.dialects.memref.rules.views import metadata_from_type
from loopwright.dialects.memref.slices import overrun, select_dimensions
from loopwright.ir.affine import AffineMap, Const, Dim
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.interfaces import Access, Bound, View
from loopwright.ir.layouts import has_unit_stride, plus
from loopwright.ir.remarks import Remarks
from loopwright.ir.rules import RuleSet
from loopwright.ir.types import DYNAMIC, VectorType
from loopwright.transforms.simplify.greedy import apply_rules

plain_accesses, affine_accesses = RuleSet(), RuleSet()
plain_accesses.rule(memref.ExtractStridedMetadata)(metadata_from_type)
affine_accesses.rule(memref.ExtractStridedMetadata)(metadata_from_type)
_FOLDED = (memref.SubView, memref.ExpandShape, memref.CollapseShape)


def fold_views(root: Op, rules: RuleSet, remarks: Remarks) -> None:
    """Apply `plain_accesses` or `affine_accesses`, and say why each access that still uses a view does."""
    apply_rules(root, rules.reporting(remarks, "fold-view", _why_folded))
    for op in root.find(Access):
        if rules.for_kind(type(op)) and isinstance(view := op.buffer.op, _FOLDED) and (reason := _obstacle(op, view)):
            remarks.missed("fold-view", op, reason)


def _why_folded(op: Op) -> str:
    if isinstance(op, Access):
        return "its subscripts can take in the view's map"
    return "both subviews have unit strides" if isinstance(op, memref.SubView) else "the buffer's type tells it"


@affine_accesses.rule(affine.AffineAccess)
@plain_accesses.rule(memref.Load, memref.Store)
@plain_accesses.rule(vector.Load, vector.Store, vector.MaskedLoad, vector.MaskedStore, vector.Transfer)
def access_through_view(op: Access, build: Builder) -> bool:
    """view(x)[i] -> x[the view's map of i]"""
    view = op.buffer.op
    if not isinstance(view, _FOLDED) or _obstacle(op, view):
        return False
    if isinstance(op, vector.Transfer) and (permutation := _permutation_behind(op, view)):
        op.permutation_map = permutation
    _redirect(op, view, build)
    return True


def _obstacle(op: Access, view: View) -> str | None:
    if isinstance(op, vector.Transfer) and not op.stays_inside:
        return f"it may rely on the edges of {describe(view)}"
    if isinstance(op, affine.AffineAccess) and not _is_affine(view):
        return f"the operands or sizes of {describe(view)} cannot stand in an affine map"
    if not (_permutation_behind(op, view) if isinstance(op, vector.Transfer) else _keeps_block(op, view)):
        return f"its lanes are not neighbours in the source of {describe(view)}"
    return None


def _is_affine(view: View) -> bool:
    symbols = (view.source_subscripts() or (None, ()))[1]
    factors = view.strides if isinstance(view, memref.SubView) else symbols
    if not all(map(affine.is_valid_dim, symbols)) or not all(map(affine.is_valid_symbol, factors)):
        return False
    return not isinstance(view, memref.CollapseShape) or ranked(view.src).is_static or is_top_level(view.src)


def _permutation_behind(op: vector.Transfer, view: View) -> AffineMap | None:
    """The transfer's permutation map in terms of the view's source."""
    moving = sorted(axis for axis in op.axes if axis is not None)
    if (behind := _dimensions_behind(view, moving)) is None:
        return None
    results = [Const(0) if axis is None else Dim(behind[moving.index(axis)]) for axis in op.axes]
    return AffineMap(ranked(view.operands[0]).rank, 0, results)


def _keeps_block(op: Access, view: View) -> bool:
    """Whether a vector that runs along the view's innermost dimensions runs along those of its source too."""
    moved = (op.results or op.fields["value"].values(op))[0].type
    if moved is op.buffer_type.element or not isinstance(moved, VectorType):
        return True
    source, rank, count = ranked(view.operands[0]), op.buffer_type.rank, moved.rank
    behind = _dimensions_behind(view, range(rank - count, rank)) if count <= rank else None
    return has_unit_stride(source) and behind == list(range(source.rank - count, source.rank))


def _dimensions_behind(view: View, dimensions: Sequence[int]) -> list[int] | None:
    """For each dimension, the source's along which a step in it is a step of one; None if there is no such."""
    bound = view.source_subscripts()
    if bound is None:
        return None
    origin = [variable(f"v{position}") for position in range(bound[0].dims + bound[0].symbols)]
    before, behind = apply_map(bound[0], origin), []
    for dimension in dimensions:
        after = apply_map(bound[0], [at + int(position == dimension) for position, at in enumerate(origin)])
        steps: list[Linear | None] = [new and old and new - old for new, old in zip(after, before)]
        if steps.count(number(0)) != len(steps) - 1 or number(1) not in steps:
            return None
        behind.append(steps.index(number(1)))
    return behind if len(set(behind)) == len(behind) else None


def _redirect(op: Access, view: View, build: Builder) -> None:
    map, operands = op.subscripts()
    indices = operands if map.is_identity else _apply((map, operands), build)
    indices = _source_indices(view, indices, build)
    fields: Any = op  # every access has these fields, which the interface cannot declare
    fields.memref, fields.indices = view.operands[0], indices
    if isinstance(op, affine.AffineAccess):
        op.map = AffineMap.identity(len(indices))
    build.changed(view)


def _source_indices(view: View, indices: Sequence[Value], build: Builder) -> list[Value]:
    """As `source_subscripts`, but reshapes get the ops that keep their mixed radix in sight."""
    if isinstance(view, memref.ExpandShape):
        sizes = view.mixed_sizes
        return [
            affine.LinearizeIndex.build(build, [indices[d] for d in group], [sizes[d] for d in group], True).results[0]
            if len(group) > 1
            else indices[group[0]]
            for group in view.reassociation
        ]
    if isinstance(view, memref.CollapseShape) and indices:
        return _delinearized(view, indices, build)
    bound = view.source_subscripts()
    assert bound is not None
    return _apply((bound[0], [*indices, *bound[1]]), build)


def _delinearized(view: memref.CollapseShape, indices: Sequence[Value], build: Builder) -> list[Value]:
    sizes: list[Mixed] = list(ranked(view.src).shape)
    if any(sizes[dimension] == DYNAMIC for group in view.reassociation if len(group) > 1 for dimension in group):
        dynamic = memref.ExtractStridedMetadata.build(build, view.src).sizes
        sizes = [value if size == DYNAMIC else size for size, value in zip(sizes, dynamic)]
    digits: list[Value] = []
    for index, group in zip(indices, view.reassociation):
        basis = [sizes[dimension] or 1 for dimension in group]  # an empty buffer is never accessed
        digits += affine.DelinearizeIndex.build(build, index, basis).results if len(group) > 1 else [index]
    return digits


def _apply(bound: Bound, build: Builder) -> list[Value]:
    return [affine.composed_apply(build, bound[0].with_results([expr]), bound[1]) for expr in bound[0].results]


@plain_accesses.rule(memref.SubView)
def subview_of_subview(op: memref.SubView, build: Builder) -> Value | None:
    """subview(subview(x)) -> subview(x), if both have unit strides"""
    inner = op.source.op
    if not isinstance(inner, memref.SubView) or {*folded(op.mixed_strides), *folded(inner.mixed_strides)} - {1}:
        return None
    starts, sizes, kept = inner.mixed_offsets, inner.mixed_sizes, inner.kept_dimensions
    shifts: list[Mixed] = [0] * len(starts)
    for dimension, shift, size in zip(kept, op.mixed_offsets, op.mixed_sizes):
        shifts[dimension], sizes[dimension] = shift, size
    static = list(map(plus, static_part(starts), static_part(shifts))), static_part(sizes), [1] * len(sizes)
    if overrun(ranked(inner.source).shape, *static):
        return None
    type = select_dimensions(memref.SubView.full_type(inner.source, *static), [kept[d] for d in op.kept_dimensions])
    offsets = [_sum(start, shift, build) for start, shift in zip(starts, shifts)]
    merged = memref.SubView.build(build, inner.source, offsets, sizes, static[2], type)
    return cast_to(build, merged.result, op.result.type)


def _sum(first: Mixed, second: Mixed, build: Builder) -> Mixed:
    if isinstance(first, int) and isinstance(second, int):
        return first + second
    inputs = Inputs()
    lhs, rhs = (Const(entry) if isinstance(entry, int) else inputs.dim(entry) for entry in (first, second))
    return affine.composed_apply(build, *inputs.bound([lhs + rhs]))
