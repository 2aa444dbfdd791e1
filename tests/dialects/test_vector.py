"""What the pure vector ops compute, against NumPy, both when run and when folded."""

import numpy as np
import pytest

from support.comparing import observe

V = np.array([3, -1, 4, 10])
W = np.array([[5, 9, -2, 6], [7, 0, 8, -3]])
V4, W24 = "vector<4xi32>", "vector<2x4xi32>"
MATRIX_BY_VECTOR = (
    "{indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],"
    ' iterator_types = ["parallel", "reduction"]}'
)

CASES = [
    (f"broadcast %v : {V4} to {W24}", np.tile(V, (2, 1))),
    (f"extract %w[1] : {V4} from {W24}", W[1]),
    (f"insert %v, %w[0] : {V4} into {W24}", np.stack([V, W[1]])),
    (f"shuffle %v, %p [5, 0, 3] : {V4}, vector<2xi32>", [2, 3, 10]),
    (f"interleave %w, %w : {W24} -> vector<2x8xi32>", W.repeat(2, axis=1)),
    (f"transpose %w, [1, 0] : {W24} to vector<4x2xi32>", W.T),
    (f"shape_cast %w : {W24} to vector<4x2xi32>", W.reshape(4, 2)),
    (f"bitcast %v : {V4} to vector<8xi16>", V.astype("<i4").view("<i2")),
    (
        f"extract_strided_slice %w {{offsets = [0, 1], sizes = [2, 2], strides = [1, 1]}} : {W24} to vector<2x2xi32>",
        W[:, 1:3],
    ),
    (
        f"insert_strided_slice %p, %w {{offsets = [1, 1], strides = [1]}} : vector<2xi32> into {W24}",
        [W[0], [7, 1, 2, -3]],
    ),
    (f"multi_reduction <minsi>, %w, %p [1] : {W24} to vector<2xi32>", W.min(axis=1)),
    (f"multi_reduction <add>, %w, %v [0] : {W24} to {V4}", W.sum(axis=0) + V),
    (f"outerproduct %p, %v, %w : vector<2xi32>, {V4}", np.outer([1, 2], V) + W),
    (f"contract {MATRIX_BY_VECTOR} %w, %v, %p : {W24}, {V4} into vector<2xi32>", W @ V + [1, 2]),
]


@pytest.mark.parametrize(("op", "expected"), CASES)
def test_an_op_runs_and_folds_to_what_numpy_computes(optimize, op, expected):
    expected = np.asarray(expected)
    type = f"vector<{'x'.join(map(str, expected.shape))}xi{16 if 'bitcast' in op else 32}>"
    run = optimize(
        f"""
        func.func @f() -> {type} {{
          %v = arith.constant dense<{V.tolist()}> : {V4}
          %w = arith.constant dense<{W.tolist()}> : {W24}
          %p = arith.constant dense<[1, 2]> : vector<2xi32>
          %r = vector.{op}
          return %r : {type}
        }}""",
        "-canonicalize",
    )
    np.testing.assert_equal(observe(run.before, "f", [])["results"], expected)
    assert f"dense<{expected.tolist()}>" in run.text


def test_a_float_reduction_rounds_each_step_in_order(optimize):
    run = optimize(
        """
        func.func @f() -> f32 {
          %v = arith.constant dense<[1.0e8, 1.0, -1.0e8, 1.0]> : vector<4xf32>
          %r = vector.reduction <add>, %v : vector<4xf32> into f32
          return %r : f32
        }""",
        "-canonicalize",
    )
    assert "arith.constant 1.000000e+00 : f32" in run.text


def test_lanes_are_followed_through_the_ops_that_move_them(optimize):
    run = optimize(
        """
        func.func @f(%a: memref<8xf32>, %x: f32, %y: f32) -> (f32, f32, f32) {
          %c0 = arith.constant 0 : index
          %c2 = arith.constant 2 : index
          %c9 = arith.constant 9 : index
          %all = vector.create_mask %c9 : vector<4xi1>
          %none = vector.create_mask %c0 : vector<4xi1>
          %xs = vector.broadcast %x : f32 to vector<4xf32>
          %mixed = vector.insert %y, %xs[%c2] : f32 into vector<4xf32>
          %0 = vector.extract %mixed[2] : f32 from vector<4xf32>
          %1 = vector.extract %mixed[1] : f32 from vector<4xf32>
          %kept = vector.maskedload %a[%c0], %none, %xs : memref<8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
          %square = vector.shape_cast %kept : vector<4xf32> to vector<2x2xf32>
          %2 = vector.extract %square[1, 0] : f32 from vector<2x2xf32>
          vector.maskedstore %a[%c2], %all, %mixed : memref<8xf32>, vector<4xi1>, vector<4xf32>
          return %0, %1, %2 : f32, f32, f32
        }""",
        "-canonicalize",
    )
    assert "return %arg2, %arg1, %arg1" in run.text
    assert (run.count("vector.store"), run.count("vector.maskedstore"), run.count("vector.maskedload")) == (1, 0, 0)
    run.assert_same_results()
