"""What an op's own `print` method is written with.

`print(self, printer)` starts right after the op's name, so it writes its own leading space. `write`, `newline` and
`region` add to the output; every other method returns text. Ask for types and attributes in the order in which
they appear, because aliases such as `#map1` are numbered on first use. The text of an op without regions is reused
for others of the same `shape_of`, so it must depend on nothing else.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from loopwright.ir.affine import AffineMap
from loopwright.ir.attributes import Attribute
from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.fields import SEGMENTS, defaults_of, has_segments
from loopwright.ir.traits import Traits
from loopwright.ir.types import DYNAMIC
from loopwright.syntax.affine_printer import expression_text
from loopwright.syntax.alias_table import AliasTable
from loopwright.syntax.attribute_printer import AttributePrinter
from loopwright.syntax.lexer import CLOSERS
from loopwright.syntax.names import Names
from loopwright.syntax.options import PrintOptions


class OpPrinter(AttributePrinter):
    """Also has `type`, `types`, `arrow_types`, `function_type`, `attribute`, `symbol` ... from its base classes."""

    def __init__(self, names: Names, options: PrintOptions, aliases: AliasTable | None) -> None:
        super().__init__(options, aliases)
        self.names = names
        self.pieces: list[str] = []
        self.write = self.pieces.append
        self.indent = ""
        self.dialect = "builtin"  # whose ops are written without their prefix here

    def operations(self, block: Block, end: Op | None) -> None:
        """Write the ops of a block that precede `end`, each on a line of its own."""
        raise NotImplementedError

    def operation_body(self, op: Op) -> None:
        """Write an op without its results' names or a line of its own."""
        raise NotImplementedError

    def newline(self, extra: int = 0) -> None:
        """Start a line, indented as the current op is, and by `extra` spaces more."""
        self.write(f"\n{self.indent}{' ' * extra}")

    # Operands

    def value(self, value: Value) -> str:
        return self.names.values[value]

    def values(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.names.values.__getitem__, values))

    def types_of(self, values: Iterable[Value]) -> str:
        return self.types([value.type for value in values])

    def typed_values(self, values: Sequence[Value]) -> str:
        """`%a, %b : i32, f32`, or nothing."""
        return f"{self.values(values)} : {self.types_of(values)}" if values else ""

    def signature(self, op: Op) -> str:
        """`(operand types) -> result types`"""
        return self.function_type([value.type for value in op.operands], [value.type for value in op.results])

    def dims_and_symbols(self, operands: Sequence[Value], dims: int) -> str:
        """`(%i, %j)[%n]`"""
        symbols = f"[{self.values(operands[dims:])}]" if len(operands) > dims else ""
        return f"({self.values(operands[:dims])}){symbols}"

    def subscripts(self, map: AffineMap, operands: Sequence[Value]) -> str:
        """`%i + 1, symbol(%n)`, without brackets."""
        dims = [self.value(operand) for operand in operands[: map.dims]]
        symbols = [f"symbol({self.value(operand)})" for operand in operands[map.dims :]]
        return ", ".join([expression_text(result, dims.__getitem__, symbols.__getitem__) for result in map.results])

    def mixed_indices(self, numbers: Iterable[int], values: Iterable[Value], opener: str = "[") -> str:
        """`[4, %n]`, taking the next of `values` for each DYNAMIC."""
        remaining = iter(values)
        items = [self.value(next(remaining)) if number == DYNAMIC else str(number) for number in numbers]
        return f"{opener}{', '.join(items)}{CLOSERS[opener]}"

    def assignments(self, arguments: Iterable[Value], operands: Iterable[Value]) -> str:
        """`(%argument = %operand, ...)`"""
        return f"({', '.join(f'{self.value(a)} = {self.value(b)}' for a, b in zip(arguments, operands))})"

    # Attributes

    def attributes(self, op: Op, *elided: str, keyword: bool = False) -> str:
        """` {name = value}` or ` attributes {name = value}`, with its leading space; nothing if there are none.

        Leaves out the keys in `elided`, the operands' group sizes and the properties that have their default.
        """
        defaults = defaults_of(type(op))
        if has_segments(type(op)):
            elided = (*elided, SEGMENTS)
        shown = {key: value for key, value in op.attrs.items() if key not in elided and defaults.get(key) is not value}
        if not shown:
            return ""
        return f"{' attributes' if keyword else ''} {self.dictionary(sorted(shown.items()))}"

    # Regions and successors

    def argument(self, value: Value, attrs: Iterable[tuple[str, Attribute]] = (), *, typed: bool = True) -> str:
        """An entry block's argument that is shown before its region: `%arg0: i32 {attrs}`."""
        text = f"{self.value(value)}: {self.type(value.type)}" if typed else self.value(value)
        if entries := list(attrs):
            text += f" {self.dictionary(entries)}"
        return text + self.trailing_location(value.loc, use_alias=False)

    def successor(self, block: Block, operands: Sequence[Value] = ()) -> str:
        """`^bb1` or `^bb1(%a : i32)`"""
        name = self.names.blocks.get(block, "^INVALIDBLOCK")
        return f"{name}({self.typed_values(operands)})" if operands else name

    def region(
        self, region: Region, *, arguments: bool = True, terminators: bool = True, empty_block: bool = False
    ) -> None:
        """Write `{ ... }`, without a leading space.

        The flags say whether to show the entry block's arguments, its terminator, and its label if it has no ops.
        """
        if self.options.skip_regions:
            self.write("{...}")
            return
        self.write("{\n")
        outer_dialect, self.dialect = self.dialect, region.parent.default_dialect if region.parent else ""
        for position, block in enumerate(region.blocks):
            if position or (arguments and block.args) or (empty_block and block.first is None):
                self._label(block, is_entry=not position)
            is_elided = not terminators and not position and block.last and block.last.traits & Traits.TERMINATOR
            outer, self.indent = self.indent, self.indent + "  "
            self.operations(block, block.last if is_elided else None)
            self.indent = outer
        self.dialect = outer_dialect
        self.write(self.indent + "}")

    def _label(self, block: Block, is_entry: bool) -> None:
        arguments = f"({', '.join(map(self.argument, block.args))})" if block.args else ""
        self.write(f"{self.indent}{self.successor(block)}{arguments}:{self._predecessors(block, is_entry)}\n")

    def _predecessors(self, block: Block, is_entry: bool) -> str:
        sources = [self.successor(op.block) for op, count in block.branches.items() if op.parent for _ in range(count)]
        if not sources:
            return "" if is_entry else "  // no predecessors"
        if len(sources) == 1:
            return f"  // pred: {sources[0]}"
        return f"  // {len(sources)} preds: {', '.join(sorted(sources, key=lambda name: (len(name), name)))}"
