"""Programs on which the fuzzer once found a fault."""

import pytest

from fuzz.trials import NativeTrial
from loopwright.dialects import affine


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


@pytest.mark.parametrize("seed", [57, 71, 640, 744, 1000, 1027])
def test_seeds_that_o3_once_got_wrong(seed):
    assert "compared" in NativeTrial(seed).run()
