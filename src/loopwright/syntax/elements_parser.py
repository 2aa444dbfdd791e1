"""The attributes that hold many numbers: `dense`, `sparse`, `dense_resource` and `array`."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from loopwright.ir.attributes import (
    Attribute,
    DenseArrayAttr,
    DenseElementsAttr,
    DenseResourceAttr,
    DenseStringsAttr,
    SparseElementsAttr,
    element_size,
)
from loopwright.ir.diagnostics import ParseError
from loopwright.ir.types import (
    I1,
    I64,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    ShapedType,
    TensorType,
    Type,
    UnrankedMemRefType,
    UnrankedTensorType,
    signed,
    unsigned,
)
from loopwright.syntax import numbers, packing
from loopwright.syntax.lexer import DIGITS
from loopwright.syntax.literals import parse_hex, unquote

if TYPE_CHECKING:
    from loopwright.syntax.attribute_parser import AttributeParser

_NUMBER = r"-?+\d++(?:\.\d*+(?:[eE][-+]?+\d++)?+)?+"
_PLAIN_ROW = rf"\[({_NUMBER}(?:, {_NUMBER})*+)\]"
_PART_OF_ROW = r"[^, ].{0,32768}[^,]*"
_BATCH = 4096
_NUMBERS = IntegerType, IndexType, FloatType
_LONG_STRING = 4096


class _Literal:
    """The text of a tensor's elements, which can be given a meaning only by the type that follows it."""

    def __init__(self, parser: AttributeParser) -> None:
        self.parser, self.start = parser, parser.offset
        self.runs: list[str] = []  # each is one element, or the text of a whole row of plain numbers
        self.shape: list[int] = []
        self.string: str | None = None  # a lone string: bytes in hexadecimal, unless the elements are strings
        if parser.token[:1] == '"':
            self.string = parser.advance()
        elif parser.token == "[":
            self.shape = self._list()
        elif parser.token != ">":
            self._element()

    def _list(self) -> list[int]:
        parser = self.parser
        if row := re.compile(_PLAIN_ROW, re.ASCII).match(parser.text, parser.offset):
            self.runs.append(row[1])
            parser.seek(row.end())
            return [self.runs[-1].count(",") + 1]
        shapes: list[list[int]] = []

        def item() -> None:
            shapes.append(parser.nested(self._list) if parser.token == "[" else self._element())
            if shapes[-1] != shapes[0]:
                raise parser.plain_error("tensor literal is invalid; ranks are not consistent between elements")

        parser.delimited("[", item)
        return [len(shapes), *(shapes[0] if shapes else ())]

    def _element(self) -> list[int]:
        parser = self.parser
        if parser.accept("("):
            parser.nested(self._element)
            parser.require(",", "expected ',' between complex elements")
            parser.nested(self._element)
            parser.require(")", "expected ')' after complex elements")
        elif parser.accept("-"):
            if parser.token[:1] not in DIGITS:
                raise parser.plain_error("expected integer or floating point literal")
            self.runs.append("-" + parser.advance())
        elif parser.token[:1] in DIGITS or parser.token[:1] == '"' or parser.token in ("true", "false"):
            self.runs.append(parser.advance())
        else:
            raise parser.plain_error("expected element literal of primitive type")
        return []

    def attribute(self, type: ShapedType, offset: int) -> DenseElementsAttr | DenseStringsAttr:
        """The elements as those of `type`. Errors about the whole are reported at `offset`."""
        element = type.element
        scalar = element.element if isinstance(element, ComplexType) else element
        if not isinstance(scalar, _NUMBERS):
            self.runs += [self.string] if self.string else []
            self._check_shape(type, offset)
            if other := next((run.partition(",")[0] for run in self.runs if run[0] != '"'), None):
                raise self._error(f"expected string token, got {other}", other)
            return DenseStringsAttr(map(unquote, self.runs), type)
        if self.string is not None:
            return self._from_hex(self.string, type, offset)
        self._check_shape(type, offset)
        whole, expected = (type, 2 * type.size) if self.shape else (element, 2)
        if isinstance(element, ComplexType) and type.size and (count := sum(map(len, self._batches()))) != expected:
            message = f"parsed {count} elements, but type ('{whole}') expected {expected} elements"
            raise self.parser.plain_error(message, offset)
        data = b"".join(
            self._floats(batch, scalar) if isinstance(scalar, FloatType) else self._integers(batch, scalar)
            for batch in self._batches()
        )
        if len(data) not in (element_size(element), element_size(element) * type.size):
            raise self.parser.plain_error(f"the elements of the literal are not those of '{type}'", offset)
        return DenseElementsAttr(data, type)

    def _batches(self) -> Iterator[list[str]]:
        """The elements, of which a complex number is two, a few thousand at a time: all at once take much memory."""
        batch: list[str] = []
        for run in self.runs:
            for part in [run] if run[0] == '"' else re.findall(_PART_OF_ROW, run):
                batch += [part] if part[0] == '"' else part.split(", ")
                if len(batch) >= _BATCH:
                    yield batch
                    batch = []
        if batch:
            yield batch

    def _check_shape(self, type: ShapedType, offset: int) -> None:
        if self.shape and tuple(self.shape) != type.shape:
            message = f"inferred shape of elements literal ({self.shape}) does not match type ({list(type.shape)})"
            raise self.parser.plain_error(message, offset)
        if not self.runs and type.size:
            raise self.parser.plain_error(f"parsed zero elements, but type ('{type}') expected at least 1", offset)

    def _from_hex(self, string: str, type: ShapedType, offset: int) -> DenseElementsAttr:
        data = parse_hex(string, 1, len(string) - 1)
        if data is None:
            raise self.parser.plain_error("expected string containing hex digits starting with `0x`", self.start)
        data = packing.from_raw(data, type)
        if data is None:
            raise self.parser.plain_error(f"elements hex data size is invalid for provided type: '{type}'", offset)
        return DenseElementsAttr(data, type)

    def _offset(self, element: str) -> int:
        return max(self.parser.text.find(element, self.start), self.start)

    def _error(self, message: str, element: str) -> ParseError:
        return self.parser.plain_error(message, self._offset(element))

    def _floats(self, elements: list[str], type: FloatType) -> bytes:
        if type.name in packing.FLOAT_CODES and "".join(elements).count(".") == len(elements):
            try:
                return struct.pack(f"<{len(elements)}{packing.FLOAT_CODES[type.name]}", *map(float, elements))
            except (ValueError, OverflowError):
                pass  # an infinity, or an error that the general way will describe
        bits = {element: self._float(element, type) for element in dict.fromkeys(elements)}
        return packing.pack([bits[element] for element in elements], element_size(type))

    def _float(self, element: str, type: FloatType) -> int:
        if element[0] in 'tf"':
            raise self._error("expected floating point literal", element)
        try:
            return numbers.float_bits(self.parser, element, type, self.start)
        except ParseError as error:
            error.diagnostic.loc = self.parser.loc(self._offset(element))
            for note in error.diagnostic.notes:
                note.loc = error.diagnostic.loc
            raise

    def _integers(self, elements: list[str], type: IntegerType | IndexType) -> bytes:
        values = self._plain_integers(elements, type) or [self._integer(element, type) for element in elements]
        mask = (1 << type.width) - 1
        return packing.pack([value & mask for value in values], element_size(type))

    def _plain_integers(self, elements: list[str], type: IntegerType | IndexType) -> list[int]:
        """All the elements at once, if they are valid decimal numbers; otherwise none."""
        try:
            values = list(map(int, elements))
        except ValueError:
            return []
        allowed = numbers.integer_range(type)
        return values if values and min(values) in allowed and max(values) in allowed else []

    def _integer(self, element: str, type: IntegerType | IndexType) -> int:
        if element[0] == '"':
            raise self._error("expected integer elements, but parsed a string", element)
        if element[0] == "-" and numbers.is_unsigned(type):
            raise self._error("expected unsigned integer elements, but parsed negative value", element)
        if "." in element:
            raise self._error("expected integer elements, but parsed floating-point", element)
        if element in ("true", "false"):
            if type.width != 1:
                raise self._error("expected i1 type for 'true' or 'false' values", element)
            return element == "true"
        value = numbers.integer_value(self.parser, element, type, self.start)
        if value is None:
            raise self._error("integer constant out of range for type", element)
        return value


def _literal_type(parser: AttributeParser, type: Type | None, offset: int) -> ShapedType:
    if type is None:
        parser.expect(":")
        type = parser.type()
    if not isinstance(type, (ShapedType, UnrankedTensorType, UnrankedMemRefType)):
        raise parser.plain_error("elements literal must be a shaped type", offset)
    if not isinstance(type, ShapedType) or not type.is_static:
        raise parser.plain_error("elements literal type must have static shape", offset)
    return type


def _long_hex(parser: AttributeParser, type: Type | None, offset: int) -> DenseElementsAttr | None:
    """Reads a long and valid `<"0x...">` in place, since making a token of it would take most of the time."""
    text, opening = parser.text, parser.offset
    end = text.find('"', opening + 2) if text.startswith('<"0x', opening) else -1
    if end - opening < _LONG_STRING or (raw := parse_hex(text, opening + 2, end)) is None:
        return None
    parser.seek(end + 1)
    parser.expect(">")
    shaped = _literal_type(parser, type, offset)
    if isinstance(shaped.element, _NUMBERS) and (data := packing.from_raw(raw, shaped)) is not None:
        return DenseElementsAttr(data, shaped)
    parser.seek(opening)
    return None


def parse_dense(parser: AttributeParser, type: Type | None) -> Attribute:
    offset = parser.offset
    parser.advance()
    if (elements := _long_hex(parser, type, offset)) is not None:
        return elements
    parser.expect("<", " after 'dense'")
    literal = _Literal(parser)
    parser.expect(">")
    return literal.attribute(_literal_type(parser, type, offset), offset)


def parse_sparse(parser: AttributeParser, type: Type | None) -> Attribute:
    offset = parser.offset
    parser.advance()
    parser.require("<", "Expected '<' after 'sparse'")
    is_empty = parser.token == ">"
    index_literal = _Literal(parser)
    if not is_empty:
        parser.expect(",")
    value_literal = _Literal(parser)
    parser.expect(">")
    whole = _literal_type(parser, type, offset)
    index_shape = index_literal.shape or [int(not is_empty), whole.rank]
    indices = index_literal.attribute(TensorType(index_shape, I64), offset)
    values = value_literal.attribute(TensorType(value_literal.shape or index_shape[:1], whole.element), offset)
    assert isinstance(indices, DenseElementsAttr)
    if problem := _sparse_problem(indices, values.type.shape, whole):
        raise parser.plain_error(problem, offset)
    return SparseElementsAttr(indices, values, whole)


def _sparse_problem(indices: DenseElementsAttr, value_shape: Sequence[int], whole: ShapedType) -> str | None:
    if len(value_shape) != 1:
        return "expected 1-d tensor for sparse element values"
    count, *rest = indices.type.shape
    if count != value_shape[0] or (rest or [1]) != [whole.rank]:
        return (
            f"expected shape ({list(whole.shape)}); inferred shape of indices literal ({list(indices.type.shape)}); "
            f"inferred shape of values literal ({list(value_shape)})"
        )
    flat = list(packing.unpack(indices.data, 8)) * (indices.type.size if indices.is_splat else 1)
    for position in range(count):
        index = flat[position * whole.rank : (position + 1) * whole.rank]
        if any(subscript >= size for subscript, size in zip(index, whole.shape)):
            return (
                f"sparse index #{position} is not contained within the value shape, "
                f"with index={index}, and type='{whole}'"
            )
    return None


def parse_dense_resource(parser: AttributeParser, type: Type | None) -> Attribute:
    parser.advance()
    parser.expect("<", " after 'dense_resource'")
    resource = parser.resource()
    parser.expect(">")
    offset = parser.offset
    if type is None:
        parser.expect(":")
        offset, type = parser.offset, parser.type()
    if not isinstance(type, ShapedType):
        raise parser.plain_error("`dense_resource` expected a shaped type", offset)
    return DenseResourceAttr(resource, type)


def parse_array(parser: AttributeParser, _: Type | None) -> Attribute:
    parser.advance()
    parser.expect("<", " after 'array'")
    offset = parser.offset
    try:
        element = parser.type()
    except ParseError as error:
        raise error.also(parser.plain_error("expected an integer or floating point type", offset)) from None
    if not isinstance(element, (IntegerType, FloatType)):
        raise parser.plain_error(f"expected integer or float type, got: '{element}'", offset)
    if element is not I1 and element.width % 8:
        raise parser.plain_error("element type bitwidth must be a multiple of 8", offset)
    values = []
    if not parser.accept(">"):
        parser.require(":", "expected ':' after dense array type")
        values = parser.comma_separated(lambda: _array_element(parser, element))
        parser.expect(">", " to close an array attribute")
    return DenseArrayAttr(values, element)


def _array_element(parser: AttributeParser, type: IntegerType | FloatType) -> int:
    sign, offset = "-" * parser.accept("-"), parser.offset
    if isinstance(type, FloatType):
        if parser.token[:1] not in DIGITS:
            raise parser.plain_error("expected floating point literal")
        return numbers.float_bits(parser, sign + parser.advance(), type, offset)
    if parser.token in ("true", "false"):
        if type is not I1:
            raise parser.plain_error("expected i1 type for 'true' or 'false' values")
        return int(parser.advance() == "true")
    if not parser.at_integer:
        raise parser.plain_error("expected integer literal")
    if type is I1:
        raise parser.plain_error("expected 'true' or 'false' values for i1 type")
    value = numbers.integer_value(parser, sign + parser.advance(), type, offset)
    if value is None:
        raise parser.plain_error("integer constant out of range", offset)
    return (unsigned if numbers.is_unsigned(type) else signed)(value, type.width)
