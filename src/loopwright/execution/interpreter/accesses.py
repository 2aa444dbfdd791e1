"""The ops that read and write memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate, product
from math import prod
from operator import add
from typing import Any

from loopwright.dialects.arith import combiner
from loopwright.dialects.arith.base import width_of
from loopwright.dialects.values import Poison, lanes_of
from loopwright.execution.interpreter.machine import (
    Exit,
    Frame,
    Jump,
    Machine,
    Segment,
    Step,
    UnsupportedOp,
    control_for,
    step_for,
)
from loopwright.execution.interpreter.memory import UNWRITTEN, MemRef
from loopwright.execution.interpreter.operands import Reader, map_reader, signed_reader
from loopwright.ir.core import Op, Value
from loopwright.ir.diagnostics import UndefinedBehavior
from loopwright.ir.interfaces import Access
from loopwright.ir.types import VectorType, is_memref, signed

Places = Callable[[Frame], Sequence[int | None]]
"""Finds the position of each element that a vector access moves; None for one that it skips."""


@step_for("memref.load", "affine.load")
def load(op: Access, machine: Machine) -> Step:
    buffer, result, subscripts = op.buffer, op.results[0], map_reader(op.subscripts())
    fills_lanes = bool(result.users) and all(user.name.startswith("vector.") for user in result.users)
    read, is_strict = machine.memory.load, not machine.lazy_reads and not fills_lanes

    def run(frame: Frame) -> None:
        view = frame[buffer]
        value = frame[result] = read(op, view, view.position(subscripts(frame)))
        if value.__class__ is Poison and is_strict and value.reason is UNWRITTEN:
            value.use()

    return run


@step_for("memref.store", "affine.store")
def store(op: Access, machine: Machine) -> Step:
    buffer, value, subscripts, write = op.buffer, op.operands[0], map_reader(op.subscripts()), machine.memory.store

    def run(frame: Frame) -> None:
        view = frame[buffer]
        write(op, view, view.position(subscripts(frame)), frame[value])

    return run


@step_for("memref.copy")
def copy(op: Op, machine: Machine) -> Step:
    def run(frame: Frame) -> None:
        source, target = (frame[operand] for operand in op.operands)
        if list(source.sizes) != list(target.sizes):
            raise UndefinedBehavior(f"copy from shape {list(source.sizes)} to shape {list(target.sizes)}")
        machine.spend(prod(source.sizes))
        machine.memory.copy(op, source, target)

    return run


@step_for("memref.prefetch", "affine.prefetch", "memref.dma_wait", "affine.dma_wait")
def nothing(op: Op, machine: Machine) -> Step:
    return lambda frame: None


@step_for("memref.dma_start", "affine.dma_start")
def direct_transfer(op: Any, machine: Machine) -> Step:
    """It is complete at once. The stride applies to the side in the slower (lower) memory space."""
    ends = [
        (buffer, (signed_reader if op.name.startswith("memref") else map_reader)(subscripts))
        for buffer, subscripts in (op.source, op.destination)
    ]
    spaces = [getattr(buffer.type.space, "value", 0) for buffer, _ in ends]
    strided_end = int(spaces[0] > spaces[1])
    counts = signed_reader([op.num_elements, *(op.striding or (1, 1))])

    def positions(frame: Frame, end: int) -> list[int]:
        view, (count, stride, run) = frame[ends[end][0]], counts(frame)
        machine.spend(max(count, 0))
        offsets = [k // run * stride + k % run if end == strided_end else k for k in range(count)]
        start = view.position(ends[end][1](frame)) if offsets else 0
        return [start + offset * view.element_size for offset in offsets]

    def run(frame: Frame) -> None:
        values = [machine.memory.load(op, frame[ends[0][0]], position) for position in positions(frame, 0)]
        for position, value in zip(positions(frame, 1), values):
            machine.memory.store(op, frame[ends[1][0]], position, value)

    return run


@step_for("memref.atomic_rmw")
def atomic_update(op: Any, machine: Machine) -> Step:
    combine, subscripts = combiner(op.kind, op.value.type), signed_reader(op.indices)

    def run(frame: Frame) -> None:
        view = frame[op.memref]
        position = view.position(subscripts(frame))
        old = frame[op.result] = machine.memory.load(op, view, position)
        machine.memory.store(op, view, position, combine(old, frame[op.value]))

    return run


@control_for("memref.generic_atomic_rmw")
def generic_atomic_update(op: Any, machine: Machine, finish: Jump) -> Exit:
    subscripts = signed_reader(op.indices)

    def commit(frame: Frame, values: Sequence[Any]) -> Segment | None:
        machine.memory.store(op, frame[op.memref], frame[op], values[0])
        return finish(frame, [frame[op.regions[0].entry.args[0]]])

    enter = machine.enter_region(op.regions[0], commit)

    def start(frame: Frame) -> Segment | None:
        frame[op] = frame[op.memref].position(subscripts(frame))
        return enter(frame, [machine.memory.load(op, frame[op.memref], frame[op])])

    return start


def _enabled(op: Op, count: int) -> Callable[[Frame], Sequence[Any]]:
    """Reads the op's own mask together with that of a `vector.mask` around it."""
    holders = [holder for holder in (op, op.parent_op) if holder is not None and holder.name.startswith("vector.")]
    masks: list[Value] = [mask for holder in holders if (mask := getattr(holder, "mask", None))]
    if not masks:
        return lambda frame: (True,) * count
    return lambda frame: list(map(all, zip(*[frame[mask] for mask in masks])))


def _block_places(op: Access, type: VectorType, subscripts: Reader) -> Places:
    """A block along the innermost dimensions."""
    buffer, rank = op.buffer, op.buffer_type.rank
    shape = () if isinstance(op.buffer_type.element, VectorType) else type.shape
    offsets = [((0,) * rank + point)[len(point) :] for point in product(*map(range, shape))]
    enabled = _enabled(op, len(offsets))
    is_packed = op.name in ("vector.expandload", "vector.compressstore")

    def places(frame: Frame) -> list[int | None]:
        position, start, mask = frame[buffer].position, subscripts(frame), enabled(frame)
        moves = [offsets[min(used, len(offsets) - 1)] for used in accumulate(mask, initial=0)] if is_packed else offsets
        return [position(list(map(add, start, move))) if on else None for move, on in zip(moves, mask)]

    return places


def _indexed_places(op: Any, type: VectorType, subscripts: Reader) -> Places:
    enabled, width = _enabled(op, type.size), width_of(op.index_vec.type)

    def places(frame: Frame) -> list[int | None]:
        view: MemRef = frame[op.memref]
        start, step = view.unchecked_position(subscripts(frame)), view.element_size * [1, *view.strides][-1]
        lanes = zip(frame[op.index_vec], enabled(frame))
        return [start + signed(offset, width) * step if on else None for offset, on in lanes]

    return places


def _transfer_places(op: Any, type: VectorType, subscripts: Reader) -> Places:
    elements, enabled = op.elements(), _enabled(op, type.size)
    unsure = [axis for axis, safe in zip(op.axes, op.in_bounds) if axis is not None and not safe]

    def places(frame: Frame) -> list[int | None]:
        view, start, mask = frame[op.memref], subscripts(frame), enabled(frame)
        points = [list(map(add, start, offsets)) if mask[lane] else None for offsets, lane in elements]
        return [
            None if point is None or any(point[axis] >= view.sizes[axis] for axis in unsure) else view.position(point)
            for point in points
        ]

    return places


def _places(op: Access, vector: Value) -> Places:
    if not isinstance(vector.type, VectorType) or any(vector.type.scalable) or not is_memref(op.buffer.type):
        raise UnsupportedOp(f"the interpreter cannot run '{op.name}' on scalable vectors or tensors")
    find = (
        _indexed_places if "index_vec" in op.fields else _transfer_places if "in_bounds" in op.fields else _block_places
    )
    return find(op, vector.type, map_reader(op.subscripts()))


@step_for("affine.vector_load", "vector.load", "vector.maskedload", "vector.expandload")
@step_for("vector.gather", "vector.transfer_read")
def vector_load(op: Access, machine: Machine) -> Step:
    buffer, result, read = op.buffer, op.results[0], machine.memory.load
    places, fallback = _places(op, result), getattr(op, "pass_thru", None) or getattr(op, "padding", None)

    def run(frame: Frame) -> None:
        view = frame[buffer]
        lanes: list[Any] = []
        others = lanes_of(frame[fallback]) if fallback else ()
        for k, position in enumerate(places(frame)):
            if position is None:
                lanes += others if view.lanes else [others[k % len(others)]]
            else:
                lanes += lanes_of(read(op, view, position))
        frame[result] = tuple(lanes)

    return run


@step_for("affine.vector_store", "vector.store", "vector.maskedstore", "vector.compressstore")
@step_for("vector.scatter", "vector.transfer_write")
def vector_store(op: Any, machine: Machine) -> Step:
    buffer, value, places, write = op.buffer, op.value, _places(op, op.value), machine.memory.store

    def run(frame: Frame) -> None:
        view, lanes = frame[buffer], frame[value]
        for k, position in enumerate(places(frame)):
            if position is not None:
                write(op, view, position, lanes[k * view.lanes : (k + 1) * view.lanes] if view.lanes else lanes[k])

    return run
