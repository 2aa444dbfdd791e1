"""Fusion keeps the meaning of random programs, and keeps its promise about work."""

import numpy as np
import pytest
from fuzz.chains import program

from loopwright.dialects import affine, func
from loopwright.ir.diagnostics import Error
from loopwright.ir.traits import Traits
from support.comparing import observe

PROGRAMS = 60


def arguments(seed, extent):
    random = np.random.default_rng(seed)
    shapes = [(20,)] * 3 + [(20, 20)] * 2
    return [*(random.integers(-50, 50, shape).astype(np.int32) for shape in shapes), extent]


def outcome(module, given):
    logged = []
    return observe(module, "kernel", given, {"log": logged.append}), logged


def executed(block, values):
    """How many ops one run of `block` executes, by enumeration, leaving out constants, indexing and control."""
    total = 0
    for op in block:
        if op.traits & Traits.CONSTANT:
            values[op.results[0]] = op.results[0].constant
        elif isinstance(op, affine.Apply):
            values[op.result] = op.map.evaluate([values[v] for v in op.operands])[0]
        elif isinstance(op, affine.For):
            lower, upper = (map.evaluate([values[v] for v in operands]) for map, operands in (op.lower, op.upper))
            for counter in range(max(lower), min(upper), op.step):
                total += executed(op.body, values | {op.induction_variable: counter})
        elif isinstance(op, affine.If):
            total += executed(op.then_block, values) * op.condition.contains([values[v] for v in op.operands])
        elif not op.traits & Traits.TERMINATOR and "alloc" not in op.name:
            total += 1
    return total


def work(module, extent):
    body = module.find(func.Func)[-1].body.entry
    return executed(body, {body.args[-1]: extent})


def check(run, seed, tolerance):
    """Whether the program was well defined for some size, and so could be compared."""
    compared = False
    for extent in 5, 0, 2:
        given = arguments(seed, extent)
        try:
            expected = outcome(run.before, given)
        except Error:
            continue
        compared = True
        np.testing.assert_equal(outcome(run.module, given), expected, err_msg=f"seed {seed}:\n{run.text}")
        if tolerance is not None and not any("kept" in remark.message for remark in run.remarks):
            assert work(run.module, extent) <= (1 + tolerance) * work(run.before, extent), f"seed {seed}"
    return compared


@pytest.mark.parametrize(
    ("first_seed", "options", "tolerance"),
    [
        (0, "", 0.3),
        (100, "maximal", None),
        (200, "compute-tolerance=0", 0),
        (300, "mode=producer compute-tolerance=2", 2),
    ],
)
def test_random_programs_keep_their_results(optimize, record_property, first_seed, options, tolerance):
    transformed = 0
    for seed in range(first_seed, first_seed + PROGRAMS):
        run = optimize(program(seed), f"-affine-loop-fusion={options}")
        transformed += check(run, seed, tolerance) and run.changed
    record_property("transformed", transformed)
    print(f"{transformed} of {PROGRAMS} programs were transformed and compared")
    assert transformed >= PROGRAMS // 4


def test_mlir_opt_accepts_what_fusion_makes(optimize, llvm):
    outputs = [optimize(program(seed), "-affine-loop-fusion=maximal").text for seed in range(400, 430)]
    llvm.mlir_opt("\n// -----\n".join(outputs), "-split-input-file")
