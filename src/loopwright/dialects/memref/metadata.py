"""Ops that ask about a buffer without touching its elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from loopwright.dialects.memref import casts
from loopwright.dialects.memref.allocation import Allocation
from loopwright.dialects.memref.common import STRIDED, ranked
from loopwright.dialects.memref.mixed import Mixed
from loopwright.dialects.memref.slices import ReinterpretCast, SubView
from loopwright.ir.attributes import Attribute, IntegerAttr
from loopwright.ir.builder import Builder
from loopwright.ir.constraints import ANY_MEMREF
from loopwright.ir.core import Op, Value
from loopwright.ir.fields import Constraint, Operand, Result, Results
from loopwright.ir.interfaces import View
from loopwright.ir.traits import Effects
from loopwright.ir.types import DYNAMIC, INDEX, MemRefType, Type, UnrankedMemRefType

_HAS_DIMENSIONS = Constraint(
    "unranked.memref of any type values or non-0-ranked.memref of any type values",
    lambda type: isinstance(type, UnrankedMemRefType) or (isinstance(type, MemRefType) and type.rank > 0),
)
_BASE = Constraint(
    "strided memref of any type values of rank 0", lambda type: isinstance(type, MemRefType) and not type.rank
)


def known_size(buffer: Value, dimension: int) -> Mixed | None:
    """The size of a ranked buffer, if its type or the op that made it tells."""
    size, op = ranked(buffer).shape[dimension], buffer.op
    if size != DYNAMIC:
        return size
    if isinstance(op, (Allocation, casts.View, SubView, ReinterpretCast)):
        return op.result_sizes[dimension]
    return None


class Dim(Op):
    """The size of one dimension."""

    __slots__ = ()
    name = "memref.dim"
    syntax = "{attrs} {source}, {index} : {source.type}"
    effects = Effects.MAY_TRAP
    source = Operand(_HAS_DIMENSIONS)
    index = Operand(INDEX)
    result = Result(INDEX)

    @property
    def dimension(self) -> int | None:
        """The index, if it is a constant that is known to be below the rank."""
        type, index = self.source.type, self.index.constant
        return index if isinstance(type, MemRefType) and index is not None and 0 <= index < type.rank else None

    def own_effects(self) -> int:
        return self.effects if self.dimension is None else Effects.NONE

    def fold(self) -> Value | Attribute | bool | None:
        if self.dimension is None:
            return None
        size = known_size(self.source, self.dimension)
        return IntegerAttr(size, INDEX) if isinstance(size, int) else size or casts.bypass_casts(self)

    def result_names(self) -> Sequence[str | None]:
        return ("dim",)


class Rank(Op):
    __slots__ = ()
    name = "memref.rank"
    syntax = "{memref} {attrs} : {memref.type}"
    effects = Effects.NONE
    memref = Operand(ANY_MEMREF)
    result = Result(INDEX)

    def fold(self) -> Attribute | None:
        type = self.memref.type
        return IntegerAttr(type.rank, INDEX) if isinstance(type, MemRefType) else None


class ExtractAlignedPointerAsIndex(Op):
    """The address of the allocation, to which the offset has still to be added."""

    __slots__ = ()
    name = "memref.extract_aligned_pointer_as_index"
    syntax = "{source} : {source.type} -> {results.type} {attrs}"
    effects = Effects.NONE
    source = Operand(ANY_MEMREF)
    aligned_pointer = Result(INDEX)

    def result_names(self) -> Sequence[str | None]:
        return ("intptr",)


class ExtractStridedMetadata(View):
    """The parts of a buffer's descriptor."""

    __slots__ = ()
    name = "memref.extract_strided_metadata"
    syntax = ExtractAlignedPointerAsIndex.syntax
    effects = Effects.NONE
    source = Operand(STRIDED)
    base_buffer = Result(_BASE)
    offset = Result(INDEX)
    sizes_and_strides = Results(INDEX)

    @classmethod
    def build(cls, build: Builder, source: Value) -> Self:
        base, _, *rest = _metadata_types(ranked(source))
        return build.op(cls, source=source, base_buffer=base, sizes_and_strides=rest)

    @property
    def sizes(self) -> list[Value]:
        return self.results[2 : 2 + ranked(self.source).rank]

    @property
    def strides(self) -> list[Value]:
        return self.results[2 + ranked(self.source).rank :]

    def verify(self) -> None:
        expected, found = _metadata_types(ranked(self.source)), [result.type for result in self.results]
        if expected != found:
            inferred, given = (", ".join(f"'{type}'" for type in types) for types in (expected, found))
            raise self.error(f"inferred type(s) {inferred} are incompatible with return type(s) of operation {given}")

    def result_names(self) -> Sequence[str | None]:
        rest = [None] * (len(self.sizes) - 1)
        return ("base_buffer", "offset", "sizes", *rest, "strides", *rest) if self.sizes else ("base_buffer", "offset")


def _metadata_types(type: MemRefType) -> list[Type]:
    return [MemRefType((), type.element, None, type.space), *[INDEX] * (1 + 2 * type.rank)]
