"""Values that cross between Python and the interpreter. Arrays are shared, never copied."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from loopwright.dialects.values import Poison, lanes_of, normalizer
from loopwright.execution.arguments import Array, Signature, check_results, dtype_of, lane_shape
from loopwright.execution.interpreter.cells import cell_of
from loopwright.execution.interpreter.machine import Machine, UnsupportedOp
from loopwright.execution.interpreter.memory import Buffer, Memory, MemRef
from loopwright.execution.runner_helpers import HELPERS
from loopwright.ir.core import Op
from loopwright.ir.layouts import has_identity_layout, strides_and_offset
from loopwright.ir.types import (
    DYNAMIC,
    I1,
    IndexType,
    IntegerType,
    MemRefType,
    Type,
    UnrankedMemRefType,
    VectorType,
    is_memref,
    signed,
)

_CALL_FUEL = 50  # about as many ops as take as long as a call into Python


def from_python(memory: Memory, values: Sequence[Any], types: Sequence[Type]) -> list[Any]:
    """The interpreter's values for ones that `execution.arguments` has checked."""
    buffers = _shared_buffers({k: values[k] for k, type in enumerate(types) if is_memref(type)})
    converted: list[Any] = []
    for k, (value, type) in enumerate(zip(values, types)):
        if isinstance(type, (MemRefType, UnrankedMemRefType)):
            converted.append(_view_of(memory, value, buffers[k], type))
        elif isinstance(type, VectorType):
            cell, data = cell_of(type.element), memoryview(value.tobytes())
            converted.append(tuple(cell.read(data, position) for position in range(0, len(data), cell.size)))
        else:
            converted.append(normalizer(type)(value))
    return converted


def _shared_buffers(arrays: dict[int, Array]) -> dict[int, Buffer]:
    """A buffer over the memory of each array. Arrays that overlap get the same one."""
    groups: list[tuple[int, int, list[int]]] = []
    for (low, high), key in sorted((byte_bounds(array), key) for key, array in arrays.items()):
        if groups and low < groups[-1][1]:
            groups[-1] = groups[-1][0], max(high, groups[-1][1]), [*groups[-1][2], key]
        else:
            groups.append((low, max(low, high), [key]))
    buffers = {}
    for low, high, keys in groups:
        block = (ctypes.c_char * (high - low)).from_address(low)
        vars(block)["owners"] = [arrays[key] for key in keys]  # they must outlive every view
        buffer = Buffer(memoryview(block).cast("B") if high > low else memoryview(bytearray()), None, low)
        buffer.is_constant = not any(arrays[key].flags.writeable for key in keys)
        buffers.update(dict.fromkeys(keys, buffer))
    return buffers


def _view_of(memory: Memory, array: Array, buffer: Buffer, type: MemRefType | UnrankedMemRefType) -> MemRef:
    rank = array.ndim - len(lane_shape(type.element))
    view = memory.view(buffer, array.ctypes.data - buffer.address, array.shape[:rank], type.element)
    if isinstance(type, MemRefType) and has_identity_layout(type):
        return view
    layout = strides_and_offset(type) if isinstance(type, MemRefType) else ((DYNAMIC,) * rank, 0)
    if isinstance(type, MemRefType):
        view.lay_out(type)
    if layout is not None:
        view.base -= view.offset * view.element_size  # the array starts at the first element, whatever the offset
        strides = zip(layout[0], array.strides)
        view.strides = [given // view.element_size if static == DYNAMIC else static for static, given in strides]
    return view


def to_python(value: Any, type: Type) -> Any:
    """A signed int, a bool, a float, a complex or an array. Raises `PoisonError` if it is poison."""
    for lane in lanes_of(value):
        if isinstance(lane, Poison):
            lane.use()
    if isinstance(type, (MemRefType, UnrankedMemRefType)):
        return _array_of(value, type.element)
    if isinstance(type, VectorType):
        cell = cell_of(type.element)
        data = memoryview(bytearray(cell.size * type.size))
        for k, lane in enumerate(value):
            cell.write(data, k * cell.size, lane)
        return np.frombuffer(data, dtype_of(type.element)).reshape(type.shape)
    if isinstance(type, (IntegerType, IndexType)) and getattr(type, "signedness", "") != "u":
        return bool(value) if type is I1 else signed(value, type.width)
    return value


def _array_of(view: MemRef, element: Type) -> Array:
    dtype, lanes = dtype_of(element.scalar), lane_shape(element)
    shape = (*view.sizes, *lanes)
    if not all(shape):
        return np.empty(shape, dtype)
    if view.mapping is not None:  # no strides describe it, so this one is a copy
        cells = [view.buffer.data[position : position + view.cell.size] for position in view.cells()]
        return np.frombuffer(bytearray().join(cells), dtype).reshape(shape)
    for pick in min, max:
        corner = [pick(0, (size - 1) * stride) for size, stride in zip(view.sizes, view.strides)]
        view.buffer.require(view.base + (view.offset + sum(corner)) * view.element_size, view.element_size)
    strides = [stride * view.element_size for stride in view.strides] + list(np.empty(lanes, dtype).strides)
    array: Array = np.ndarray(shape, dtype, view.buffer.data, view.dense_span[0], strides)
    array.flags.writeable = not view.buffer.is_constant
    return array


def require_no_poison(view: MemRef) -> None:
    """Raise if poison was stored in memory that the caller will see."""
    if view.buffer.poison:
        for position in view.cells():
            if position in view.buffer.poison and not view.buffer.is_defined(position, view.cell.size):
                view.buffer.poison[position].use()


def call_external(machine: Machine, call: Op, callee: Any, values: Sequence[Any]) -> list[Any]:
    """Call the Python function that stands for a declaration. It counts as writing all that it is given."""
    name, type = callee.symbol_name, callee.function_type
    function = machine.externals.get(name) or HELPERS.get(name)
    if function is None:
        raise UnsupportedOp(f"the external function @{name} is not defined: pass it in `externals`")
    arguments = list(map(to_python, values, type.inputs))
    views = [value for value in values if isinstance(value, MemRef)]
    machine.spend(_CALL_FUEL + sum(argument.size for argument in arguments if isinstance(argument, np.ndarray)))
    observer = machine.memory.observer
    before = [bytes(view.buffer.data) if observer else b"" for view in views]
    returned = function(*arguments)
    for view, old in zip(views, before):
        _account_for_external(machine.memory, call, view, old)
    return from_python(
        machine.memory, check_results(Signature(name, type.inputs, type.results), returned), type.results
    )


def _account_for_external(memory: Memory, call: Op, view: MemRef, old: bytes) -> None:
    buffer, size = view.buffer, view.cell.size
    if memory.observer is None and view.is_dense and not buffer.poison:
        buffer.define(*view.dense_span)
        return
    for position in view.cells():
        buffer.define(position, size)
        if memory.observer is not None:
            is_changed = buffer.data[position : position + size] != old[position : position + size]
            (memory.observer.write if is_changed else memory.observer.read)(call, buffer, position, size)
