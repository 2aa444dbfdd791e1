"""Function definitions and declarations, and returning from them."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Self

from loopwright.ir import codecs
from loopwright.ir.attributes import ArrayAttr, Attribute, DictionaryAttr, StringAttr, TypeAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Op, Region
from loopwright.ir.fields import Body, Codec, Operands, OptionalProperty, Property
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import FunctionType, Type

if TYPE_CHECKING:
    from loopwright.syntax.op_parser import Argument
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

_FUNCTION_TYPE: Codec[FunctionType] = Codec(
    "type attribute of function type",
    lambda a: isinstance(a, TypeAttr) and isinstance(a.value, FunctionType),
    attrgetter("value"),
    TypeAttr,
)
DICTIONARIES: Codec[Sequence[DictionaryAttr]] = Codec(
    "Array of dictionary attributes",
    lambda a: isinstance(a, ArrayAttr) and all(isinstance(item, DictionaryAttr) for item in a.items),
    attrgetter("items"),
    lambda dictionaries: ArrayAttr(dictionaries) if any(item.entries for item in dictionaries) else None,
)
_INFERRED = ("sym_visibility", "sym_name", "function_type")
_Annotated = tuple[Type, dict[str, Attribute]]


class FunctionLike(Op):
    """What `func.func` shares with other ops that have a name, a signature and perhaps a body."""

    __slots__ = ()
    sym_name = Property(codecs.STRING)
    function_type = Property(_FUNCTION_TYPE)
    sym_visibility = OptionalProperty(codecs.STRING)
    arg_attrs = OptionalProperty(DICTIONARIES)
    res_attrs = OptionalProperty(DICTIONARIES)
    body = Body()

    @property
    def is_public(self) -> bool:
        return self.sym_visibility in (None, "public")

    @property
    def is_declaration(self) -> bool:
        return not self.body.blocks

    def argument_attribute(self, position: int, name: str) -> Attribute | None:
        return self.arg_attrs[position].get(name) if self.arg_attrs else None

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        visibility, name = parser.optional_keyword("public", "private", "nested"), parser.symbol_name()
        arguments, inputs = _parse_inputs(parser)
        results = _parse_results(parser)
        offset, attrs = parser.offset, parser.attributes(keyword=True)
        if key := next((key for key in _INFERRED if key in attrs), None):
            message = "is an inferred attribute and should not be specified in the explicit attribute dictionary"
            raise parser.error(f"'{key}' {message}", offset)
        attrs["sym_name"] = StringAttr(name)
        attrs["function_type"] = TypeAttr(FunctionType((type for type, _ in inputs), (type for type, _ in results)))
        if visibility:
            attrs["sym_visibility"] = StringAttr(visibility)
        for key, annotated in (("arg_attrs", inputs), ("res_attrs", results)):
            if any(entries for _, entries in annotated):
                attrs[key] = ArrayAttr(DictionaryAttr(entries) for _, entries in annotated)
        offset, has_body = parser.offset, parser.token == "{"
        body = parser.optional_region(arguments)
        if has_body and not body.blocks:
            raise parser.error("expected non-empty function body", offset)
        return cls(attrs=attrs, regions=[body])

    def print(self, printer: Printer) -> None:
        type, visibility = self.function_type, f" {self.sym_visibility}" if self.sym_visibility else ""
        if self.is_declaration:
            inputs = _annotated(printer, type.inputs, self.arg_attrs)
        else:
            entries = [dictionary.entries for dictionary in self.arg_attrs or ()] or [()] * len(type.inputs)
            inputs = ", ".join(map(printer.argument, self.body.entry.args, entries))
        if any(dictionary.entries for dictionary in self.res_attrs or ()):
            results = f" -> ({_annotated(printer, type.results, self.res_attrs)})"
        else:
            results = printer.arrow_types(type.results)
        attributes = printer.attributes(self, *_INFERRED, "arg_attrs", "res_attrs", keyword=True)
        printer.write(f"{visibility} {printer.symbol(self.sym_name)}({inputs}){results}{attributes}")
        if not self.is_declaration:
            printer.write(" ")
            printer.region(self.body, arguments=False)

    def verify(self) -> None:
        type = self.function_type
        self._verify_dictionaries("argument", self.arg_attrs, len(type.inputs))
        self._verify_dictionaries("result", self.res_attrs, len(type.results))
        if self.is_declaration:
            if self.is_public:
                raise self.error("symbol declaration cannot have public visibility")
            return
        arguments = self.body.entry.args
        if len(arguments) != len(type.inputs):
            raise self.error(f"entry block must have {len(type.inputs)} arguments to match function signature")
        for position, (argument, expected) in enumerate(zip(arguments, type.inputs)):
            if argument.type is not expected:
                raise self.error(
                    f"type of entry block argument #{position}('{argument.type}') must match the type of the "
                    f"corresponding argument in function signature('{expected}')"
                )

    def _verify_dictionaries(self, what: str, dictionaries: Sequence[DictionaryAttr] | None, count: int) -> None:
        if dictionaries is not None and len(dictionaries) != count:
            raise self.error(
                f"expects {what} attribute array to have the same number of elements as the number of function "
                f"{what}s, got {len(dictionaries)}, but expected {count}"
            )
        if any("." not in key for dictionary in dictionaries or () for key, _ in dictionary.entries):
            raise self.error(f"{what}s may only have dialect attributes")


def _parse_inputs(parser: Parser) -> tuple[list[Argument], list[_Annotated]]:
    """The named arguments, if they have names, and the type and attributes of each."""
    arguments: list[Argument] = []
    inputs: list[_Annotated] = []

    def item() -> None:
        if inputs and parser.at_operand != bool(arguments):
            raise parser.error("expected SSA identifier" if arguments else "expected type instead of SSA identifier")
        if parser.at_operand:
            arguments.append(parser.argument(None, with_attributes=True))
            inputs.append((arguments[-1].type, arguments[-1].attrs))
        else:
            inputs.append((parser.type(), parser.attributes()))
            parser.trailing_location()

    parser.delimited("(", item)
    return arguments, inputs


def _parse_results(parser: Parser) -> list[_Annotated]:
    if not parser.accept("->"):
        return []
    if parser.token != "(":
        return [(parser.type(), {})]
    return parser.delimited("(", lambda: (parser.type(), parser.attributes()))


def _annotated(printer: Printer, types: Sequence[Type], dictionaries: Sequence[DictionaryAttr] | None) -> str:
    if not dictionaries:
        return printer.types(types)
    return ", ".join(
        printer.type(type) + (f" {printer.dictionary(dictionary.entries)}" if dictionary.entries else "")
        for type, dictionary in zip(types, dictionaries)
    )


class Func(FunctionLike):
    __slots__ = ()
    name = "func.func"
    traits = Traits.ISOLATED | Traits.SYMBOL | Traits.AFFINE_SCOPE | Traits.ALLOCATION_SCOPE
    default_dialect = "func"
    no_inline = OptionalProperty(codecs.FLAG)

    @classmethod
    def build(cls, build: Builder, name: str, type: FunctionType, *, private: bool = False) -> Self:
        """Insert a function whose entry block has its arguments and no ops yet."""
        body = Region([Block(type.inputs, [build.loc] * len(type.inputs))])
        return build.op(
            cls, sym_name=name, function_type=type, sym_visibility="private" if private else None, body=body
        )


class Return(Op):
    __slots__ = ()
    name = "func.return"
    syntax = "{attrs} (?{values} : {values.type}?)"
    traits = Traits.TERMINATOR
    effects = Effects.NONE
    parents = ("func.func",)
    values = Operands()

    def verify(self) -> None:
        function = self.parent_op
        assert isinstance(function, Func)
        results, name = function.function_type.results, function.sym_name
        if len(self.operands) != len(results):
            raise self.error(
                f"has {len(self.operands)} operands, but enclosing function (@{name}) returns {len(results)}"
            )
        for position, (operand, expected) in enumerate(zip(self.operands, results)):
            if operand.type is not expected:
                raise self.plain_error(
                    f"type of return operand {position} ('{operand.type}') doesn't match function result type "
                    f"('{expected}') in function @{name}"
                )
