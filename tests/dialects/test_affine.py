"""Syntax, verifiers, folds and lowering of the affine ops."""

import itertools
import random

import pytest

import loopwright
from loopwright.analysis.ranges import Ranges
from loopwright.dialects import affine
from loopwright.ir.diagnostics import PassError, VerifyError
from loopwright.syntax.parser import parse_module

EVERY_OP = """
func.func @all(%m: memref<8x?xf32>, %fast: memref<8xf32, 1>, %tag: memref<1xi32>, %n: index, %x: f32) -> f32 {
  %sum = affine.for %i = max affine_map<()[s0] -> (s0, 1)>()[%n] to 8 step 2 iter_args(%acc = %x) -> f32 {
    %j = affine.apply affine_map<(d0)[s0] -> (d0 mod 3 + s0)>(%i)[%n]
    %low = affine.min affine_map<(d0) -> (d0, 4)>(%j)
    %high = affine.max affine_map<(d0) -> (d0, 4)>(%low) {note = 1}
    %d:3 = affine.delinearize_index %j into (%n, 4) : index, index, index
    %l = affine.linearize_index disjoint [%d#0, %d#1] by (2, %n) : index
    %v = affine.vector_load %m[%i, %l + symbol(%n)] : memref<8x?xf32>, vector<4xf32>
    affine.vector_store %v, %m[0, %i] : memref<8x?xf32>, vector<4xf32>
    affine.prefetch %m[%i + 1, 0], write, locality<2>, data : memref<8x?xf32>
    affine.dma_start %m[%i, 0], %fast[0], %tag[0], %n, %n, %n : memref<8x?xf32>, memref<8xf32, 1>, memref<1xi32>
    affine.dma_wait %tag[0], %n : memref<1xi32>
    %r = affine.if affine_set<(d0) : (d0 - 2 >= 0)>(%i) -> f32 {
      %p = affine.parallel (%a, %b) = (0, max(%i, 1)) to (min(4, symbol(%n)), 8) step (1, 2) reduce ("addf") -> f32 {
        %e = affine.load %m[%a, %b] : memref<8x?xf32>
        affine.store %e, %m[%a, %b] : memref<8x?xf32>
        affine.yield %e : f32
      }
      affine.yield %p : f32
    } else {
      affine.yield %acc : f32
    }
    affine.yield %r : f32
  }
  return %sum : f32
}"""


@pytest.mark.parametrize("flags", [[], ["-mlir-print-op-generic"], ["-lower-affine"], ["-canonicalize"]])
def test_output_is_that_of_mlir_opt(opt, llvm, flags):
    assert opt(*flags, stdin=EVERY_OP).out == llvm.mlir_opt(EVERY_OP, *flags)


def test_generic_form_reads_back(opt):
    assert opt(stdin=opt("-mlir-print-op-generic", stdin=EVERY_OP).out).out == opt(stdin=EVERY_OP).out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%k = arith.muli %i, %i : index\n affine.load %m[%k] : memref<4xf32>", "cannot be used as a dimension id"),
        ("affine.for %j = 0 to %i {}", "cannot be used as a symbol"),
        ("affine.load %m[%i, %i] : memref<4xf32>", "num results must equal memref rank"),
        ("affine.for %j = 0 to 4 step 0 {}", "positive"),
        ("affine.parallel (%j) = (0) to (4) step (0) {}", "positive steps"),
        ("affine.delinearize_index %i into (2, 0) : index, index", "statically non-positive"),
    ],
)
def test_invalid_ops_are_refused(line, message):
    with pytest.raises(VerifyError, match=message):
        parse_module(f"func.func @f(%m: memref<4xf32>) {{ affine.for %i = 0 to 4 {{ {line} }}\n return }}")


def test_lowered_divisions_round_as_in_mathematics(optimize):
    text = """func.func @f(%x: index, %d: index) -> (index, index, index, index, index) {
      %a = affine.apply affine_map<()[s0, s1] -> (s0 mod s1)>()[%x, %d]
      %b = affine.apply affine_map<()[s0, s1] -> (s0 floordiv s1)>()[%x, %d]
      %c = affine.apply affine_map<()[s0, s1] -> (s0 ceildiv s1)>()[%x, %d]
      %e:3 = affine.delinearize_index %x into (2, %d) : index, index, index
      return %a, %b, %c, %e#0, %e#1 : index, index, index, index, index
    }"""
    lowered = optimize(text, "-lower-affine")
    assert "affine" not in lowered.text
    for x, d in itertools.product(range(-9, 10), (1, 3, 4)):
        assert tuple(loopwright.interpret(lowered.module, "f", x, d)) == (
            x % d,
            x // d,
            -(-x // d),
            x // (2 * d),
            x // d % 2,
        )


def test_lowering_refuses_a_negative_divisor(optimize):
    text = "func.func @f(%x: index) { affine.apply affine_map<(d0) -> (d0 mod -2)>(%x)\n return }"
    with pytest.raises(PassError, match="modulo by non-positive value"):
        optimize(text, "-lower-affine")


def test_a_chain_that_doubles_at_each_link_stays_small(optimize):
    link = "%v{1} = affine.apply affine_map<(d0) -> (d0 mod 7 + d0 floordiv 3)>(%v{0})"
    links = "\n".join(link.format(k, k + 1) for k in range(40))
    run = optimize(f"func.func @f(%v0: index) -> index {{ {links}\n return %v40 : index }}", "-canonicalize")
    assert len(run.text) < 50_000
    run.assert_same_results()


@pytest.mark.parametrize("flag", ["-canonicalize", "-affine-expand-index-ops", "-affine-expand-index-ops-as-affine"])
def test_mixed_radix_rewrites_keep_results(optimize, flag):
    rng = random.Random(3)
    for _ in range(40):
        first = [rng.choice(["1", "2", "3", "4", "%n"]) for _ in range(3)]
        second = rng.choice([first, first[::-1], [first[0], first[1], "2", "2"], ["6", first[2]]])
        start = rng.randrange(2)
        types = ", ".join(["index"] * (len(second) + 1))
        text = f"""func.func @f(%x: index, %n: index) -> (index, index, index) {{
          %d:4 = affine.delinearize_index %x into ({", ".join(first)}) : index, index, index, index
          %part = affine.linearize_index [%d#{start}, %d#{start + 1}, %x] by ({first[start]}, 5) : index
          %all = affine.linearize_index disjoint [%d#0, %d#1, %d#2, %d#3] by ({", ".join(first)}) : index
          %e:{len(second) + 1} = affine.delinearize_index %all into ({", ".join(second)}) : {types}
          return %part, %e#1, %e#{len(second)} : index, index, index
        }}"""
        run = optimize(text, flag)
        for x in (0, 7, 101):
            run.assert_same_results("f", [x, 3])


RANGES = """func.func @f(%n: index) {
  affine.for %i = 0 to affine_map<()[s0] -> (s0 - s0 mod 4)>()[%n] step 4 {
    %full = affine.min affine_map<(d0)[s0] -> (4, s0 - d0)>(%i)[%n]
    %open = affine.min affine_map<(d0)[s0] -> (5, s0 - d0)>(%i)[%n]
    "user.use"(%full, %open) : (index, index) -> ()
  }
  return
}"""


def test_ranges_know_the_last_iteration():
    full, open_ended = parse_module(RANGES, allow_unregistered=True).find(affine.Min)
    ranges = Ranges(full)
    assert ranges.needed_results(full.bound, is_max=False) == [0]
    assert ranges.needed_results(open_ended.bound, is_max=False) == [0, 1]
    assert ranges.is_non_negative(ranges.value(open_ended.result) - 4)
    assert ranges.bounds(ranges.value(open_ended.result))[1] == 5


def test_simplify_min_max_replaces_only_what_is_decided(optimize):
    run = optimize(RANGES, "-affine-simplify-min-max")
    assert run.count("affine.min") == 1
    assert run.ops("user.use")[0].operands[0].constant == 4


def test_digits_are_not_rejoined_by_an_extent_that_is_one_of_them(optimize):
    run = optimize(
        """func.func @f(%x: index, %m: index, %n: index) -> index {
          %d:3 = affine.delinearize_index %x into (%m, 4, %n) : index, index, index
          %y = affine.linearize_index [%d#0, %d#1, %d#2] by (%m, 4, %d#0) : index
          return %y : index
        }""",
        "-canonicalize",
    )

    run.assert_same_results("f", [37, 5, 3])
