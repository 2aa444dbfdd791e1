"""Buffers of bytes, the memrefs that view them, and every check on an access."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from operator import mul
from typing import Any

from loopwright.dialects.values import Poison
from loopwright.execution.interpreter.cells import Cell, cell_of, handle_cell
from loopwright.ir.affine import AffineMap
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import LimitError, UndefinedBehavior
from loopwright.ir.layouts import layout_map, strides_and_offset
from loopwright.ir.types import DYNAMIC, MemRefType, Type, VectorType, is_memref, signed

UNWRITTEN = "read of memory that was never written"
_ALIGNMENT = 4096


class Buffer:
    """An allocation, a global, or memory that the caller owns (which has no `origin`)."""

    __slots__ = ("data", "size", "origin", "address", "defined", "poison", "ended_by", "is_constant")

    def __init__(self, data: memoryview, origin: Op | None, address: int) -> None:
        self.data, self.size, self.origin, self.address = data, len(data), origin, address
        self.defined: bytearray | None = None  # 1 for each byte that holds a value; None if all do
        self.poison: dict[int, Poison] = {}  # what was stored at a position that is not defined
        self.ended_by: Op | None = None
        self.is_constant = False

    def is_defined(self, position: int, size: int) -> bool:
        return self.defined is None or self.defined.find(0, position, position + size) < 0

    def define(self, position: int, size: int) -> None:
        if self.defined is not None:
            self.defined[position : position + size] = b"\1" * size
            self.poison.pop(position, None)

    def store_poison(self, position: int, size: int, poison: Poison) -> None:
        if self.defined is None:
            self.defined = bytearray(b"\1") * self.size
        self.defined[position : position + size] = self.data[position : position + size] = bytes(size)
        self.poison[position] = poison

    def require(self, start: int, size: int) -> None:
        """Raise unless these bytes may be touched."""
        if self.ended_by is not None:
            raise UndefinedBehavior("use of memory after it was freed").note("it was freed here", self.ended_by.loc)
        if start < 0 or start + size > self.size:
            raise UndefinedBehavior(f"out-of-bounds access at byte {start} of a buffer of {self.size} bytes")


class MemRef:
    """A view of a buffer. `base` counts bytes, and `offset` and `strides` count elements from there.

    An element is one cell, or `lanes` of them if it is a vector. A layout without strides is in `mapping`.
    """

    __slots__ = ("buffer", "base", "offset", "sizes", "strides", "cell", "lanes", "element_size", "mapping")

    def __init__(self, buffer: Buffer, base: int, sizes: Sequence[int], cell: Cell, lanes: int | None) -> None:
        self.buffer, self.base, self.cell, self.lanes = buffer, base, cell, lanes
        self.element_size = cell.size * (lanes or 1)
        self.offset, self.sizes = 0, sizes
        self.strides: Sequence[int] = dense_strides(sizes)
        self.mapping: tuple[AffineMap, Sequence[int]] | None = None

    def restrided(self, offset: int, sizes: Sequence[int], strides: Sequence[int]) -> MemRef:
        if any(size < 0 for size in sizes):
            raise UndefinedBehavior(f"a view has the negative size {min(sizes)}")
        view = MemRef(self.buffer, self.base, sizes, self.cell, self.lanes)
        view.offset, view.strides = offset, strides
        return view

    def position(self, indices: Sequence[int]) -> int:
        """Where an element starts in the buffer."""
        for index, size in zip(indices, self.sizes):
            if not 0 <= index < size:
                shown = [signed(index, 64) for index in indices]
                raise UndefinedBehavior(f"out-of-bounds access: index {shown} in a memref of shape {list(self.sizes)}")
        return self.unchecked_position(indices)

    def unchecked_position(self, indices: Sequence[int]) -> int:
        if self.mapping is not None:
            indices = self.mapping[0].evaluate([*indices, *self.mapping[1]])
        return self.base + (self.offset + sum(map(mul, indices, self.strides))) * self.element_size

    def points(self) -> Iterator[tuple[int, ...]]:
        return product(*map(range, self.sizes)) if all(self.sizes) else iter(())

    def cells(self) -> list[int]:
        """The position of every scalar, in row-major order."""
        lanes = range(0, self.element_size, self.cell.size)
        return [start + lane for start in map(self.unchecked_position, self.points()) for lane in lanes]

    @property
    def is_dense(self) -> bool:
        pairs = zip(self.sizes, self.strides, dense_strides(self.sizes))
        return self.mapping is None and all(size == 1 or stride == dense for size, stride, dense in pairs)

    @property
    def dense_span(self) -> tuple[int, int]:
        """The first byte of a dense view, and the number of its bytes."""
        return self.base + self.offset * self.element_size, prod(self.sizes) * self.element_size

    def lay_out(self, type: MemRefType, symbols: Sequence[int] = ()) -> int:
        """Take the layout of `type`, dense where that leaves a choice. Returns the number of elements spanned."""
        layout, mapping = strides_and_offset(type), layout_map(type)
        if layout is None or (symbols and mapping.symbols):
            self.mapping = mapping, [*symbols, *[0] * mapping.symbols]
            images = [mapping.evaluate([*point, *self.mapping[1]]) for point in self.points()]
            extents = [max(coordinates) + 1 for coordinates in zip(*images)] or [0] * len(mapping.results)
            self.strides = dense_strides(extents)
            if layout is not None:  # linear once the symbols are known, so that it can be sliced
                self._find_strides()
            return prod(extents)
        self.strides = [dense if stride == DYNAMIC else stride for stride, dense in zip(layout[0], self.strides)]
        self.offset = 0 if layout[1] == DYNAMIC else layout[1]
        reach = sum(max(stride, 0) * (size - 1) for size, stride in zip(self.sizes, self.strides))
        return self.offset + reach + 1 if all(self.sizes) else 0

    def _find_strides(self) -> None:
        rank = len(self.sizes)
        units = [[int(axis == moved) for axis in range(rank)] for moved in range(-1, rank)]
        origin, *steps = [(self.unchecked_position(unit) - self.base) // self.element_size for unit in units]
        self.offset, self.strides, self.mapping = origin, [step - origin for step in steps], None


def dense_strides(sizes: Sequence[int]) -> list[int]:
    return [prod(sizes[axis + 1 :]) for axis in range(len(sizes))]


class Observer:
    """Hears of every access to memory, every call and print, and the iterations of parallel loops."""

    def read(self, op: Op, buffer: Buffer, position: int, size: int) -> None:
        """`op` reads a scalar."""

    def write(self, op: Op, buffer: Buffer, position: int, size: int) -> None:
        """`op` writes a scalar."""

    def iteration(self, loop: Op, point: Sequence[int] | None) -> None:
        """A parallel loop starts the iteration at `point`, or ends if that is None."""

    def call(self, op: Op, callee: Op) -> None:
        """`op` is about to call a function, which may be external."""

    def printed(self, op: Op, values: Sequence[Any]) -> None:
        """A `vector.print` has printed its operands."""


class Memory:
    """All buffers of one run."""

    def __init__(self, limit: int, observer: Observer | None) -> None:
        self.limit, self.observer = limit, observer
        self.in_use = 0
        self._next_address = _ALIGNMENT
        self._handles = handle_cell([])

    def view(self, buffer: Buffer, base: int, sizes: Sequence[int], element: Type) -> MemRef:
        """A dense view of elements of any type."""
        cell = self._handles if is_memref(element) else cell_of(element.scalar)
        return MemRef(buffer, base, sizes, cell, element.size if isinstance(element, VectorType) else None)

    def allocate(self, op: Op, type: MemRefType, sizes: Sequence[int], symbols: Sequence[int] = ()) -> MemRef:
        if any(size < 0 for size in sizes):
            raise UndefinedBehavior(f"an allocation has the negative size {min(sizes)}")
        view = self.view(Buffer(memoryview(b""), op, 0), 0, sizes, type.element)
        self._require_room(prod(sizes) * view.element_size)
        size = max(view.lay_out(type, symbols), 0) * view.element_size
        self._require_room(size)
        self.in_use += size
        view.buffer = Buffer(memoryview(bytearray(size)), op, self._next_address)
        view.buffer.defined = bytearray(size)
        self._next_address += (size // _ALIGNMENT + 1) * _ALIGNMENT
        return view

    def _require_room(self, size: int) -> None:
        if self.in_use + size > self.limit:
            raise LimitError(f"allocating {size} bytes passes the interpreter's memory limit of {self.limit} bytes")

    def free(self, op: Op, buffer: Buffer) -> None:
        buffer.ended_by, buffer.data, buffer.defined = op, memoryview(b""), None
        self.in_use -= buffer.size

    def read(self, op: Op, view: MemRef, position: int) -> Any:
        """The scalar at a position; poison if there is none."""
        buffer, cell = view.buffer, view.cell
        buffer.require(position, cell.size)
        if self.observer is not None:
            self.observer.read(op, buffer, position, cell.size)
        if buffer.defined is None or buffer.is_defined(position, cell.size):
            return cell.read(buffer.data, position)
        return buffer.poison.get(position, Poison(UNWRITTEN, op.loc))

    def write(self, op: Op, view: MemRef, position: int, value: Any) -> None:
        buffer, cell = view.buffer, view.cell
        buffer.require(position, cell.size)
        if buffer.is_constant:
            raise UndefinedBehavior("write to constant memory")
        if self.observer is not None:
            self.observer.write(op, buffer, position, cell.size)
        if value.__class__ is Poison:
            buffer.store_poison(position, cell.size, value)
        else:
            cell.write(buffer.data, position, value)
            buffer.define(position, cell.size)

    def load(self, op: Op, view: MemRef, position: int) -> Any:
        """The element at a position."""
        if view.lanes is None:
            return self.read(op, view, position)
        return tuple(self.read(op, view, position + lane * view.cell.size) for lane in range(view.lanes))

    def store(self, op: Op, view: MemRef, position: int, value: Any) -> None:
        if view.lanes is None:
            self.write(op, view, position, value)
            return
        for lane, scalar in enumerate(value):
            self.write(op, view, position + lane * view.cell.size, scalar)

    def copy(self, op: Op, source: MemRef, target: MemRef) -> None:
        """Copy between two views of one shape."""
        (start, size), (to, _) = source.dense_span, target.dense_span
        is_plain = self.observer is None and not target.buffer.is_constant and not target.buffer.poison
        if is_plain and size and source.is_dense and target.is_dense and source.buffer.is_defined(start, size):
            source.buffer.require(start, size)
            target.buffer.require(to, size)
            target.buffer.data[to : to + size] = source.buffer.data[start : start + size]
            target.buffer.define(to, size)
            return
        values = [self.read(op, source, position) for position in source.cells()]
        for position, value in zip(target.cells(), values):
            self.write(op, target, position, value)
