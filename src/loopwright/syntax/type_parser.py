"""Types."""

from __future__ import annotations

import re
from typing import TypeVar, cast, overload

from loopwright.ir import limits, registry
from loopwright.ir.affine import AffineMap
from loopwright.ir.attributes import Attribute, DialectAttr, DictionaryAttr, IntegerAttr, StridedLayout, StringAttr
from loopwright.ir.floats import FLOAT_TYPES
from loopwright.ir.locations import Source
from loopwright.ir.types import (
    DYNAMIC,
    INDEX,
    NONE,
    ComplexType,
    FloatType,
    FunctionType,
    IndexType,
    IntegerType,
    MemRefType,
    OpaqueType,
    TensorType,
    TupleType,
    Type,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
)
from loopwright.syntax.dialect_parser import DialectParser
from loopwright.syntax.lexer import SPACE

TypeT = TypeVar("TypeT", bound=Type)
AnyType = type[Type] | tuple[type[Type], ...]

_NUMBERS = (IntegerType, IndexType, FloatType)
_COMPOUND = frozenset(("memref", "vector", "tensor", "complex", "tuple"))
_KIND_NAMES: dict[AnyType, str] = {
    MemRefType: "memref",
    UnrankedMemRefType: "unranked_memref",
    VectorType: "vector",
    TensorType: "tensor",
    FunctionType: "function",
    ComplexType: "complex",
    IntegerType: "integer",
    TupleType: "tuple",
}
_LONGEST_REMEMBERED = 200
_TIMES = re.compile(f"{SPACE}x")


def _is_foreign(element: Type) -> bool:
    """Whether a type is another dialect's, which may allow it as an element."""
    return isinstance(element, OpaqueType) and re.split("[.<]", element.text)[0] in registry.FOREIGN_DIALECTS


def is_integer_type(token: str) -> bool:
    return token.lstrip("su")[:1] == "i" and re.fullmatch(r"[su]?i\d+", token) is not None


class TypeParser(DialectParser):
    def __init__(self, source: Source, allow_unregistered: bool) -> None:
        super().__init__(source, allow_unregistered)
        self._types: dict[str, Type] = {"index": INDEX, "none": NONE, **FLOAT_TYPES}  # by spelling

    def attribute(self, type: Type | None = None) -> Attribute:
        raise NotImplementedError

    def dialect_type(self) -> Type:
        raise NotImplementedError

    @property
    def at_type(self) -> bool:
        token = self.token
        return token in self._types or token in _COMPOUND or token[:1] in ("(", "!") or is_integer_type(token)

    def type_of(self, kind: type[TypeT]) -> TypeT:
        """A type that must be of this class."""
        offset, found = self.offset, self.type()
        if not isinstance(found, kind):
            detail = f": expected builtin.{_KIND_NAMES[kind]}, but found '{found}'" if kind in _KIND_NAMES else ""
            raise self.error(f"invalid kind of type specified{detail}", offset)
        return found

    @overload
    def colon_type(self) -> Type: ...

    @overload
    def colon_type(self, kind: type[TypeT]) -> TypeT: ...

    def colon_type(self, kind: type[Type] = Type) -> Type:
        self.expect(":")
        return self.type_of(kind)

    def types(self) -> list[Type]:
        """One or more, separated by commas."""
        return self.comma_separated(self.type)

    def colon_types(self) -> list[Type]:
        self.expect(":")
        return self.types()

    def arrow_types(self) -> list[Type]:
        """`-> type`, `-> (types)` or nothing."""
        return self._result_types() if self.accept("->") else []

    def _result_types(self) -> list[Type]:
        return self.delimited("(", self.type) if self.token == "(" else [self.type()]

    def type(self) -> Type:
        token = self.token
        if token in self._types:
            self.advance()
            return self._types[token]
        if token in _COMPOUND:
            return self._remembered_compound()
        if token == "(":
            return self.nested(self._function)
        if token[:1] == "!":
            return cast(Type, self.alias()) if self.at_alias else self.nested(self.dialect_type)
        if not is_integer_type(token):
            raise self.missing("expected non-function type")
        signedness, _, digits = token.partition("i")
        if len(digits) > 10 or int(digits) >= 2**32:
            raise self.plain_error("invalid integer width")
        if int(digits) > limits.MAX_INTEGER_WIDTH:
            raise self.plain_error(f"integer bitwidth is limited to {limits.MAX_INTEGER_WIDTH} bits")
        return self._types.setdefault(self.advance(), IntegerType(int(digits), signedness))

    def _remembered_compound(self) -> Type:
        """A file spells the same few types again and again; those that end at their first `>` are read once."""
        start = self.offset
        end = self.text.find(">", start, start + _LONGEST_REMEMBERED) + 1
        spelling = self.text[start:end]
        if spelling in self._types:
            self.seek(end)
            return self._types[spelling]
        found = self.nested(self._compound)
        if self.offset == end - 1 and "!" not in spelling:
            self._types[spelling] = found
        self.advance()
        return found

    def _compound(self) -> Type:
        """All of `name<...>` but the step over its `>`."""
        start, name = self.offset, self.advance()
        self.expect("<", f" in {name} type")
        if name == "memref":
            found = self._memref(start)
        elif name == "vector":
            found = self._vector(start)
        elif name == "tensor":
            found = self._tensor()
        elif name == "complex":
            found = self._complex()
        else:
            found = TupleType(() if self.token == ">" else self.types())
        if self.token != ">":
            raise self.missing(f"expected '>' in {name} type")
        return found

    def _function(self) -> Type:
        inputs = self.delimited("(", self.type)
        self.expect("->", " in function type")
        return FunctionType(inputs, self._result_types())

    def _complex(self) -> Type:
        offset, element = self.offset, self.type()
        if not isinstance(element, (IntegerType, FloatType)):
            raise self.plain_error("invalid element type for complex", offset)
        return ComplexType(element)

    # Shapes

    def _size(self) -> int:
        """The current token as a size, without stepping over it. In a shape, `0xf32` is no hexadecimal literal."""
        if self.token.startswith("0x"):
            self.end = self.offset + 1
            return 0
        if len(self.token) > 19 or int(self.token) >= 2**63:
            raise self.plain_error("invalid dimension")
        return int(self.token)

    def _end_dimension(self) -> None:
        """Step over the current token and the `x` after it, without reading all of `x4x4xf32` as one word."""
        times = _TIMES.match(self.text, self.end)
        if times is None:
            self.advance()
            raise self.missing("expected 'x' in dimension list")
        self.seek(times.end())

    def _shape(self) -> list[int] | None:
        """`4x?x`; None for `*x`."""
        if self.token == "*":
            self._end_dimension()
            return None
        shape = []
        while self.at_integer or self.token == "?":
            shape.append(DYNAMIC if self.token == "?" else self._size())
            self._end_dimension()
        return shape

    def _vector(self, start: int) -> Type:
        shape, scalable = [], []
        while self.at_integer or self.token == "[":
            scalable.append(self.accept("["))
            if not self.at_integer:
                raise self.plain_error("invalid dimension")
            shape.append(self._size())
            if scalable[-1]:
                self.advance()
                if self.token != "]":
                    raise self.missing("missing ']' closing scalable dimension")
            self._end_dimension()
        element = self.type()
        if not isinstance(element, _NUMBERS) and not _is_foreign(element):
            raise self.plain_error("failed to verify 'elementType': VectorElementTypeInterface instance", start)
        if 0 in shape:
            sizes = ", ".join(map(str, shape))
            raise self.plain_error(f"vector types must have positive constant sizes but got {sizes}", start)
        return VectorType(shape, element, scalable)

    def _tensor(self) -> Type:
        shape = self._shape()
        offset, element = self.offset, self.type()
        encoding = self.attribute() if self.accept(",") else None
        if not isinstance(element, (*_NUMBERS, ComplexType, VectorType, OpaqueType)):
            raise self.plain_error("invalid tensor element type", offset)
        if shape is not None:
            return TensorType(shape, element, encoding)
        if encoding is not None:
            raise self.plain_error("cannot apply encoding to unranked tensor", offset)
        return UnrankedTensorType(element)

    def _memref(self, start: int) -> Type:
        shape = self._shape()
        offset, element = self.offset, self.type()
        holdable = (*_NUMBERS, ComplexType, VectorType, MemRefType, UnrankedMemRefType)
        if not isinstance(element, holdable) and not _is_foreign(element):
            raise self.plain_error("invalid memref element type", offset)
        layout, space = self._layout_and_space(is_ranked=shape is not None)
        if space is not None and not isinstance(space, (IntegerAttr, StringAttr, DictionaryAttr, DialectAttr)):
            raise self.plain_error("unsupported memory space Attribute", start)
        if isinstance(space, IntegerAttr) and space.value == 0:
            space = None
        if shape is None:
            return UnrankedMemRefType(element, space)
        return MemRefType(shape, element, self._checked_layout(layout, len(shape), start), space)

    def _layout_and_space(self, is_ranked: bool) -> tuple[Attribute | None, Attribute | None]:
        layout = space = None
        if self.token not in (",", ">"):
            raise self.missing("expected ',' or '>' in memref type")
        while self.accept(","):
            if self.token == ">" and layout is space is None:
                raise self.missing("expected list element")
            attribute = self.attribute()
            if not isinstance(attribute, (AffineMap, StridedLayout)):
                if space is not None:
                    raise self.plain_error("multiple memory spaces specified in memref type")
                space = attribute
            elif not is_ranked:
                raise self.plain_error("cannot have affine map for unranked memref type")
            elif space is not None:
                raise self.plain_error("expected memory space to be last in memref type")
            else:
                layout = attribute
        if self.token != ">":
            raise self.missing("expected ',' or '>'")
        return layout, space

    def _checked_layout(self, layout: Attribute | None, rank: int, start: int) -> Attribute | None:
        if isinstance(layout, StridedLayout) and len(layout.strides) != rank:
            raise self.plain_error("expected the number of strides to match the rank", start)
        if not isinstance(layout, AffineMap):
            return layout
        if layout.dims != rank:
            message = f"memref layout mismatch between rank and affine map: {rank} != {layout.dims}"
            raise self.plain_error(message, start)
        return None if layout.results == AffineMap.identity(rank).results else layout
