"""What a numeric literal means in a given type."""

from __future__ import annotations

from loopwright.ir import floats, limits
from loopwright.ir.diagnostics import LimitError
from loopwright.ir.types import FloatType, IndexType, IntegerType
from loopwright.syntax.lexer import Lexer
from loopwright.syntax.literals import parse_natural


def _magnitude(lexer: Lexer, literal: str, offset: int) -> int:
    digits = literal.removeprefix("-")
    if len(digits) > limits.MAX_LITERAL_DIGITS:
        raise LimitError(f"a number has more than {limits.MAX_LITERAL_DIGITS} digits, the limit", lexer.loc(offset))
    return parse_natural(digits)


def integer_range(type: IntegerType | IndexType) -> range:
    """The literals that a type takes. A signless type takes those of both the signed and the unsigned one."""
    signedness = type.signedness if isinstance(type, IntegerType) else "s"
    count = 1 << type.width
    return range(0 if signedness == "u" else -(count // 2), (count + 1) // 2 if signedness == "s" else count)


def integer_value(lexer: Lexer, literal: str, type: IntegerType | IndexType, offset: int) -> int | None:
    """The value of an integer literal, with its sign; None if the type has no such value."""
    magnitude = _magnitude(lexer, literal, offset)
    value = -magnitude if literal[0] == "-" else magnitude
    is_negative_zero = literal[0] == "-" and not value
    return value if value in integer_range(type) and not is_negative_zero else None


def is_unsigned(type: IntegerType | IndexType) -> bool:
    return isinstance(type, IntegerType) and type.signedness == "u"


def float_bits(lexer: Lexer, literal: str, type: FloatType, offset: int) -> int:
    """The encoding for a decimal literal, or for a hexadecimal one, which spells the encoding."""
    if "." in literal:
        return floats.to_bits(float(literal), type)
    if "x" not in literal:
        error = lexer.plain_error("unexpected decimal integer literal for a floating point value", offset)
        raise error.note("add a trailing dot to make the literal a float")
    if literal[0] == "-":
        raise lexer.plain_error("hexadecimal float literal should not have a leading minus", offset)
    bits = _magnitude(lexer, literal, offset)
    if bits >> type.width:
        raise lexer.plain_error("hexadecimal float constant out of range for type", offset)
    return bits
