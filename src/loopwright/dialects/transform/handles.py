"""Ops that find, regroup, test and show the payload without rewriting it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Self

from loopwright.dialects.transform.base import (
    ANYTHING,
    FUNCTIONAL,
    HANDLE,
    NAMES,
    OPS,
    PARAMETERS,
    POSITIVE,
    VALUES,
    TransformOp,
)
from loopwright.ir import codecs
from loopwright.ir.attributes import TRUE, DictionaryAttr, IntegerAttr
from loopwright.ir.builder import make
from loopwright.ir.core import OpT
from loopwright.ir.fields import Operand, Operands, OptionalOperand, OptionalProperty, Property, Result, Results
from loopwright.ir.types import I32, FunctionType

if TYPE_CHECKING:
    from loopwright.syntax.op_parser import OpParser
    from loopwright.syntax.op_printer import OpPrinter
    from loopwright.syntax.scopes import Use


class Match(TransformOp):
    """The ops in the target that pass every given test, innermost first."""

    __slots__ = ()
    name = "transform.structured.match"
    target, result = Operand(OPS), Result(OPS)
    ops = OptionalProperty(NAMES)
    interface = OptionalProperty(codecs.Enum(["LinalgOp", "TilingInterface", "LoopLikeInterface"], I32))
    op_attrs = OptionalProperty(codecs.raw(DictionaryAttr, "dictionary of named attribute values"))
    filter_result_type = OptionalProperty(codecs.TYPE)
    filter_operand_types = OptionalProperty(codecs.ARRAY)

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        fields: dict[str, object] = {}
        if parser.accept("ops"):
            parser.expect("{")
            fields["ops"] = parser.attribute()
            parser.expect("}")
        if parser.accept("interface"):
            parser.expect("{")
            fields["interface"] = parser.optional_keyword("LinalgOp", "TilingInterface", "LoopLikeInterface")
            parser.expect("}")
        if parser.accept("attributes"):
            fields["op_attrs"] = parser.attribute()
        for key in "filter_result_type", "filter_operand_types":
            if parser.accept(key):
                parser.expect("=")
                fields[key] = parser.attribute()
        parser.expect("in")
        return _finish(cls, parser, fields)

    def print(self, printer: OpPrinter) -> None:
        shown = {key: printer.attribute(self.attrs[key]) for key in self.fields if key in self.attrs}
        shown |= {"interface": self.interface} if self.interface else {}
        forms = {"ops": " ops{{{}}}", "interface": " interface{{{}}}", "op_attrs": " attributes {}"}
        printer.write("".join(forms.get(key, f" {key} = {{}}").format(text) for key, text in shown.items()))
        attributes = printer.attributes(self, *shown)
        printer.write(f" in {printer.value(self.target)}{attributes} : {printer.signature(self)}")


class _GetValues(TransformOp):
    """Takes `[0, -1]`, `[all]` or `[except(0)]`."""

    __slots__ = ()
    target, result = Operand(OPS), Result(VALUES)
    raw_position_list = Property(codecs.INT64S)
    is_inverted, is_all = OptionalProperty(codecs.FLAG), OptionalProperty(codecs.FLAG)

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        target = parser.operand()
        parser.expect("[")
        is_all, is_inverted = parser.accept("all"), parser.accept("except")
        if is_inverted:
            positions = parser.delimited("(", parser.integer)
        else:
            positions = [] if is_all else parser.comma_separated(parser.integer)
        parser.expect("]")
        fields = {"raw_position_list": positions, "is_all": is_all, "is_inverted": is_inverted}
        return _finish(cls, parser, fields, target)

    def print(self, printer: OpPrinter) -> None:
        listed = ", ".join(map(str, self.raw_position_list))
        positions = "all" if self.is_all else f"except({listed})" if self.is_inverted else listed
        attributes = printer.attributes(self, "raw_position_list", "is_all", "is_inverted")
        printer.write(f" {printer.value(self.target)}[{positions}]{attributes} : {printer.signature(self)}")


def _finish(kind: type[OpT], parser: OpParser, fields: Mapping[str, object], target: Use | None = None) -> OpT:
    """Read the target, unless that is given, and `{attrs} : (handle) -> handle`."""
    use, attrs = target or parser.operand(), parser.attributes()
    signature = parser.colon_type(FunctionType)
    if len(signature.results) != 1:
        raise parser.error("expected one result type", parser.op_offset)
    op = make(kind, {**fields, "target": parser.resolve_all([use], signature.inputs), "result": signature.results[0]})
    op.attrs.update(attrs)
    return op


class GetOperand(_GetValues):
    __slots__ = ()
    name = "transform.get_operand"


class GetResult(_GetValues):
    __slots__ = ()
    name = "transform.get_result"


class GetParent(TransformOp):
    """The nearest, or nth, ancestor of each target that meets the requirements."""

    __slots__ = ()
    name = "transform.get_parent_op"
    syntax = "{target} " + FUNCTIONAL
    target, result = Operand(OPS), Result(OPS)
    isolated_from_above = OptionalProperty(codecs.FLAG)
    allow_empty_results = OptionalProperty(codecs.FLAG)
    deduplicate = OptionalProperty(codecs.FLAG)
    op_name = OptionalProperty(codecs.STRING)
    nth_parent = Property(POSITIVE, default=IntegerAttr(1))


class GetDefining(TransformOp):
    __slots__ = ()
    name = "transform.get_defining_op"
    syntax = "{target} " + FUNCTIONAL
    target, result = Operand(VALUES), Result(OPS)


class GetProducerOfOperand(TransformOp):
    __slots__ = ()
    name = "transform.get_producer_of_operand"
    syntax = "{target}[{operand_number}] " + FUNCTIONAL
    target, result = Operand(OPS), Result(OPS)
    operand_number = Property(codecs.INT64)


class GetConsumersOfResult(TransformOp):
    __slots__ = ()
    name = "transform.get_consumers_of_result"
    syntax = "{target}[{result_number}] " + FUNCTIONAL
    target, result = Operand(OPS), Result(OPS)
    result_number = Property(codecs.INT64)


class GetType(TransformOp):
    """The type of each value or, with `elemental`, of its elements."""

    __slots__ = ()
    name = "transform.get_type"
    syntax = "(?elemental{elemental}?) {value} " + FUNCTIONAL
    value, type_param = Operand(VALUES), Result(PARAMETERS)
    elemental = OptionalProperty(codecs.FLAG)


class Replicate(TransformOp):
    """The items of each handle, repeated once for each op of `pattern`."""

    __slots__ = ()
    name = "transform.replicate"
    pattern, handles, replicated = Operand(OPS), Operands(ANYTHING), Results(ANYTHING)

    def verify(self) -> None:
        if [value.type for value in self.handles] != [value.type for value in self.results]:
            raise self.error("failed to verify that all of {handles, replicated} have same type")

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        parser.expect("num")
        uses, attrs = [*parser.operands("("), *parser.operands()], parser.attributes()
        types = parser.colon_types()
        return cls(parser.resolve_all(uses, types), types[1:], attrs)

    def print(self, printer: OpPrinter) -> None:
        printer.write(f" num({printer.value(self.pattern)}) {printer.values(self.handles)}")
        printer.write(f"{printer.attributes(self)} : {printer.types_of(self.operands)}")


class Cast(TransformOp):
    """The same ops under another handle type, which they must fit."""

    __slots__ = ()
    name = "transform.cast"
    syntax = "{input} {attrs} : {input.type} to {output.type}"
    input, output = Operand(OPS), Result(OPS)


class Select(TransformOp):
    """The targets that have the given name."""

    __slots__ = ()
    name = "transform.select"
    syntax = "{op_name} in {target} " + FUNCTIONAL
    target, result = Operand(OPS), Result(OPS)
    op_name = Property(codecs.STRING)


class SplitHandle(TransformOp):
    """One handle for each item of a handle."""

    __slots__ = ()
    name = "transform.split_handle"
    syntax = "{handle} " + FUNCTIONAL
    handle, parts = Operand(ANYTHING), Results(ANYTHING)
    pass_through_empty_handle = Property(codecs.BOOL, default=TRUE)
    fail_on_payload_too_small = Property(codecs.BOOL, default=TRUE)
    overflow_result = OptionalProperty(codecs.INT64)

    def verify(self) -> None:
        if self.overflow_result is not None and not 0 <= self.overflow_result < len(self.results):
            raise self.error("overflow_result is not a valid result index")
        kind = next(kind for kind in (OPS, VALUES, PARAMETERS) if kind.accepts(self.handle.type))
        if not all(kind.accepts(result.type) for result in self.results):
            raise self.error("expects result types to implement the same transform interface as the operand type")


class MergeHandles(TransformOp):
    __slots__ = ()
    name = "transform.merge_handles"
    syntax = "(?deduplicate{deduplicate}?) {handles} {attrs} : {result.type}"
    handles, result = Operands(ANYTHING, like="result"), Result(ANYTHING)
    deduplicate = OptionalProperty(codecs.FLAG)


class NumAssociations(TransformOp):
    """How many items a handle has, as a parameter."""

    __slots__ = ()
    name = "transform.num_associations"
    syntax = "{handle} " + FUNCTIONAL
    handle, num = Operand(ANYTHING), Result(PARAMETERS)


class ParamConstant(TransformOp):
    __slots__ = ()
    name = "transform.param.constant"
    syntax = "{value} {attrs} -> {param.type}"
    value = Property(codecs.ANY)
    param = Result(PARAMETERS)


class MatchOperationName(TransformOp):
    """Fails, silenceably, unless the one op of the handle has one of the names."""

    __slots__ = ()
    name = "transform.match.operation_name"
    syntax = "{operand_handle} {op_names} {attrs} : {operand_handle.type}"
    operand_handle = Operand(OPS)
    op_names = Property(NAMES)


class MatchOperationEmpty(TransformOp):
    __slots__ = ()
    name = "transform.match.operation_empty"
    syntax = "{operand_handle} {attrs} : {operand_handle.type}"
    operand_handle = Operand(OPS)


class MatchParamCmpI(TransformOp):
    __slots__ = ()
    name = "transform.match.param.cmpi"
    syntax = "{predicate} {param}, {reference} {attrs} : {param.type}"
    param, reference = Operand(PARAMETERS), Operand(PARAMETERS, like="param")
    predicate = Property(codecs.Enum(["eq", "ne", "lt", "le", "gt", "ge"], I32))


class Annotate(TransformOp):
    """Sets an attribute of each target to a parameter, or to `unit`."""

    __slots__ = ()
    name = "transform.annotate"
    syntax = "{target} {key} {attrs} (?= {param}?) : {operands.type}"
    target, param = Operand(OPS), OptionalOperand(PARAMETERS)
    key = Property(codecs.STRING, "name")


class Print(TransformOp):
    __slots__ = ()
    name = "transform.print"
    syntax = "{target} {attrs} (?: {target.type}?)"
    target = OptionalOperand(OPS)
    title = OptionalProperty(codecs.STRING, "name")
    assume_verified = OptionalProperty(codecs.FLAG)
    use_local_scope = OptionalProperty(codecs.FLAG)
    skip_regions = OptionalProperty(codecs.FLAG)


class Verify(TransformOp):
    __slots__ = ()
    name = "transform.verify"
    syntax = "{target} {attrs} : {target.type}"
    target = Operand(OPS)


class EmitRemarkAt(TransformOp):
    __slots__ = ()
    name = "transform.debug.emit_remark_at"
    syntax = "{at}, {message} {attrs} : {at.type}"
    at = Operand(HANDLE)
    message = Property(codecs.STRING)


class EmitParamAsRemark(TransformOp):
    __slots__ = ()
    name = "transform.debug.emit_param_as_remark"
    syntax = "{param}(?, {message}?) (?at {anchor}?) {attrs} : {operands.type}"
    param, anchor = Operand(PARAMETERS), OptionalOperand(OPS)
    message = OptionalProperty(codecs.STRING)
