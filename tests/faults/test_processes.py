"""The library in a long-lived process: threads, forks, many calls, and hash seeds."""

import gc
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import loopwright
from loopwright.execution.native.isolation import isolated

TESTS = Path(__file__).parents[1]
SHIFTED = """func.func @shifted(%in: memref<?xi32>) -> (memref<?xi32>, i32) {
  %c0 = arith.constant 0 : index
  %by = arith.constant AMOUNT : i32
  %n = memref.dim %in, %c0 : memref<?xi32>
  %out = memref.alloc(%n) : memref<?xi32>
  affine.for %i = 0 to %n {
    %old = affine.load %in[%i] : memref<?xi32>
    %new = arith.addi %old, %by : i32
    affine.store %new, %out[%i] : memref<?xi32>
  }
  %seen = func.call @see(%by) : (i32) -> i32
  return %out, %seen : memref<?xi32>, i32
}
func.func private @see(i32) -> i32"""


def compiled(amount):
    return loopwright.compile(SHIFTED.replace("AMOUNT", str(amount)), threads=2, externals={"see": abs}).shifted


def shifts_by(amount):
    numbers = np.arange(300_000, dtype=np.int32)
    return np.array_equal(compiled(amount)(numbers)[0], numbers + amount)


def test_a_fork_compiles_and_calls_while_other_threads_do():
    outcomes, done = [shifts_by(0)], threading.Event()

    def keep_busy(amount):
        while not done.is_set():
            outcomes.append(shifts_by(amount := amount + 1))

    threads = [threading.Thread(target=keep_busy, args=[first]) for first in (1000, 2000)]
    for thread in threads:
        thread.start()
    try:
        outcomes += [isolated(lambda amount=amount: shifts_by(amount), timeout=60) for amount in range(1, 6)]
    finally:
        done.set()
        for thread in threads:
            thread.join()

    assert len(outcomes) >= 8 and all(outcomes)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_hundred_thousand_calls_leak_nothing():
    function, numbers = compiled(-3), np.arange(64, dtype=np.int32)

    def held_after(calls):
        for _ in range(calls):
            function(numbers)
        gc.collect()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return np.array([pages * os.sysconf("SC_PAGESIZE"), sys.getallocatedblocks(), sys.getrefcount(numbers)])

    before = held_after(1000)
    resident_bytes, objects, references = held_after(100_000) - before

    assert resident_bytes < 800_000 and objects < 100 and references == 0  # a word a call would be 800,000


PRINT_OPTIMIZED = """
import loopwright
from fuzz.trials import NativeTrial, PassTrial
from loopwright.execution.native.lowering import Lowered
for seed in range(60):
    trial = PassTrial(seed)
    module = loopwright.parse(trial.program.text)
    print(module.run(trial.settings), module)
for seed in range(6):
    trial = NativeTrial(seed)
    lowered = Lowered(loopwright.parse(trial.program.text).op, 3, trial.machine, False, None)
    print(lowered.listing("mlir"), lowered.unit.assembly.text())
"""


def test_the_output_does_not_depend_on_hashes_or_addresses():
    def output(seed, allocator):
        path = os.pathsep.join([str(TESTS), *sys.path])
        settings = os.environ | {"PYTHONHASHSEED": seed, "PYTHONMALLOC": allocator, "PYTHONPATH": path}
        return subprocess.check_output([sys.executable, "-Wignore", "-c", PRINT_OPTIMIZED], env=settings).splitlines()

    assert output("1", "pymalloc") == output("2", "malloc")
