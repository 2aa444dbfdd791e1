"""Ops that move vectors to and from memory, or show them."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.dialects.memref.casts import Cast, bypass_casts
from loopwright.dialects.memref.common import ALIGNMENT, STATIC, ranked, require
from loopwright.dialects.vector.common import ANY_VECTOR, MASK, VECTOR, Maskable, PureOp, vector_type
from loopwright.ir.attributes import DialectAttr
from loopwright.ir.codecs import BOOL, STRING, Keywords
from loopwright.ir.constraints import MEMREF
from loopwright.ir.core import Op, Value
from loopwright.ir.fields import Constraint, Operand, Operands, OptionalOperand, OptionalProperty, Property, Result
from loopwright.ir.interfaces import Access, View
from loopwright.ir.layouts import has_identity_layout, has_unit_stride, is_contiguous
from loopwright.ir.traits import Effects
from loopwright.ir.types import I1, INDEX, FloatType, IndexType, IntegerType, MemRefType, Type, VectorType
from loopwright.syntax.dialect_syntax import declare_attribute, one_of

_OFFSETS = Constraint(
    "vector of integer or index values",
    lambda type: VECTOR.accepts(type) and isinstance(type.scalar, (IntegerType, IndexType)),
)
_PRINTABLE = Constraint(
    "vector, integer, index or floating-point",
    lambda type: isinstance(type, (VectorType, IntegerType, IndexType, FloatType)),
)
_PUNCTUATION = Keywords("vector.punctuation", "Punctuation for separating vectors or vector elements")
READS, WRITES = Effects.READ | Effects.MAY_TRAP, Effects.WRITE | Effects.MAY_TRAP

declare_attribute(
    _PUNCTUATION.name,
    one_of(("no_punctuation", "newline", "comma", "open", "close"), "::mlir::vector::PrintPunctuation"),
)


class VectorAccess(Access):
    """An access to the block of elements that has the vector's shape."""

    __slots__ = ()

    @property
    def moved(self) -> Value:
        """The vector that is loaded or stored."""
        stored: list[Value] = self.fields["value"].values(self) if "value" in self.fields else self.results
        return stored[0]

    def extents(self) -> Sequence[int] | None:
        buffer, type = self.buffer_type, vector_type(self.moved)
        if buffer.element is type:
            return (1,) * buffer.rank
        if any(type.scalable) or type.rank > buffer.rank:
            return None
        return (1,) * (buffer.rank - type.rank) + type.shape

    def verify_subscripts(self, rank: int) -> None:
        if len(self.fields["indices"].values(self)) != rank:
            raise self.error(f"requires {rank} indices")

    def fold(self) -> bool:
        cast = self.buffer.op
        return isinstance(cast, Cast) and cast.only_forgets and bypass_casts(self)


class _Contiguous(VectorAccess):
    __slots__ = ()
    nontemporal = OptionalProperty(BOOL)
    alignment = OptionalProperty(ALIGNMENT)

    def verify(self) -> None:
        buffer, type = self.buffer_type, vector_type(self.moved)
        role = "result" if self.results else "valueToStore"
        is_single = type.size == 1 and not any(type.scalable)
        if not is_single and not has_unit_stride(buffer):
            raise self.error("most minor memref dim must have unit stride")
        if buffer.rank < type.rank and buffer.element is not type:
            if self.results:
                raise self.error("destination memref has lower rank than the result vector")
            raise self.error("source memref has lower rank than the vector to store")
        if isinstance(buffer.element, VectorType) and buffer.element is not type:
            raise self.error(f"base memref and {role} vector types should match")
        if buffer.element.scalar is not type.element:
            raise self.error(f"base and {role} element type{'s' if self.results else ''} should match")
        self.verify_subscripts(buffer.rank)


class Load(_Contiguous):
    __slots__ = ()
    name = "vector.load"
    syntax = "{memref}[{indices}] {attrs} : {memref.type}, {result.type}"
    effects = READS
    memref = Operand(MEMREF, effect=Effects.READ)
    indices = Operands(INDEX)
    result = Result(ANY_VECTOR)


class Store(_Contiguous):
    __slots__ = ()
    name = "vector.store"
    syntax = "{value}, {memref}[{indices}] {attrs} : {memref.type}, {value.type}"
    effects = WRITES
    value = Operand(ANY_VECTOR)
    memref = Operand(MEMREF, effect=Effects.WRITE)
    indices = Operands(INDEX)


class _Masked(VectorAccess):
    """An access that touches no element for a lane whose `mask` is not set."""

    __slots__ = ()
    is_exact = False
    alignment = OptionalProperty(ALIGNMENT)

    def verify(self) -> None:
        buffer, type = self.buffer_type, vector_type(self.moved)
        role = "result" if self.results else "valueToStore"
        mask, last = self.operands[-2:]
        if buffer.element is not type.element:
            raise self.error(f"base and {role} element type should match")
        self.verify_subscripts(buffer.rank)
        if mask.type is not type.with_scalar(I1):
            raise self.error(f"expected {role} shape to match mask shape")
        if last.type is not type:
            raise self.error("expected pass_thru of same type as result type")


class _MaskedRead(_Masked):
    __slots__ = ()
    syntax = (
        "{memref}[{indices}], {mask}, {pass_thru} {attrs} : {memref.type}, {mask.type}, {pass_thru.type} "
        "into {result.type}"
    )
    effects = READS
    memref = Operand(MEMREF, effect=Effects.READ)
    indices = Operands(INDEX)
    mask, pass_thru = Operand(MASK), Operand(VECTOR)
    result = Result(VECTOR, like="pass_thru")


class _MaskedWrite(_Masked):
    __slots__ = ()
    syntax = "{memref}[{indices}], {mask}, {value} {attrs} : {memref.type}, {mask.type}, {value.type}"
    effects = WRITES
    memref = Operand(MEMREF, effect=Effects.WRITE)
    indices = Operands(INDEX)
    mask, value = Operand(MASK), Operand(VECTOR)


class MaskedLoad(_MaskedRead):
    """Each set lane is the element at its own position; the others come from `pass_thru`."""

    __slots__ = ()
    name = "vector.maskedload"


class MaskedStore(_MaskedWrite):
    __slots__ = ()
    name = "vector.maskedstore"


class ExpandLoad(_MaskedRead):
    """The set lanes take successive elements; the others come from `pass_thru`."""

    __slots__ = ()
    name = "vector.expandload"


class CompressStore(_MaskedWrite):
    """The set lanes go to successive elements."""

    __slots__ = ()
    name = "vector.compressstore"


class _Indexed(_Masked):
    """Each set lane lies `index_vec[lane]` elements in memory after the one at `indices`."""

    __slots__ = ()

    def extents(self) -> None:
        return None

    def verify(self) -> None:
        super().verify()
        mask, offsets = self.operands[-2], self.operands[-3]
        if offsets.type.with_scalar(I1) is not mask.type:
            raise self.error(f"expected {'result' if self.results else 'valueToStore'} dim to match indices dim")


class Gather(_Indexed, Maskable):
    __slots__ = ()
    name = "vector.gather"
    syntax = (
        "{memref}[{indices}] [{index_vec}], {mask}, {pass_thru} {attrs} : {memref.type}, {index_vec.type}, "
        "{mask.type}, {pass_thru.type} into {result.type}"
    )
    effects = READS
    memref = Operand(MEMREF, effect=Effects.READ)
    indices = Operands(INDEX)
    index_vec, mask, pass_thru = Operand(_OFFSETS), Operand(MASK), Operand(VECTOR)
    result = Result(VECTOR, like="pass_thru")

    @property
    def mask_type(self) -> Type:
        return self.mask.type


class Scatter(_Indexed):
    """Of two lanes for one element, the later wins."""

    __slots__ = ()
    name = "vector.scatter"
    syntax = (
        "{memref}[{indices}] [{index_vec}], {mask}, {value} {attrs} : {memref.type}, {index_vec.type}, "
        "{mask.type}, {value.type}"
    )
    effects = WRITES
    memref = Operand(MEMREF, effect=Effects.WRITE)
    indices = Operands(INDEX)
    index_vec, mask, value = Operand(_OFFSETS), Operand(MASK), Operand(VECTOR)


class TypeCast(PureOp, View):
    """A dense buffer whose inner dimensions are read as vectors."""

    __slots__ = ()
    name = "vector.type_cast"
    syntax = "{memref} {attrs} : {memref.type} to {result.type}"
    memref = Operand(STATIC)
    result = Result(MEMREF)

    def verify(self) -> None:
        source, result = ranked(self.memref), ranked(self.result)
        if not is_contiguous(source):
            raise self.error("expects operand to be a memref with identity layout")
        if not has_identity_layout(result):
            raise self.error("expects result to be a memref with identity layout")
        if source.space is not result.space:
            raise self.error("expects result in same memory space")
        if source.element.scalar is not result.element.scalar:
            raise self.error(f"expects result and operand with same underlying scalar type: '{result}'")
        if _scalar_shape(source) != _scalar_shape(result):
            raise self.error(f"expects concatenated result and operand shapes to be equal: '{result}'")


def _scalar_shape(type: MemRefType) -> tuple[int, ...]:
    return type.shape + (type.element.shape if isinstance(type.element, VectorType) else ())


class Print(Op):
    """Writes a value and then `punctuation`, or a string, to standard output."""

    __slots__ = ()
    name = "vector.print"
    syntax = "(?{source} : {source.type}?) (?str {string_literal}?) (?punctuation {punctuation}?) {attrs}"
    effects = Effects.VISIBLE
    source = OptionalOperand(_PRINTABLE)
    punctuation = Property(_PUNCTUATION, default=DialectAttr(_PUNCTUATION.name, "newline"))
    string_literal = OptionalProperty(STRING, "stringLiteral")

    def verify(self) -> None:
        is_alone = self.string_literal is None or (self.source is None and self.punctuation == "newline")
        require(self, is_alone, "`source` or `punctuation` are not set when printing strings")
