"""The passes on `scf.parallel` and `scf.forall`."""

import pytest

FUSE = "--scf-parallel-loop-fusion"
CONSTANTS = "\n".join(f"%c{value} = arith.constant {value} : index" for value in range(8))


def function(body):
    return f"""
func.func @f(%A: memref<16xi32> {{llvm.noalias}}, %B: memref<16xi32> {{llvm.noalias}}, %n: index, %x: i32) -> i32 {{
  {CONSTANTS}
  {body}
}}"""


def two_loops(offset):
    return function(f"""
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {{
    %v = arith.index_cast %i : index to i32
    memref.store %v, %A[%i] : memref<16xi32>
  }}
  %sum = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%x) -> i32 {{
    %at = arith.addi %i, %c{offset} : index
    %v = memref.load %A[%at] : memref<16xi32>
    scf.reduce(%v : i32) {{
    ^combine(%a: i32, %b: i32):
      %c = arith.addi %a, %b : i32
      scf.reduce.return %c : i32
    }}
  }}
  return %sum : i32""")


def grid(header):
    return function(f"""
  %end = affine.min affine_map<(n) -> (7, n)>(%n)
  {header} {{
    %at = arith.addi %i, %j : index
    %old = memref.atomic_rmw addi %x, %A[%at] : (i32, memref<16xi32>) -> i32
  }}
  return %x : i32""")


PARALLEL = grid("scf.parallel (%i, %j) = (%c1, %c0) to (%end, %end) step (%c2, %c3)")
FORALL = grid("scf.forall (%i, %j) = (1, 0) to (%end, 1) step (2, %c3)")


def test_loops_that_meet_in_one_iteration_fuse(optimize):
    run = optimize(two_loops(0), FUSE)

    assert run.loop_count == 1
    run.assert_same_results()


def test_a_read_of_another_iteration_prevents_fusion(optimize):
    run = optimize(two_loops(1), FUSE)

    obstacle = run.missed("fuse").reason
    assert run.loop_count == 2
    assert obstacle.source_iteration[0] == obstacle.sink_iteration[0] + 1


@pytest.mark.parametrize(
    ("source", "flag", "name", "count"),
    [
        (PARALLEL, "--scf-parallel-loop-tiling=parallel-loop-tile-sizes=2,2", "scf.parallel", 2),
        (PARALLEL, "--scf-parallel-loop-tiling=parallel-loop-tile-sizes=2 no-min-max-bounds", "scf.if", 1),
        (PARALLEL, "--scf-parallel-loop-specialization", "scf.parallel", 2),
        (PARALLEL, "--scf-parallel-for-to-nested-fors", "scf.for", 2),
        (FORALL, "--scf-forall-to-for", "scf.for", 2),
        (FORALL, "--scf-forall-to-parallel", "scf.parallel", 1),
        (FORALL, "--canonicalize", "arith.addi", 0),
        (FORALL, "--convert-scf-to-cf", "cf.cond_br", 2),
        (two_loops(1), "--convert-scf-to-cf", "scf.reduce", 0),
    ],
)
def test_rewrites_keep_results(optimize, source, flag, name, count):
    run = optimize(source, flag)

    assert run.count(name) == count
    run.assert_same_results()
