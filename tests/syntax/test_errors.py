"""What the parser refuses, where it says so, and the limits."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from loopwright.ir import limits
from loopwright.ir.diagnostics import LimitError, ParseError
from loopwright.syntax.parser import parse_attribute, parse_module
from loopwright.syntax.printer import to_text


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("func.func @f() {\n  return %x : i32\n}", "2:10", "use of undeclared SSA value name"),
        ("func.func @f(%a: i8) {\n  return %a : i32\n}", "2:10", "expects different type than prior uses"),
        ("func.func @f() {\n  cf.br ^gone\n}", "2:9", "reference to an undefined block"),
        ("func.func @f(%a: i8, %a: i8) {}", "1:22", "region entry argument '%a' is already in use"),
        ("func.func private @f(memref<4xf32 // open\n\n)", "1:34", "expected ',' or '>' in memref type"),
        ("%a, %b = arith.constant 1", "1:1", "operation defines 1 results but was provided 2 to bind"),
        ("%a = arith.constant 256 : i8", "1:21", "integer constant out of range for attribute"),
        ("#a = dense<[1, 2.0]> : tensor<2xi8>", "1:16", "expected integer elements, but parsed floating-point"),
        ("#a = affine_map<(i, j) -> (i * j)>", "1:30", "non-affine expression"),
        ('#a = "open', "1:11", "expected '\"' in string literal"),
        ("#a = #arith.nothing", "1:6", "unknown attribute `nothing` in dialect `arith`"),
        ("\udcff", "1:1", "unexpected character"),
        ('"user.op"() : () -> ()', "1:10", "use -allow-unregistered-dialect"),
        ('"func.nothing"() : () -> ()', "1:1", "does not allow unknown operations"),
        ("%t = tensor.empty() : tensor<2xf32>", "1:6", "mlir-opt --mlir-print-op-generic in.mlir"),
        ("ML\udcefR\r", "1:1", "bytecode, and loopwright reads only text. Convert it with: mlir-opt --"),
    ],
)
def test_an_error_names_its_place_and_cause(text, place, message):
    with pytest.raises(ParseError) as caught:
        parse_module(text, "in.mlir")

    assert str(caught.value).startswith(f"in.mlir:{place}: error: ")
    assert message in caught.value.diagnostic.message


def loops(depth):
    opening = "".join(f"affine.for %i{level} = 0 to 2 {{\n" for level in range(depth - 3))
    return f"module {{ func.func @f() {{\n{opening}{'}' * (depth - 3)} return }} }}"


NESTS = [
    (limits.MAX_NESTING, loops),
    (limits.MAX_ATTRIBUTE_NESTING, lambda n: f"module attributes {{a.b = {'[' * n}{']' * n}}} {{}}"),
    (limits.MAX_ATTRIBUTE_NESTING, lambda n: f"func.func private @f({'tuple<' * n}{'>' * n})"),
    (limits.MAX_ATTRIBUTE_NESTING, lambda n: "#a0 = 1\n" + "".join(f"#a{i + 1} = [#a{i}]\n" for i in range(n))),
    (limits.MAX_EXPRESSION_DEPTH, lambda n: f"#m = affine_map<(i) -> ({'(' * n}i{')' * n})>"),
    (
        limits.MAX_EXPRESSION_DEPTH,
        lambda n: f"module attributes {{a.b = affine_map<(i)[s] -> (i{' floordiv s' * n})>}} {{}}",
    ),
]


@pytest.mark.parametrize(("limit", "make"), NESTS)
def test_nesting_works_up_to_its_limit_on_any_thread_and_is_refused_past_it(limit, make):
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(1000)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(lambda: to_text(parse_module(make(limit)))).result().endswith("}\n")
    finally:
        sys.setrecursionlimit(max(before, sys.getrecursionlimit()))

    with pytest.raises(LimitError, match=f"more than {limit} deep"):
        parse_module(make(limit + 1))


def test_aliases_that_double_at_each_step_are_refused():
    with pytest.raises(LimitError, match="stands for more than"):
        parse_module("#a0 = 1\n" + "".join(f"#a{i + 1} = [#a{i}, #a{i}]\n" for i in range(60)))


def test_long_numbers_work_up_to_their_limit():
    digits = "9" * limits.MAX_LITERAL_DIGITS

    assert to_text(parse_attribute(f"-{digits} : i70000")) == f"-{digits} : i70000"
    with pytest.raises(LimitError, match="digits"):
        parse_attribute(f"9{digits} : i70000")
