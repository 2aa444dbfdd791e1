"""Rules that replace `affine.linearize_index` and `affine.delinearize_index` by their arithmetic."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects import affine
from loopwright.dialects.affine.expansion import expand_delinearize, expand_linearize
from loopwright.ir.affine import AffineMap, Const, Sym
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.rules import RuleSet

to_arith, to_affine = RuleSet(), RuleSet()


@to_arith.rule(affine.DelinearizeIndex)
def delinearize_with_arith(op: affine.DelinearizeIndex, build: Builder) -> Sequence[Value]:
    return expand_delinearize(build, op)


@to_arith.rule(affine.LinearizeIndex)
def linearize_with_arith(op: affine.LinearizeIndex, build: Builder) -> Value:
    return expand_linearize(build, op)


def _strides(op: affine.DelinearizeIndex | affine.LinearizeIndex, build: Builder) -> list[Value] | None:
    """The stride of each digit; None if an extent is a dimension, which no map can multiply by."""
    basis = op.effective_basis
    extents = [extent for extent in basis if isinstance(extent, Value)]
    if any(affine.is_valid_dim(extent) and not affine.is_valid_symbol(extent) for extent in extents):
        return None
    strides = [build.constant(1)]
    for extent in reversed(basis):
        factor = extent if isinstance(extent, Value) else build.constant(extent)
        strides.append(affine.composed_apply(build, AffineMap(0, 2, [Sym(0) * Sym(1)]), [factor, strides[-1]]))
    return strides[::-1]


@to_affine.rule(affine.DelinearizeIndex)
def delinearize_with_maps(op: affine.DelinearizeIndex, build: Builder) -> Sequence[Value] | None:
    if not op.results or (strides := _strides(op, build)) is None:
        return None
    digits, rest = [], op.linear_index
    for stride in strides[:-1]:
        # Composing turns a dimension into the last symbol if it can, which is where mlir-opt has the stride.
        map = AffineMap(2, 0, ()) if affine.is_valid_symbol(stride) else AffineMap(1, 1, ())
        dividend, divisor = map.inputs
        digits.append(affine.composed_apply(build, map.with_results([dividend // divisor]), [rest, stride]))
        rest = affine.composed_apply(build, map.with_results([dividend % divisor]), [rest, stride])
    return [*digits, rest]


@to_affine.rule(affine.LinearizeIndex)
def linearize_with_map(op: affine.LinearizeIndex, build: Builder) -> Value | None:
    if not op.multi_index or (strides := _strides(op, build)) is None:
        return None
    operands = [value for pair in zip(op.multi_index, strides) for value in pair]
    total = sum((Sym(position) * Sym(position + 1) for position in range(0, len(operands), 2)), Const(0))
    return affine.composed_apply(build, AffineMap(0, len(operands), [total]), operands)
