"""What a plan takes for granted is tested at run time, and the original loops run where it does not hold."""

import re
from math import prod

import numpy as np
import pytest
from kernel_set import NAMES, Kernel

import loopwright

FLAT = """func.func @f(%a: memref<?xf64> {llvm.noalias}, %rows: index, %columns: index, %stride: index) {
  affine.for %i = 1 to %rows {
    affine.for %j = 0 to %columns {
      %0 = affine.load %a[(%i - 1) * symbol(%stride) + %j] : memref<?xf64>
      %1 = affine.load %a[%i * symbol(%stride) + %j] : memref<?xf64>
      %2 = arith.addf %0, %1 : f64
      affine.store %2, %a[%i * symbol(%stride) + %j] : memref<?xf64>
    }
  }
  return
}"""


@pytest.mark.parametrize(
    ("length", "rows", "columns", "stride"),
    [
        (40 * 50, 40, 50, 50),
        (40 * 64, 40, 50, 64),
        (39 * 64 + 50, 40, 50, 64),
        (400, 40, 50, 3),
        (50, 40, 50, 0),
        (0, 0, 0, -1),
    ],
    ids=["dense", "padded", "short last row", "rows overlap", "one row", "empty"],
)
def test_flat_subscripts_need_not_fit_their_rows(length, rows, columns, stride):
    got = np.random.default_rng(0).uniform(-1, 1, length)
    expected = got.copy()
    for i in range(1, rows):
        for j in range(columns):
            expected[i * stride + j] += expected[(i - 1) * stride + j]
    loopwright.compile(FLAT).f(got, rows, columns, stride)

    assert "bounds" in [remark.name for remark in loopwright.parse(FLAT).optimize()]
    assert got.tolist() == expected.tolist()


def test_an_access_under_a_condition_may_be_out_of_bounds_where_that_fails():
    text = """func.func @f(%x: memref<?x?xf32> {llvm.noalias}, %sums: memref<?xf32> {llvm.noalias}, %n: index) {
      %zero = arith.constant 0.0 : f32
      affine.for %i = 0 to %n {
        affine.for %j = 0 to %n {
          %0 = affine.load %x[%j, %i] : memref<?x?xf32>
          %1 = arith.cmpf ogt, %0, %zero : f32
          scf.if %1 {
            %2 = affine.load %sums[%i] : memref<?xf32>
            %3 = arith.addf %2, %0 : f32
            affine.store %3, %sums[%i] : memref<?xf32>
          }
        }
      }
      return
    }"""
    module = loopwright.parse(text)
    module.optimize(threads=1)
    x, sums = np.ones((40, 40), np.float32), np.zeros(25, np.float32)
    x[:, 25:] = -1
    loopwright.interpret(module, "f", x, sums, 40)  # it reports any access out of bounds

    assert sums.tolist() == [40] * 25


@pytest.mark.parametrize("order", ["falling", "rising", "random", "zeros", "nans"])
def test_extrema_are_the_same_whatever_the_data(order):
    text = """func.func @f(%x: memref<?xf32>, %n: index, %start: f32) -> (f32, index, f32) {
      %none = arith.constant -1 : index
      %r:3 = affine.for %i = 0 to %n iter_args(%least = %start, %at = %none, %most = %start) -> (f32, index, f32) {
        %v = affine.load %x[%i] : memref<?xf32>
        %less = arith.cmpf olt, %v, %least : f32
        %0 = arith.select %less, %v, %least : f32
        %1 = arith.select %less, %i, %at : index
        %stays = arith.cmpf ogt, %most, %v : f32
        %2 = arith.select %stays, %most, %v : f32
        affine.yield %0, %1, %2 : f32, index, f32
      }
      return %r#0, %r#1, %r#2 : f32, index, f32
    }"""
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, 3001).astype(np.float32)
    x = {
        "falling": -np.sort(x),
        "rising": np.sort(x),
        "zeros": np.copysign(0, x).astype(np.float32),
        "nans": np.where(random.random(3001) < 0.002, np.float32("nan"), x),
    }.get(order, x)

    assert any("extremum is skipped" in remark.message for remark in loopwright.parse(text).optimize())
    assert repr(loopwright.compile(text).f(x, 3001, 0.0)) == repr(
        loopwright.interpret(loopwright.parse(text), "f", x, 3001, 0.0)
    )


def allocated(text):
    """The bytes of all static allocations."""
    types = re.findall(r"memref\.alloc\(\).*: memref<((?:\d+x)*)[fi](\d+)>", text)
    return sum(prod(map(int, shape.split("x")[:-1])) * int(bits) // 8 for shape, bits in types)


@pytest.mark.parametrize("name", NAMES[::2])
def test_scratch_is_at_most_twice_the_arguments(name):
    kernel = Kernel(name, "medium")
    module = loopwright.parse(source := kernel.source("mlir"))
    module.optimize(threads=1)

    assert allocated(str(module)) - allocated(source) <= max(2 * sum(a.nbytes for a in kernel.arrays()), 64 * 1024)
