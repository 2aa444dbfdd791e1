"""Arithmetic in native code gives the interpreter's bits."""

import math
import random
from itertools import product

import numpy as np
import pytest

from loopwright.execution.arguments import dtype_of
from loopwright.execution.native import jit
from loopwright.ir.floats import FLOAT_TYPES, from_bits, round_to
from support.native import Twins, canonical

FLOATS = [0.0, -0.0, 1.0, -1.5, 2.5, 0.1, 3e-40, -6e-8, 65520.0, 3e38, 1e300, math.inf, -math.inf, math.nan]
INTEGER_OPS = "addi subi muli divsi divui remsi remui ceildivsi ceildivui floordivsi andi ori xori shli shrsi shrui"
INTEGER_OPS += " maxsi minsi maxui minui"
ELEMENTARY = (
    "acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 log log10 log1p log2 sin sinh tan tanh"
)
SMALL_FLOATS = [name for name, type in FLOAT_TYPES.items() if type.width < 32]


def integers(width):
    top = 2 ** (width - 1)
    return sorted({n for n in (0, 1, -1, 3, -7, width - 1, top - 1, -top, top // 3) if -top <= n < top})


def functions(ops):
    """A function for each (text of an op, operand types, result types), named by its position."""
    lines = []
    for number, (op, inputs, outputs) in enumerate(ops):
        parameters = ", ".join(f"%{name}: {type}" for name, type in zip("abc", inputs))
        results, types = ", ".join(f"%r{k}" for k in range(len(outputs))), ", ".join(outputs)
        lines.append(
            f"func.func @f{number}({parameters}) -> ({types}) {{ {results} = {op}\n return {results} : {types} }}"
        )
    return "\n".join(lines)


def check(ops, values, limit=40, **options):
    twins, generator = Twins(functions(ops), **options), random.Random(0)
    for number, (op, inputs, _) in enumerate(ops):
        calls = list(product(*map(values, inputs)))
        try:
            twins.agree_where_defined(f"f{number}", generator.sample(calls, min(len(calls), limit)))
        except AssertionError as error:
            raise AssertionError(f"{op}: {error}") from None


def numbers(type):
    if type.startswith("complex"):
        return [complex(a, b) for a in (0.0, -0.0, 0.3, -2.5, math.inf, math.nan) for b in (0.0, -0.1, 3.0, -math.inf)]
    return integers(64 if type == "index" else int(type[1:])) if type[0] == "i" else FLOATS


@pytest.mark.parametrize("type", ["i1", "i7", "i32", "i64", "i128", "i200"])
def test_integer_ops(type):
    ops = [(f"arith.{name} %a, %b : {type}", [type] * 2, [type]) for name in INTEGER_OPS.split()]
    ops += [(f"math.{name} %a : {type}", [type], [type]) for name in ("absi", "ctlz", "cttz", "ctpop")]
    ops += [(f"arith.mul{sign}i_extended %a, %b : {type}", [type] * 2, [type] * 2) for sign in "su"]
    ops += [(f"arith.cmpi {predicate}, %a, %b : {type}", [type] * 2, ["i1"]) for predicate in ("ne", "slt", "uge")]
    ops.append((f"arith.addui_extended %a, %b : {type}, i1", [type] * 2, [type, "i1"]))
    ops.append((f"math.ipowi %a, %b : {type}", [type] * 2, [type]))
    check(ops, numbers)


def test_index_ops():
    names = "add sub mul divs divu ceildivs ceildivu floordivs rems remu shl shrs shru maxs mins maxu minu and or xor"
    ops = [(f"index.{name} %a, %b", ["index"] * 2, ["index"]) for name in names.split()]
    ops += [(f"index.cast{sign} %a : i8 to index", ["i8"], ["index"]) for sign in "su"]
    ops += [("index.cmp ult(%a, %b)", ["index"] * 2, ["i1"]), ("index.sizeof", [], ["index"])]
    check([*ops, ("index.constant -3", [], ["index"]), ("index.bool.constant true", [], ["i1"])], numbers)


@pytest.mark.parametrize("type", ["f16", "bf16", "f32", "f64", "f8E4M3FN"])
def test_exact_float_ops(type):
    binary = [
        f"arith.{name}f" for name in ("add", "sub", "mul", "div", "rem", "maximum", "minimum", "maxnum", "minnum")
    ]
    unary = [f"math.{name}" for name in ("absf", "ceil", "floor", "round", "roundeven", "trunc", "sqrt")]
    ops = [(f"{name} %a, %b : {type}", [type] * 2, [type]) for name in (*binary, "math.copysign")]
    ops += [(f"{name} %a : {type}", [type], [type]) for name in (*unary, "arith.negf")]
    ops += [(f"math.is{name} %a : {type}", [type], ["i1"]) for name in ("finite", "inf", "nan", "normal")]
    ops += [(f"arith.cmpf {name}, %a, %b : {type}", [type] * 2, ["i1"]) for name in ("oeq", "ult", "ord", "true")]
    ops += [
        (f"math.fma %a, %b, %c : {type}", [type] * 3, [type]),
        (f"math.clampf %a to [%b, %c] : {type}", [type] * 3, [type]),
    ]
    check([*ops, (f"math.fpowi %a, %b : {type}, i32", [type, "i32"], [type])], numbers)


def test_narrow_fma_rounds_once():
    twins = Twins(functions([("math.fma %a, %b, %c : bf16", ["bf16"] * 3, ["bf16"])]))
    assert twins.agree("f0", 1.0625, 1.0625, 1e-30) > twins.agree("f0", 1.0625, 1.0625, -1e-30)


def test_conversions():
    floats, whole = ["f16", "bf16", "f32", "f64"], ["i1", "i16", "i64", "i128", "i200"]
    ops = [(f"arith.{s}itofp %a : {i} to {f}", [i], [f]) for s in "su" for i in whole for f in floats]
    ops += [(f"arith.sitofp %a : i1100 to {f}", ["i1100"], [f]) for f in floats[2:]]
    ops += [(f"arith.fpto{s}i %a : {f} to {i}", [f], [i]) for s in "su" for i in ("i8", "i128") for f in floats]
    ops += [(f"arith.{name} %a : i7 to i70", ["i7"], ["i70"]) for name in ("extsi", "extui")]
    ops += [(f"arith.index_cast{sign} %a : i8 to index", ["i8"], ["index"]) for sign in ("", "ui")]
    ops += [("arith.trunci %a : i70 to i7", ["i70"], ["i7"]), ("arith.bitcast %a : i16 to bf16", ["i16"], ["bf16"])]
    for mode, (wide, small) in product(
        ["", "downward", "upward", "toward_zero", "to_nearest_away"], [("f64", "f32"), ("f64", "f16"), ("f32", "bf16")]
    ):
        ops.append((f"arith.truncf %a {mode} : {wide} to {small}", [wide], [small]))
    ops.append(("arith.scaling_extf %a, %b : f4E2M1FN, f8E8M0FNU to f32", ["f4E2M1FN", "f8E8M0FNU"], ["f32"]))
    ops.append(("arith.scaling_truncf %a, %b : f32, f32 to f8E5M2", ["f32", "f32"], ["f8E5M2"]))
    ties = {"i64": [2**60 + 2**52, 2**60 + 2**52 + 1, -(2**60) - 2**52 - 1]}
    check(ops, lambda type: numbers(type) + ties.get(type, []))


@pytest.mark.parametrize("cpu", [None, "x86-64"])
def test_every_small_float_converts_both_ways(cpu):
    if cpu and not jit.describe_machine(None, 1).triple.startswith("x86"):
        pytest.skip("needs an x86 machine")
    ops = [(f"arith.extf %a : {name} to f64", [name], ["f64"]) for name in SMALL_FLOATS]
    ops += [(f"arith.truncf %a : {wide} to {name}", [wide], [name]) for wide in ("f32", "f64") for name in SMALL_FLOATS]
    library, generator = jit.compile(functions(ops), 0, cpu=cpu, cache=False), random.Random(0)
    for number, name in enumerate(SMALL_FLOATS):
        type = FLOAT_TYPES[name]
        edges = [bits % 2**type.width for bits in (0, 1, 2 ** (type.width - 1) - 2, -2)]
        for bits in [*edges, *generator.sample(range(2**type.width - 1), min(2**type.width - 1, 100))]:
            value, following = from_bits(bits, type), from_bits(bits + 1, type)
            assert canonical(library[f"f{number}"](value)) == canonical(value), name
            middle = (value + following) / 2
            for k, wide in enumerate(("f32", "f64"), 1):
                for near in (*FLOATS[-5:], value, middle, math.nextafter(middle, 0), middle * (1 + 2**-22)):
                    expected = round_to(round_to(near, FLOAT_TYPES[wide]), type)
                    assert repr(library[f"f{number + k * len(SMALL_FLOATS)}"](near)) == repr(expected), (name, near)


@pytest.mark.parametrize(("scalar", "lanes"), [("f32", 37), ("f64", 3), ("f64", 0)])
def test_elementary_functions_are_within_four_ulp(scalar, lanes):
    type = f"vector<{lanes}x{scalar}>" if lanes else scalar
    ops = [(f"math.{name} %a : {type}", [type], [type]) for name in (*ELEMENTARY.split(), "rsqrt")]
    ops += [(f"math.{name} %a, %b : {type}", [type] * 2, [type]) for name in ("atan2", "powf")]
    ops.append((f"math.sincos %a : {type}", [type], [type] * 2))
    twins, dtype, generator = Twins(functions(ops)), dtype_of(FLOAT_TYPES[scalar]), np.random.default_rng(0)
    pool = [*FLOATS[:-4], *FLOATS[-3:], -1.0, *generator.uniform(-3, 3, 10)]
    for number, (op, inputs, _) in enumerate(ops):
        for _ in range(3 if lanes > 10 else 15):
            arguments = [generator.choice(pool, lanes or None) for _ in inputs]
            outcome = twins.both(f"f{number}", *(a.astype(dtype) if lanes else a for a in arguments))
            got, expected = (np.array(side[0], dtype).ravel() for side in outcome)
            special = ~np.isfinite(expected) | (expected == 0)
            assert canonical(got[special]) == canonical(expected[special]), (op, arguments)
            assert (abs(got[~special] - expected[~special]) <= 4 * np.spacing(abs(expected[~special]))).all(), op


@pytest.mark.parametrize("part", ["f16", "f32", "f64"])
def test_exact_complex_ops(part):
    type, bits = f"complex<{part}>", f"i{2 * int(part[1:])}"
    ops = [(f"complex.{name} %a, %b : {type}", [type] * 2, [type]) for name in ("add", "sub", "mul", "div")]
    ops += [(f"complex.{name} %a, %b : {type}", [type] * 2, ["i1"]) for name in ("eq", "neq")]
    ops += [(f"complex.{name} %a : {type}", [type], [type]) for name in ("neg", "conj")]
    ops += [(f"complex.{name} %a : {type}", [type], [part]) for name in ("re", "im")]
    ops += [(f"complex.create %a, %b : {type}", [part] * 2, [type])]
    ops += [(f"complex.constant [1.5 : {part}, -2.0 : {part}] : {type}", [], [type])]
    check([*ops, (f"complex.bitcast %a : {bits} to {type}", [bits], [type])], numbers, limit=150)


def test_complex_functions_are_close():
    type, unary = "complex<f64>", "exp expm1 log log1p sqrt rsqrt sign sin cos tan tanh"
    ops = [(f"complex.{name} %a : {type}", [type], [type]) for name in unary.split()]
    ops += [(f"complex.{name} %a : {type}", [type], ["f64"]) for name in ("abs", "angle")]
    ops += [(f"complex.{name} %a, %b : {type}", [type] * 2, [type]) for name in ("pow", "atan2")]
    ops.append((f"complex.powi %a, %b : {type}, i32", [type, "i32"], [type]))
    twins = Twins(functions(ops))
    for number, (op, inputs, _) in enumerate(ops):
        for first in (1e-9 + 2e-9j, 0.3 - 0.1j, -2.5 + 3j):
            arguments = [first, -3 if inputs[-1] == "i32" else 0.7 + 1.1j][: len(inputs)]
            (got, _), (expected, _) = twins.both(f"f{number}", *arguments)
            assert got == pytest.approx(expected, rel=1e-14, abs=1e-15 * ("atan2" in op)), op


def test_only_flags_allow_fused_multiply_add():
    text = """func.func @f(%a: f64, %b: f64, %c: f64) -> f64 {
      %p = arith.mulf %a, %b FLAGS : f64
      %s = arith.addf %p, %c FLAGS : f64
      return %s : f64
    }"""
    near = 1 + 2**-30
    assert jit.compile(text.replace("FLAGS", ""), 0).f(near, near, -1 - 2**-29) == 0
    assert "contract" in jit.compile(text.replace("FLAGS", "fastmath<contract>"), 0).listing("llvm")


@pytest.mark.parametrize(("width", "lanes"), [(32, 0), (32, 8), (64, 0), (64, 8), (128, 0)])
def test_division_by_a_number_that_a_loop_keeps(width, lanes):
    scalar, generator = f"i{width}", random.Random(width)
    type, lines = f"vector<{lanes}x{scalar}>" if lanes else scalar, []
    for name, source in product(("divui", "remui", "divsi", "remsi"), ("d", "wide", "constant")):
        spread = (
            f"vector.broadcast %{source} : {scalar} to {type}" if lanes else f"arith.ori %{source}, %{source} : {type}"
        )
        lines.append(f"""func.func @{name}_{source}(%x: {type}, %d: {scalar}) -> {type} {{
          %small = arith.trunci %d : {scalar} to i20
          %wide = arith.extsi %small : i20 to {scalar}
          %constant = arith.constant -1000003 : {scalar}
          %divisor = {spread}
          %out = memref.alloca() : memref<{type}>
          affine.parallel (%i) = (0) to (1) {{
            %result = arith.{name} %x, %{"divisor" if lanes else source} : {type}
            memref.store %result, %out[] : memref<{type}>
          }}
          %result = memref.load %out[] : memref<{type}>
          return %result : {type}
        }}""")
    twins = Twins("\n".join(lines), threads=2)

    def draw():
        return generator.choice(
            [*integers(width), *(generator.getrandbits(generator.randrange(width)) for _ in range(9))]
        )

    for name in twins.library:
        calls = [([draw() for _ in range(lanes)] or draw(), draw()) for _ in range(40)]
        twins.agree_where_defined(name, calls)
