"""Declarative formats: an op's `syntax`, turned into the parts that read and write it. See docs/design.md."""

from __future__ import annotations

import re
from collections.abc import Iterator

from loopwright.ir.core import Op
from loopwright.ir.fields import Constraint, Typed, fields_of, flatten_operands, per_kind
from loopwright.ir.types import Type
from loopwright.syntax import format_parts as parts
from loopwright.syntax.format_parts import Found, Part
from loopwright.syntax.op_parser import OpParser
from loopwright.syntax.op_printer import OpPrinter

_PIECE = r"\s*(\(\?|\?\)|\{[\w.|]+\}|->|\w+|\S)"


class Format:
    def __init__(self, kind: type[Op]) -> None:
        assert kind.syntax is not None
        self.kind = kind
        self.shown: list[str] = []  # the keys of the properties that have a place of their own
        self.parts = self._sequence(re.finditer(_PIECE, kind.syntax))
        if self.parts and not re.match(r"(\(\?)?(\((?!\?)|[\[<])", kind.syntax):
            self.parts[0].space = " "

    def _sequence(self, pieces: Iterator[re.Match[str]]) -> list[Part]:
        sequence: list[Part] = []
        for piece in pieces:
            if piece[1] == "?)":
                break
            part = parts.Optional(self._sequence(pieces)) if piece[1] == "(?" else self._part(piece[1])
            part.space = " " if sequence and piece[0] != piece[1] else ""
            sequence.append(part)
        return sequence

    def _part(self, piece: str) -> Part:
        if len(piece) == 1 or piece[0] != "{":
            return parts.Literal(piece)
        name, fields = piece[1:-1], self.kind.fields
        if name in ("attrs", "attributes"):
            return parts.Attributes(self.shown, keyword=name == "attributes")
        if name == "signature":
            return parts.Signature()
        if name in ("operands.type", "results.type"):
            return parts.AllTypes(name.removesuffix(".type"))
        if name.endswith(".type"):
            return parts.Types(fields[name.removesuffix(".type")])
        part: Part
        if "|" in name:
            values, _, name = name.partition("|")
            part = parts.MixedIndices(fields[values], fields[name])
        else:
            part = parts.for_field(fields[name], self.kind)
        self.shown += [field.key for field in fields_of(self.kind, "attrs") if field.name == name]
        return part

    def print(self, op: Op, printer: OpPrinter) -> None:
        parts.print_all(self.parts, op, printer)

    def parse(self, parser: OpParser) -> Op:
        found = Found()
        for part in self.parts:
            part.parse(parser, found)
        known = self._infer(parser, found)
        fields = fields_of(self.kind, "operands")
        uses = [found.operands.get(field.name, ()) for field in fields]
        if "operands" in found.types:
            flat = iter(parser.resolve_all([use for group in uses for use in group], found.types["operands"]))
            groups = [[next(flat) for _ in group] for group in uses]
        else:
            types = [found.types.get(field.name, known.get(field.name, ())) for field in fields]
            groups = [parser.resolve_all(group, type) for group, type in zip(uses, types)]
        operands = flatten_operands(self.kind, groups, found.attrs)
        return self.kind(operands, self._result_types(found, known), found.attrs, found.regions, found.successors)

    def _infer(self, parser: OpParser, found: Found) -> dict[str, Type]:
        """One type for each field: the one written, or the one that follows from another field's."""
        typed: list[Typed] = fields_of(self.kind, "operands") + fields_of(self.kind, "results")
        known = {name: types[0] for name, types in found.types.items() if types}
        for field in fields_of(self.kind, "attrs"):
            if type := getattr(found.attrs.get(field.key), "type", None):
                known[field.name] = type
        count = -1
        while count < len(known) and not all(field.name in known for field in typed):
            count = len(known)
            for field in typed:
                if field.name in known:
                    if field.like and not field.via:
                        known.setdefault(field.like, known[field.name])
                    continue
                if field.via and field.like in known:
                    self._check_source(parser, field.like, known[field.like])
                if type := field.infer(known):
                    known[field.name] = type
        return known

    def _check_source(self, parser: OpParser, name: str, type: Type) -> None:
        """Another type is about to be derived from this one, which makes sense only if it is valid."""
        allowed = getattr(self.kind.fields[name], "type", None)
        if isinstance(allowed, Constraint) and not allowed.accepts(type):
            raise parser.error(f"'{name}' must be {allowed.description}, but got '{type}'", parser.op_offset)

    def _result_types(self, found: Found, known: dict[str, Type]) -> list[Type]:
        if "results" in found.types:
            return found.types["results"]
        types: list[Type] = []
        for field in fields_of(self.kind, "results"):
            types += found.types.get(field.name, ()) if field.variadic else [known[field.name]]
        return types


@per_kind
def format_of(kind: type[Op]) -> Format | None:
    """The format of an op; None if it has hand-written methods, which take precedence, or no custom form at all."""
    for base in kind.__mro__:
        if "parse" in vars(base):
            return None
        if vars(base).get("syntax") is not None:
            return Format(kind)
    return None
