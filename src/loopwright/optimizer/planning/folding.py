"""A scratch array whose rows are each needed only for a few steps keeps just those rows, and uses them in turn."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from loopwright.analysis.polyhedra import span
from loopwright.analysis.polyhedral import Statement, precedes
from loopwright.optimizer.expressions import Array, Element, Expr
from loopwright.optimizer.program import Update

MOST_ROWS = 8


def rows_in_use(statements: Sequence[Statement], array: Array, position: int) -> int | None:
    """A power of two `n`, such that no access is `n` or more rows behind an earlier store; None if it is not small.

    A row and those that share its place are then never live together.
    """
    touches = [(s, r) for s in statements for r in s.references if r.buffer is array and r.subscripts]
    lead = 0
    for (writer, store), (user, touch) in product([touch for touch in touches if touch[1].writes], touches):
        assert store.subscripts and touch.subscripts
        if (order := precedes(writer, writer.time, user, user.time)) is None or order.is_empty():
            continue
        rows = order.apply_domain(writer.map([store.subscripts[position]]))
        least = span(rows.apply_range(user.map([touch.subscripts[position]])).deltas())[0]
        if least is None or -least >= MOST_ROWS:
            return None
        lead = max(lead, -least)
    return 1 << lead.bit_length()


def folded(update: Update, array: Array, position: int, rows: int) -> Update:
    def fold(expr: Expr) -> Expr | None:
        if not isinstance(expr, Element) or expr.array is not array:
            return None
        return Element(array, (index % rows if k == position else index for k, index in enumerate(expr.affine or ())))

    return update.replaced(fold)
