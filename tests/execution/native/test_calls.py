"""Calls from Python: checks of arguments, results, externals and failures."""

import array
import ctypes
import ctypes.util
import gc
import resource

import ml_dtypes
import numpy as np
import pytest

from loopwright.execution import dlpack
from loopwright.execution.arguments import ArgumentError
from loopwright.execution.native import jit
from loopwright.ir.diagnostics import ExecutionError
from loopwright.syntax.parser import parse_module

TEXT = """
func.func @scale(%factor: f32, %source: memref<?x3xf32>, %target: memref<?x3xf32> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %rows = memref.dim %source, %c0 : memref<?x3xf32>
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to 3 {
      %x = affine.load %source[%i, %j] : memref<?x3xf32>
      %y = arith.mulf %x, %factor : f32
      affine.store %y, %target[%i, %j] : memref<?x3xf32>
    }
  }
  return
}
func.func @copy(%source: memref<?xi32, strided<[?], offset: ?>>,
                %target: memref<?xi32, strided<[2], offset: 5>> {llvm.noalias}) {
  memref.copy %source, %target : memref<?xi32, strided<[?], offset: ?>> to memref<?xi32, strided<[2], offset: 5>>
  return
}
func.func @same(%m: memref<?xi32>, %n: i8) -> (memref<?xi32>, i8) {
  return %m, %n : memref<?xi32>, i8
}
func.func @fresh(%n: index, %ok: i1) -> (memref<?xi8>, memref<?xi8>) {
  %one = arith.constant 1 : i8
  %forgotten = memref.alloc(%n) : memref<?xi8>
  %returned = memref.alloc(%n) : memref<?xi8>
  affine.for %i = 0 to %n {
    affine.store %one, %forgotten[%i] : memref<?xi8>
  }
  memref.copy %forgotten, %returned : memref<?xi8> to memref<?xi8>
  cf.assert %ok, "not ok"
  return %returned, %returned : memref<?xi8>, memref<?xi8>
}
"""


@pytest.fixture(scope="module")
def library():
    return jit.compile(TEXT, 0, name="calls.mlir")


def ones(*shape, dtype="f4", writeable=True):
    result = np.ones(shape, dtype)
    result.flags.writeable = writeable
    return result


class Exported:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_arrays_are_used_in_place(library):
    target = ones(2, 3)
    assert library.scale(np.float32(2.5), ones(2, 3, writeable=False), target) is None
    assert (target == 2.5).all()
    library.scale(3, memoryview(ones(2, 3)), Exported(target))
    assert (target == 3).all()


class ExportedAsBFloat16:
    """As PyTorch offers such a tensor, which NumPy can neither export nor import."""

    def __init__(self, array):
        self.bits = array.view("u2")

    def __dlpack__(self, **options):
        capsule = self.bits.__dlpack__(**options)
        dlpack.type_code(capsule).value = 4
        return capsule


def test_narrow_floats_pass_through_dlpack():
    text = """func.func @negate(%m: memref<1xbf16>) {
      %x = affine.load %m[0] : memref<1xbf16>
      %y = arith.negf %x : bf16
      affine.store %y, %m[0] : memref<1xbf16>
      return
    }"""
    array = np.array([1.5], ml_dtypes.bfloat16)
    jit.compile(text).negate(ExportedAsBFloat16(array))
    assert array.tolist() == [-1.5]


@pytest.mark.parametrize("wrap", [np.asarray, memoryview])
def test_strided_arrays(library, wrap):
    both = np.arange(8, dtype="i4")
    library.copy(wrap(np.arange(9, dtype="u4")[::-3]), wrap(both[1:7:2]))
    assert both.tolist() == [0, 8, 2, 5, 4, 2, 6, 7]
    library.copy(wrap(both[::2]), wrap(both[1::2]))
    assert both.tolist() == [0, 0, 2, 2, 4, 4, 6, 6]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1, ones(2, 3)), "takes 3 arguments, but got 2"),
        (("1", ones(2, 3), ones(2, 3)), "argument 0 .*expected a real number, got str"),
        ((1, ones(2, 3, dtype="f8"), ones(2, 3)), "argument 1 .*expected dtype float32, got float64"),
        ((1, ones(2, 3, dtype=">f4"), ones(2, 3)), "argument 1 .*expected dtype float32, got >f4"),
        ((1, ones(6), ones(2, 3)), "argument 1 .*expected rank 2"),
        ((1, ones(2, 3), ones(2, 4)), r"argument 2 .*expected shape \(\?, 3\), got \(2, 4\)"),
        ((1, ones(3, 2).T, ones(2, 3)), "argument 1 .*C-contiguous"),
        ((1, [[1.0] * 3], ones(1, 3)), "argument 1 .*expected an array, got list"),
        ((1, np.ma.ones((1, 3), "f4"), ones(1, 3)), "argument 1 .*masked"),
        ((1, ones(13, dtype="u1")[1:].view("f4").reshape(1, 3), ones(1, 3)), "argument 1 .*not aligned"),
        ((1, ones(2, 3), ones(2, 3, writeable=False)), "argument 2 .*read-only"),
        ((1, (shared := ones(3, 3))[:2], shared[1:]), "argument 2 .*llvm.noalias, but overlaps argument 1"),
    ],
)
def test_wrong_arguments_are_named(library, arguments, message):
    with pytest.raises(ArgumentError, match=message):
        library.scale(*arguments)


def test_wrong_strides_and_integers(library):
    whole = ones(8, dtype="i4")
    with pytest.raises(ArgumentError, match=r"expected strides \(8\), got \(4\)"):
        library.copy(ones(2, dtype="i4"), whole[:2])
    with pytest.raises(ArgumentError, match="overlaps"):
        library.copy(whole[5:1:-3], whole[:4:2])
    for number, message in (256, "256 does not fit in i8"), (1.0, "expected an integer, got float"):
        with pytest.raises(ArgumentError, match=message):
            library.same(whole, number)


def test_a_returned_argument_is_a_view(library):
    given = array.array("i", [1, 2])
    view, number = library.same(given, 255)
    view[0] = 5
    assert (given[0], number) == (5, -1)
    assert not library.same(ones(2, dtype="i4", writeable=False), 0)[0].flags.writeable


def test_nothing_leaks(library):
    kept = library.fresh(1 << 20, True)[1][-3:]
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(200):
        library.fresh(1 << 20, True)[0][:] = 0
        with pytest.raises(ExecutionError, match=r"calls.mlir:\d+:3: error: assertion failed: not ok\n  cf.assert"):
            library.fresh(1 << 20, False)
    gc.collect()
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 10_000  # a leak would touch 200,000 pages
    assert kept.tolist() == [1, 1, 1]


@pytest.mark.parametrize("size", [-1, 2**46, 2**62])
def test_a_failed_allocation_raises(library, size):
    with pytest.raises(ExecutionError, match=r"out of memory: cannot allocate memref<\?xi8>"):
        library.fresh(size, True)


def test_functions_by_name(library):
    assert list(library) == ["scale", "copy", "same", "fresh"]
    with pytest.raises(AttributeError, match="no public function @missing; it has @scale, @copy"):
        _ = library.missing
    assert ("arith.mulf" in library.listing(), "fmul" in library.listing("llvm")) == (True, True)
    assert "lw.entry.0:" in library.listing("assembly")


def test_a_module_is_left_as_it_is():
    module = parse_module(TEXT)
    before = str(module)
    assert jit.compile(module, entries=["same"]).same(ones(1, dtype="i4"), 4)[1] == 4
    assert str(module) == before


EXTERNALS = """
func.func private @visit(memref<?xf64>, i128, complex<f32>) -> (memref<2xf64>, f16)
func.func private @unused()
func.func private @hypot(f64, f64) -> f64
func.func @f(%m: memref<?xf64>, %n: i128, %z: complex<f32>) -> (f64, f16) {
  %pair, %half = func.call @visit(%m, %n, %z) : (memref<?xf64>, i128, complex<f32>) -> (memref<2xf64>, f16)
  %x = affine.load %pair[0] : memref<2xf64>
  %y = affine.load %pair[1] : memref<2xf64>
  %length = func.call @hypot(%x, %y) : (f64, f64) -> f64
  affine.store %length, %m[0] : memref<?xf64>
  return %length, %half : f64, f16
}
"""


def test_python_externals():
    def visit(array, number, point):
        array[1] = number >> 100
        return np.array([point.real, point.imag]), 0.1

    data = np.zeros(2)
    assert jit.compile(EXTERNALS, externals={"visit": visit}).f(data, -(2**101), 3 + 4j) == (5, np.float16(0.1))
    assert data.tolist() == [5, -2]


@pytest.mark.parametrize("hypot", [ctypes.util.find_library("m"), ctypes.CDLL(ctypes.util.find_library("m")).hypot])
def test_native_externals(hypot):
    library = jit.compile(EXTERNALS, externals={"visit": lambda *_: (np.array([5.0, 12.0]), 0), "hypot": hypot})
    assert library.f(np.zeros(1), 0, 0)[0] == 13


@pytest.mark.parametrize(
    ("visit", "error", "message"),
    [(lambda *_: 1 / 0, ZeroDivisionError, "by zero"), (lambda *_: None, ArgumentError, "@visit must return 2 values")],
)
def test_an_external_that_fails_stops_the_program(visit, error, message):
    data = np.zeros(1)
    with pytest.raises(error, match=message):
        jit.compile(EXTERNALS, externals={"visit": visit, "hypot": lambda *_: 1.0}).f(data, 0, 0)
    assert data[0] == 0


def test_an_unresolved_external_raises():
    with pytest.raises(ExecutionError, match=":2:1: error: the external function @visit is not defined"):
        jit.compile(EXTERNALS)
    with pytest.raises(ExecutionError, match="cannot load the library"):
        jit.compile(EXTERNALS, externals=["no-such-library.so"])
