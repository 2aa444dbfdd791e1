"""Where the elements of a memref lie. Strides and offsets count elements, and may be `DYNAMIC`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache, reduce

from loopwright.ir.affine import ADD, MUL, AffineExpr, AffineMap, Binary, Const, Dim, Sym
from loopwright.ir.attributes import StridedLayout
from loopwright.ir.types import DYNAMIC, MemRefType


def times(lhs: int, rhs: int) -> int:
    """A product that is `DYNAMIC` if it depends on a dynamic factor or overflows."""
    if lhs == 0 or rhs == 0:
        return 0
    return DYNAMIC if DYNAMIC in (lhs, rhs) or abs(lhs * rhs) >= -DYNAMIC else lhs * rhs


def plus(lhs: int, rhs: int) -> int:
    """A sum that is `DYNAMIC` if a term is, or if it overflows."""
    return DYNAMIC if DYNAMIC in (lhs, rhs) or abs(lhs + rhs) >= -DYNAMIC else lhs + rhs


def product(factors: Iterable[int]) -> int:
    return reduce(times, factors, 1)


def may_equal(lhs: int, rhs: int) -> bool:
    return lhs == rhs or DYNAMIC in (lhs, rhs)


def row_major_strides(shape: Sequence[int]) -> tuple[int, ...]:
    """The strides of the identity layout. As in MLIR, those outside an empty dimension count as dynamic."""
    strides, running = [], 1
    for size in reversed(shape):
        strides.append(running)
        running = times(running, size or DYNAMIC)
    return tuple(reversed(strides))


@cache
def strides_and_offset(type: MemRefType) -> tuple[tuple[int, ...], int] | None:
    """The strides and the offset; None if the layout is a map that has none."""
    layout = type.layout
    if isinstance(layout, StridedLayout):
        return layout.strides, layout.offset
    if layout is None or layout is AffineMap.identity(type.rank):
        return row_major_strides(type.shape), 0
    if not isinstance(layout, AffineMap) or len(layout.results) != 1:
        return None
    terms = _linear_terms(layout.results[0], type.rank)
    return None if terms is None else (tuple(terms[:-1]), terms[-1])


def _linear_terms(expr: AffineExpr, rank: int) -> list[int] | None:
    """The coefficient of each dimension, then the rest. None if `expr` divides."""
    terms = [0] * (rank + 1)
    stack = [(expr, 1)]
    while stack:
        expr, factor = stack.pop()
        if isinstance(expr, Dim):
            terms[expr.position] = plus(terms[expr.position], factor)
        elif not isinstance(expr, Binary):
            terms[-1] = plus(terms[-1], times(factor, _coefficient(expr)))
        elif expr.kind == ADD:
            stack += [(expr.lhs, factor), (expr.rhs, factor)]
        elif expr.kind == MUL:
            scale, scaled = (expr.rhs, expr.lhs) if expr.rhs.is_symbolic else (expr.lhs, expr.rhs)
            stack.append((scaled, times(factor, _coefficient(scale))))
        else:
            return None
    return terms


def _coefficient(expr: AffineExpr) -> int:
    return expr.value if isinstance(expr, Const) else DYNAMIC


def strided_map(strides: Sequence[int], offset: int) -> AffineMap:
    """The map from subscripts to a position. Its symbols are the dynamic offset, then the dynamic strides."""
    symbols = int(offset == DYNAMIC)
    position: AffineExpr = Sym(0) if symbols else Const(offset)
    for dimension, stride in enumerate(strides):
        position += Dim(dimension) * (Sym(symbols) if stride == DYNAMIC else stride)
        symbols += stride == DYNAMIC
    return AffineMap(len(strides), symbols, [position])


def layout_map(type: MemRefType) -> AffineMap:
    """The layout as a map, whichever way it is written."""
    if isinstance(type.layout, StridedLayout):
        return strided_map(type.layout.strides, type.layout.offset)
    return type.layout if isinstance(type.layout, AffineMap) else AffineMap.identity(type.rank)


def has_identity_layout(type: MemRefType) -> bool:
    return type.layout is None or layout_map(type) is AffineMap.identity(type.rank)


def is_contiguous(type: MemRefType) -> bool:
    """Whether the elements are known to follow one another in row-major order, from any offset."""
    if has_identity_layout(type):
        return True
    layout = strides_and_offset(type)
    return layout is not None and all(
        size == 1 or stride == dense != DYNAMIC
        for size, stride, dense in zip(type.shape, layout[0], row_major_strides(type.shape))
    )


def has_unit_stride(type: MemRefType) -> bool:
    """Whether neighbours along the last dimension are neighbours in memory."""
    layout = strides_and_offset(type)
    return layout is not None and layout[0][-1:] in ((), (1,))
