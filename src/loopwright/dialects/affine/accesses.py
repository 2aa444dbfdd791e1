"""Loads and stores whose subscripts are a map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.affine.validity import is_valid_dim, verify_operands
from loopwright.dialects.memref.accesses import LOCALITY, parse_prefetch_hints
from loopwright.dialects.memref.casts import bypass_casts
from loopwright.ir import codecs
from loopwright.ir.attributes import Attribute
from loopwright.ir.constraints import MEMREF
from loopwright.ir.core import Op, Value
from loopwright.ir.fields import Constraint, Operand, Operands, Property, Result
from loopwright.ir.interfaces import Access, Bound
from loopwright.ir.traits import Effects
from loopwright.ir.types import INDEX, MemRefType, Type, VectorType

if TYPE_CHECKING:
    from loopwright.ir.builder import Builder
    from loopwright.syntax.op_parser import OpParser
    from loopwright.syntax.op_printer import OpPrinter
    from loopwright.syntax.parser import Parser

_VECTOR = Constraint("vector of any type values", lambda type: isinstance(type, VectorType) and type.rank > 0)


def place_text(printer: OpPrinter, buffer: Value, subscripts: Bound) -> str:
    """`%buffer[%i + 1]`"""
    return f"{printer.value(buffer)}[{printer.subscripts(*subscripts)}]"


def _parse_place(parser: OpParser) -> tuple[list[Value], dict[str, Attribute], MemRefType]:
    """`%buffer[%i + 1] {attrs} : type`: the operands, the attributes with the map, and the type."""
    buffer = parser.operand()
    map, indices = parser.subscripts()
    attrs, type = parser.attributes(), parser.colon_type(MemRefType)
    return [parser.resolve(buffer, type), *indices], {**attrs, "map": map}, type


class AffineAccess(Access):
    """A load or store of one element or one vector."""

    __slots__ = ()
    is_vector = False
    map = Property(codecs.MAP)

    @property
    def moved_type(self) -> Type:
        """The type of the value that is loaded or stored."""
        return (self.results or self.operands)[0].type

    def subscripts(self) -> Bound:
        return self.map, self.operands[1 if self.results else 2 :]

    def set_subscripts(self, subscripts: Bound) -> None:
        self.map = subscripts[0]
        self.set_operands([*self.operands[: 1 if self.results else 2], *subscripts[1]])

    def extents(self) -> Sequence[int] | None:
        type, rank = self.moved_type, self.buffer_type.rank
        if not self.is_vector or not isinstance(type, VectorType):
            return (1,) * rank
        return None if type.rank > rank or any(type.scalable) else (1,) * (rank - type.rank) + type.shape

    def verify(self) -> None:
        (map, indices), buffer_type = self.subscripts(), self.buffer_type
        element = buffer_type.element
        if not self.is_vector and self.moved_type is not element:
            raise self.error(
                "result type must match element type of memref"
                if self.results
                else "value to store must have the same type as memref element type"
            )
        if len(map.results) != buffer_type.rank:
            raise self.error("affine map num results must equal memref rank")
        if len(indices) != map.dims + map.symbols:
            raise self.error("expects as many subscripts as affine map inputs")
        verify_operands(self, indices, map.dims)
        if self.is_vector and self.moved_type.scalar is not element:
            raise self.error("requires memref and vector types of the same elemental type")

    def fold(self) -> bool:
        return not self.is_vector and bypass_casts(self, None if self.results else self.operands[0])

    @classmethod
    def _parse_moved_type(cls, parser: OpParser, buffer_type: MemRefType) -> Type:
        if not cls.is_vector:
            return buffer_type.element
        parser.expect(",")
        return parser.type_of(VectorType)

    def print(self, printer: OpPrinter) -> None:
        stored = "" if self.results else f"{printer.value(self.operands[0])}, "
        place, attrs = place_text(printer, self.buffer, self.subscripts()), printer.attributes(self, "map")
        types = [self.buffer_type, self.moved_type] if self.is_vector else [self.buffer_type]
        printer.write(f" {stored}{place}{attrs} : {printer.types(types)}")


class _Reading(AffineAccess):
    __slots__ = ()
    effects = Effects.READ | Effects.MAY_TRAP
    memref = Operand(MEMREF, effect=Effects.READ)
    indices = Operands(INDEX)

    @classmethod
    def build(cls, build: Builder, memref: Value, subscripts: Bound, type: Type | None = None) -> Self:
        """`type` is that of the result, if it is not the element type."""
        assert isinstance(memref.type, MemRefType)
        types = [type or memref.type.element]
        return build.insert(cls([memref, *subscripts[1]], types, {"map": subscripts[0]}, loc=build.loc))

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        operands, attrs, type = _parse_place(parser)
        return cls(operands, [cls._parse_moved_type(parser, type)], attrs)


class Load(_Reading):
    __slots__ = ()
    name = "affine.load"
    result = Result()


class VectorLoad(_Reading):
    __slots__ = ()
    name = "affine.vector_load"
    is_vector = True
    result = Result(_VECTOR)


class _Writing(AffineAccess):
    __slots__ = ()
    effects = Effects.WRITE | Effects.MAY_TRAP
    value = Operand()
    memref = Operand(MEMREF, effect=Effects.WRITE)
    indices = Operands(INDEX)

    @classmethod
    def build(cls, build: Builder, value: Value, memref: Value, subscripts: Bound) -> Self:
        return build.insert(cls([value, memref, *subscripts[1]], (), {"map": subscripts[0]}, loc=build.loc))

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        value = parser.operand()
        parser.expect(",")
        operands, attrs, type = _parse_place(parser)
        return cls([parser.resolve(value, cls._parse_moved_type(parser, type)), *operands], (), attrs)


class Store(_Writing):
    __slots__ = ()
    name = "affine.store"


class VectorStore(_Writing):
    __slots__ = ()
    name = "affine.vector_store"
    is_vector = True
    value = Operand(_VECTOR)


class Prefetch(Op):
    """A hint that changes no element. It counts as a write so that it stays where it was put."""

    __slots__ = ()
    name = "affine.prefetch"
    effects = Effects.WRITE
    memref = Operand(MEMREF, effect=Effects.WRITE)
    indices = Operands(INDEX)
    is_write = Property(codecs.BOOL, "isWrite")
    locality_hint = Property(LOCALITY, "localityHint")
    is_data_cache = Property(codecs.BOOL, "isDataCache")
    map = Property(codecs.MAP)

    def subscripts(self) -> Bound:
        return self.map, self.indices

    def set_subscripts(self, subscripts: Bound) -> None:
        self.map, self.indices = subscripts

    def verify(self) -> None:
        assert isinstance(self.memref.type, MemRefType)
        if len(self.map.results) != self.memref.type.rank:
            raise self.error("affine.prefetch affine map num results must equal memref rank")
        if len(self.indices) != self.map.dims + self.map.symbols:
            raise self.error("too few operands")
        if not all(map(is_valid_dim, self.indices)):
            raise self.error("index must be a valid dimension or symbol identifier")

    def fold(self) -> bool:
        return bypass_casts(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        buffer = parser.operand()
        map, indices = parser.subscripts()
        hints = parse_prefetch_hints(parser)
        attrs, type = {**parser.attributes(), **hints, "map": map}, parser.colon_type(MemRefType)
        return cls([parser.resolve(buffer, type), *indices], (), attrs)

    def print(self, printer: OpPrinter) -> None:
        mode, cache = "write" if self.is_write else "read", "data" if self.is_data_cache else "instr"
        printer.write(f" {place_text(printer, self.memref, self.subscripts())}, ")
        printer.write(f"{mode}, locality<{self.locality_hint}>, {cache}")
        printer.write(printer.attributes(self, "map", "isWrite", "localityHint", "isDataCache"))
        printer.write(f" : {printer.type(self.memref.type)}")
