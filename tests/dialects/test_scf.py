import pytest
from fuzz.control_flow import program

from loopwright.ir.diagnostics import VerifyError
from loopwright.syntax.parser import parse_module
from loopwright.syntax.printer import to_text
from support.schedules import schedule

RARE_FORMS = """
func.func @f(%n: index, %x: i32, %t: tensor<4xf32>, %c: i1) {
  scf.execute_region no_inline { scf.yield } {a}
  %e = scf.execute_region -> i32 { scf.yield %x : i32 }
  scf.index_switch %n {b} case 1 { scf.yield } default { }
  scf.forall (%i, %j) in (%n, 4) { }
  %r = scf.forall (%i) = (1) to (%n) step (2) shared_outs(%o = %t) -> tensor<4xf32> { }
  scf.parallel (%i) = (%n) to (%n) step (%n) { } {c}
  %p = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x) -> i32 {
    scf.reduce(%x : i32) { ^combine(%a: i32, %b: i32): scf.reduce.return %a : i32 }
  }
  scf.while : () -> () { scf.condition(%c) } do { scf.yield } attributes {d}
  scf.if %c { } else { }
  return
}"""
STEPS = schedule(
    "%a, %b = transform.split_handle %loops {overflow_result = 1} : (!for) -> (!for, !op)",
    "%c = transform.merge_handles deduplicate %b, %b : !op",
    "%d = transform.structured.match interface{LoopLikeInterface} attributes {tag} in %root : (!op) -> !op",
    "%e = transform.get_operand %d[except(0, -1)] : (!op) -> !transform.any_value",
    "%f = transform.get_producer_of_operand %d[1] : (!op) -> !op",
    "%g = transform.param.constant 3 -> !transform.param<i64>",
    "transform.match.param.cmpi le %g, %g : !transform.param<i64>",
    'transform.annotate %f "size" = %g : !op, !transform.param<i64>',
    'transform.debug.emit_param_as_remark %g, "size" at %f : !transform.param<i64>, !op',
    'transform.print %f {name = "here"} : !op',
    "transform.apply_patterns to %f { transform.apply_patterns.canonicalization } {apply_cse} : !op",
    "transform.scf.take_assumed_branch %f take_else_branch : (!op) -> ()",
    "transform.affine.simplify_bounded_affine_ops %c with [%f : !op] within [0] and [4] : !op",
    "transform.sequence %f : !op failures(suppress) { ^entry(%h: !op): transform.apply_licm to %h : !op }",
    "transform.foreach %f : !op { ^each(%h: !op): transform.apply_cse to %h : !op }",
    "%m, %r = transform.loop.peel %a {peel_front = true} : (!for) -> (!op, !op)",
)


@pytest.mark.parametrize("source", [RARE_FORMS, STEPS, program(3, "narrow_for", "switch", "scf_while", "branch")])
def test_text_is_that_of_mlir_opt(llvm, source):
    assert to_text(parse_module(source)).strip() == llvm.mlir_opt(source).strip()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%r = scf.if %c -> i1 { scf.yield %c : i1 }", "must have an else block"),
        ("scf.if %c { scf.yield %c : i1 }", "has 1 operands, but region successor needs 0 inputs"),
        ("scf.for %i = %n to %n step %n { scf.yield %c : i1 }", "iter_args and yielded values: 0 != 1"),
        ("scf.index_switch %n case 1 { scf.yield } case 1 { scf.yield } default { }", "duplicate case value: 1"),
        ("scf.while : () -> () { scf.condition(%c) } do { ^body(%x: i1): scf.yield }", "to Region #1"),
        ("scf.forall (%i) in (4, 5) { }", "expected 1 upper bound values, got 2"),
    ],
)
def test_verifier(body, message):
    with pytest.raises(VerifyError, match=message):
        parse_module(f"func.func @f(%c: i1, %n: index) {{ {body}\n return }}")


@pytest.mark.parametrize(
    ("header", "trips"),
    [("%i = %low to %high", 3), ("unsigned %i = %low to %high", 0), ("unsigned %i = %high to %low", 2)],
)
def test_trip_counts_do_not_wrap(optimize, header, trips):
    source = f"""
func.func @f() {{
  %low = arith.constant -100 : i8
  %high = arith.constant 60 : i8
  scf.for {header} step %high : i8 {{ vector.print %i : i8 }}
  return
}}"""
    run = optimize(source, "--canonicalize")

    assert run.before.children()[0].children()[2].trip_count == trips
    run.assert_same_results()


def test_values_that_only_go_round_leave_the_loop(optimize):
    source = """
func.func @f(%n: index, %x: i32, %y: i32) -> (i32, i32, i32, i32) {
  %c1 = arith.constant 1 : index
  %r:4 = scf.for %i = %c1 to %n step %c1 iter_args(%a = %x, %b = %x, %c = %x, %d = %y) -> (i32, i32, i32, i32) {
    scf.yield %b, %a, %d, %c : i32, i32, i32, i32
  }
  return %r#0, %r#1, %r#2, %r#3 : i32, i32, i32, i32
}"""
    run = optimize(source, "--canonicalize")

    assert len(run.ops("scf.for")[0].results) == 2
    run.assert_same_results()
