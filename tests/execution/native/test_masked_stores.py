"""A masked store writes its enabled lanes and nothing else."""

import numpy as np
import pytest

import loopwright


@pytest.mark.parametrize("narrow", [8, 16, 32])
@pytest.mark.parametrize("lanes", [2, 8, 16, 24])
def test_one_truncated_lane_leaves_its_neighbours_alone(lanes, narrow):
    text = f"""func.func @f(%in: memref<32xi64>, %out: memref<32xi{narrow}>) {{
      %c0 = arith.constant 0 : index
      %first = vector.constant_mask [1] : vector<{lanes}xi1>
      %wide = vector.load %in[%c0] : memref<32xi64>, vector<{lanes}xi64>
      %square = arith.muli %wide, %wide : vector<{lanes}xi64>
      %least = arith.minsi %wide, %square : vector<{lanes}xi64>
      %short = arith.trunci %least : vector<{lanes}xi64> to vector<{lanes}xi{narrow}>
      vector.maskedstore %out[%c0], %first, %short : memref<32xi{narrow}>, vector<{lanes}xi1>, vector<{lanes}xi{narrow}>
      return
    }}"""
    out = np.zeros(32, f"int{narrow}")

    loopwright.compile(text, 1).f(np.full(32, -5), out)

    assert out.tolist() == [-5] + [0] * 31
