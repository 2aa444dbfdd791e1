"""`#complex.number<:f32 1.0, 0.0>`"""

from __future__ import annotations

from typing import TYPE_CHECKING

from loopwright.ir.attributes import FloatAttr
from loopwright.ir.floats import FLOAT_TYPES
from loopwright.ir.types import ComplexType, FloatType, Type
from loopwright.syntax.dialect_syntax import declare_attribute
from loopwright.syntax.literals import float_text

if TYPE_CHECKING:
    from loopwright.syntax.attribute_parser import AttributeParser


def _read_part(parser: AttributeParser, type: FloatType) -> str:
    offset, part = parser.offset, parser.attribute(type)
    if not isinstance(part, FloatAttr):
        raise parser.plain_error("expected floating point literal", offset)
    return float_text(part.bits, type)


def _read_number(parser: AttributeParser) -> str:
    parser.expect(":")
    offset, type = parser.offset, parser.type()
    if not isinstance(type, FloatType):
        raise parser.plain_error("element type of the complex attribute must be float like type.", offset)
    real = _read_part(parser, type)
    parser.expect(",")
    return f":{type} {real}, {_read_part(parser, type)}"


def _type_of_number(body: str) -> Type:
    return ComplexType(FLOAT_TYPES[body.split()[0].removeprefix(":")])


declare_attribute("complex.number", _read_number, _type_of_number)
