"""Attributes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import cast

from loopwright.ir import registry
from loopwright.ir.attributes import (
    FALSE,
    TRUE,
    UNIT,
    ArrayAttr,
    Attribute,
    DialectAttr,
    DictionaryAttr,
    DistinctAttr,
    FloatAttr,
    IntegerAttr,
    Resource,
    StridedLayout,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
)
from loopwright.ir.diagnostics import ParseError
from loopwright.ir.locations import Location, Source
from loopwright.ir.types import DYNAMIC, F64, I64, NONE, FloatType, IndexType, IntegerType, OpaqueType, Type
from loopwright.syntax import dialect_syntax, elements_parser, numbers
from loopwright.syntax.affine_parser import parse_map, parse_set
from loopwright.syntax.lexer import DIGITS
from loopwright.syntax.location_parser import DeferredLoc, parse_location
from loopwright.syntax.type_parser import TypeParser

_CONSTANTS = {"true": TRUE, "false": FALSE, "unit": UNIT}


class AttributeParser(TypeParser):
    def __init__(self, source: Source, allow_unregistered: bool) -> None:
        super().__init__(source, allow_unregistered)
        self.resources: dict[str, Resource] = {}
        self.has_deferred_locations = False
        self._distinct: dict[int, DistinctAttr] = {}

    def attribute(self, type: Type | None = None) -> Attribute:
        """Any attribute. If its `type` is given, the text does not repeat it."""
        found = self.optional_attribute(type)
        if found is None:
            raise self.missing("expected attribute value")
        return found

    def optional_attribute(self, type: Type | None = None) -> Attribute | None:
        token, first = self.token, self.token[:1]
        if first in DIGITS or token == "-":
            return self._number(type)
        if token in _CONSTANTS:
            return _CONSTANTS[self.advance()]
        if first == '"':
            return StringAttr(self.string(), self._type_suffix(type))
        if first == "@":
            return self._symbol_reference()
        if first == "#" and token != "#-}":
            return (
                cast(Attribute, self.alias()) if self.at_alias else self.nested(lambda: self._dialect_attribute(type))
            )
        if read := _READERS.get(token):
            return self.nested(lambda: read(self, type))
        return TypeAttr(self.type()) if self.at_type else None

    def attributes(self, keyword: bool = False) -> dict[str, Attribute]:
        """`{name = value, flag}` or nothing; with `keyword`, the word `attributes` comes first."""
        entries: dict[str, Attribute] = {}
        if not (self.accept("attributes") if keyword else self.token == "{"):
            return entries

        def entry() -> None:
            if not self.at_keyword and self.token[:1] != '"':
                raise self.missing("expected attribute name")
            offset, name = self.offset, self.optional_keyword() or self.string()
            if not name:
                raise self.plain_error("expected valid attribute name", offset)
            if name in entries:
                raise self.plain_error(f"duplicate key '{name}' in dictionary attribute", offset)
            entries[name] = self.attribute() if self.accept("=") else UNIT

        self.delimited("{", entry, " in attribute dictionary")
        return entries

    def _type_suffix(self, type: Type | None) -> Type | None:
        if type is None and self.accept(":"):
            type = self.type()
        return None if type is NONE else type

    def _number(self, type: Type | None) -> Attribute:
        sign = "-" * self.accept("-")
        if self.token[:1] not in DIGITS:
            raise self.missing("expected constant integer or floating point value")
        offset, literal = self.offset, sign + self.advance()
        if type is None:
            type = self.type() if self.accept(":") else F64 if "." in literal else I64
        if isinstance(type, FloatType):
            return FloatAttr(numbers.float_bits(self, literal, type, offset), type)
        if "." in literal:
            raise self.plain_error("floating point value not valid for specified type", offset)
        if not isinstance(type, (IntegerType, IndexType)):
            raise self.plain_error("integer literal not valid for specified type", offset)
        if sign and numbers.is_unsigned(type):
            raise self.plain_error("negative integer literal not valid for unsigned integer type", offset)
        value = numbers.integer_value(self, literal, type, offset)
        if value is None:
            raise self.plain_error("integer constant out of range for attribute", offset)
        return IntegerAttr(value, type)

    def _symbol_reference(self) -> Attribute:
        name, nested = self.symbol_name(), []
        while self.token == ":":
            offset = self.offset
            self.advance()
            if not self.accept(":"):
                self.seek(offset)
                break
            if self.token[:1] != "@":
                raise self.plain_error("expected nested symbol reference identifier")
            nested.append(self.symbol_name())
        return SymbolRefAttr(name, nested)

    def _array(self, _: Type | None) -> Attribute:
        self.advance()
        return ArrayAttr(self.until("]", self.attribute))

    def _dictionary(self, _: Type | None) -> Attribute:
        return DictionaryAttr(self.attributes())

    def _affine(self, _: Type | None) -> Attribute:
        is_map = self.advance() == "affine_map"
        context = " in affine map" if is_map else " in integer set"
        self.expect("<", context)
        found = parse_map(self) if is_map else parse_set(self)
        self.expect(">", context)
        return found

    def _strided(self, _: Type | None) -> Attribute:
        def number() -> int:
            if self.accept("?"):
                return DYNAMIC
            offset, sign = self.offset, -1 if self.accept("-") else 1
            if not self.at_integer or (value := self.natural()) >= 2**63:
                raise self.plain_error("expected a 64-bit signed integer or '?'", offset)
            return sign * value

        self.advance()
        self.expect("<", " after 'strided'")
        strides, offset = self.delimited("[", number), 0
        if not self.accept(">"):
            self.expect(",")
            self.require("offset", "expected 'offset' after comma")
            self.expect(":", " after 'offset'")
            offset = number()
            self.expect(">")
        return StridedLayout(strides, offset)

    def _distinct_attribute(self, type: Type | None) -> Attribute:
        start = self.offset
        self.advance()
        self.expect("[", " after 'distinct'")
        if not self.at_integer:
            raise self.missing("expected distinct ID")
        number = self.natural()
        if number >= 2**64:
            raise self.plain_error("expected an unsigned 64-bit integer")
        self.expect("]", " to close distinct ID")
        self.expect("<", " after distinct ID")
        try:
            value = UNIT if self.token == ">" else self.attribute(type)
        except ParseError as error:
            raise error.also(self.plain_error("expected attribute")) from None
        self.expect(">", " to close distinct attribute")
        found = self._distinct.setdefault(number, DistinctAttr(value))
        if found.value != value:
            raise self.plain_error(f"referenced attribute does not match previous definition: {found.value}", start)
        return found

    def resource(self) -> Resource:
        """The resource that the next name stands for. Its data comes at the end of the file."""
        if not self.at_keyword and self.token[:1] != '"':
            raise self.plain_error("expected identifier key for 'resource' entry")
        name = self.optional_keyword() or self.string()
        return self.resources.setdefault(name, Resource(name))

    # Locations

    def _location(self, _: Type | None) -> Attribute:
        self.advance()
        self.expect("(", " in inline location")
        found = parse_location(self)
        self.expect(")", " in inline location")
        return found

    def trailing_location(self) -> Location | None:
        """The `loc(...)` after an op or an argument, if there is one."""
        if not self.accept("loc"):
            return None
        self.expect("(", " in location")
        found: Location
        if self.token[:1] == "#" and self.at_alias:
            found = DeferredLoc(self.token, self.offset)
            if self.advance() in self.aliases:
                found = self.resolve_location(found)
            else:
                self.has_deferred_locations = True
        else:
            found = parse_location(self)
        self.expect(")", " in location")
        return found

    def resolve_location(self, location: Location) -> Location:
        if not isinstance(location, DeferredLoc):
            return location
        if location.alias not in self.aliases:
            raise self.plain_error("operation location alias was never defined", location.offset)
        meaning = self.aliases[location.alias].meaning
        if not isinstance(meaning, Location):
            raise self.plain_error(f"expected location, but found '{meaning}'", location.offset)
        return meaning

    # Dialects

    def _named(self, what: str, declared: Mapping[str, dialect_syntax.BodyReader | None]) -> tuple[str, str | None]:
        name = self.token[1:]
        dialect, _, mnemonic = name.partition(".")
        is_ours = registry.load_dialect(dialect)
        if name in declared:
            self.advance()
            return name, self._body(declared[name])
        if not is_ours or dialect in registry.PARTIAL_DIALECTS:
            return self.opaque(what)
        if not mnemonic:  # `#dialect<mnemonic<body>>` is the long spelling
            self.advance()
            self.expect("<")
            mnemonic = self.token
            if (name := f"{dialect}.{mnemonic}") in declared:
                self.advance()
                body = self._body(declared[name])
                self.expect(">")
                return name, body
        raise self.plain_error(f"unknown {what} `{mnemonic}` in dialect `{dialect}`")

    def _body(self, read: dialect_syntax.BodyReader | None) -> str | None:
        if read is None:
            return None
        self.expect("<")
        body = read(self)
        self.expect(">")
        return body

    def stripped(self, name: str) -> Attribute:
        """The attribute `#name<body>`, of which an op's own syntax may show `<body>` alone."""
        if self.token[:1] == "#":
            return self.attribute()
        if name in dialect_syntax.ATTRIBUTES:
            return DialectAttr(name, self._body(dialect_syntax.ATTRIBUTES[name]))
        return DialectAttr(name, ", ".join(self.delimited("<", self.keyword)))

    def _dialect_attribute(self, type: Type | None) -> Attribute:
        name, body = self._named("attribute", dialect_syntax.ATTRIBUTES)
        type = self._type_suffix(type)
        if body is not None and name in dialect_syntax.ATTRIBUTE_TYPES:
            type = dialect_syntax.ATTRIBUTE_TYPES[name](body)
        return DialectAttr(name, body, type)

    def dialect_type(self) -> Type:
        name, body = self._named("type", dialect_syntax.TYPES)
        return OpaqueType(name if body is None else f"{name}<{body}>")


_READERS: dict[str, Callable[[AttributeParser, Type | None], Attribute]] = {
    "[": AttributeParser._array,
    "{": AttributeParser._dictionary,
    "affine_map": AttributeParser._affine,
    "affine_set": AttributeParser._affine,
    "array": elements_parser.parse_array,
    "dense": elements_parser.parse_dense,
    "dense_resource": elements_parser.parse_dense_resource,
    "distinct": AttributeParser._distinct_attribute,
    "loc": AttributeParser._location,
    "sparse": elements_parser.parse_sparse,
    "strided": AttributeParser._strided,
}
