"""Tiling an `scf.parallel`. Its iterations have no order, so there is nothing to ask the oracle."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from loopwright.dialects import affine, arith, scf
from loopwright.dialects.scf.bodies import count_trips
from loopwright.ir.affine import AffineMap, Dim
from loopwright.ir.builder import Builder
from loopwright.ir.remarks import Remarks

_TILE_OR_REST = AffineMap(3, 0, [Dim(0), Dim(1) - Dim(2)])


def tile_parallel(loop: scf.Parallel, sizes: Sequence[int], remarks: Remarks, *, guarded: bool = False) -> bool:
    """Split the loop into one over tiles and one within a tile. Missing sizes are 1.

    A tile at the edge is cut short by an `affine.min`, or, if `guarded`, runs in full around a test.
    """
    if loop.results:
        remarks.missed("tile", loop, "tiling would regroup its reductions")
        return False
    sizes = [*sizes, *[1] * len(loop.step)][: len(loop.step)]
    remarks.passed("tile", loop, "its iterations may run in any order", sizes=sizes)
    build = Builder.before(loop)
    zero, factors = build.constant(0), [build.constant(size) for size in sizes]
    spans = [build.value(arith.MulI, step, factor) for step, factor in zip(loop.step, factors)]
    tiles = scf.Parallel.build(build, loop.lower_bound, loop.upper_bound, spans)
    build = Builder.before(tiles.body.terminator)
    trips = [count_trips(*dimension) for dimension in loop.ranges]
    ragged = [count is None or count % size != 0 for count, size in zip(trips, sizes)]
    ends = [
        affine.Min.build(build, _TILE_OR_REST, [span, upper, start]).result if is_cut and not guarded else span
        for span, upper, start, is_cut in zip(spans, loop.upper_bound, tiles.body.args, ragged)
    ]
    points = scf.Parallel.build(build, [zero] * len(sizes), ends, loop.step)
    build = Builder.before(points.body.terminator)
    positions = [build.value(arith.AddI, point, start) for point, start in zip(points.body.args, tiles.body.args)]
    if guarded and any(ragged):
        tests = [build.value(arith.CmpI, at, upper, predicate="slt") for at, upper in zip(positions, loop.upper_bound)]
        inside = reduce(lambda lhs, rhs: build.value(arith.AndI, lhs, rhs), tests)
        build = Builder.before(scf.If.build(build, inside).then_block.terminator)
    build.inline(loop.body, positions)
    loop.erase()
    return True
