"""Each program in `programs` is optimized in the way that its first lines name, and keeps every bit."""

import re
from pathlib import Path

import numpy as np
import pytest

import loopwright
from loopwright.optimizer.machine import Machine

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.mlir"))
AVX512 = "skylake-avx512"


def arrays(text):
    """Seeded arguments. Dynamic shapes are given in a comment."""
    types = re.findall(r"memref<([\dx?]+)x([fi])(\d+)>", text[text.index("@f(") : text.index(") {\n")])
    given = re.search("// shapes: (.*)", text)
    random, made = np.random.default_rng(0), []
    for shape, (_, kind, bits) in zip(given[1].split() if given else (shape for shape, *_ in types), types):
        size = tuple(map(int, shape.split("x")))
        values = random.uniform(-1, 1, size) if kind == "f" else random.integers(-2, 3, size)
        made.append(values.astype(f"{kind}{int(bits) // 8}"))
    return made


def results(text, **options):
    values = arrays(text)
    loopwright.compile(text, **options).f(*values)
    return values


def assert_same(text, **options):
    for got, expected in zip(results(text, **options), results(text, opt=0)):
        if "math.exp" in text:
            np.testing.assert_allclose(got, expected, atol=1e-5)
        else:
            assert got.tobytes() == expected.tobytes()


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program_is_optimized_and_keeps_its_results(path):
    text = path.read_text()
    remarks = loopwright.parse(text).optimize(cpu=AVX512)

    assert any(re.search("// remark: (.*)", text)[1] in remark.message for remark in remarks), remarks
    assert_same(text, threads=2)


@pytest.mark.parametrize("path", PROGRAMS[::3], ids=lambda path: path.stem)
def test_program_keeps_its_results_with_avx2(path):
    if not Machine.host().triple.startswith("x86") or Machine.host().vector_bytes < 32:
        pytest.skip("this machine has no AVX2")

    assert_same(path.read_text(), cpu="haswell", threads=1)


@pytest.mark.parametrize("name", ["flat_product", "short_products", "short_rows", "two_rolling_rows"])
def test_mlir_opt_accepts_the_output(opt, llvm, name):
    done = opt("-O3", "--threads=2", stdin=(PROGRAMS[0].parent / f"{name}.mlir").read_text())

    assert "vector." in llvm.mlir_opt(done.out)
