"""Canonicalization of the vector ops on values gives mlir-opt's text."""

import pytest

V4, W = "vector<4xf32>", "vector<2x3x4xf32>"
CASES = {
    "full mask": (
        f"""%all = vector.constant_mask [4] : vector<4xi1>
        %r = vector.mask %all {{ vector.reduction <add>, %v : {V4} into f32 }} : vector<4xi1> -> f32""",
        "f32",
    ),
    "repeated element": (f"%r = vector.from_elements %x, %x, %x, %x : {V4}", V4),
    "elements of a vector": (
        f"""%e:4 = vector.to_elements %v : {V4}
        %r = vector.from_elements %e#0, %e#1, %e#2, %e#3 : {V4}""",
        V4,
    ),
    "two transpositions": (
        f"""%t = vector.transpose %w, [1, 2, 0] : {W} to vector<3x4x2xf32>
        %r = vector.transpose %t, [0, 2, 1] : vector<3x4x2xf32> to vector<3x2x4xf32>""",
        "vector<3x2x4xf32>",
    ),
    "one lane": ("%r = vector.reduction <mul>, %one, %x : vector<1xf32> into f32", "f32"),
}


@pytest.mark.parametrize("name", CASES)
def test_rule(opt, llvm, name):
    body, type = CASES[name]
    text = f"""func.func @f(%x: f32, %one: vector<1xf32>, %v: {V4}, %w: {W}) -> {type} {{
      {body}
      return %r : {type}
    }}"""
    simplified = opt("-canonicalize", stdin=text).out
    assert simplified == llvm.mlir_opt(text, "-canonicalize") != opt(stdin=text).out
