"""The code for the ops of `vector` that read or write memory. A block of elements moves row by row."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from loopwright.dialects import vector
from loopwright.dialects.memref.common import ranked
from loopwright.dialects.vector.common import fixed_shape, points
from loopwright.execution.native.codegen.code import VOID, Code, Kind, Reg, long
from loopwright.execution.native.codegen.emitter import Emitter, Parts, emits
from loopwright.execution.native.codegen.indexing import address_of, evaluate
from loopwright.execution.native.codegen.values import (
    Descriptor,
    alignment_of,
    kind_of,
    load_value,
    store_value,
    stored_kind,
    to_stored,
)
from loopwright.execution.storage import storage_size
from loopwright.ir.core import Op, Value
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.interfaces import Access
from loopwright.ir.types import Type, VectorType


class Row(NamedTuple):
    """Lanes in memory: those that follow one pointer, or one for each of a vector of pointers."""

    address: Reg
    lanes: int
    mask: Reg | None


def enclosing_mask(e: Emitter, op: Op) -> Reg | None:
    parent = op.parent_op
    return e.one(parent.mask) if isinstance(parent, vector.Mask) else None


def _masked_call(code: Code, name: str, row: Row, value: Reg, scalar: Type, is_read: bool) -> Reg:
    address = row.address._replace(name=f"align {alignment_of(scalar)} {row.address.name}")
    mask = row.mask or value.kind.of("i1").constant(1)
    pointers = "" if name in ("expandload", "compressstore") else f".{address.kind.suffix}"
    name = f"llvm.masked.{name}.{value.kind.suffix}{pointers}"
    return code.call(value.kind, name, address, mask, value) if is_read else code.call(VOID, name, value, address, mask)


def _read(code: Code, row: Row, scalar: Type, other: Reg | None, intrinsic: str = "") -> Reg:
    kind = Kind(kind_of(scalar).scalar, row.lanes)
    if row.mask is None and not row.address.kind.lanes:
        return load_value(code, row.address, VectorType([row.lanes], scalar))[0]
    fill = to_stored(code, other, scalar) if other else stored_kind(kind, scalar).poison
    name = intrinsic or ("gather" if row.address.kind.lanes else "load")
    return code.cast("trunc", _masked_call(code, name, row, fill, scalar, True), kind)


def _write(code: Code, row: Row, scalar: Type, value: Reg, intrinsic: str = "") -> None:
    if row.mask is None and not row.address.kind.lanes:
        store_value(code, [value], row.address, VectorType([row.lanes], scalar))
    else:
        name = intrinsic or ("scatter" if row.address.kind.lanes else "store")
        stored = to_stored(code, value, scalar)
        _masked_call(code, name, row, stored, scalar, False)
        if name == "store" and stored.kind.scalar in ("i8", "i16", "i32"):
            # With AVX-512, LLVM merges a truncation into its only user, and then writes the untruncated lane if the
            # mask is a constant with one bit set. A second use keeps them apart, and costs no instruction.
            code.assembly.declarations["llvm.fake.use"] = "declare void @llvm.fake.use(...)"
            code.do(f"call void (...) @llvm.fake.use({stored})")


def _read_rows(e: Emitter, rows: Sequence[Row], scalar: Type, other: Reg | None) -> Reg:
    e.vector_accesses += 1
    pieces = [
        _read(e.code, row, scalar, other and e.code.shuffle(other, range(k * row.lanes, (k + 1) * row.lanes)))
        for k, row in enumerate(rows)
    ]
    return e.code.concatenate(pieces)


def _write_rows(e: Emitter, rows: Sequence[Row], scalar: Type, value: Reg) -> None:
    e.vector_accesses += 1
    for k, row in enumerate(rows):
        _write(e.code, row, scalar, e.code.shuffle(value, range(k * row.lanes, (k + 1) * row.lanes)))


def _strided(code: Code, start: Reg, stride: Reg, lanes: int, element: Type) -> Reg:
    if stride.known == 1 or lanes == 1:
        return start
    steps = code.binary("mul", code.splat(stride, lanes), Kind("i64", lanes).bits(range(lanes)))
    return code.advance(start, steps, storage_size(element), inside=False)


def _block_rows(e: Emitter, op: Access, moved: Value, mask: Reg | None) -> list[Row]:
    """The rows of a vector that lies along the last dimensions of the buffer."""
    code, buffer, element = e.code, e.buffer(op.buffer), op.buffer_type.element
    start = address_of(e, op, inside=mask is None)
    if isinstance(element, VectorType):
        return [Row(start, element.size, mask)]
    *outer, width = fixed_shape(moved) or (1,)
    strides = [*[long(0)] * (len(outer) + 1), *buffer.strides][-len(outer) - 1 :]
    rows = []
    for k, point in enumerate(points(outer)):
        distance = reduce(code.add, map(code.multiply, strides, point), long(0))
        first = code.advance(start, distance, storage_size(element), inside=mask is None)
        address = _strided(code, first, strides[-1] if buffer.strides else long(1), width, element)
        rows.append(Row(address, width, mask and code.shuffle(mask, range(k * width, (k + 1) * width))))
    return rows


@emits(vector.Load, "affine.vector_load")
def load(e: Emitter, op: Access) -> Reg:
    return _read_rows(e, _block_rows(e, op, op.results[0], None), op.results[0].type.scalar, None)


@emits(vector.Store, "affine.vector_store")
def store(e: Emitter, op: Access) -> None:
    value = op.operands[0]
    _write_rows(e, _block_rows(e, op, value, None), value.type.scalar, e.one(value))


@emits(vector.MaskedLoad)
def masked_load(e: Emitter, op: vector.MaskedLoad) -> Reg:
    return _read_rows(e, _block_rows(e, op, op.result, e.one(op.mask)), op.result.type.scalar, e.one(op.pass_thru))


@emits(vector.MaskedStore)
def masked_store(e: Emitter, op: vector.MaskedStore) -> None:
    _write_rows(e, _block_rows(e, op, op.value, e.one(op.mask)), op.value.type.scalar, e.one(op.value))


@emits(vector.ExpandLoad)
def expand_load(e: Emitter, op: vector.ExpandLoad) -> Reg:
    row = Row(address_of(e, op, inside=False), kind_of(op.result.type).lanes, e.one(op.mask))
    return _read(e.code, row, op.result.type.scalar, e.one(op.pass_thru), "expandload")


@emits(vector.CompressStore)
def compress_store(e: Emitter, op: vector.CompressStore) -> None:
    row = Row(address_of(e, op, inside=False), kind_of(op.value.type).lanes, e.one(op.mask))
    _write(e.code, row, op.value.type.scalar, e.one(op.value), "compressstore")


def _scattered(e: Emitter, op: vector.Gather | vector.Scatter) -> Row:
    code, steps, mask = e.code, e.one(op.index_vec), e.one(op.mask)
    for stride in e.buffer(op.memref).strides[-1:]:
        if stride.known != 1:
            steps = code.binary("mul", code.resize(steps, 64), code.splat(stride, steps.kind.lanes))
    if outer := enclosing_mask(e, op):
        mask = code.binary("and", mask, outer)
    start = address_of(e, op, inside=False)
    return Row(code.advance(start, steps, storage_size(op.buffer_type.element), inside=False), steps.kind.lanes, mask)


@emits(vector.Gather)
def gather(e: Emitter, op: vector.Gather) -> Reg:
    return _read_rows(e, [_scattered(e, op)], op.result.type.scalar, e.one(op.pass_thru))


@emits(vector.Scatter)
def scatter(e: Emitter, op: vector.Scatter) -> None:
    _write_rows(e, [_scattered(e, op)], op.value.type.scalar, e.one(op.value))


def _transfer_rows(e: Emitter, op: vector.TransferRead | vector.TransferWrite) -> tuple[list[Row], list[int]]:
    """The rows that a transfer touches, in the buffer's order, and which of their lanes each of its own is."""
    code, buffer, element = e.code, e.buffer(op.memref), op.buffer_type.element
    start, mask = evaluate(e, op.subscripts()), e.one(op.mask) if op.mask else enclosing_mask(e, op)
    elements = [(tuple(offsets), lane) for offsets, lane in op.elements()]
    mask_lanes = dict(sorted(elements))
    places, axes = list(mask_lanes), [axis for axis in op.axes if axis is not None]
    unsure = [axis for axis, is_inside in zip(op.axes, op.in_bounds) if axis is not None and not is_inside]
    inner = element.size if isinstance(element, VectorType) else 1
    width = places[-1][max(axes)] + 1 if axes and not isinstance(element, VectorType) else 1
    rows = []
    for first in range(0, len(places), width):
        run = [place for place in places[first : first + width] for _ in range(inner)]
        masks = [code.shuffle(mask, [mask_lanes[place] for place in run])] if mask else []
        for axis in unsure:
            room = code.binary("sub", buffer.sizes[axis], start[axis])
            masks.append(code.lanes_below([place[axis] for place in run], room))
        address = buffer.address(code, element, map(code.add, start, run[0]), inside=not masks)
        address = _strided(code, address, buffer.strides[max(axes)] if axes else long(1), width, element)
        rows.append(Row(address, len(run), reduce(lambda a, b: code.binary("and", a, b), masks) if masks else None))
    numbers = {place: position for position, place in enumerate(places)}
    return rows, [numbers[place] * inner + lane for place, _ in elements for lane in range(inner)]


def _require_one_type(op: vector.TransferRead | vector.TransferWrite) -> Type:
    scalar = op.moved.type.scalar
    if scalar is not op.buffer_type.element.scalar:
        raise ExecutionError(f"'{op.name}' between different element types cannot be compiled")
    return scalar


@emits(vector.TransferRead)
def transfer_read(e: Emitter, op: vector.TransferRead) -> Reg:
    code, scalar, padding = e.code, _require_one_type(op), e.one(op.padding)
    rows, lanes = _transfer_rows(e, op)
    count, period = len(rows) * rows[0].lanes, padding.kind.lanes
    other = code.shuffle(padding, [lane % period for lane in range(count)]) if period else code.splat(padding, count)
    return code.shuffle(_read_rows(e, rows, scalar, other), lanes)


@emits(vector.TransferWrite)
def transfer_write(e: Emitter, op: vector.TransferWrite) -> None:
    rows, lanes = _transfer_rows(e, op)
    in_memory_order = e.code.shuffle(e.one(op.value), sorted(range(len(lanes)), key=lanes.__getitem__))
    _write_rows(e, rows, _require_one_type(op), in_memory_order)


@emits(vector.TypeCast)
def type_cast(e: Emitter, op: vector.TypeCast) -> Parts:
    source = e.buffer(op.memref)
    start = source.address(e.code, ranked(op.memref).element, (), inside=False)
    return Descriptor(source.allocated, start, long(0), (), ()).parts
