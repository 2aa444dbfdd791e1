"""Every affine pass keeps the results of generated loop nests, and transforms a fair share of them."""

import pytest
from fuzz.nests import Nests


class IntegerNests(Nests):
    types = ("i32",)  # so that reductions may be regrouped


PIPELINES = {
    "canonicalize": ["-canonicalize"],
    "lower": ["-lower-affine"],
    "raise": ["-lower-affine", "-raise-scf-to-affine", "-affine-raise-from-memref"],
    "simplify": ["-affine-simplify-structures"],
    "normalize": ["-affine-loop-normalize=promote-single-iter"],
    "tile": ["-affine-loop-tile=tile-sizes=2,3,2 separate"],
    "unroll-jam": ["-affine-loop-unroll-jam=unroll-jam-factor=2"],
    "parallelize": ["-affine-parallelize=parallel-reductions"],
    "scalrep": ["-affine-scalrep"],
}
PROGRAMS = 25


@pytest.mark.parametrize("name", PIPELINES)
def test_pass_keeps_results(optimize, name, record_property):
    transformed = 0
    for seed in range(PROGRAMS):
        program = IntegerNests(seed, [3, 5])
        run = optimize(program.text, *PIPELINES[name])
        if run.changed:
            transformed += 1
            run.assert_same_results("f", program.inputs()[0])
    record_property("transformed", transformed)
    assert transformed >= PROGRAMS // 6
