"""Peeling `scf.for` loops."""

import pytest

PEEL = "--scf-for-loop-peeling"
SUM = """
func.func @f(%lo: TYPE, %hi: TYPE, %step: TYPE) -> TYPE {
  %r = scf.for SIGN %i = %lo to %hi step %step iter_args(%sum = %step) -> TYPE : TYPE {
    %twice = arith.addi %sum, %sum : TYPE
    %next = arith.xori %twice, %i : TYPE
    scf.yield %next : TYPE
  }
  return %r : TYPE
}"""
TILES = """
func.func @f(%hi: index) -> index {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %hi step %c4 iter_args(%sum = %c0) -> index {
    %size = affine.min affine_map<(i)[hi] -> (4, hi - i)>(%i)[%hi]
    %next = arith.addi %sum, %size : index
    scf.yield %next : index
  }
  return %r : index
}"""
KINDS = [("index", ""), ("i8", ""), ("i8", "unsigned")]


def summing(type, sign):
    return SUM.replace("TYPE", type).replace("SIGN", sign)


@pytest.mark.parametrize("option", ["", "=peel-front"])
@pytest.mark.parametrize(("type", "sign"), KINDS)
def test_peeling_is_right_for_empty_and_wide_ranges(optimize, type, sign, option):
    run = optimize(summing(type, sign), PEEL + option)

    assert run.loop_count == 2
    for bounds in (9, 4, 3), (2, 2, 2), (1, 11, 3), (-100, 127, 60), (120, 127, 100), (5, -1, 90):
        run.assert_same_results("f", bounds)


@pytest.mark.parametrize("between", [(), ("--canonicalize",)])
@pytest.mark.parametrize("source", [*(summing(*kind) for kind in KINDS), TILES])
def test_peeling_twice_changes_nothing(optimize, source, between):
    once = optimize(source, PEEL, *between)
    twice = optimize(once.text, PEEL)

    assert twice.loop_count == once.loop_count
    assert "its step divides its range" in twice.missed("peel").message


def test_minima_are_decided_in_both_loops(optimize):
    run = optimize(TILES, PEEL)

    assert run.count("affine.min") == 0
    for size in -3, 0, 8, 11:
        run.assert_same_results("f", [size])


def test_an_upper_bound_that_is_a_multiple_of_the_step_is_not_peeled(optimize):
    source = TILES.replace("%r = ", "%end = arith.muli %hi, %c4 : index\n%r = ").replace("to %hi", "to %end")

    assert optimize(source, PEEL).loop_count == 1
