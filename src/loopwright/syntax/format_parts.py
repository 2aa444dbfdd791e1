"""The parts of a declarative format. Each reads its piece of an op into a `Found`, and writes it from the op."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from loopwright.ir import codecs, registry
from loopwright.ir.attributes import UNIT, Attribute, DenseArrayAttr, DialectAttr, StringAttr, TypeAttr
from loopwright.ir.core import Block, Op, Region
from loopwright.ir.fields import Constraint, Field
from loopwright.ir.types import FunctionType, Type
from loopwright.syntax.literals import keyword_or_string
from loopwright.syntax.op_parser import OpParser
from loopwright.syntax.op_printer import OpPrinter
from loopwright.syntax.scopes import Use


class Found:
    """What has been read of one op. Operands and types are by the name of their field."""

    __slots__ = ("operands", "types", "attrs", "regions", "successors")

    def __init__(self) -> None:
        self.operands: dict[str, Sequence[Use]] = {}
        self.types: dict[str, list[Type]] = {}
        self.attrs: dict[str, Attribute] = {}
        self.regions: list[Region] = []
        self.successors: list[Block] = []


class Part:
    space = ""  # what precedes it

    def parse(self, parser: OpParser, found: Found) -> None:
        raise NotImplementedError

    def text(self, op: Op, printer: OpPrinter) -> str:
        raise NotImplementedError

    def print(self, op: Op, printer: OpPrinter) -> None:
        if text := self.text(op, printer):
            printer.write(self.space + text)

    def comes_next(self, parser: OpParser) -> bool:
        """For the first part of an optional group: whether the text has the group."""
        raise NotImplementedError

    def is_set(self, op: Op) -> bool:
        """For the first field of an optional group: whether the op has the group."""
        raise NotImplementedError

    def skip(self, found: Found) -> None:
        """Record that the text has left this part out."""


def print_all(parts: Sequence[Part], op: Op, printer: OpPrinter) -> None:
    for part in parts:
        part.print(op, printer)


class Literal(Part):
    def __init__(self, token: str) -> None:
        self.token = token

    def parse(self, parser: OpParser, found: Found) -> None:
        parser.expect(self.token)

    def text(self, op: Op, printer: OpPrinter) -> str:
        return self.token

    def comes_next(self, parser: OpParser) -> bool:
        return parser.token == self.token


class Optional(Part):
    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        self.anchor = next(part for part in parts if not isinstance(part, Literal))

    def parse(self, parser: OpParser, found: Found) -> None:
        is_present = self.parts[0].comes_next(parser)
        for part in self.parts:
            if is_present:
                part.parse(parser, found)
            else:
                part.skip(found)

    def print(self, op: Op, printer: OpPrinter) -> None:
        if self.anchor.is_set(op):
            printer.write(self.space)
            print_all(self.parts, op, printer)


class Attributes(Part):
    def __init__(self, shown: Sequence[str], keyword: bool) -> None:
        self.shown, self.keyword = shown, keyword

    def parse(self, parser: OpParser, found: Found) -> None:
        found.attrs |= parser.attributes(self.keyword)

    def print(self, op: Op, printer: OpPrinter) -> None:
        printer.write(printer.attributes(op, *self.shown, keyword=self.keyword))


class Signature(Part):
    def parse(self, parser: OpParser, found: Found) -> None:
        type = parser.type_of(FunctionType)
        found.types.update(operands=list(type.inputs), results=list(type.results))

    def text(self, op: Op, printer: OpPrinter) -> str:
        return printer.signature(op)


class AllTypes(Part):
    def __init__(self, role: str) -> None:
        self.role = role

    def parse(self, parser: OpParser, found: Found) -> None:
        found.types[self.role] = parser.types()

    def text(self, op: Op, printer: OpPrinter) -> str:
        return printer.types_of(getattr(op, self.role))

    def is_set(self, op: Op) -> bool:
        return bool(getattr(op, self.role))


class _OfField(Part):
    def __init__(self, field: Any) -> None:
        self.field = field

    def is_set(self, op: Op) -> bool:
        return bool(self.field.values(op))


class Types(_OfField):
    def parse(self, parser: OpParser, found: Found) -> None:
        field = self.field
        if field.variadic:
            found.types[field.name] = parser.types()
        elif field.optional and not parser.at_type:
            found.types[field.name] = []
        else:
            found.types[field.name] = [parser.type_of(field.type.kind if isinstance(field.type, Constraint) else Type)]

    def text(self, op: Op, printer: OpPrinter) -> str:
        return printer.types_of(self.field.values(op))

    def comes_next(self, parser: OpParser) -> bool:
        return parser.at_type


class _Operands(_OfField):
    def parse(self, parser: OpParser, found: Found) -> None:
        if self.field.variadic:
            found.operands[self.field.name] = parser.operands()
        elif parser.at_operand or not self.field.optional:
            found.operands[self.field.name] = (parser.operand(),)

    def text(self, op: Op, printer: OpPrinter) -> str:
        return printer.values(self.field.values(op))

    def comes_next(self, parser: OpParser) -> bool:
        return parser.at_operand


class MixedIndices(_OfField):
    def __init__(self, values: Field, numbers: Any) -> None:
        super().__init__(values)
        self.key = numbers.key

    def parse(self, parser: OpParser, found: Found) -> None:
        numbers, found.operands[self.field.name] = parser.mixed_uses()
        found.attrs[self.key] = DenseArrayAttr(numbers)

    def text(self, op: Op, printer: OpPrinter) -> str:
        return printer.mixed_indices(codecs.INT64S.decode(op.attrs[self.key]), self.field.values(op))


class _Successors(_OfField):
    def parse(self, parser: OpParser, found: Found) -> None:
        if not self.field.variadic:
            found.successors.append(parser.successor())
        elif self.comes_next(parser):
            found.successors += parser.comma_separated(parser.successor)

    def text(self, op: Op, printer: OpPrinter) -> str:
        return ", ".join(map(printer.successor, self.field.values(op)))

    def comes_next(self, parser: OpParser) -> bool:
        return parser.token[:1] == "^"


class _Regions(_OfField):
    def __init__(self, field: Field, kind: type[Op]) -> None:
        super().__init__(field)
        self.terminator = registry.lookup(kind.implicit_terminator)

    def parse(self, parser: OpParser, found: Found) -> None:
        if not self.field.variadic:
            found.regions.append(parser.region((), self.terminator))
        elif self.comes_next(parser):
            found.regions += parser.comma_separated(lambda: parser.region((), self.terminator))

    def print(self, op: Op, printer: OpPrinter) -> None:
        for position, region in enumerate(self.field.values(op)):
            last = region.entry.last if region.blocks else None
            is_implied = last and type(last) is self.terminator and not last.operands and not last.attrs
            printer.write(", " if position else self.space)
            printer.region(region, terminators=not is_implied)

    def comes_next(self, parser: OpParser) -> bool:
        return parser.token == "{"

    def is_set(self, op: Op) -> bool:
        return any(region.blocks for region in self.field.values(op))

    def skip(self, found: Found) -> None:
        if not self.field.variadic:
            found.regions.append(Region())


class _Property(_OfField):
    """Any attribute. The subclasses are for the kinds that have a shorter spelling."""

    def read(self, parser: OpParser) -> Attribute:
        offset, attribute = parser.offset, parser.attribute()
        if not self.field.codec.accepts(attribute):
            raise parser.error("invalid kind of attribute specified", offset)
        return attribute

    def spell(self, attribute: Any, printer: OpPrinter) -> str:
        return printer.attribute(attribute)

    def parse(self, parser: OpParser, found: Found) -> None:
        found.attrs[self.field.key] = self.read(parser)

    def text(self, op: Op, printer: OpPrinter) -> str:
        return self.spell(op.attrs[self.field.key], printer) if self.field.key in op.attrs else ""

    def comes_next(self, parser: OpParser) -> bool:
        return parser.token[:1] in '"@[#-0123456789'

    def is_set(self, op: Op) -> bool:
        return op.attrs.get(self.field.key, self.field.default) is not self.field.default


class _Flag(_Property):
    def read(self, parser: OpParser) -> Attribute:
        return UNIT

    def spell(self, attribute: Any, printer: OpPrinter) -> str:
        return ""


class _String(_Property):
    def read(self, parser: OpParser) -> Attribute:
        return StringAttr(parser.string()) if parser.token[:1] == '"' else super().read(parser)


class _SymbolName(_Property):
    def read(self, parser: OpParser) -> Attribute:
        return StringAttr(parser.symbol_name())

    def spell(self, attribute: StringAttr, printer: OpPrinter) -> str:
        return printer.symbol(attribute.value)


class _Type(_Property):
    def read(self, parser: OpParser) -> Attribute:
        return TypeAttr(parser.type())


class _Integer(_Property):
    def read(self, parser: OpParser) -> Attribute:
        return parser.attribute(self.field.codec.type)

    def spell(self, attribute: Any, printer: OpPrinter) -> str:
        return printer.attribute(attribute, elide_type=True)


class _Integers(_Property):
    def read(self, parser: OpParser) -> Attribute:
        return DenseArrayAttr(parser.delimited("[", parser.integer), self.field.codec.type)

    def spell(self, attribute: DenseArrayAttr, printer: OpPrinter) -> str:
        return str(list(attribute.values))


class _Enum(_Property):
    def read(self, parser: OpParser) -> Attribute:
        codec, key, offset = self.field.codec, self.field.key, parser.offset
        case = parser.optional_keyword(*codec.cases) or parser.optional_string()
        if case is None:
            values = f"one of the following enum values for attribute '{key}' [{', '.join(codec.cases)}]"
            raise parser.error(f"expected string or keyword containing {values}")
        if case not in codec.cases:
            raise parser.error(f'invalid {key} attribute specification: "{case}"', offset)
        attribute: Attribute = codec.encode(case)
        return attribute

    def spell(self, attribute: Any, printer: OpPrinter) -> str:
        return keyword_or_string(self.field.codec.decode(attribute))

    def comes_next(self, parser: OpParser) -> bool:
        return parser.token in self.field.codec.cases or parser.token[:1] == '"'


class _Keywords(_Property):
    def read(self, parser: OpParser) -> Attribute:
        return parser.stripped(self.field.codec.name)

    def spell(self, attribute: DialectAttr, printer: OpPrinter) -> str:
        return f"<{attribute.body}>"

    def comes_next(self, parser: OpParser) -> bool:
        return parser.token[:1] in ("<", "#")


_BY_CODEC: dict[object, type[_Property]] = {
    codecs.FLAG: _Flag,
    codecs.STRING: _String,
    codecs.TYPE: _Type,
    codecs.Integer: _Integer,
    codecs.Integers: _Integers,
    codecs.Enum: _Enum,
    codecs.Keywords: _Keywords,
}


def for_field(field: Any, kind: type[Op]) -> Part:
    if field.role == "operands":
        return _Operands(field)
    if field.role == "successors":
        return _Successors(field)
    if field.role == "regions":
        return _Regions(field, kind)
    if field.key == "sym_name":
        return _SymbolName(field)
    return (_BY_CODEC.get(field.codec) or _BY_CODEC.get(type(field.codec), _Property))(field)
