"""The `cf` dialect, and the general passes on random control flow graphs."""

import pytest
from fuzz.graphs import Graph

import loopwright

SYNTAX = """\
module {
  func.func @f(%arg0: i1, %arg1: i8) -> i8 {
    cf.assert %arg0, "holds"
    cf.cond_br %arg0 weights([3, 1]), ^bb1, ^bb2(%arg1 : i8) {note}
  ^bb1:  // pred: ^bb0
    cf.switch %arg1 : i8, [
      default: ^bb2(%arg1 : i8),
      255: ^bb3,
      7: ^bb2(%arg1 : i8)
    ]
  ^bb2(%0: i8):  // 4 preds: ^bb0, ^bb1, ^bb1, ^bb3
    return %0 : i8
  ^bb3:  // pred: ^bb1
    cf.br ^bb2(%arg1 : i8)
  }
}

"""


def test_both_forms_survive_a_round_trip(opt):
    assert opt(stdin=SYNTAX).out == SYNTAX
    assert opt(stdin=opt("-mlir-print-op-generic", stdin=SYNTAX).out).out == SYNTAX


def test_the_generic_form_is_mlir_opts(opt, llvm):
    assert opt("-mlir-print-op-generic", stdin=SYNTAX).out == llvm.mlir_opt(SYNTAX, "-mlir-print-op-generic")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[3, 1]", "[3]", "number of branch weights"),
        ("[3, 1]", "[0, 0]", "cannot all be zero"),
        ("cf.br ^bb2(%arg1 : i8)", "cf.br ^bb2", "branch has 0 operands for successor #0, but target block has 1"),
        ("cf.br ^bb2(%arg1 : i8)", "cf.br ^bb2(%arg0 : i1)", "type mismatch for bb argument #0 of successor #0"),
        ("default: ", "", "expected 'default'"),
    ],
)
def test_invalid_branches(old, new, message):
    with pytest.raises(loopwright.Error, match=message):
        loopwright.parse(SYNTAX.replace(old, new))


def test_a_cycle_of_empty_blocks_converges(optimize):
    program = """
    func.func @f(%go: i1) {
      cf.cond_br %go, ^a, ^b
    ^a:
      cf.br ^b
    ^b:
      cf.br ^a
    }"""
    assert optimize(program, "-canonicalize=test-convergence").count("cf.br") == 2


@pytest.mark.parametrize(
    "flag",
    [
        "-canonicalize=test-convergence",
        "-canonicalize=test-convergence region-simplify=aggressive top-down=false",
        "-cse",
        "-sccp",
        "-inline",
    ],
)
def test_random_graphs_keep_their_results(optimize, flag, record_property):
    transformed = 0
    for seed in range(40):
        run = optimize(Graph(seed).program(), flag)
        transformed += run.changed
        run.assert_same_results(seeds=4)
    record_property("transformed", transformed)
    assert transformed >= 25
