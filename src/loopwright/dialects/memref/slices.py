"""Views given by offsets, sizes and strides."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from loopwright.dialects.memref.casts import Cast, NamedView
from loopwright.dialects.memref.common import (
    STRIDED,
    has_static_layout,
    layout_of,
    memref_type,
    ranked,
    require_same_element,
    require_same_space,
)
from loopwright.dialects.memref.mixed import Mixed, as_expressions, dynamic_part, folded, merge, static_part
from loopwright.dialects.memref.reshapes import delinearize
from loopwright.ir.affine import AffineMap, Const, Dim
from loopwright.ir.attributes import StridedLayout
from loopwright.ir.builder import Builder
from loopwright.ir.codecs import INT64S
from loopwright.ir.constraints import ANY_MEMREF, MEMREF
from loopwright.ir.core import Value
from loopwright.ir.diagnostics import VerifyError
from loopwright.ir.fields import Operand, Operands, Property, Result
from loopwright.ir.interfaces import Bound, View
from loopwright.ir.layouts import has_identity_layout, plus, strides_and_offset, times
from loopwright.ir.types import DYNAMIC, INDEX, MemRefType

_LISTS = ("offsets", "sizes", "strides")


class Slice(NamedView):
    """The operands `offsets`, `sizes` and `strides` fill the gaps of the static lists: see `mixed_offsets`."""

    __slots__ = ()
    source = Operand(MEMREF)
    offsets, sizes, strides = Operands(INDEX), Operands(INDEX), Operands(INDEX)
    static_offsets, static_sizes, static_strides = Property(INT64S), Property(INT64S), Property(INT64S)
    result = Result(MEMREF)

    @classmethod
    def build(
        cls,
        build: Builder,
        source: Value,
        offsets: Sequence[Mixed],
        sizes: Sequence[Mixed],
        strides: Sequence[Mixed],
        result: MemRefType | None = None,
    ) -> Self:
        """Insert the op. Without `result`, it has the most exact type of full rank."""
        fields: dict[str, Any] = {}
        for name, entries in zip(_LISTS, (offsets, sizes, strides)):
            fields[name], fields[f"static_{name}"] = dynamic_part(entries), static_part(entries)
        result = result or cls.full_type(source, *map(static_part, (offsets, sizes, strides)))
        return build.op(cls, source=source, result=result, **fields)

    @staticmethod
    def full_type(source: Value, offsets: Sequence[int], sizes: Sequence[int], strides: Sequence[int]) -> MemRefType:
        raise NotImplementedError

    @property
    def mixed_offsets(self) -> list[Mixed]:
        return merge(self.static_offsets, self.offsets)

    @property
    def mixed_sizes(self) -> list[Mixed]:
        return merge(self.static_sizes, self.sizes)

    @property
    def mixed_strides(self) -> list[Mixed]:
        return merge(self.static_strides, self.strides)

    def verify_lists(self, offset_count: int, rank: int) -> None:
        offsets, sizes, strides = self.static_offsets, self.static_sizes, self.static_strides
        if len(offsets) != len(sizes) and not len(offsets) == offset_count == 1:
            raise self._rank_mismatch("offsets", "sizes")
        if len(sizes) != len(strides):
            raise self._rank_mismatch("sizes", "strides")
        for name, count in zip(_LISTS, (offset_count, rank, rank)):
            static = getattr(self, f"static_{name}")
            if len(static) != count:
                raise VerifyError(f"expected {count} {name[:-1]} values, got {len(static)}", self.loc)
            if static.count(DYNAMIC) != len(getattr(self, name)):
                raise VerifyError(f"expected {static.count(DYNAMIC)} dynamic {name[:-1]} values", self.loc)
        for name, static in (("offsets", offsets), ("sizes", sizes)):
            for entry in static:
                if DYNAMIC < entry < 0:
                    raise VerifyError(f"expected {name} to be non-negative, but got {entry}", self.loc)

    def _rank_mismatch(self, first: str, second: str) -> VerifyError:
        counts = " vs ".join(str(len(getattr(self, f"static_{name}"))) for name in (first, second))
        return VerifyError(
            f"expected mixed {first} rank to match mixed {second} rank ({counts}) "
            "so the rank of the result type is well-formed.",
            self.loc,
        )


def _kept(full: Sequence[tuple[int, ...]], reduced: Sequence[tuple[int, ...]]) -> list[int] | None:
    """The dimensions of `full` that make up `reduced`, if all others have size 1. Each starts with its size."""
    kept: list[int] = []
    for dimension in reversed(range(len(full))):
        if len(kept) < len(reduced) and full[dimension] == reduced[-1 - len(kept)]:
            kept.append(dimension)
        elif full[dimension][0] != 1:
            return None
    return kept[::-1] if len(kept) == len(reduced) else None


def _sizes_and_strides(type: MemRefType) -> list[tuple[int, int]]:
    return list(zip(type.shape, layout_of(type)[0]))


def select_dimensions(type: MemRefType, kept: Sequence[int]) -> MemRefType:
    """A strided type without its other dimensions."""
    strides, offset = layout_of(type)
    layout = StridedLayout([strides[dimension] for dimension in kept], offset)
    return MemRefType([type.shape[dimension] for dimension in kept], type.element, layout, type.space)


def overrun(shape: Sequence[int], offsets: Sequence[int], sizes: Sequence[int], strides: Sequence[int]) -> str | None:
    """How a slice is known to leave `shape`."""
    for dimension, (extent, offset, size, stride) in enumerate(zip(shape, offsets, sizes, strides)):
        if DYNAMIC in (extent, offset):
            continue
        if offset >= extent:
            return f"offset {dimension} is out-of-bounds: {offset} >= {extent}"
        last = offset + (size - 1) * stride
        if DYNAMIC not in (size, stride) and last >= extent:
            return f"slice along dimension {dimension} runs out-of-bounds: {last} >= {extent}"
    return None


class SubView(Slice):
    """Every `stride`-th element from `offset` on, along each dimension. Dimensions of size 1 may be dropped."""

    __slots__ = ()
    name = "memref.subview"
    syntax = (
        "{source}{offsets|static_offsets} {sizes|static_sizes} {strides|static_strides} {attrs} "
        ": {source.type} to {result.type}"
    )

    @staticmethod
    def full_type(source: Value, offsets: Sequence[int], sizes: Sequence[int], strides: Sequence[int]) -> MemRefType:
        type = ranked(source)
        source_strides, offset = layout_of(type)
        for step in map(times, offsets, source_strides):
            offset = plus(offset, step)
        return MemRefType(sizes, type.element, StridedLayout(map(times, strides, source_strides), offset), type.space)

    @property
    def _unreduced_type(self) -> MemRefType:
        return self.full_type(self.source, self.static_offsets, self.static_sizes, self.static_strides)

    @property
    def kept_dimensions(self) -> list[int]:
        """The source's dimension behind each of the result's."""
        kept = _kept(_sizes_and_strides(self._unreduced_type), _sizes_and_strides(ranked(self.result)))
        assert kept is not None
        return kept

    @property
    def result_sizes(self) -> list[Mixed]:
        sizes = self.mixed_sizes
        return [sizes[dimension] for dimension in self.kept_dimensions]

    @property
    def starts_whole(self) -> bool:
        """Whether it skips no element before or between those that it has."""
        return set(folded(self.mixed_offsets)) <= {0} and set(folded(self.mixed_strides)) <= {1}

    def verify(self) -> None:
        source = ranked(self.source)
        self.verify_lists(source.rank, source.rank)
        require_same_space(self, "base memref", "subview memref")
        if strides_and_offset(source) is None:
            raise VerifyError(f"base type '{source}' is not strided", self.loc)
        if expectation := self._unmet_expectation():
            raise VerifyError(f"expected result {expectation}, but got '{self.result.type}'", self.loc)
        if fault := overrun(source.shape, self.static_offsets, self.static_sizes, self.static_strides):
            raise VerifyError(fault, self.loc)

    def _unmet_expectation(self) -> str | None:
        full, result = self._unreduced_type, ranked(self.result)
        if result.rank > full.rank:
            return "rank to be smaller or equal to the source rank"
        if _kept(list(zip(full.shape)), list(zip(result.shape))) is None:
            return f"type to be '{full}' or a rank-reduced version. (mismatch of result sizes)"
        if result.element is not full.element:
            return f"element type to be '{full.element}'"
        layout = strides_and_offset(result)
        same_offset = layout is not None and layout[1] == layout_of(full)[1]
        if not same_offset or _kept(_sizes_and_strides(full), _sizes_and_strides(result)) is None:
            return f"type to be '{full}' or a rank-reduced version. (mismatch of result layout)"
        return None

    def fold(self) -> Value | None:
        if self.source.type is not self.result.type:
            return None
        inner = self.source.op
        repeats = isinstance(inner, SubView) and inner.mixed_sizes == self.mixed_sizes and self.starts_whole
        return self.source if repeats or has_static_layout(ranked(self.source)) else None

    def source_subscripts(self) -> Bound:
        symbols: list[Value] = []
        kept, strides = self.kept_dimensions, self.mixed_strides
        subscripts = as_expressions(self.mixed_offsets, symbols)
        for position, stride in enumerate(as_expressions([strides[dimension] for dimension in kept], symbols)):
            subscripts[kept[position]] = Dim(position) * stride + subscripts[kept[position]]
        return AffineMap(len(kept), len(symbols), subscripts), symbols


class ReinterpretCast(Slice):
    """The allocation behind `source` with a new layout. Its offset counts from the start of the allocation."""

    __slots__ = ()
    name = "memref.reinterpret_cast"
    syntax = (
        "{source} to offset: {offsets|static_offsets}, sizes: {sizes|static_sizes}, "
        "strides: {strides|static_strides} {attrs} : {source.type} to {result.type}"
    )
    source = Operand(ANY_MEMREF)
    result = Result(STRIDED)

    @staticmethod
    def full_type(source: Value, offsets: Sequence[int], sizes: Sequence[int], strides: Sequence[int]) -> MemRefType:
        type = memref_type(source)
        return MemRefType(sizes, type.element, StridedLayout(strides, offsets[0]), type.space)

    @property
    def result_sizes(self) -> list[Mixed]:
        return self.mixed_sizes

    def verify(self) -> None:
        result = ranked(self.result)
        self.verify_lists(1, result.rank)
        require_same_space(self, "source", "result memref")
        require_same_element(self, "source", "result memref")
        strides, offset = layout_of(result)
        self._require_entries("size", self.static_sizes, result.shape)
        self._require_entries("offset", self.static_offsets, [offset])
        self._require_entries("stride", self.static_strides, strides)

    def _require_entries(self, what: str, given: Sequence[int], in_type: Sequence[int]) -> None:
        for dimension, (expected, found) in enumerate(zip(given, in_type)):
            if found not in (DYNAMIC, expected):
                wanted = "dynamic" if expected == DYNAMIC else expected
                where = "" if what == "offset" else f" in dim = {dimension}"
                raise VerifyError(f"expected result type with {what} = {wanted} instead of {found}{where}", self.loc)

    def fold(self) -> Value | bool | None:
        inner = self.source.op
        at_start = isinstance(inner, SubView) and set(folded(inner.mixed_offsets)) <= {0}
        if inner is not None and (at_start or isinstance(inner, (ReinterpretCast, Cast))):
            self.source = inner.operands[0]
            return True
        return self.source if self.source.type is self.result.type and has_static_layout(ranked(self.source)) else None

    def source_subscripts(self) -> Bound | None:
        source = self.source.type
        if not isinstance(source, MemRefType) or not has_identity_layout(source) or not self._has_subscripts(source):
            return None
        symbols: list[Value] = []
        position, *strides = as_expressions([*self.mixed_offsets, *self.mixed_strides], symbols)
        for dimension, stride in enumerate(strides):
            position = position + Dim(dimension) * stride
        subscripts = delinearize(position, [Const(size) for size in source.shape])
        return AffineMap(len(strides), len(symbols), subscripts), symbols

    def _has_subscripts(self, source: MemRefType) -> bool:
        """Whether each element lies in `source`: a source that is itself a view may be just part of the allocation."""
        if not source.rank or any(size <= 0 for size in source.shape[1:]):
            return False
        if not isinstance(self.source.op, View):
            return True
        offset, sizes, strides = self.static_offsets[0], self.static_sizes, self.static_strides
        if not source.is_static or min(offset, *sizes, *strides, 0) < 0:
            return False
        return offset + sum((size - 1) * stride for size, stride in zip(sizes, strides)) < source.size
