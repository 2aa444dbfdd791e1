"""Programs on which the fuzzer once found a fault."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import loopwright
from fuzz.programs import Program
from fuzz.trials import NativeTrial
from loopwright.dialects import affine
from loopwright.optimizer.machine import Machine
from support.comparing import dtype_of

FINDINGS = Path(__file__).parent / "findings"


@pytest.mark.parametrize("expression", ["s0 + 1", "7 floordiv s0"])
def test_raising_a_loop_whose_counter_is_used_as_a_symbol(optimize, expression):
    text = f"""func.func @f(%n: index) {{
      %c1 = arith.constant 1 : index
      scf.for %i = %c1 to %n step %c1 {{
        %first = affine.apply affine_map<()[s0] -> ({expression})>()[%i]
        %second = affine.apply affine_map<()[s0] -> (s0 * 2)>()[%first]
        vector.print %second : index
      }}
      return
    }}"""
    run = optimize(text, "--raise-scf-to-affine")

    assert run.module.find(affine.For)
    run.assert_same_results()


def test_a_strided_window_is_not_moved_by_dma_within_one_memory_space(optimize):
    text = """func.func @f(%m: memref<9x9xi32>, %x: i32) {
      affine.for %i = 2 to 5 { affine.for %j = 2 to 5 { affine.store %x, %m[%i, %j] : memref<9x9xi32> } }
      return
    }"""
    run = optimize(text, "--affine-data-copy-generate=generate-dma fast-mem-space=0 min-dma-transfer=0")

    assert run.passed("copy").figures["by"] == "loops"
    run.assert_same_results()


@pytest.mark.parametrize("path", sorted(FINDINGS.glob("*.mlir")), ids=lambda path: path.stem)
def test_programs_that_o3_once_got_wrong(path):
    """The first line of each file describes the machine. All shapes are static, and integers serve as subscripts."""
    text, trial = path.read_text(), NativeTrial(0)
    types = loopwright.parse(text).functions["f"].function_type.inputs

    def inputs(overlap):
        rng = np.random.default_rng(0)
        arrays = [np.asarray(rng.uniform(0, 9, type.shape)).astype(dtype_of(type.element)) for type in types[:-1]]
        return [*arrays, 0], arrays

    figures = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", text.partition("\n")[0])}
    figures["vector_bytes"] = min(figures["vector_bytes"], Machine.host().vector_bytes)
    trial.program, trial.machine = Program("finding", text, inputs), replace(Machine.host(), **figures)
    trial.is_lowered, trial.is_eager = False, True

    assert "compared" in trial.run()
