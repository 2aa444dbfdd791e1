"""The oracle's three answers, and the expressions that it reasons with."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import loopwright
from loopwright.analysis.legality import Oracle
from loopwright.analysis.linear import Linear, number
from loopwright.analysis.verdicts import Legal, Unknown, Violated


def loops(body, arguments="%a: memref<?x?xf32>, %b: memref<?x?xf32>, %n: index", more=""):
    nest = f"affine.for %i = 1 to %n {{ affine.for %j = 0 to 9 {{\n{body}\n}} }}"
    return loopwright.parse(f"func.func @f({arguments}) {{ {nest}\nreturn }}\n{more}").loops("f")


def copy(source, target):
    return f"%v = affine.load {source} : memref<?x?xf32>\naffine.store %v, {target} : memref<?x?xf32>"


def test_a_backward_dependence_forbids_tiling_with_a_true_witness():
    outer, inner = loops(copy("%a[%i - 1, %j + 1]", "%a[%i, %j]"))
    verdict = Oracle().tile([outer, inner])

    assert isinstance(verdict, Violated)
    assert (verdict.source.name, verdict.sink.name) == ("affine.store", "affine.load")
    assert verdict.sink_iteration == (verdict.source_iteration[0] + 1, verdict.source_iteration[1] - 1)
    assert isinstance(Oracle().parallel(inner), Legal)


@pytest.mark.parametrize(("subscript", "answer"), [("%j", Legal), ("%j floordiv 2", Violated), ("%j mod 9", Legal)])
def test_divisions_are_exact(subscript, answer):
    _, inner = loops(copy("%b[%i, %j]", f"%a[%i, {subscript}]"))

    assert isinstance(Oracle().parallel(inner), answer)


def test_arguments_are_separate_unless_a_caller_passes_one_twice():
    body = copy("%b[%i - 1, %j]", "%a[%i, %j]")
    caller = """func.func @g(%m: memref<?x?xf32>, %n: index) {
      call @f(%m, %m, %n) : (memref<?x?xf32>, memref<?x?xf32>, index) -> ()
      return }"""

    assert isinstance(Oracle().parallel(loops(body)[0]), Legal)
    assert isinstance(Oracle().parallel(loops(body, more=caller)[0]), Unknown)


def test_a_call_is_judged_by_its_body_if_it_has_one():
    call = "%r = func.call @g(%n) : (index) -> index"
    pure = "func.func @g(%x: index) -> index { return %x : index }"
    verdict = Oracle().parallel(loops(call, more="func.func private @g(index) -> index")[0])

    assert isinstance(verdict, Unknown)
    assert "the call to @g" in str(verdict)
    assert isinstance(Oracle().parallel(loops(call, more=pure)[0]), Legal)


def test_accesses_meet_through_a_view():
    type = "memref<8x8xf32, strided<[?, 1], offset: ?>>"
    view = f"%s = memref.subview %a[1, 0] [8, 8] [1, 1] : memref<?x?xf32> to {type}"
    outer, inner = loops(f"{view}\n%v = affine.load %a[%i, %j] : memref<?x?xf32>\naffine.store %v, %s[%i, %j] : {type}")

    assert isinstance(Oracle().parallel(outer), Violated)
    assert isinstance(Oracle().parallel(inner), Legal)


small = st.integers(-20, 20)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(small, small, small, st.integers(1, 9), st.integers(1, 9), small, small)
def test_floors_and_remainders_of_linear_expressions_follow_python(a, b, c, divisor, modulus, x, y):
    expression = Linear({"x": a, "y": b}, c) // divisor % modulus

    assert expression.substitute({"x": number(x), "y": number(y)}) == number((a * x + b * y + c) // divisor % modulus)
