"""Time every command and API call on a small program and on two large ones."""

import argparse
import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from large_inputs import KINDS
from scale import measure

import loopwright

INPUTS = [("chain", 2), ("chain", 200), ("functions", 200)]
ENOUGH_SECONDS = 2  # after which a case is not repeated
COMMANDS = {
    "loopwright-opt -O3": "{file}",
    "loopwright run": "{file} --entry {entry}",
    "loopwright run -O0": "{file} --entry {entry}",
    "loopwright run --interpret": "{file} --entry {entry}",
    "loopwright bench": "{file} --entry {entry} --seconds 0",
    "loopwright build": "{file} -o {file}.o",
    "loopwright check": "{file} {file}",
    "loopwright explain": "{file}",
    "loopwright explain --html": "{file}.html {file}",
    "loopwright reduce": "{file} --test 'grep -q affine.store'",
}


class Subject:
    """A fresh module, with its first function and that function's first two nests."""

    def __init__(self, text: str) -> None:
        self.text, self.module = text, loopwright.parse(text)
        self.entry, self.function = next(iter(self.module.functions.items()))
        self.first, self.second, *_ = loopwright.nests(self.function)
        types = self.function.function_type.inputs
        dtype = {"f32": np.float32, "i32": np.int32}[str(types[-1])]
        self.arguments = [*(np.ones(type.shape, dtype) for type in types[:-1]), 1]


CALLS: dict[str, Callable[[Subject], object]] = {
    "parse": lambda s: loopwright.parse(s.text),
    "str": lambda s: str(s.module),
    "clone": lambda s: s.module.clone(),
    "verify": lambda s: s.module.verify(),
    "run": lambda s: s.module.run("affine-loop-fusion,canonicalize,cse"),
    "optimize": lambda s: s.module.optimize(),
    "compile": lambda s: loopwright.compile(s.text),
    "interpret": lambda s: loopwright.interpret(s.module, s.entry, *s.arguments),
    "is_parallel": lambda s: loopwright.is_parallel(s.first),
    "dependences": lambda s: loopwright.dependences(s.function),
    "fuse": lambda s: loopwright.fuse(s.first, s.second),
    "tile": lambda s: loopwright.tile(s.first, [4]),
    "interchange": lambda s: loopwright.interchange(s.first, [1, 0] if loopwright.nests(s.first) else [0]),
    "peel": lambda s: loopwright.peel(s.first, front=True),
    "unroll": lambda s: loopwright.unroll(s.first, 4),
    "vectorize": lambda s: loopwright.vectorize(s.first, 4),
    "parallelize": lambda s: loopwright.parallelize(s.first),
}


def time_once(name: str, subject: Subject, file: Path) -> float:
    if name in COMMANDS:
        words = shlex.split(f"{name} {COMMANDS[name]}")
        return measure([word.format(file=file, entry=subject.entry) for word in words]).seconds
    start = time.perf_counter()
    CALLS[name](subject)
    return time.perf_counter() - start


def least_time(name: str, text: str, runs: int, folder: Path) -> float:
    """No run finds compiled code in the cache."""
    file, times = folder / "input.mlir", []
    file.write_text(text)
    for _ in range(runs):
        shutil.rmtree(folder / "loopwright", ignore_errors=True)
        times.append(time_once(name, Subject(text), file))
        if sum(times) > ENOUGH_SECONDS:
            break
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="rows of the table; by default all")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in COMMANDS | CALLS]:
        parser.error(f"unknown name {unknown[0]}; choose from: {', '.join(COMMANDS | CALLS)}")
    print("| Milliseconds |", *(f"`{kind}` of {size} |" for kind, size in INPUTS))
    print(f"|---{'|--:' * len(INPUTS)}|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        for name in options.names or COMMANDS | CALLS:
            times = (least_time(name, KINDS[kind].text(size), options.runs, Path(folder)) for kind, size in INPUTS)
            cells = (f"{1000 * seconds:,.{1 if seconds < 0.01 else 0}f} |" for seconds in times)
            print(f"| `{name}` |", *cells, flush=True)


if __name__ == "__main__":
    main()
