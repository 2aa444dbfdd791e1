"""What stands inside `loc(...)`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from loopwright.ir.locations import UNKNOWN, CallSiteLoc, FileLoc, Location, NameLoc, fuse

if TYPE_CHECKING:
    from loopwright.syntax.attribute_parser import AttributeParser


class DeferredLoc(Location):
    """Stands for an alias until the end of the file, where location aliases are usually defined."""

    __slots__ = ("alias", "offset")
    alias: str
    offset: int

    def __new__(cls, alias: str, offset: int) -> Self:
        made = object.__new__(cls)
        made.alias, made.offset = alias, offset
        return made


def parse_location(parser: AttributeParser) -> Location:
    def inner() -> Location:
        return parser.nested(lambda: parse_location(parser))

    if parser.token[:1] == "#":
        found = parser.attribute()
        if not isinstance(found, Location):
            raise parser.plain_error(f"expected location attribute, but got{found}")
        return found
    if (name := parser.optional_string()) is not None:
        if parser.accept(":"):
            return _file_location(parser, name)
        if not parser.accept("("):
            return NameLoc(name, UNKNOWN)
        child = inner()
        parser.expect(")", " after child location of NameLoc")
        return NameLoc(name, child)
    if parser.accept("callsite"):
        parser.expect("(", " in callsite location")
        callee = inner()
        parser.require("at", "expected 'at' in callsite location")
        caller = inner()
        parser.expect(")", " in callsite location")
        return CallSiteLoc(callee, caller)
    if parser.accept("fused"):
        metadata = None
        if parser.accept("<"):
            metadata = parser.attribute()
            parser.expect(">", " after fused location metadata")
        return fuse(parser.delimited("[", inner, " in fused location"), metadata)
    parser.require("unknown", "expected location instance")
    return UNKNOWN


def _file_location(parser: AttributeParser, file: str) -> Location:
    """`line`, `line:column`, `line:column to :column` or `line:column to line:column`"""

    def number(what: str) -> int:
        if not parser.at_integer or len(parser.token) > 10:
            raise parser.missing(f"expected integer {what} number in FileLineColRange")
        return parser.natural()

    line = number("line")
    if not parser.accept(":"):
        return FileLoc(file, line, 0)
    column = number("column")
    if not parser.accept("to"):
        return FileLoc(file, line, column)
    end_line = number("line") if parser.at_integer else line
    parser.require(":", "expected either integer or `:` post `to` in FileLineColRange")
    return FileLoc(file, line, column, (end_line, number("column")))
