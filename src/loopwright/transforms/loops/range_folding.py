"""Moving an addition or multiplication of the counter into an `scf.for`'s bounds."""

from __future__ import annotations

from loopwright.dialects import arith, scf
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.remarks import Remarks
from loopwright.transforms.loops import counters

_MODEST = 1 << 31  # index arithmetic on unknown values and on constants below this is taken not to wrap


def fold_into_range(loop: scf.For, remarks: Remarks) -> None:
    """While the counter's only use is `counter + x` or `counter * x` for an invariant x, count in those values."""
    counter = loop.induction_variable
    known = [counters.constant_of(value, loop) for value in loop.operands[:3]]
    while list(counter.users.values()) == [1]:
        (user,) = counter.users
        if not isinstance(user, (arith.AddI, arith.MulI)):
            return
        other = user.operands[user.operands[0] is counter]
        amount = counters.constant_of(other, loop)
        moved = _new_constants(known, amount, isinstance(user, arith.MulI))
        if reason := _obstacle(loop, user, other, [amount, *moved]):
            remarks.missed("fold-range", user, reason)
            return
        remarks.passed("fold-range", user, "it is the only use of the counter, and keeps its order")
        build = Builder.before(loop)
        for position in range(3 if isinstance(user, arith.MulI) else 2):
            operands = [loop.operands[position] if operand is counter else operand for operand in user.operands]
            loop.set_operand(position, build.value(type(user), *operands))
        build.replace(user, [counter])
        known = moved


def _new_constants(known: list[int | None], amount: int | None, scales: bool) -> list[int | None]:
    """The lower bound, upper bound and step after the fold, where they are constants."""
    moved = [None if old is None or amount is None else old * amount if scales else old + amount for old in known]
    return moved if scales else [*moved[:2], known[2]]


def _obstacle(loop: scf.For, user: Op, other: Value, numbers: list[int | None]) -> str | None:
    amount, _, upper, step = numbers
    if other.is_inside(loop):
        return "its other operand is defined inside the loop"
    if isinstance(user, arith.MulI) and (amount is None or amount <= 0):
        return "the factor is not known to be positive"
    constants = [number for number in numbers if number is not None]
    if upper is not None and step is not None and None not in numbers:
        is_safe = all(counters.fits(number, loop) for number in (*constants, upper + step - 1))
    else:
        is_safe = counters.is_plain(loop) and all(abs(number) < _MODEST for number in constants)
    return None if is_safe else "the new bounds might wrap around"
