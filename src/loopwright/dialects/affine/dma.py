"""Transfers between buffers that run beside the program."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Self

from loopwright.dialects.affine.accesses import place_text
from loopwright.dialects.affine.validity import is_valid_dim
from loopwright.dialects.memref.casts import bypass_casts
from loopwright.ir.affine import AffineMap
from loopwright.ir.core import Op, Value
from loopwright.ir.fields import Operands
from loopwright.ir.interfaces import Bound
from loopwright.ir.traits import Effects
from loopwright.ir.types import INDEX, MemRefType

if TYPE_CHECKING:
    from loopwright.ir.builder import Builder
    from loopwright.syntax.op_parser import OpParser
    from loopwright.syntax.op_printer import OpPrinter

Place = tuple[Value, Bound]
"""A buffer and subscripts into it."""


class _Transfer(Op):
    """Its operands are some places, each buffer before its map's operands, and then some counts."""

    __slots__ = ()
    roles: ClassVar[dict[str, str]]  # the prefix of each place's map attribute, and the place's name
    counts_allowed: ClassVar[tuple[int, ...]]
    arguments = Operands()

    @classmethod
    def build(cls, build: Builder, places: Sequence[Place], counts: Sequence[Value]) -> Self:
        op = cls(loc=build.loc)
        op.set_places(places, counts)
        return build.insert(op)

    def set_places(self, places: Sequence[Place], counts: Sequence[Value]) -> None:
        self.attrs |= {f"{role}_map": subscripts[0] for role, (_, subscripts) in zip(self.roles, places)}
        self.set_operands([*(value for buffer, (_, indices) in places for value in (buffer, *indices)), *counts])

    @property
    def places(self) -> list[Place]:
        places: list[Place] = []
        start = 0
        for role in self.roles:
            map = self.attrs[f"{role}_map"]
            assert isinstance(map, AffineMap)
            end = start + 1 + map.dims + map.symbols
            places.append((self.operands[start], (map, self.operands[start + 1 : end])))
            start = end
        return places

    @property
    def counts(self) -> list[Value]:
        return self.operands[sum(1 + len(indices) for _, (_, indices) in self.places) :]

    @property
    def tag(self) -> Place:
        return self.places[-1]

    @property
    def num_elements(self) -> Value:
        return self.counts[0]

    def verify(self) -> None:
        extra = len(self.operands)
        for role in self.roles:
            if not isinstance(map := self.attrs.get(f"{role}_map"), AffineMap):
                raise self.error(f"requires an affine map attribute '{role}_map'")
            extra -= 1 + map.dims + map.symbols
        if extra not in self.counts_allowed:
            raise self.error("incorrect number of operands")
        for (role, name), (buffer, (_, indices)) in zip(self.roles.items(), self.places):
            prefix, mnemonic = f"{role} " if len(self.roles) > 1 else "", self.name.partition(".")[2]
            if not isinstance(buffer.type, MemRefType):
                raise self.error(f"expected DMA {name} to be of memref type")
            if any(index.type is not INDEX for index in indices):
                raise self.error(f"{prefix}index to {mnemonic} must have 'index' type")
            if not all(is_valid_dim(index) for index in indices):
                raise self.error(f"{prefix}index must be a valid dimension or symbol identifier")

    def fold(self) -> bool:
        return bypass_casts(self)

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        buffers, subscripts = [], []
        for _ in cls.roles:
            buffers.append(parser.operand())
            subscripts.append(parser.subscripts())
            parser.expect(",")
        uses = [parser.operand()]
        if parser.accept(","):
            uses += parser.operands()
        counts = parser.resolve_all(uses, INDEX)
        if len(counts) not in cls.counts_allowed:
            raise parser.error("expected two stride related operands", parser.op_offset)
        types = parser.colon_types()
        if len(types) != len(buffers):
            raise parser.error(f"expected {'three types' if len(buffers) > 1 else 'one type'}", parser.op_offset)
        if len(types) == 1 and not isinstance(types[0], MemRefType):
            raise parser.error("expected tag to be of memref type", parser.op_offset)
        op = cls()
        op.set_places(list(zip(parser.resolve_all(buffers, types), subscripts)), counts)
        return op

    def print(self, printer: OpPrinter) -> None:
        places = ", ".join(place_text(printer, *place) for place in self.places)
        printer.write(f" {places}, {printer.values(self.counts)} : {printer.types_of(b for b, _ in self.places)}")


class DmaStart(_Transfer):
    """Starts to copy `num_elements` elements."""

    __slots__ = ()
    name = "affine.dma_start"
    effects = Effects.READ | Effects.WRITE | Effects.MAY_TRAP | Effects.VISIBLE
    roles = {"src": "source", "dst": "destination", "tag": "tag"}
    counts_allowed = (1, 3)

    @property
    def source(self) -> Place:
        return self.places[0]

    @property
    def destination(self) -> Place:
        return self.places[1]

    @property
    def striding(self) -> list[Value]:
        """The stride and the number of elements per stride, or nothing."""
        return self.counts[1:]

    def touched(self) -> Sequence[tuple[int, Value]]:
        return [(Effects.READ, self.source[0]), (Effects.WRITE, self.destination[0]), (Effects.WRITE, self.tag[0])]


class DmaWait(_Transfer):
    """Waits for the transfer with this tag. The buffers of that transfer are unknown here, so it orders all of them."""

    __slots__ = ()
    name = "affine.dma_wait"
    roles = {"tag": "tag"}
    counts_allowed = (1,)
