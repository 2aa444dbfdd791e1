"""The verifier, dominance and symbols."""

import random

import pytest

from loopwright.ir.core import Block, Region
from loopwright.ir.diagnostics import VerifyError
from loopwright.ir.dominance import Dominance
from loopwright.ir.symbols import lookup, references
from loopwright.ir.unregistered import unregistered
from loopwright.ir.verifier import verify
from loopwright.syntax.parser import parse_attribute, parse_module


def in_function(body):
    return f"func.func @f(%a: i32, %c: i1) {{\n{body}\n}}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (in_function('"arith.addi"(%a) : (i32) -> i32\nreturn'), "expected 2 operands, but found 1"),
        (in_function("arith.addf %a, %a : i32\nreturn"), "operand #0 must be floating-point-like, but got 'i32'"),
        (in_function('"arith.addi"(%a, %c) : (i32, i1) -> i32\nreturn'), "requires the same type"),
        (in_function('"arith.cmpi"(%a, %a) : (i32, i32) -> i1\nreturn'), "requires attribute 'predicate'"),
        (in_function("%b = arith.addi %a, %a : i32"), "block with no terminator"),
        (in_function("return\nreturn"), "must be the last operation in the parent block"),
        (in_function("return %a : i32"), r"has 1 operands, but enclosing function \(@f\) returns 0"),
        (in_function("%b = arith.addi %b, %a : i32\nreturn"), "operand #0 does not dominate this use"),
        (
            in_function(
                "cf.cond_br %c, ^x, ^y\n^x: %b = arith.addi %a, %a : i32\ncf.br ^y\n^y: arith.addi %a, %b : i32\nreturn"
            ),
            "operand #1 does not dominate this use",
        ),
        (in_function("call @g() : () -> ()\nreturn"), "'g' does not reference a valid function"),
        (in_function("call @f(%c, %c) : (i1, i1) -> ()\nreturn"), "operand type mismatch"),
        ("%x = arith.constant 1 : i8\nfunc.func @f() -> i8 { return %x : i8 }", "defined outside the region"),
        ("func.func private @f()\nfunc.func private @f()", "redefinition of symbol named 'f'"),
        ("func.func @f()", "symbol declaration cannot have public visibility"),
        ("func.return", "expects parent op 'func.func'"),
    ],
)
def test_invalid_ir_is_refused(text, message):
    with pytest.raises(VerifyError, match=message):
        parse_module(text)


def test_order_is_free_in_graph_regions_and_unreachable_blocks():
    text = "%x = arith.addi %y, %y : i8\n%y = arith.constant 1 : i8\n"
    user, definition, _ = parse_module(text + in_function("return\n^dead: %b = arith.addi %b, %a : i32\nreturn")).body

    assert user.operands == definition.results * 2


def test_each_faulty_function_is_reported():
    with pytest.raises(VerifyError) as caught:
        parse_module("func.func @f() -> i8 { return }\nfunc.func @g() { return }\nfunc.func @h() -> i8 { return }")

    assert [diagnostic.loc.position[1] for diagnostic in caught.value.diagnostics] == [1, 3]


def test_a_use_of_an_erased_op_is_found():
    module = parse_module("func.func @f() -> i8 { %x = arith.constant 1 : i8\n return %x : i8 }")
    module.children()[0].children()[0].erase()

    with pytest.raises(VerifyError, match="erased"):
        verify(module)


def test_symbols_are_found_in_the_nearest_table_and_through_nested_ones():
    inner = "module @inner { func.func private @f(i8)\n func.func private @g() attributes {a.b = [{c = @f}]} }"
    module = parse_module(f"func.func private @f()\n{inner}")
    inner_f, user = module.children()[1].children()

    assert [lookup(user, reference) for reference in references(user)] == [inner_f]
    assert lookup(module, parse_attribute("@inner::@f")) is inner_f
    assert lookup(module, "g") is None


def reachable(region, without):
    found, pending = set(), [region.entry]
    while pending:
        block = pending.pop()
        if block is not without and block not in found:
            found.add(block)
            pending += block.terminator.successors
    return found


def test_a_block_dominates_those_that_cannot_be_reached_without_it():
    generator = random.Random(3)
    for _ in range(300):
        region = Region(Block() for _ in range(generator.randint(2, 9)))
        for block in region.blocks:
            targets = generator.choices(region.blocks[1:], k=generator.randint(0, 3))
            block.insert(unregistered("user.branch")(successors=targets))
        dominance = Dominance()

        for first in region.blocks:
            dominated = {second for second in region.blocks if dominance.block_dominates(first, second)}
            assert dominated == set(region.blocks) - reachable(region, without=first)
