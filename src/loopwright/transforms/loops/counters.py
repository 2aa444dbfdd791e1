"""Arithmetic on the counter of an `scf.for` that is right at any width, signed or unsigned."""

from __future__ import annotations

from loopwright.dialects import arith, scf
from loopwright.dialects.arith import integers
from loopwright.dialects.scf.bodies import read_constant
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.types import INDEX, bit_width


def constant_of(value: Value, loop: scf.For) -> int | None:
    """A constant bound or step, signed or unsigned as the loop is."""
    return read_constant(value, bool(loop.unsigned_cmp))


def fits(number: int, loop: scf.For) -> bool:
    """Whether the loop's counter can hold `number`."""
    return integers.fits(number, bit_width(loop.step.type), not loop.unsigned_cmp)


def is_plain(loop: scf.For) -> bool:
    """Whether the loop counts as affine maps do: in a signed `index`."""
    return loop.step.type is INDEX and not loop.unsigned_cmp


def is_below(build: Builder, loop: scf.For, lhs: Value, rhs: Value) -> Value:
    return build.value(arith.CmpI, lhs, rhs, predicate="ult" if loop.unsigned_cmp else "slt")


def end_of(build: Builder, loop: scf.For) -> Value:
    """The upper bound, or the lower one if that is larger. Its distance from the lower bound is an unsigned number."""
    return build.value(arith.MaxUI if loop.unsigned_cmp else arith.MaxSI, loop.upper_bound, loop.lower_bound)


def last_multiple(build: Builder, loop: scf.For, stride: Value) -> Value:
    """Where the whole strides from the lower bound end: `end - (end - lower) mod stride`."""
    end = end_of(build, loop)
    extent = build.value(arith.SubI, end, loop.lower_bound)
    return build.value(arith.SubI, end, build.value(arith.RemUI, extent, stride))


def ends_whole_steps(value: Value, step: Value) -> tuple[Value, Value | None] | None:
    """The end and the lower bound (None if it is zero), if `last_multiple` made `value` for this step."""
    difference = value.op
    remainder = difference.rhs.op if isinstance(difference, arith.SubI) else None
    if not isinstance(difference, arith.SubI) or not isinstance(remainder, arith.RemUI):
        return None
    if not is_same(remainder.rhs, step):
        return None
    end, extent = difference.lhs, remainder.lhs.op
    if remainder.lhs is end:
        return end, None
    return (end, extent.rhs) if isinstance(extent, arith.SubI) and extent.lhs is end else None


def is_same(first: Value, second: Value) -> bool:
    return first is second or (first.attribute is not None and first.attribute is second.attribute)


def advance(build: Builder, loop: scf.For, counter: Value) -> Value:
    """The counter's next value, for a test against the upper bound. Where it could wrap, it stops at the bound."""
    following = build.value(arith.AddI, counter, loop.step)
    if not _may_wrap(loop):
        return following
    room = build.value(arith.SubI, loop.upper_bound, counter)
    has_room = build.value(arith.CmpI, loop.step, room, predicate="ult")
    return build.value(arith.Select, has_room, following, loop.upper_bound)


def _may_wrap(loop: scf.For) -> bool:
    upper, step = constant_of(loop.upper_bound, loop), constant_of(loop.step, loop)
    if upper is not None and step is not None:
        return not fits(upper - 1 + step, loop)
    return step != 1 and loop.step.type is not INDEX
