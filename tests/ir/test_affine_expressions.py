"""Building, simplifying and bounding affine expressions."""

import itertools
import random

import pytest

from loopwright.analysis.inequalities import constant_bounds, is_contradictory
from loopwright.ir.affine import ADD, CEILDIV, FLOORDIV, MOD, MUL, AffineMap, Binary, Const, Dim, IntegerSet, Sym
from loopwright.ir.affine_polynomials import Variables
from loopwright.ir.affine_simplify import simplify
from loopwright.syntax.parser import parse_attribute
from loopwright.transforms.simplify.affine_maps import simplify_set

POINTS = [((x, y), (s, t)) for x in (-7, 0, 3, 12) for y in (-2, 5) for s in (1, 3, 4) for t in (2, 5)]


def expression(text):
    return parse_attribute(f"affine_map<(d0, d1)[s0, s1] -> ({text})>").results[0]


def random_tree(rng, depth):
    """An expression exactly as drawn, without the simplifications of construction."""
    if depth == 0:
        return rng.choice([Dim(0), Dim(1), Sym(0), Sym(1), Const(rng.randint(-4, 8))])
    kind, lhs = rng.choice([ADD, ADD, ADD, MUL, MUL, MOD, FLOORDIV, CEILDIV]), random_tree(rng, depth - 1)
    if kind == ADD:
        return Binary(ADD, lhs, random_tree(rng, rng.randrange(depth)))
    constant = Const(rng.choice([-4, -2, -1, 2, 4] if kind == MUL else [1, 2, 3, 4, 8]))
    return Binary(kind, lhs, rng.choice([constant, constant, Sym(0), Sym(0), Sym(1), Sym(0) * 2]))


@pytest.mark.parametrize(
    ("written", "built"),
    [
        ("3 + d1 + d0", "d0 + d1 + 3"),
        ("s0 * 2 * d0", "d0 * (s0 * 2)"),
        ("d0 * 3 - d0", "d0 * 2"),
        ("d0 - (d0 floordiv 8) * 8", "d0 mod 8"),
        ("(d0 * 6 + d1) mod 3", "d1 mod 3"),
        ("(d0 * 6 + 7) floordiv 3", "d0 * 2 + 2"),
        ("9223372036854775807 + 1", "9223372036854775807 + 1"),
    ],
)
def test_construction_simplifies_locally(written, built):
    assert str(expression(written)) == built


@pytest.mark.parametrize(
    "text",
    [
        "(d0 - d0 mod s0) mod s0",
        "(d0 - (d0 - d1) mod s0 - d1) mod s0",
        "(d1 - d0 + (d0 - d1) mod s0 + s0 * 5) mod s0",
        "(d0 * 3 - (d0 mod (s0 * s1)) * 3) mod s1",
        "(d0 - d0 mod (s0 + 1)) mod (s0 + 1)",
        "((d0 ceildiv s0) * s0) mod s0",
        "(d0 + s0 * 4 - d0 mod s0 - (d0 floordiv s0) * s0) floordiv s0 - 4",
        "(d0 - (d0 - d1) mod 6 - d1) mod 3",
    ],
)
def test_multiples_of_the_divisor_leave_no_remainder(text):
    assert simplify(expression(text)) is Const(0)


@pytest.mark.parametrize(
    "text", ["(d0 - d0 mod s0) mod s1", "(d0 + d0 mod s0) mod s0", "(d0 - d0 mod s0) mod (s0 * 2)"]
)
def test_near_misses_are_not_zero(text):
    assert not isinstance(simplify(expression(text)), Const)


def test_simplifying_keeps_every_value():
    rng, changed = random.Random(1), 0
    for _ in range(600):
        tree = random_tree(rng, rng.randint(1, 5))
        built = tree.substitute(())
        simple = simplify(built)
        changed += simple is not built
        for point in POINTS:
            value = tree.evaluate(*point)
            assert built.evaluate(*point) == simple.evaluate(*point) == value, f"{tree} became {built}, then {simple}"
            assert value % built.divisor == 0 if built.divisor else value == 0
    assert changed > 100


def test_composition_puts_the_inner_symbols_last():
    outer, inner = AffineMap(1, 1, [Dim(0) + Sym(0)]), AffineMap(2, 1, [Dim(1) * Sym(0)])
    assert outer.compose(inner).evaluate([0, 5, 100, 3]) == [115]


def test_simplified_sets_have_the_same_points():
    rng, empty = random.Random(2), 0
    for _ in range(200):
        sides = [random_tree(rng, rng.randint(1, 3)).substitute(()) for _ in range(3)]
        old = IntegerSet(2, 2, sides, [rng.random() < 0.2 for _ in sides])
        new = simplify_set(old)
        empty += new.constraints == (Const(1),)
        for dims, symbols in itertools.product(itertools.product(range(-4, 5, 2), range(-3, 4)), [(1, 2), (3, 1)]):
            assert old.contains([*dims, *symbols]) == new.contains([*dims, *symbols]), f"{old} became {new}"
    assert empty > 5


def test_elimination_uses_integrality():
    variables = Variables()
    x, y = variables.named("x"), variables.named("y")
    assert is_contradictory([x * 2 - 1, -x * 2 + 1])
    assert not is_contradictory([x - y, y - 3])
    assert constant_bounds([x - y, y * 2 - 5, -x * 3 + 20], next(iter(x.terms))) == (3, 6)
