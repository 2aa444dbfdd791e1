"""Objects built for aarch64, run under QEMU, give the bits that this machine gives."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from kernel_set import Kernel

import loopwright
from loopwright.tools.main import main
from support.llvm import require

DRIVER = """
#include <stdio.h>
#include <stdlib.h>
#include "k.h"
int main(void) {{
  size_t size = {size};
  char *memory = malloc(size);
  if (fread(memory, 1, size, stdin) != size) return 1;
  {function}({arguments});
  return fwrite(memory, 1, size, stdout) != size;
}}
"""


def run_emulated(kernel, arrays):
    """The arrays after a call of the kernel in k.o. They travel in one block of bytes, each aligned for its type."""
    compiler, emulator = require("aarch64-linux-gnu-gcc"), require("qemu-aarch64")
    blocks = [array.tobytes() + bytes(-array.nbytes % 16) for array in arrays]
    *offsets, size = np.cumsum([0, *map(len, blocks)]).tolist()
    arguments, header = [], Path("k.h").read_text()
    for position, (array, offset) in enumerate(zip(arrays, offsets)):
        dynamic = [str(extent) for d, extent in enumerate(array.shape) if f"arg{position}_size{d}" in header]
        arguments += [f"(void *)(memory + {offset})", *dynamic]
    source = DRIVER.format(size=size, function=kernel.function, arguments=", ".join(arguments))
    link = [compiler, "-static", "k.o", "-x", "c", "-", "-lm", "-lpthread"]
    subprocess.run(link, input=source, text=True, check=True)
    memory = subprocess.check_output([emulator, "./a.out"], input=b"".join(blocks))
    return [np.ndarray(array.shape, array.dtype, memory, offset) for array, offset in zip(arrays, offsets)]


@pytest.mark.parametrize("name", ["attention", "harris", "quantized-linear", "smith-waterman"])
def test_a_kernel_on_two_threads(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kernel = Kernel(name, "small")
    (tmp_path / "k.mlir").write_text(kernel.source("mlir"))
    assert main(["build", "k.mlir", "-o", "k.o", "--cpu", "neoverse-n1", "--threads", "2"]) == 0
    expected = kernel.arrays()
    loopwright.compile(kernel.source("mlir"), opt=0)[kernel.function](*expected)
    assert kernel.agrees(run_emulated(kernel, kernel.arrays()), expected)
