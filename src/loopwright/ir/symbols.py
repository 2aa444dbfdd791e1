"""Finding the ops that `@names` refer to."""

from __future__ import annotations

from loopwright.ir.attributes import ArrayAttr, Attribute, DictionaryAttr, SymbolRefAttr
from loopwright.ir.core import Op
from loopwright.ir.traits import Traits


def symbol_table(op: Op) -> dict[str, Op]:
    """The symbols directly in `op`, by name."""
    return {name: child for child in reversed(op.children()) if (name := child.symbol_name) is not None}


class SymbolTables:
    """Looks symbols up, reading each table once. Make a new one after adding, renaming or erasing a symbol."""

    def __init__(self) -> None:
        self._tables: dict[Op, dict[str, Op]] = {}

    def lookup_in(self, table: Op, reference: str | SymbolRefAttr) -> Op | None:
        found: Op | None = table
        for name in (reference,) if isinstance(reference, str) else (reference.name, *reference.nested):
            if found is None or not found.traits & (Traits.SYMBOL_TABLE | Traits.UNREGISTERED):
                return None
            if found not in self._tables:
                self._tables[found] = symbol_table(found)
            found = self._tables[found].get(name)
        return found

    def lookup(self, op: Op, reference: str | SymbolRefAttr) -> Op | None:
        """What a reference in `op` means: a symbol of the nearest table, which an unregistered op may be."""
        for table in (op, *op.ancestors()):
            found = self.lookup_in(table, reference)
            if found or table.traits & Traits.SYMBOL_TABLE:
                return found
        return None


def lookup(op: Op, reference: str | SymbolRefAttr) -> Op | None:
    """One look-up, in time linear in the size of the table. For many, use `SymbolTables`."""
    return SymbolTables().lookup(op, reference)


def references(op: Op) -> list[SymbolRefAttr]:
    """The references in one op's attributes, at any depth."""
    found = []
    pending: list[Attribute] = list(reversed(op.attrs.values()))
    while pending:
        attribute = pending.pop()
        if isinstance(attribute, SymbolRefAttr):
            found.append(attribute)
        elif isinstance(attribute, ArrayAttr):
            pending += reversed(attribute.items)
        elif isinstance(attribute, DictionaryAttr):
            pending += [value for _, value in reversed(attribute.entries)]
    return found
