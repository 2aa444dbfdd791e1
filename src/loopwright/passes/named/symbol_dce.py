from __future__ import annotations

from loopwright.analysis.symbol_uses import SymbolUses
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import PassError
from loopwright.ir.traits import Traits
from loopwright.passes.registry import Context, any_pass


@any_pass("symbol-dce")
def erase_dead_symbols(root: Op, cx: Context) -> None:
    """Erase the private functions, globals and modules that nothing visible refers to."""
    if not root.traits & Traits.SYMBOL_TABLE:
        raise PassError(
            f"'{root.name}' op was scheduled to run under SymbolDCE, but does not define a symbol table", root.loc
        )
    uses = SymbolUses(root)
    if unknown := uses.unknown_table:
        holder = next((op for op in (unknown, *unknown.ancestors()) if op.parent_op is root), unknown)
        raise PassError(
            "operation contains potentially unknown symbol table, meaning that we can't reliable compute symbol uses",
            holder.loc,
        )
    for symbol in uses.dead_symbols():
        cx.remarks.passed("erase-symbol", symbol, "nothing refers to it")
        symbol.erase()
