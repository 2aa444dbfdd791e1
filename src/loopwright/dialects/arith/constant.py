"""Constants."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from loopwright.dialects.values import lane_count
from loopwright.ir.attributes import DenseElementsAttr, FloatAttr, IntegerAttr, StringAttr
from loopwright.ir.core import Op
from loopwright.ir.fields import Codec, Property, Result
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import I1, INDEX, NONE, IntegerType, ShapedType, VectorType
from loopwright.syntax.literals import integer_text

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

TYPED = Codec("TypedAttr instance", lambda attribute: hasattr(attribute, "type"), lambda a: a, lambda a: a)


class Constant(Op):
    __slots__ = ()
    name = "arith.constant"
    traits = Traits.CONSTANT
    effects = Effects.NONE
    value = Property(TYPED)
    result = Result()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attrs = parser.attributes()
        offset, value = parser.offset, parser.attribute()
        if not TYPED.accepts(value):
            raise parser.error("invalid kind of attribute specified", offset)
        attrs["value"] = value
        return cls((), (getattr(value, "type", None) or NONE,), attrs)

    def print(self, printer: Printer) -> None:
        printer.write(f"{printer.attributes(self, 'value')} {printer.attribute(self.attrs['value'])}")

    def verify(self) -> None:
        value, type = self.attrs["value"], self.results[0].type
        if getattr(value, "type", None) is not type:
            raise self.error("failed to verify that all of {value, result} have same type")
        if isinstance(type, IntegerType) and type.signedness:
            raise self.error("integer return type must be signless")
        if not isinstance(value, (IntegerAttr, FloatAttr)) and (
            isinstance(value, StringAttr) or not isinstance(type, ShapedType)
        ):
            raise self.error("value must be an integer, float, or elements attribute")
        is_splat = isinstance(value, DenseElementsAttr) and lane_count(value) == 1
        if isinstance(type, VectorType) and any(type.scalable) and not is_splat:
            raise self.error(
                "intializing scalable vectors with elements attribute is not supported unless it's a vector splat"
            )

    def result_names(self) -> tuple[str]:
        value = self.attrs["value"]
        if not isinstance(value, IntegerAttr):
            return ("cst",)
        if value.type is I1:
            return ("true" if value.value else "false",)
        suffix = "" if value.type is INDEX else f"_i{value.type.width}"
        return (f"c{integer_text(value.value)}{suffix}",)
