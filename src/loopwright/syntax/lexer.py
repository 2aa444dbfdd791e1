"""Tokens, literals and lists. A token is its own text, and its first character tells its kind."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from loopwright.ir import limits
from loopwright.ir.diagnostics import LimitError, ParseError
from loopwright.ir.locations import Source, SourceLoc
from loopwright.syntax.literals import parse_natural, unquote

T = TypeVar("T")

SPACE = r"[ \t\r\n\0]*+(?://[^\r\n]*+[ \t\r\n\0]*+)*+"
SUFFIX = r"(?:[A-Za-z$._-][A-Za-z0-9_$.-]*+|[0-9]++)"
KEYWORD = r"[A-Za-z_][A-Za-z0-9_$.]*+"
STRING = r'"[^"\\\n\v\f]*+(?:\\(?:["\\nt]|[0-9a-fA-F]{2})[^"\\\n\v\f]*+)*+'
_TOKEN = re.compile(
    rf"""{SPACE}({KEYWORD}|\{{-\#|\#-\}}|[%^#!]{SUFFIX}|->|[-,:=()<>\[\]{{}}+*?|/]|0x[0-9a-fA-F]++"""
    rf"""|\d++(?:\.\d*+(?:[eE][-+]?\d++)?)?|@?{STRING}"|@{KEYWORD}|\.\.\.|)""",
    re.ASCII,
)
CLOSERS = {"(": ")", "[": "]", "<": ">", "{": "}"}
KEYWORD_STARTS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_")
DIGITS = frozenset("0123456789")
_BAD_TOKENS = {
    "%": "invalid SSA name",
    "^": "invalid block name",
    "#": "invalid attribute name",
    "!": "invalid type identifier",
    "@": "@ identifier expected to start with letter or '_'",
    ".": "expected three consecutive dots for an ellipsis",
}


class Lexer:
    """A cursor over the text. `token` is the next unread token, empty at the end; it lies at `offset`."""

    def __init__(self, source: Source) -> None:
        self.source, self.text = source, source.text
        self.token = ""
        self.offset = self.end = 0
        self.error_prefix = ""
        self.advance()

    def advance(self) -> str:
        """Step over the current token, and return it."""
        passed = self.token
        match = _TOKEN.match(self.text, self.end)
        assert match is not None
        self.token = token = match[1]
        self.offset, self.end = match.span(1)
        if not token and self.end < len(self.text):
            raise self._bad_token()
        return passed

    def seek(self, offset: int) -> None:
        """Go on reading from `offset`."""
        self.end = offset
        self.advance()

    # Errors

    def loc(self, offset: int | None = None) -> SourceLoc:
        """The location of `offset`, or of the current token."""
        if offset is None:
            offset = self.offset if self.token else max(self.offset - 1, 0)
        return SourceLoc(self.source, offset)

    def error(self, message: str, offset: int | None = None) -> ParseError:
        """The error of an op's own syntax, at `offset` or the current token: `custom op 'name' message`."""
        return ParseError(self.error_prefix + message, self.loc(offset))

    def plain_error(self, message: str, offset: int | None = None) -> ParseError:
        """Like `error`, without the op's name."""
        return ParseError(message, self.loc(offset))

    def missing(self, message: str) -> ParseError:
        """An error for something that should have come next, placed just after the previous token."""
        here = end = self.loc().offset
        while end > 0:
            start = self.text.rfind("\n", 0, end) + 1
            line = self.text[start:end]
            if code := (line if end == here else line.partition("//")[0]).rstrip(" \t\r"):
                return self.plain_error(message, start + len(code))
            end = start - 1
        return self.plain_error(message, here)

    def _bad_token(self) -> ParseError:
        start = self.offset + self.text.startswith('@"', self.offset)
        if string := re.compile(STRING).match(self.text, start):
            if self.text.startswith("\\", string.end()):
                return self.plain_error("unknown escape in string literal", string.end())
            return self.plain_error("expected '\"' in string literal", string.end())
        character = self.text[start]
        unseen = "" if character.isascii() and character.isprintable() else f" {character!a}"
        return self.plain_error(_BAD_TOKENS.get(character, f"unexpected character{unseen}"), start)

    # Punctuation and keywords

    def accept(self, token: str) -> bool:
        """Step over this keyword or punctuation if it comes next."""
        if self.token != token:
            return False
        self.advance()
        return True

    def expect(self, token: str, context: str = "") -> None:
        """Step over this keyword or punctuation, or fail with `expected 'token'` and then `context`."""
        if self.token != token:
            message = f"expected '{token}'{context}"
            raise self.error(message) if token[0] in KEYWORD_STARTS else self.missing(message)
        self.advance()

    def require(self, token: str, message: str) -> None:
        """Like `expect`, with a message of its own."""
        if self.token != token:
            raise self.missing(message)
        self.advance()

    @property
    def at_keyword(self) -> bool:
        return self.token[:1] in KEYWORD_STARTS

    def optional_keyword(self, *allowed: str) -> str | None:
        """The next token if it is one of these keywords, or any keyword if none are given."""
        return self.advance() if (self.token in allowed if allowed else self.at_keyword) else None

    def keyword(self) -> str:
        if not self.at_keyword:
            raise self.error("expected valid keyword")
        return self.advance()

    # Literals

    @property
    def at_integer(self) -> bool:
        return self.token[:1] in DIGITS and "." not in self.token

    def natural(self) -> int:
        """The value of the current token, which is an integer."""
        if len(self.token) > limits.MAX_LITERAL_DIGITS:
            raise LimitError(f"a number has more than {limits.MAX_LITERAL_DIGITS} digits, the limit", self.loc())
        return parse_natural(self.advance())

    def optional_integer(self) -> int | None:
        """A 64-bit integer with an optional sign."""
        if self.token in ("true", "false"):
            return int(self.advance() == "true")
        if not self.at_integer and self.token != "-":
            return None
        offset, negative = self.offset, self.accept("-")
        if not self.at_integer:
            raise self.missing("expected integer value")
        value = -self.natural() if negative else self.natural()
        if not -(2**63) <= value < 2**63:
            raise self.error("integer value too large", offset)
        return value

    def integer(self) -> int:
        value = self.optional_integer()
        if value is None:
            raise self.error("expected integer value")
        return value

    def optional_string(self) -> str | None:
        return unquote(self.advance()) if self.token[:1] == '"' else None

    def string(self) -> str:
        if self.token[:1] != '"':
            raise self.error("expected string")
        return unquote(self.advance())

    def optional_symbol_name(self) -> str | None:
        """`@name` or `@"name"`, without the `@`."""
        if self.token[:1] != "@":
            return None
        name = self.advance()[1:]
        return unquote(name) if name[0] == '"' else name

    def symbol_name(self) -> str:
        name = self.optional_symbol_name()
        if name is None:
            raise self.error("expected valid '@'-identifier for symbol name")
        return name

    # Lists

    def comma_separated(self, item: Callable[[], T]) -> list[T]:
        """One or more items."""
        items = [item()]
        while self.token == ",":
            self.advance()
            items.append(item())
        return items

    def delimited(self, opener: str, item: Callable[[], T], context: str = "", *, optional: bool = False) -> list[T]:
        """Any number of items between `opener`, one of `( [ < {`, and its closer."""
        if optional and self.token != opener:
            return []
        self.expect(opener, context)
        closer = CLOSERS[opener]
        items = [] if self.token == closer else self.comma_separated(item)
        self.expect(closer, context)
        return items

    def until(self, closer: str, item: Callable[[], T]) -> list[T]:
        """Any number of items, and then `closer`."""
        items = [] if self.token == closer else self.comma_separated(item)
        self.require(closer, f"expected ',' or '{closer}'")
        return items
