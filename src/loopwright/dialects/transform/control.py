"""Sequences of transform ops, and the ops that call, repeat and choose them."""

from __future__ import annotations

import collections.abc
from typing import TYPE_CHECKING, Self

from loopwright.dialects.func import FunctionLike
from loopwright.dialects.transform.base import ANYTHING, FUNCTIONAL, OPS, TransformOp
from loopwright.ir import codecs
from loopwright.ir.attributes import UNIT, ArrayAttr, Attribute, IntegerAttr, SymbolRefAttr
from loopwright.ir.builder import make
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.diagnostics import VerifyError
from loopwright.ir.fields import (
    Bodies,
    Body,
    Codec,
    Operand,
    Operands,
    OptionalOperand,
    OptionalProperty,
    Property,
    Result,
    Results,
)
from loopwright.ir.traits import Traits
from loopwright.ir.types import I32, FunctionType

if TYPE_CHECKING:
    from loopwright.ir.symbols import SymbolTables
    from loopwright.syntax.op_parser import OpParser
    from loopwright.syntax.op_printer import OpPrinter

_MODES: dict[Attribute, str] = {IntegerAttr(1, I32): "propagate", IntegerAttr(2, I32): "suppress"}
_FAILURE_MODE: Codec[str] = Codec(
    "Silenceable error propagation policy",
    _MODES.__contains__,
    _MODES.__getitem__,
    {mode: attribute for attribute, mode in _MODES.items()}.__getitem__,
)
_SYMBOLS: Codec[list[SymbolRefAttr]] = Codec(
    "symbol ref array attribute",
    lambda a: isinstance(a, ArrayAttr) and all(isinstance(item, SymbolRefAttr) for item in a.items),
    lambda a: list(a.items),
    ArrayAttr,
)
_MATCH_FLAGS = ("restrict_root", "flatten_results")
CONSUMED, READONLY = "transform.consumed", "transform.readonly"


def _parse_failure_mode(parser: OpParser) -> str:
    parser.expect("failures")
    parser.expect("(")
    if (mode := parser.optional_keyword(*_MODES.values())) is None:
        raise parser.error("expected 'propagate' or 'suppress'")
    parser.expect(")")
    return mode


def _consumers(handle: Value) -> list[Op]:
    return [user for user in handle.users if isinstance(user, TransformOp) and handle in user.consumed()]


def _consumed_in_body(op: Op) -> list[Value]:
    return [outer for outer, inner in zip(op.operands, op.regions[0].entry.args) if _consumers(inner)]


def _verify_yield(op: Op, block: Block) -> None:
    if [value.type for value in block.terminator.operands] != [result.type for result in op.results]:
        message = "expects the types of the terminator operands to match the types of the result"
        raise op.error(message).note("terminator", block.terminator.loc)


class Yield(TransformOp):
    __slots__ = ()
    name = "transform.yield"
    traits = Traits.TERMINATOR
    values = Operands(ANYTHING)

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        offset, uses, attrs = parser.offset, parser.operands(), parser.attributes()
        return cls(parser.resolve_all(uses, parser.colon_types() if uses else [], offset), (), attrs)

    def print(self, printer: OpPrinter) -> None:
        types = f" : {printer.types_of(self.operands)}" if self.operands else ""
        printer.write(f" {printer.values(self.operands)}{printer.attributes(self)}{types}")


class NamedSequence(FunctionLike):
    """A schedule that can be called. Each argument is marked as consumed or as read only."""

    __slots__ = ()
    name = "transform.named_sequence"
    traits = Traits.ISOLATED | Traits.SYMBOL

    def verify(self) -> None:
        if not self.is_declaration:  # unlike a function, a public sequence may be defined elsewhere
            super().verify()

    def is_consumed(self, position: int) -> bool:
        return self.argument_attribute(position, CONSUMED) is not None

    def verify_regions(self) -> None:
        table = next((op for op in self.ancestors() if op.traits & Traits.SYMBOL_TABLE), None)
        if table is not None and "transform.with_named_sequence" not in table.attrs:
            message = "expects the parent symbol table to have the 'transform.with_named_sequence' attribute"
            raise VerifyError(message, self.loc).note("symbol table operation", table.loc)
        if self.is_declaration:
            return
        end = self.body.entry.terminator
        if not isinstance(end, Yield):
            raise VerifyError("expected 'transform.yield' as terminator", self.loc).note("terminator", end.loc)
        if tuple(value.type for value in end.operands) != self.function_type.results:
            raise VerifyError("expected terminator to have the types of the parent op's results", end.loc)
        for argument in self.body.entry.args:
            self._verify_argument(argument)

    def _verify_argument(self, argument: Value) -> None:
        position = argument.index
        if self.is_consumed(position) and self.argument_attribute(position, READONLY) is not None:
            raise VerifyError(f"argument #{position} cannot be both readonly and consumed", self.loc)
        if not self.is_consumed(position) and _consumers(argument):
            raise VerifyError(f"argument #{position} is consumed in the body but is not marked as such", self.loc)


class Sequence(TransformOp):
    """Runs its body on `root`, or on the whole payload if there is none."""

    __slots__ = ()
    name = "transform.sequence"
    traits = Traits.SINGLE_BLOCK
    implicit_terminator = Yield.name
    default_dialect = "transform"
    root, extra_bindings, values = OptionalOperand(OPS), Operands(ANYTHING), Results(OPS)
    failure_propagation_mode = Property(_FAILURE_MODE)
    body = Body()

    def consumed(self) -> collections.abc.Sequence[Value]:
        return _consumed_in_body(self)

    def verify_regions(self) -> None:
        if not self.body.blocks or not self.body.entry.args:
            raise self.error("expects the entry block to have at least one argument")
        arguments = self.body.entry.args
        if self.operands and [value.type for value in self.operands] != [value.type for value in arguments]:
            raise self.error("expects the type of the block argument to match the type of the operand")
        _verify_yield(self, self.body.entry)

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        offset, uses, handles = parser.offset, parser.operands(), []
        if uses:
            parser.expect(":")
            types = parser.delimited("(", parser.type) if parser.token == "(" else parser.types()
            handles = parser.resolve_all(uses, types, offset)
        fields: dict[str, object] = {"root": handles[:1], "extra_bindings": handles[1:]}
        fields["values"] = parser.types() if parser.accept("->") else []
        fields["failure_propagation_mode"] = _parse_failure_mode(parser)
        attrs = parser.attributes(keyword=True)
        sequence = make(cls, {**fields, "body": parser.region((), Yield)})
        sequence.attrs.update(attrs)
        return sequence

    def print(self, printer: OpPrinter) -> None:
        types = printer.types_of(self.operands)
        handles = f"{printer.values(self.operands)} : {f'({types})' if self.extra_bindings else types}"
        results = f" -> {printer.types_of(self.results)}" if self.results else ""
        attributes = printer.attributes(self, "failure_propagation_mode", keyword=True)
        printer.write(f" {handles if types else ''}{results} failures({self.failure_propagation_mode}){attributes} ")
        printer.region(self.body, terminators=bool(self.results))


class _Calling(TransformOp):
    __slots__ = ()
    callee = Property(codecs.SYMBOL, "target")

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        called = symbols.lookup(self, self.callee)
        if not isinstance(called, NamedSequence):
            raise self.error("does not reference a named transform sequence")
        signature = called.function_type
        for what, given, wanted in (
            ("operands", self.operands, signature.inputs),
            ("results", self.results, signature.results),
        ):
            if len(given) != len(wanted):
                raise VerifyError(f"incorrect number of {what} for callee", self.loc)


class Include(_Calling):
    """Calls a named sequence, which consumes the handles that it says it does."""

    __slots__ = ()
    name = "transform.include"
    arguments, values = Operands(ANYTHING), Results(ANYTHING)
    failure_propagation_mode = Property(_FAILURE_MODE)

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        callee, mode, uses = parser.symbol_name(), _parse_failure_mode(parser), parser.operands("(")
        attrs, signature = parser.attributes(), parser.colon_type(FunctionType)
        include = cls(parser.resolve_all(uses, signature.inputs), signature.results, attrs)
        include.callee, include.failure_propagation_mode = callee, mode
        return include

    def print(self, printer: OpPrinter) -> None:
        attributes = printer.attributes(self, "target", "failure_propagation_mode")
        printer.write(f" {printer.symbol(self.callee)} failures({self.failure_propagation_mode})")
        printer.write(f" ({printer.values(self.operands)}){attributes} : {printer.signature(self)}")


class CollectMatching(_Calling):
    """Calls a named sequence on each op in `root`, and gathers what the calls that succeed yield."""

    __slots__ = ()
    name = "transform.collect_matching"
    syntax = "{callee} in {root} " + FUNCTIONAL
    root, values = Operand(OPS), Results(ANYTHING)
    callee = Property(codecs.SYMBOL, "matcher")


class ForeachMatch(TransformOp):
    """For each op in `root`, calls the action of the first matcher that succeeds, with what that yields."""

    __slots__ = ()
    name = "transform.foreach_match"
    root, forwarded_inputs = Operand(OPS), Operands(ANYTHING)
    updated, forwarded_outputs = Result(OPS), Results(ANYTHING)
    restrict_root, flatten_results = OptionalProperty(codecs.FLAG), OptionalProperty(codecs.FLAG)
    matchers, actions = Property(_SYMBOLS), Property(_SYMBOLS)

    def consumed(self) -> collections.abc.Sequence[Value]:
        return [self.root]

    def result_names(self) -> list[str]:
        return ["updated_root", *["yielded"] * len(self.forwarded_outputs)]

    def verify(self) -> None:
        if len(self.matchers) != len(self.actions):
            raise self.error("expected the same number of matchers and actions")
        if not self.matchers:
            raise self.error("expected at least one match/action pair")

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        for names in zip(self.matchers, self.actions):
            matcher, action = (self._signature(symbols, *pair) for pair in zip(("matcher", "action"), names))
            for what, given, wanted in (
                ("operands and matcher arguments", self.operands, matcher.inputs),
                ("matcher results and action arguments", matcher.results, action.inputs),
                ("action results and forwarded outputs", action.results, self.forwarded_outputs),
            ):
                if len(given) != len(wanted):
                    raise VerifyError(f"mismatching number of {what} ({len(given)} and {len(wanted)})", self.loc)

    def _signature(self, symbols: SymbolTables, role: str, name: SymbolRefAttr) -> FunctionType:
        sequence = symbols.lookup(self, name)
        if not isinstance(sequence, NamedSequence):
            raise VerifyError(f"unresolved {role} symbol {name}", self.loc)
        return sequence.function_type

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        def pair() -> tuple[SymbolRefAttr, SymbolRefAttr]:
            matcher = SymbolRefAttr(parser.symbol_name())
            parser.expect("->")
            return matcher, SymbolRefAttr(parser.symbol_name())

        attrs: dict[str, Attribute] = {}
        while flag := parser.optional_keyword(*_MATCH_FLAGS):
            attrs[flag] = UNIT
        parser.expect("in")
        uses = parser.operands()
        attrs["matchers"], attrs["actions"] = map(ArrayAttr, zip(*parser.comma_separated(pair)))
        attrs |= parser.attributes()
        signature = parser.colon_type(FunctionType)
        return cls(parser.resolve_all(uses, signature.inputs), signature.results, attrs)

    def print(self, printer: OpPrinter) -> None:
        flags = "".join(f" {flag}" for flag in _MATCH_FLAGS if flag in self.attrs)
        printer.write(f"{flags} in {printer.values(self.operands)} ")
        for position, (matcher, action) in enumerate(zip(self.matchers, self.actions), 1):
            printer.newline(4)
            printer.write(f"{matcher} -> {action}{', ' if position < len(self.actions) else ''}")
        printer.write(f"{printer.attributes(self, 'matchers', 'actions', *_MATCH_FLAGS)} : {printer.signature(self)}")


class Foreach(TransformOp):
    """Runs its body once for each item of its handles, and joins what it yields."""

    __slots__ = ()
    name = "transform.foreach"
    syntax = "{targets} (?with_zip_shortest{with_zip_shortest}?) : {targets.type} (?-> {values.type}?) {body} {attrs}"
    traits = Traits.SINGLE_BLOCK
    implicit_terminator = Yield.name
    targets, values = Operands(ANYTHING), Results(ANYTHING)
    with_zip_shortest = OptionalProperty(codecs.FLAG)
    body = Body()

    def consumed(self) -> collections.abc.Sequence[Value]:
        return _consumed_in_body(self)

    def verify_regions(self) -> None:
        if not self.body.blocks or len(self.body.entry.args) != len(self.operands):
            raise self.error("expects the same number of targets as the body has block arguments")
        if len(self.body.entry.terminator.operands) != len(self.results):
            raise self.error("expects the same number of results as the yield terminator has operands")


class Alternatives(TransformOp):
    """Tries its regions in turn on copies of `scope`, and keeps the copies of the first that succeeds."""

    __slots__ = ()
    name = "transform.alternatives"
    syntax = "(?{scope} : {scope.type}?) (?-> {values.type}?) {attributes} {alternatives}"
    traits = Traits.SINGLE_BLOCK | Traits.ISOLATED
    implicit_terminator = Yield.name
    consumes = True
    scope, values = OptionalOperand(OPS), Results(OPS)
    alternatives = Bodies()

    def verify_regions(self) -> None:
        for region in self.regions:
            if not region.blocks or len(region.entry.args) != 1:
                raise self.error("expects the entry block to have one argument")
            _verify_yield(self, region.entry)
