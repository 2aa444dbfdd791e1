"""The syntax, verifiers and folds of arith, math, complex, index and ub."""

import pytest

from loopwright.dialects import func
from loopwright.dialects.constants import fold
from loopwright.ir.diagnostics import Error
from loopwright.ir.effects import is_pure
from loopwright.syntax.parser import parse_module

ARGUMENTS = "%arg0: i32, %arg1: f32, %arg2: vector<2xi1>, %arg3: index, %arg4: complex<f32>"


def last_op(body):
    module = parse_module(f"func.func @f({ARGUMENTS}) {{\n{body}\nreturn\n}}")
    return module.find(func.Return)[0].prev


@pytest.mark.parametrize(
    "line",
    [
        "%c-7_i8 = arith.constant -7 : i8",
        "%0 = arith.shli %arg0, %arg0 overflow<nsw, nuw> : i32",
        "%0 = arith.divsi %arg0, %arg0 exact : i32",
        "%0 = arith.truncf %arg1 toward_zero fastmath<nnan,contract> : f32 to f8E5M2",
        "%low, %high = arith.mului_extended %arg0, %arg0 : i32",
        "%0 = arith.select %arg2, %arg2, %arg2 : vector<2xi1>, vector<2xi1>",
        "%0 = math.clampf %arg1 to [%arg1, %arg1] fastmath<fast> : f32",
        "%0 = complex.powi %arg4, %arg0 : complex<f32>, i32",
        "%0 = index.cmp ule(%arg3, %arg3)",
        "%true = index.bool.constant true",
        "%0 = ub.poison : vector<2xf16>",
    ],
)
def test_an_op_prints_as_it_was_written(line):
    assert f"  {line}\n" in str(last_op(line).parent_op)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("arith.constant 1 : ui8", "integer return type must be signless"),
        ("arith.extsi %arg0 : i32 to i16", "are cast incompatible"),
        ("arith.extui %arg2 : vector<2xi1> to i8", "requires the same shape"),
        ("arith.select %arg2, %arg0, %arg0 : vector<2xi1>, i32", "condition is signless i1 or has matching shape"),
        ("arith.addf %arg1, %arg1 fastmath<quick> : f32", "to be one of"),
        ("complex.bitcast %arg4 : complex<f32> to i32", "bitwidths do not match"),
        ("index.casts %arg0 : i32 to i64", "are cast incompatible"),
    ],
)
def test_an_invalid_op_is_refused(line, message):
    with pytest.raises(Error, match=message):
        last_op(f"%r = {line}")


@pytest.mark.parametrize(
    ("constant", "line", "expected"),
    [
        ("100 : i8", "arith.muli %c, %c : i8", "16 : i8"),
        ("dense<[1, -2]> : vector<2xi8>", "arith.extui %c : vector<2xi8> to vector<2xi9>", "dense<[1, 254]>"),
        ("dense<2.0> : tensor<999999999xf32>", "math.log2 %c : tensor<999999999xf32>", "dense<1.000000e+00>"),
        ("0x7F800000 : f32", "arith.subf %c, %c : f32", "0x7FC00000 : f32"),
        ("0x7F800001 : i32", "arith.bitcast %c : i32 to f32", "0x7F800001 : f32"),
        ("0 : i32", "arith.remsi %c, %c : i32", None),
        ("8 : i8", "arith.shli %c, %c : i8", None),
        ("300.0 : f32", "arith.fptosi %c : f32 to i8", None),
        ("0.1 : f128", "arith.addf %c, %c : f128", None),
        ("4294967296 : index", "index.divu %c, %c", None),
    ],
)
def test_constants_fold_only_to_what_they_mean(constant, line, expected):
    folded = fold(last_op(f"%c = arith.constant {constant}\n%r = {line}"))
    assert folded is None if expected is None else str(folded[0]).startswith(expected)


@pytest.mark.parametrize(("divisor", "pure"), [(3, True), (0, False), (-1, False)])
def test_a_division_may_be_speculated_only_if_it_cannot_trap(divisor, pure):
    assert is_pure(last_op(f"%c = arith.constant {divisor} : i32\n%r = arith.floordivsi %arg0, %c : i32")) is pure
