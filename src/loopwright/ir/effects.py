"""What an op does, with everything nested in it."""

from __future__ import annotations

from loopwright.ir.core import Op
from loopwright.ir.traits import Effects, Traits

_KEPT = Effects.WRITE | Effects.FREE | Effects.VISIBLE | Effects.OPAQUE


def total_effects(op: Op) -> int:
    """The union of the effects of `op` and of the ops that run when it does."""
    total, stack = 0, [op]
    while stack:
        op = stack.pop()
        effects = op.own_effects()
        total |= effects
        if effects & Effects.NESTED:
            stack += op.children()
    return total & ~Effects.NESTED


def is_pure(op: Op) -> bool:
    """Whether `op` may run anywhere that its operands are defined, any number of times."""
    return not op.traits & Traits.TERMINATOR and not total_effects(op)


def is_dead(op: Op) -> bool:
    """Whether erasing `op` changes nothing."""
    return op.is_unused and not op.traits & (Traits.TERMINATOR | Traits.SYMBOL) and not total_effects(op) & _KEPT
