"""Canonicalization rules for `affine.linearize_index` and `affine.delinearize_index`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from math import prod

from loopwright.dialects.affine.arithmetic import materialize
from loopwright.dialects.affine.composition import simplified
from loopwright.dialects.affine.indices import DelinearizeIndex, Extent, LinearizeIndex
from loopwright.dialects.affine.operands import Inputs
from loopwright.dialects.affine.validity import can_apply
from loopwright.ir.affine import AffineExpr, Const
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.interfaces import Bound
from loopwright.ir.rules import canonical

Basis = Sequence[Extent | None]


def _digits(build: Builder, index: Value, basis: Basis) -> list[Value]:
    return DelinearizeIndex.build(build, index, basis).results if basis else []


def _disjoint_source(op: DelinearizeIndex) -> LinearizeIndex | None:
    source = op.linear_index.op
    return source if isinstance(source, LinearizeIndex) and source.disjoint else None


def _leading_digits(
    build: Builder, op: DelinearizeIndex, source: LinearizeIndex, ours: int, theirs: int
) -> list[Value]:
    """All but the last `ours` results of `op`, from all but the last `theirs` indices of its source."""
    rest = LinearizeIndex.build(build, source.multi_index[:-theirs], source.padded_basis[:-theirs], disjoint=True)
    return _digits(build, rest.linear_index, op.padded_basis[:-ours])


@canonical.rule(DelinearizeIndex)
def drop_unit_extents(op: DelinearizeIndex, build: Builder) -> list[Value] | None:
    """A digit of extent 1 is 0."""
    basis = op.padded_basis
    if 1 not in basis:
        return None
    zero, digits = build.constant(0), iter(_digits(build, op.linear_index, [e for e in basis if e != 1]))
    return [zero if extent == 1 else next(digits) for extent in basis]


@canonical.rule(DelinearizeIndex)
def cancel_common_tail(op: DelinearizeIndex, build: Builder) -> list[Value] | None:
    """Where both bases end alike, the digits are the indices that were linearized."""
    if (source := _disjoint_source(op)) is None:
        return None
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(reversed(op.basis), reversed(source.basis)))))
    if not shared:
        return None
    return [*_leading_digits(build, op, source, shared, shared), *source.multi_index[-shared:]]


@canonical.rule(DelinearizeIndex)
def split_last_index(op: DelinearizeIndex, build: Builder) -> list[Value] | None:
    """The last digits come from the last linearized index alone, if their extents multiply to its extent."""
    source = _disjoint_source(op)
    if source is None or not source.basis:
        return None
    size, count = 1, 0
    for extent in reversed(op.basis):
        if not isinstance(extent, int) or size == source.basis[-1]:
            break
        size, count = size * extent, count + 1
    if size != source.basis[-1] or count < 2:
        return None
    return [*_leading_digits(build, op, source, count, 1), *_digits(build, source.multi_index[-1], op.basis[-count:])]


@canonical.rule(LinearizeIndex)
def rejoin_digits(op: LinearizeIndex, build: Builder) -> Value | None:
    """Neighbouring indices that a delinearization split by the same extents need not have been split."""
    basis = op.padded_basis
    for start, index in enumerate(op.multi_index):
        source = index.op
        if not isinstance(source, DelinearizeIndex) or (length := _run_length(op, start, source)) < 2:
            continue
        span, extents = slice(start, start + length), basis[start : start + length]
        if any(extent in source.results for extent in basis):  # the source may be about to be replaced
            continue
        if not can_apply(_product_bound([*extents, *source.padded_basis[index.index :][:1]])):
            continue
        if length == len(source.results):
            joined, size = source.linear_index, _product(build, extents)
        else:
            # The outer bound of `op` holds at `source` only if it is known there, and `op` runs whenever that does.
            own = source.padded_basis[index.index]
            outer = extents[0] if op.block is source.block and not isinstance(extents[0], Value) else own
            joined, size = _split_in_two(build, source, index.index, [outer, *extents[1:]])
            size = size if outer == extents[0] else _product(build, extents)
        indices = op.multi_index
        indices[span], basis[span] = [joined], [size]
        return LinearizeIndex.build(build, indices, basis, bool(op.disjoint)).linear_index
    return None


def _run_length(op: LinearizeIndex, start: int, source: DelinearizeIndex) -> int:
    """How many of the indices from `start` on are consecutive results of `source`, with the same extents."""
    first = op.multi_index[start].index
    ours, theirs = op.padded_basis[start:], source.padded_basis[first:]
    if ours[0] != theirs[0] and not (first == 0 and (start == 0 or (op.disjoint and theirs[0] is None))):
        return 0
    pairs = zip(zip(op.multi_index[start + 1 :], ours[1:]), zip(source.results[first + 1 :], theirs[1:]))
    return 1 + len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _split_in_two(build: Builder, op: DelinearizeIndex, start: int, inner: Basis) -> tuple[Value, Extent | None]:
    """Make some of the op's results the digits of one of its results. Returns that one, with its extent."""
    build, basis, span = build.at(op.block, op), op.padded_basis, slice(start, start + len(inner))
    size = _product(build, inner)
    basis[span] = [size]
    digits = list(_digits(build, op.linear_index, basis))
    joined = digits[start]
    digits[start : start + 1] = _digits(build, joined, inner)
    build.replace(op, digits)
    return joined, size


def _product_bound(extents: Basis) -> Bound:
    inputs = Inputs()
    one: AffineExpr = Const(1)
    factors = (inputs.symbol(e) if isinstance(e, Value) else Const(e) for e in extents if e is not None)
    return inputs.bound([prod(factors, start=one)])


def _product(build: Builder, extents: Basis) -> Extent | None:
    if None in extents:
        return None
    bound = _product_bound(extents)
    return bound[0].single_constant or materialize(build, simplified(bound))


@canonical.rule(LinearizeIndex)
def drop_leading_zero(op: LinearizeIndex, build: Builder) -> Value | None:
    if len(op.multi_index) < 2 or op.multi_index[0].constant != 0:
        return None
    return LinearizeIndex.build(build, op.multi_index[1:], op.padded_basis[1:], bool(op.disjoint)).linear_index


@canonical.rule(LinearizeIndex)
def drop_unit_indices(op: LinearizeIndex, build: Builder) -> Value | None:
    """An index of extent 1 adds nothing if it is 0, as `disjoint` promises."""
    pairs = zip(op.multi_index, op.padded_basis)
    kept = [(index, extent) for index, extent in pairs if extent != 1 or not (op.disjoint or index.constant == 0)]
    if len(kept) == len(op.multi_index):
        return None
    if not kept:
        return build.constant(0)
    indices, basis = zip(*kept)
    return LinearizeIndex.build(build, indices, basis, bool(op.disjoint)).linear_index
