"""Canonicalization rules for the affine dialect."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects import memref
from loopwright.dialects.affine import index_rules  # noqa: F401
from loopwright.dialects.affine.accesses import AffineAccess, Load, Prefetch
from loopwright.dialects.affine.arithmetic import Apply, Extreme, MapOp
from loopwright.dialects.affine.composition import MAX_COMPOSED_OPS, same_bound, simplified
from loopwright.dialects.affine.control import If
from loopwright.dialects.affine.intervals import tighten_divisions
from loopwright.dialects.affine.operands import Inputs
from loopwright.dialects.affine.validity import can_apply
from loopwright.dialects.values import from_attribute, lanes_of, to_attribute
from loopwright.ir.affine import AffineExpr, Const
from loopwright.ir.affine_simplify import ONE, linear_terms
from loopwright.ir.attributes import DenseElementsAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.rules import canonical
from loopwright.ir.symbols import SymbolTables


@canonical.rule(Extreme)
def extreme_of_one(op: Extreme, build: Builder) -> Value | None:
    """min(e) -> e"""
    if len(op.map.results) != 1:
        return None
    bound = op.bound if can_apply(op.bound) else simplified(op.bound)
    return Apply.build(build, *bound).result if can_apply(bound) else None


@canonical.rule(Extreme)
def drop_repeated_results(op: Extreme, build: Builder) -> bool:
    """min(a, b, a) -> min(a, b)"""
    return _set_results(op, list(dict.fromkeys(op.map.results)), build)


@canonical.rule(Extreme)
def merge_nested_extremes(op: Extreme, build: Builder) -> bool:
    """min(a, min(b, c)) -> min(a, b, c)"""
    producers = {name: value.op for name, value in zip(op.map.inputs, op.operands) if isinstance(value.op, type(op))}
    nested = [producers[result] for result in op.map.results if result in producers]
    if not nested or sum(len(inner.map.results) for inner in nested) > MAX_COMPOSED_OPS:
        return False
    inputs = Inputs()
    results = inputs.results((op.map.with_results(r for r in op.map.results if r not in producers), op.operands))
    results += [result for inner in nested for result in inputs.results(inner.bound)]
    op.map, op.map_operands = inputs.bound(results)
    build.changed(op)
    return True


@canonical.rule(MapOp)
def compose_map(op: MapOp, build: Builder) -> bool:
    bound = tighten_divisions(simplified(op.bound))
    if same_bound(bound, op.bound) or (isinstance(op, Apply) and not can_apply(bound)):
        return False
    replacement = op.build(build, *bound)
    replacement.attrs = op.attrs | replacement.attrs
    build.replace(op, replacement.results)
    return True


@canonical.rule(Extreme)
def sort_results(op: Extreme, build: Builder) -> bool:
    """Order the results by their coefficients, so that equal minima and maxima look alike."""
    keys: dict[AffineExpr, list[int]] = {}
    for result in op.map.results:
        if (terms := linear_terms(result)) is None:
            return False
        keys[result] = [terms.get(name, 0) for name in (*op.map.inputs, ONE)]
    return _set_results(op, sorted(op.map.results, key=keys.__getitem__), build)


def _set_results(op: Extreme, results: Sequence[AffineExpr], build: Builder) -> bool:
    if tuple(results) == op.map.results:
        return False
    op.map = op.map.with_results(results)
    build.changed(op)
    return True


@canonical.rule(AffineAccess, Prefetch)
def compose_subscripts(op: AffineAccess | Prefetch, build: Builder) -> bool:
    subscripts = tighten_divisions(simplified(op.subscripts()))
    if same_bound(subscripts, op.subscripts()):
        return False
    replacement = build.clone(op)  # erasing the old op lets the driver find the operands that have become dead
    replacement.set_subscripts(subscripts)
    build.replace(op, replacement.results)
    return True


@canonical.rule(Load)
def load_from_constant(op: Load, build: Builder) -> Value | None:
    """A known element of a constant global is a constant."""
    source = op.memref.op
    symbol = SymbolTables().lookup(source, source.global_name) if isinstance(source, memref.GetGlobal) else None
    if not isinstance(symbol, memref.Global) or not symbol.constant:
        return None
    contents = symbol.initial_value
    if not isinstance(contents, DenseElementsAttr) or (elements := from_attribute(contents)) is None:
        return None
    position, lanes = 0, lanes_of(elements)
    for subscript, size in zip(op.map.results, contents.type.shape) if len(lanes) != 1 else ():
        if not isinstance(subscript, Const) or not 0 <= subscript.value < size:
            return None
        position = position * size + subscript.value
    attribute = to_attribute(lanes[position], op.result.type)
    return build.constant(attribute, op.result.type) if attribute else None


@canonical.rule(If)
def drop_empty_else(op: If, build: Builder) -> bool:
    if op.else_block is None or op.results or op.else_block.first is not op.else_block.last:
        return False
    build.erase(op.else_block.terminator)
    op.else_region.set_blocks(())
    build.changed(op)
    return True


@canonical.rule(If)
def inline_decided_branch(op: If, build: Builder) -> Sequence[Value] | None:
    """Replace a branch on `0 == 0` or `1 == 0` by the block that runs."""
    condition = op.condition
    if condition.equalities != (True,) or condition.constraints[0] not in (Const(0), ONE):
        return None
    block = op.else_block if condition.constraints[0] is ONE else op.then_block
    return build.inline(block) if block else []
