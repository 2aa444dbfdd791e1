"""The names, such as `#map1` and `#loc`, under which the printer writes some attributes once for a whole file."""

from __future__ import annotations

from loopwright.ir.affine import AffineMap, IntegerSet
from loopwright.ir.attributes import UNIT, Attribute, DistinctAttr, parts
from loopwright.ir.locations import UNKNOWN, Location, NameLoc
from loopwright.ir.types import TupleType, Type

Item = Attribute | Type
_LONGEST_INLINE_TUPLE = 16


def alias_stem(item: Item) -> str:
    """The name that the aliases of this kind of item share; empty if it is always written out."""
    if isinstance(item, AffineMap):
        return "#map"
    if isinstance(item, IntegerSet):
        return "#set"
    if isinstance(item, Location):
        return "#loc"
    if isinstance(item, DistinctAttr) and item.value is not UNIT:
        return "#distinct"
    return "!tuple" if isinstance(item, TupleType) and len(item.members) > _LONGEST_INLINE_TUPLE else ""


def _shown_parts(item: Item) -> list[Item]:
    is_leaf = isinstance(item, (AffineMap, IntegerSet)) or (isinstance(item, NameLoc) and item.child is UNKNOWN)
    return [] if is_leaf else parts(item)


class AliasTable:
    """Aliases are numbered on first use. One that holds others must follow them, and `settle` sees to that."""

    def __init__(self) -> None:
        self.names: dict[Item, str] = {}
        self.early: set[Item] = set()  # to be defined before the ops; only the locations of ops can wait
        self._counts: dict[str, int] = {}
        self._depths: dict[Item, int] = {}

    def name(self, item: Item, *, can_wait: bool = False) -> str:
        self._visit(item, can_wait)
        return self.names[item]

    def _visit(self, item: Item, can_wait: bool) -> int:
        if item in self._depths and (can_wait or item in self.early):
            return self._depths[item]
        if not can_wait:
            self.early.add(item)
        stem = alias_stem(item)
        if stem and item not in self.names:
            self.names[item] = self._next_name(stem)
        inner = max([self._visit(part, can_wait) for part in _shown_parts(item)], default=0)
        self._depths[item] = inner + 1 if inner or stem else 0
        return self._depths[item]

    def _next_name(self, stem: str) -> str:
        count = self._counts.get(stem, 0)
        self._counts[stem] = count + 1
        return f"{stem}{count or ''}"

    def settle(self) -> bool:
        """Put the aliases in their order of definition. Returns whether that has renamed any."""
        provisional, self._counts = self.names, {}
        order = sorted(provisional, key=lambda item: (self._depths[item], alias_stem(item)))
        self.names = {item: self._next_name(alias_stem(item)) for item in order}
        return self.names != provisional
