"""What leaves a loop as invariant, and what must stay."""

import numpy as np
import pytest

AFFINE, GENERIC = "--affine-loop-invariant-code-motion", "--loop-invariant-code-motion"


def loop(body, upper="8"):
    return f"""
func.func private @stop()
func.func @f(%A: memref<9xi32>, %B: memref<9xi32>, %n: index, %d: i32) {{
  %tail = memref.subview %A[1] [8] [1] : memref<9xi32> to memref<8xi32, strided<[1], offset: 1>>
  affine.for %i = 0 to {upper} {{ {body} }}
  return
}}"""


def is_hoisted(run, name):
    return all(outer.name != "affine.for" for outer in run.ops(name)[0].ancestors())


DIVISION = "%q = arith.divsi %d, %d : i32\n affine.store %q, %B[%i] : memref<9xi32>"
COPY = "%v = affine.load %A[CELL] : memref<9xi32>\n %w = arith.addi %v, %d : i32\n affine.store %w, %tail[%i] : VIEW"
COPY = COPY.replace("VIEW", "memref<8xi32, strided<[1], offset: 1>>")


@pytest.mark.parametrize("flag", [AFFINE, GENERIC])
def test_a_load_leaves_if_no_iteration_writes_its_element(optimize, flag):
    run = optimize(loop(COPY.replace("CELL", "0")), flag)

    assert is_hoisted(run, "affine.load")
    assert is_hoisted(run, "arith.addi")
    run.assert_same_results()


@pytest.mark.parametrize("flag", [AFFINE, GENERIC])
def test_a_load_written_through_a_view_stays_with_its_user(optimize, flag):
    run = optimize(loop(COPY.replace("CELL", "3")), flag)

    assert not run.changed
    assert "affine.store" in run.missed("hoist").message


def test_a_store_leaves_a_loop_that_may_be_empty_only_under_a_guard(optimize):
    run = optimize(loop("affine.store %d, %B[1] : memref<9xi32>", "%n"), AFFINE)

    assert run.ops("affine.store")[0].parent_op.name == "affine.if"
    for count in -1, 0, 3:
        run.assert_same_results("f", [np.zeros(9, np.int32), np.zeros(9, np.int32), count, 7])


def test_a_division_leaves_only_a_loop_that_runs(optimize):
    assert is_hoisted(optimize(loop(DIVISION), GENERIC), "arith.divsi")
    assert "may run no iteration" in optimize(loop(DIVISION, "%n"), GENERIC).missed("hoist").message


def test_a_division_does_not_pass_a_call_that_may_not_return(optimize):
    run = optimize(loop("func.call @stop() : () -> ()\n" + DIVISION), GENERIC)

    assert not run.changed
    assert "may stop the program" in run.remarks[-1].message


def test_transfers_on_one_part_of_a_carried_tensor_become_a_carried_vector(optimize):
    source = """
func.func @f(%t: tensor<8xf32>, %at: index, %n: index, %pad: f32) -> tensor<8xf32> {
  %r = scf.for %i = %at to %n step %n iter_args(%u = %t) -> tensor<8xf32> {
    %v = vector.transfer_read %u[%at], %pad {in_bounds = [true]} : tensor<8xf32>, vector<4xf32>
    %w = arith.addf %v, %v : vector<4xf32>
    %next = vector.transfer_write %w, %u[%at] {in_bounds = [true]} : vector<4xf32>, tensor<8xf32>
    scf.yield %next : tensor<8xf32>
  }
  return %r : tensor<8xf32>
}"""
    (hoisted,) = optimize(source, "--loop-invariant-subset-hoisting", "--canonicalize").ops("scf.for")

    assert [op.name for op in (hoisted.prev, *hoisted.body, hoisted.next)] == [
        "vector.transfer_read",
        "arith.addf",
        "scf.yield",
        "vector.transfer_write",
    ]
