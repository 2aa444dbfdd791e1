"""Ops that read and write elements."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from loopwright.dialects.arith.reductions import REDUCTION_KIND
from loopwright.dialects.memref.casts import Cast, bypass_casts
from loopwright.dialects.memref.common import ALIGNMENT, UNVERIFIED, element_of, ranked, require
from loopwright.ir.attributes import Attribute, IntegerAttr
from loopwright.ir.codecs import BOOL, Integer
from loopwright.ir.constraints import ANY_MEMREF, FLOAT, MEMREF, SIGNLESS_INTEGER, any_of
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import VerifyError
from loopwright.ir.effects import total_effects
from loopwright.ir.fields import Body, Constraint, Operand, Operands, OptionalProperty, Property, Result
from loopwright.ir.interfaces import Access
from loopwright.ir.layouts import may_equal
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import I1, I32, INDEX, FloatType, MemRefType, Type

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

LOCALITY = Integer(
    I32, "32-bit signless integer attribute whose minimum value is 0 whose maximum value is 3", range(4).__contains__
)
_NUMBER = any_of(SIGNLESS_INTEGER, FLOAT)
_NUMBERS = Constraint(
    "memref of signless integer or floating-point values",
    lambda type: isinstance(type, MemRefType) and _NUMBER.accepts(type.element),
)


class Load(Access):
    __slots__ = ()
    name = "memref.load"
    syntax = "{memref}[{indices}] {attrs} : {memref.type}"
    effects = Effects.READ | Effects.MAY_TRAP
    memref = Operand(MEMREF, effect=Effects.READ)
    indices = Operands(INDEX)
    nontemporal = OptionalProperty(BOOL)
    alignment = OptionalProperty(ALIGNMENT)
    result = Result(
        like="memref", via=element_of, mismatch=f"{UNVERIFIED} result type matches element type of 'memref'"
    )

    def verify(self) -> None:
        type, found = self.buffer_type, len(self.operands) - 1
        if found != type.rank:
            raise self.error(f"incorrect number of indices for load, expected {type.rank} but got {found}")

    def fold(self) -> bool:
        return bypass_casts(self)


class Store(Access):
    __slots__ = ()
    name = "memref.store"
    syntax = "{value}, {memref}[{indices}] {attrs} : {memref.type}"
    effects = Effects.WRITE | Effects.MAY_TRAP
    value = Operand(
        like="memref", via=element_of, mismatch=f"{UNVERIFIED} type of 'value' matches element type of 'memref'"
    )
    memref = Operand(MEMREF, effect=Effects.WRITE)
    indices = Operands(INDEX)
    nontemporal = OptionalProperty(BOOL)
    alignment = OptionalProperty(ALIGNMENT)

    def verify(self) -> None:
        if len(self.operands) - 2 != self.buffer_type.rank:
            raise self.error("store index operand count not equal to memref rank")

    def fold(self) -> bool:
        return bypass_casts(self, keep=self.value)


class Copy(Op):
    """Copies every element of `source` to the same subscripts of `target`."""

    __slots__ = ()
    name = "memref.copy"
    syntax = "{source}, {target} {attrs} : {source.type} to {target.type}"
    effects = Effects.READ | Effects.WRITE | Effects.MAY_TRAP
    source = Operand(ANY_MEMREF, effect=Effects.READ)
    target = Operand(ANY_MEMREF, effect=Effects.WRITE)

    def verify(self) -> None:
        if element_of(self.source.type) is not element_of(self.target.type):
            raise self.error("requires the same element type for all operands")
        if not _may_share_shape(self.source.type, self.target.type):
            raise self.error("requires the same shape for all operands")

    def fold(self) -> bool:
        for position, operand in enumerate(self.operands):
            cast = operand.op
            other = self.operands[1 - position]
            if isinstance(cast, Cast) and cast.only_forgets and _may_share_shape(cast.source.type, other.type):
                self.set_operand(position, cast.source)
                return True
        return False


def _may_share_shape(first: Type, second: Type) -> bool:
    if not isinstance(first, MemRefType) or not isinstance(second, MemRefType):
        return True
    return first.rank == second.rank and all(map(may_equal, first.shape, second.shape))


class Prefetch(Op):
    """A hint that changes no element. It counts as a write so that it stays where it was put."""

    __slots__ = ()
    name = "memref.prefetch"
    effects = Effects.WRITE
    memref = Operand(MEMREF, effect=Effects.WRITE)
    indices = Operands(INDEX)
    is_write = Property(BOOL, "isWrite")
    locality_hint = Property(LOCALITY, "localityHint")
    is_data_cache = Property(BOOL, "isDataCache")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        use, indices = parser.operand(), parser.index_operands("[")
        attrs = {**parse_prefetch_hints(parser), **parser.attributes()}
        return cls([parser.resolve(use, parser.colon_type(MemRefType)), *indices], attrs=attrs)

    def print(self, printer: Printer) -> None:
        printer.write(f" {printer.value(self.memref)}[{printer.values(self.indices)}]")
        printer.write(f", {'write' if self.is_write else 'read'}, locality<{self.locality_hint}>")
        printer.write(f", {'data' if self.is_data_cache else 'instr'}")
        printer.write(printer.attributes(self, "isWrite", "localityHint", "isDataCache"))
        printer.write(f" : {printer.type(self.memref.type)}")

    def verify(self) -> None:
        if len(self.indices) != ranked(self.memref).rank:
            raise self.error("too few indices")

    def fold(self) -> bool:
        return bypass_casts(self)


def parse_prefetch_hints(parser: Parser) -> dict[str, Attribute]:
    """`, read, locality<3>, data`"""
    parser.expect(",")
    direction = parser.keyword()
    for token in (",", "locality", "<"):
        parser.expect(token)
    locality = parser.attribute(I32)
    parser.expect(">")
    parser.expect(",")
    cache = parser.keyword()
    if direction not in ("read", "write"):
        raise parser.error("rw specifier has to be 'read' or 'write'", parser.op_offset)
    if cache not in ("data", "instr"):
        raise parser.error("cache type has to be 'data' or 'instr'", parser.op_offset)
    is_write, is_data = IntegerAttr(direction == "write", I1), IntegerAttr(cache == "data", I1)
    return {"isWrite": is_write, "localityHint": locality, "isDataCache": is_data}


class AtomicRMW(Op):
    """Combines `value` into an element, and gives the element's old value."""

    __slots__ = ()
    name = "memref.atomic_rmw"
    syntax = "{kind} {value}, {memref}[{indices}] {attrs} : ({value.type}, {memref.type}) -> {result.type}"
    effects = Effects.READ | Effects.WRITE | Effects.MAY_TRAP
    kind = Property(REDUCTION_KIND)
    value = Operand(_NUMBER)
    memref = Operand(_NUMBERS, effect=Effects.READ | Effects.WRITE)
    indices = Operands(INDEX)
    result = Result(_NUMBER, like="value")

    def verify(self) -> None:
        type = ranked(self.memref)
        require(self, self.value.type is type.element, "value type matches element type of memref")
        if len(self.indices) != type.rank:
            raise self.error("expects the number of subscripts to be equal to memref rank")
        needs_float = self.kind.endswith("f")
        if self.kind != "assign" and needs_float != isinstance(type.element, FloatType):
            raise self.error(
                f"with kind '{self.kind}' expects {'a floating-point' if needs_float else 'an integer'} type"
            )

    def fold(self) -> bool:
        return bypass_casts(self)


class GenericAtomicRMW(Op):
    """Replaces an element by what its body makes of it, and gives the element's old value."""

    __slots__ = ()
    name = "memref.generic_atomic_rmw"
    traits = Traits.SINGLE_BLOCK
    implicit_terminator = "memref.atomic_yield"
    effects = Effects.READ | Effects.WRITE | Effects.MAY_TRAP
    memref = Operand(_NUMBERS, effect=Effects.READ | Effects.WRITE)
    indices = Operands(INDEX)
    result = Result(
        _NUMBER, like="memref", via=element_of, mismatch=f"{UNVERIFIED} result type matches element type of memref"
    )
    atomic_body = Body()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        use, indices, type = parser.operand(), parser.index_operands("["), parser.colon_type(MemRefType)
        buffer, body = parser.resolve(use, type), parser.region()
        return cls([buffer, *indices], [element_of(type)], parser.attributes(), [body])

    def print(self, printer: Printer) -> None:
        printer.write(f" {printer.value(self.memref)}[{printer.values(self.indices)}]")
        printer.write(f" : {printer.type(self.memref.type)} ")
        printer.region(self.atomic_body)
        printer.write(printer.attributes(self))

    def verify(self) -> None:
        type, body = ranked(self.memref), self.atomic_body
        if len(self.indices) != type.rank:
            raise self.error("expects the number of subscripts to be equal to memref rank")
        if not body.blocks or len(body.entry.args) != 1:
            raise self.error("expected single number of entry block arguments")
        if body.entry.args[0].type is not type.element:
            raise self.error("expected block argument of the same type result type")

    def verify_regions(self) -> None:
        for op in self.atomic_body.entry:
            if total_effects(op) & ~Effects.MAY_TRAP:
                raise VerifyError(f"body of '{self.name}' should contain only operations with no side effects", op.loc)


class AtomicYield(Op):
    __slots__ = ()
    name = "memref.atomic_yield"
    syntax = "{result} {attrs} : {result.type}"
    traits = Traits.TERMINATOR
    parents = (GenericAtomicRMW.name,)
    effects = Effects.NONE
    result = Operand()

    def verify(self) -> None:
        parent = self.parent_op
        assert isinstance(parent, GenericAtomicRMW)
        if self.result.type is not parent.result.type:
            raise self.error(
                f"types mismatch between yield op: '{self.result.type}' and its parent: '{parent.result.type}'"
            )
