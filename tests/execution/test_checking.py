"""`check` finds each kind of difference, says where it is, and raises no false alarm."""

import pytest

from loopwright.execution.checking import AGREE, CANNOT_TELL, DIFFER, check, require_same
from loopwright.ir.diagnostics import PassError
from loopwright.syntax.parser import parse_module

PREFIX_SUM = """func.func @f(%a: memref<?xi32>, %n: index) {
  affine.for %i = 1 to %n {
    %x = affine.load %a[%i - 1] : memref<?xi32>
    %y = affine.load %a[%i] : memref<?xi32>
    %s = arith.addi %x, %y : i32
    affine.store %s, %a[%i] : memref<?xi32>
  }
  return
}"""
SUM = """func.func @f(%a: f32, %b: f32, %c: f32) -> f32 {
  %x = arith.addf %a, %b : f32
  %y = arith.addf %x, %c : f32
  return %y : f32
}"""
STAGES = """func.func private @scramble(memref<SIZExf64>)
func.func private @next(i128) -> f64
func.func @f(%out: memref<SIZExf64>, %key: i128) {
  %t = memref.alloc() : memref<SIZExf64>
  affine.for %i = 0 to SIZE {
    %x = func.call @next(%key) : (i128) -> f64
    affine.store %x, %t[%i] : memref<SIZExf64>
  }
  // early
  affine.for %i = 0 to SIZE {
    %x = affine.load %t[%i] : memref<SIZExf64>
    affine.store %x, %out[%i] : memref<SIZExf64>
  }
  // late
  return
}"""
SCRAMBLE = "func.call @scramble(%t) : (memref<SIZExf64>) -> ()"


def compare(before, after, **options):
    return check(parse_module(before, "before.mlir"), parse_module(after, "after.mlir"), **options)


def changed(text, old, new, **options):
    assert old in text
    return compare(text, text.replace(old, new), **options)


def test_agreement_says_how_many_inputs_were_tried():
    verdict = changed(PREFIX_SUM, "%x, %y", "%y, %x", trials=12)
    assert verdict and verdict.status == AGREE
    assert "tested on 12 inputs" in str(verdict)


def test_a_difference_names_the_inputs_the_element_and_both_writers():
    verdict = changed(PREFIX_SUM, "1 to %n", "1 to %n step 2")
    assert not verdict and verdict.status == DIFFER
    for expected in ("@f differs", "%arg1 = 5", "%arg0[2] is", "before.mlir:6:5: note: BEFORE wrote it", "AFTER never"):
        assert expected in str(verdict)
    assert "after.mlir:6:5: note: AFTER wrote it" in str(changed(PREFIX_SUM, "addi", "subi"))


def test_an_access_that_only_an_empty_loop_exposes():
    hoisted = "%first = affine.load %a[0] : memref<?xi32>\n  affine.for"
    assert "after.mlir:2:12: error: only AFTER has undefined behaviour" in str(
        changed(PREFIX_SUM, "affine.for", hoisted)
    )


def test_a_race_is_found_although_the_iterations_run_in_order():
    parallel = "affine.parallel (%i) = (1) to (symbol(%n))"
    assert "a race: iteration [2] reads" in str(changed(PREFIX_SUM, "affine.for %i = 1 to %n", parallel))
    assert changed(PREFIX_SUM.replace("%i - 1", "0"), "affine.for %i = 1 to %n", parallel)


def test_floats_are_exact_unless_the_program_or_the_caller_says_otherwise():
    def reassociated(text):
        return text.replace("%a, %b ", "%b, %c ").replace("%x, %c", "%a, %x")

    fast = SUM.replace(" : f32\n  %y", " fastmath<reassoc> : f32\n  %y")
    assert compare(SUM, reassociated(SUM)).status == DIFFER
    assert compare(SUM, reassociated(SUM), fast_math=True)
    assert "tolerance" in str(compare(fast, reassociated(fast)))
    assert changed(fast, "addf %x", "subf %x").status == DIFFER


def test_special_values_are_tried():
    add_zero = "%zero = arith.constant 0.0 : f32\n%z = arith.addf %a, %zero : f32\nreturn %z"
    assert "-0.0 in BEFORE and 0.0 in AFTER" in str(
        changed(SUM.replace("return %y", "return %a"), "return %a", add_zero)
    )


def test_prints_are_compared_in_order():
    text = 'func.func @main(%a: i8, %b: i16) {\nvector.print %a : i8\nvector.print str "!"\nreturn }'
    after = 'func.func @main(%a: i8, %b: i16) {\nvector.print str "!"\nvector.print %a : i8\nreturn }'
    assert "number 1, BEFORE prints 5, and AFTER prints '!'" in str(compare(text, after))


@pytest.mark.parametrize("size", [4, 300_000])
def test_a_copy_that_moves_above_an_external_call(size):
    before, after = (STAGES.replace(place, SCRAMBLE).replace("SIZE", str(size)) for place in ("// early", "// late"))
    assert compare(before, before, trials=1)
    text = str(compare(before, after))
    assert "%arg0[0] is" in text and "before.mlir:12:5" in text and "after.mlir:12:5" in text


def test_a_native_crash_and_a_late_race_are_differences():
    text = """func.func @f(%a: memref<300000xi8>) {
      affine.for %i = 0 to 300000 { %x = affine.load %a[%i] : memref<300000xi8> }
      %zero = arith.constant 0 : i8
      affine.for %j = 0 to 9 { affine.store %zero, %a[%j floordiv 2] : memref<300000xi8> }
      return
    }"""
    assert "only AFTER has a race" in str(changed(text, "for %j = 0 to 9", "parallel (%j) = (0) to (9)"))
    assert "native code crashed" in str(changed(text, "floordiv 2", "* 100000000000000"))


def test_what_before_leaves_undefined_may_be_anything():
    text = "func.func @f() -> memref<2xi8> {\n%m = memref.alloc() : memref<2xi8>\n// fill\nreturn %m : memref<2xi8> }"
    filled = text.replace("// fill", "%x = arith.constant 0 : i8\naffine.store %x, %m[1] : memref<2xi8>")
    assert compare(text, filled)
    assert "result #0[1] is 0 in BEFORE and undefined in AFTER" in str(compare(filled, text))


def test_a_function_that_cannot_be_run_is_no_agreement():
    always_outside = PREFIX_SUM.replace("  return", "  %z = affine.load %a[-1] : memref<?xi32>\n  return")
    for text, reason in (always_outside, "out-of-bounds"), (SUM.replace("@f", "private @f"), "no public function"):
        verdict = compare(text, text)
        assert not verdict and verdict.status == CANNOT_TELL and reason in str(verdict)


def test_a_function_that_is_gone_is_a_difference():
    assert "@f is not defined in AFTER" in str(changed(SUM, "@f", "@g"))


def test_the_pass_that_changes_a_result_is_named():
    with pytest.raises(PassError, match="pass 'culprit' changed a result"):
        require_same(parse_module(SUM), parse_module(SUM.replace("addf", "mulf")), "culprit")
