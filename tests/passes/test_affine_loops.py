"""What each affine loop pass decides, and why."""

import numpy as np
import pytest

from loopwright.analysis.verdicts import Violated


def nest(read, extra=""):
    return f"""func.func @f(%a: memref<12x12xi32>) {{
      affine.for %i = 1 to 11 {{
        affine.for %j = 1 to 11 {{
          %v = affine.load %a[{read}] : memref<12x12xi32>
          %w = arith.addi %v, %v : i32
          affine.store %w, %a[%i, %j] : memref<12x12xi32>
          {extra}
        }}
      }}
      return
    }}"""


REORDERING = [("-affine-loop-tile=tile-size=4", "tile"), ("-affine-loop-unroll-jam", "unroll-jam")]


@pytest.mark.parametrize(("flag", "name"), REORDERING)
def test_forward_dependences_allow_reordering(optimize, flag, name):
    run = optimize(nest("%i - 1, %j - 1"), flag)
    assert run.passed(name) and run.loop_count == 4
    run.assert_same_results()


@pytest.mark.parametrize(("flag", "name"), REORDERING)
def test_a_backward_dependence_is_named(optimize, flag, name):
    run = optimize(nest("%i - 1, %j + 1"), flag)
    reason = run.missed(name).reason
    assert not run.changed and isinstance(reason, Violated)
    assert (reason.source.name, reason.sink.name) == ("affine.store", "affine.load")


@pytest.mark.parametrize(("flag", "name"), [*REORDERING, ("-affine-parallelize", "parallelize")])
def test_unknown_ops_keep_their_order(optimize, flag, name):
    run = optimize(nest("%i, %j", '"user.log"(%j) : (index) -> ()'), flag)
    assert not run.changed and run.missed(name).reason.op.name == "user.log"


@pytest.mark.parametrize("sizes", ["1,4", "4,16"])
def test_tiles_that_keep_the_order_need_no_independence(optimize, sizes):
    run = optimize(nest("%i - 1, %j + 1"), f"-affine-loop-tile=tile-sizes={sizes}")
    assert run.loop_count == 4
    run.assert_same_results()


def test_full_tiles_are_separated(optimize):
    run = optimize(nest("%i, %j"), "-affine-loop-tile=tile-size=4 separate")
    (branch,) = run.ops("affine.if")
    assert len(branch.then_block.first.upper_bound_map.results) == 1
    run.assert_same_results()


def test_only_the_independent_loop_becomes_parallel(optimize):
    run = optimize(nest("%i - 1, %j"), "-affine-parallelize")
    assert run.ops("affine.parallel")[0].parent_op.name == "affine.for"


def reduction(combiner):
    return f"""func.func @f(%a: memref<9x5xi32>, %start: i32) -> i32 {{
      %r = affine.for %i = 0 to 9 iter_args(%acc = %start) -> i32 {{
        %row = affine.for %j = 0 to 5 iter_args(%sum = %start) -> i32 {{
          %v = affine.load %a[%i, %j] : memref<9x5xi32>
          %s = arith.subi %v, %sum : i32
          affine.yield %s : i32
        }}
        %new = arith.{combiner} %row, %acc : i32
        affine.yield %new : i32
      }}
      return %r : i32
    }}"""


@pytest.mark.parametrize(("combiner", "parallel"), [("addi", 1), ("xori", 1), ("minsi", 0), ("subi", 0)])
def test_reductions_that_can_be_expressed_become_parallel(optimize, combiner, parallel):
    run = optimize(reduction(combiner), "-affine-parallelize=parallel-reductions")
    assert run.count("affine.parallel") == parallel
    run.assert_same_results()


def test_jamming_hands_carried_values_on_in_order(optimize):
    run = optimize(reduction("subi"), "-affine-loop-unroll-jam=unroll-jam-factor=4")
    assert max(len(loop.results) for loop in run.ops("affine.for")) == 4
    run.assert_same_results()


@pytest.mark.parametrize(
    ("between", "is_forwarded"),
    [
        ("affine.store %y, %a[1] : memref<8xi32>", True),
        ("affine.for %i = 3 to 8 { affine.store %y, %a[%i] : memref<8xi32> }", True),
        ("affine.for %i = 2 to 8 { affine.store %y, %a[%i] : memref<8xi32> }", False),
        ("affine.store %y, %a[symbol(%n) mod 8] : memref<8xi32>", False),
        ("affine.store %y, %tail[0] : memref<6xi32, strided<[1], offset: 2>>", False),
        ("affine.store %y, %tail[2] : memref<6xi32, strided<[1], offset: 2>>", True),
        ("affine.vector_store %lanes, %a[0] : memref<8xi32>, vector<3xi32>", False),
        ("affine.vector_store %lanes, %a[3] : memref<8xi32>, vector<3xi32>", True),
        ("%old = memref.atomic_rmw addi %y, %a[%two] : (i32, memref<8xi32>) -> i32", False),
    ],
)
def test_a_store_is_forwarded_unless_it_may_be_overwritten(optimize, between, is_forwarded):
    text = f"""func.func @f(%a: memref<8xi32>, %x: i32, %y: i32, %n: index) -> i32 {{
      %two = arith.constant 2 : index
      %lanes = vector.broadcast %y : i32 to vector<3xi32>
      %tail = memref.subview %a[2] [6] [1] : memref<8xi32> to memref<6xi32, strided<[1], offset: 2>>
      affine.store %x, %a[2] : memref<8xi32>
      {between}
      %v = affine.load %a[%two] : memref<8xi32>
      affine.store %y, %a[2] : memref<8xi32>
      return %v : i32
    }}"""
    run = optimize(text, "-affine-scalrep")
    assert run.count("affine.load") == (not is_forwarded)
    assert run.passed("erase-store") if is_forwarded else run.missed("forward")
    run.assert_same_results()


def test_a_loop_with_a_symbolic_step_is_raised(optimize):
    text = """func.func @f(%a: memref<32xindex>, %from: index, %to: index, %step: index) {
      scf.for %i = %from to %to step %step {
        %twice = arith.addi %i, %i : index
        %square = arith.muli %i, %i : index
        memref.store %i, %a[%twice] : memref<32xindex>
        memref.store %i, %a[%square] : memref<32xindex>
      }
      return
    }"""
    run = optimize(text, "-raise-scf-to-affine", "-affine-raise-from-memref")
    assert [run.count(name) for name in ("affine.for", "affine.store", "memref.store")] == [1, 1, 1]
    for bounds in (1, 6, 2), (4, 2, 3):
        run.assert_same_results("f", [np.zeros(32, np.int64), *bounds])
