"""Views that keep the row-major order of the elements and change the shape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from loopwright.dialects.memref.casts import NamedView
from loopwright.dialects.memref.common import STRIDED, element_of, layout_of, ranked
from loopwright.dialects.memref.mixed import Mixed, as_expressions, dynamic_part, merge, static_part
from loopwright.ir.affine import AffineExpr, AffineMap, Const, Dim
from loopwright.ir.attributes import ArrayAttr, Attribute, IntegerAttr, StridedLayout
from loopwright.ir.builder import Builder
from loopwright.ir.codecs import INT64S
from loopwright.ir.constraints import ANY_MEMREF
from loopwright.ir.core import Value
from loopwright.ir.fields import Codec, Constraint, Operand, Operands, Property, Result
from loopwright.ir.interfaces import Bound
from loopwright.ir.layouts import has_identity_layout, may_equal, product, times
from loopwright.ir.traits import Effects
from loopwright.ir.types import DYNAMIC, I64, INDEX, IntegerType, MemRefType

Groups = Sequence[Sequence[int]]
"""For each dimension of the collapsed shape, the dimensions of the expanded one that make it up."""


def _is_integer_array(attribute: Attribute) -> bool:
    return isinstance(attribute, ArrayAttr) and all(
        isinstance(item, IntegerAttr) and item.type is I64 for item in attribute.items
    )


INTEGER_ARRAY: Codec[list[int]] = Codec(
    "64-bit integer array attribute",
    _is_integer_array,
    lambda a: [item.value for item in a.items],
    lambda values: ArrayAttr(map(IntegerAttr, values)),
)
_GROUPS: Codec[Groups] = Codec(
    "Array of 64-bit integer array attributes",
    lambda a: isinstance(a, ArrayAttr) and all(map(_is_integer_array, a.items)),
    lambda a: [INTEGER_ARRAY.decode(group) for group in a.items],
    lambda groups: ArrayAttr(ArrayAttr(map(IntegerAttr, group)) for group in groups),
)
_SHAPE = Constraint(
    "1D memref of signless integer or index values",
    lambda type: (
        isinstance(type, MemRefType)
        and type.rank == 1
        and (type.element is INDEX or (isinstance(type.element, IntegerType) and not type.element.signedness))
    ),
)


def linearize(subscripts: Sequence[AffineExpr], sizes: Sequence[AffineExpr]) -> AffineExpr:
    """The row-major position of an element. The outermost size plays no part."""
    position: AffineExpr = Const(0)
    for subscript, size in zip(subscripts, sizes):
        position = subscript if position is Const(0) else position * size + subscript
    return position


def delinearize(position: AffineExpr, sizes: Sequence[AffineExpr]) -> list[AffineExpr]:
    """The inverse of `linearize`."""
    if not sizes:
        return []
    subscripts = []
    for size in reversed(sizes[1:]):
        subscripts.append(position % size)
        position //= size
    return [position, *reversed(subscripts)]


def collapsed_shape(shape: Sequence[int], groups: Groups) -> list[int]:
    sizes = [[shape[dimension] for dimension in group] for group in groups]
    return [DYNAMIC if DYNAMIC in group else product(group) for group in sizes]


class Reassociation(NamedView):
    """Splits dimensions into groups of neighbours, or merges such groups."""

    __slots__ = ()
    src = Operand(STRIDED)
    reassociation = Property(_GROUPS)
    result = Result(STRIDED)

    def verify_groups(self, collapsed: Sequence[int], expanded: Sequence[int]) -> None:
        groups, seen = self.reassociation, 0
        if len(groups) != len(collapsed):
            raise self.error(f"invalid number of reassociation groups: found {len(groups)}, expected {len(collapsed)}")
        for position, (group, size) in enumerate(zip(groups, collapsed)):
            for dimension in group:
                if dimension != seen:
                    raise self.error("reassociation indices must be contiguous")
                if dimension >= len(expanded):
                    raise self.error(f"reassociation index {dimension} is out of bounds")
                seen += 1
            (total,) = collapsed_shape(expanded, [group])
            if (size == DYNAMIC) != (total == DYNAMIC):
                raise self.error(
                    f"collapsed dim ({position}) must be dynamic if and only if reassociation group is dynamic"
                )
            if size != total:
                raise self.error(f"collapsed dim size ({size}) must equal reassociation group size ({total})")
        if not collapsed and set(expanded) - {1}:
            raise self.error("rank 0 memrefs can only be extended/collapsed with/from ones")
        if collapsed and seen != len(expanded):
            raise self.error(
                f"expanded rank ({len(expanded)}) inconsistent with number of reassociation indices ({seen})"
            )
        if not all(groups):
            raise self.error("reassociation groups must not be empty")

    def fold(self) -> Value | None:
        if self.src.type is self.result.type:
            return self.src
        inner, type = self.src.op, ranked(self.result)
        if not isinstance(inner, Reassociation) or inner.name == self.name or inner.src.type is not type:
            return None
        if type.shape.count(DYNAMIC) < 2:
            return inner.src
        if inner.reassociation != self.reassociation:
            return None
        if isinstance(self, CollapseShape):
            return inner.src
        open_sizes = (sum(type.shape[dimension] == DYNAMIC for dimension in group) for group in self.reassociation)
        return inner.src if max(open_sizes) < 2 else None


def expanded_type(source: MemRefType, shape: Sequence[int], groups: Groups) -> MemRefType:
    if has_identity_layout(source):
        return MemRefType(shape, source.element, None, source.space)
    source_strides, offset = layout_of(source)
    strides = [1] * len(shape)
    for group, stride in zip(groups, source_strides):
        for dimension in reversed(group):
            strides[dimension] = stride
            stride = times(stride, shape[dimension])
    return MemRefType(shape, source.element, StridedLayout(strides, offset), source.space)


class ExpandShape(Reassociation):
    """Splits each dimension into a group."""

    __slots__ = ()
    name = "memref.expand_shape"
    syntax = (
        "{src} {reassociation} output_shape {output_shape|static_output_shape} {attrs} : {src.type} into {result.type}"
    )
    output_shape = Operands(INDEX)
    static_output_shape = Property(INT64S)

    @classmethod
    def build(
        cls, build: Builder, source: Value, groups: Groups, sizes: Sequence[Mixed], result: MemRefType | None = None
    ) -> Self:
        static = static_part(sizes)
        return build.op(
            cls,
            src=source,
            reassociation=groups,
            output_shape=dynamic_part(sizes),
            static_output_shape=static,
            result=result or expanded_type(ranked(source), static, groups),
        )

    @property
    def mixed_sizes(self) -> list[Mixed]:
        return merge(self.static_output_shape, self.output_shape)

    def verify(self) -> None:
        source, result, static = ranked(self.src), ranked(self.result), self.static_output_shape
        if source.rank > result.rank:
            raise self.error(
                f"has source rank {source.rank} and result rank {result.rank}. "
                f"This is not an expansion ({source.rank} > {result.rank})."
            )
        self.verify_groups(source.shape, result.shape)
        expected = expanded_type(source, result.shape, self.reassociation)
        if expected is not result:
            raise self.error(f"expected expanded type to be '{expected}' but found '{result}'")
        if len(static) != result.rank:
            raise self.error(
                f"expected number of static shape bounds to be equal to the output rank ({result.rank}) "
                f"but found {len(static)} inputs instead"
            )
        if static.count(DYNAMIC) != len(self.output_shape):
            raise self.error(
                "mismatch in dynamic dims in output_shape and static_output_shape: static_output_shape has "
                f"{static.count(DYNAMIC)} dynamic dims while output_shape has {len(self.output_shape)} values"
            )
        for position, (size, given) in enumerate(zip(result.shape, static)):
            if size not in (DYNAMIC, given):
                raise self.error(f"invalid output shape provided at pos {position}")

    def source_subscripts(self) -> Bound:
        symbols: list[Value] = []
        sizes, subscripts = self.mixed_sizes, []
        for group in self.reassociation:
            inner = as_expressions([sizes[dimension] for dimension in group[1:]], symbols)
            subscripts.append(linearize([Dim(dimension) for dimension in group], [Const(1), *inner]))
        return AffineMap(len(sizes), len(symbols), subscripts), symbols


def collapsed_type(source: MemRefType, groups: Groups) -> MemRefType | None:
    """None if the layout shows that some group is not contiguous."""
    shape = collapsed_shape(source.shape, groups)
    if has_identity_layout(source):
        return MemRefType(shape, source.element, None, source.space)
    source_strides, offset = layout_of(source)
    strides = []
    for group in groups:
        # The stride of a dimension of size 1 means nothing, and a dynamic size may turn out to be 1.
        last = max((dimension for dimension in group if source.shape[dimension] != 1), default=group[0])
        stride = source_strides[last] if source.shape[last] != DYNAMIC or last == group[0] else DYNAMIC
        strides.append(stride)
        for dimension in reversed(group[1:]):
            stride = times(stride, source.shape[dimension])
            if source.shape[dimension - 1] != 1 and not may_equal(stride, source_strides[dimension - 1]):
                return None
    return MemRefType(shape, source.element, StridedLayout(strides, offset), source.space)


class CollapseShape(Reassociation):
    """Merges each group into one dimension."""

    __slots__ = ()
    name = "memref.collapse_shape"
    syntax = "{src} {reassociation} {attrs} : {src.type} into {result.type}"

    def verify(self) -> None:
        source, result = ranked(self.src), ranked(self.result)
        if source.rank < result.rank:
            raise self.error(
                f"has source rank {source.rank} and result rank {result.rank}. "
                f"This is not a collapse ({source.rank} < {result.rank})."
            )
        self.verify_groups(result.shape, source.shape)
        expected = collapsed_type(source, self.reassociation)
        if expected is None:
            raise self.error("invalid source layout map or collapsing non-contiguous dims")
        if expected is not result:
            raise self.error(f"expected collapsed type to be '{expected}' but found '{result}'")

    def source_subscripts(self) -> Bound | None:
        shape, groups = ranked(self.src).shape, self.reassociation
        if any(shape[dimension] <= 0 for group in groups for dimension in group[1:]):
            return None
        subscripts = [
            subscript
            for position, group in enumerate(groups)
            for subscript in delinearize(Dim(position), [Const(shape[dimension]) for dimension in group])
        ]
        return AffineMap(len(groups), 0, subscripts or [Const(0)] * len(shape)), ()


class Reshape(NamedView):
    """A dense buffer with the sizes that the buffer `shape` holds."""

    __slots__ = ()
    name = "memref.reshape"
    syntax = "{source}({shape}) {attrs} : {signature}"
    effects = Effects.READ
    source = Operand(ANY_MEMREF)
    shape = Operand(_SHAPE, effect=Effects.READ)
    result = Result(ANY_MEMREF)

    def verify(self) -> None:
        result, (length,) = self.result.type, ranked(self.shape).shape
        if element_of(self.source.type) is not element_of(result):
            raise self.error("element types of source and destination memref types should be the same")
        for role, type in (("source", self.source.type), ("result", result)):
            if isinstance(type, MemRefType) and not has_identity_layout(type):
                raise self.error(f"{role} memref type should have identity affine map")
        if isinstance(result, MemRefType) and length == DYNAMIC:
            raise self.error("cannot use shape operand with dynamic length to reshape to statically-ranked memref type")
        if isinstance(result, MemRefType) and length != result.rank:
            raise self.error("length of shape operand differs from the result's memref rank")

    def source_subscripts(self) -> Bound | None:
        source, result = self.source.type, self.result.type
        if not isinstance(source, MemRefType) or not isinstance(result, MemRefType):
            return None
        if any(size <= 0 for size in (*source.shape[1:], *result.shape[1:])):
            return None
        position = linearize(AffineMap.identity(result.rank).results, [Const(size) for size in result.shape])
        return AffineMap(result.rank, 0, delinearize(position, [Const(size) for size in source.shape])), ()
