"""The benchmark kernels give the same results at -O3 as at -O0, on the host and for narrower machines."""

import pytest
from kernel_set import NAMES, Kernel

import loopwright
from loopwright.optimizer.machine import Machine


def results(kernel, **options):
    arrays = kernel.arrays()
    loopwright.compile(kernel.source("mlir"), **options)[kernel.function](*arrays)
    return arrays


@pytest.mark.parametrize("name", NAMES)
def test_optimized_kernel_gives_the_same_results(name):
    kernel = Kernel(name, "medium")

    assert kernel.agrees(results(kernel, threads=2), results(kernel, opt=0))


@pytest.mark.parametrize("name", ["attention", "conv-nhwc", "smith-waterman", "unsharp-rgb", "wave"])
def test_avx2_code_gives_the_same_results(name):
    if not Machine.host().triple.startswith("x86") or Machine.host().vector_bytes < 32:
        pytest.skip("this machine has no AVX2")
    kernel = Kernel(name, "small")

    assert kernel.agrees(results(kernel, cpu="haswell"), results(kernel, opt=0))


@pytest.mark.parametrize(("cpu", "type"), [("haswell", "vector<8xf32>"), ("neoverse-v2", "vector<4xf32>")])
def test_vectors_follow_the_machine(opt, cpu, type):
    done = opt("-O3", f"--cpu={cpu}", stdin=Kernel("conv-nchw", "medium").source("mlir"))

    assert type in done.out
    assert "vector<16xf32>" not in done.out


@pytest.mark.parametrize(
    "name", ["attention", "harris", "kmeans", "layer-norm", "smith-waterman", "unsharp-rgb", "wave"]
)
def test_mlir_opt_accepts_the_output(opt, llvm, name):
    done = opt("-O3", "--threads=2", stdin=Kernel(name, "large").source("mlir"))

    assert "vector." in llvm.mlir_opt(done.out)
