"""The library in a long-lived process: threads, forks, many calls, and hash seeds."""

import gc
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import loopwright
from loopwright.execution.native.isolation import isolated
from loopwright.ir.locations import Source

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


BOXED = """func.func @boxed(%in: memref<64xi32>) -> memref<64xi32> {
  %box = memref.alloc() : memref<1xmemref<64xi32>>
  %inner = memref.alloc() : memref<64xi32>
  memref.copy %in, %inner : memref<64xi32> to memref<64xi32>
  affine.store %inner, %box[0] : memref<1xmemref<64xi32>>
  %c0 = arith.constant 0 : index
  memref.store %inner, %box[%c0] : memref<1xmemref<64xi32>>
  %out = memref.load %box[%c0] : memref<1xmemref<64xi32>>
  return %out : memref<64xi32>
}"""
BESIDE_A_GLOBAL = """memref.global "private" @kept : memref<memref<64xi32>> = uninitialized
func.func @keep(%in: memref<64xi32>) {
  %kept = memref.get_global @kept : memref<memref<64xi32>>
  %copy = memref.alloc() : memref<64xi32>
  memref.copy %in, %copy : memref<64xi32> to memref<64xi32>
  affine.store %copy, %kept[] : memref<memref<64xi32>>
  return
}
func.func @recall(%unused: memref<64xi32>) -> memref<64xi32> {
  %kept = memref.get_global @kept : memref<memref<64xi32>>
  %copy = memref.load %kept[] : memref<memref<64xi32>>
  %out = memref.alloc() : memref<64xi32>
  memref.copy %copy, %out : memref<64xi32> to memref<64xi32>
  return %out : memref<64xi32>
}"""


def shifting():
    function = compiled(0)
    return lambda numbers: function(numbers)[0]


def recalling():
    library = loopwright.compile(BESIDE_A_GLOBAL)
    library.keep(np.arange(64, dtype=np.int32))
    return library.recall


COPYING = {
    "with an external": shifting,
    "through a memref of memrefs": lambda: loopwright.compile(BOXED).boxed,
    "from a memref that a global keeps": recalling,
}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("kind", COPYING)
def test_a_hundred_thousand_calls_leak_nothing(kind):
    function, numbers = COPYING[kind](), np.arange(64, dtype=np.int32)

    def held_after(calls):
        for _ in range(calls):
            function(numbers)
        gc.collect()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return np.array([pages * os.sysconf("SC_PAGESIZE"), sys.getallocatedblocks(), sys.getrefcount(numbers)])

    before = held_after(1000)
    resident_bytes, objects, references = held_after(100_000) - before

    assert resident_bytes < 800_000 and objects < 100 and references == 0  # a word a call would be 800,000
    assert function(numbers).tolist() == list(range(64))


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


def test_a_fork_runs_passes_while_another_thread_does():
    """The thread is held inside a `cached_property`, whose lock the child must not inherit."""
    text, entered = (TESTS.parent / "examples" / "blur.mlir").read_text(), threading.Event()
    slow = next(member for member in vars(Source).values() if isinstance(member, cached_property))
    compute = slow.func

    def dawdle(source):
        if threading.current_thread() is not threading.main_thread() and not entered.is_set():
            entered.set()
            time.sleep(0.3)
        return compute(source)

    def explained():
        return str(loopwright.explain(text, "affine-loop-fusion"))

    with mock.patch.object(slow, "func", dawdle), ThreadPoolExecutor(1) as pool:
        in_thread = pool.submit(explained)
        assert entered.wait(60)
        assert isolated(explained, timeout=20) == in_thread.result()
