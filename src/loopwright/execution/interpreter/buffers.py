"""The ops that allocate buffers, make views of them and ask about them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import cycle, pairwise
from math import prod
from operator import mul
from typing import Any

from loopwright.dialects.values import from_attribute, lanes_of
from loopwright.execution.elements import as_dense
from loopwright.execution.interpreter.machine import Frame, Machine, Step, UnsupportedOp, step_for
from loopwright.execution.interpreter.memory import MemRef, dense_strides
from loopwright.execution.interpreter.operands import signed_reader
from loopwright.ir.attributes import UNIT, Attribute, element_size
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import UndefinedBehavior
from loopwright.ir.layouts import may_equal, strides_and_offset
from loopwright.ir.types import MemRefType, signed, unsigned


def _giving(op: Op, compute: Callable[[Frame], Any]) -> Step:
    result = op.results[0]

    def run(frame: Frame) -> None:
        frame[result] = compute(frame)

    return run


def _deriving(op: Op, derive: Callable[[MemRef, Frame], Any]) -> Step:
    """The step of an op whose result follows from the view that is its first operand."""
    source = op.operands[0]
    return _giving(op, lambda frame: derive(frame[source], frame))


@step_for("memref.alloc", "memref.alloca")
def allocate(op: Any, machine: Machine) -> Step:
    sizes, layout_symbols = signed_reader(op.result_sizes), signed_reader(op.symbol_operands)

    def make(frame: Frame) -> MemRef:
        view = machine.memory.allocate(op, op.results[0].type, sizes(frame), layout_symbols(frame))
        if op.name == "memref.alloca":
            machine.calls[-1].stack_buffers.append(view.buffer)
        return view

    return _giving(op, make)


def _release(op: Op, view: MemRef, machine: Machine) -> None:
    """The caller's memory counts as allocated, as a function may take it over."""
    buffer = view.buffer
    buffer.require(0, 0)
    if buffer.origin is not None and buffer.origin.name not in ("memref.alloc", "memref.realloc"):
        raise UndefinedBehavior(f"memory from '{buffer.origin.name}' cannot be freed")
    machine.memory.free(op, buffer)


@step_for("memref.dealloc")
def deallocate(op: Op, machine: Machine) -> Step:
    return lambda frame: _release(op, frame[op.operands[0]], machine)


@step_for("memref.realloc")
def reallocate(op: Any, machine: Machine) -> Step:
    sizes = signed_reader(op.operands[1:] or op.result.type.shape)

    def move(old: MemRef, frame: Frame) -> MemRef:
        new = machine.memory.allocate(op, op.result.type, sizes(frame))
        kept = [min(old.sizes[0], new.sizes[0])]
        machine.spend(kept[0])
        machine.memory.copy(op, old.restrided(old.offset, kept, [1]), new.restrided(0, kept, [1]))
        _release(op, old, machine)
        return new

    return _deriving(op, move)


@step_for("memref.get_global")
def get_global(op: Any, machine: Machine) -> Step:
    definition = machine.symbols.lookup(op, op.global_name)
    assert definition is not None
    return _giving(op, lambda frame: global_view(machine, definition))


def global_view(machine: Machine, definition: Any) -> MemRef:
    """The memory of a `memref.global`, set up on first use. One without an initial value starts as zeros."""
    if definition in machine.globals:
        return machine.globals[definition]
    if definition.is_declaration:
        raise UnsupportedOp(f"the global @{definition.symbol_name} is not defined in this module")
    return _static_view(machine, definition, definition.type, definition.initial_value, bool(definition.constant))


def constant_buffer(op: Op, machine: Machine) -> Step:
    """A constant of memref type is like a constant global."""
    type = op.results[0].type
    assert isinstance(type, MemRefType)
    view = _static_view(machine, op, type, op.attrs["value"], is_constant=True)
    return _giving(op, lambda frame: view)


def _static_view(machine: Machine, origin: Op, type: MemRefType, initial: Attribute, is_constant: bool) -> MemRef:
    view = machine.globals[origin] = machine.memory.allocate(origin, type, type.shape)
    view.buffer.defined, view.buffer.is_constant = None, is_constant
    if initial is UNIT:
        return view
    dense, (start, size) = as_dense(initial), view.dense_span
    if view.is_dense and size and element_size(dense.type.element) == view.cell.size:
        view.buffer.data[start : start + size] = dense.data * (size // len(dense.data))
        return view
    for position, lane in zip(view.cells(), cycle(lanes_of(from_attribute(dense)))):
        view.cell.write(view.buffer.data, position, lane)
    return view


def _strided(view: MemRef) -> MemRef:
    if view.mapping is not None:
        raise UnsupportedOp("the interpreter cannot take a view of a memref whose layout has no strides")
    return view


@step_for("memref.cast")
def cast(op: Op, machine: Machine) -> Step:
    type = op.results[0].type

    def checked(view: MemRef, frame: Frame) -> MemRef:
        if isinstance(type, MemRefType) and not _has_type(view, type):
            raise UndefinedBehavior(
                f"cast to {type} of a memref with shape {list(view.sizes)}, "
                f"strides {list(view.strides)} and offset {view.offset}"
            )
        return view

    return _deriving(op, checked)


def _has_type(view: MemRef, type: MemRefType) -> bool:
    if len(view.sizes) != type.rank or not all(map(may_equal, view.sizes, type.shape)):
        return False
    layout = strides_and_offset(type)
    if layout is None or view.mapping is not None or not all(view.sizes):
        return True
    strides = zip(view.sizes, view.strides, layout[0])
    return may_equal(view.offset, layout[1]) and all(size == 1 or may_equal(a, b) for size, a, b in strides)


@step_for("memref.assume_alignment")
def assume_alignment(op: Op, machine: Machine) -> Step:
    return _deriving(op, lambda view, frame: view)


@step_for("memref.subview")
def subview(op: Any, machine: Machine) -> Step:
    readers = [signed_reader(entries) for entries in (op.mixed_offsets, op.mixed_sizes, op.mixed_strides)]
    kept = op.kept_dimensions

    def sliced(view: MemRef, frame: Frame) -> MemRef:
        offsets, sizes, steps = (read(frame) for read in readers)
        offset = view.offset + sum(map(mul, offsets, _strided(view).strides))
        return view.restrided(offset, [sizes[k] for k in kept], [view.strides[k] * steps[k] for k in kept])

    return _deriving(op, sliced)


@step_for("memref.reinterpret_cast")
def reinterpret(op: Any, machine: Machine) -> Step:
    offset, sizes, strides = map(signed_reader, (op.mixed_offsets, op.mixed_sizes, op.mixed_strides))
    return _deriving(op, lambda view, frame: view.restrided(offset(frame)[0], sizes(frame), strides(frame)))


@step_for("memref.transpose")
def transpose(op: Any, machine: Machine) -> Step:
    order = op.order

    def transposed(view: MemRef, frame: Frame) -> MemRef:
        return view.restrided(view.offset, [view.sizes[k] for k in order], [view.strides[k] for k in order])

    return _deriving(op, transposed)


@step_for("memref.view")
def byte_view(op: Any, machine: Machine) -> Step:
    numbers = signed_reader([op.byte_shift, *op.result_sizes])

    def retyped(view: MemRef, frame: Frame) -> MemRef:
        shift, *sizes = numbers(frame)
        return machine.memory.view(view.buffer, view.dense_span[0] + shift, sizes, op.result.type.element)

    return _deriving(op, retyped)


@step_for("vector.type_cast")
def type_cast(op: Any, machine: Machine) -> Step:
    type = op.result.type
    return _deriving(op, lambda view, _: machine.memory.view(view.buffer, view.dense_span[0], type.shape, type.element))


def _require_same_count(sizes: Sequence[int], new_sizes: Sequence[int]) -> None:
    if prod(sizes) != prod(new_sizes):
        raise UndefinedBehavior(f"shape {list(sizes)} cannot be reshaped to {list(new_sizes)}")


@step_for("memref.expand_shape")
def expand_shape(op: Any, machine: Machine) -> Step:
    read_sizes, groups = signed_reader(op.mixed_sizes), op.reassociation

    def expanded(view: MemRef, frame: Frame) -> MemRef:
        sizes, strides = read_sizes(frame), []
        for group, size, stride in zip(groups, view.sizes, view.strides):
            parts = [sizes[k] for k in group]
            _require_same_count([size], parts)
            strides += [stride * inner for inner in dense_strides(parts)]
        return view.restrided(view.offset, sizes, strides or [1] * len(sizes))

    return _deriving(op, expanded)


@step_for("memref.collapse_shape")
def collapse_shape(op: Any, machine: Machine) -> Step:
    groups = op.reassociation

    def collapsed(view: MemRef, frame: Frame) -> MemRef:
        sizes, strides = [prod(view.sizes[k] for k in group) for group in groups], []
        for group in groups:
            wide = [k for k in group if view.sizes[k] != 1] or group[-1:]
            gaps = [view.strides[a] != view.strides[b] * view.sizes[b] for a, b in pairwise(wide)]
            if any(gaps) and all(sizes):
                raise UndefinedBehavior(f"dimensions {list(group)} are not contiguous, so they cannot be collapsed")
            strides.append(view.strides[wide[-1]])
        return view.restrided(view.offset, sizes, strides)

    return _deriving(op, collapsed)


@step_for("memref.reshape")
def reshape(op: Any, machine: Machine) -> Step:
    width = op.shape.type.element.width

    def reshaped(view: MemRef, frame: Frame) -> MemRef:
        shape = frame[op.shape]
        sizes = [signed(machine.memory.read(op, shape, position), width) for position in shape.cells()]
        _require_same_count(view.sizes, sizes)
        return view.restrided(view.offset, sizes, dense_strides(sizes))

    return _deriving(op, reshaped)


@step_for("memref.dim")
def dimension(op: Op, machine: Machine) -> Step:
    def size(view: MemRef, frame: Frame) -> int:
        index = signed(frame[op.operands[1]], 64)
        if not 0 <= index < len(view.sizes):
            raise UndefinedBehavior(f"a memref of rank {len(view.sizes)} has no dimension {index}")
        return view.sizes[index]

    return _deriving(op, size)


@step_for("memref.rank")
def rank(op: Op, machine: Machine) -> Step:
    return _deriving(op, lambda view, frame: len(view.sizes))


@step_for("memref.extract_aligned_pointer_as_index")
def address(op: Op, machine: Machine) -> Step:
    return _deriving(op, lambda view, frame: unsigned(view.buffer.address + view.base, 64))


@step_for("memref.extract_strided_metadata")
def metadata(op: Op, machine: Machine) -> Step:
    def run(frame: Frame) -> None:
        view = frame[op.operands[0]]
        numbers = [unsigned(number, 64) for number in (view.offset, *view.sizes, *view.strides)]
        frame.update(zip(op.results, [view.restrided(0, (), ()), *numbers]))

    return run
