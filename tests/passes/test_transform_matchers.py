"""Schedules that choose their targets with matchers."""

import pytest

from loopwright.ir.diagnostics import Error

PROGRAM = """
module attributes {transform.with_named_sequence} {
  func.func @f(%a: vector<4xf32>) -> vector<4xf32> {
    %b = arith.addf %a, %a : vector<4xf32>
    %c = arith.mulf %b, %b : vector<4xf32>
    %d = arith.addf %c, %a : vector<4xf32>
    return %d : vector<4xf32>
  }
  transform.named_sequence @is_sum(%op: !op {transform.readonly}) -> !op {
    transform.match.operation_name %op ["arith.addf"] : !op
    transform.yield %op : !op
  }
  transform.named_sequence @mark(%op: !op {transform.readonly}) -> !op {
    %value = transform.get_result %op[0] : (!op) -> !transform.any_value
    %type = transform.get_type elemental %value : (!transform.any_value) -> !transform.type
    transform.annotate %op "element" = %type : !op, !transform.type
    transform.yield %op : !op
  }
  transform.named_sequence @__transform_main(%root: !op {transform.consumed}) {
    %same, %sums = transform.foreach_match in %root @is_sum -> @mark : (!op) -> (!op, !op)
    %pairs = transform.replicate num(%sums) %sums : !op, !op
    %count = transform.num_associations %pairs : (!op) -> !transform.param<i64>
    transform.annotate %same "x.pairs" = %count : !op, !transform.param<i64>
    transform.yield
  }
}""".replace("!op", "!transform.any_op")


def test_each_match_gets_its_action(optimize):
    run = optimize(PROGRAM, "-transform-interpreter")

    assert run.count("arith.addf") == run.text.count("{element = f32}") == 2
    assert run.module.attrs["x.pairs"].value == 4
    assert optimize(run.text).text == run.text


def test_an_action_must_exist(optimize):
    with pytest.raises(Error, match="unresolved action symbol @other"):
        optimize(PROGRAM.replace("-> @mark", "-> @other"))
