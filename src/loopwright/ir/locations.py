"""Where an op came from."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from typing import Self

from loopwright.ir.attributes import Attribute


class Source:
    """The text of one input."""

    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = text, name

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(newline.end() for newline in re.finditer("\n", self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of a character, both from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def line(self, number: int) -> str:
        start = self._line_starts[number - 1]
        end = self.text.find("\n", start)
        return self.text[start : end if end >= 0 else None]


class Location(Attribute):
    __slots__: tuple[str, ...] = ()

    @property
    def position(self) -> tuple[str, int, int] | None:
        """The file, line and column that best stand for this location."""
        return None


class UnknownLoc(Location):
    __slots__ = ()

    def __new__(cls) -> Self:
        return cls.intern()


class SourceLoc(Location):
    """A place in parsed text. Its line is worked out only on request. Not interned."""

    __slots__ = ("source", "offset")
    source: Source
    offset: int

    def __new__(cls, source: Source, offset: int) -> Self:
        made = object.__new__(cls)
        made.source, made.offset = source, offset
        return made

    @property
    def position(self) -> tuple[str, int, int]:
        return self.source.name, *self.source.position(self.offset)


class FileLoc(Location):
    """`"file":line:column`, with the end of its range; a point ends where it starts."""

    __slots__ = ("file", "line", "column", "end_line", "end_column")
    file: str
    line: int
    column: int
    end_line: int
    end_column: int

    def __new__(cls, file: str, line: int, column: int, end: tuple[int, int] | None = None) -> Self:
        return cls.intern(file, line, column, *(end or (line, column)))

    @property
    def position(self) -> tuple[str, int, int]:
        return self.file, self.line, self.column


class NameLoc(Location):
    __slots__ = ("name", "child")
    name: str
    child: Location

    def __new__(cls, name: str, child: Location) -> Self:
        return cls.intern(name, child)

    @property
    def position(self) -> tuple[str, int, int] | None:
        return self.child.position


class CallSiteLoc(Location):
    __slots__ = ("callee", "caller")
    callee: Location
    caller: Location

    def __new__(cls, callee: Location, caller: Location) -> Self:
        return cls.intern(callee, caller)

    @property
    def position(self) -> tuple[str, int, int] | None:
        return self.callee.position


class FusedLoc(Location):
    """Several locations as one. Make it with `fuse`."""

    __slots__ = ("metadata", "members")
    metadata: Attribute | None
    members: tuple[Location, ...]

    def __new__(cls, members: Iterable[Location], metadata: Attribute | None = None) -> Self:
        return cls.intern(metadata, tuple(members))

    @property
    def position(self) -> tuple[str, int, int] | None:
        return next(filter(None, (member.position for member in self.members)), None)


UNKNOWN = UnknownLoc()


def fuse(locations: Iterable[Location], metadata: Attribute | None = None) -> Location:
    """One location for several, without repeats, unknown members or needless nesting."""
    members: dict[Location, None] = {}
    for location in locations:
        if isinstance(location, FusedLoc) and location.metadata is metadata:
            members.update(dict.fromkeys(location.members))
        elif location is not UNKNOWN:
            members[location] = None
    if metadata is None and len(members) < 2:
        return next(iter(members), UNKNOWN)
    return FusedLoc(members or [UNKNOWN], metadata)
