"""Who refers to each symbol, and which symbols nothing needs."""

from __future__ import annotations

from collections.abc import Callable

from loopwright.dialects import func
from loopwright.ir import symbols
from loopwright.ir.attributes import StringAttr
from loopwright.ir.core import Op
from loopwright.ir.traits import Traits


def visibility(symbol: Op) -> str:
    written = symbol.attrs.get("sym_visibility")
    return written.value if isinstance(written, StringAttr) else "public"


class SymbolUses:
    """The references inside `root` to symbols inside it, as they were when this was made."""

    def __init__(self, root: Op) -> None:
        self.root = root
        self.users: dict[Op, list[Op]] = {}
        self.targets: dict[Op, list[Op]] = {}  # a nested reference uses each table on its path too
        self.unknown_table: Op | None = None  # an unregistered op, inside which names may mean something else
        self._tables = symbols.SymbolTables()
        pending: list[tuple[Op, Op | None]] = [(root, None)]
        while pending:
            op, table = pending.pop()
            for reference in symbols.references(op) if table else ():
                for target in self._resolve(table, (reference.name, *reference.nested)):
                    self.users.setdefault(target, []).append(op)
                    self.targets.setdefault(op, []).append(target)
            if op.traits & Traits.UNREGISTERED and len(op.regions) == 1:
                self.unknown_table = self.unknown_table or op
            if op.regions:
                inner = op if op.traits & Traits.SYMBOL_TABLE else table
                pending += [(child, inner) for child in reversed(op.children())]

    def _resolve(self, table: Op | None, names: tuple[str, ...]) -> list[Op]:
        path = []
        for name in names:
            if table is None or (table := self._tables.lookup_in(table, name)) is None:
                break
            path.append(table)
        return path

    def callee(self, call: func.Call) -> func.Func | None:
        """Works for calls made later, too."""
        for owner in call.ancestors():
            if owner.traits & Traits.SYMBOL_TABLE:
                return next((op for op in self._resolve(owner, (call.callee,)) if isinstance(op, func.Func)), None)
            if owner is self.root:
                break
        return None

    def is_hidden(self, symbol: Op) -> bool:
        """Whether nothing outside `root` can refer to `symbol`."""
        if symbol is self.root or symbol.symbol_name is None or not symbol.traits & Traits.SYMBOL:
            return False
        if visibility(symbol) != "nested":
            return visibility(symbol) == "private"
        for table in symbol.ancestors():
            if table.parent is None or table.symbol_name is None or visibility(table) == "private":
                return True
            if table is self.root:
                break
        return False

    def dead_symbols(self, may_go: Callable[[Op], bool] = bool) -> list[Op]:
        """The hidden symbols that may go, and that nothing which stays refers to."""
        hidden = {op: None for op in self.root.walk() if self.is_hidden(op) and _is_in_table(op) and may_go(op)}
        pending = [self.root]
        while pending:
            op = pending.pop()
            pending += [child for child in op.children() if child not in hidden]
            for target in self.targets.get(op, ()):
                if target in hidden:
                    del hidden[target]
                    pending.append(target)
        return list(hidden)


def _is_in_table(op: Op) -> bool:
    parent = op.parent_op
    return parent is not None and bool(parent.traits & Traits.SYMBOL_TABLE)
