"""Reads the lines that differ from an earlier one only in their SSA names, without parsing them again.

Most of a large file is such lines, and going through them token by token is what would make parsing slow.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from loopwright.ir.attributes import Attribute
from loopwright.ir.core import Block, Op
from loopwright.ir.locations import SourceLoc
from loopwright.ir.types import Type
from loopwright.syntax.lexer import SPACE, SUFFIX
from loopwright.syntax.op_parser import OpParser

# What follows the line must start something new, or else it might go on with the same op.
_LINE = re.compile(rf'([^\n]{{1,400}}+)\n{SPACE}(?=[%}}^]|\w++\.|"\w++\.|return\b)', re.ASCII)
_NAME = re.compile(rf"(%{SUFFIX}(?:#\d++)?+)", re.ASCII)

_Line = tuple[str, list[str], int]
"""A line's text less its SSA names, those names, and the offset of the token after it."""

_Template = tuple[type[Op], Sequence[tuple[int, Type]], Sequence[Type], dict[str, Attribute]]
"""An op's class, the position among the line's names and the type of each operand, its result types and attributes."""


class Repeats:
    def __init__(self, parser: OpParser) -> None:
        self.parser = parser
        self._templates: dict[str, _Template] = {}

    def read(self, block: Block) -> _Line | None:
        """Add the ops of all the known lines that come next. Returns the line after them, if it is new."""
        parser, templates = self.parser, self._templates
        text, source, offset = parser.text, parser.source, parser.offset
        values, pending = parser.scopes.values, parser.scopes.pending
        unknown = None
        while line := _LINE.match(text, offset):
            pieces = _NAME.split(line[1])
            outline, names = "%".join(pieces[::2]), pieces[1::2]
            if len(names) > 1 and len(set(names)) < len(names):  # which names are equal matters to subscripts
                outline += f"\n{[names.index(name) for name in names]}"
            if outline not in templates:
                unknown = outline, names, line.end()
                break
            kind, uses, result_types, attrs = templates[outline]
            operands = []
            for position, type in uses:
                value = values.get(names[position])
                if value is None or value.type is not type:
                    break
                operands.append(value)
            if len(operands) < len(uses):
                break
            if result_types:
                name = names[0]
                if name in values or name in pending or "#" in name:
                    break
                offset += len(name) + len(" = ")
            op = kind(operands, result_types, attrs.copy(), (), (), SourceLoc(source, offset))
            block.insert(op)
            if result_types:
                values[name] = op.results[0]
            offset = line.end()
        if offset != parser.offset:
            parser.seek(offset)
        return unknown

    def learn(self, line: _Line, op: Op) -> None:
        """Remember that the line was parsed as `op`, if any line of its outline is sure to give an op like it."""
        outline, names, end = line
        if end != self.parser.offset or op.regions or op.successors or len(op.results) > 1:
            return
        body = outline.removeprefix("% = ") if op.results else outline
        is_spelled_out = body.removeprefix('"').startswith(op.name)  # a short name depends on the enclosing op
        is_closed = ":" in body.rpartition("%")[2]  # otherwise it might take operands from the next line
        has_quoted_name = any("%" in string for string in body.split('"')[1::2]) or "\\" in body
        if not is_spelled_out or not is_closed or has_quoted_name or "//" in body or not isinstance(op.loc, SourceLoc):
            return
        positions = {self.parser.scopes.values.get(name): position for position, name in enumerate(names)}
        if len(positions) == len(set(names)) and positions.keys() == {*op.operands, *op.results}:
            uses = [(positions[operand], operand.type) for operand in op.operands]
            self._templates[outline] = type(op), uses, [result.type for result in op.results], dict(op.attrs)
