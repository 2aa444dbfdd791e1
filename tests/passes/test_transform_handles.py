"""The transform ops that navigate, test and tidy the payload do what they do in mlir-opt."""

import re
import subprocess

import pytest

from support.schedules import schedule

PAYLOAD = """
func.func @f(%m: memref<8xi32>, %x: i32, %n: index, %one: index) {
  scf.for %i = %one to %n step %one {
    %square = arith.muli %x, %x : i32
    %again = arith.muli %x, %x : i32
    %unused = arith.subi %x, %again : i32
    %sum = arith.addi %square, %again : i32
    memref.store %sum, %m[%i] : memref<8xi32>
  }
  return
}"""
FUNCTION = '%f = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op'
SUM = '%sum = transform.structured.match ops{["arith.addi"]} in %root : (!op) -> !op'
MARK = 'transform.annotate %found "found" : !op'
NUMBER = "!transform.param<i64>"
MESSAGES = r"\d+:\d+: (?:error|note): .*"
STEPS = {
    "cse": [FUNCTION, "transform.apply_cse to %f : !op"],
    "dce": [FUNCTION, "transform.apply_dce to %f : !op"],
    "licm": ["transform.apply_licm to %loops : !for"],
    "producer": [SUM, "%found = transform.get_producer_of_operand %sum[1] : (!op) -> !op", MARK],
    "consumers": [SUM, "%found = transform.get_consumers_of_result %sum[0] : (!op) -> !op", MARK],
    "defining op": [
        SUM,
        "%value = transform.get_operand %sum[0] : (!op) -> !transform.any_value",
        "%found = transform.get_defining_op %value : (!transform.any_value) -> !op",
        MARK,
    ],
    "select": [
        "%all = transform.structured.match in %loops : (!for) -> !op",
        '%found = transform.select "arith.muli" in %all : (!op) -> !op',
        MARK,
    ],
    "interface": ["%found = transform.structured.match interface{LoopLikeInterface} in %root : (!op) -> !op", MARK],
    "compare": [
        f"%count = transform.num_associations %loops : (!for) -> {NUMBER}",
        f"%limit = transform.param.constant 2 : i64 -> {NUMBER}",
        f"transform.match.param.cmpi lt %count, %limit : {NUMBER}",
        f'transform.annotate %loops "count" = %count : !for, {NUMBER}',
    ],
    "print": [SUM, 'transform.print %loops {name = "loop"} : !for', "transform.verify %loops : !for"],
}


@pytest.mark.parametrize("name", STEPS)
def test_step(opt, llvm, name):
    text = PAYLOAD + schedule(*STEPS[name])
    done = opt("-transform-interpreter", stdin=text)
    assert (done.err, done.out) == ("", llvm.mlir_opt(text, "-transform-interpreter"))
    assert done.out != opt(stdin=text).out


@pytest.mark.parametrize(("predicate", "limit"), [("eq", 2), ("ne", 1), ("lt", 1), ("le", 0), ("gt", 2), ("ge", 2)])
def test_a_comparison_that_fails_says_what_mlir_opt_says(opt, llvm, predicate, limit):
    steps = (step.replace(" lt ", f" {predicate} ").replace(" 2 ", f" {limit} ") for step in STEPS["compare"])
    text = PAYLOAD + schedule(*steps)
    theirs = subprocess.run(
        [llvm.tool("mlir-opt"), "-transform-interpreter"], input=text, capture_output=True, text=True
    )
    done = opt("-transform-interpreter", stdin=text)
    assert done.status == 1 and re.findall(MESSAGES, done.err) == re.findall(MESSAGES, theirs.stderr)
