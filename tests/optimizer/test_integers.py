"""Vector code for wide integers, remainders and pairs of products agrees with Python's integers."""

import operator
import random
from itertools import product

import numpy as np
import pytest

import loopwright

EDGES = [
    0,
    1,
    2,
    3,
    12289,
    2**15 - 1,
    2**15,
    2**31,
    2**32 + 1,
    2**53 + 1,
    2**61 - 1,
    2**63 - 1,
    2**63,
    2**64 - 2,
    2**64 - 1,
]


def numbers(count, seed):
    draw = random.Random(seed)
    return [draw.choice(EDGES) if draw.random() < 0.3 else draw.getrandbits(draw.randint(1, 64)) for _ in range(count)]


def signed(value, bits=64):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def truncated(dividend, divisor):
    """The quotient and the remainder, rounded towards zero."""
    quotient = abs(dividend) // abs(divisor) * (1 if (dividend < 0) == (divisor < 0) else -1)
    return quotient, dividend - quotient * divisor


def elementwise(body):
    """A function of three lists and a number, where `body` gets `%a`, `%b`, `%c` and `%n` and defines `%r`."""
    arguments = ", ".join(f"%{name}: memref<?xi64> {{llvm.noalias}}" for name in "ABCR")
    loads = "\n".join(f"%{name} = affine.load %{name.upper()}[%i] : memref<?xi64>" for name in "abc")
    text = f"""func.func @f({arguments}, %n: i64, %count: index) {{
      affine.for %i = 0 to %count {{
        {loads}
        {body}
        affine.store %r, %R[%i] : memref<?xi64>
      }}
      return
    }}"""
    function = loopwright.compile(text, threads=1).f

    def call(a, b, c, n=0):
        out = np.zeros(len(a), np.int64)
        function(*(np.array(part, np.uint64).view(np.int64) for part in (a, b, c)), out, signed(n), len(a))
        return out.view(np.uint64).tolist()

    call.remarks = loopwright.parse(text).optimize(cpu="skylake-avx512")
    return call


def is_vectorized(function):
    return any((remark.kind, remark.name) == ("passed", "vectorize") for remark in function.remarks)


@pytest.mark.parametrize("name", ["divui", "remui", "divsi", "remsi"])
@pytest.mark.parametrize("constant", [None, 3, 12289, 2**15 + 1, 998244353, 2**61 - 1])
def test_division_by_an_invariant(name, constant):
    divisor = f"%d = arith.constant {constant} : i64" if constant else "%d = arith.ori %n, %n : i64"
    function, read = elementwise(f"{divisor}\n%r = arith.{name} %a, %d : i64"), signed if "si" in name else int
    for n in [constant] if constant else [n for n in (*EDGES, *numbers(20, 1)) if n not in (0, 2**64 - 1)]:
        near = [(k * n + step) % 2**64 for k, step in product((1, 2, (2**64 - 1) // n, 2**63 // n), (-1, 0, 1))]
        a = [*near, *EDGES, *numbers(300, 2)]

        assert function(a, a, a, n) == [truncated(read(x), read(n))["rem" in name] % 2**64 for x in a]


def widened(sign):
    return "\n".join(f"%{wide} = arith.ext{sign}i %{name} : i64 to i128" for wide, name in zip("xyz", "abc"))


@pytest.mark.parametrize("sign", "us")
def test_remainder_of_a_wide_product(sign):
    function = elementwise(f"""{widened(sign)}
        %p = arith.muli %x, %y : i128
        %q = arith.rem{sign}i %p, %z : i128
        %r = arith.trunci %q : i128 to i64""")
    edges = list(zip(*product(EDGES, EDGES, EDGES[1:])))
    a, b, c = ([*edge, *(n or 1 for n in numbers(20000, seed))] for seed, edge in enumerate(edges))
    read = signed if sign == "s" else int

    assert is_vectorized(function)
    assert function(a, b, c) == [truncated(read(x) * read(y), read(z))[1] % 2**64 for x, y, z in zip(a, b, c)]


OPERATIONS = {
    "addi %p, %z": operator.add,
    "subi %p, %z": operator.sub,
    "muli %p, %z": operator.mul,
    "xori %p, %z": operator.xor,
    "shli %p, %k": lambda p, z: p << 37,
    "shrsi %p, %k": lambda p, z: signed(p, 128) >> 37,
    "shrui %p, %m": lambda p, z: p % 2**128 >> 70,
    "select %less, %p, %z": lambda p, z: min(signed(p, 128), z),
    "select %above, %p, %z": lambda p, z: max(p % 2**128, z % 2**128),
}


@pytest.mark.parametrize("operation", OPERATIONS)
def test_both_halves_of_a_wide_result(operation):
    function = elementwise(f"""{widened("s")}
        %k = arith.constant 37 : i128
        %m = arith.constant 70 : i128
        %half = arith.constant 64 : i128
        %p = arith.muli %x, %y : i128
        %less = arith.cmpi slt, %p, %z : i128
        %above = arith.cmpi uge, %p, %z : i128
        %q = arith.{operation} : i128
        %h = arith.shrui %q, %half : i128
        %high = arith.trunci %h : i128 to i64
        %low = arith.trunci %q : i128 to i64
        %scaled = arith.muli %high, %n : i64
        %r = arith.addi %low, %scaled : i64""")
    a, b, c = (numbers(2000, seed) for seed in range(3))
    wide = [OPERATIONS[operation](signed(x) * signed(y), signed(z)) for x, y, z in zip(a, b, c)]

    assert is_vectorized(function)
    assert function(a, b, c, 12345) == [(value + (value >> 64) * 12345) % 2**64 for value in wide]


@pytest.mark.parametrize(("left", "right"), [("int16", "int16"), ("uint8", "int8"), ("uint16", "int8")])
def test_products_of_narrow_integers_wrap_as_32_bits(left, right):
    types = [f"i{np.iinfo(name).bits}" for name in (left, right)]
    signs = ["u" if name.startswith("u") else "s" for name in (left, right)]
    text = f"""func.func @f(%A: memref<?x?x{types[0]}>, %B: memref<?x?x{types[1]}>, %C: memref<?x?xi32>, %n: index) {{
      affine.for %i = 0 to %n {{ affine.for %j = 0 to %n {{ affine.for %k = 1 to %n {{
        %a = affine.load %A[%i, %k] : memref<?x?x{types[0]}>
        %b = affine.load %B[%k, %j] : memref<?x?x{types[1]}>
        %x = arith.ext{signs[0]}i %a : {types[0]} to i32
        %y = arith.ext{signs[1]}i %b : {types[1]} to i32
        %p = arith.muli %x, %y : i32
        %c = affine.load %C[%i, %j] : memref<?x?xi32>
        %s = arith.addi %c, %p : i32
        affine.store %s, %C[%i, %j] : memref<?x?xi32>
      }} }} }}
      return
    }}"""
    function, draw = loopwright.compile(text).f, np.random.default_rng(0)
    for n in 1, 2, 3, 70, 71:
        a, b = (draw.choice([np.iinfo(name).min, np.iinfo(name).max, 5], (n, n)).astype(name) for name in (left, right))
        c = np.zeros((n, n), np.int32)
        function(a.view(left.lstrip("u")), b.view(right.lstrip("u")), c, n)

        assert c.tolist() == (a[:, 1:].astype(np.int64) @ b[1:].astype(np.int64)).astype(np.int32).tolist()
