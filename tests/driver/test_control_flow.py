"""The `cf` dialect, and the general passes on random control flow graphs."""

import random

import pytest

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


class GraphWriter:
    """Writes a function whose blocks jump forward at will, and backward while some fuel is left."""

    def __init__(self, seed):
        self.random, self.lines, self.count = random.Random(seed), [], 0
        self.blocks = self.random.randint(2, 7)

    def define(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def edge(self, targets, values, fuel):
        return f"^b{self.random.choice(targets)}({self.random.choice(values)}, {fuel} : i32, i32)"

    def block(self, number):
        choose, fuel = self.random.choice, f"%fuel{number}"
        values = ["%x", "%y", "%zero", "%one", f"%a{number}", f"%a{number}"]
        self.lines.append(f"^b{number}(%a{number}: i32, {fuel}: i32):")
        for _ in range(choose([0, 0, 1, 1, 3])):
            step = choose(["arith.addi", "arith.subi", "load", "store", "call"])
            if step == "store":
                self.lines.append(f"memref.store {choose(values)}, %m[] : memref<i32>")
            elif step == "load":
                values.append(self.define("memref.load %m[] : memref<i32>"))
            elif step == "call":
                values.append(self.define(f"call @smaller({choose(values)}, %one) : (i32, i32) -> i32"))
            else:
                values.append(self.define(f"{step} {choose(values)}, {choose(values)} : i32"))
        self.lines.append(self.terminator(number, values, fuel))

    def terminator(self, number, values, fuel):
        choose, later = self.random.choice, range(number + 1, self.blocks)
        kind = choose(["br", "br", "cond_br", "cond_br", "switch", "loop", "return"]) if later else "return"
        if kind == "return":
            return f"return {choose(values)} : i32"
        first, second, third = (self.edge(later, values, fuel) for _ in range(3))
        if kind == "loop":
            left = self.define(f"arith.subi {fuel}, %one : i32")
            condition = self.define(f"arith.cmpi sgt, {left}, %zero : i32")
            return f"cf.cond_br {condition}, {self.edge(range(number + 1), values, left)}, {first}"
        if kind == "switch":
            return f"cf.switch {choose(values)} : i32, [default: {first}, 0: {second}, {choose([1, -1])}: {third}]"
        return f"cf.br {first}" if kind == "br" else f"cf.cond_br {choose(['%go', '%go', '%true'])}, {first}, {second}"

    def program(self):
        for number in range(self.blocks):
            self.block(number)
        body = "\n".join(self.lines)
        return f"""
        func.func private @smaller(%a: i32, %b: i32) -> i32 {{
          %less = arith.cmpi slt, %a, %b : i32
          cf.cond_br %less, ^first, ^second
        ^first:
          return %a : i32
        ^second:
          return %b : i32
        }}
        func.func @f(%m: memref<i32>, %go: i1, %x: i32, %y: i32) -> i32 {{
          %zero = arith.constant 0 : i32
          %one = arith.constant 1 : i32
          %three = arith.constant 3 : i32
          %true = arith.constant true
          cf.br ^b0({self.random.choice(["%x", "%one"])}, %three : i32, i32)
        {body}
        }}"""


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
        run = optimize(GraphWriter(seed).program(), flag)
        transformed += run.changed
        run.assert_same_results(seeds=4)
    record_property("transformed", transformed)
    assert transformed >= 25
