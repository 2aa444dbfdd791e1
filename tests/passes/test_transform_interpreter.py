import pytest

from loopwright.ir.diagnostics import PassError
from support.schedules import schedule

INTERPRET = "--transform-interpreter"
PAYLOAD = """
func.func @f(%A: memref<12xi32>, %B: memref<12xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c9 = arith.constant 9 : index
  scf.for %i = %c0 to %c9 step %c2 {
    %v = memref.load %B[%i] : memref<12xi32>
    memref.store %v, %A[%i] : memref<12xi32>
  }
  scf.for %i = %c0 to %c9 step %c2 {
    %next = arith.addi %i, OFFSET : index
    %v = memref.load %A[%i] : memref<12xi32>
    memref.store %v, %A[%next] : memref<12xi32>
  }
  return
}"""
SPLIT = "%first, %second = transform.split_handle %loops : (!for) -> (!for, !for)"
FUSE = "transform.loop.fuse_sibling %first into %second : (!for, !for) -> !op"
PIPELINE = "transform.loop.pipeline %second {read_latency = 2} : (!for) -> !op"
PEEL = "%main, %rest = transform.loop.peel %first : (!for) -> (!for, !for)"
PEEL_AGAIN = "transform.loop.peel %main : (!for) -> (!op, !op)"


@pytest.fixture
def apply(optimize):
    return lambda *steps, offset="%c1": optimize(PAYLOAD.replace("OFFSET", offset) + schedule(SPLIT, *steps), INTERPRET)


@pytest.mark.parametrize(
    ("steps", "loops"),
    [
        ([FUSE], 1),
        (["transform.loop.fuse_sibling %second into %first : (!for, !for) -> !op"], 1),
        ([PIPELINE], 2),
        ([PEEL, "transform.loop.promote_if_one_iteration %rest : !for"], 2),
        (["transform.foreach %loops : !for { ^each(%one: !for): transform.loop.unroll %one {factor = 5} : !for }"], 0),
        (['transform.loop.outline %loops {func_name = "f"} : (!for) -> (!op, !op)'], 2),
    ],
)
def test_steps_keep_results(apply, steps, loops):
    run = apply(*steps)

    assert run.passed()
    assert run.loop_count == loops
    run.assert_same_results("f")


@pytest.mark.parametrize("step", [FUSE, PIPELINE])
def test_an_illegal_step_fails_with_the_witness(apply, step):
    with pytest.raises(PassError, match=r"in iteration \(\d+\) must run before"):
        apply(step, offset="%c2")


def test_a_peeled_loop_cannot_be_peeled_again(apply):
    with pytest.raises(PassError, match="failed to peel the last iteration: its step divides its range"):
        apply(PEEL, PEEL_AGAIN)


def test_a_handle_into_a_consumed_loop_is_invalid(apply):
    load = '%load = transform.structured.match ops{["memref.load"]} in %first : (!for) -> !op'
    with pytest.raises(PassError, match="uses a handle invalidated") as caught:
        apply(load, PEEL, "transform.get_parent_op %load : (!op) -> !op")

    assert [note.message for note in caught.value.diagnostic.notes][-2:] == ["ancestor payload op", "nested payload op"]


def test_a_suppressed_failure_lets_the_schedule_go_on(apply):
    run = apply(
        PEEL,
        f"transform.sequence %root : !op failures(suppress) {{ ^entry(%all: !op): {PEEL_AGAIN} }}",
        "%count = transform.num_associations %rest : (!for) -> !transform.param<i64>",
        'transform.debug.emit_param_as_remark %count, "remainders" : !transform.param<i64>',
    )

    assert [diagnostic.message for diagnostic in run.diagnostics] == ["remainders 1 : i64"]


def test_a_failed_alternative_leaves_no_trace(apply):
    run = apply(
        "%function = transform.get_parent_op %first : (!for) -> !op",
        "transform.alternatives %function : !op { ^one(%scope: !op):",
        '  %all = transform.structured.match ops{["scf.for"]} in %scope : (!op) -> !for',
        "  %main, %rest = transform.loop.peel %all : (!for) -> (!for, !for)",
        PEEL_AGAIN,
        "}, { ^two(%scope: !op):",
        '  transform.annotate %scope "fallback" : !op',
        "}",
    )

    assert run.loop_count == 2
    assert "fallback" in run.ops("func.func")[0].attrs


def test_a_pass_runs_on_a_handle(apply):
    run = apply(
        "%function = transform.get_parent_op %first : (!for) -> !op",
        'transform.apply_registered_pass "scf-for-loop-peeling" with options = {"peel-front" = true}',
        "  to %function : (!op) -> !op",
    )

    assert run.passed("peel").message == "the first iteration"


CALLS = """
module attributes {transform.with_named_sequence} {
  transform.named_sequence @is_loop(%op: !transform.any_op {transform.readonly}) -> !transform.any_op {
    transform.match.operation_name %op ["scf.for"] : !transform.any_op
    transform.yield %op : !transform.any_op
  }
  transform.named_sequence @flatten(%loops: !transform.any_op {transform.consumed}) {
    transform.loop.unroll %loops {factor = 5} : !transform.any_op
    transform.yield
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %loops = transform.collect_matching @is_loop in %root : (!transform.any_op) -> !transform.any_op
    transform.include @flatten failures(propagate) (%loops) : (!transform.any_op) -> ()
    transform.yield
  }
}"""


def test_named_sequences_match_and_transform(optimize):
    run = optimize(PAYLOAD.replace("OFFSET", "%c1") + CALLS, INTERPRET)

    assert run.loop_count == 0
    run.assert_same_results("f")


def test_calls_print_as_in_mlir_opt(optimize, llvm):
    assert optimize(CALLS).text.strip() == llvm.mlir_opt(CALLS).strip()
