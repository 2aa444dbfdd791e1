"""Every pass and transform op on loops keeps the results of random programs, and really changes many."""

import pytest
from fuzz.control_flow import argument_sets, program

from support.schedules import schedule

SEEDS = 12
SCF = ("scf_for", "scf_for", "narrow_for")
EVERYTHING = (*SCF, "branch", "switch", "scf_while")
PASSES = [
    ("--canonicalize", EVERYTHING),
    ("--convert-scf-to-cf", EVERYTHING),
    ("--scf-for-to-while", SCF),
    ("--scf-for-loop-peeling", SCF),
    ("--scf-for-loop-peeling=skip-partial=false", SCF),
    ("--scf-for-loop-peeling=peel-front", SCF),
    ("--scf-for-loop-range-folding", ("scf_for",)),
    ("--scf-for-loop-canonicalization", ("scf_for",)),
    ("--loop-invariant-code-motion", (*EVERYTHING, "affine_for")),
    ("--affine-loop-invariant-code-motion", ("affine_for",)),
    ("--affine-loop-unroll", ("affine_for",)),
    ("--affine-loop-unroll=unroll-factor=-1 unroll-num-reps=2", ("affine_for",)),
    ("--affine-loop-coalescing", ("affine_for",)),
    ("--affine-loop-coalescing", ("scf_for",)),
    ("--scf-forall-to-for", ("sweeps",)),
    ("--pass-pipeline=builtin.module(scf-forall-to-parallel,scf-parallel-loop-fusion)", ("sweeps",)),
]
STEPS = [
    "transform.loop.unroll %loop {factor = 2} : !for",
    "transform.loop.pipeline %loop {read_latency = 2} : (!for) -> !op",
    'transform.loop.outline %loop {func_name = "part"} : (!for) -> (!op, !op)',
]


def assert_keeps_results(runs, record_property):
    changed = [run for run in runs if any(remark.kind == "passed" for remark in run.remarks) or run.changed]
    for run in changed:
        for arguments in argument_sets():
            run.assert_same_results("f", arguments)
    record_property("transformed", f"{len(changed)} of {SEEDS}")
    assert changed


@pytest.mark.parametrize(("flag", "kinds"), PASSES)
def test_passes_keep_results(optimize, record_property, flag, kinds):
    assert_keeps_results([optimize(program(seed, *kinds), flag) for seed in range(SEEDS)], record_property)


@pytest.mark.parametrize("step", STEPS)
def test_transform_ops_keep_results(optimize, record_property, step):
    on_first = schedule(
        "%loop, %others = transform.split_handle %loops {overflow_result = 1} : (!for) -> (!for, !for)",
        f"transform.sequence %loop : !for failures(suppress) {{ ^entry(%one: !for): {step.replace('%loop', '%one')} }}",
    )
    runs = [optimize(program(seed, *SCF) + on_first, "--transform-interpreter") for seed in range(SEEDS)]
    assert_keeps_results(runs, record_property)
