"""Seeded inputs for a function about which nothing is known but its type and its constants.

A function may need its sizes to agree, or its integers to be valid subscripts. So the trials range from ones in
which everything agrees to wild ones, and those on which the program has no meaning are set aside later.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import count, cycle
from typing import Any, NamedTuple

import numpy as np

from loopwright.dialects.values import number_of
from loopwright.execution.arguments import ArgumentError, Array, dtype_of, lane_shape
from loopwright.execution.inputs import laid_out
from loopwright.ir.floats import format_of, to_bits
from loopwright.ir.types import (
    DYNAMIC,
    I1,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    Type,
    UnrankedMemRefType,
    VectorType,
    is_memref,
    signed,
)

SIZES = (5, 8, 1, 4, 2, 17, 3, 0, 33, 7, 16, 9)
MAX_ELEMENTS = 1 << 28

# How the dynamic sizes and the integer arguments of a trial are chosen.
AGREEING = "agreeing"  # all equal, and integer elements are valid subscripts
ROOMY = "roomy"  # the sizes are well above the integers
MIXED = "mixed"  # each on its own, and integers may be negative
SPECIAL = "special"  # all equal, and floats and elements include each type's extremes
EXTREME = "extreme"  # the sizes are equal, and the integers are at the limits of their types
_STYLES = (AGREEING, ROOMY, MIXED, SPECIAL, EXTREME, SPECIAL, MIXED)


class Trial(NamedTuple):
    """A recipe that gives equal, fresh arguments every time."""

    seed: int
    number: int
    style: str
    size: int
    landmarks: Sequence[int]  # the integers that the program mentions

    def arguments(self, types: Sequence[Type]) -> list[Any]:
        random = np.random.default_rng([self.seed % 2**64, self.number])
        extents = [size for type in types if isinstance(type, MemRefType) for size in type.shape if size != DYNAMIC]
        turn = count(self.number * _STYLES.count(SPECIAL) // len(_STYLES))
        return [_Drawing(self, random, min(extents, default=self.size), turn).value(type) for type in types]


def trials(seed: int, landmarks: Sequence[int], special_values: bool) -> Iterator[Trial]:
    styles = [style if special_values or style != SPECIAL else AGREEING for style in _STYLES]
    for number, style, size in zip(count(), cycle(styles), cycle(SIZES)):
        yield Trial(seed, number, style, size, landmarks)


def random_elements(random: np.random.Generator, type: Type, shape: Sequence[int], low: int, high: int) -> Array:
    """Integers from `low` up to `high`, or floats of about 1 that use every bit."""
    dtype = dtype_of(type)
    if isinstance(type, FloatType):
        return _typed(random.uniform(-2, 2, shape), type)
    if isinstance(type, ComplexType):
        parts = random_elements(random, type.element, (*shape, 2), low, high)
        return parts.view(dtype).reshape(shape)
    return _typed(random.integers(*((0, 2) if type is I1 else (low, max(high, low + 1))), shape), type)


def _typed(numbers: Array, type: Type) -> Array:
    """Numbers as an array of the dtype of an integer or float type."""
    dtype = dtype_of(type)
    if isinstance(type, IntegerType) and type.width not in (1, 8, 16, 32, 64):
        bits = [signed(int(number), type.width) % 256**dtype.itemsize for number in numbers.flat]
    elif isinstance(type, FloatType) and type.width > 64:
        bits = [to_bits(float(number), type) for number in numbers.flat]
    else:
        return np.asarray(numbers).astype(dtype)
    data = bytearray().join(number.to_bytes(dtype.itemsize, "little") for number in bits)
    return np.frombuffer(data, dtype).reshape(numbers.shape)


def special_numbers(type: Type) -> list[Any]:
    if isinstance(type, FloatType):
        extremes = [number_of(bits, type) for bits in (1, format_of(type).largest)] if type.width <= 64 else []
        return [0.0, -0.0, 1.0, -1.0, 0.5, math.inf, -math.inf, math.nan, *extremes]
    assert isinstance(type, (IntegerType, IndexType))
    edges = [1 << bits for bits in (7, 8, 15, 16, 31, 32, type.width - 1) if 0 <= bits < type.width]
    return [signed(number, type.width) for edge in (0, *edges) for number in (edge - 1, edge, edge + 1)]


class _Drawing(NamedTuple):
    trial: Trial
    random: np.random.Generator
    smallest_extent: int
    turn: Iterator[int]  # so that each float argument meets every special value

    def value(self, type: Type) -> Any:
        if isinstance(type, (MemRefType, UnrankedMemRefType)) and not is_memref(type.element):
            return self._memref(type)
        if isinstance(type, VectorType):
            return self._elements(type.element, type.shape)
        if isinstance(type, (IntegerType, IndexType)):
            return self._integer(type)
        if isinstance(type, FloatType):
            choices = [*special_numbers(type), float(self.random.uniform(-2, 2))]
            return choices[next(self.turn) % len(choices) if self.trial.style == SPECIAL else -1]
        if isinstance(type, ComplexType):
            return complex(self.value(type.element), self.value(type.element))
        raise ArgumentError(f"no input can be made for type {type}")

    def _pick(self, choices: Sequence[Any]) -> Any:
        return choices[int(self.random.integers(len(choices)))]

    def _integer(self, type: IntegerType | IndexType) -> int:
        style, size = self.trial.style, self.trial.size
        if type is I1:
            return int(self.random.integers(2))
        if style == EXTREME and self.random.random() < 0.7:
            number = self._pick(special_numbers(type))
        elif style == MIXED:
            number = self._pick([0, 1, -size, size, self._pick([size, *self.trial.landmarks])]) + self._pick((-1, 0, 1))
        else:
            number = int(self.random.integers(size + 2)) if style == ROOMY else size
        is_unsigned = isinstance(type, IntegerType) and type.signedness == "u"
        return int(number % (1 << type.width) if is_unsigned else signed(number, type.width))

    def _extent(self) -> int:
        size = self.trial.size
        return int({ROOMY: 2 * size + 4, MIXED: self._pick((size, size + 1, 2 * size + 3))}.get(self.trial.style, size))

    def _elements(self, type: Type, shape: Sequence[int]) -> Array:
        if math.prod(shape) > MAX_ELEMENTS:
            raise ArgumentError(f"an input of shape {list(shape)} would pass the limit of {MAX_ELEMENTS} elements")
        as_subscripts = self.trial.style != SPECIAL and self.trial.number % 2
        array = random_elements(self.random, type, shape, *((0, self.smallest_extent) if as_subscripts else (-99, 100)))
        if self.trial.style == SPECIAL and not isinstance(type, ComplexType):
            specials = _typed(np.array(special_numbers(type)), type)
            chosen = self.random.random(shape) < 0.3
            array[chosen] = specials[self.random.integers(len(specials), size=int(chosen.sum()))]
        return array

    def _memref(self, type: MemRefType | UnrankedMemRefType) -> Array:
        declared = type.shape if isinstance(type, MemRefType) else (DYNAMIC,) * (1 + self.trial.number % 2)
        shape = [self._extent() if size == DYNAMIC else size for size in declared]
        array = self._elements(type.element.scalar, (*shape, *lane_shape(type.element)))
        return laid_out(array, type) if isinstance(type, MemRefType) else array


def describe(arguments: Sequence[Any]) -> list[str]:
    """One short line for each argument."""
    lines = []
    for position, argument in enumerate(arguments):
        text = str(argument)
        if isinstance(argument, np.ndarray):
            shown = ", ".join(map(str, argument.flat[:4])) + ", ..." * (argument.size > 4)
            text = f"{argument.dtype}{list(argument.shape)} holding {shown or 'nothing'}"
        lines.append(f"%arg{position} = {text}")
    return lines
