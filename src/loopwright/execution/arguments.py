"""Checking the Python values that are passed to a program. No array is ever copied or cast."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations
from math import prod
from numbers import Complex, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from loopwright.execution import dlpack
from loopwright.execution.storage import storage_size
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.floats import rounder
from loopwright.ir.layouts import has_identity_layout, may_equal, strides_and_offset
from loopwright.ir.types import (
    DYNAMIC,
    F32,
    F64,
    I1,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    Type,
    UnrankedMemRefType,
    VectorType,
    byte_size,
    signed,
)

Array = NDArray[Any]
_OVERLAP_BUDGET = 100_000


class ArgumentError(ExecutionError, TypeError, ValueError):
    """A Python value does not fit the type that the program declares."""


class Signature(NamedTuple):
    """What a caller must know of a function. `written` and `noalias` hold argument positions."""

    name: str
    inputs: Sequence[Type]
    results: Sequence[Type]
    written: Sequence[int] = ()
    noalias: Sequence[int] = ()

    def describe(self, position: int) -> str:
        return f"argument {position} (%arg{position}: {self.inputs[position]}) of @{self.name}"


@cache
def dtypes_of(type: Type) -> tuple[np.dtype[Any], ...]:
    """The dtypes that may hold elements of a scalar type; results get the first. Raw bytes if NumPy has none."""
    if type is I1:
        return (np.dtype(np.bool_),)
    if isinstance(type, (IntegerType, IndexType)) and type.width <= 64:
        signedness = type.signedness if isinstance(type, IntegerType) else ""
        return tuple(np.dtype(f"{kind}{byte_size(type)}") for kind in {"": "iu", "s": "i", "u": "u"}[signedness])
    if isinstance(type, FloatType) and type.name in ("f16", "f32", "f64"):
        return (np.dtype(f"f{byte_size(type)}"),)
    if isinstance(type, FloatType) and type.width <= 16:
        import ml_dtypes

        name = "bfloat16" if type.name == "bf16" else f"float{type.width}_{type.name[2:].lower()}"
        return (np.dtype(getattr(ml_dtypes, name)),)
    if isinstance(type, ComplexType) and type.element in (F32, F64):
        return (np.dtype(f"c{byte_size(type)}"),)
    if isinstance(type, (IntegerType, FloatType, ComplexType)):
        return (np.dtype(f"V{byte_size(type)}"),)
    raise ArgumentError(f"no array can hold elements of type {type}")


def dtype_of(type: Type) -> np.dtype[Any]:
    return dtypes_of(type)[0]


def lane_shape(element: Type) -> tuple[int, ...]:
    """The trailing dimensions that an array needs for a memref's elements: those of a vector, or none."""
    return element.shape if isinstance(element, VectorType) else ()


def check_arguments(signature: Signature, arguments: Sequence[object]) -> list[Any]:
    """The arguments as `converter` gives them. Raises `ArgumentError`, naming the one that does not fit."""
    if len(arguments) != len(signature.inputs):
        raise ArgumentError(f"@{signature.name} takes {len(signature.inputs)} arguments, but got {len(arguments)}")
    values = []
    for position, (argument, type) in enumerate(zip(arguments, signature.inputs)):
        try:
            values.append(converter(type)(argument))
            if position in signature.written:
                _check_output(values[-1])
        except ArgumentError as problem:
            raise ArgumentError(f"{signature.describe(position)}: {problem.diagnostic.message}") from None
    if signature.noalias:
        _check_separate(signature, values)
    return values


def check_results(signature: Signature, returned: Any) -> list[Any]:
    """What a Python callable returned for an external function: nothing, one value or a sequence of them."""
    count = len(signature.results)
    if count > 1 and not (isinstance(returned, (tuple, list)) and len(returned) == count):
        raise ArgumentError(f"the external @{signature.name} must return {count} values")
    try:
        return [converter(type)(value) for value, type in zip(returned if count > 1 else [returned], signature.results)]
    except ArgumentError as problem:
        raise ArgumentError(f"result of the external @{signature.name}: {problem.diagnostic.message}") from None


@cache
def converter(type: Type) -> Callable[[Any], Any]:
    """A function that checks one value.

    It gives an int (signed, but for `i1` and unsigned types), a float rounded to its type, a complex, or
    an ndarray. For a memref that is a view of the caller's memory.
    """
    if isinstance(type, (IntegerType, IndexType)):
        return _integer_converter(type)
    if isinstance(type, FloatType):
        rounded = rounder(type)
        return lambda value: rounded(value if value.__class__ is float else _real(value))
    if isinstance(type, ComplexType) and isinstance(type.element, FloatType):
        return lambda value: _complex(value, type)
    if isinstance(type, VectorType):
        return lambda value: _vector(value, type)
    if isinstance(type, (MemRefType, UnrankedMemRefType)):
        return lambda value: _memref(value, type)
    raise ArgumentError(f"a value of type {type} cannot be passed from Python")


def _integer_converter(type: IntegerType | IndexType) -> Callable[[Any], int]:
    signedness = type.signedness if isinstance(type, IntegerType) else ""
    half = 1 << type.width >> 1
    low, high = 0 if signedness == "u" else -half, half if signedness == "s" else 1 << type.width
    never_negative = signedness == "u" or type is I1

    def convert(value: Any) -> int:
        if value.__class__ is int and 0 <= value < half:
            return int(value)
        try:
            number = int(value) if isinstance(value, np.bool_) else operator.index(value)
        except TypeError:
            raise ArgumentError(f"expected an integer, got {_kind(value)}") from None
        if not low <= number < high:
            raise ArgumentError(f"{number} does not fit in {type}")
        return abs(number) if never_negative else signed(number, type.width)

    return convert


def _real(value: Any) -> float:
    is_small_float = isinstance(value, np.generic) and type(value).__module__ == "ml_dtypes"
    if not (isinstance(value, (float, int, np.floating, Real)) or is_small_float):
        raise ArgumentError(f"expected a real number, got {_kind(value)}")
    try:
        return float(value)
    except OverflowError:
        raise ArgumentError("the number is too large for a float") from None


def _complex(value: Any, type: ComplexType) -> complex:
    if not isinstance(value, Complex):
        raise ArgumentError(f"expected a complex number, got {_kind(value)}")
    part = converter(type.element)
    return complex(part(value.real), part(value.imag))


def _vector(value: Any, type: VectorType) -> Array:
    if isinstance(value, (list, tuple)):
        lanes, dtype = np.array(value, object), dtype_of(type.element)
        numbers = [converter(type.element)(lane) for lane in lanes.flat]
        if dtype.kind == "V" and isinstance(type.element, IntegerType):
            numbers = [(number % 256**dtype.itemsize).to_bytes(dtype.itemsize, "little") for number in numbers]
        value = np.array(numbers, dtype).reshape(lanes.shape)
    array = _typed_array(value, type.element)
    if array.shape != type.shape:
        raise ArgumentError(f"expected shape {type.shape}, got {array.shape}")
    return array


def _kind(value: object) -> str:
    return "None" if value is None else type(value).__name__


def _typed_array(value: Any, element: Type) -> Array:
    array = _as_array(value)
    if array.dtype not in dtypes_of(element):
        raise ArgumentError(f"expected dtype {dtype_of(element)}, got {array.dtype}")
    return array


def _as_array(value: Any) -> Array:
    """A view of anything that offers DLPack or the buffer protocol."""
    if isinstance(value, np.ma.MaskedArray if "ma" in vars(np) else ()):
        raise ArgumentError("expected a plain array, got a masked one, whose mask would be dropped")
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    try:
        return dlpack.view_of(value) if hasattr(value, "__dlpack__") else np.asarray(memoryview(value))
    except TypeError:
        raise ArgumentError(f"expected an array, got {_kind(value)}") from None
    except (BufferError, RuntimeError, ValueError) as problem:
        raise ArgumentError(f"cannot share the memory of this {_kind(value)}: {problem}") from None


def _memref(value: Any, type: MemRefType | UnrankedMemRefType) -> Array:
    array = _typed_array(value, type.element.scalar)
    lanes = lane_shape(type.element)
    if lanes and storage_size(type.element) != array.itemsize * prod(lanes):
        raise ArgumentError(f"no array can hold elements of type {type.element}, which are padded in memory")
    shape = (type.shape if isinstance(type, MemRefType) else (DYNAMIC,) * (array.ndim - len(lanes))) + lanes
    if array.ndim != len(shape):
        raise ArgumentError(f"expected rank {len(shape)}, got rank {array.ndim} (shape {array.shape})")
    if not all(map(may_equal, shape, array.shape)):
        raise ArgumentError(f"expected shape {_show(shape)}, got {_show(array.shape)}")
    if not array.flags.aligned:
        raise ArgumentError("the array's elements are not aligned")
    if array.size:
        _check_strides(array, type)
    return array


def _check_strides(array: Array, type: MemRefType | UnrankedMemRefType) -> None:
    layout: tuple[Sequence[int], int] | None = (DYNAMIC,) * array.ndim, 0
    if isinstance(type, MemRefType):
        layout = None if has_identity_layout(type) else strides_and_offset(type)
    if layout is None or lane_shape(type.element):
        if not array.flags.c_contiguous:
            raise ArgumentError(f"expected a C-contiguous array, got strides {_show(array.strides)} (in bytes)")
        if layout is None:
            return
    size = array.itemsize * prod(lane_shape(type.element))
    expected = [stride if stride == DYNAMIC else stride * size for stride in layout[0]]
    for extent, stride, wanted in zip(
        array.shape[: array.ndim - len(lane_shape(type.element))], array.strides, expected
    ):
        if extent > 1 and (stride % size or not may_equal(stride, wanted)):
            raise ArgumentError(f"expected strides {_show(expected)}, got {_show(array.strides)} (in bytes)")


def _show(numbers: Sequence[int]) -> str:
    return "(" + ", ".join("?" if number == DYNAMIC else str(number) for number in numbers) + ")"


def _check_output(array: Array) -> None:
    if not array.flags.writeable:
        raise ArgumentError("the function writes to it, but the array is read-only")
    if array.size and any(extent > 1 and stride == 0 for extent, stride in zip(array.shape, array.strides)):
        raise ArgumentError("the function writes to it, but the array is broadcast (one of its strides is 0)")


def _check_separate(signature: Signature, values: Sequence[Any]) -> None:
    arrays = [k for k, type in enumerate(signature.inputs) if isinstance(type, (MemRefType, UnrankedMemRefType))]
    for first, second in combinations(arrays, 2):
        if (first in signature.noalias or second in signature.noalias) and _overlap(values[first], values[second]):
            marked, other = (first, second) if first in signature.noalias else (second, first)
            raise ArgumentError(f"{signature.describe(marked)} is llvm.noalias, but overlaps argument {other}")


def _overlap(first: Array, second: Array) -> bool:
    try:
        return np.shares_memory(first, second, max_work=_OVERLAP_BUDGET)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True
