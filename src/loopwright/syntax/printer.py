"""Writing MLIR text. The methods for an op's own syntax are documented in `op_printer`."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from loopwright.ir.affine import AffineExpr
from loopwright.ir.attributes import Attribute
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.fields import SEGMENTS, fields_of, has_segments, shape_of
from loopwright.ir.traits import Traits
from loopwright.ir.types import Type
from loopwright.ir.unregistered import PROPERTIES
from loopwright.syntax.affine_printer import expression_text
from loopwright.syntax.alias_table import AliasTable
from loopwright.syntax.attribute_printer import AttributePrinter
from loopwright.syntax.formats import format_of
from loopwright.syntax.metadata import ExternalResources, metadata_text
from loopwright.syntax.names import Names
from loopwright.syntax.op_printer import OpPrinter
from loopwright.syntax.options import PrintOptions

_DEFAULTS = PrintOptions()
_IN_DIAGNOSTICS = PrintOptions(generic=True, local_scope=True, elide_elements_larger=16)
_HOLE = "\ud800"  # no decoded text has it


def to_text(
    item: Op | Type | Attribute | AffineExpr,
    options: PrintOptions | None = None,
    external_resources: ExternalResources | None = None,
) -> str:
    """The text that mlir-opt prints for an item. An op must be valid, unless it is printed in generic form.

    An op without a parent is printed as a file: with aliases, resources and a final newline.
    """
    options = options or _DEFAULTS
    if isinstance(item, AffineExpr):
        return expression_text(item)
    if isinstance(item, Type):
        return AttributePrinter(options).type(item)
    if isinstance(item, Attribute):
        return AttributePrinter(options).attribute(item)
    if item.parent is None and not options.local_scope:
        return _file_text(item, options, external_resources or {})
    outward = (item, *item.ancestors())
    scope = next((op for op in outward if op.traits & Traits.ISOLATED), outward[-1])
    return Printer(Names(scope, options), options, None).text_of(item)


def describe(op: Op) -> str:
    text = to_text(op, _IN_DIAGNOSTICS)
    return f"\n{text}" if "\n" in text else text


def _file_text(root: Op, options: PrintOptions, external: ExternalResources) -> str:
    names, aliases = Names(root, options), AliasTable()
    printer = Printer(names, options, aliases)
    body = printer.text_of(root)
    if aliases.settle() or printer.distinct_numbers:  # what the definitions hold is numbered first
        printer, body = Printer(names, options, aliases), ""

    def definitions(early: bool) -> list[str]:
        listed = [(name, item) for item, name in aliases.names.items() if (item in aliases.early) == early]
        return [f"{name} = {printer.definition(item)}\n" for name, item in listed]

    pieces = [*definitions(early=True), body or printer.text_of(root), "\n", *definitions(early=False)]
    return "".join([*pieces, metadata_text(printer.resources, external, options.elide_resource_strings_larger)])


class Printer(OpPrinter):
    def __init__(self, names: Names, options: PrintOptions, aliases: AliasTable | None) -> None:
        super().__init__(names, options, aliases)
        self._templates: dict[str, dict[Hashable, str]] = {}  # by default dialect, then by shape
        self._is_plain = not options.debuginfo and not options.value_users

    def text_of(self, op: Op) -> str:
        self._operation(op)
        text = "".join(self.pieces)
        self.pieces.clear()
        return text

    def operations(self, block: Block, end: Op | None) -> None:
        write, indent, names = self.write, self.indent, self.names.values
        name_of, templates = names.__getitem__, self._templates.setdefault(self.dialect, {})
        if self.options.value_users:
            for argument in block.args:
                users = f"used by {self._users(argument)}" if argument.users else "unused"
                write(f"{indent}// {names[argument]} is {users}\n")
        op = block.first
        while op is not None and op is not end:
            results = op.results
            is_simple = self._is_plain and not op.regions and not op.successors and len(results) < 2
            shape = shape_of(op) if is_simple else None
            if is_simple and (text := templates.get(shape)) is not None:
                if not text:
                    text = templates[shape] = self._template(op)
                if op.operands:
                    text = text.format(*map(name_of, op.operands))
                write(f"{indent}{names[results[0]]} = {text}\n" if results else f"{indent}{text}\n")
            else:
                templates[shape] = ""  # a template pays only for a shape that comes again
                write(indent)
                self._operation(op)
                write("\n")
            op = op.next

    def _template(self, op: Op) -> str:
        """The text of the op as a format string of its operands' names; as it is, if there are no operands."""
        operands = [Value(operand.type, operand.owner, operand.index) for operand in op.operands]
        twin = op.copy_shell(())
        twin.operands, twin.parent = operands, op.parent
        self.names.values.update({operand: f"{_HOLE}{position}{_HOLE}" for position, operand in enumerate(operands)})
        start = len(self.pieces)
        self.operation_body(twin)
        text = "".join(self.pieces[start:])
        del self.pieces[start:]
        if not operands:
            return text
        pieces = text.replace("{", "{{").replace("}", "}}").split(_HOLE)
        pieces[1::2] = [f"{{{position}}}" for position in pieces[1::2]]
        return "".join(pieces)

    def _operation(self, op: Op) -> None:
        self.note_location(op.loc, can_wait=True)
        if op.results:
            self.write(f"{self.names.groups.get(op) or self.value(op.results[0])} = ")
        self.operation_body(op)
        self.write(self.trailing_location(op.loc))
        if self.options.value_users:
            self.write(self._users_comment(op))

    def operation_body(self, op: Op) -> None:
        kind: Any = type(op)
        format = format_of(kind)
        if self.options.generic or not (format or hasattr(kind, "print")):
            self._generic(op)
            return
        dialect, _, short = op.name.partition(".")
        self.write(short if dialect == self.dialect and "." not in short else op.name)
        if format:
            format.print(op, self)
        else:
            kind.print(op, self)

    def _generic(self, op: Op) -> None:
        self.write(f"{self.string(op.name)}({self.values(op.operands)})")
        if op.successors:
            self.write(f"[{', '.join(map(self.successor, op.successors))}]")
        # Aliases are numbered as in MLIR: those in the regions, then those in the types, then the attributes'.
        place_of_properties = len(self.pieces)
        self.write("")
        for position, region in enumerate(op.regions):
            self.write(", " if position else " (")
            self.region(region, empty_block=True)
        signature, entries = self.signature(op), sorted(op.attrs.items())
        for _, value in entries:
            self.attribute(value)
        keys = {field.key for field in fields_of(type(op), "attrs")} | ({SEGMENTS} if has_segments(type(op)) else set())
        if PROPERTIES in op.attrs:
            self.pieces[place_of_properties] = f" <{self.attribute(op.attrs[PROPERTIES])}>"
        elif properties := [entry for entry in entries if entry[0] in keys]:
            self.pieces[place_of_properties] = f" <{self.dictionary(properties)}>"
        others = [entry for entry in entries if entry[0] not in keys and entry[0] != PROPERTIES]
        self.write(f"{')' if op.regions else ''}{f' {self.dictionary(others)}' if others else ''} : {signature}")

    def _users(self, value: Value) -> str:
        users = (self.values(user.results) or self.names.ids.get(user, "") for user in reversed(value.users))
        return ", ".join(users) or "unused"

    def _users_comment(self, op: Op) -> str:
        if not op.results:
            return f" // id: {self.names.ids[op]}" if op.operands else ""
        users = {user for result in op.results for user in result.users}
        if not users:
            return " // unused"
        if len(op.results) > 1:
            return f" // users: {', '.join(f'({self._users(result)})' for result in op.results)}"
        is_single = len(users) == 1 and sum(len(user.results) for user in users) <= 1
        return f" // user{'' if is_single else 's'}: {self._users(op.results[0])}"
