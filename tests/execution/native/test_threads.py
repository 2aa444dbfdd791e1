"""Parallel loops on the thread pool."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from loopwright.execution.native import jit, runtime
from loopwright.execution.native.isolation import isolated
from loopwright.ir.diagnostics import ExecutionError

TEXT = """
func.func private @meet(index)
func.func @count(%m: memref<?x?x?xi32>, %total: memref<i32>, %forbidden: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1 : i32
  %a = memref.dim %m, %c0 : memref<?x?x?xi32>
  %b = memref.dim %m, %c1 : memref<?x?x?xi32>
  %c = memref.dim %m, %c2 : memref<?x?x?xi32>
  scf.parallel (%i, %j, %k) = (%c0, %c1, %c1) to (%a, %b, %c) step (%c2, %c1, %c2) {
    %allowed = arith.cmpi ne, %i, %forbidden : index
    cf.assert %allowed, "forbidden row"
    %scratch = memref.alloc() : memref<5000xi32>
    memref.store %one, %scratch[%c0] : memref<5000xi32>
    %step = memref.load %scratch[%c0] : memref<5000xi32>
    %old = memref.load %m[%i, %j, %k] : memref<?x?x?xi32>
    %new = arith.addi %old, %step : i32
    memref.store %new, %m[%i, %j, %k] : memref<?x?x?xi32>
    %before = memref.atomic_rmw addi %one, %total[] : (i32, memref<i32>) -> i32
    memref.dealloc %scratch : memref<5000xi32>
  }
  return
}
func.func private @row(%m: memref<8x100xi64>, %i: index) {
  affine.parallel (%j) = (0) to (100) {
    %old = memref.load %m[%i, %j] : memref<8x100xi64>
    %term = arith.index_cast %j : index to i64
    %new = arith.addi %old, %term : i64
    memref.store %new, %m[%i, %j] : memref<8x100xi64>
  }
  return
}
func.func @sweeps(%m: memref<8x100xi64> {llvm.noalias}, %steps: index) {
  affine.for %t = 0 to %steps {
    scf.forall (%i) in (8) {
      func.call @row(%m, %i) : (memref<8x100xi64>, index) -> ()
    }
  }
  return
}
func.func @together() {
  scf.forall (%i) in (3) {
    func.call @meet(%i) : (index) -> ()
  }
  return
}
"""


def compiled(meet=print):
    return jit.compile(TEXT, 0, threads=3, externals={"meet": meet})


@pytest.mark.parametrize("shape", [(0, 3, 3), (1, 2, 2), (7, 4, 9), (41, 30, 51), (3, 1, 5)])
def test_each_iteration_runs_once(shape):
    data, expected, total = np.zeros(shape, "i4"), np.zeros(shape, "i4"), np.zeros((), "i4")
    compiled().count(data, total, -1)
    expected[::2, 1:, 1::2] = 1
    assert (data == expected).all() and total == expected.sum()


def meets():
    """Whether three iterations run at once. Each waits for the others."""
    barrier, threads = threading.Barrier(3, timeout=30), {}
    compiled(lambda i: (barrier.wait(), threads.update({i: threading.get_ident()}))).together()
    return threads[0] == threading.get_ident() and len(set(threads.values())) == 3


def test_threads_run_at_once_and_after_a_fork():
    assert meets()
    assert isolated(meets)
    assert meets()


def test_sleeping_workers_wake():
    assert meets()
    time.sleep(4 * runtime.POLL_NANOSECONDS / 1e9)
    assert meets()


def test_failures_in_workers_raise():
    barrier = threading.Barrier(3, timeout=30)
    library = compiled(lambda i: (barrier.wait(), 1 / (i - 2)))
    with pytest.raises(ZeroDivisionError):
        library.together()
    with pytest.raises(ExecutionError, match="forbidden row"):
        library.count(np.zeros((4, 2, 2), "i4"), np.zeros((), "i4"), 2)


def test_several_python_threads_compile_and_call():
    def work(steps):
        data = np.zeros((8, 100), "i8")
        jit.compile(TEXT, 0, threads=2, entries=["sweeps"], cache=steps % 2).sweeps(data, steps)
        return (data == steps * np.arange(100)).all()

    with ThreadPoolExecutor(4) as executor:
        assert all(executor.map(work, range(2000, 2008)))


def test_the_gil_is_released():
    library = jit.compile("""func.func @wait(%flags: memref<2xi32>) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %one = arith.constant 1 : i32
      %old = memref.atomic_rmw assign %one, %flags[%c0] : (i32, memref<2xi32>) -> i32
      scf.while : () -> () {
        %seen = memref.atomic_rmw andi %one, %flags[%c1] : (i32, memref<2xi32>) -> i32
        %unset = arith.cmpi ne, %seen, %one : i32
        scf.condition(%unset)
      } do {
        scf.yield
      }
      return
    }""", 0)  # fmt: skip

    def answer_native_code():
        flags = np.zeros(2, "i4")
        waiter = threading.Thread(target=library.wait, args=[flags])
        waiter.start()
        while not flags[0]:
            pass
        flags[1] = 1
        waiter.join()
        return True

    assert isolated(answer_native_code, timeout=60)
