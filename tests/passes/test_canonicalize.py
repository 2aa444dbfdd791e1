"""The worklist driver, region simplification and CSE."""

import pytest

import loopwright
from loopwright.dialects import arith
from loopwright.ir.rules import RuleSet
from loopwright.transforms.simplify.block_merging import MAX_ARGUMENTS
from loopwright.transforms.simplify.greedy import apply_rules

AGGRESSIVE = "-canonicalize=region-simplify=aggressive"
CONSTANTS = """
func.func @f(%m: memref<4xi32>, %x: i32) -> i32 {
  %one = arith.constant 1 : i32
  affine.for %i = 0 to 4 {
    %again = arith.constant 1 : i32
    %two = arith.addi %one, %again : i32
    %five = arith.constant 5 : i32
    %y = arith.muli %five, %x : i32
    %z = arith.xori %y, %two : i32
    %unused = arith.subi %z, %x : i32
    affine.store %z, %m[%i] : memref<4xi32>
  }
  return %one : i32
}"""
TWINS = """
func.func @f(%go: i1, %x: i32, %y: i32) -> i32 {
  cf.cond_br %go, ^left, ^right
^left:
  %a = arith.subi %x, %y : i32
  return %a : i32
^right:
  %b = arith.subi %y, %x : i32
  return %b : i32
}"""


@pytest.mark.parametrize("flag", ["-canonicalize", "-canonicalize=top-down=false", "-cse", "-sccp"])
def test_constants_end_up_as_in_mlir_opt(opt, llvm, flag):
    assert opt(flag, stdin=CONSTANTS).out == llvm.mlir_opt(CONSTANTS, flag)


def test_folding_hoisting_and_dead_ops(optimize):
    run = optimize(CONSTANTS, "-canonicalize")
    assert sorted(op.result.constant for op in run.ops("arith.constant")) == [1, 2, 5]
    assert {op.parent_op.name for op in run.ops("arith.constant")} == {"func.func"}
    assert run.ops("arith.muli")[0].rhs.constant == 5
    assert run.count("arith.subi") == 0
    run.assert_same_results()


def test_too_few_iterations_fail_only_on_request(optimize):
    assert "did not converge" in optimize(CONSTANTS, "-canonicalize=max-iterations=1").missed("converge").message
    with pytest.raises(loopwright.PassError, match="did not converge"):
        optimize(CONSTANTS, "-canonicalize=max-iterations=1 test-convergence")


@pytest.mark.parametrize(
    ("options", "left"),
    [("", 0), ("max-num-rewrites=1 max-iterations=1", 2), ("disable-patterns=assertion_that_holds", 3)],
)
def test_limits_on_rules(optimize, options, left):
    program = "func.func @f() {\n %t = arith.constant true\n" + 'cf.assert %t, "x"\n' * 3 + "return }"
    assert optimize(program, f"-canonicalize={options}").count("cf.assert") == left


def test_rules_that_undo_each_other_stop():
    rules = RuleSet()

    @rules.rule(arith.SubI)
    def swap(op, build):
        op.set_operands(op.operands[::-1])
        return True

    assert apply_rules(loopwright.parse(TWINS).op, rules) is False


@pytest.mark.parametrize(("level", "arguments"), [("normal", 0), ("disabled", 1)])
def test_a_value_that_only_feeds_itself_is_dead(optimize, level, arguments):
    program = """
    func.func private @again() -> i1
    func.func @f(%x: i32) {
      cf.br ^loop(%x : i32)
    ^loop(%sum: i32):
      %next = arith.addi %sum, %x : i32
      %go = call @again() : () -> i1
      cf.cond_br %go, ^loop(%next : i32), ^end
    ^end:
      return
    }"""
    run = optimize(program, f"-canonicalize=region-simplify={level}")
    assert run.count("arith.addi") == len(run.ops("cf.br")[0].operands) == arguments


def test_an_op_that_uses_itself_in_unreachable_code(optimize):
    program = """
    func.func @f() {
      return
    ^nowhere:
      %zero = arith.constant 0 : i32
      %x = arith.addi %x, %zero : i32
      "use.it"(%x) : (i32) -> ()
      cf.br ^nowhere
    }"""
    assert optimize(program, "-canonicalize").count("use.it") == 0


def test_blocks_are_merged_only_when_aggressive(optimize):
    assert optimize(TWINS, "-canonicalize").count("arith.subi") == 2
    run = optimize(TWINS, AGGRESSIVE)
    assert run.count("arith.subi") == 1
    assert run.passed("merge-blocks").figures == {"blocks": 2, "new_arguments": 2}
    for go in (False, True):
        run.assert_same_results("f", [go, 7, 3])


def chain_link(side, number, slot):
    return f"""
    ^{side}{number}:
      %{side}v{number} = memref.load %m[%i{slot}] : memref<64xi32>
      memref.store %x, %m[%i{slot}] : memref<64xi32>
      %{side}p{number} = arith.cmpi ne, %{side}v{number}, %x : i32
      cf.cond_br %{side}p{number}, ^{side}{number + 1}, ^{side}30"""


def test_merging_two_chains_stops_at_the_argument_limit(optimize):
    lines = ["func.func @f(%m: memref<64xi32>, %go: i1, %x: i32) {"]
    lines += [f"%i{slot} = arith.constant {slot} : index" for slot in range(60)]
    lines += ["cf.cond_br %go, ^a0, ^b0"]
    for side, first in (("a", 0), ("b", 30)):
        lines += [*(chain_link(side, number, first + number) for number in range(30)), f"^{side}30: return"]
    run = optimize("\n".join([*lines, "}"]), AGGRESSIVE)
    assert max(len(block.args) for block in run.ops("func.func")[0].body.blocks) == MAX_ARGUMENTS
    assert "more than the limit" in run.missed("merge-blocks").message
    run.assert_same_results(seeds=6)


@pytest.mark.parametrize(
    ("between", "loads"),
    [
        ("", 1),
        ("scf.if %go { %unused = memref.load %m[%i] : memref<4xi32> }", 1),
        ("memref.store %x, %m[%i] : memref<4xi32>", 2),
        ("scf.if %go { affine.for %j = 0 to 4 { affine.store %x, %m[%j] : memref<4xi32> } }", 2),
        ("func.call @clear(%m) : (memref<4xi32>) -> ()", 2),
    ],
)
def test_cse_shares_loads_only_without_a_write_between(optimize, between, loads):
    program = f"""
    func.func private @clear(memref<4xi32>)
    func.func @f(%m: memref<4xi32>, %go: i1, %x: i32) -> (i32, i32) {{
      %i = arith.constant 2 : index
      %before = memref.load %m[%i] : memref<4xi32>
      {between}
      %after = memref.load %m[%i] : memref<4xi32>
      return %before, %after : i32, i32
    }}"""
    run = optimize(program, "-cse")
    assert run.count("memref.load") == loads
    run.assert_same_results(externals={"clear": lambda array: array.fill(0)}, seeds=6)


def test_cse_compares_regions_and_keeps_allocations(optimize):
    choice = "scf.if %go -> i32 {{ %s = arith.{} : i32\n scf.yield %s : i32 }} else {{ scf.yield %x : i32 }}"
    program = f"""
    func.func @f(%go: i1, %x: i32, %y: i32) -> (i32, i32, i32, memref<f32>, memref<f32>) {{
      %a = {choice.format("addi %x, %y")}
      %b = {choice.format("addi %y, %x")}
      %c = {choice.format("subi %x, %y")}
      %m = memref.alloc() : memref<f32>
      %n = memref.alloc() : memref<f32>
      return %a, %b, %c, %m, %n : i32, i32, i32, memref<f32>, memref<f32>
    }}"""
    run = optimize(program, "-cse")
    assert (run.count("scf.if"), run.count("memref.alloc")) == (2, 2)
