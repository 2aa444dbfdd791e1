"""What `affine-loop-fusion` decides, why, and that the results stay the same."""

import pytest

from loopwright.analysis.verdicts import Violated
from loopwright.passes.fusion.tolerance import TooCostly

ROW = "memref<24xi32>"


def kernel(*parts, temporary=ROW, sizes="", after=""):
    """A function of %in, %out, %grid and %n around a temporary %t."""
    return f"""
    func.func private @opaque({ROW})
    func.func private @log(i32)
    func.func @kernel(%in: {ROW} {{llvm.noalias}}, %out: {ROW} {{llvm.noalias}},
                      %grid: memref<24x24xi32> {{llvm.noalias}}, %n: index) {{
      %t = memref.alloc({sizes}) : {temporary}
      {"".join(parts)}
      {after}
      memref.dealloc %t : {temporary}
      return
    }}"""


def loop(bounds, target, *sources, extra="", temporary=ROW):
    """`target = (sum of sources) squared`, in loops over %i and %j."""

    def typed(place):
        return f"{place} : " + {"%t": temporary, "%grid": "memref<24x24xi32>"}.get(place.split("[")[0], ROW)

    lines = [f"affine.for %{counter} = {bound} {{" for counter, bound in zip("ij", bounds)]
    lines.append(f"%s0 = affine.load {typed(sources[0])}")
    for k, source in enumerate(sources[1:], 1):
        lines += [f"%v{k} = affine.load {typed(source)}", f"%s{k} = arith.addi %s{k - 1}, %v{k} : i32"]
    last = f"%s{len(sources) - 1}"
    lines += [f"%r = arith.muli {last}, {last} : i32", f"affine.store %r, {typed(target)}", extra]
    return "\n".join([*lines, "}" * len(bounds), ""])


FILL = loop(["0 to 24"], "%t[%i]", "%in[%i]")
DRAIN = loop(["0 to 24"], "%out[%i]", "%t[%i]")


@pytest.fixture
def fuse(optimize):
    def run(source, options=""):
        done = optimize(source, f"-affine-loop-fusion={options}")
        done.assert_same_results("kernel", externals={"opaque": lambda row: row.fill(7), "log": print}, seeds=2)
        return done

    return run


def buffers(run):
    return [op.results[0].type.shape for op in run.module.walk() if op.name in ("memref.alloc", "memref.alloca")]


def test_aligned_nests_share_a_loop_and_one_cell_that_is_freed(fuse):
    run = fuse(kernel(FILL, DRAIN), "compute-tolerance=0")
    assert (run.loop_count, buffers(run), run.count("memref.dealloc")) == (1, [(1,)], 1)
    assert run.passed("fuse").figures["added_work"] == 0


def test_a_long_chain_becomes_one_loop(fuse):
    run = fuse(kernel(FILL, loop(["0 to 24"], "%t[%i]", "%t[%i]") * 200, DRAIN))
    assert (run.loop_count, buffers(run)) == (1, [(1,)])


def test_symbolic_extents_fuse_in_reverse_too(fuse):
    dynamic = "memref<?xi32>"
    fill = loop(["0 to %n"], "%t[%i]", "%in[%i]", temporary=dynamic)
    drain = loop(["0 to %n"], "%out[%i]", "%t[symbol(%n) - 1 - %i]", temporary=dynamic)
    run = fuse(kernel(fill, drain, temporary=dynamic, sizes="%n"), "compute-tolerance=0")
    assert (run.loop_count, buffers(run)) == (1, [(1,)])


@pytest.mark.parametrize("subscript", ["%j mod 6", "%j floordiv 4", "(%i + %j) mod 5 + 2"])
def test_private_buffer_is_one_cell_under_mod_and_floordiv(fuse, subscript):
    run = fuse(kernel(FILL, loop(["0 to 3", "0 to 24"], "%grid[%i, %j]", f"%t[{subscript}]")), "maximal")
    assert (run.loop_count, buffers(run)) == (2, [(1,)])


@pytest.mark.parametrize("extent", ["24", "%n"])
@pytest.mark.parametrize(("tolerance", "fused"), [(0, False), (0.33, False), (0.34, True)])
def test_added_work_is_counted_exactly(fuse, extent, tolerance, fused):
    """The producer's 3 ops run twice as often, on top of 3 + 2 * 3."""
    fill = loop([f"0 to {extent}"], "%t[%i]", "%in[%i]")
    twice = loop(["0 to 2", f"0 to {extent}"], "%grid[%i, %j]", "%t[%j]")
    run = fuse(kernel(fill, twice), f"compute-tolerance={tolerance}")
    assert run.changed == fused
    assert "33%" in run.remarks[0].message
    assert fused or isinstance(run.missed("fuse").reason, TooCostly)


def test_fusions_share_the_tolerance(fuse):
    """Each producer would add 72 ops, within 30% of its own pair, but both together would add 38%."""
    other = loop(["0 to 24"], "%out[%i]", "%in[23 - %i]")
    twice = loop(["0 to 48"], "%grid[%i floordiv 2, %i mod 2]", "%t[%i mod 24]", "%out[%i mod 24]")
    run = fuse(kernel(FILL, other, twice), "mode=producer compute-tolerance=0.3")
    assert [remark.kind for remark in run.remarks if remark.name == "fuse"] == ["passed", "missed"]


def test_a_reshape_is_inverted(fuse):
    square = "memref<6x4xi32>"
    fill = loop(["0 to 24"], "%t[%i floordiv 4, %i mod 4]", "%in[%i]", temporary=square)
    drain = loop(["0 to 4", "0 to 6"], "%grid[%i, %j]", "%t[%j, %i]", temporary=square)
    run = fuse(kernel(fill, drain, temporary=square), "compute-tolerance=0")
    assert (run.loop_count, buffers(run)) == (2, [(1, 1)])


def test_stencil_is_fused_with_a_delay_and_a_ring_buffer(fuse):
    stencil = loop(["1 to 23"], "%out[%i]", "%t[%i - 1]", "%t[%i]", "%t[%i + 1]")
    run = fuse(kernel(FILL, stencil), "compute-tolerance=0")
    assert (run.loop_count, buffers(run), run.passed("fuse").figures["delays"]) == (1, [(3,)], [1])


def test_copying_back_waits_for_the_stencil(fuse):
    square = "memref<24x24xi32>"
    inner = ["1 to 23", "1 to 23"]
    sweep = loop(inner, "%t[%i, %j]", "%grid[%i - 1, %j]", "%grid[%i + 1, %j]", temporary=square)
    run = fuse(kernel(sweep, loop(inner, "%grid[%i, %j]", "%t[%i, %j]", temporary=square), temporary=square))
    assert (run.loop_count, buffers(run)) == (2, [(2, 22)])


def test_a_producer_that_is_still_needed_stays(fuse):
    fill = loop(["0 to 24"], "%out[%i]", "%in[%i]")
    run = fuse(kernel(fill, loop(["0 to 4"], "%grid[0, %i]", "%out[%i * 2]")))
    assert (run.loop_count, run.count("arith.muli"), run.count("memref.alloca")) == (2, 3, 1)


def test_iterations_that_nobody_needs_are_dropped(fuse):
    run = fuse(kernel(FILL, loop(["0 to 4"], "%out[%i]", "%t[%i * 2]")))
    assert (run.loop_count, buffers(run)) == (1, [(1,)])


def test_nothing_crosses_a_call_that_may_write(fuse):
    run = fuse(kernel(FILL, f"func.call @opaque(%t) : ({ROW}) -> ()\n", DRAIN), "maximal")
    assert not run.changed
    assert run.missed("fuse").reason.op.name == "func.call"


def test_visible_effects_keep_their_order(fuse):
    log = "func.call @log(%r) : (i32) -> ()"
    fill, drain = loop(["0 to 24"], "%t[%i]", "%in[%i]", extra=log), loop(["0 to 24"], "%out[%i]", "%t[%i]", extra=log)
    assert not fuse(kernel(fill, drain), "maximal").changed
    assert fuse(kernel(fill, DRAIN)).loop_count == 1


def test_a_recurrence_is_not_replayed_backwards(fuse):
    scan = loop(["1 to 24"], "%in[%i]", "%in[%i - 1]", "%in[%i]")
    run = fuse(kernel(scan, loop(["0 to 23"], "%out[%i]", "%in[23 - %i]")), "maximal")
    reason = run.missed("fuse").reason
    assert not run.changed
    assert isinstance(reason, Violated)
    assert reason.sink_iteration[0] == reason.source_iteration[0] + 1


def test_values_from_an_earlier_time_step_are_not_lost(fuse):
    steps = loop(["0 to 24"], "%t[%i]", "%t[%i]", "%in[%i]") + DRAIN
    run = fuse(kernel(f"memref.copy %in, %t : {ROW} to {ROW}\n", f"affine.for %step = 0 to 3 {{ {steps} }}"))
    assert (run.loop_count, buffers(run)) == (2, [(24,)])


def test_sequential_loops_sink_if_that_allows_fusion(fuse):
    run = fuse(kernel(loop(["0 to 24"], "%out[%i]", "%in[%i]"), loop(["0 to 5", "0 to 24"], "%out[%j]", "%out[%j]")))
    assert [op.trip_count for op in run.ops("affine.for")] == [24, 5]


def test_modes(fuse):
    siblings = kernel(loop(["0 to 20"], "%out[%i]", "%in[%i + 2]"), loop(["0 to 20"], "%grid[0, %i]", "%in[%i + 2]"))
    assert [fuse(siblings, f"mode={mode}").loop_count for mode in ("sibling", "producer")] == [1, 2]
    assert [fuse(kernel(FILL, DRAIN), f"mode={mode}").loop_count for mode in ("sibling", "producer")] == [2, 1]


def test_loop_results_reach_their_users(fuse):
    def reduction(name, op, source):
        return f"""%{name} = affine.for %i = 0 to 24 iter_args(%so_far = %one) -> i32 {{
          %v = affine.load {source}[%i] : {ROW}
          %next = arith.{op} %so_far, %v : i32
          affine.yield %next : i32
        }}\n"""

    parts = "%one = arith.constant 1 : i32\n", FILL, reduction("sum", "addi", "%t"), reduction("top", "maxsi", "%t")
    run = fuse(kernel(*parts, after=f"affine.store %sum, %out[0] : {ROW}\naffine.store %top, %out[1] : {ROW}"))
    assert (run.loop_count, buffers(run)) == (1, [(1,)])


@pytest.mark.parametrize(
    ("options", "moved"), [("local-buf-threshold=1 fast-mem-space=3", True), ("fast-mem-space=3", False)]
)
def test_small_private_buffers_go_to_fast_memory(fuse, options, moved):
    assert ("memref<1xi32, 3>" in fuse(kernel(FILL, DRAIN), options).text) == moved


@pytest.mark.parametrize(("columns", "on_stack"), [(4, True), (2048, False)])
def test_a_private_buffer_beside_a_returned_one_does_not_leak(optimize, columns, on_stack):
    grid = f"memref<6x{columns}xi32>"
    run = optimize(
        f"""func.func @kernel(%x: i32, %out: {grid}) -> {grid} {{
          %t = memref.alloc() : {grid}
          affine.for %i = 0 to 6 {{ affine.for %j = 0 to {columns} {{ affine.store %x, %t[%i, %j] : {grid} }} }}
          affine.for %i = 0 to 6 step 2 {{
            affine.for %j = 0 to {columns} {{
              %v = affine.load %t[%i, %j] : {grid}
              affine.store %v, %out[%i, %j] : {grid}
            }}
            affine.for %j = 0 to {columns} {{
              %v = affine.load %t[%i, %j] : {grid}
              affine.store %v, %out[%i + 1, %j] : {grid}
            }}
          }}
          return %t : {grid}
        }}""",
        "-affine-loop-fusion=mode=producer maximal",
    )

    assert run.passed("privatize")
    assert run.count("memref.alloca") == on_stack
    assert run.count("memref.alloc") - run.count("memref.dealloc") == 1
    run.assert_same_results(seeds=1)
