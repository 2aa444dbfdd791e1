"""Printed IR in which each line knows the source line that it came from."""

from __future__ import annotations

from typing import NamedTuple

from loopwright.api.explaining.findings import line_of
from loopwright.ir.core import Block, Op
from loopwright.syntax.names import Names
from loopwright.syntax.options import PrintOptions
from loopwright.syntax.printer import Printer

_OPTIONS = PrintOptions(local_scope=True, elide_elements_larger=64)
_MARK = "\ud801"  # no decoded text has it


class Line(NamedTuple):
    text: str
    origin: int  # 0 if it has none, as for a closing brace


class _MarkingPrinter(Printer):
    """Starts the first line of each op with its origin and a mark."""

    def operations(self, block: Block, end: Op | None) -> None:
        for op in block:
            if op is end:
                return
            self.write(f"{line_of(op.loc)}{_MARK}{self.indent}")
            self._operation(op)
            self.write("\n")


def listing(module: Op) -> list[Line]:
    marked = _MarkingPrinter(Names(module, _OPTIONS), _OPTIONS, None).text_of(module)
    parts = (line.rpartition(_MARK) for line in marked.split("\n"))
    return [Line(text, int(origin or 0)) for origin, _, text in parts]
