"""-affine-super-vectorize"""

import random

import numpy as np
import pytest
from fuzz.nests import Band

from loopwright.analysis.verdicts import Violated


def vectorize(shape, *options):
    return " ".join([f"-affine-super-vectorize=virtual-vector-size={shape}", *options])


def loop(header, body):
    return f"""
    func.func @f(%a: memref<32xi32>, %b: memref<32xi32>, %n: index) {{
      affine.for %i = {header} {{
        {body}
      }}
      return
    }}"""


def copy(source="%a[%i]", target="%b[%i]"):
    return f"%x = affine.load {source} : memref<32xi32>\naffine.store %x, {target} : memref<32xi32>"


@pytest.mark.parametrize(
    ("header", "masks"),
    [("0 to 16", 0), ("3 to 32", 0), ("0 to 13", 1), ("0 to %n", 1), ("1 to min affine_map<(n) -> (n, 9)>(%n)", 1)],
)
def test_lanes_past_the_end_of_the_loop_are_masked_only_if_they_fall_in_the_buffer(optimize, header, masks):
    run = optimize(loop(header, copy()), vectorize(8))
    assert run.passed("vectorize").figures == {"shape": "8"}
    assert run.count("vector.create_mask") == masks
    run.assert_same_results()


@pytest.mark.parametrize(
    ("header", "source"), [("0 to 16", "%a[%i * 2]"), ("0 to 16 step 2", "%a[%i]"), ("0 to 16", "%a[%i mod 6]")]
)
def test_an_access_that_is_not_contiguous_is_left_scalar(optimize, header, source):
    run = optimize(loop(header, copy(source)), vectorize(4))
    assert not run.changed
    assert "does not move by one element" in run.missed("vectorize").message


def test_a_remainder_that_wraps_only_between_vectors_is_contiguous(optimize):
    run = optimize(loop("0 to 32", copy("%a[%i mod 8]")), vectorize(4))
    assert run.count("vector.transfer_read") == 1
    run.assert_same_results()


def test_a_recurrence_is_declined_with_a_witness(optimize):
    run = optimize(loop("0 to 31", copy("%a[%i]", "%a[%i + 1]")), vectorize(4))
    assert not run.changed
    assert isinstance(run.missed("vectorize").reason, Violated)


def test_idle_lanes_do_not_divide_by_zero(optimize):
    body = """
        %x = affine.load %a[%i] : memref<32xi32>
        %q = arith.divsi %x, %x : i32
        affine.store %q, %b[%i] : memref<32xi32>"""
    run = optimize(loop("0 to 5", body), vectorize(4))
    assert run.count("vector.transfer_write") == 1
    run.assert_same_results(arguments=[np.array([1] * 5 + [0] * 27, np.int32), np.zeros(32, np.int32), 0])


@pytest.mark.parametrize("combiner", ["addi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"])
def test_a_reduction_needs_its_option_and_ignores_idle_lanes(optimize, combiner):
    source = f"""
    func.func @f(%a: memref<32xi32>, %n: index, %start: i32) -> i32 {{
      %r = affine.for %i = 0 to %n iter_args(%old = %start) -> i32 {{
        %x = affine.load %a[%i] : memref<32xi32>
        %new = arith.{combiner} %x, %old : i32
        affine.yield %new : i32
      }}
      return %r : i32
    }}"""
    assert "vectorize-reductions" in optimize(source, vectorize(8)).missed("vectorize").reason.suggestion
    run = optimize(source, vectorize(8, "vectorize-reductions"))
    assert run.count("vector.reduction") == 1
    run.assert_same_results()


def test_random_nests_compute_the_same(optimize):
    vectorized = 0
    for seed in range(120):
        band = Band(seed, [3, 7, 8])
        run = optimize(band.text, vectorize(random.Random(seed).choice(["4", "4", "2,4", "3,2"])))
        vectorized += run.changed
        run.assert_same_results("f", band.inputs()[0])
    assert vectorized > 20
