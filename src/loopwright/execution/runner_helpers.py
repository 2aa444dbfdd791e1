"""The print and clock functions that programs written for `mlir-runner` expect, for native code and interpreter."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from loopwright.execution.arguments import Array

_ELEMENTS = ("I8", "I16", "I32", "I64", "Ind", "F16", "BF16", "F32", "F64", "C32", "C64")


def _write(text: str) -> None:
    sys.stdout.write(text)


def number_text(number: Any) -> str:
    """As C's `%g` and `%d` print it."""
    if isinstance(number, complex):
        return f"({number_text(number.real)},{number_text(number.imag)})"
    if isinstance(number, float):
        return "-nan" if math.isnan(number) and math.copysign(1, number) < 0 else f"{number:g}"
    return str(int(number))


def _print_number(number: Any) -> None:
    _write(number_text(number))


def _heading(array: Array, is_ranked: bool) -> str:
    """The address and the offset are always given as 0, so that the text is the same on every run."""
    strides = [stride // array.itemsize for stride in array.strides]
    layout = f"rank = {array.ndim} offset = 0 sizes = {list(array.shape)} strides = {strides}"
    return f"{'' if is_ranked else 'Unranked '}Memref base@ = 0x0 {layout}"


def _nested(items: Any, depth: int, rank: int) -> str:
    if depth == rank:
        return number_text(items)
    separator = ", " + "\n" * (depth < rank - 1) + " " * (depth + 1)
    return "[" + separator.join(_nested(item, depth + 1, rank) for item in items) + "]"


def _print_memref(array: Array, is_ranked: bool = False) -> None:
    data = _nested(array.tolist(), 0, array.ndim) if array.ndim else f"[{number_text(array.item())}]"
    _write(f"{_heading(array, is_ranked)} data = \n{data}\n")


def _count_differences(actual: Array, expected: Array) -> int:
    """-1 if the shapes differ. Floats may differ by a millionth of their size."""
    if actual.shape != expected.shape:
        return -1
    if actual.dtype.kind in "iu":
        return int(np.count_nonzero(actual != expected))
    first, second = actual.astype(complex), expected.astype(complex)
    return int(np.count_nonzero(~(abs(first - second) <= 1e-6 * np.maximum(abs(first), abs(second)))))


HELPERS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("printI64", "printF16", "printBF16", "printF32", "printF64"), _print_number),
    "printU64": lambda number: _print_number(number % 2**64),
    "printOpen": partial(_write, "( "),
    "printClose": partial(_write, " )"),
    "printComma": partial(_write, ", "),
    "printNewline": partial(_write, "\n"),
    "printFlops": lambda flops: print(f"{flops / 1e9:f} GFLOPS", file=sys.stderr),
    "rtclock": time.time,
    "nanoTime": time.perf_counter_ns,
    **{f"printMemref{element}": _print_memref for element in _ELEMENTS},
    "printMemrefInd": lambda array: _print_memref(array.view(np.uint64)),
    **{f"print_memref_{element.lower()}": _print_memref for element in _ELEMENTS},
    **{f"printMemref{rank}d{e}": partial(_print_memref, is_ranked=True) for rank in range(5) for e in _ELEMENTS},
    **{f"printMemrefShape{e}": lambda array: _write(_heading(array, False) + "\n") for e in _ELEMENTS},
    **{f"verifyMemRef{element}": _count_differences for element in _ELEMENTS},
}
