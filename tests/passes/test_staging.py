"""-affine-data-copy-generate and -affine-pipeline-data-transfer"""

import pytest
from fuzz.nests import Band

COPY = "-affine-data-copy-generate"
DMA_BY_TILE = f"{COPY}=generate-dma skip-non-unit-stride-loops"
PIPELINE = "-affine-pipeline-data-transfer"


def tiled(body, end="affine_map<(t) -> (t + 8)>(%t)", size=32):
    return f"""
    func.func @f(%a: memref<{size}xi32>, %b: memref<{size}xi32>, %k: i32) {{
      affine.for %t = 0 to {size} step 8 {{
        affine.for %i = affine_map<(t) -> (t)>(%t) to {end} {{
          {body.replace("TYPE", f"memref<{size}xi32>")}
        }}
      }}
      return
    }}"""


COPY_ELEMENT = "%x = affine.load %a[%i] : TYPE\naffine.store %x, %b[%i] : TYPE"


def test_a_window_that_is_wholly_overwritten_is_not_copied_in(optimize):
    run = optimize(tiled(COPY_ELEMENT), DMA_BY_TILE)
    assert run.passed("copy").figures["shape"] == "8"
    assert run.count("affine.dma_start") == 2
    run.assert_same_results()


def test_a_window_that_is_written_with_gaps_is_copied_in(optimize):
    run = optimize(tiled("affine.store %k, %b[(%i floordiv 2) * 2] : TYPE"), COPY)
    assert run.passed("copy").figures["shape"] == "31"
    run.assert_same_results()


def test_a_partial_tile_is_copied_without_passing_the_end(optimize):
    run = optimize(tiled(COPY_ELEMENT, "min affine_map<(t) -> (t + 8, 30)>(%t)", 30), DMA_BY_TILE)
    assert run.changed
    assert run.count("affine.dma_start") == 0
    run.assert_same_results()


def test_a_buffer_that_another_op_writes_stays_where_it_is(optimize):
    run = optimize(tiled(f"memref.store %k, %a[%i] : TYPE\n{COPY_ELEMENT}"), COPY)
    assert run.missed("copy").reason.op.name == "memref.store"
    run.assert_same_results()


@pytest.mark.parametrize("options", ["", "=generate-dma", "=skip-non-unit-stride-loops", "=fast-mem-capacity=0"])
def test_random_nests_compute_the_same(optimize, options):
    copied = 0
    for seed in range(30):
        band = Band(seed + 30 * len(options), [3, 8])
        run = optimize(band.text, COPY + options)
        copied += run.changed
        run.assert_same_results("f", band.inputs()[0])
    assert copied > 12  # a third of the programs have dynamic sizes, and so no window of constant size


def test_generated_transfers_are_pipelined(optimize):
    run = optimize(tiled(COPY_ELEMENT), DMA_BY_TILE, PIPELINE)
    assert run.passed("pipeline").figures == {"transfers": 1}
    assert "memref<2x8xi32, 1>" in run.text
    run.assert_same_results()


def by_hand(count, target):
    return f"""
    func.func @f(%a: memref<40xi32>, %b: memref<40xi32>) {{
      %count = arith.constant {count} : index
      %fast = memref.alloc() : memref<8xi32, 1>
      %tag = memref.alloc() : memref<1xi32>
      affine.for %t = 0 to 32 step 8 {{
        affine.dma_start %a[%t], %fast[0], %tag[0], %count : memref<40xi32>, memref<8xi32, 1>, memref<1xi32>
        affine.dma_wait %tag[0], %count : memref<1xi32>
        affine.for %i = 0 to 8 {{
          %x = affine.load %fast[%i] : memref<8xi32, 1>
          affine.store %x, {target}[%t + %i + 8] : memref<40xi32>
        }}
      }}
      return
    }}"""


def test_a_buffer_from_outside_the_loop_is_doubled_if_each_iteration_fills_it(optimize):
    run = optimize(by_hand(8, "%b"), PIPELINE)
    assert run.count("affine.dma_start") == 2
    run.assert_same_results()


@pytest.mark.parametrize(
    ("count", "target", "reason"), [(8, "%a", "may write the source"), (4, "%b", "may read what an earlier iteration")]
)
def test_a_transfer_that_depends_on_the_previous_iteration_is_not_started_early(optimize, count, target, reason):
    run = optimize(by_hand(count, target), PIPELINE)
    assert not run.changed
    assert reason in run.missed("pipeline").message


@pytest.mark.parametrize(("least", "transfers"), [(32, 2), (33, 0)])
def test_a_window_below_the_smallest_transfer_is_copied_by_loops(optimize, least, transfers):
    run = optimize(tiled(COPY_ELEMENT), f"{DMA_BY_TILE} min-dma-transfer={least}")
    assert run.passed("copy").figures["shape"] == "8"
    assert run.count("affine.dma_start") == transfers
    run.assert_same_results()
