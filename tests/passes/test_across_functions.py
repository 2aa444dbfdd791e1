"""The passes that look across functions: inline, sccp and symbol-dce."""

import pytest

import loopwright
from loopwright.dialects import func
from loopwright.transforms.calls.inline import inline_call
from support.comparing import assert_same_results

FILL = """
func.func private @put(%m: memref<8xi32>, %i: index, %x: i32) {
  affine.store %x, %m[symbol(%i)] : memref<8xi32>
  return
}
func.func @f(%m: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 4 {
    %square = arith.muli %i, %i : index
    %five = arith.constant 5 : index
    %scattered = arith.remui %square, %five : index
    func.call @put(%m, INDEX, %x) : (memref<8xi32>, index, i32) -> ()
  }
  return
}"""


def function_names(run):
    return [function.symbol_name for function in run.ops("func.func")]


def test_inlining_into_an_affine_loop(optimize):
    run = optimize(FILL.replace("INDEX", "%i"), "-inline")
    assert (run.count("func.call"), function_names(run)) == (0, ["f"])
    assert (run.passed("inline").function, run.passed("inline").loc.position[1]) == ("f", 11)
    run.assert_same_results()


def test_inlining_never_makes_an_invalid_subscript(optimize):
    run = optimize(FILL.replace("INDEX", "%scattered"), "-inline")
    assert run.count("func.call") == 1
    assert "valid affine dimension" in run.missed("inline").message
    run.assert_same_results()


def test_the_transform_lowers_what_cannot_stay_affine():
    module = loopwright.parse(FILL.replace("INDEX", "%scattered"))
    before = module.clone()
    assert inline_call(module.op.find(func.Call)[0], module.function("put")) is None
    module.verify()
    assert "memref.store" in str(module.function("f"))
    assert_same_results(before.op, module.op)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("call @g() : () -> ()", "recursive"),
        ('"other.op"() : () -> ()', "unknown op 'other.op'"),
        ("%m = memref.alloca() : memref<f32>", "allocates on the stack"),
        ("cf.br ^next\n^next:", "several blocks, which 'affine.for' cannot hold"),
    ],
)
def test_reasons_not_to_inline(optimize, body, reason):
    program = f"""
    func.func private @g() {{
      {body}
      return
    }}
    func.func @f() {{
      affine.for %i = 0 to 4 {{
        func.call @g() : () -> ()
      }}
      return
    }}"""
    run = optimize(program, "-inline=default-pipeline=")
    assert not run.changed
    assert reason in run.missed("inline").message


def test_a_long_chain_of_calls_collapses(optimize):
    link = "func.func private @f{}(%x: i32) -> i32 {{ %y = call @f{}(%x) : (i32) -> i32\n return %y : i32 }}\n"
    chain = "".join(link.format(number, number + 1) for number in range(1200)).replace("private ", "", 1)
    run = optimize(chain + "func.func private @f1200(%x: i32) -> i32 { return %x : i32 }", "-inline")
    assert (run.count("func.call"), function_names(run)) == (0, ["f0"])


@pytest.mark.parametrize(("visibility", "answer"), [("private", 6), ("", None)])
def test_sccp_follows_arguments_only_if_it_sees_every_call(optimize, visibility, answer):
    program = f"""
    func.func {visibility} @twice(%x: i32) -> i32 {{
      %y = arith.addi %x, %x : i32
      return %y : i32
    }}
    func.func @f() -> i32 {{
      %three = arith.constant 3 : i32
      %six = call @twice(%three) : (i32) -> i32
      return %six : i32
    }}"""
    run = optimize(program, "-sccp")
    assert run.ops("func.return")[-1].operands[0].constant == answer
    run.assert_same_results()


@pytest.mark.parametrize(("bound", "answer"), [("0", 1), ("1", 2), ("2", None), ("%n", None)])
def test_sccp_counts_the_iterations_of_a_loop(optimize, bound, answer):
    program = f"""
    func.func @f(%n: index) -> i32 {{
      %one = arith.constant 1 : i32
      %last = affine.for %i = 0 to {bound} iter_args(%x = %one) -> i32 {{
        %next = arith.addi %x, %x : i32
        affine.yield %next : i32
      }}
      return %last : i32
    }}"""
    run = optimize(program, "-sccp")
    assert run.ops("func.return")[0].operands[0].constant == answer
    run.assert_same_results()


def test_symbol_dce_keeps_what_is_reachable(optimize):
    program = """
    memref.global "private" @used_data : memref<f32> = dense<1.0>
    memref.global "private" @unused_data : memref<f32> = dense<1.0>
    func.func private @cycle() {
      %m = memref.get_global @unused_data : memref<f32>
      call @cycle() : () -> ()
      return
    }
    func.func private @used() {
      %m = memref.get_global @used_data : memref<f32>
      return
    }
    module @inner {
      func.func nested @named_from_outside()
      func.func nested @not_named()
    }
    func.func @f() attributes {wants = [@inner::@named_from_outside]} {
      call @used() : () -> ()
      return
    }"""
    run = optimize(program, "-symbol-dce")
    assert function_names(run) == ["used", "named_from_outside", "f"]
    assert [op.symbol_name for op in run.ops("memref.global")] == ["used_data"]
