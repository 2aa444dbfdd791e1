"""What an op's own `parse` class method is written with.

`parse(cls, parser)` starts after the op's name and returns the op, made with `ir.builder.make` or the constructor.
Its location, result names and default properties are filled in afterwards. Tokens, literals and lists are in
`Lexer`; types and attributes in `TypeParser` and `AttributeParser`.
"""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.ir import limits
from loopwright.ir.affine import AffineMap
from loopwright.ir.attributes import Attribute
from loopwright.ir.builder import ensure_terminator
from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.locations import Location, Source
from loopwright.ir.types import DYNAMIC, INDEX, Type
from loopwright.syntax.affine_parser import parse_subscripts
from loopwright.syntax.attribute_parser import AttributeParser
from loopwright.syntax.scopes import Scopes, Use


class Argument:
    """An argument of a region's entry block, named before the region. Set `type` if the text did not give it."""

    __slots__ = ("use", "type", "attrs", "loc")

    def __init__(self, use: Use, type: Type, attrs: dict[str, Attribute], loc: Location) -> None:
        self.use, self.type, self.attrs, self.loc = use, type, attrs, loc


class OpParser(AttributeParser):
    def __init__(self, source: Source, allow_unregistered: bool) -> None:
        super().__init__(source, allow_unregistered)
        self.scopes = Scopes(source)
        self.op_offset = 0  # of the name of the op being read, where errors about the whole op belong

    def operations(self, block: Block) -> None:
        """Read ops into `block` up to the next label or closing brace."""
        raise NotImplementedError

    def operation(self) -> Op:
        """Read one op, with the names of its results. It is in no block yet."""
        raise NotImplementedError

    # Operands

    @property
    def at_operand(self) -> bool:
        return self.token[:1] == "%"

    def operand(self) -> Use:
        """`%name` or `%name#1`. It becomes a value through `resolve`, once its type is known."""
        if self.token[:1] != "%":
            raise self.missing("expected SSA operand")
        offset, name = self.offset, self.advance()
        if self.token[:1] == "#" and self.token != "#-}":
            if not self.token[1:].isdigit() or len(self.token) > 10:
                raise self.plain_error("invalid SSA value result number")
            if number := int(self.advance()[1:]):
                name = f"{name}#{number}"
        return name, offset

    def operands(self, opener: str = "", *, optional: bool = False) -> list[Use]:
        """Any number of operands: bare, or between `opener` and its closer, which may be `optional`."""
        if opener:
            return self.delimited(opener, self.operand, " in operand list", optional=optional)
        return self.comma_separated(self.operand) if self.at_operand else []

    def resolve(self, use: Use, type: Type) -> Value:
        return self.scopes.resolve(use, type)

    def resolve_all(self, uses: Sequence[Use], types: Type | Sequence[Type], offset: int | None = None) -> list[Value]:
        """The values for operands of one type, or of one type each. A mismatch in number is reported at `offset`."""
        if isinstance(types, Type):
            return [self.scopes.resolve(use, types) for use in uses]
        if len(uses) != len(types):
            message = f"number of operands and types do not match: got {len(uses)} operands and {len(types)} types"
            raise self.error(message, self.op_offset if offset is None else offset)
        return [self.scopes.resolve(use, type) for use, type in zip(uses, types)]

    def typed_operands(self) -> list[Value]:
        """`%a, %b : i32, f32`, or nothing."""
        offset, uses = self.offset, self.operands()
        return self.resolve_all(uses, self.colon_types(), offset) if uses else []

    def index_operands(self, opener: str = "", *, optional: bool = False) -> list[Value]:
        """Like `operands`, resolved to `index`."""
        return self.resolve_all(self.operands(opener, optional=optional), INDEX)

    def dims_and_symbols(self) -> tuple[list[Value], int]:
        """`(%i, %j)[%n]`: the operands of a map, and how many of them are dimensions."""
        dims = self.index_operands("(")
        return dims + self.index_operands("[", optional=True), len(dims)

    def subscripts(self, opener: str = "[") -> tuple[AffineMap, list[Value]]:
        """`[%i + 1, symbol(%n)]`: a map and its operands, dimensions first. With no `opener`, one bare expression."""
        map, uses = parse_subscripts(self, self.operand, opener)
        return map, self.resolve_all(uses, INDEX)

    def mixed_indices(self, opener: str = "[") -> tuple[list[int], list[Value]]:
        """`[4, %n]`: the numbers, with DYNAMIC in the place of each value, and the values."""
        numbers, uses = self.mixed_uses(opener)
        return numbers, self.resolve_all(uses, INDEX)

    def mixed_uses(self, opener: str = "[") -> tuple[list[int], list[Use]]:
        """Like `mixed_indices`, with the operands unresolved."""
        uses: list[Use] = []

        def item() -> int:
            if self.at_operand:
                uses.append(self.operand())
                return DYNAMIC
            number = self.optional_integer()
            if number is None:
                raise self.error("expected SSA value or integer", self.op_offset)
            return number

        return self.delimited(opener, item), uses

    # Regions

    def argument(self, type: Type | None = INDEX, *, with_attributes: bool = False) -> Argument:
        """`%name` of the given type; `%name: type` if that is None. A location may follow."""
        if not self.at_operand:
            raise self.missing("expected SSA operand")
        offset = self.offset
        use = self.advance(), offset
        if self.token[:1] == "#":
            raise self.plain_error("result number not allowed in argument list")
        type = type or self.colon_type()
        attrs = self.attributes() if with_attributes else {}
        return Argument(use, type, attrs, self.trailing_location() or self.loc(offset))

    def assignments(self) -> tuple[list[Argument], list[Use]]:
        """`(%argument = %operand, ...)`. The arguments' types are for the caller to set."""

        def assignment() -> tuple[Argument, Use]:
            argument = self.argument()
            self.expect("=")
            return argument, self.operand()

        pairs = self.delimited("(", assignment)
        return [argument for argument, _ in pairs], [use for _, use in pairs]

    def region(self, arguments: Sequence[Argument] = (), terminator: type[Op] | None = None) -> Region:
        """`{ ... }`, whose entry block has `arguments`. A last block with no terminator is given a `terminator`."""
        self.require("{", "expected '{' to begin a region")
        region = Region()
        if arguments or self.token != "}":
            outer = self.op_offset, self.error_prefix
            self._blocks(region, arguments)
            self.op_offset, self.error_prefix = outer
        self.advance()
        if terminator is not None:
            ensure_terminator(region, terminator, self.loc(self.op_offset))
        return region

    def optional_region(self, arguments: Sequence[Argument] = (), terminator: type[Op] | None = None) -> Region:
        """A region; one without blocks if the text has none."""
        return self.region(arguments, terminator) if self.token == "{" else Region()

    def _blocks(self, region: Region, arguments: Sequence[Argument]) -> None:
        if self.scopes.enter() > limits.SHALLOW:
            limits.check_depth(self.scopes.depth, limits.MAX_NESTING, "regions", self.loc())
        if self.token[:1] != "^":
            entry = region.append(Block([a.type for a in arguments], [a.loc for a in arguments]))
            for argument, value in zip(arguments, entry.args):
                self.scopes.define_argument(argument.use, value)
            self.operations(entry)
        elif arguments:
            raise self.plain_error("invalid block name in region with named arguments")
        while self.token != "}":
            self.operations(region.append(self._label()))
        self.scopes.leave()

    def _label(self) -> Block:
        offset = self.offset
        block = self.scopes.define_block(self.advance(), offset)

        def argument() -> None:
            use = self.operand()
            self.require(":", "expected ':' and type for SSA operand")
            type = self.type()
            self.scopes.define(use, block.add_arg(type, self.trailing_location() or self.loc(use[1])))

        self.delimited("(", argument, optional=True)
        self.require(":", "expected ':' after block name")
        return block

    # Successors

    def successor(self) -> Block:
        if self.token[:1] != "^":
            raise self.missing("expected block name")
        offset = self.offset
        return self.scopes.block(self.advance(), offset)

    def successor_with_operands(self) -> tuple[Block, list[Value]]:
        """`^name` or `^name(%a, %b : i32, f32)`"""
        block, values = self.successor(), []
        if self.accept("("):
            values = self.typed_operands()
            self.expect(")")
        return block, values
