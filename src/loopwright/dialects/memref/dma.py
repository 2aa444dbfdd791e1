"""Transfers between buffers that run beside the program."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.memref.casts import bypass_casts
from loopwright.dialects.memref.common import ranked
from loopwright.ir.constraints import MEMREF
from loopwright.ir.core import Op, Value
from loopwright.ir.fields import Operand, Operands
from loopwright.ir.traits import Effects
from loopwright.ir.types import INDEX, MemRefType

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer
    from loopwright.syntax.scopes import Use

Place = tuple[Value, list[Value]]
"""A buffer and subscripts into it."""


class DmaStart(Op):
    """Starts to copy `num_elements` elements. The operands are as written, each buffer before its subscripts."""

    __slots__ = ()
    name = "memref.dma_start"
    effects = Effects.READ | Effects.WRITE | Effects.MAY_TRAP | Effects.VISIBLE
    arguments = Operands()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def place() -> tuple[Use, list[Value]]:
            return parser.operand(), parser.index_operands("[")

        source = place()
        parser.expect(",")
        destination = place()
        parser.expect(",")
        count = parser.resolve(parser.operand(), INDEX)
        parser.expect(",")
        tag = place()
        striding = parser.index_operands() if parser.accept(",") else []
        if len(striding) not in (0, 2):
            raise parser.error("expected two stride related operands", parser.op_offset)
        attrs, types = parser.attributes(), parser.colon_types()
        if len(types) != 3:
            raise parser.error("fewer/more types expected", parser.op_offset)
        places = [[parser.resolve(use, type), *rest] for (use, rest), type in zip((source, destination, tag), types)]
        return cls([*places[0], *places[1], count, *places[2], *striding], attrs=attrs)

    def print(self, printer: Printer) -> None:
        places = self.source, self.destination, self.tag
        source, destination, tag = (f"{printer.value(buffer)}[{printer.values(rest)}]" for buffer, rest in places)
        parts = [source, destination, printer.value(self.num_elements), tag, *map(printer.value, self.striding)]
        buffers = [buffer for buffer, _ in places]
        printer.write(f" {', '.join(parts)}{printer.attributes(self)} : {printer.types_of(buffers)}")

    def _place(self, start: int) -> Place:
        buffer = self.operands[start]
        return buffer, self.operands[start + 1 : start + 1 + ranked(buffer).rank]

    @property
    def _count_position(self) -> int:
        return 2 + len(self.source[1]) + len(self.destination[1])

    @property
    def source(self) -> Place:
        return self._place(0)

    @property
    def destination(self) -> Place:
        return self._place(1 + len(self.source[1]))

    @property
    def num_elements(self) -> Value:
        return self.operands[self._count_position]

    @property
    def tag(self) -> Place:
        return self._place(self._count_position + 1)

    @property
    def striding(self) -> list[Value]:
        """The stride and the number of elements per stride, or nothing."""
        return self.operands[self._count_position + 2 + len(self.tag[1]) :]

    def touched(self) -> Sequence[tuple[int, Value]]:
        return [(Effects.READ, self.source[0]), (Effects.WRITE, self.destination[0]), (Effects.WRITE, self.tag[0])]

    def verify(self) -> None:
        needed, position = 4, 0
        self._require_operands(needed)
        for role in ("source", "destination", "tag"):
            if role == "tag":
                self._require_indices([self.operands[position]], "num elements to be of index type")
                position += 1
            type = self.operands[position].type
            if not isinstance(type, MemRefType):
                raise self.error(f"expected {role} to be of memref type")
            needed += type.rank
            self._require_operands(needed)
            self._require_indices(self._place(position)[1], f"{role} indices to be of index type")
            position += 1 + type.rank
        if len(self.striding) not in (0, 2):
            raise self.error("incorrect number of operands")
        self._require_indices(self.striding, "stride and num elements per stride to be of type index")

    def _require_operands(self, count: int) -> None:
        if len(self.operands) < count:
            raise self.error(f"expected at least {count} operands")

    def _require_indices(self, values: Sequence[Value], expectation: str) -> None:
        if any(value.type is not INDEX for value in values):
            raise self.error(f"expected {expectation}")

    def fold(self) -> bool:
        return bypass_casts(self)


class DmaWait(Op):
    """Waits for the transfer with this tag. The buffers of that transfer are unknown here, so it orders all of them."""

    __slots__ = ()
    name = "memref.dma_wait"
    syntax = "{tag_memref}[{tag_indices}], {num_elements} {attrs} : {tag_memref.type}"
    tag_memref = Operand(MEMREF, effect=Effects.READ | Effects.WRITE)
    tag_indices = Operands(INDEX)
    num_elements = Operand(INDEX)

    def verify(self) -> None:
        rank, found = ranked(self.tag_memref).rank, len(self.tag_indices)
        if rank != found:
            raise self.error(
                "expected tagIndices to have the same number of elements as the tagMemRef rank, "
                f"expected {rank}, but got {found}"
            )

    def fold(self) -> bool:
        return bypass_casts(self)
