"""Lists such as `[0, %i, 4]`, stored as integers with `DYNAMIC` where an operand stands."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from loopwright.ir.affine import AffineExpr, Const, Sym
from loopwright.ir.core import Value
from loopwright.ir.types import DYNAMIC

Mixed = int | Value


def merge(static: Iterable[int], dynamic: Iterable[Value]) -> list[Mixed]:
    operands = iter(dynamic)
    return [next(operands) if entry == DYNAMIC else entry for entry in static]


def static_part(entries: Iterable[Mixed]) -> tuple[int, ...]:
    return tuple(entry if isinstance(entry, int) else DYNAMIC for entry in entries)


def dynamic_part(entries: Iterable[Mixed]) -> list[Value]:
    return [entry for entry in entries if isinstance(entry, Value)]


def folded(entries: Iterable[Mixed], minimum: int = DYNAMIC + 1) -> list[Mixed]:
    """The list with its constant operands as integers, except those below `minimum`, which no type could hold."""
    return [
        entry.constant
        if isinstance(entry, Value) and entry.constant is not None and entry.constant >= minimum
        else entry
        for entry in entries
    ]


def as_expressions(entries: Sequence[Mixed], symbols: list[Value]) -> list[AffineExpr]:
    """Each entry as a constant or a symbol. `symbols` gains the operands that it lacks."""
    entries = folded(entries)
    symbols += [value for value in dict.fromkeys(dynamic_part(entries)) if value not in symbols]
    return [Const(entry) if isinstance(entry, int) else Sym(symbols.index(entry)) for entry in entries]
