"""Ops that give a whole buffer another type."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.memref.common import (
    STRIDED,
    layout_of,
    memref_type,
    ranked,
    require_dynamic_sizes,
    require_same_space,
)
from loopwright.dialects.memref.mixed import Mixed, merge
from loopwright.ir import interfaces
from loopwright.ir.affine import AffineMap, Dim
from loopwright.ir.attributes import StridedLayout
from loopwright.ir.builder import Builder
from loopwright.ir.codecs import MAP, Integer
from loopwright.ir.constraints import ANY_MEMREF, MEMREF
from loopwright.ir.core import Op, Value
from loopwright.ir.diagnostics import VerifyError
from loopwright.ir.fields import Constraint, Operand, Operands, Property, Result, Results
from loopwright.ir.layouts import has_identity_layout, may_equal, row_major_strides, strided_map, strides_and_offset
from loopwright.ir.traits import Effects
from loopwright.ir.types import DYNAMIC, I8, I32, INDEX, MemRefType, Type, UnrankedMemRefType
from loopwright.syntax.affine_parser import parse_map
from loopwright.syntax.affine_printer import map_text

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

_POSITIVE = Integer(I32, "32-bit signless integer attribute whose value is positive", lambda value: value > 0)
_BYTES = Constraint(
    "1D memref of 8-bit signless integer values",
    lambda type: isinstance(type, MemRefType) and type.rank == 1 and type.element is I8,
)


class NamedView(interfaces.View):
    """A pure view, whose result is printed under the op's mnemonic."""

    __slots__ = ()
    effects = Effects.NONE

    def result_names(self) -> Sequence[str | None]:
        return (self.name.removeprefix("memref."),)


class _Alias(NamedView):
    """A view with the subscripts of its source."""

    __slots__ = ()

    def source_subscripts(self) -> interfaces.Bound | None:
        source, result = self.operands[0].type, self.results[0].type
        if isinstance(source, MemRefType) and isinstance(result, MemRefType):
            return AffineMap.identity(result.rank), ()
        return None

    def incompatible(self) -> VerifyError:
        source, result = self.operands[0].type, self.results[0].type
        return self.error(f"operand type '{source}' and result type '{result}' are cast incompatible")


def can_cast(source: Type, dest: Type) -> bool:
    """Whether some buffer has both types."""
    kinds = (MemRefType, UnrankedMemRefType)
    if not isinstance(source, kinds) or not isinstance(dest, kinds):
        return False
    if source.element is not dest.element or source.space is not dest.space:
        return False
    if not isinstance(source, MemRefType) or not isinstance(dest, MemRefType):
        return type(source) is not type(dest)
    if source.rank != dest.rank or not all(map(may_equal, source.shape, dest.shape)):
        return False
    if source.layout is dest.layout:
        return True
    first, second = strides_and_offset(source), strides_and_offset(dest)
    return (
        first is not None and second is not None and all(map(may_equal, (*first[0], first[1]), (*second[0], second[1])))
    )


class Cast(_Alias):
    """The same buffer, with more or less of its shape and layout in the type."""

    __slots__ = ()
    name = "memref.cast"
    syntax = "{source} {attrs} : {source.type} to {dest.type}"
    source = Operand(ANY_MEMREF)
    dest = Result(ANY_MEMREF)

    def verify(self) -> None:
        if not can_cast(self.source.type, self.dest.type):
            raise self.incompatible()

    def fold(self) -> Value | bool | None:
        if self.source.type is self.dest.type:
            return self.source
        inner = self.source.op
        return isinstance(inner, Cast) and can_cast(inner.source.type, self.dest.type) and bypass_casts(self)

    @property
    def only_forgets(self) -> bool:
        """Whether the source's type says all that the result's does, so that a user may as well take the source."""
        source, dest = self.source.type, self.dest.type
        if not isinstance(source, MemRefType) or not isinstance(dest, MemRefType):
            return False
        before, after = strides_and_offset(source), strides_and_offset(dest)
        if before is None or after is None:
            return False
        pairs = zip((*source.shape, *before[0], before[1]), (*dest.shape, *after[0], after[1]))
        return all(old != DYNAMIC or new == DYNAMIC for old, new in pairs)


def cast_to(build: Builder, buffer: Value, type: Type) -> Value:
    return buffer if buffer.type is type else build.value(Cast, buffer, dest=type)


def bypass_casts(op: Op, keep: Value | None = None) -> bool:
    """Make `op` use the ranked sources of the casts among its operands, other than `keep`. True if there were any."""
    changed = False
    for position, operand in enumerate(op.operands):
        cast = operand.op
        if isinstance(cast, Cast) and operand is not keep and isinstance(cast.source.type, MemRefType):
            op.set_operand(position, cast.source)
            changed = True
    return changed


class MemorySpaceCast(_Alias):
    """The same buffer, addressed in another memory space."""

    __slots__ = ()
    name = "memref.memory_space_cast"
    syntax = Cast.syntax
    source = Operand(ANY_MEMREF)
    dest = Result(ANY_MEMREF)

    def verify(self) -> None:
        source, dest = memref_type(self.source), memref_type(self.dest)
        if isinstance(source, MemRefType):
            expected: Type = MemRefType(source.shape, source.element, source.layout, dest.space)
        else:
            expected = UnrankedMemRefType(source.element, dest.space)
        if dest is not expected:
            raise self.incompatible()

    def fold(self) -> Value | bool | None:
        inner = self.source.op
        if isinstance(inner, MemorySpaceCast):
            self.source = inner.source
            return True
        return self.source if self.source.type is self.dest.type else None

    def result_names(self) -> Sequence[str | None]:
        return ("memspacecast",)


class AssumeAlignment(_Alias):
    """The same buffer, promised to start at a multiple of `alignment` bytes."""

    __slots__ = ()
    name = "memref.assume_alignment"
    syntax = "{memref}, {alignment} {attrs} : {memref.type}"
    memref = Operand(MEMREF)
    alignment = Property(_POSITIVE)
    result = Result(MEMREF, like="memref")

    def verify(self) -> None:
        if self.alignment.bit_count() != 1:
            raise self.error("alignment must be power of 2")

    def fold(self) -> Value | None:
        inner = self.memref.op
        return self.memref if isinstance(inner, AssumeAlignment) and inner.alignment == self.alignment else None

    def result_names(self) -> Sequence[str | None]:
        return ("assume_align",)


class DistinctObjects(Op):
    """Its operands, promised not to overlap."""

    __slots__ = ()
    name = "memref.distinct_objects"
    effects = Effects.NONE
    sources = Operands(MEMREF)
    views = Results(MEMREF)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        uses, attrs, types = parser.operands(), parser.attributes(), parser.colon_types()
        return cls(parser.resolve_all(uses, types), types, attrs)

    def print(self, printer: Printer) -> None:
        printer.write(f" {printer.values(self.operands)}{printer.attributes(self)} : {printer.types_of(self.operands)}")

    def verify(self) -> None:
        if [value.type for value in self.operands] != [value.type for value in self.results]:
            raise self.error("operand types and result types must match")
        if not self.operands:
            raise self.error("expected at least one operand")


class Transpose(NamedView):
    """The same buffer with its dimensions permuted: dimension `i` is the source's `order[i]`."""

    __slots__ = ()
    name = "memref.transpose"
    source = Operand(STRIDED)
    permutation = Property(MAP)
    result = Result(STRIDED)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        use, permutation, attrs = parser.operand(), parse_map(parser), parser.attributes()
        source = parser.resolve(use, parser.colon_type(MemRefType))
        parser.expect("to")
        return cls([source], [parser.type_of(MemRefType)], {**attrs, "permutation": permutation})

    def print(self, printer: Printer) -> None:
        printer.write(f" {printer.value(self.source)} {map_text(self.permutation)}")
        printer.write(printer.attributes(self, "permutation"))
        printer.write(f" : {printer.type(self.source.type)} to {printer.type(self.result.type)}")

    @property
    def order(self) -> list[int]:
        return [result.position for result in self.permutation.results if isinstance(result, Dim)]

    def verify(self) -> None:
        permutation, source, result = self.permutation, ranked(self.source), ranked(self.result)
        is_square = len(permutation.results) == permutation.dims and not permutation.symbols
        if not is_square or sorted(self.order) != list(range(permutation.dims)):
            raise self.error("expected a permutation map")
        if permutation.dims != source.rank:
            raise self.error("expected a permutation map of same rank as the input")
        strides, offset = layout_of(source)
        layout = StridedLayout([strides[dim] for dim in self.order], offset)
        expected = MemRefType([source.shape[dim] for dim in self.order], source.element, layout, source.space)
        if _canonical(result) is not _canonical(expected):
            raise self.error(
                f"result type '{result}' is not equivalent to the canonical transposed input type "
                f"'{_canonical(expected)}'"
            )

    def fold(self) -> Value | bool | None:
        if self.order == sorted(self.order) and self.source.type is self.result.type:
            return self.source
        inner = self.source.op
        if not isinstance(inner, Transpose):
            return None
        self.permutation = AffineMap(len(self.order), 0, [Dim(inner.order[dim]) for dim in self.order])
        self.source = inner.source
        return True

    def source_subscripts(self) -> interfaces.Bound:
        order = self.order
        return AffineMap(len(order), 0, [Dim(order.index(dim)) for dim in range(len(order))]), ()


def _canonical(type: MemRefType) -> MemRefType:
    """One spelling for all the ways to write a strided layout."""
    strides, offset = layout_of(type)
    is_dense = (strides, offset) == (row_major_strides(type.shape), 0)
    return MemRefType(type.shape, type.element, None if is_dense else strided_map(strides, offset), type.space)


class View(NamedView):
    """Raw bytes, from `byte_shift` on, read as a dense array."""

    __slots__ = ()
    name = "memref.view"
    syntax = "{source}[{byte_shift}][{sizes}] {attrs} : {source.type} to {result.type}"
    source = Operand(_BYTES)
    byte_shift = Operand(INDEX)
    sizes = Operands(INDEX)
    result = Result(MEMREF)

    @property
    def result_sizes(self) -> list[Mixed]:
        return merge(ranked(self.result).shape, self.sizes)

    def verify(self) -> None:
        for role, value in (("base", self.source), ("result", self.result)):
            if not has_identity_layout(ranked(value)):
                raise VerifyError(f"unsupported map for {role} memref type '{value.type}'", self.loc)
        require_same_space(self, "base memref", "view memref")
        require_dynamic_sizes(self, ranked(self.result), self.sizes)

    def fold(self) -> Value | None:
        is_whole = self.source.type is self.result.type and not self.sizes and self.byte_shift.constant == 0
        return self.source if is_whole else None


def exact_source(buffer: Value) -> Value | None:
    """What `buffer` is cast from, if that has the more exact type."""
    cast = buffer.op
    return cast.source if isinstance(cast, Cast) and cast.only_forgets else None
