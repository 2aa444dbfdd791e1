"""Time -O3 on the kernels in kernels/, beside -O0 and whichever C compilers are installed. All results are checked."""

import argparse
import ctypes
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from kernel_set import NAMES, Kernel

import loopwright

STRICT = "-O3 -march=native -ffp-contract=off -fno-math-errno -fno-trapping-math -shared -fPIC -w"
CLANG = shutil.which("clang-22") or shutil.which("clang")
POLLY = "-mllvm -polly -mllvm -polly-vectorizer=stripmine -mllvm -polly-default-tile-size=64"
COMPILERS = {"gcc": (shutil.which("gcc"), ""), "clang": (CLANG, ""), "polly": (CLANG, POLLY)}
SECONDS = 0.3  # for which each contestant is repeated

Function = Callable[..., object]


def fastest(kernel: Kernel, function: Function) -> tuple[float, list[np.ndarray]]:
    """The least time of a call on fresh arguments, and what the last call left in them."""
    originals, arrays = kernel.arrays(), kernel.arrays()
    times: list[float] = []
    while len(times) < 2 or sum(times) < SECONDS:
        for array, original in zip(arrays, originals):
            array[...] = original
        start = time.perf_counter()
        function(*arrays)
        times.append(time.perf_counter() - start)
    return min(times), arrays


def peers(kernel: Kernel, folder: Path) -> Iterator[tuple[str, Function]]:
    source = folder / f"{kernel.name}.c"
    source.write_text(kernel.source("c"))
    extents = [ctypes.c_long(kernel.extents[name]) for name in kernel.description["c_extents"]]
    for name, (compiler, flags) in COMPILERS.items():
        library = folder / f"{kernel.name}-{name}.so"
        command = [compiler or name, source, "-o", library, *STRICT.split(), *flags.split(), "-lm"]
        if compiler and subprocess.run(command, capture_output=True).returncode == 0:
            native = ctypes.CDLL(str(library))[kernel.function]
            yield name, lambda *arrays, native=native: native(*extents, *(array.ctypes for array in arrays))


def compare(kernel: Kernel, threads: int, folder: Path) -> float:
    """Print one row, and return how many times faster -O3 is than the best of the others."""
    plain, optimized = (loopwright.compile(kernel.source("mlir"), opt=level, threads=threads) for level in (0, 3))
    baseline, expected = fastest(kernel, plain[kernel.function])
    others = {"-O0": baseline}
    for name, function in peers(kernel, folder):
        seconds, arrays = fastest(kernel, function)
        if kernel.agrees(arrays, expected):
            others[name] = seconds
    ours, arrays = fastest(kernel, optimized[kernel.function])
    if not kernel.agrees(arrays, expected):
        sys.exit(f"{kernel.name}: -O3 gives other results than -O0")
    best = min(others, key=others.__getitem__)
    ratio = others[best] / ours
    print(f"{kernel.name:20}{baseline * 1e3:10.2f}{others[best] * 1e3:10.2f} {best:6}{ours * 1e3:10.2f}{ratio:8.2f}")
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help=f"any of: {', '.join(NAMES)}")
    parser.add_argument("--size", choices=("small", "medium", "large"), default="large")
    parser.add_argument("--threads", type=int, default=1, help="for -O3; the C compilers use one")
    options = parser.parse_args()
    if unknown := set(options.kernels) - set(NAMES):
        parser.error(f"no kernel {', '.join(sorted(unknown))}")
    print(f"{'ms':20}{'-O0':>10}{'best other':>17}{'-O3':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        kernels = (Kernel(name, options.size) for name in options.kernels or NAMES)
        ratios = [compare(kernel, options.threads, Path(folder)) for kernel in kernels]
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
