"""The code for the ops of `memref` that allocate, read or write. Those on descriptors alone are in `views`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import reduce

import loopwright.execution.native.codegen.ops.views  # noqa: F401
from loopwright.dialects import affine, memref
from loopwright.dialects.arith import REDUCTIONS
from loopwright.dialects.memref.common import ranked
from loopwright.execution.native.codegen.code import (
    BIT,
    FALSE,
    INT,
    LONG,
    NULL,
    POINTER,
    VOID,
    Code,
    Join,
    Kind,
    Reg,
    long,
    record,
)
from loopwright.execution.native.codegen.data import global_buffer
from loopwright.execution.native.codegen.emitter import CONTEXT, Emitter, Parts, Steps, emits
from loopwright.execution.native.codegen.indexing import address_of, apply_map
from loopwright.execution.native.codegen.scalars import compute
from loopwright.execution.native.codegen.stack import is_short_lived, needs_heap, scope_of
from loopwright.execution.native.codegen.values import Descriptor, is_row_major, load_value, row_major, store_value
from loopwright.execution.storage import MAX_RANK, WORD, storage_size
from loopwright.ir.core import Op, Value
from loopwright.ir.interfaces import Access
from loopwright.ir.layouts import is_contiguous, layout_map
from loopwright.ir.types import MemRefType, Type, UnrankedMemRefType, VectorType

_CACHE_LINE = 64


def _element(buffer: Value) -> Type:
    assert isinstance(buffer.type, (MemRefType, UnrankedMemRefType))
    return buffer.type.element


@emits(memref.Load, "affine.load")
def load(e: Emitter, op: Access) -> Parts:
    e.vector_accesses += isinstance(op.results[0].type, VectorType)
    return load_value(e.code, address_of(e, op), op.results[0].type)


@emits(memref.Store, "affine.store")
def store(e: Emitter, op: Access) -> None:
    value = op.operands[0]
    e.vector_accesses += isinstance(value.type, VectorType)
    store_value(e.code, e.values[value], address_of(e, op), value.type)


def prefetch_at(e: Emitter, op: memref.Prefetch | affine.Prefetch, subscripts: Parts) -> None:
    if op.is_data_cache:
        address = e.buffer(op.memref).address(e.code, _element(op.memref), subscripts, inside=False)
        e.code.call(VOID, "llvm.prefetch.p0", address, *map(INT.constant, (op.is_write, op.locality_hint, 1)))


@emits(memref.Prefetch)
def prefetch(e: Emitter, op: memref.Prefetch) -> None:
    prefetch_at(e, op, e.each(op.indices))


def _saturating_product(code: Code, factors: Sequence[Reg]) -> Reg:
    """As unsigned numbers, so that a negative or overflowing size fails to allocate."""

    def multiply(lhs: Reg, rhs: Reg) -> Reg:
        if lhs.known is not None and rhs.known is not None:
            return long(min(lhs.known % 2**64 * (rhs.known % 2**64), 2**63 - 1))
        checked = code.call(record([LONG, BIT]), "llvm.umul.with.overflow.i64", lhs, rhs)
        product, overflows = code.unpack(checked, [LONG, BIT])
        return code.select(overflows, long(-1), product)

    return reduce(multiply, factors)


def _lay_out(e: Emitter, type: MemRefType, sizes: Parts, symbols: Parts) -> tuple[Descriptor, Reg]:
    """A descriptor that lacks its pointers, and the bytes that it spans."""
    code, size = e.code, long(storage_size(type.element))
    if is_row_major(type):
        return Descriptor(NULL, NULL, long(0), sizes, row_major(code, sizes)), _saturating_product(code, [size, *sizes])

    def position(dimension: int) -> Reg:
        return apply_map(code, layout_map(type), [*(long(int(d == dimension)) for d in range(type.rank)), *symbols])[0]

    offset = position(-1)
    strides = [code.binary("sub", position(dimension), offset) for dimension in range(type.rank)]
    span = code.add(code.intrinsic("abs", offset, FALSE), 1)
    for extent, stride in zip(sizes, strides):
        reach = _saturating_product(code, [extent, code.intrinsic("abs", stride, FALSE)])
        span = code.intrinsic("uadd.sat", span, reach)
    return Descriptor(NULL, NULL, offset, sizes, strides), _saturating_product(code, [size, span])


def _allocate(
    e: Emitter, op: Op, layout: Descriptor, size: Reg, alignment: int | None, scope: Reg = NULL
) -> Descriptor:
    code, boundary = e.code, long(max(alignment or 0, _CACHE_LINE))
    e.unit.assembly.declarations.setdefault("lw.allocate", "declare noalias ptr @lw.allocate(ptr, i64, i64, ptr)")
    data = code.call(POINTER, "lw.allocate", CONTEXT, size, boundary, scope)
    e.fail_if(code.compare("eq", data, NULL), f"out of memory: cannot allocate {op.results[0].type}", op)
    e.roots[data] = True
    outlives = op in e.unit.lasting
    return layout._replace(allocated=code.call(POINTER, "lw.disown", CONTEXT, data) if outlives else data, aligned=data)


@emits(memref.Alloc, memref.Alloca)
def allocate(e: Emitter, op: memref.Alloc | memref.Alloca) -> Parts:
    code, type = e.code, op.memref.type
    assert isinstance(type, MemRefType)
    layout, size = _lay_out(e, type, e.indices(op.result_sizes), e.each(op.symbol_operands))
    if (isinstance(op, memref.Alloca) and not needs_heap(op)) or is_short_lived(op):
        size_bytes = type.size * storage_size(type.element)
        slot = code.stack_slot(size_bytes, max(op.alignment or 0, _CACHE_LINE if size_bytes >= _CACHE_LINE else 16))
        e.roots[slot] = True
        return layout._replace(aligned=slot).parts
    scope = e.scope_token(scope_of(op)) if isinstance(op, memref.Alloca) else NULL
    if is_row_major(type):
        return _allocate(e, op, layout, size, op.alignment, scope).parts
    # Offsets and strides may be negative, so the origin goes in the middle of twice the room.
    boundary = max(op.alignment or 0, _CACHE_LINE)
    half = code.binary("and", code.intrinsic("uadd.sat", size, long(boundary - 1)), -boundary)
    buffer = _allocate(e, op, layout, code.intrinsic("uadd.sat", half, half), boundary, scope)
    return buffer._replace(aligned=code.advance(buffer.aligned, half)).parts


@emits(memref.Realloc)
def reallocate(e: Emitter, op: memref.Realloc) -> Parts:
    code, old, type = e.code, e.buffer(op.source), op.result.type
    assert isinstance(type, MemRefType)
    layout, size = _lay_out(e, type, e.indices([op.dynamic_result_size or type.shape[0]]), ())
    new = _allocate(e, op, layout, size, op.alignment)
    move(code, old.aligned, new.aligned, code.intrinsic("smin", old.sizes[0], new.sizes[0]), type.element)
    code.call(VOID, "lw.deallocate", CONTEXT, old.allocated)
    return new.parts


@emits(memref.Dealloc)
def deallocate(e: Emitter, op: memref.Dealloc) -> None:
    if is_short_lived(op.memref.op):
        return
    allocated = e.values[op.memref][isinstance(op.memref.type, UnrankedMemRefType)]
    e.code.call(VOID, "lw.deallocate", CONTEXT, allocated)


@emits(memref.AllocaScope)
def allocation_scope(e: Emitter, op: memref.AllocaScope) -> Steps:
    return e.block(op.body_region.entry)


@emits(memref.GetGlobal)
def get_global(e: Emitter, op: memref.GetGlobal) -> Parts:
    symbol = e.unit.symbols.lookup(op, op.global_name)
    assert symbol is not None
    return global_buffer(e, symbol, op.result.type)


def move(code: Code, source: Reg, target: Reg, count: Reg, element: Type) -> None:
    code.call(VOID, "llvm.memmove.p0.p0.i64", target, source, code.multiply(count, storage_size(element)), FALSE)


@emits(memref.Copy)
def copy(e: Emitter, op: memref.Copy) -> None:
    code, element, types = e.code, _element(op.source), [operand.type for operand in op.operands]
    rank = next((type.rank for type in types if isinstance(type, MemRefType)), MAX_RANK)
    source, target = (
        e.buffer(value) if isinstance(value.type, MemRefType) else Descriptor.ranked(code, e.values[value], rank)
        for value in op.operands
    )
    if all(isinstance(type, MemRefType) and (is_row_major(type) or is_contiguous(type)) for type in types):
        count = reduce(code.multiply, source.sizes, long(1))
        move(code, source.address(code, element, (), False), target.address(code, element, (), False), count, element)
        return
    with ExitStack() as loops:
        subscripts = [loops.enter_context(code.repeat(0, size)) for size in source.sizes]
        value = load_value(code, source.address(code, element, subscripts), element)
        store_value(code, value, target.address(code, element, subscripts), element)


def transfer(e: Emitter, op: memref.DmaStart | affine.DmaStart, ends: Sequence[tuple[Value, Parts]]) -> None:
    """A DMA, done at once. Its stride applies to the end in the slower (lower) memory space."""
    code, element, count = e.code, _element(ends[0][0]), e.one(op.num_elements)
    source, target = (e.buffer(buffer).address(code, element, subscripts, False) for buffer, subscripts in ends)
    if not op.striding:
        move(code, source, target, count, element)
        return
    (stride, run), size = e.each(op.striding), storage_size(element)
    source_space, target_space = (getattr(ranked(buffer).space, "value", 0) for buffer, _ in ends)
    with code.repeat(0, count) as dense:
        strided = code.add(code.multiply(code.binary("udiv", dense, run), stride), code.binary("urem", dense, run))
        read, written = (dense, strided) if source_space > target_space else (strided, dense)
        value = load_value(code, code.advance(source, read, size), element)
        store_value(code, value, code.advance(target, written, size), element)


@emits(memref.DmaStart)
def start_dma(e: Emitter, op: memref.DmaStart) -> None:
    transfer(e, op, [(buffer, e.each(subscripts)) for buffer, subscripts in (op.source, op.destination)])


@emits(memref.DmaWait, "affine.dma_wait")
def wait_for_dma(e: Emitter, op: Op) -> None:
    """Every transfer is complete when it has started."""


def _update(e: Emitter, op: memref.AtomicRMW | memref.GenericAtomicRMW, change: Callable[[Parts], Steps]) -> Steps:
    """Replace an element, retrying until no other thread came between. Gives the old value and the new."""
    code, element = e.code, _element(op.memref)
    address, size = e.buffer(op.memref).address(code, element, e.each(op.indices)), storage_size(element)
    if size > WORD:  # loops with these stay on one thread
        old = load_value(code, address, element)
        new = yield from change(old)
        store_value(code, new, address, element)
        return [*old, *new]
    word, slot, retry = Kind(f"i{8 * size}"), code.stack_slot(size), Join(code, ())
    retry.jump(())
    retry.start()
    expected = code.value(word, f"load atomic {word}, {address} monotonic, align {size}")
    code.store(expected, slot)
    old = load_value(code, slot, element)
    new = yield from change(old)
    store_value(code, new, slot, element)
    exchange = f"cmpxchg {address}, {expected}, {code.load(word, slot)} acq_rel monotonic"
    _, succeeded = code.unpack(code.value(record([word, BIT]), exchange), [word, BIT])
    code.leave_if(code.binary("xor", succeeded, 1), retry.label)
    return [*old, *new]


@emits(memref.AtomicRMW)
def atomic_update(e: Emitter, op: memref.AtomicRMW) -> Steps:
    def change(old: Parts) -> Steps:
        yield from ()
        return [reduce_by_kind(e.code, op.kind, op.value.type, old[0], e.one(op.value))]

    return (yield from _update(e, op, change))[:1]


def reduce_by_kind(code: Code, kind: str, type: Type, old: Reg, new: Reg) -> Reg:
    combiner = REDUCTIONS[kind]
    return compute(code, combiner.name, type.scalar, [old, new]) if combiner else new


@emits(memref.GenericAtomicRMW)
def generic_atomic_update(e: Emitter, op: memref.GenericAtomicRMW) -> Steps:
    return (yield from _update(e, op, lambda old: e.block(op.atomic_body.entry, old)))[:1]
