"""Where an op came from."""

from __future__ import annotations

import re
from bisect import bisect_right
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


UNKNOWN = UnknownLoc()
