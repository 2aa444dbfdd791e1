"""Calls, and functions as values."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from loopwright.dialects.func.functions import DICTIONARIES, Func
from loopwright.ir import codecs
from loopwright.ir.constraints import instance_of
from loopwright.ir.core import Op
from loopwright.ir.fields import Operand, Operands, OptionalProperty, Property, Result, Results
from loopwright.ir.symbols import SymbolTables
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import FunctionType, Type

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer


def _listed(types: Iterable[Type]) -> str:
    return ", ".join(f"'{type}'" for type in types)


class Call(Op):
    __slots__ = ()
    name = "func.call"
    syntax = "{callee}({arguments}) {attrs} : {signature}"
    callee = Property(codecs.SYMBOL)
    arg_attrs = OptionalProperty(DICTIONARIES)
    res_attrs = OptionalProperty(DICTIONARIES)
    no_inline = OptionalProperty(codecs.FLAG)
    arguments = Operands()
    outputs = Results()

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        function = symbols.lookup(self, self.callee)
        if not isinstance(function, Func):
            raise self.error(f"'{self.callee}' does not reference a valid function")
        inputs, results = function.function_type.inputs, function.function_type.results
        if len(inputs) != len(self.operands):
            raise self.error("incorrect number of operands for callee")
        for position, (operand, expected) in enumerate(zip(self.operands, inputs)):
            if operand.type is not expected:
                raise self.error(
                    f"operand type mismatch: expected operand type '{expected}', but provided '{operand.type}' "
                    f"for operand number {position}"
                )
        if len(results) != len(self.results):
            raise self.error("incorrect number of results for callee")
        for result, expected in zip(self.results, results):
            if result.type is not expected:
                error = self.error(f"result type mismatch at index {result.index}")
                error.note(f"      op result types: {_listed(result.type for result in self.results)}")
                raise error.note(f"function result types: {_listed(results)}")


class CallIndirect(Op):
    __slots__ = ()
    name = "func.call_indirect"
    arg_attrs = OptionalProperty(DICTIONARIES)
    res_attrs = OptionalProperty(DICTIONARIES)
    callee = Operand(instance_of("function type", FunctionType))
    callee_operands = Operands()
    outputs = Results()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        callee, uses, attrs = parser.operand(), parser.operands("("), parser.attributes()
        type = parser.colon_type(FunctionType)
        return cls([parser.resolve(callee, type), *parser.resolve_all(uses, type.inputs)], type.results, attrs)

    def print(self, printer: Printer) -> None:
        call = f"{printer.value(self.callee)}({printer.values(self.callee_operands)})"
        printer.write(f" {call}{printer.attributes(self)} : {printer.type(self.callee.type)}")

    def verify(self) -> None:
        type = self.callee.type
        assert isinstance(type, FunctionType)
        if type.inputs != tuple(operand.type for operand in self.callee_operands):
            raise self.error("failed to verify that callee input types match argument types")
        if type.results != tuple(result.type for result in self.results):
            raise self.error("failed to verify that callee result types match result types")


class Constant(Op):
    """A function as a value."""

    __slots__ = ()
    name = "func.constant"
    syntax = "{attrs} {value} : {result.type}"
    traits = Traits.CONSTANT
    effects = Effects.NONE
    value = Property(codecs.SYMBOL)
    result = Result()

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        function = symbols.lookup(self, self.value)
        if not isinstance(function, Func):
            raise self.error(f"reference to undefined function '{self.value}'")
        if function.function_type is not self.result.type:
            raise self.error("reference to function with mismatched type")

    def result_names(self) -> tuple[str]:
        return ("f",)
