"""The text and the verifiers of the memref and vector ops."""

from pathlib import Path

import pytest

from loopwright.ir.diagnostics import Error
from loopwright.syntax.parser import parse_module

EVERY_OP = Path(__file__).with_name("memref_and_vector.mlir").read_text()


@pytest.mark.parametrize("flags", [(), ("--mlir-print-op-generic",)])
def test_every_op_prints_as_mlir_opt_prints_it(opt, llvm, flags):
    assert opt(*flags, stdin=EVERY_OP).out == llvm.mlir_opt(EVERY_OP, *flags)


def test_the_generic_form_reads_back_as_the_same_module(opt):
    generic = opt("--mlir-print-op-generic", stdin=EVERY_OP).out
    assert opt(stdin=generic).out == opt(stdin=EVERY_OP).out


def test_splat_is_read_as_a_broadcast(opt):
    source = "func.func @f(%x: f32) {\n%v = vector.splat %x : vector<4xf32>\nreturn\n}"
    assert "vector.broadcast %arg0 : f32 to vector<4xf32>" in opt(stdin=source).out


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ("memref.alloc() : memref<?xf32>", "incorrect number of dynamic sizes, has 0, expected 1"),
        ("memref.load %a[%i] : memref<4x6xf32>", "expected 2 but got 1"),
        ("memref.cast %a : memref<4x6xf32> to memref<?x5xf32>", "are cast incompatible"),
        ("memref.get_global @nothing : memref<f32>", "does not reference a valid global memref"),
        ("memref.subview %a[0, 0] [4, 3] [1, 2] : memref<4x6xf32> to memref<4x3xf32>", "mismatch of result layout"),
        (
            "memref.subview %a[2, 0] [3, 6] [1, 1] : memref<4x6xf32> to memref<3x6xf32, strided<[6, 1], offset: 12>>",
            "runs out-of-bounds: 4 >= 4",
        ),
        ("memref.collapse_shape %a [[0, 1]] : memref<4x6xf32> into memref<25xf32>", r"must equal .* \(24\)"),
        ("memref.transpose %a (i, j) -> (j, i) : memref<4x6xf32> to memref<6x4xf32>", "canonical transposed"),
        ("vector.load %a[%i] : memref<4x6xf32>, vector<4xf32>", "requires 2 indices"),
        ("vector.extract %v[4] : f32 from vector<4xf32>", "smaller than the corresponding vector dimension"),
        ("vector.broadcast %v : vector<4xf32> to vector<2x3xf32>", r"dimension mismatch \(4 vs. 3\)"),
        ("vector.shuffle %v, %v [8] : vector<4xf32>, vector<4xf32>", "mask index #1 out of range"),
        ("vector.reduction <xor>, %v : vector<4xf32> into f32", "unsupported reduction type 'f32' for kind 'xor'"),
        (
            "vector.transfer_write %v, %a[%i, %i] {permutation_map = affine_map<(i, j) -> (0)>}"
            " : vector<4xf32>, memref<4x6xf32>",
            "should not have broadcast dimensions",
        ),
    ],
)
def test_an_invalid_op_is_reported_at_its_line(op, message):
    with pytest.raises(Error, match=f"input:2:1: error: .*{message}"):
        parse_module(f"func.func @f(%a: memref<4x6xf32>, %i: index, %v: vector<4xf32>) {{\n{op}\nreturn\n}}", "input")
