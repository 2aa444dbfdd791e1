"""The memrefs behind arrays: the program's own, and those allocated for scratch."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from loopwright.analysis.linear import Linear, number
from loopwright.dialects import arith, memref
from loopwright.dialects.memref.common import ranked
from loopwright.ir.core import Value
from loopwright.ir.layouts import strides_and_offset, times
from loopwright.ir.types import DYNAMIC, MemRefType, byte_size
from loopwright.optimizer.emission.scopes import Scope
from loopwright.optimizer.expressions import Array
from loopwright.optimizer.machine import LINE
from loopwright.optimizer.program import LONGEST_FLAT_ARRAY, Allocation

LARGEST_IN_REGISTERS = 2048  # bytes


class Buffers:
    def __init__(self) -> None:
        self._scratch: dict[Array, tuple[Value, Allocation]] = {}
        self._views: dict[Array, Value] = {}

    def memref(self, array: Array) -> Value:
        return self._views.get(array) or array.buffer or self._scratch[array][0]

    def reshape(self, scope: Scope, array: Array) -> None:
        """Make the view through which an array is indexed, if its dimensions are not those of its memref."""
        if array.buffer and array.sizes:
            self._views[array] = _as_rows(scope, array.buffer, array.sizes, self.size(scope, array, 0))
        elif array.buffer and array.channels:
            *outer, pixels, channels = ranked(array.buffer).shape
            groups = [*([position] for position in range(len(outer))), [len(outer), len(outer) + 1]]
            type = MemRefType([*outer, times(pixels, channels)], array.element, None, ranked(array.buffer).space)
            self._views[array] = scope.build.value(
                memref.CollapseShape, array.buffer, reassociation=groups, result=type
            )

    def shape(self, array: Array) -> tuple[int, ...]:
        type = self.memref(array).type
        assert isinstance(type, MemRefType)
        return type.shape

    def is_register_sized(self, array: Array) -> bool:
        return array.is_scratch and _is_small(ranked(self.memref(array)))

    def start(self, array: Array, position: int) -> Linear:
        """The subscript that is at index 0 of the memref."""
        return self._scratch[array][1].starts[position] if array.is_scratch else number(0)

    def size(self, scope: Scope, array: Array, position: int) -> Linear:
        return _size(scope, self.memref(array), position)

    def allocate(self, scope: Scope, allocations: Sequence[Allocation]) -> list[Value]:
        """Returns the buffers, which the caller frees. MLIR's OpenMP lowering would fail on a `memref.alloca`."""
        buffers = []
        for allocation in allocations:
            element = allocation.array.element
            sizes = sizes_of(scope, allocation)
            type = MemRefType([DYNAMIC if size.terms else size.constant for size in sizes], element)
            dynamic = [scope.index(size) for size in sizes if size.terms]
            buffers.append(scope.build.value(memref.Alloc, dynamic_sizes=dynamic, memref=type, alignment=LINE))
            self._scratch[allocation.array] = buffers[-1], allocation
        return buffers

    def position(self, scope: Scope, array: Array, indices: Sequence[Linear]) -> Linear:
        """An element's address, counted in elements."""
        buffer = self.memref(array)
        assert isinstance(buffer.type, MemRefType)
        strides, offset = strides_and_offset(buffer.type) or ((), 0)
        total = scope.symbol(scope.op(memref.ExtractAlignedPointerAsIndex, buffer)) // byte_size(array.element)
        if DYNAMIC not in (*strides, offset):
            return sum((index * stride for index, stride in zip(indices, strides)), total + offset)
        parts = memref.ExtractStridedMetadata.build(scope.build, buffer)
        steps = (scope.build.value("arith.muli", scope.index(index), s) for index, s in zip(indices, parts.strides))
        return sum(map(scope.symbol, steps), total + scope.symbol(parts.offset))


def _size(scope: Scope, buffer: Value, position: int) -> Linear:
    size = ranked(buffer).shape[position]
    return scope.symbol(scope.op(memref.Dim, buffer, scope.constant(position))) if size == DYNAMIC else number(size)


def memref_sizes(scope: Scope, buffer: Value) -> list[Linear]:
    return [_size(scope, buffer, position) for position in range(ranked(buffer).rank)]


def sizes_of(scope: Scope, allocation: Allocation) -> list[Linear]:
    sizes = [scope.maximum(*options, number(1)) for options in allocation.sizes]
    for position, caps in allocation.caps.items():
        sizes[position] = scope.minimum(sizes[position], scope.maximum(*caps, number(1)))
    if len(sizes) > 1:
        sizes[-1] = _padded(sizes[-1], byte_size(allocation.array.element))
    return sizes


def _as_rows(scope: Scope, flat: Value, sizes: Sequence[Linear], total: Linear) -> Value:
    """The whole rows of a flat memref. Where their number is a variable, it gets its value here."""
    count, *lengths = sizes
    extents = [scope.maximum(length, number(1)) for length in lengths]
    strides = [number(1)]
    for extent in reversed(extents):
        strides.insert(0, scope.product(extent, strides[0]))
    if count.terms:
        rows = reduce(lambda a, b: scope.op(arith.DivSI, a, b), map(scope.index, (total, *extents)))
        fits = scope.holds([-total + (LONGEST_FLAT_ARRAY - 1)])
        scope.bind(count.variables[0], scope.op(arith.Select, fits, rows, scope.constant(0)))
    shape = [DYNAMIC if size.terms else size.constant for size in sizes]
    mixed = ([scope.index(n) if n.terms else n.constant for n in part] for part in ([count, *extents], strides))
    type = MemRefType(shape, ranked(flat).element, None, ranked(flat).space)
    return memref.ReinterpretCast.build(scope.build, flat, [0], next(mixed), next(mixed), type).result


def _is_small(type: MemRefType) -> bool:
    return type.is_static and type.size * byte_size(type.element) <= LARGEST_IN_REGISTERS


def _padded(size: Linear, element_bytes: int) -> Linear:
    """Rows start on a cache line, and are not so far apart that they compete for the same cache sets."""
    line = max(LINE // element_bytes, 1)
    if not size.terms and size.constant < line:
        return size
    size = (size + (line - 1)) // line * line
    return size + line if not size.terms and size.constant * element_bytes % 2048 == 0 else size
