"""Simplifying the maps and sets of affine ops, and touching no other op."""

from __future__ import annotations

from collections.abc import Iterable
from math import gcd

from loopwright.analysis.inequalities import is_contradictory
from loopwright.analysis.ranges import Ranges
from loopwright.dialects import affine, constants
from loopwright.dialects.affine import rules  # noqa: F401
from loopwright.ir.affine import ADD, CEILDIV, FLOORDIV, AffineExpr, AffineMap, Binary, Const, IntegerSet, split
from loopwright.ir.affine_polynomials import Variables
from loopwright.ir.affine_simplify import ONE, linear_terms, simplify, simplify_map
from loopwright.ir.builder import Builder, Listener
from loopwright.ir.core import Op, Value
from loopwright.ir.effects import is_dead
from loopwright.ir.rules import canonical

MAX_VISITS = 16
"""The visits to each op, on average, after which `canonicalize_only` gives up."""


def simplify_set(condition: IntegerSet) -> IntegerSet:
    """The same points, without the constraints that plainly follow from others. An empty set is `1 == 0`."""
    pairs = [(simplify(side), equal) for side, equal in zip(condition.constraints, condition.equalities)]
    equalities = [side for side, equal in pairs if equal and side is not Const(0)]
    inequalities = [side for side, equal in pairs if not equal]
    if _is_empty(equalities, inequalities):
        return IntegerSet(condition.dims, condition.symbols, [ONE], [True])
    inequalities = _strongest(inequalities)
    if not equalities and not inequalities:
        equalities = [Const(0)]
    flags = [True] * len(equalities) + [False] * len(inequalities)
    return IntegerSet(condition.dims, condition.symbols, equalities + inequalities, flags)


def _is_empty(equalities: list[AffineExpr], inequalities: list[AffineExpr]) -> bool:
    variables = Variables()
    zeros = [variables.read(side) for side in equalities]
    facts = [*zeros, *(-zero for zero in zeros), *(variables.read(side) for side in inequalities)]
    return is_contradictory([*facts, *variables.division_facts()])


def _strongest(inequalities: Iterable[AffineExpr]) -> list[AffineExpr]:
    """Of those that differ only in scale and constant, the one that implies the others."""
    least: dict[AffineExpr, int] = {}
    for side in inequalities:
        if isinstance(side, Const):
            continue
        varying, constant = split(side, ADD) or (side, 0)
        scale = gcd(*(linear_terms(varying) or {}).values()) or 1
        varying, constant = simplify(varying // scale), constant // scale
        least[varying] = min(constant, least.get(varying, constant))
    return [varying + constant for varying, constant in least.items()]


def simplify_attributes(op: Op) -> bool:
    """Simplify each map and set that the op has. True if any changed."""
    old = dict(op.attrs)
    for key, attribute in old.items():
        if isinstance(attribute, AffineMap):
            op.attrs[key] = simplify_map(attribute)
        elif isinstance(attribute, IntegerSet):
            op.attrs[key] = simplify_set(attribute)
    return op.attrs != old


def decide_quotients(op: affine.Apply) -> bool:
    """Replace the quotients that the operands' ranges show to be 1, such as `min(n, 8) ceildiv 8` for a positive n."""
    ranges = Ranges(op)
    ones: dict[AffineExpr, AffineExpr] = {}
    for part in op.map.results[0].walk():
        if isinstance(part, Binary) and part.kind in (FLOORDIV, CEILDIV):
            dividend, divisor = ranges.results((op.map.with_results([part.lhs, part.rhs]), op.operands))
            excess = dividend - (divisor if part.kind == FLOORDIV else 1)
            if ranges.is_non_negative(excess) and ranges.is_non_negative(divisor - excess - 1):
                ones[part] = ONE
    op.map = op.map.with_results([op.map.results[0].replace(ones)])
    return bool(ones)


class _Worklist(Listener):
    def __init__(self, ops: Iterable[Op]) -> None:
        self.members = dict.fromkeys(ops)
        self.waiting = dict(self.members)

    def inserted(self, op: Op) -> None:
        if isinstance(op, (affine.Apply, affine.Extreme)):
            self.members[op] = self.waiting[op] = None

    def changed(self, op: Op) -> None:
        if op in self.members:
            self.waiting[op] = None

    def erasing(self, op: Op) -> None:
        for operand in op.operands:
            if operand.op:
                self.changed(operand.op)


def canonicalize_only(ops: Iterable[Op]) -> None:
    """Fold, rewrite and erase these ops and those that replace them, last first. Constants stay where they are made."""
    worklist = _Worklist(ops)
    for _ in range(MAX_VISITS * len(worklist.members)):
        if not worklist.waiting:
            return
        op, _ = worklist.waiting.popitem()
        if op.parent is not None:
            _rewrite(op, Builder.before(op, worklist))


def _rewrite(op: Op, build: Builder) -> None:
    if is_dead(op):
        build.erase(op)
    elif not fold(op, build):
        for rule in canonical.for_kind(type(op)):
            outcome = rule(op, build)
            if outcome is True:
                return
            if outcome is not None and outcome is not False:
                build.replace(op, [outcome] if isinstance(outcome, Value) else outcome)
                return


def fold(op: Op, build: Builder) -> bool:
    """Fold one op, making its constants at `build`. False if nothing changed."""
    if (folded := constants.fold(op)) is True:
        build.changed(op)
    elif folded:
        build.replace(
            op, [v if isinstance(v, Value) else build.constant(v, r.type) for v, r in zip(folded, op.results)]
        )
    return bool(folded)
