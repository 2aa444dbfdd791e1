"""Ops that we have no declaration of. They keep their generic form and may have any effect."""

from __future__ import annotations

from functools import cache

from loopwright.ir.core import Op
from loopwright.ir.traits import Traits

PROPERTIES = ""
"""The key in `attrs` of an unregistered op's `<...>`. No attribute can have this name."""


class Unregistered(Op):
    __slots__ = ()
    traits = Traits.UNREGISTERED


@cache
def unregistered(name: str) -> type[Unregistered]:
    """The class of the unregistered ops of this name, so that equal classes mean equal names for all ops."""
    return type("Unregistered", (Unregistered,), {"__slots__": (), "name": name})
