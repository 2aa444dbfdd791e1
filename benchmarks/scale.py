"""Time loopwright-opt on large inputs: beside mlir-opt, or against itself on a tenth of the input."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from large_inputs import KINDS


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(command: list[str]) -> Cost:
    """The wall time and peak memory of one whole process."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {' '.join(command)}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def written(name: str, size: int, folder: str) -> str:
    """Another process makes the input, as a child's peak memory starts from that of its parent."""
    path = Path(folder, f"{name}-{size}.mlir")
    with path.open("w") as file:
        subprocess.run([sys.executable, __file__, name, "--print", str(size)], stdout=file, check=True)
    return str(path)


def compare(name: str, options: argparse.Namespace, folder: str) -> str:
    """A row of the table. The two commands take turns, and the fastest run of each counts."""
    size = round(KINDS[name].size * options.fraction) or 1
    flags = ["-O3"] if options.O3 else KINDS[name].flags.split()
    ours = [options.tool, *flags, written(name, size, folder)]
    if options.growth or options.O3:
        other = [*ours[:-1], written(name, size // 10 or 1, folder)]
    else:
        other = [options.mlir_opt, *ours[1:]]
    mine, theirs = map(min, zip(*[(measure(ours), measure(other)) for _ in range(options.runs)]))
    times = f"{mine.seconds:.3f} | {theirs.seconds:.3f} | {mine.seconds / theirs.seconds:.2f}"
    memory = f"{mine.megabytes:.0f} | {theirs.megabytes:.0f} | {mine.megabytes / theirs.megabytes:.2f}"
    return f"| `{name}` | {size:,} | {times} | {memory} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"any of {', '.join(KINDS)}; by default all")
    parser.add_argument("--growth", action="store_true", help="compare with a tenth of the input")
    parser.add_argument("-O3", action="store_true", help="as --growth, under -O3")
    parser.add_argument("--fraction", type=float, default=1, help="of each kind's usual size")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--print", type=int, metavar="SIZE", help="only print the inputs, at this size")
    parser.add_argument("--tool", default="loopwright-opt")
    parser.add_argument("--mlir-opt", default=shutil.which("mlir-opt-22") or "mlir-opt")
    options = parser.parse_args()
    if unknown := [name for name in options.kinds if name not in KINDS]:
        parser.error(f"unknown kind {unknown[0]}")
    names = options.kinds or list(KINDS)
    if options.print:
        sys.stdout.writelines(KINDS[name].text(options.print) for name in names)
        return
    other = "a tenth" if options.growth or options.O3 else "mlir-opt"
    print(f"| Input | Size | Seconds | {other} | Ratio | MB | {other} | Ratio |\n|---{'|--:' * 7}|")
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            print(compare(name, options, folder), flush=True)


if __name__ == "__main__":
    main()
