"""What starts with `#` or `!`: the aliases that a file defines, and the attributes and types of dialects."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from loopwright.ir import limits, registry
from loopwright.ir.attributes import Attribute
from loopwright.ir.diagnostics import LimitError
from loopwright.ir.locations import Source
from loopwright.ir.text import to_text
from loopwright.ir.types import Type
from loopwright.syntax.lexer import CLOSERS, STRING, SUFFIX, Lexer

T = TypeVar("T")
_BODY_PART = rf'->|[<>()\[\]{{}}]|{STRING}"?|[#!]{SUFFIX}<?'


class _Alias(NamedTuple):
    meaning: Attribute | Type
    depth: int
    length: int  # of its text with all aliases written out


def pretty_name(dialect: str, body: str) -> tuple[str, str | None]:
    """The name and body that print as `dialect.name<...>` where the text allows, or else as `dialect<body>`."""
    simple = re.fullmatch(r"([A-Za-z][\w.]*+)(?:<(.*)>)?", body, re.ASCII | re.DOTALL)
    return (f"{dialect}.{simple[1]}", simple[2]) if simple else (dialect, body)


class DialectParser(Lexer):
    def __init__(self, source: Source, allow_unregistered: bool) -> None:
        super().__init__(source)
        self.allow_unregistered = allow_unregistered
        self.aliases: dict[str, _Alias] = {}
        self._depth = self._deepest = self._expansion = 0

    def nested(self, read: Callable[[], T]) -> T:
        """Read a type or attribute that may hold others, within the limit on their depth."""
        self._depth += 1
        self._reach(self._depth)
        found = read()
        self._depth -= 1
        return found

    def _reach(self, depth: int) -> None:
        if depth > self._deepest:
            self._deepest = depth
            if depth > limits.SHALLOW:
                limits.check_depth(depth, limits.MAX_ATTRIBUTE_NESTING, "types and attributes", self.loc())

    # Aliases

    def define_alias(self, read: Callable[[], Attribute | Type]) -> None:
        """`#name = attribute` or `!name = type`"""
        name, start = self.token, self.offset
        what = "attribute" if name[0] == "#" else "type"
        if name in self.aliases:
            raise self.plain_error(f"redefinition of {what} alias id '{name[1:]}'")
        if "." in name:
            raise self.plain_error(f"{what} names with a '.' are reserved for dialect-defined names")
        self.advance()
        self.require("=", f"expected '=' in {what} alias definition")
        self._deepest = self._expansion = 0
        meaning = read()
        if self._expansion > limits.MAX_ALIAS_EXPANSION:
            message = f"{name} stands for more than {limits.MAX_ALIAS_EXPANSION} characters, which is the limit"
            raise LimitError(message, self.loc(start))
        self.aliases[name] = _Alias(meaning, self._deepest, self.offset - start + self._expansion)

    @property
    def at_alias(self) -> bool:
        """Whether the current `#` or `!` token is an alias and not a dialect's name."""
        return "." not in self.token and not self.text.startswith("<", self.end)

    def alias(self) -> Attribute | Type:
        name = self.advance()
        if name not in self.aliases:
            raise self.missing(f"undefined symbol alias id '{name[1:]}'")
        return self._meaning(name)

    def _meaning(self, name: str) -> Attribute | Type:
        alias = self.aliases[name]
        self._reach(self._depth + alias.depth)
        self._expansion += alias.length
        return alias.meaning

    # Dialects

    def is_known_dialect(self, dialect: str) -> bool:
        return dialect in registry.FOREIGN_DIALECTS or registry.load_dialect(dialect)

    def opaque(self, what: str) -> tuple[str, str | None]:
        """The name and the body, if any, of an attribute or type that has no declaration."""
        offset, spelling = self.offset, self.token
        dialect, dot, name = spelling[1:].partition(".")
        is_known = self.is_known_dialect(dialect)
        body = ""
        if self.text.startswith("<", self.end):
            body = self._balanced(self.end, expand_aliases=is_known)
        else:
            self.advance()
        text = name + body if dot else body[1:-1]
        if not re.fullmatch(r"[A-Za-z_][\w$]*", dialect):
            raise self.plain_error(f"invalid dialect namespace '{dialect}'", offset)
        if not is_known and not self.allow_unregistered:
            shown = f'`!{dialect}<"{text}">`' if what == "type" else f'#"{dialect}"<"{text}"> : \'none\''
            advice = "If this is intended, use -allow-unregistered-dialect"
            raise self.plain_error(f"{shown} {what} created with unregistered dialect. {advice}", offset)
        return pretty_name(dialect, text)

    def _balanced(self, start: int, expand_aliases: bool) -> str:
        """Step over the text from an opening bracket to its partner, and return it.

        Alias definitions are not printed again, so a dialect that would look them up needs them written out.
        """
        opened: list[str] = []
        pieces: list[str] = []
        copied = start
        for match in re.compile(_BODY_PART, re.ASCII).finditer(self.text, start):
            part = match[0]
            if part[0] == '"':
                if len(part) == 1 or part[-1] != '"':
                    self.seek(match.start())
            elif part[-1] in CLOSERS:
                opened.append(part[-1])
            elif part in CLOSERS.values():
                if CLOSERS[opened[-1]] != part:
                    break
                opened.pop()
                if not opened:
                    self.seek(match.end())
                    return "".join([*pieces, self.text[copied : match.end()]])
            elif expand_aliases and part in self.aliases:
                pieces += self.text[copied : match.start()], to_text(self._meaning(part))
                copied = match.end()
        raise self.plain_error(f"unbalanced '{opened[-1]}' character in pretty dialect name")
