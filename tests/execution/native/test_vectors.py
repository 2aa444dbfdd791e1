"""Vector ops in native code give the interpreter's bits."""

import re

import numpy as np
import pytest

from loopwright.execution.arguments import dtype_of
from loopwright.ir.types import I1, INDEX, ShapedType
from loopwright.syntax.parser import parse_type
from support.native import Twins

MATRIX = "memref<5x7xT>"
CONTRACT = """{indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>,
  affine_map<(i, j, k) -> (i, j)>], iterator_types = ["parallel", "parallel", "reduction"]}"""

# An op, the types of %a, %b ..., and its result types. `<2x3>` is a vector of T, and %i and %j are indices.
VALUES = [
    ("vector.broadcast %a : T to <2x3>", "T", "<2x3>"),
    ("vector.broadcast %a : <3x1> to <2x3x4>", "<3x1>", "<2x3x4>"),
    ("vector.shuffle %a, %b [4, 0, 2] : <2x2>, <3x2>", "<2x2> <3x2>", "<3x2>"),
    ("vector.interleave %a, %b : <3> -> <6>", "<3> <3>", "<6>"),
    ("vector.deinterleave %a : <2x4> -> <2x2>", "<2x4>", "<2x2> <2x2>"),
    ("vector.transpose %a, [1, 2, 0] : <2x3x4> to <3x4x2>", "<2x3x4>", "<3x4x2>"),
    ("vector.shape_cast %a : <2x3> to <6>", "<2x3>", "<6>"),
    ("vector.extract %a[1, %i] : T from <2x3>", "<2x3>", "T"),
    ("vector.extract %a[1] : <3> from <2x3>", "<2x3>", "<3>"),
    ("vector.extract %a[%i] : <2> from <3x2>", "<3x2>", "<2>"),
    ("vector.extract %a[] : T from vector<T>", "vector<T>", "T"),
    ("vector.insert %a, %b[%i, 1] : T into <3x2>", "T <3x2>", "<3x2>"),
    ("vector.insert %a, %b[1] : <2> into <3x2>", "<2> <3x2>", "<3x2>"),
    ("vector.insert %a, %b[%i] : <2> into <3x2>", "<2> <3x2>", "<3x2>"),
    ("vector.from_elements %a, %b : <2>", "T T", "<2>"),
    ("vector.to_elements %a : <2>", "<2>", "T T"),
    ("vector.extract_strided_slice %a {offsets = [1], sizes = [2], strides = [1]} : <4x2> to <2x2>", "<4x2>", "<2x2>"),
    ("vector.insert_strided_slice %a, %b {offsets = [1, 1], strides = [1]} : <2> into <3x4>", "<2> <3x4>", "<3x4>"),
    ("vector.reduction <add>, %a : <20> into T", "<20>", "T"),
    ("vector.reduction <mul>, %a, %b : <4> into T", "<4> T", "T"),
    ("vector.reduction <MAX>, %a, %b : <12> into T", "<12> T", "T"),
    ("vector.mask %b { vector.reduction <MAX>, %a : <4> into T } : <4xi1> -> T", "<4> <4xi1>", "T"),
    ("vector.multi_reduction <add>, %a, %b [0, 2] : <2x3x4> to <3>", "<2x3x4> <3>", "<3>"),
    ("vector.multi_reduction <MAX>, %a, %b [0, 1] : <2x3> to T", "<2x3> T", "T"),
    ("vector.outerproduct %a, %b, %c : <2>, <3>", "<2> <3> <2x3>", "<2x3>"),
    ("vector.outerproduct %a, %b : <2>, T", "<2> T", "<2>"),
    (f"vector.contract {CONTRACT} %a, %b, %c : <2x3>, <3x4> into <2x4>", "<2x3> <3x4> <2x4>", "<2x4>"),
    ("arith.select %c, %a, %b : <5xi1>, <5>", "<5> <5> <5xi1>", "<5>"),
    ("vector.create_mask %i, %j : <3x4xi1>", "", "<3x4xi1>"),
    ("vector.constant_mask [1, 2] : <3x4xi1>", "", "<3x4xi1>"),
    ("vector.step : <5xindex>", "", "<5xindex>"),
    ("vector.bitcast %a : <2x4xi16> to <2x2xi32>", "<2x4xi16>", "<2x2xi32>"),
    ("vector.fma %a, %b, %c : <2x3xf32>", "<2x3xf32> <2x3xf32> <2x3xf32>", "<2x3xf32>"),
    ("arith.constant dense<[[1, -2], [3, 4]]> : <2x2xi7>", "", "<2x2xi7>"),
]
TRANSPOSED, REPEATED = (
    "permutation_map = affine_map<(i, j) -> (j, i)>",
    "permutation_map = affine_map<(i, j) -> (0, i)>",
)
ACCESSES = [
    ("vector.load %a[%i, %j] : M, <3>", "M", "<3>"),
    ("vector.load %a[%i, %j] : M, <2x3>", "M", "<2x3>"),
    ("vector.store %b, %a[%i, %j] : M, <2x3>", "M <2x3>", ""),
    ("affine.vector_load %a[%i + 1, %j floordiv 2] : M, <4>", "M", "<4>"),
    ("affine.vector_store %b, %a[%i, 1] : M, <4>", "M <4>", ""),
    ("vector.maskedload %a[%i, %j], %b, %c : M, <4xi1>, <4> into <4>", "M <4xi1> <4>", "<4>"),
    ("vector.maskedstore %a[%i, %j], %b, %c : M, <4xi1>, <4>", "M <4xi1> <4>", ""),
    ("vector.expandload %a[%i, %j], %b, %c : M, <4xi1>, <4> into <4>", "M <4xi1> <4>", "<4>"),
    ("vector.compressstore %a[%i, %j], %b, %c : M, <4xi1>, <4>", "M <4xi1> <4>", ""),
    ("vector.gather %a[%i, %j][%b], %c, %d : M, <4xindex>, <4xi1>, <4> into <4>", "M <4xindex> <4xi1> <4>", "<4>"),
    ("vector.scatter %a[%i, %j][%b], %c, %d : M, <4xindex>, <4xi1>, <4>", "M <4xindex> <4xi1> <4>", ""),
    ("vector.transfer_read %a[%i, %j], %b : M, <4x9>", "M T", "<4x9>"),
    ("vector.transfer_read %a[%i, %j], %b : M, vector<T>", "M T", "vector<T>"),
    (f"vector.transfer_read %a[%i, %j], %b, %c {{{TRANSPOSED}}} : M, <6x4>", "M T <4x6xi1>", "<6x4>"),
    (f"vector.transfer_read %a[%i, %j], %b {{in_bounds = [true, false], {REPEATED}}} : M, <2x6>", "M T", "<2x6>"),
    ("vector.mask %c { vector.transfer_read %a[%i, %j], %b : M, <4> } : <4xi1> -> <4>", "M T <4xi1>", "<4>"),
    ("vector.transfer_write %b, %a[%i, %j] {in_bounds = [true, true]} : <2x3>, M", "M <2x3>", ""),
    (f"vector.transfer_write %b, %a[%i, %j], %c {{{TRANSPOSED}}} : <6x4>, M", "M <6x4> <4x6xi1>", ""),
]


def expand(text, scalar):
    text = text.replace("MAX", "maxsi" if scalar[0] == "i" else "maximumf")
    text = re.sub(r"(?<!\w)<([\dx]*\d)>", r"<\1xT>", text)
    text = re.sub(r"(?<!\w)<(?=\d)", "vector<", re.sub(r"\bM\b", MATRIX, text))
    return re.sub(r"(?<![A-Z])T\b", scalar, text)


def draw(type, generator):
    scalar = type.element if isinstance(type, ShapedType) else type
    shape = type.shape if isinstance(type, ShapedType) else ()
    if scalar in (I1, INDEX) or str(scalar)[0] == "i":
        array = np.array(generator.integers(*{I1: (0, 2), INDEX: (0, 4)}.get(scalar, (-60, 60)), shape))
    else:
        array = np.array(generator.uniform(-4, 4, shape))
    array = array.astype(dtype_of(scalar))
    return array if isinstance(type, ShapedType) else array.item()


@pytest.mark.parametrize(
    ("cases", "scalar"),
    [(VALUES, "f32"), (VALUES, "i16"), (VALUES, "bf16"), (ACCESSES, "f64"), (ACCESSES, "i7"), (ACCESSES, "i1")],
)
def test_vector_ops(cases, scalar):
    cases, lines = [[expand(text, scalar) for text in case] for case in cases], []
    for number, (op, inputs, outputs) in enumerate(cases):
        parameters = "".join(f", %{name}: {type}" for name, type in zip("abcd", inputs.split()))
        results, types = ", ".join(f"%r{k}" for k in range(len(outputs.split()))), ", ".join(outputs.split())
        body = f"{results} = {op}\n return {results} : {types}" if outputs else f"{op}\n return"
        lines.append(f"func.func @f{number}(%i: index, %j: index{parameters}) -> ({types}) {{ {body} }}")
    twins, generator = Twins("\n".join(lines)), np.random.default_rng(0)
    for number, (op, inputs, _) in enumerate(cases):
        types = [parse_type(type) for type in inputs.split()]
        calls = [[i, j, *(draw(type, generator) for type in types)] for i, j in ((0, 0), (1, 2), (2, 3), (2, 1))]
        try:
            twins.agree_where_defined(f"f{number}", calls)
        except AssertionError as error:
            raise AssertionError(f"{op}: {error}") from None


@pytest.mark.parametrize("lanes", [2, 24])
def test_a_mask_of_any_count(lanes):
    twins = Twins(f"""func.func @f(%n: index) -> vector<{lanes}xi1> {{
      %mask = vector.create_mask %n : vector<{lanes}xi1>
      return %mask : vector<{lanes}xi1>
    }}""")
    for count in -(2**40), -1, 0, 1, 2, 23, 2**32, 2**63 - 1:
        assert twins.agree("f", count).sum() == min(max(count, 0), lanes)


def test_memrefs_of_vectors():
    twins = Twins("""func.func @f(%m: memref<3xvector<4xf32>>, %flat: memref<2x4xf32>) -> vector<2x4xf32> {
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %pad = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf32>
      %row = vector.load %m[%c2] : memref<3xvector<4xf32>>, vector<4xf32>
      memref.store %row, %m[%c0] : memref<3xvector<4xf32>>
      %edge = vector.transfer_read %m[%c2], %pad : memref<3xvector<4xf32>>, vector<2x4xf32>
      %whole = vector.type_cast %flat : memref<2x4xf32> to memref<vector<2x4xf32>>
      %all = memref.load %whole[] : memref<vector<2x4xf32>>
      %sum = arith.addf %edge, %all : vector<2x4xf32>
      return %sum : vector<2x4xf32>
    }""")
    result = twins.agree("f", np.arange(12, dtype="f4").reshape(3, 4), np.ones((2, 4), "f4"))
    assert result.tolist() == [[9, 10, 11, 12], [2, 3, 4, 5]]


def test_print(capsys):
    twins = Twins("""func.func @f(%v: vector<2x2xf16>, %n: i8, %i: index) {
      vector.print %v : vector<2x2xf16>
      vector.print %n : i8 punctuation <comma>
      vector.print %i : index
      vector.print str "100% \\22done\\22\\n"
      return
    }""")
    twins.agree("f", np.array([[1, 0.5], [-3, np.inf]], "f2"), -4, -1)
    assert capsys.readouterr().out == '( ( 1, 0.5 ), ( -3, inf ) )\n-4, 18446744073709551615\n100% "done"\n' * 2
