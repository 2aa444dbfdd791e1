"""Time a function before and after optimization, and compare its results."""

from __future__ import annotations

import argparse
import io
from contextlib import redirect_stdout
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from loopwright.execution.arguments import Array
from loopwright.execution.native.isolation import isolated
from loopwright.tools.invocation import Invocation
from loopwright.tools.options import add_call_options, add_compiler_options
from loopwright.tools.progress import Progress

_TOLERANCES = {2: 1e-2, 4: 1e-4, 8: 1e-9}  # by the size of a float, as a part of the largest magnitude


class Run(NamedTuple):
    seconds: float
    calls: int
    compiling: float
    outputs: dict[str, Any]


def configure(parser: argparse.ArgumentParser) -> None:
    add_compiler_options(parser)
    add_call_options(parser)
    parser.add_argument("--seconds", type=float, default=0.5, metavar="S", help="repeat each version for this long")


def execute(options: argparse.Namespace) -> int:
    invocation, runs = Invocation(options), []
    print(f"@{invocation.signature.name} in {invocation.name}")
    for level in 0, options.level:
        run = measure(invocation, level)
        print(f"  -O{level}  {duration(run.seconds):>9}   best of {run.calls}, compiled in {duration(run.compiling)}")
        runs.append(run)
    before, after = runs
    print(f"speed-up: {before.seconds / after.seconds:.1f}x")
    verdict, agrees = compare_runs(invocation, before, after)
    print(f"results: {verdict}")
    if not agrees:
        print("If these arguments make the program undefined, `loopwright run --interpret` shows where.")
    return 0 if agrees else 1


def measure(invocation: Invocation, level: int) -> Run:
    """Compile and time the function in a child process."""
    with Progress(f"compiling and timing @{invocation.signature.name} at -O{level}"):
        return isolated(partial(_time, invocation, level))


def compare_runs(invocation: Invocation, before: Run, after: Run) -> tuple[str, bool]:
    """How the outputs compare, and whether that counts as agreement."""
    return _compare(before.outputs, after.outputs, invocation.options.fast_math or _approximates(invocation))


def _time(invocation: Invocation, level: int) -> Run:
    """Each call gets the same inputs."""
    start = perf_counter()
    function = invocation.compile(level)
    compiling = perf_counter() - start
    arguments, times = invocation.arguments(), []
    originals = {position: arguments[position].copy() for position in invocation.signature.written}
    deadline = perf_counter() + invocation.options.seconds
    while True:
        with redirect_stdout(io.StringIO()) as printed:
            start = perf_counter()
            returned = function(*arguments)
            times.append(perf_counter() - start)
        if perf_counter() >= deadline:
            outputs = invocation.outputs(arguments, returned)
            if not _reads_clock(invocation):
                outputs["text"] = printed.getvalue()
            return Run(min(times), len(times), compiling, outputs)
        for position, original in originals.items():
            arguments[position][...] = original


def _reads_clock(invocation: Invocation) -> bool:
    return any(op.symbol_name in ("rtclock", "nanoTime") for op in invocation.module.children())


def _approximates(invocation: Invocation) -> bool:
    """Whether the program itself leaves the last bits of its floats open."""
    from loopwright.dialects.arith import fastmath_flags
    from loopwright.dialects.math.functions import Approximated

    ops = invocation.module.walk()
    return any(fastmath_flags(op) or (isinstance(op, Approximated) and op.name != "math.sqrt") for op in ops)


def _compare(before: dict[str, Any], after: dict[str, Any], allow_rounding: bool) -> tuple[str, bool]:
    worst = 0.0
    for name in before:
        old, new = np.asarray(before[name]), np.asarray(after[name])
        if old.shape == new.shape and _same_bits(old, new):
            continue
        is_float = old.shape == new.shape and old.dtype.kind in "fc"
        error = _relative_error(old, new) if is_float else np.inf
        if not (allow_rounding and is_float and error <= _TOLERANCES[old.real.itemsize]):
            return f"DIFFERENT in {'the printed text' if name == 'text' else name}", False
        worst = max(worst, error)
    return (f"equal to within {worst:.1e} of their size, as the program allows" if worst else "identical"), True


def _same_bits(old: Array, new: Array) -> bool:
    """Any NaN counts as any other."""
    if old.dtype.kind in "fc":
        old, new = (np.where(np.isnan(array), np.nan, array) for array in (old, new))
    return old.tolist() == new.tolist() if old.dtype.kind == "O" else old.tobytes() == new.tobytes()


def _relative_error(old: Array, new: Array) -> float:
    finite = np.isfinite(old)
    if not np.array_equal(old[~finite], new[~finite], equal_nan=True) or not finite.any():
        return np.inf
    return float(np.abs(old[finite] - new[finite]).max()) / (float(np.abs(old[finite]).max()) or 1.0)


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.4g} {unit}"
