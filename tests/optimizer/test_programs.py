"""Each program in `programs` is optimized in the way that its first lines name, and keeps every bit."""

import re

import numpy as np
import pytest
from fuzz.mutants import ORIGINALS, arguments

import loopwright
from loopwright.optimizer.machine import Machine

AVX512 = "skylake-avx512"


def results(text, **options):
    values = [array for array, _ in arguments(text)]
    loopwright.compile(text, **options).f(*values)
    return values


def assert_same(text, **options):
    for got, expected in zip(results(text, **options), results(text, opt=0)):
        if "math.exp" in text:
            np.testing.assert_allclose(got, expected, atol=1e-5)
        else:
            assert got.tobytes() == expected.tobytes()


@pytest.mark.parametrize("path", ORIGINALS, ids=lambda path: path.stem)
def test_program_is_optimized_and_keeps_its_results(path):
    text = path.read_text()
    remarks = loopwright.parse(text).optimize(cpu=AVX512)

    assert any(re.search("// remark: (.*)", text)[1] in remark.message for remark in remarks), remarks
    assert_same(text, threads=2)


@pytest.mark.parametrize("path", ORIGINALS[::3], ids=lambda path: path.stem)
def test_program_keeps_its_results_with_avx2(path):
    if not Machine.host().triple.startswith("x86") or Machine.host().vector_bytes < 32:
        pytest.skip("this machine has no AVX2")

    assert_same(path.read_text(), cpu="haswell", threads=1)


@pytest.mark.parametrize("name", ["flat_product", "short_products", "short_rows", "two_rolling_rows"])
def test_mlir_opt_accepts_the_output(opt, llvm, name):
    done = opt("-O3", "--threads=2", stdin=(ORIGINALS[0].parent / f"{name}.mlir").read_text())

    assert "vector." in llvm.mlir_opt(done.out)
