"""Unrolling and coalescing `scf` loops."""

import pytest

from loopwright.ir.diagnostics import LimitError

UNROLL, COALESCE = "--affine-loop-unroll", "--affine-loop-coalescing"
LAST = """
func.func @f(%n: index) -> index {
  %r = affine.for %i = 6 to UPPER step 2 iter_args(%last = %n) -> index {
    vector.print %last : index
    affine.yield %i : index
  }
  return %r : index
}"""
AFFINE_NEST = """
func.func @f(%n: index, %m: index) {
  affine.for %i = 1 to %n step 2 { affine.for %j = 0 to %m {
    vector.print %i : index
    vector.print %j : index
  } }
  return
}"""
SCF_NEST = """
func.func @f(%n: TYPE, %m: TYPE) -> TYPE {
  %c1 = arith.constant 1 : TYPE
  %c9 = arith.constant 9 : TYPE
  %c100 = arith.constant 100 : TYPE
  %r = scf.for %i = %c1 to OUTER step %c1 iter_args(%a = %n) -> TYPE : TYPE {
    %s = scf.for %j = %c1 to INNER step %c1 iter_args(%b = %a) -> TYPE : TYPE {
      %p = arith.muli %b, %i : TYPE
      %q = arith.addi %p, ADDEND : TYPE
      scf.yield %q : TYPE
    }
    scf.yield %s : TYPE
  }
  return %r : TYPE
}"""


def scf_nest(type="index", outer="%n", inner="%m", addend="%j"):
    return SCF_NEST.replace("TYPE", type).replace("OUTER", outer).replace("INNER", inner).replace("ADDEND", addend)


def test_the_clean_up_loop_stays_empty_below_the_lower_bound(optimize):
    run = optimize(LAST.replace("UPPER", "%n"), UNROLL)

    assert run.count("vector.print") == 5
    for bound in range(-3, 26):
        run.assert_same_results("f", [bound])


def test_full_unrolling_yields_the_last_counter(optimize):
    run = optimize(LAST.replace("UPPER", "13"), UNROLL + "=unroll-factor=-1")

    assert (run.loop_count, run.passed("unroll").figures) == (0, {"copies": 4})
    run.assert_same_results()


def test_unrolling_past_the_limit_is_refused(optimize):
    with pytest.raises(LimitError, match="the limit is 1000000"):
        optimize(LAST.replace("UPPER", "4000000000"), UNROLL + "=unroll-factor=-1")


@pytest.mark.parametrize("source", [AFFINE_NEST, scf_nest()])
def test_two_negative_extents_do_not_make_iterations(optimize, source):
    run = optimize(source, COALESCE)

    assert run.loop_count == 1
    for sizes in (-2, -3), (-2, 3), (4, -3), (0, 0), (6, 3):
        run.assert_same_results("f", sizes)


def test_an_outer_carried_value_read_inside_keeps_the_loops_apart(optimize):
    run = optimize(scf_nest(addend="%a"), COALESCE)

    assert not run.changed
    assert "carried values" in run.missed("coalesce").message


def test_narrow_loops_coalesce_only_if_the_total_fits(optimize):
    run = optimize(scf_nest("i8", "%c9", "%c9"), COALESCE)

    assert run.loop_count == 1
    run.assert_same_results()
    assert "might not fit" in optimize(scf_nest("i8", "%c9", "%c100"), COALESCE).missed("coalesce").message
