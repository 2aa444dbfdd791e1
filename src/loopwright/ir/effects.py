"""What an op does, with everything nested in it."""

from __future__ import annotations

from loopwright.ir.core import Op
from loopwright.ir.traits import Effects, Traits

_KEPT = Effects.WRITE | Effects.FREE | Effects.VISIBLE | Effects.OPAQUE


def total_effects(op: Op, stop_at: int = 0) -> int:
    """The union of the effects of `op` and of the ops that run when it does; cut short on finding any of `stop_at`."""
    total, stack = 0, [op]
    while stack and not total & stop_at:
        op = stack.pop()
        effects = op.own_effects()
        total |= effects
        if effects & Effects.NESTED:
            stack += op.children()
    return total & ~Effects.NESTED


def is_pure(op: Op) -> bool:
    """Whether `op` may run anywhere that its operands are defined, any number of times."""
    return not op.traits & Traits.TERMINATOR and not total_effects(op)


def is_removable(op: Op) -> bool:
    """Whether `op` is needed for nothing but its results."""
    return not op.traits & (Traits.TERMINATOR | Traits.SYMBOL) and not total_effects(op, _KEPT) & _KEPT


def is_dead(op: Op) -> bool:
    """Whether erasing `op` changes nothing."""
    return op.is_unused and is_removable(op)
