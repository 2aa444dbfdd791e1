"""`fuse` and `interchange`, as a hand-written schedule calls them."""

from loopwright.analysis.legality import Oracle
from loopwright.analysis.verdicts import Obstacle, Violated
from loopwright.dialects import affine
from loopwright.ir.verifier import verify
from loopwright.syntax.parser import parse_module
from loopwright.transforms.loops.fuse import fuse
from loopwright.transforms.loops.interchange import interchange
from support.comparing import assert_same_results

SOURCE = """
func.func @f(%a: memref<9x9xi32>, %b: memref<9x9xi32>) {
  affine.for %i = 0 to 8 {
    affine.for %j = 1 to 9 {
      %v = affine.load %a[%i, %j] : memref<9x9xi32>
      affine.store %v, %a[%i + 1, %j - 1] : memref<9x9xi32>
    }
  }
  affine.for %i = 0 to 7 {
    affine.for %j = 0 to 9 {
      %v = affine.load %a[%i + 2, %j] : memref<9x9xi32>
      affine.store %v, %b[%i, %j] : memref<9x9xi32>
    }
  }
  return
}"""


def test_a_refusal_has_a_witness_and_changes_nothing():
    module = parse_module(SOURCE)
    before, (first, _, second, _) = str(module), module.find(affine.For)
    obstacle = fuse(first, second, Oracle())
    assert isinstance(obstacle, Violated)
    assert (obstacle.source_iteration, obstacle.sink_iteration) == ((1, 1), (0, 0))
    assert all(
        isinstance(fuse(*ops, Oracle(), depth), Obstacle) for *ops, depth in [(second, first, 1), (first, second, 3)]
    )
    assert str(module) == before


def test_delays_make_it_legal():
    module = parse_module(SOURCE)
    first, _, second, _ = module.find(affine.For)
    assert fuse(first, second, Oracle(), 2, [1, 1]) is second
    verify(module)
    assert len(module.find(affine.For)) == 2
    assert_same_results(parse_module(SOURCE), module)


def test_interchange_respects_dependences():
    module = parse_module(SOURCE)
    loops = module.find(affine.For)
    assert isinstance(interchange(loops[:2], [1, 0], Oracle()), Violated)
    assert interchange(loops[2:], [1, 0], Oracle())
    assert [loop.trip_count for loop in loops] == [8, 8, 9, 7]
    assert_same_results(parse_module(SOURCE), module)
