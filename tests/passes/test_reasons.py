"""Every decision has a cause and a function, also when the op that it is about is gone."""

import islpy as isl
import pytest

from loopwright.analysis.polyhedra import OutOfBudget, budget

PROGRAM = """
func.func @f(%A: memref<8x8xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.addi %c1, %c1 : index
  %view = memref.subview %A[1, 0] [4, 8] [1, 1] : memref<8x8xi32> to memref<4x8xi32, strided<[8, 1], offset: 8>>
  affine.for %i = 1 to 3 {
    affine.for %j = 2 to 3 {
      %v = affine.load %view[%i, %j] : memref<4x8xi32, strided<[8, 1], offset: 8>>
      %k = affine.min affine_map<(d0) -> (d0, 7)>(%j)
      %row, %column = affine.delinearize_index %k into (8, 8) : index, index
      affine.store %v, %A[0, %i] : memref<8x8xi32>
      "some.index"(%row, %column) : (index, index) -> ()
    }
  }
  scf.for %i = %c0 to %c2 step %c1 {
    scf.for %j = %c0 to %c2 step %c1 {
      %v = memref.load %view[%c0, %c1] : memref<4x8xi32, strided<[8, 1], offset: 8>>
      memref.store %v, %A[%i, %j] : memref<8x8xi32>
    }
  }
  return
}"""


@pytest.mark.parametrize(
    "flag",
    [
        "-affine-expand-index-ops",
        "-affine-expand-index-ops-as-affine",
        "-affine-fold-memref-alias-ops",
        "-affine-loop-coalescing",
        "-affine-loop-normalize=promote-single-iter",
        "-affine-raise-from-memref",
        "-affine-simplify-min-max",
        "-convert-scf-to-cf",
        "-fold-memref-alias-ops",
        "-raise-scf-to-affine",
        "-sccp",
        "-scf-for-to-while",
    ],
)
def test_a_pass_says_what_it_did_where_and_why(optimize, flag):
    run = optimize(PROGRAM, flag)

    assert run.changed and run.passed()
    assert all(str(remark.reason) and remark.function == "f" for remark in run.remarks)


def test_an_access_that_keeps_its_view_says_why(optimize):
    run = optimize(
        """func.func @f(%A: memref<16xi32>, %i: index, %pad: i32) -> vector<4xi32> {
          %view = memref.subview %A[0] [6] [1] : memref<16xi32> to memref<6xi32, strided<[1]>>
          %v = vector.transfer_read %view[%i], %pad : memref<6xi32, strided<[1]>>, vector<4xi32>
          return %v : vector<4xi32>
        }""",
        "-fold-memref-alias-ops",
    )

    assert run.count("memref.subview") == 1
    assert "edges of the memref.subview at 2:19" in run.missed("fold-view").message


@pytest.mark.parametrize(("steps", "text", "why"), [(3, "{ [i] : 0 < i < 9 }", "budget"), (9999, "{ [i", "isl failed")])
def test_a_failure_of_isl_is_not_blamed_on_the_budget(steps, text, why):
    with pytest.raises(OutOfBudget, match=why), budget(steps):
        isl.Set(text)
