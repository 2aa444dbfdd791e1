"""Raising `scf` loops and `memref` accesses to the affine dialect, where their index arithmetic is affine."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.verdicts import Legal, Unknown, Verdict
from loopwright.dialects import affine, arith, memref, scf
from loopwright.dialects.affine.composition import MAX_COMPOSED_SIZE, canonical, is_well_formed, simplified
from loopwright.dialects.affine.expansion import expand_map
from loopwright.dialects.affine.operands import Inputs
from loopwright.dialects.affine.validity import can_apply
from loopwright.ir.affine import AffineExpr, AffineMap, Const
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.interfaces import Bound
from loopwright.ir.types import INDEX
from loopwright.transforms.loops.counters import is_plain

_LARGEST_FACTOR = 1 << 40  # beyond it, index arithmetic may well be meant to wrap


class _Reader:
    """Reads index values as expressions over valid dimensions and symbols."""

    def __init__(self) -> None:
        self.inputs, self._budget = Inputs(), MAX_COMPOSED_SIZE // 2

    def value(self, value: Value) -> AffineExpr | None:
        if value.constant is not None:
            return Const(value.constant)
        self._budget -= 1
        if self._budget > 0 and (derived := self._derive(value)):
            return derived
        if affine.is_valid_symbol(value):
            return self.inputs.symbol(value)
        return self.inputs.dim(value) if affine.is_valid_dim(value) else None

    def results(self, bound: Bound) -> list[AffineExpr] | None:
        map, operands = bound
        inputs = [expr for operand in operands if (expr := self.value(operand))]
        if len(inputs) != len(operands):
            return None
        results = [result.substitute(inputs[: map.dims], inputs[map.dims :]) for result in map.results]
        return results if all(is_well_formed(result) for result in results) else None

    def extremes(self, value: Value, is_max: bool) -> list[AffineExpr] | None:
        """Expressions whose maximum (or minimum) the value is."""
        op = value.op
        if isinstance(op, affine.Extreme) and op.is_max == is_max and (results := self.results(op.bound)):
            return results
        if isinstance(op, arith.MaxSI if is_max else arith.MinSI) and self._budget > 0:
            self._budget -= 1
            first, second = (self.extremes(operand, is_max) for operand in op.operands)
            if first and second:
                return first + second
        return [expr] if (expr := self.value(value)) else None

    def _derive(self, value: Value) -> AffineExpr | None:
        op = value.op
        if not isinstance(op, (arith.AddI, arith.SubI, arith.MulI)):
            return None
        lhs, rhs = self.value(op.operands[0]), self.value(op.operands[1])
        if lhs is None or rhs is None:
            return None
        if not isinstance(op, arith.MulI):
            return lhs + rhs if isinstance(op, arith.AddI) else lhs - rhs
        is_affine = lhs.is_symbolic or rhs.is_symbolic
        return lhs * rhs if is_affine and (lhs * rhs).divisor < _LARGEST_FACTOR else None


def raise_access(op: memref.Load | memref.Store) -> Verdict:
    """Replace a load or store by an affine one, or say why not and change nothing."""
    reader = _Reader()
    subscripts = reader.results(op.subscripts())
    if subscripts is None:
        return Unknown(op, "has a subscript that is not an affine function of loop counters and symbols")
    if op.nontemporal or op.alignment:
        return Unknown(op, "has a hint that an affine access cannot carry")
    build, bound = Builder.before(op), reader.inputs.bound(subscripts)
    if isinstance(op, memref.Load):
        build.replace(op, affine.Load.build(build, op.memref, bound).results)
    else:
        build.replace(op, affine.Store.build(build, op.value, op.memref, bound).results)
    return Legal()


def raise_loop(loop: scf.For) -> Verdict:
    """Replace a loop by an `affine.for`, or say why not and change nothing. Raise the loops around it first."""
    if not is_plain(loop):
        return Unknown(loop, "does not count with a signed index")
    reader = _Reader()
    starts, ends = reader.extremes(loop.lower_bound, is_max=True), reader.extremes(loop.upper_bound, is_max=False)
    step = reader.value(loop.step)
    if starts is None or ends is None:
        return Unknown(loop, "has a bound that is not an affine function of loop counters and symbols")
    if isinstance(step, Const) and step.value > 0:
        raised = _affine_loop(loop, reader.inputs.bound(starts), reader.inputs.bound(ends), step.value)
        counter = raised.induction_variable
    elif step is not None and step.is_symbolic and not isinstance(step, Const) and len(starts) == 1:
        counts = reader.inputs.bound([(end - starts[0]).ceildiv(step) for end in ends])
        raised = _affine_loop(loop, (AffineMap.constant(0), ()), counts, 1)
        position = starts[0] + reader.inputs.dim(raised.induction_variable) * step
        counter = affine.composed_apply(Builder.before(raised.body.terminator), *reader.inputs.bound([position]))
    else:
        return Unknown(loop, "has a step that is neither a positive constant nor a symbol counted from one start")
    _move_body(loop, raised, [counter, *raised.carried])
    _demote_symbols(counter)
    return Legal()


def _demote_symbols(counter: Value) -> None:
    """An `affine.apply` may take an scf counter as a symbol, but not an affine one, nor what is derived from it."""
    values, seen = [counter], set()
    while values:
        for user in list(values.pop().users):
            if user in seen or not user.name.startswith("affine.") or user.regions:
                continue
            seen.add(user)
            values += [result for result in user.results if result.type is INDEX]
            if isinstance(user, affine.Apply) and not can_apply(user.bound):
                build, bound = Builder.before(user), canonical(user.bound)
                is_affine = can_apply(bound)
                values.append(affine.composed_apply(build, *bound) if is_affine else expand_map(build, bound)[0])
                build.replace(user, values[-1:])


def _affine_loop(loop: scf.For, lower: Bound, upper: Bound, step: int) -> affine.For:
    return affine.For.build(Builder.before(loop), simplified(lower), simplified(upper), step, loop.initial_values)


def _move_body(loop: scf.For, raised: affine.For, arguments: Sequence[Value]) -> None:
    end = raised.body.terminator
    end.set_operands(Builder.before(end).inline(loop.body, arguments))
    Builder.before(loop).replace(loop, raised.results)
