"""The SSA and block names that are visible while parsing, and references to those not yet defined."""

from __future__ import annotations

from loopwright.ir.core import Block, Value, replace_values
from loopwright.ir.diagnostics import ParseError
from loopwright.ir.locations import Source, SourceLoc
from loopwright.ir.types import Type

Use = tuple[str, int]
"""An operand as written, `%name` or `%name#1`, and its offset."""


class _Scope:
    __slots__ = ("visible", "blocks", "undefined")

    def __init__(self, visible: int) -> None:
        self.visible = visible  # how many values were visible before it
        self.blocks: dict[str, Block] = {}
        self.undefined: dict[Block, int] = {}


class Scopes:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.values: dict[str, Value] = {}  # in order of definition, so that a scope's own are the last
        self.pending: dict[str, Value] = {}  # stand-ins for the values that were used before their definition
        self._definitions: dict[Value, Value] = {}
        self._scopes: list[_Scope] = []

    @property
    def depth(self) -> int:
        return len(self._scopes)

    def _error(self, message: str, offset: int) -> ParseError:
        return ParseError(message, SourceLoc(self.source, offset))

    def enter(self) -> int:
        """Open the scope of a region, and return its depth."""
        self._scopes.append(_Scope(len(self.values)))
        return len(self._scopes)

    def leave(self) -> None:
        scope = self._scopes.pop()
        if scope.undefined:
            first, *others = (self._error("reference to an undefined block", at) for at in scope.undefined.values())
            raise first.also(*others)
        for _ in range(len(self.values) - scope.visible):
            self.values.popitem()

    def finish(self) -> None:
        """Put each definition in the place of its stand-in."""
        if self.pending:
            message = "use of undeclared SSA value name"
            first, *others = (ParseError(message, value.loc) for value in self.pending.values())
            raise first.also(*others)
        replace_values(self._definitions)

    # Values

    def resolve(self, use: Use, type: Type) -> Value:
        name, offset = use
        value = self.values.get(name) or self.pending.get(name)
        if value is None:
            if name.partition("#")[0] in self.values:
                raise self._error("reference to invalid result number", offset)
            value = self.pending[name] = Block([type], [SourceLoc(self.source, offset)]).args[0]
        elif value.type is not type:
            expectation = f"expects different type than prior uses: '{type}' vs '{value.type}'"
            error = self._error(f"use of value '{name.partition('#')[0]}' {expectation}", offset)
            raise error.note("prior use here", value.loc)
        return value

    def define(self, use: Use, value: Value) -> None:
        name, offset = use
        if name in self.values:
            error = self._error(f"redefinition of SSA value '{name}'", offset)
            raise error.note("previously defined here", self.values[name].loc)
        if stand_in := self.pending.pop(name, None):
            if stand_in.type is not value.type:
                numbered = name if "#" in name else f"{name}#0"
                error = self._error(f"definition of SSA value '{numbered}' has type '{value.type}'", offset)
                raise error.note(f"previously used here with type '{stand_in.type}'", stand_in.loc)
            self._definitions[stand_in] = value
        self.values[name] = value

    def define_argument(self, use: Use, value: Value) -> None:
        name, offset = use
        if known := self.values.get(name) or self.pending.get(name):
            error = self._error(f"region entry argument '{name}' is already in use", offset)
            raise error.note("previously referenced here", known.loc)
        self.values[name] = value

    # Blocks

    def block(self, name: str, offset: int) -> Block:
        scope = self._scopes[-1]
        if name not in scope.blocks:
            scope.blocks[name] = Block()
            scope.undefined[scope.blocks[name]] = offset
        return scope.blocks[name]

    def define_block(self, name: str, offset: int) -> Block:
        block = self.block(name, offset)
        if self._scopes[-1].undefined.pop(block, None) is None:
            raise self._error(f"redefinition of block '{name}'", offset)
        return block
