"""Poison, and code that is never reached."""

from __future__ import annotations

from loopwright.dialects.values import POISON
from loopwright.ir.core import Op
from loopwright.ir.fields import Codec, Property, Result
from loopwright.ir.traits import Effects, Traits
from loopwright.syntax.dialect_syntax import declare_attribute

declare_attribute(POISON.name)
POISON_VALUE = Codec("PoisonAttrInterface instance", lambda attribute: attribute is POISON, lambda a: a, lambda a: a)


class Poison(Op):
    __slots__ = ()
    name = "ub.poison"
    syntax = "{attrs} (?<{value}>?) : {result.type}"
    traits = Traits.CONSTANT
    effects = Effects.NONE
    value = Property(POISON_VALUE, default=POISON)
    result = Result()


class Unreachable(Op):
    __slots__ = ()
    name = "ub.unreachable"
    syntax = "{attrs}"
    traits = Traits.TERMINATOR
    effects = Effects.MAY_TRAP
